"""The numeric factorisation and the back substitution. See plan.py for the layout of a panel."""

from typing import Any

from pdebench.core.arrays import Floats, Integers
from pdebench.solvers.batched.plan import (
    BELOW,
    CLEAR_END,
    CONSTANT,
    EXTRA,
    FIELDS,
    FUNCTIONAL,
    LOAD,
    NODES,
    OFFSET,
    ROW_SUM,
    SCRATCH,
    SEEDS_END,
    TILE,
    TILES_END,
    WIDTH,
    Plan,
)
from pdebench.solvers.coefficient import VALUE, Batch
from pdebench.solvers.lanes import at, fma, fnma, inlined, kernel, load, splat, sqrt, store


@inlined
def _three(factor: Floats, start: int, stride: int) -> Any:
    return load(factor, start), load(factor, start + stride), load(factor, start + 2 * stride)


@inlined
def _four(factor: Floats, start: int, stride: int) -> Any:
    return (*_three(factor, start, stride), load(factor, start + 3 * stride))


@inlined
def _less_products(value: Any, columns: Any, sums: Any) -> Any:
    return (
        fnma(value, columns[0], sums[0]),
        fnma(value, columns[1], sums[1]),
        fnma(value, columns[2], sums[2]),
    )


@inlined
def _tile(factor: Floats, rows: int, columns: int, width: int, depth: int) -> Any:
    """Minus the dot products of four rows with three, over their first `depth` entries."""
    zero = splat(0.0)
    first = second = third = fourth = (zero, zero, zero)
    for k in range(depth):
        across = _three(factor, columns + k, width)
        first = _less_products(load(factor, rows + k), across, first)
        second = _less_products(load(factor, rows + width + k), across, second)
        third = _less_products(load(factor, rows + 2 * width + k), across, third)
        fourth = _less_products(load(factor, rows + 3 * width + k), across, fourth)
    return first, second, third, fourth


@inlined
def _less_dot(factor: Floats, value: Any, row: int, other: int, depth: int) -> Any:
    for k in range(depth):
        value = fnma(load(factor, row + k), load(factor, other + k), value)
    return value


@inlined
def _factor_diagonal(factor: Floats, offset: int, width: int, below: int) -> None:
    """Factor the diagonal block, keeping inverse pivots.

    A pivot is its row's sum less the other entries, as in the Grassmann-Taksar-Heyman algorithm. Those
    have one sign, so nothing cancels, whatever the contrast in the coefficient.
    """
    extra = offset + width * width
    for j in range(width):
        total = load(factor, extra + ROW_SUM * width + j)
        for row in range(EXTRA, EXTRA + below, 4):
            parts = _four(factor, extra + row * width + j, width)
            left = EXTRA + below - row
            total = total - (parts[0] + parts[1] if left > 1 else parts[0])
            if left > 2:
                total = total - (parts[2] + parts[3] if left > 3 else parts[2])
        store(factor, SCRATCH + j, total)
    for j in range(width):
        row = offset + j * width
        pivot = block_sum = _less_dot(factor, load(factor, SCRATCH + j), SCRATCH, row, j)
        for i in range(j + 1, width):
            entry = _less_dot(factor, load(factor, offset + i * width + j), offset + i * width, row, j)
            store(factor, offset + i * width + j, entry)
            pivot = pivot - entry
        inverse = splat(1.0) / sqrt(pivot)
        store(factor, row + j, inverse)
        store(factor, SCRATCH + j, block_sum * inverse)
        for i in range(j + 1, width):
            store(factor, offset + i * width + j, load(factor, offset + i * width + j) * inverse)


@inlined
def _finish_row(factor: Floats, row: int, corner: int, width: int, sums: Any) -> None:
    """Solve three entries of a row against the 3 × 3 triangle that starts at `corner`."""
    first = (load(factor, row) + sums[0]) * load(factor, corner)
    corner += width
    second = fnma(first, load(factor, corner), load(factor, row + 1) + sums[1]) * load(factor, corner + 1)
    corner += width
    third = fnma(first, load(factor, corner), load(factor, row + 2) + sums[2])
    store(factor, row, first)
    store(factor, row + 1, second)
    store(factor, row + 2, fnma(second, load(factor, corner + 1), third) * load(factor, corner + 2))


@inlined
def _solve_rows(factor: Floats, offset: int, width: int, below: int) -> None:
    """Divide the rest of the panel by the diagonal block, four rows at a time."""
    odd = width % 3  # done first, while their dot products are shortest
    for block in range((EXTRA + below + 3) >> 2):
        rows = offset + (width + 4 * block) * width
        if odd:
            for i in range(4):
                row = rows + i * width
                first = load(factor, row) * load(factor, offset)
                store(factor, row, first)
                if odd == 2:
                    second = fnma(first, load(factor, offset + width), load(factor, row + 1))
                    store(factor, row + 1, second * load(factor, offset + width + 1))
        j = odd
        while j < width:
            columns = offset + j * width
            sums = _tile(factor, rows, columns, width, j)
            _finish_row(factor, rows + j, columns + j, width, sums[0])
            _finish_row(factor, rows + width + j, columns + j, width, sums[1])
            _finish_row(factor, rows + 2 * width + j, columns + j, width, sums[2])
            _finish_row(factor, rows + 3 * width + j, columns + j, width, sums[3])
            j += 3


@inlined
def _add(factor: Floats, address: int, value: Any) -> None:
    store(factor, address, load(factor, address) + value)


@inlined
def _scatter(factor: Floats, tiles: Integers, targets: int, values: Any) -> None:
    _add(factor, at(tiles, targets), values[0])
    _add(factor, at(tiles, targets + 1), values[1])
    _add(factor, at(tiles, targets + 2), values[2])


@kernel
def _update_ancestors(factor: Floats, tiles: Integers, start: int, stop: int, width: int) -> None:
    for tile in range(start, stop):
        entry = tile * TILE
        sums = _tile(factor, at(tiles, entry), at(tiles, entry + 1), width, width)
        _scatter(factor, tiles, entry + 2, sums[0])
        _scatter(factor, tiles, entry + 5, sums[1])
        _scatter(factor, tiles, entry + 8, sums[2])
        _scatter(factor, tiles, entry + 11, sums[3])


@kernel
def factorise(plan: Plan, batch: Batch, factor: Floats) -> None:
    """Assemble and factor the matrix of batch.a. The forward substitutions alone give f."""
    panels = plan.panels
    cleared = seeded = tile = 0
    value = splat(0.0)
    for panel in range(0, panels.size, FIELDS):
        # Assembling each part just before its first use saves a pass through memory.
        if cleared < at(panels, panel + CLEAR_END):
            for address in range(cleared, at(panels, panel + CLEAR_END)):
                store(factor, address, splat(0.0))
            for seed in range(seeded, at(panels, panel + SEEDS_END)):
                term = splat(at(plan.seed_weight, seed)) * load(batch.a, at(plan.seed_point, seed))
                _add(factor, at(plan.seed_address, seed), term)
            cleared, seeded = at(panels, panel + CLEAR_END), at(panels, panel + SEEDS_END)
        offset, width, below = (
            at(panels, panel + OFFSET),
            at(panels, panel + WIDTH),
            at(panels, panel + BELOW),
        )
        _factor_diagonal(factor, offset, width, below)
        _solve_rows(factor, offset, width, below)
        extra = offset + width * width
        value = value - _less_dot(factor, splat(0.0), extra + LOAD * width, extra + FUNCTIONAL * width, width)
        _update_ancestors(factor, plan.tiles, tile, at(panels, panel + TILES_END), width)
        tile = at(panels, panel + TILES_END)
    store(batch.results, VALUE, value + load(factor, CONSTANT))


@inlined
def _states(states: Floats, nodes: Integers, start: int, which: int) -> Any:
    return (
        load(states, 2 * at(nodes, start) + which),
        load(states, 2 * at(nodes, start + 1) + which),
        load(states, 2 * at(nodes, start + 2) + which),
        load(states, 2 * at(nodes, start + 3) + which),
    )


@inlined
def _subtract_dot(factor: Floats, address: int, x: Any, y: Any) -> None:
    total = fma(x[3], y[3], fma(x[2], y[2], fma(x[1], y[1], x[0] * y[0])))
    store(factor, address, load(factor, address) - total)


@kernel
def substitute_back(plan: Plan, batch: Batch, factor: Floats) -> None:
    """Fill batch.states with u and p."""
    panels, states = plan.panels, batch.states
    for panel in range(panels.size - FIELDS, -1, -FIELDS):
        offset, width, nodes = (
            at(panels, panel + OFFSET),
            at(panels, panel + WIDTH),
            at(panels, panel + NODES),
        )
        u_row, p_row = offset + (width + LOAD) * width, offset + (width + FUNCTIONAL) * width
        for block in range((at(panels, panel + BELOW) + 3) >> 2):
            # Rows past the panel's end belong to the node that stays zero.
            u, p = (
                _states(states, plan.nodes, nodes + width + 4 * block, 0),
                _states(states, plan.nodes, nodes + width + 4 * block, 1),
            )
            rows = offset + (width + EXTRA + 4 * block) * width
            for k in range(width):
                entries = _four(factor, rows + k, width)
                _subtract_dot(factor, u_row + k, entries, u)
                _subtract_dot(factor, p_row + k, entries, p)
        for j in range(width - 1, -1, -1):
            row = offset + j * width
            u_j, p_j = (
                load(factor, u_row + j) * load(factor, row + j),
                load(factor, p_row + j) * load(factor, row + j),
            )
            store(states, 2 * at(plan.nodes, nodes + j), u_j)
            store(states, 2 * at(plan.nodes, nodes + j) + 1, p_j)
            for k in range(j):
                store(factor, u_row + k, fnma(load(factor, row + k), u_j, load(factor, u_row + k)))
                store(factor, p_row + k, fnma(load(factor, row + k), p_j, load(factor, p_row + k)))
