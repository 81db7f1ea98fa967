"""Solves with triangular factors that have no border. Each reads the factor once, in the order of its memory.

A solve works in place, on a block of `sides` right-hand sides. Side s starts at row min(s * step, last) of x,
so a block that is not full repeats its last side. A side gets the same bits in a block of any size.
"""

from typing import Any

from numba import int64

from pdebench.core.arrays import Floats
from pdebench.linalg.compiling import inlined, kernel
from pdebench.linalg.lanes import LANES, at, fnma, keep_rolled, load, prefetch, registers, stack_rows, store
from pdebench.linalg.symbolic.plan import BELOW, NODES, OFFSET, PANEL_FIELDS, Plan, group_shape
from pdebench.linalg.symbolic.supernodes import MAX_WIDTH

#: So many right-hand sides share one reading of the factor.
SIDES_AT_ONCE = 8
#: Room for the solutions of one panel's columns
KNOWN_ROWS = MAX_WIDTH * SIDES_AT_ONCE
#: How many entries ahead the factor is fetched
_LEAD = 128

#: The `step` and `last` of a block of right-hand sides
Spacing = tuple[int, int]


@inlined
def _row(node: int, side: int, spacing: Spacing) -> int:
    return node + min(side * spacing[0], spacing[1]) if side else node


@inlined
def _forward_rows(
    factor: Floats,
    start: int,
    width: int,
    depth: int,
    known: Any,
    sums: Any,
    ahead: int,
    rows: int,
    sides: int,
) -> None:
    """Subtract from `sums` the products of a few rows with the first `depth` known columns."""
    for k in range(depth):
        keep_rolled()
        for i in range(rows):
            prefetch(factor, LANES * (ahead - rows * k - i))
            entry = load(factor, start + i * width + k)
            for side in range(sides):
                place = i * sides + side
                store(sums, place, fnma(entry, load(known, k * sides + side), load(sums, place)))


@inlined
def _gather(x: Floats, spacing: Spacing, nodes: Any, listed: int, sums: Any, rows: int, sides: int) -> None:
    for i in range(rows):
        for side in range(sides):
            store(sums, i * sides + side, load(x, _row(int64(at(nodes, listed + i)), side, spacing)))


@inlined
def _scatter(x: Floats, spacing: Spacing, nodes: Any, listed: int, sums: Any, rows: int, sides: int) -> None:
    for i in range(rows):
        for side in range(sides):
            store(x, _row(int64(at(nodes, listed + i)), side, spacing), load(sums, i * sides + side))


@inlined
def forward_panel(
    factor: Floats,
    plan: Plan,
    panel: int,
    width: int,
    x: Floats,
    spacing: Spacing,
    known: Any,
    rows: int,
    sides: int,
) -> None:
    """Solve for a panel's columns, and subtract their share from the rows below, so many `rows` at a time."""
    sums, nodes, one = registers(), plan.nodes, int64(1)
    start, listed = int64(at(plan.panels, panel + OFFSET)), int64(at(plan.panels, panel + NODES))
    height = width + at(plan.panels, panel + BELOW)
    ahead, i = start + height * width - _LEAD, int64(0)
    while i < height:
        keep_rolled()
        if rows > 1 and width <= i <= height - rows:
            _gather(x, spacing, nodes, listed + i, sums, rows, sides)
            _forward_rows(
                factor, start + i * width, width, width, known, sums, ahead - i * width, rows, sides
            )
            _scatter(x, spacing, nodes, listed + i, sums, rows, sides)
            i += rows
            continue
        _gather(x, spacing, nodes, listed + i, sums, one, sides)
        _forward_rows(
            factor, start + i * width, width, min(i, width), known, sums, ahead - i * width, one, sides
        )
        if i < width:
            prefetch(factor, LANES * (ahead - i * width - i))
            for side in range(sides):
                store(sums, side, load(sums, side) * load(factor, start + i * width + i))
                store(known, i * sides + side, load(sums, side))
        _scatter(x, spacing, nodes, listed + i, sums, one, sides)
        i += 1


@inlined
def _back_rows(
    factor: Floats,
    start: int,
    width: int,
    depth: int,
    sums: Any,
    known: Any,
    ahead: int,
    rows: int,
    sides: int,
) -> None:
    """Subtract from the first `depth` columns' `sums` the products of a few rows with their solutions."""
    for k in range(depth):
        keep_rolled()
        for i in range(rows):
            prefetch(factor, LANES * (ahead + rows * k + i))
        for side in range(sides):
            total = load(sums, k * sides + side)
            for step in range(rows):
                i = rows - 1 - step
                total = fnma(load(factor, start + i * width + k), load(known, i * sides + side), total)
            store(sums, k * sides + side, total)


@inlined
def _back_panel(
    factor: Floats,
    plan: Plan,
    panel: int,
    width: int,
    x: Floats,
    spacing: Spacing,
    sums: Any,
    rows: int,
    sides: int,
) -> None:
    """Solve with the transpose for a panel's columns, once the rows below are known."""
    known, nodes, one = registers(), plan.nodes, int64(1)
    start, listed = int64(at(plan.panels, panel + OFFSET)), int64(at(plan.panels, panel + NODES))
    i = width + at(plan.panels, panel + BELOW)
    ahead = start + i * width + _LEAD
    for k in range(width):
        keep_rolled()
        for side in range(sides):
            store(sums, k * sides + side, load(x, _row(int64(at(nodes, listed + k)), side, spacing)))
    while i >= width + rows:
        keep_rolled()
        i -= rows
        _gather(x, spacing, nodes, listed + i, known, rows, sides)
        _back_rows(
            factor, start + i * width, width, width, sums, known, ahead - (i + rows) * width, rows, sides
        )
    while i > 0:
        keep_rolled()
        i -= 1
        if i < width:
            prefetch(factor, LANES * (ahead - (i + 1) * width + i))
            for side in range(sides):
                store(known, side, load(sums, i * sides + side) * load(factor, start + i * width + i))
            _scatter(x, spacing, nodes, listed + i, known, one, sides)
        else:
            _gather(x, spacing, nodes, listed + i, known, one, sides)
        _back_rows(
            factor, start + i * width, width, min(i, width), sums, known, ahead - (i + 1) * width, one, sides
        )


@inlined
def _solve(
    plan: Plan, first: Floats, second: Floats, x: Floats, spacing: Spacing, rows: int, sides: int
) -> None:
    columns = stack_rows(KNOWN_ROWS)
    for place in range(len(plan.stored) - 1, -1, -1):
        panels, width, _ = group_shape(plan, int64(at(plan.stored, place)))
        for panel in range(panels[1] - PANEL_FIELDS, panels[0] - 1, -PANEL_FIELDS):
            forward_panel(first, plan, panel, width, x, spacing, columns, rows, sides)
    for place in range(len(plan.stored)):
        panels, width, _ = group_shape(plan, int64(at(plan.stored, place)))
        for panel in range(panels[0], panels[1], PANEL_FIELDS):
            _back_panel(second, plan, panel, width, x, spacing, columns, rows, sides)


@kernel
def solve_one(plan: Plan, first: Floats, second: Floats, x: Floats) -> None:
    """Solve in x, (1, nodes, LANES), with the matrix `first` times the transpose of `second`."""
    _solve(plan, first, second, x, (int64(0), int64(0)), int64(4), int64(1))


@kernel
def solve_block(plan: Plan, first: Floats, second: Floats, x: Floats) -> None:
    """The same for x (sides, nodes, LANES), with up to SIDES_AT_ONCE sides."""
    _solve(plan, first, second, x, (x.shape[1], (len(x) - 1) * x.shape[1]), int64(2), int64(SIDES_AT_ONCE))
