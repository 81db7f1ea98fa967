"""Where each entry of the factor lies.

A panel is stored by rows: the square diagonal block, and then the rows below. A *bordered* factor has up to
three more rows, which belong to no unknown and are eliminated with the rest:

- GROUND holds minus the sum of each column of the matrix A. It stands in for the diagonal, which is never
  stored. In a graph Laplacian, it holds the edges to one more node whose value is zero.
- LEFT and RIGHT hold two vectors, c and b. Eliminating them does the forward substitutions for both, and
  leaves -cᵀA⁻¹b where they meet. Every panel has RIGHT; it has the others only if they have entries there.
"""

from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Integers
from pdebench.linalg.compiling import compiled, kernel
from pdebench.linalg.symbolic.supernodes import Supernodes

#: The positions of the extra rows, counted on from those of the unknowns
GROUND, LEFT, RIGHT = range(3)
#: The factor starts with 12 entries that absorb products of no use, and one that collects -cᵀA⁻¹b.
MINUS_PRODUCT = 12
_FIRST_PANEL = 16


class PanelLayout(NamedTuple):
    """Each panel's shape and place, with the panels in the order of elimination."""

    offset: Integers
    width: Integers
    below: Integers  # with GROUND and LEFT, but not RIGHT
    has_left: np.ndarray  # whether it has the row LEFT
    listing: Integers  # where its part of `rows` starts
    rows: Integers  # the positions of each panel's columns and then of its rows below
    panel_of: Integers  # (unknowns,)
    bordered: bool


def panel_entries(width: Integers, below: Integers, bordered: bool) -> Integers:
    return width * (width + below + bordered)


def lay_out(
    supernodes: Supernodes,
    position: Integers,
    row: Integers,
    column: Integers,
    stored: Integers,
    bordered: bool,
) -> PanelLayout:
    """For a matrix with entries at (`row`, `column`), and panels that lie in the order `stored`."""
    width, unknowns = supernodes.width, len(supernodes.nodes)
    panel_of = np.repeat(np.arange(len(width)), width)
    grounded, has_left = (
        _with_ancestors(supernodes.parent, panel_of[column[row == unknowns + extra]])
        for extra in (GROUND, LEFT)
    )
    below = supernodes.below + grounded + has_left

    def starts(sizes: Integers) -> Integers:
        return (np.cumsum(sizes[stored]) - sizes[stored])[np.argsort(stored)]

    offset, listing = _FIRST_PANEL + starts(panel_entries(width, below, bordered)), starts(width + below)
    rows = np.full((width + below).sum(), unknowns + GROUND, np.int32)
    rows[(listing + width + below - 1)[has_left]] = unknowns + LEFT
    _find_rows(supernodes, position, panel_of, listing.copy(), rows)
    return PanelLayout(offset, width, below, has_left, listing, rows, panel_of, bordered)


@compiled
def _with_ancestors(parent: Integers, panels: Integers) -> np.ndarray:
    marked = np.full(len(parent), False)
    for panel in panels:
        while panel >= 0 and not marked[panel]:
            marked[panel] = True
            panel = parent[panel]
    return marked


@compiled
def _find_rows(
    supernodes: Supernodes, position: Integers, panel_of: Integers, end: Integers, rows: Integers
) -> None:
    """Append each unknown to its own panel's list, and to those on the paths up from its neighbours."""
    for row in range(len(panel_of)):
        panel, node = panel_of[row], supernodes.nodes[row]
        rows[end[panel]] = row
        end[panel] += 1
        for entry in range(supernodes.graph_start[node], supernodes.graph_start[node + 1]):
            neighbour = position[supernodes.graph[entry]]
            under = panel_of[neighbour] if neighbour < row else panel
            while rows[end[under] - 1] != row:
                rows[end[under]] = row
                end[under] += 1
                under = supernodes.parent[under]


@kernel
def row_origin(layout: PanelLayout, panel: int, row: int) -> int:
    """Add a column's position to this to get the address of (row, column) in `panel`."""
    width, start = layout.width[panel], layout.listing[panel]
    low, high = start, start + width + layout.below[panel]  # RIGHT comes after the listed rows
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if layout.rows[middle] < row else (low, middle)
    return layout.offset[panel] + (low - start) * width - layout.rows[start]


@kernel
def address(layout: PanelLayout, row: int, column: int, unused: int) -> int:
    """That of the entry (row, column), or `unused` if the factor has no need of it."""
    unknowns = len(layout.panel_of)
    if column < unknowns:
        return row_origin(layout, layout.panel_of[column], row) + column
    return MINUS_PRODUCT if column == unknowns + LEFT else unused


@compiled
def addresses(layout: PanelLayout, row: Integers, column: Integers) -> Integers:
    found = np.full(len(row), 0)
    for k in range(len(row)):
        found[k] = address(layout, row[k], column[k], found[k])
    return found
