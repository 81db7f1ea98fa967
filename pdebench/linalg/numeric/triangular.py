"""Solves with triangular factors that have no border. Each reads the factor once, in the order of its memory.

A solve works in place, on a block of `sides` right-hand sides. Side s starts at row min(s * step, last) of x,
so a block that is not full repeats its last side. A side gets the same bits in a block of any size.
"""

from typing import Any

from numba import int64

from pdebench.core.arrays import Floats, Integers
from pdebench.linalg.compiling import inlined, kernel
from pdebench.linalg.lanes import (
    LANES,
    all_zero,
    at,
    fma,
    fnma,
    keep_rolled,
    load,
    prefetch_near,
    registers,
    splat,
    stack_rows,
    store,
)
from pdebench.linalg.symbolic.plan import BELOW, NODES, OFFSET, PANEL_FIELDS, Plan, group_shape
from pdebench.linalg.symbolic.supernodes import MAX_WIDTH

#: So many right-hand sides share one reading of the factor.
SIDES_AT_ONCE = 8
#: Room for the solutions of one panel's columns
_COLUMN_ROWS = MAX_WIDTH * SIDES_AT_ONCE
#: How many entries ahead the factor is fetched, and how many rows ahead their unknowns
_LEAD, _ROWS_AHEAD = 64, 32

#: The `step` and `last` of a block of right-hand sides
Spacing = tuple[int, int]


@inlined
def _row(node: int, side: int, spacing: Spacing) -> int:
    return node + min(side * spacing[0], spacing[1]) if side else node


@inlined
def _fetch(x: Floats, spacing: Spacing, node: int, sides: int) -> None:
    for side in range(sides):
        prefetch_near(x, LANES * _row(node, side, spacing))


@inlined
def _gather(x: Floats, spacing: Spacing, node: int, rows: Any, first: int, sides: int) -> None:
    for side in range(sides):
        store(rows, first + side, load(x, _row(node, side, spacing)))


@inlined
def _scatter(x: Floats, spacing: Spacing, node: int, rows: Any, sides: int) -> None:
    for side in range(sides):
        store(x, _row(node, side, spacing), load(rows, side))


@inlined
def _all_zero(x: Floats, spacing: Spacing, nodes: Integers, listed: int, width: int, sides: int) -> bool:
    """A load on a boundary or at a point reaches few panels on the way up. The rest need not be read."""
    for k in range(width):
        keep_rolled()
        for side in range(sides):
            if not all_zero(load(x, _row(int64(at(nodes, listed + k)), side, spacing))):
                return False
    return True


@inlined
def _forward_row(factor: Floats, start: int, depth: int, known: Any, sums: Any, sides: int) -> None:
    """Subtract from `sums` the row's products with the first `depth` known columns."""
    for k in range(depth):
        keep_rolled()
        prefetch_near(factor, LANES * (start + k + _LEAD))
        entry = load(factor, start + k)
        for side in range(sides):
            store(sums, side, fnma(entry, load(known, k * sides + side), load(sums, side)))


@inlined
def _back_row(factor: Floats, start: int, depth: int, known: Any, sums: Any, sides: int) -> None:
    """Subtract from the first `depth` columns' `sums` the row's products with its known solution."""
    for step in range(depth):
        keep_rolled()
        k = depth - 1 - step
        prefetch_near(factor, LANES * (start + k - _LEAD))
        entry = load(factor, start + k)
        for side in range(sides):
            store(sums, k * sides + side, fnma(entry, load(known, side), load(sums, k * sides + side)))


@inlined
def _forward_panels(
    factor: Floats, plan: Plan, panels: tuple[int, int], width: int, x: Floats, spacing: Spacing, sides: int
) -> None:
    """Solve for each panel's columns, and subtract their share from the rows below."""
    known, sums, nodes = stack_rows(_COLUMN_ROWS), registers(), plan.nodes
    for panel in range(panels[1] - PANEL_FIELDS, panels[0] - 1, -PANEL_FIELDS):
        start, listed = int64(at(plan.panels, panel + OFFSET)), int64(at(plan.panels, panel + NODES))
        if _all_zero(x, spacing, nodes, listed, width, sides):
            continue
        for i in range(width):
            keep_rolled()
            node = int64(at(nodes, listed + i))
            _fetch(x, spacing, int64(at(nodes, listed + i + _ROWS_AHEAD)), sides)
            _gather(x, spacing, node, sums, int64(0), sides)
            _forward_row(factor, start + i * width, i, known, sums, sides)
            prefetch_near(factor, LANES * (start + i * width + i + _LEAD))
            for side in range(sides):
                store(sums, side, load(sums, side) * load(factor, start + i * width + i))
                store(known, i * sides + side, load(sums, side))
            _scatter(x, spacing, node, sums, sides)
        for i in range(width, width + at(plan.panels, panel + BELOW)):
            keep_rolled()
            node = int64(at(nodes, listed + i))
            _gather(x, spacing, node, sums, int64(0), sides)
            _forward_row(factor, start + i * width, width, known, sums, sides)
            _scatter(x, spacing, node, sums, sides)


@inlined
def _back_panels(
    factor: Floats, plan: Plan, panels: tuple[int, int], width: int, x: Floats, spacing: Spacing, sides: int
) -> None:
    """Solve with the transpose for each panel's columns, once the rows below are known."""
    sums, known, nodes = stack_rows(_COLUMN_ROWS), registers(), plan.nodes
    for panel in range(panels[0], panels[1], PANEL_FIELDS):
        start, listed = int64(at(plan.panels, panel + OFFSET)), int64(at(plan.panels, panel + NODES))
        for k in range(width):
            keep_rolled()
            _gather(x, spacing, int64(at(nodes, listed + k)), sums, k * sides, sides)
        for i in range(width + at(plan.panels, panel + BELOW) - 1, width - 1, -1):
            keep_rolled()
            _fetch(x, spacing, int64(at(nodes, max(listed + i - _ROWS_AHEAD, 0))), sides)
            _gather(x, spacing, int64(at(nodes, listed + i)), known, int64(0), sides)
            _back_row(factor, start + i * width, width, known, sums, sides)
        for step in range(width):
            keep_rolled()
            i = width - 1 - step
            prefetch_near(factor, LANES * (start + i * width + i - _LEAD))
            for side in range(sides):
                # Adding 0 makes a zero's sign the same whether or not other lanes let panels be skipped.
                inverse = load(factor, start + i * width + i)
                store(known, side, fma(load(sums, i * sides + side), inverse, splat(0.0)))
            _scatter(x, spacing, int64(at(nodes, listed + i)), known, sides)
            _back_row(factor, start + i * width, i, known, sums, sides)


@inlined
def _substitute(
    factor: Floats, plan: Plan, panels: tuple[int, int], width: int, x: Floats, back: bool, sides: int
) -> None:
    spacing = x.shape[1], (len(x) - 1) * x.shape[1]
    if back:
        _back_panels(factor, plan, panels, width, x, spacing, sides)
    else:
        _forward_panels(factor, plan, panels, width, x, spacing, sides)


@inlined
def _solve(plan: Plan, first: Floats, second: Floats, x: Floats, sides: int) -> None:
    """Most panels are narrow. With few sides, a constant width keeps their columns in registers."""
    groups = len(plan.stored)
    for step in range(-groups, groups):
        back = step >= 0
        factor, place = (second, step) if back else (first, -1 - step)
        panels, width, _ = group_shape(plan, int64(at(plan.stored, place)))
        if sides > 2 or width > 4:
            _substitute(factor, plan, panels, width, x, back, sides)
        elif width == 1:
            _substitute(factor, plan, panels, int64(1), x, back, sides)
        elif width == 2:
            _substitute(factor, plan, panels, int64(2), x, back, sides)
        elif width == 3:
            _substitute(factor, plan, panels, int64(3), x, back, sides)
        else:
            _substitute(factor, plan, panels, int64(4), x, back, sides)


@kernel
def _solve_one(plan: Plan, first: Floats, second: Floats, x: Floats) -> None:
    _solve(plan, first, second, x, 1)


@kernel
def _solve_pair(plan: Plan, first: Floats, second: Floats, x: Floats) -> None:
    _solve(plan, first, second, x, 2)


@kernel
def _solve_block(plan: Plan, first: Floats, second: Floats, x: Floats) -> None:
    _solve(plan, first, second, x, SIDES_AT_ONCE)


def solve_in_place(plan: Plan, first: Floats, second: Floats, x: Floats) -> None:
    """Solve for up to SIDES_AT_ONCE sides, (sides, nodes, LANES), with the matrix `first` times `second`ᵀ."""
    if len(x) > 4:
        return _solve_block(plan, first, second, x)
    for start in range(0, len(x), 2):
        (_solve_pair if start + 1 < len(x) else _solve_one)(plan, first, second, x[start : start + 2])
