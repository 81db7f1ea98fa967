"""One walk of the elimination tree, which finishes one set of samples and starts the next in its place.

On the way down, a panel gives the old samples' u and p, and then takes the new samples' matrix. On the way
up, it is factored. So the factor passes through the cache once, and is fetched while the arithmetic runs.

A panel's columns are taken in strips: a head of up to five, then threes. Each width of strip is a constant
in its call, so that the compiler can keep the strip's sums in registers.
"""

from numba import int64

from pdebench.core.arrays import Floats
from pdebench.solvers.batched.elimination import factor_heads, factor_tails, subtract_corners, subtract_tiles
from pdebench.solvers.batched.layout import MINUS_F
from pdebench.solvers.batched.plan import (
    CORNERS_END,
    ENTRIES_END,
    GROUP_FIELDS,
    OPENED,
    PANEL_FIELDS,
    PANELS_END,
    PANELS_START,
    SEEDS_END,
    TILES_END,
    WIDTH,
    Plan,
)
from pdebench.solvers.batched.substitution import substitute_strips
from pdebench.solvers.compiling import inlined, kernel
from pdebench.solvers.lanes import LANES, add_at, at, fma, keep_rolled, load, prefetch, splat, store

_FETCHED_AHEAD = 8000  # entries, which fit in the second-level cache beside the work in hand
_SEEDS_AHEAD = 64


@inlined
def _field(plan: Plan, group: int, field: int) -> int:
    return int64(at(plan.groups, GROUP_FIELDS * group + field))


@inlined
def _shape(plan: Plan, group: int) -> tuple[tuple[int, int], int, int]:
    """The group's range in plan.panels.flat, their width, and that of their heads."""
    width = _field(plan, group, WIDTH)
    panels = PANEL_FIELDS * _field(plan, group, PANELS_START), PANEL_FIELDS * _field(plan, group, PANELS_END)
    return panels, width, width if width < 6 else 3 + width % 3


@inlined
def _substitute(factor: Floats, plan: Plan, states: Floats, group: int) -> None:
    panels, width, head = _shape(plan, group)
    for left in range(width - 3, head - 1, -3):
        substitute_strips(factor, plan, states, panels, width, left, 3)
    if head == 1:
        substitute_strips(factor, plan, states, panels, 1, int64(0), 1)
    elif head == 2:
        substitute_strips(factor, plan, states, panels, 2, int64(0), 2)
    elif head == 3:
        substitute_strips(factor, plan, states, panels, width, int64(0), 3)
    elif head == 4:
        substitute_strips(factor, plan, states, panels, width, int64(0), 4)
    else:
        substitute_strips(factor, plan, states, panels, width, int64(0), 5)


@inlined
def _assemble(factor: Floats, plan: Plan, a: Floats, first: int, stop: int) -> None:
    seeds, weights = plan.seeds, plan.seed_weights
    for seed in range(first, stop):
        keep_rolled()
        ahead = 3 * min(seed + _SEEDS_AHEAD, len(seeds) - 1)
        prefetch(a, LANES * at(seeds, ahead + 1))
        prefetch(a, LANES * at(seeds, ahead + 2))
        prefetch(seeds, 3 * (seed + 3 * _SEEDS_AHEAD))
        prefetch(weights, 2 * (seed + 2 * _SEEDS_AHEAD))
        term = splat(at(weights, 2 * seed)) * load(a, at(seeds, 3 * seed + 1))
        term = fma(splat(at(weights, 2 * seed + 1)), load(a, at(seeds, 3 * seed + 2)), term)
        add_at(factor, at(seeds, 3 * seed), term)


@inlined
def _factor(factor: Floats, plan: Plan, group: int) -> None:
    panels, width, head = _shape(plan, group)
    if head == 1:
        factor_heads(factor, plan, panels, 1, 1)
    elif head == 2:
        factor_heads(factor, plan, panels, 2, 2)
    elif head == 3:
        factor_heads(factor, plan, panels, width, 3)
    elif head == 4:
        factor_heads(factor, plan, panels, width, 4)
    else:
        factor_heads(factor, plan, panels, width, 5)
    factor_tails(factor, plan, panels, width, head)


@kernel
def sweep(plan: Plan, a: Floats, factor: Floats, states: Floats, finishing: bool, starting: bool) -> None:
    """If `finishing`, fill `states` from the factor. If `starting`, then factor the matrix of `a`."""
    opened = cleared = seeded = corner = tile = fetched = int64(0)
    store(factor, MINUS_F, splat(0.0))
    for group in range(len(plan.groups)):
        while opened < _field(plan, group, OPENED):
            other, opened = int64(at(plan.stored, opened)), opened + 1
            if finishing:
                _substitute(factor, plan, states, other)
            else:
                for address in range(cleared, _field(plan, other, ENTRIES_END)):
                    store(factor, address, splat(0.0))
            if starting:
                _assemble(factor, plan, a, seeded, _field(plan, other, SEEDS_END))
            cleared, seeded = _field(plan, other, ENTRIES_END), _field(plan, other, SEEDS_END)
        if starting:
            _factor(factor, plan, group)
            width, corners_end = _field(plan, group, WIDTH), _field(plan, group, CORNERS_END)
            if width == 1:
                subtract_corners(factor, plan.corners, corner, corners_end, 1)
            else:
                subtract_corners(factor, plan.corners, corner, corners_end, width)
            fetched, horizon = max(fetched, LANES * cleared), LANES * (cleared + _FETCHED_AHEAD)
            tiles_end = _field(plan, group, TILES_END)
            fetched = subtract_tiles(factor, plan.tiles, tile, tiles_end, width, fetched, horizon)
            corner, tile = corners_end, tiles_end
