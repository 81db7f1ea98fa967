"""Every address that the kernels use, worked out once for a mesh."""

from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.solvers.batched.layout import FUNCTIONAL, GROUND, LOAD, addresses, lay_out, panel_entries
from pdebench.solvers.batched.supernodes import Supernodes
from pdebench.solvers.batched.updates import CORNER, TILE, list_pieces, piece_counts
from pdebench.solvers.interface import System
from pdebench.solvers.lanes import LANES, aligned_copy

PANEL_FIELDS, GROUP_FIELDS = 4, 8
#: Fields of a panel. SUMMED counts the rows below that make up the pivots: all but the functional.
OFFSET, BELOW, SUMMED, NODES = range(PANEL_FIELDS)
#: Fields of a group. Its corners and tiles follow those of the group that is eliminated before it, and its
#: entries and seeds those of the group stored before it. It needs the first OPENED stored groups assembled.
WIDTH, PANELS_START, PANELS_END, CORNERS_END, TILES_END, ENTRIES_END, SEEDS_END, OPENED = range(GROUP_FIELDS)
#: The kernel looks so far ahead in Plan.nodes, to fetch their states.
NODES_AHEAD = 100


class Plan(NamedTuple):
    panels: Integers  # (supernodes, PANEL_FIELDS)
    groups: Integers  # (groups, GROUP_FIELDS), in the order of elimination
    stored: Integers  # (groups,) the order of storage, in which ancestors come first
    #: The nodes of each panel's columns and rows. The ground and the functional follow the System's nodes.
    nodes: Integers
    corners: Integers  # (corners, CORNER)
    tiles: Integers  # (tiles, TILE)
    #: Assembly adds Σ weights * a[points] to an entry, two terms at a time.
    seeds: Integers  # (seeds, 3) the entry, as an index of factor.flat, and the points; in order of entry
    seed_weights: Floats  # (seeds, 2)
    entries: int


def plan_bytes(supernodes: Supernodes) -> tuple[float, float]:
    """The memory of the plan, and of each thread's factor. Infinite if 32 bits cannot address it."""
    below = supernodes.below + 2  # at most, with the ground and the functional
    numbers, (corners, tiles) = LANES * panel_entries(supernodes.width, below).sum(), piece_counts(below)
    listed = CORNER * corners.sum() + TILE * tiles.sum()
    return 4.0 * listed, (8.0 * numbers if numbers < 2**32 - 2**16 else np.inf)


def build_plan(system: System, supernodes: Supernodes) -> Plan:
    starts, first_touch = supernodes.group_start, supernodes.first_touch
    position = np.full(len(system.fixed), -1, np.int32)
    position[supernodes.nodes] = np.arange(len(supernodes.nodes))
    row, column, point, weight = _terms(system, position)
    stored = np.lexsort((-np.arange(len(first_touch)), first_touch))
    stored_panels = np.argsort(np.repeat(np.argsort(stored), np.diff(starts)), kind="stable")
    layout = lay_out(supernodes, position, row, column, stored_panels)
    seeds, seed_weights = _in_pairs(LANES * addresses(layout, row, column), point, weight)

    last, groups = starts[1:] - 1, np.empty((len(stored), GROUP_FIELDS), np.int32)
    groups[:, WIDTH], groups[:, PANELS_START], groups[:, PANELS_END] = (
        layout.width[last],
        starts[:-1],
        starts[1:],
    )
    groups[:, [CORNERS_END, TILES_END]] = np.cumsum(piece_counts(layout.below), axis=1).T[last]
    entries_end = groups[:, ENTRIES_END] = (layout.offset + panel_entries(layout.width, layout.below))[last]
    groups[:, SEEDS_END] = np.searchsorted(seeds[:, 0], LANES * entries_end)
    groups[:, OPENED] = np.searchsorted(first_touch[stored], first_touch, "right")
    panels = np.column_stack([layout.offset, layout.below, layout.below - layout.observed, layout.listing])
    nodes = np.append(supernodes.nodes, len(system.fixed) + np.array([GROUND, FUNCTIONAL]))[layout.rows]
    corners, tiles = list_pieces(layout)
    return Plan(
        panels=panels.astype(np.int32),
        groups=groups,
        stored=stored.astype(np.int32),
        nodes=np.pad(nodes, (0, NODES_AHEAD)).astype(np.int32),
        corners=corners,
        tiles=tiles,
        seeds=aligned_copy(seeds, np.uint32),
        seed_weights=aligned_copy(seed_weights),
        entries=int(entries_end.max()),
    )


def _terms(system: System, position: Integers) -> tuple[Integers, Integers, Integers, Floats]:
    """Row, column, point and weight of each term of the matrix and of its extra rows."""
    ends, unknowns = position[system.link_nodes], position.max() + 1
    low, high = np.minimum(*ends.T), np.maximum(*ends.T)
    point, weight, inner = system.link_point, system.link_weight, low >= 0
    terms = [(high[inner], low[inner], point[inner], -weight[inner])]
    # A link to a fixed node is one to the ground, and moves the boundary values to the right.
    column, point, weight = high[~inner], point[~inner], weight[~inner]
    values = system.boundary[system.link_nodes[~inner]]  # (links, end, u or p)
    half_free = np.where(column >= 0, weight, 0.0)
    steps = values[:, 0] - values[:, 1]
    nodes, ones = np.flatnonzero(~system.fixed), np.int32(system.points)
    constant = system.functional @ system.boundary[:, 0] + system.load @ system.boundary[:, 1]
    ground, functional, load = unknowns + GROUND, unknowns + FUNCTIONAL, unknowns + LOAD
    terms += [
        (ground, column, point, -half_free),
        (load, column, point, half_free * values[:, :, 0].sum(axis=1)),
        (functional, column, point, half_free * values[:, :, 1].sum(axis=1)),
        (load, position[nodes], ones, system.load[nodes]),
        (functional, position[nodes], ones, system.functional[nodes]),
        (load, functional, point, weight * steps[:, 0] * steps[:, 1]),
        (load, functional, ones, np.array([-constant])),
    ]
    row, column, point, weight = map(
        np.concatenate, zip(*(np.broadcast_arrays(*t) for t in terms), strict=True)
    )
    kept = weight != 0
    return row[kept], column[kept], point[kept], weight[kept]


def _in_pairs(address: Integers, point: Integers, weight: Floats) -> tuple[Integers, Floats]:
    """Most entries have a term from each of two cells. One that is left over gets a partner of weight 0."""
    order = np.argsort(address, kind="stable")
    address, point, weight = address[order], point[order], weight[order]
    index = np.arange(len(address))
    entry_start = np.maximum.accumulate(index * (np.diff(address, prepend=-1) > 0))
    first = index[(index - entry_start) & 1 == 0]
    second = np.append(first[1:], len(address)) - 1
    weights = np.column_stack([weight[first], weight[second] * (second > first)])
    return np.column_stack([address[first], point[first], point[second]]), weights
