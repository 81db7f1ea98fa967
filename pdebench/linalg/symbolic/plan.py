"""Every address that the kernels use, worked out once for a pattern."""

from typing import NamedTuple

import numpy as np
from numba import int64

from pdebench.core.arrays import Floats, Integers
from pdebench.linalg.compiling import inlined, kernel
from pdebench.linalg.lanes import LANES, aligned_copy, aligned_zeros, at
from pdebench.linalg.symbolic.panel_layout import (
    GROUND,
    LEFT,
    RIGHT,
    PanelLayout,
    address,
    addresses,
    lay_out,
    panel_entries,
)
from pdebench.linalg.symbolic.supernodes import Supernodes
from pdebench.linalg.symbolic.updates import CORNER, TILE, list_pieces, piece_counts

PANEL_FIELDS, GROUP_FIELDS = 4, 8
#: Fields of a panel. SUMMED counts the rows below that make up the pivots: all but LEFT.
OFFSET, BELOW, SUMMED, NODES = range(PANEL_FIELDS)
#: NumPy's integers, as Numba would compile group_field again for each of Python's.
_FIELD_NUMBERS = np.arange(GROUP_FIELDS)
#: Fields of a group. Its corners and tiles follow those of the group that is eliminated before it, and its
#: entries and summands those of the group stored before it. The first OPENED stored groups must be
#: assembled before it is eliminated.
WIDTH, PANELS_START, PANELS_END, CORNERS_END, TILES_END, ENTRIES_END, SUMMANDS_END, OPENED = _FIELD_NUMBERS
#: The kernel looks so far ahead in Plan.nodes, to fetch their solutions.
NODES_AHEAD = 100
#: What an address of 32 bits leaves of a signed integer
_INDEX_BITS = 31


class Assembly(NamedTuple):
    """How a matrix is made from an array of values: summand k adds weight[k] * values[source[k]] to an entry.

    Each pair of entries off the diagonal is named once, either way round. The diagonal is never named: GROUND
    implies it. The extra rows are numbered `unknowns + GROUND`, `unknowns + LEFT` and `unknowns + RIGHT`.
    """

    row: Integers
    column: Integers
    source: Integers
    weight: Floats


class Plan(NamedTuple):
    panels: Integers  # (supernodes, PANEL_FIELDS)
    groups: Integers  # (groups, GROUP_FIELDS), in the order of elimination
    #: (groups,) the order of storage, in which ancestors come first. With no border it runs down from the
    #: highest address, so that a solve reads straight up the memory and straight back.
    stored: Integers
    #: The unknowns of each panel's columns and rows. GROUND and LEFT are numbered on from the last.
    nodes: Integers
    corners: Integers  # (corners, CORNER)
    tiles: Integers  # (tiles, TILE)
    #: Assembly adds Σ weights * values[sources] to an entry, two summands at a time.
    summands: Integers  # (pairs, 3) the entry, as an index of factor.flat, and two sources; by entry
    summand_weights: Floats  # (pairs, 2)
    entries: int


def plan_bytes(supernodes: Supernodes, bordered: bool = True) -> tuple[float, float]:
    """The memory of the plan, and of each triangular factor. Infinite if 32 bits cannot address it."""
    below = supernodes.below + 2 * bordered  # at most, with GROUND and LEFT
    numbers = LANES * panel_entries(supernodes.width, below, bordered).sum()
    corners, tiles = piece_counts(below)
    listed = CORNER * corners.sum() + TILE * tiles.sum()
    return 4.0 * listed, (8.0 * numbers if numbers < 2**32 - 2**16 else np.inf)


def build_plan(supernodes: Supernodes, assembly: Assembly, threads: int) -> Plan:
    """That of a bordered factor."""
    position, unknowns = _positions(supernodes), len(supernodes.nodes)
    extra = np.flatnonzero((assembly.row >= unknowns) | (assembly.column >= unknowns))
    column, row = np.sort([position[assembly.row[extra]], position[assembly.column[extra]]], axis=0)
    inside = column < unknowns
    layout = lay_out(supernodes, position, row[inside], column[inside], _stored_panels(supernodes), True)
    _set_keys(layout, position, assembly, keys := np.empty(len(assembly.row), np.int64))
    source, weight = assembly.source, assembly.weight
    del assembly  # at degree 2 these arrays are as large as the plan
    summands, weights = _in_pairs(keys, source, weight)
    del keys, source, weight
    return _plan(supernodes, layout, summands, weights, threads)


def build_plain_plan(supernodes: Supernodes, rows: Integers, columns: Integers, mirror: Integers) -> Plan:
    """That of factors with no border, for a matrix whose entry k has the mirror image `mirror[k]`.

    A summand's two sources are an entry of the lower triangle and its mirror image, with no weights.
    """
    position = _positions(supernodes)
    lower = np.flatnonzero(position[rows] >= position[columns])
    row, column = position[rows[lower]], position[columns[lower]]
    layout = lay_out(supernodes, position, row, column, _stored_panels(supernodes)[::-1].copy(), False)
    summands = np.column_stack([LANES * addresses(layout, row, column), lower, mirror[lower]])
    summands = aligned_copy(summands[np.argsort(-summands[:, 0])], np.uint32)
    return _plan(supernodes, layout, summands, np.empty((0, 2)), threads=1)


def _order(supernodes: Supernodes) -> Integers:
    return np.append(supernodes.nodes, len(supernodes.nodes) + np.array([GROUND, LEFT, RIGHT]))


def _positions(supernodes: Supernodes) -> Integers:
    order = _order(supernodes)
    position = np.empty(len(order), np.int32)
    position[order] = np.arange(len(order))
    return position


def _stored_groups(supernodes: Supernodes) -> Integers:
    return np.lexsort((-np.arange(len(supernodes.first_touch)), supernodes.first_touch))


def _stored_panels(supernodes: Supernodes) -> Integers:
    places = np.argsort(_stored_groups(supernodes))
    return np.argsort(np.repeat(places, np.diff(supernodes.group_start)), kind="stable")


def _plan(
    supernodes: Supernodes, layout: PanelLayout, summands: Integers, weights: Floats, threads: int
) -> Plan:
    starts, first_touch, stored = supernodes.group_start, supernodes.first_touch, _stored_groups(supernodes)
    last, groups = starts[1:] - 1, np.empty((len(stored), GROUP_FIELDS), np.int32)
    groups[:, WIDTH] = layout.width[last]
    groups[:, PANELS_START], groups[:, PANELS_END] = starts[:-1], starts[1:]
    groups[:, [CORNERS_END, TILES_END]] = np.cumsum(piece_counts(layout.below), axis=1).T[last]
    entries_end = (layout.offset + panel_entries(layout.width, layout.below, layout.bordered))[last]
    if layout.bordered:
        groups[:, ENTRIES_END] = entries_end
        groups[:, SUMMANDS_END] = np.searchsorted(summands[:, 0], LANES * entries_end)
    else:
        groups[:, ENTRIES_END] = lowest = layout.offset[last]
        groups[:, SUMMANDS_END] = np.searchsorted(-summands[:, 0].astype(np.int64), -LANES * lowest, "right")
    groups[:, OPENED] = np.searchsorted(first_touch[stored], first_touch, "right")
    panels = np.column_stack([layout.offset, layout.below, layout.below - layout.has_left, layout.listing])
    corners, tiles = list_pieces(layout, threads)
    return Plan(
        panels=panels.astype(np.int32),
        groups=groups,
        stored=stored.astype(np.int32),
        nodes=np.pad(_order(supernodes).astype(np.int32)[layout.rows], (0, NODES_AHEAD)),
        corners=corners,
        tiles=tiles,
        summands=summands,
        summand_weights=weights,
        entries=int(entries_end.max(initial=0)),
    )


def _in_pairs(keys: Integers, source: Integers, weight: Floats) -> tuple[Integers, Floats]:
    """Entries often have two summands, so they are taken in pairs. One that is left over gets a zero."""
    keys.sort()
    summands, weights = aligned_zeros((len(keys), 3), np.uint32), aligned_zeros((len(keys), 2), np.float64)
    count = _pair_up(keys, source, weight, summands, weights)
    return summands[:count], weights[:count]


@kernel
def _set_keys(layout: PanelLayout, position: Integers, assembly: Assembly, keys: Integers) -> None:
    """Each summand's address and then its index, as a plain sort is far faster than a stable argsort."""
    for k in range(len(keys)):
        i, j = position[assembly.row[k]], position[assembly.column[k]]
        keys[k] = LANES * address(layout, int64(max(i, j)), int64(min(i, j)), int64(0)) << _INDEX_BITS | k


@kernel
def _pair_up(keys: Integers, source: Integers, weight: Floats, summands: Integers, weights: Floats) -> int:
    count, waiting = 0, -1
    for key in keys:
        target, index = key >> _INDEX_BITS, key & (2**_INDEX_BITS - 1)
        if target == waiting:
            summands[count - 1, 2], weights[count - 1, 1] = source[index], weight[index]
            waiting = -1
        else:
            summands[count, 0], summands[count, 1], summands[count, 2] = target, source[index], source[index]
            weights[count, 0] = weight[index]
            count, waiting = count + 1, target
    return count


@inlined
def group_field(plan: Plan, group: int, field: int) -> int:
    return int64(at(plan.groups, GROUP_FIELDS * group + field))


@inlined
def group_shape(plan: Plan, group: int) -> tuple[tuple[int, int], int, int]:
    """The group's range in plan.panels.flat, their width, and that of their heads.

    A panel's columns are taken in strips: a head of up to five, then threes. Each width of strip is a
    constant in its call, so that the compiler can keep the strip's sums in registers.
    """
    width = group_field(plan, group, WIDTH)
    panels = (
        PANEL_FIELDS * group_field(plan, group, PANELS_START),
        PANEL_FIELDS * group_field(plan, group, PANELS_END),
    )
    return panels, width, width if width < 6 else 3 + width % 3
