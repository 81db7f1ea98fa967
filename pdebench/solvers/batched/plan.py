"""Every address that the factorisation uses, worked out once for a mesh.

A panel is stored by rows: the lower triangle of the diagonal block, then the three EXTRA rows, then the
rows below, with those last two padded together to a multiple of four. Eliminating the extra rows with
the rest carries the matrix's row sums along, and does both forward substitutions.
"""

from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.solvers.batched.supernodes import MAX_WIDTH, Supernodes
from pdebench.solvers.interface import System
from pdebench.solvers.lanes import LANES, compiled, inlined, on_huge_pages

ROW_SUM, FUNCTIONAL, LOAD = range(3)
EXTRA = 3
#: A tile is 4 rows by 3 columns. It lists where its first row and column start, then its 12 targets.
TILE = 14
#: The factor starts with 12 entries that absorb the tiles' padding, f's constant term, and two scratch rows.
CONSTANT, SCRATCH = 12, 13
_FIRST_PANEL = SCRATCH + 2 * MAX_WIDTH
#: Fields of Plan.panels
OFFSET, WIDTH, BELOW, NODES, TILES_END, CLEAR_END, SEEDS_END = range(7)
FIELDS = 7
#: So many of a panel's rows serve as the tiles' columns at a time, and stay in the second-level cache.
_COLUMN_BLOCK = 96


class Plan(NamedTuple):
    panels: Integers  # (supernodes, FIELDS)
    nodes: Integers  # for each panel, the nodes of its columns and then of its rows, padded to fours
    tiles: Integers  # (tiles, TILE)
    #: Assembly: factor[seed_address] += seed_weight * a[seed_point], in order of address
    seed_address: Integers
    seed_point: Integers
    seed_weight: Floats
    entries: int


@inlined
def triangle(rows: int) -> int:
    """The entries in the first rows of a diagonal block."""
    return rows * (rows + 1) >> 1


def _padded(count: Integers) -> Integers:
    return (count + 3) // 4 * 4


def _panel_entries(supernodes: Supernodes) -> Integers:
    width = supernodes.width
    return width * (width + 1) // 2 + width * _padded(supernodes.below + EXTRA)


def _tile_counts(below: Integers, extras: Integers | int) -> Integers:
    """Blocks of four rows are counted from the last. Each meets the extra rows and the rows above its end."""
    ends = np.arange(-4, _padded(below).max())
    of_block = np.where(ends < 0, 0, (ends + np.arange(EXTRA + 1)[:, None] + 2) // 3)
    return np.cumsum(of_block.reshape(EXTRA + 1, -1, 4), axis=1).reshape(EXTRA + 1, -1)[extras, below + 3]


def plan_bytes(supernodes: Supernodes) -> tuple[float, float]:
    """The memory of the plan, and of each thread's factor. Infinite if 32 bits cannot address it."""
    entries = _panel_entries(supernodes).sum()
    tiles = _tile_counts(supernodes.below, EXTRA).sum()
    return 4.0 * TILE * tiles, (8.0 * LANES * entries if entries < 2**31 - 2**16 else np.inf)


def build_plan(system: System, supernodes: Supernodes) -> Plan:
    width, below, stored = supernodes.width, supernodes.below, supernodes.storage_order
    panels = np.zeros((len(width), FIELDS), np.int64)
    sizes = _panel_entries(supernodes)
    panels[stored, OFFSET] = _FIRST_PANEL + np.cumsum(sizes[stored]) - sizes[stored]
    panels[:, WIDTH], panels[:, BELOW] = width, below
    listed = width + _padded(below)
    panels[:, NODES] = np.cumsum(listed) - listed
    panels[:, CLEAR_END] = panels[:, OFFSET] + sizes

    unknowns = len(supernodes.nodes)
    position = np.full(len(system.fixed), -1)
    position[supernodes.nodes] = np.arange(unknowns)
    rows = np.full(listed.sum(), unknowns)
    _find_rows(supernodes, position, panels, rows)
    panel_of = np.repeat(np.arange(len(width)), width)
    row, column, point, weight = _seeds(system, position)
    # Away from the boundaries, the row sums and the functional are still zero, and only the load needs tiles.
    extras = np.ones(len(width), np.int64)
    extras[panel_of[column[row < LOAD - EXTRA]]] = EXTRA
    _raise_to_ancestors(supernodes.parent, extras)
    panels[:, TILES_END] = np.cumsum(_tile_counts(below, extras))
    tiles = np.zeros((panels[-1, TILES_END], TILE), np.int32)
    _list_tiles(panels, rows, panel_of, extras, tiles)

    address = _addresses(panels, rows, panel_of, row, column)
    order = np.argsort(address, kind="stable")
    panels[:, CLEAR_END] = np.maximum.accumulate(panels[:, CLEAR_END])
    panels[:, SEEDS_END] = np.searchsorted(address[order], panels[:, CLEAR_END])
    return Plan(
        panels=panels.astype(np.int32),
        nodes=np.append(supernodes.nodes, len(system.fixed)).astype(np.int32)[rows],
        tiles=on_huge_pages(tiles),
        seed_address=on_huge_pages(address[order], np.int32),
        seed_point=on_huge_pages(point[order], np.int32),
        seed_weight=on_huge_pages(weight[order]),
        entries=int(_FIRST_PANEL + sizes.sum() + 4 * MAX_WIDTH),  # the last tile may read past its panel
    )


def _seeds(system: System, position: Integers) -> tuple[Integers, Integers, Integers, Floats]:
    """Row, column, point and weight of each term. Extra rows count from -EXTRA; column -1 is the constant."""
    ends = position[system.link_nodes]
    low, high = np.minimum(*ends.T), np.maximum(*ends.T)
    point, weight, inner = system.link_point, system.link_weight, low >= 0
    terms = [(high[inner], low[inner], point[inner], -weight[inner])]
    # A link to a fixed node adds to its free end's row sum, and moves the boundary values to the right.
    column, point, weight = high[~inner], point[~inner], weight[~inner]
    values = system.boundary[system.link_nodes[~inner]]  # (links, end, u or p)
    half_free = np.where(column >= 0, weight, 0.0)
    steps = values[:, 0] - values[:, 1]
    nodes, ones = np.flatnonzero(~system.fixed), system.points
    constant = system.functional @ system.boundary[:, 0] + system.load @ system.boundary[:, 1]
    terms += [
        (ROW_SUM - EXTRA, column, point, half_free),
        (LOAD - EXTRA, column, point, half_free * values[:, :, 0].sum(axis=1)),
        (FUNCTIONAL - EXTRA, column, point, half_free * values[:, :, 1].sum(axis=1)),
        (LOAD - EXTRA, position[nodes], ones, system.load[nodes]),
        (FUNCTIONAL - EXTRA, position[nodes], ones, system.functional[nodes]),
        (0, -1, point, -weight * steps[:, 0] * steps[:, 1]),
        (0, -1, ones, np.array([constant])),
    ]
    row, column, point, weight = map(
        np.concatenate, zip(*(np.broadcast_arrays(*t) for t in terms), strict=True)
    )
    kept = weight != 0
    return row[kept], column[kept], point[kept], weight[kept]


@compiled
def _find_rows(supernodes: Supernodes, position: Integers, panels: Integers, rows: Integers) -> None:
    """List each panel's columns and, in order, the rows below. Also extend CLEAR_END to its ancestors."""
    found, seen = np.full(len(panels), 0), np.full(len(panels), -1)
    panel_of = np.full(len(supernodes.nodes), 0)
    row = 0
    for panel in range(len(panels)):
        for column in range(panels[panel, WIDTH]):
            panel_of[row] = panel
            rows[panels[panel, NODES] + column] = row
            node = supernodes.nodes[row]
            for entry in range(supernodes.graph_start[node], supernodes.graph_start[node + 1]):
                neighbour = position[supernodes.graph[entry]]
                under = panel_of[neighbour] if neighbour < row else panel
                while under != panel and seen[under] != row:
                    seen[under] = row
                    rows[panels[under, NODES] + panels[under, WIDTH] + found[under]] = row
                    found[under] += 1
                    under = supernodes.parent[under]
            row += 1
    for panel in range(len(panels) - 1, -1, -1):
        above = supernodes.parent[panel]
        if above >= 0:
            panels[panel, CLEAR_END] = max(panels[panel, CLEAR_END], panels[above, CLEAR_END])


@compiled
def _raise_to_ancestors(parent: Integers, values: Integers) -> None:
    for panel in range(len(parent)):
        if parent[panel] >= 0:
            values[parent[panel]] = max(values[parent[panel]], values[panel])


@compiled
def _row_origin(panels: Integers, rows: Integers, panel: int, row: int) -> int:
    """Add a column's position to this to get the address of (row, column) in `panel`."""
    width, start = panels[panel, WIDTH], panels[panel, NODES]
    origin = panels[panel, OFFSET] - rows[start]
    if row < 0:
        local = EXTRA + row
    elif row < rows[start] + width:
        return origin + triangle(row - rows[start])
    else:
        low, high = start + width, start + width + panels[panel, BELOW] - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if rows[middle] < row else (low, middle)
        local = low - start - width + EXTRA
    return origin + triangle(width) + local * width


@compiled
def _addresses(
    panels: Integers, rows: Integers, panel_of: Integers, row: Integers, column: Integers
) -> Integers:
    address = np.full(len(row), CONSTANT)
    for k in range(len(row)):
        if column[k] >= 0:
            address[k] = _row_origin(panels, rows, panel_of[column[k]], row[k]) + column[k]
    return address


@compiled
def _list_tiles(
    panels: Integers, rows: Integers, panel_of: Integers, extras: Integers, tiles: Integers
) -> None:
    """Cover each panel's update with tiles, whose entries go straight to the panels that they change."""
    tile = 0
    for panel in range(len(panels)):
        width, below = panels[panel, WIDTH], panels[panel, BELOW]
        under = panels[panel, NODES] + width
        first_row = panels[panel, OFFSET] + triangle(width) + EXTRA * width
        for block in range(-extras[panel], below, _COLUMN_BLOCK):
            for top in range((below + 3) % 4 - 3, below, 4):
                for left in range(block, min(block + _COLUMN_BLOCK, top + 3, below - 1), 3):
                    tiles[tile, 0] = first_row + top * width
                    tiles[tile, 1] = first_row + left * width
                    for i in range(top, top + 4):
                        known, origin = -1, 0
                        for j in range(left, left + 3):
                            target = place = 3 * (i - top) + j - left
                            if j < 0 <= i:
                                column = rows[under + i]
                                target = _row_origin(panels, rows, panel_of[column], j) + column
                            elif 0 <= j < i:
                                column = rows[under + j]
                                if panel_of[column] != known:
                                    known = panel_of[column]
                                    origin = _row_origin(panels, rows, known, rows[under + i])
                                target = origin + column
                            tiles[tile, 2 + place] = target
                    tile += 1
