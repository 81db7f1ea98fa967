"""Cholesky, and LU without pivoting, in one kernel. It also watches the pivots for lost digits.

A pivot may be ruined by one cancellation, or by many small ones in its subtree. So a random vector is solved
with each triangular factor while its panels are in the cache. The product of the two solutions at an unknown
is about how many times the rounding errors of the whole subtree are magnified in its pivot.
"""

from numba import int64

from pdebench.core.arrays import Floats
from pdebench.linalg.compiling import inlined, kernel
from pdebench.linalg.lanes import (
    LANES,
    at,
    fma,
    fnma,
    keep_rolled,
    larger,
    load,
    magnitude,
    prefetch,
    registers,
    splat,
    sqrt,
    stack_rows,
    store,
)
from pdebench.linalg.numeric.tiles import (
    FETCHED_AHEAD,
    divide_rows,
    subtract_corners,
    subtract_tiles,
    update_strip,
)
from pdebench.linalg.numeric.triangular import forward_panel
from pdebench.linalg.symbolic.plan import (
    BELOW,
    CORNERS_END,
    ENTRIES_END,
    NODES,
    OFFSET,
    OPENED,
    PANEL_FIELDS,
    SUMMANDS_END,
    TILES_END,
    Plan,
    group_field,
    group_shape,
)
from pdebench.linalg.symbolic.supernodes import MAX_WIDTH

#: The rows of `signs`: the largest |diagonal entry / pivot|, minus the least, and the largest magnification.
#: The last is NaN if a pivot is not finite, or in Cholesky not positive.
SHRINKAGE, MINUS_LEAST_SHRINKAGE, MAGNIFICATION = range(3)
_SUMMANDS_AHEAD = 64


@inlined
def _assemble(lower: Floats, upper: Floats, plan: Plan, values: Floats, first: int, stop: int) -> None:
    summands = plan.summands
    for summand in range(first, stop):
        keep_rolled()
        ahead = 3 * min(summand + _SUMMANDS_AHEAD, len(summands) - 1)
        prefetch(values, LANES * at(summands, ahead + 1))
        prefetch(values, LANES * at(summands, ahead + 2))
        address = at(summands, 3 * summand) // LANES
        store(upper, address, load(values, at(summands, 3 * summand + 2)))
        store(lower, address, load(values, at(summands, 3 * summand + 1)))


@inlined
def _factor_square(lower: Floats, upper: Floats, start: int, width: int, count: int, symmetric: bool) -> None:
    """Factor the block at the top of a strip. In LU, L gets the unit diagonal."""
    for i in range(count):
        keep_rolled()
        row = start + i * width
        pivot = load(lower, row + i)
        for j in range(i):
            keep_rolled()
            above, left, right = start + j * width, load(lower, row + j), load(upper, row + j)
            for k in range(j):
                keep_rolled()
                left = fnma(load(lower, row + k), load(upper, above + k), left)
                right = fnma(load(upper, row + k), load(lower, above + k), right)
            left, right = left * load(upper, above + j), right * load(lower, above + j)
            store(lower, row + j, left)
            store(upper, row + j, right)
            pivot = fnma(left, right, pivot)
        inverse = splat(1.0) / pivot
        store(lower, row + i, splat(1.0))
        store(upper, row + i, sqrt(pivot) * inverse if symmetric else inverse)


@inlined
def _finish_strip(factor: Floats, other: Floats, start: int, rows: int, width: int, count: int) -> None:
    block = registers()
    for i in range(count):
        for j in range(i + 1):
            store(block, i * count + j, load(other, start + i * width + j))
    divide_rows(factor, block, start + count * width, rows - count, width, count)


@inlined
def _factor_panel(factors: Floats, offset: int, height: int, width: int, head: int) -> None:
    left, count, last = int64(0), head, len(factors) - 1
    while left < width:
        start = offset + left * width + left
        for half in range(len(factors) if left else 0):
            update_strip(factors[half], factors[last - half], offset, width, left, left, height)
        _factor_square(factors[0], factors[last], start, width, count, last == 0)
        for half in range(len(factors)):
            factor, other = factors[half], factors[last - half]
            if count == 3:
                _finish_strip(factor, other, start, height - left, width, int64(3))
            elif count == 1:
                _finish_strip(factor, other, start, height - left, width, int64(1))
            elif count == 2:
                _finish_strip(factor, other, start, height - left, width, int64(2))
            elif count == 4:
                _finish_strip(factor, other, start, height - left, width, int64(4))
            else:
                _finish_strip(factor, other, start, height - left, width, int64(5))
        left, count = left + count, 3


@inlined
def _watch_pivots(
    factors: Floats, plan: Plan, panel: int, width: int, roots: Floats, probes: Floats, signs: Floats
) -> None:
    known, last = stack_rows(MAX_WIDTH), len(factors) - 1
    for half in range(len(factors)):
        forward_panel(
            factors[half], plan, panel, width, probes[half], (int64(0), int64(0)), known, int64(4), int64(1)
        )
    most, least, worst = (
        load(signs, SHRINKAGE),
        load(signs, MINUS_LEAST_SHRINKAGE),
        load(signs, MAGNIFICATION),
    )
    for j in range(width):
        keep_rolled()
        node, pivot = (
            at(plan.nodes, at(plan.panels, panel + NODES) + j),
            at(plan.panels, panel + OFFSET) + j * (width + 1),
        )
        root = load(roots, node)
        shrinkage = magnitude(root * load(factors[0], pivot) * root * load(factors[last], pivot))
        most, least = larger(shrinkage, most), larger(splat(0.0) - shrinkage, least)
        magnification = magnitude(load(probes[0], node) * load(probes[last], node))
        worst = fma(
            magnification, splat(0.0), larger(magnification, worst)
        )  # `larger` alone would drop a NaN
    store(signs, SHRINKAGE, most)
    store(signs, MINUS_LEAST_SHRINKAGE, least)
    store(signs, MAGNIFICATION, worst)


@kernel
def factor_panels(
    plan: Plan, values: Floats, factors: Floats, roots: Floats, probes: Floats, signs: Floats
) -> None:
    """Overwrite `factors`: (1, entries, LANES) for Cholesky's L, or (2, entries, LANES) for L and Uᵀ.

    `roots` (nodes, LANES) holds √|A_ii|. `probes` holds, for each factor, those times random numbers, and is
    used up. `signs` is (3, LANES).
    """
    opened = cleared = assembled = corner = tile = fetched = int64(0)
    last = len(factors) - 1
    store(signs, SHRINKAGE, splat(0.0))
    store(signs, MINUS_LEAST_SHRINKAGE, splat(-1.0))
    store(signs, MAGNIFICATION, splat(0.0))
    for group in range(len(plan.groups)):
        while opened < group_field(plan, group, OPENED):
            other, opened = int64(at(plan.stored, opened)), opened + 1
            for half in range(len(factors)):
                for address in range(cleared, group_field(plan, other, ENTRIES_END)):
                    store(factors[half], address, splat(0.0))
            _assemble(
                factors[0], factors[last], plan, values, assembled, group_field(plan, other, SUMMANDS_END)
            )
            cleared, assembled = group_field(plan, other, ENTRIES_END), group_field(plan, other, SUMMANDS_END)
        panels, width, head = group_shape(plan, group)
        for panel in range(panels[0], panels[1], PANEL_FIELDS):
            offset, height = int64(at(plan.panels, panel + OFFSET)), width + at(plan.panels, panel + BELOW)
            _factor_panel(factors, offset, height, width, head)
            _watch_pivots(factors, plan, panel, width, roots, probes, signs)
        corners_end, tiles_end = group_field(plan, group, CORNERS_END), group_field(plan, group, TILES_END)
        start, horizon = max(fetched, LANES * cleared), LANES * (cleared + FETCHED_AHEAD // len(factors))
        for half in range(len(factors)):
            factor, partner = factors[half], factors[last - half]
            subtract_corners(factor, partner, plan.corners, corner, corners_end, width, False)
            fetched = subtract_tiles(factor, partner, plan.tiles, tile, tiles_end, width, start, horizon)
        corner, tile = corners_end, tiles_end
