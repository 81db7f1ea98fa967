"""The numeric factorisation and the back substitution. See plan.py for the layout of a panel."""

from typing import Any

from numba import int64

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
    triangle,
)
from pdebench.solvers.batched.supernodes import MAX_WIDTH
from pdebench.solvers.coefficient import VALUE, Batch
from pdebench.solvers.lanes import (
    LANES,
    at,
    fma,
    fnma,
    inlined,
    kernel,
    load,
    prefetch,
    splat,
    sqrt,
    store,
    stream,
)

#: The factor outgrows the caches, so memory is fetched while the arithmetic runs. Counts are in entries.
_LINE = 8 // LANES
_FETCHED_PER_TILE, _FETCHED_AHEAD, _FETCHED_BEHIND = 12, 4000, 400
_LOOKAHEAD = 24  # tiles, or terms of the assembly


@inlined
def _four(factor: Floats, start: int, stride: int) -> Any:
    return (
        load(factor, start),
        load(factor, start + stride),
        load(factor, start + 2 * stride),
        load(factor, start + 3 * stride),
    )


@inlined
def _less_products(value: Any, columns: Any, sums: Any) -> Any:
    return (
        fnma(value, columns[0], sums[0]),
        fnma(value, columns[1], sums[1]),
        fnma(value, columns[2], sums[2]),
    )


@inlined
def _tile(factor: Floats, rows: int, width: int, columns: tuple[int, int, int], depth: int) -> Any:
    """Minus the dot products of four consecutive rows with three others, over their first `depth` entries."""
    zero = splat(0.0)
    first = second = third = fourth = (zero, zero, zero)
    for k in range(depth):
        across = load(factor, columns[0] + k), load(factor, columns[1] + k), load(factor, columns[2] + k)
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
def _add(factor: Floats, address: int, value: Any) -> None:
    store(factor, address, load(factor, address) + value)


@inlined
def _factor_diagonal(factor: Floats, offset: int, width: int, blocks: int) -> None:
    """Factor the diagonal block, keeping inverse pivots.

    A pivot is its row's sum less the other entries, as in the Grassmann-Taksar-Heyman algorithm. Those
    have one sign, so nothing cancels, whatever the contrast in the coefficient.
    """
    extra = offset + triangle(width)
    for j in range(width):
        store(
            factor,
            SCRATCH + j,
            load(factor, extra + ROW_SUM * width + j) - load(factor, extra + EXTRA * width + j),
        )
    for block in range(1, blocks):
        for j in range(width):
            parts = _four(factor, extra + 4 * block * width + j, width)
            store(
                factor,
                SCRATCH + j,
                load(factor, SCRATCH + j) - ((parts[0] + parts[1]) + (parts[2] + parts[3])),
            )
    for j in range(width):
        row = offset + triangle(j)
        pivot = block_sum = _less_dot(factor, load(factor, SCRATCH + j), SCRATCH, row, j)
        for i in range(j + 1, width):
            other = offset + triangle(i)
            entry = _less_dot(factor, load(factor, other + j), other, row, j)
            store(factor, other + j, entry)
            pivot = pivot - entry
        inverse = sqrt(pivot) * (splat(1.0) / pivot)  # the root and the quotient overlap
        store(factor, row + j, inverse)
        store(factor, SCRATCH + j, block_sum * inverse)
        for i in range(j + 1, width):
            store(factor, offset + triangle(i) + j, load(factor, offset + triangle(i) + j) * inverse)


@inlined
def _finish_row(factor: Floats, row: int, corner: tuple[int, int, int], sums: Any) -> None:
    """Solve three entries of a row against the 3 × 3 triangle whose rows start at `corner`."""
    first = (load(factor, row) + sums[0]) * load(factor, corner[0])
    second = fnma(first, load(factor, corner[1]), load(factor, row + 1) + sums[1]) * load(
        factor, corner[1] + 1
    )
    third = fnma(first, load(factor, corner[2]), load(factor, row + 2) + sums[2])
    third = fnma(second, load(factor, corner[2] + 1), third) * load(factor, corner[2] + 2)
    store(factor, row, first)
    store(factor, row + 1, second)
    store(factor, row + 2, third)


@inlined
def _solve_rows(factor: Floats, offset: int, width: int, blocks: int) -> None:
    """Divide the rest of the panel by the diagonal block, four rows at a time."""
    odd = width % 3  # done first, while their dot products are shortest
    for block in range(blocks):
        rows = offset + triangle(width) + 4 * block * width
        if odd:
            for i in range(4):
                row = rows + i * width
                first = load(factor, row) * load(factor, offset)
                store(factor, row, first)
                if odd == 2:
                    second = fnma(first, load(factor, offset + 1), load(factor, row + 1))
                    store(factor, row + 1, second * load(factor, offset + 2))
        for step in range(width // 3):
            j = odd + 3 * step
            columns = offset + triangle(j), offset + triangle(j + 1), offset + triangle(j + 2)
            sums = _tile(factor, rows, width, columns, j)
            corner = columns[0] + j, columns[1] + j, columns[2] + j
            _finish_row(factor, rows + j, corner, sums[0])
            _finish_row(factor, rows + width + j, corner, sums[1])
            _finish_row(factor, rows + 2 * width + j, corner, sums[2])
            _finish_row(factor, rows + 3 * width + j, corner, sums[3])


@inlined
def _scatter(factor: Floats, tiles: Integers, targets: int, values: Any) -> None:
    _add(factor, at(tiles, targets), values[0])
    _add(factor, at(tiles, targets + 1), values[1])
    _add(factor, at(tiles, targets + 2), values[2])


@inlined
def _eliminate(factor: Floats, plan: Plan, panel: int, width: int, first_tile: int, fetched: int) -> int:
    """Factor one panel and subtract its update from its ancestors. Returns how far memory is fetched."""
    panels, tiles = plan.panels, plan.tiles
    offset, blocks = at(panels, panel + OFFSET), (EXTRA + at(panels, panel + BELOW) + 3) >> 2
    _factor_diagonal(factor, offset, width, blocks)
    _solve_rows(factor, offset, width, blocks)
    extra = offset + triangle(width)
    product = _less_dot(factor, splat(0.0), extra + LOAD * width, extra + FUNCTIONAL * width, width)
    store(factor, CONSTANT, load(factor, CONSTANT) - product)
    horizon = at(panels, panel + CLEAR_END) + _FETCHED_AHEAD
    for tile in range(first_tile, at(panels, panel + TILES_END)):
        entry = tile * TILE
        stream(tiles, entry + _LOOKAHEAD * TILE)
        if fetched < horizon:
            for line in range(_FETCHED_PER_TILE // _LINE):
                prefetch(factor, fetched + line * _LINE)
            fetched += _FETCHED_PER_TILE
        if width > 24:  # then the products take long enough to hide the wait for their targets
            for i in range(4):
                prefetch(factor, at(tiles, entry + 2 + 3 * i))
                prefetch(factor, at(tiles, entry + 4 + 3 * i))
        column = at(tiles, entry + 1)
        sums = _tile(
            factor, at(tiles, entry), width, (int64(column), column + width, column + 2 * width), width
        )
        _scatter(factor, tiles, entry + 2, sums[0])
        _scatter(factor, tiles, entry + 5, sums[1])
        _scatter(factor, tiles, entry + 8, sums[2])
        _scatter(factor, tiles, entry + 11, sums[3])
    return fetched


@kernel
def factorise(plan: Plan, batch: Batch, part: int, factor: Floats) -> None:
    """Assemble and factor the matrix of batch.a[part]. The forward substitutions alone give f."""
    panels, a = plan.panels, batch.a[part]
    cleared = seeded = tile = fetched = int64(0)
    for panel in range(0, panels.size, FIELDS):
        # Assembling each part just before its first use saves a pass through memory.
        if cleared < at(panels, panel + CLEAR_END):
            for address in range(cleared, at(panels, panel + CLEAR_END)):
                store(factor, address, splat(0.0))
            for seed in range(seeded, at(panels, panel + SEEDS_END)):
                prefetch(a, at(plan.seed_point, min(seed + _LOOKAHEAD, len(plan.seed_point) - 1)))
                term = splat(at(plan.seed_weight, seed)) * load(a, at(plan.seed_point, seed))
                _add(factor, at(plan.seed_address, seed), term)
            cleared, seeded = at(panels, panel + CLEAR_END), at(panels, panel + SEEDS_END)
            fetched = max(fetched, cleared)
        # Most panels are narrow. A constant width lets the compiler unroll every loop over it.
        width = int64(at(panels, panel + WIDTH))
        if width == 1:
            fetched = _eliminate(factor, plan, panel, int64(1), tile, fetched)
        elif width == 3:
            fetched = _eliminate(factor, plan, panel, int64(3), tile, fetched)
        elif width == 4:
            fetched = _eliminate(factor, plan, panel, int64(4), tile, fetched)
        elif width == 5:
            fetched = _eliminate(factor, plan, panel, int64(5), tile, fetched)
        else:
            fetched = _eliminate(factor, plan, panel, width, tile, fetched)
        tile = at(panels, panel + TILES_END)
    store(batch.results[part], VALUE, load(factor, CONSTANT))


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


@inlined
def _substitute(factor: Floats, plan: Plan, states: Floats, panel: int, width: int) -> None:
    offset, nodes = at(plan.panels, panel + OFFSET), at(plan.panels, panel + NODES)
    extra, u_row, p_row = offset + triangle(width), SCRATCH, SCRATCH + MAX_WIDTH
    for k in range(width):
        store(factor, u_row + k, load(factor, extra + LOAD * width + k))
        store(factor, p_row + k, load(factor, extra + FUNCTIONAL * width + k))
    for block in range((at(plan.panels, panel + BELOW) + 3) >> 2):
        # Rows past the panel's end belong to the node that stays zero.
        u = _states(states, plan.nodes, nodes + width + 4 * block, 0)
        p = _states(states, plan.nodes, nodes + width + 4 * block, 1)
        for k in range(width):
            entries = _four(factor, extra + (EXTRA + 4 * block) * width + k, width)
            _subtract_dot(factor, u_row + k, entries, u)
            _subtract_dot(factor, p_row + k, entries, p)
    for step in range(width):
        j = width - 1 - step
        row = offset + triangle(j)
        u_j, p_j = (
            load(factor, u_row + j) * load(factor, row + j),
            load(factor, p_row + j) * load(factor, row + j),
        )
        store(states, 2 * at(plan.nodes, nodes + j), u_j)
        store(states, 2 * at(plan.nodes, nodes + j) + 1, p_j)
        for k in range(j):
            store(factor, u_row + k, fnma(load(factor, row + k), u_j, load(factor, u_row + k)))
            store(factor, p_row + k, fnma(load(factor, row + k), p_j, load(factor, p_row + k)))


@kernel
def substitute_back(plan: Plan, batch: Batch, factor: Floats) -> None:
    """Fill batch.states with u and p."""
    fetched = int64(plan.entries)
    for panel in range(plan.panels.size - FIELDS, -1, -FIELDS):
        offset = at(plan.panels, panel + OFFSET)
        for address in range(min(fetched, offset) - _LINE, offset - _FETCHED_BEHIND, -_LINE):
            prefetch(factor, address)
        fetched = offset - _FETCHED_BEHIND
        width = int64(at(plan.panels, panel + WIDTH))
        if width == 1:
            _substitute(factor, plan, batch.states, panel, int64(1))
        elif width == 3:
            _substitute(factor, plan, batch.states, panel, int64(3))
        elif width == 4:
            _substitute(factor, plan, batch.states, panel, int64(4))
        elif width == 5:
            _substitute(factor, plan, batch.states, panel, int64(5))
        else:
            _substitute(factor, plan, batch.states, panel, width)
