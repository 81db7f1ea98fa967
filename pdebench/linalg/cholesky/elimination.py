"""Factoring a group's panels in a bordered factor, whose pivots come from the sums of its columns."""

from typing import Any

from numba import int64

from pdebench.core.arrays import Floats
from pdebench.linalg.compiling import inlined
from pdebench.linalg.lanes import at, fnma, keep_rolled, load, registers, splat, sqrt, store
from pdebench.linalg.numeric.tiles import divide_row, update_strip
from pdebench.linalg.symbolic.plan import BELOW, OFFSET, PANEL_FIELDS, SUMMED, Plan


@inlined
def _factor_block(block: Any, sums: Any, count: int) -> None:
    """Factor a small square block, keeping inverse pivots. `sums` are minus those of the columns under it.

    Each column adds up to zero, which gives its pivot, as in the Grassmann-Taksar-Heyman algorithm. If the
    other entries have one sign, nothing cancels, however much their sizes differ.
    """
    for j in range(count):
        pivot = load(sums, j)
        for i in range(j + 1, count):
            pivot = pivot - load(block, i * count + j)
        inverse = sqrt(pivot) * (splat(1.0) / pivot)  # the root and the quotient overlap
        store(block, j * count + j, inverse)
        for i in range(j + 1, count):
            entry = load(block, i * count + j) * inverse
            store(block, i * count + j, entry)
            store(sums, i, fnma(load(sums, j) * inverse, entry, load(sums, i)))
            for k in range(j + 1, i):
                product = fnma(entry, load(block, k * count + j), load(block, i * count + k))
                store(block, i * count + k, product)


@inlined
def _factor_strip(factor: Floats, plan: Plan, panel: int, width: int, left: int, count: int) -> None:
    """Factor `count` columns from `left` on, which already have every update from the columns before."""
    sums, block, row = registers(), registers(), registers()
    start, later = at(plan.panels, panel + OFFSET) + left * width + left, width - left - count
    under = start + count * width
    for j in range(count):
        store(sums, j, splat(0.0))
    for i in range(later + at(plan.panels, panel + SUMMED)):
        keep_rolled()
        for j in range(count):
            store(sums, j, load(sums, j) - load(factor, under + i * width + j))
    for i in range(count):
        for j in range(i):
            store(block, i * count + j, load(factor, start + i * width + j))
    _factor_block(block, sums, count)
    for i in range(count):
        for j in range(i + 1):
            store(factor, start + i * width + j, load(block, i * count + j))
    for i in range(later + at(plan.panels, panel + BELOW) + 1):
        keep_rolled()
        divide_row(factor, under + i * width, block, row, count)


@inlined
def factor_heads(factor: Floats, plan: Plan, panels: tuple[int, int], width: int, head: int) -> None:
    for panel in range(panels[0], panels[1], PANEL_FIELDS):
        _factor_strip(factor, plan, panel, width, int64(0), head)


@inlined
def factor_tails(factor: Floats, plan: Plan, panels: tuple[int, int], width: int, head: int) -> None:
    for panel in range(panels[0], panels[1], PANEL_FIELDS):
        offset, rows = at(plan.panels, panel + OFFSET), width + at(plan.panels, panel + BELOW) + 1
        for left in range(head, width, 3):
            update_strip(factor, factor, offset, width, left, left + 1, rows)
            _factor_strip(factor, plan, panel, width, left, 3)
