"""Cholesky, and LU without pivoting, in one kernel."""

from numba import int64

from pdebench.core.arrays import Floats
from pdebench.linalg.compiling import inlined, kernel
from pdebench.linalg.lanes import LANES, at, keep_rolled, load, prefetch, splat, store
from pdebench.linalg.numeric.strips import (
    MAGNIFICATION,
    MINUS_LEAST_SHRINKAGE,
    SHRINKAGE,
    factor_panel,
    watch_pivots,
)
from pdebench.linalg.numeric.tiles import FETCHED_AHEAD, subtract_corners, subtract_tiles
from pdebench.linalg.symbolic.plan import (
    CORNERS_END,
    ENTRIES_END,
    NODES,
    OPENED,
    PANEL_FIELDS,
    SUMMANDS_END,
    TILES_END,
    Plan,
    group_field,
    group_shape,
)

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
def _start_probes(plan: Plan, group: int, noise: Floats, drawn: int, roots: Floats, probes: Floats) -> int:
    """For a group that has just been assembled. Returns how many numbers of `noise` have then been drawn."""
    panels, width, _ = group_shape(plan, group)
    for panel in range(panels[0], panels[1], PANEL_FIELDS):
        for j in range(width):
            keep_rolled()
            node = at(plan.nodes, at(plan.panels, panel + NODES) + j)
            store(probes, node, load(roots, node) * splat(at(noise, drawn)))
            store(probes[len(probes) - 1], node, load(probes, node))
            drawn += 1
    return drawn


@kernel
def factor_panels(
    plan: Plan, values: Floats, noise: Floats, factors: Floats, roots: Floats, probes: Floats, signs: Floats
) -> None:
    """Overwrite `factors`: (1, entries, LANES) for Cholesky's L, or (2, entries, LANES) for L and Uᵀ.

    `noise` is a random number for each node. `roots`, (nodes, LANES), are the diagonal's, and `signs` gets
    what the pivots showed. `probes` is room for one vector with each factor.
    """
    opened = assembled = drawn = corner = tile = int64(0)
    cleared, fetched = plan.entries, LANES * plan.entries
    last = len(factors) - 1
    store(signs, SHRINKAGE, splat(0.0))
    store(signs, MINUS_LEAST_SHRINKAGE, splat(-1.0))
    store(signs, MAGNIFICATION, splat(0.0))
    for group in range(len(plan.groups)):
        while opened < group_field(plan, group, OPENED):
            other, opened = int64(at(plan.stored, opened)), opened + 1
            for half in range(len(factors)):
                for address in range(cleared - 1, group_field(plan, other, ENTRIES_END) - 1, -1):
                    store(factors[half], address, splat(0.0))
            _assemble(
                factors[0], factors[last], plan, values, assembled, group_field(plan, other, SUMMANDS_END)
            )
            drawn = _start_probes(plan, other, noise, drawn, roots, probes)
            cleared, assembled = group_field(plan, other, ENTRIES_END), group_field(plan, other, SUMMANDS_END)
        panels, width, head = group_shape(plan, group)
        for panel in range(panels[0], panels[1], PANEL_FIELDS):
            factor_panel(factors, probes, plan, panel, width, head)
            watch_pivots(factors, plan, panel, width, roots, probes, signs)
        corners_end, tiles_end = group_field(plan, group, CORNERS_END), group_field(plan, group, TILES_END)
        start, horizon = min(fetched, LANES * cleared), LANES * (cleared - FETCHED_AHEAD // len(factors))
        for half in range(len(factors)):
            factor, partner = factors[half], factors[last - half]
            subtract_corners(factor, partner, plan.corners, corner, corners_end, width, False)
            fetched = subtract_tiles(
                factor, partner, plan.tiles, tile, tiles_end, width, start, horizon, False
            )
        corner, tile = corners_end, tiles_end
