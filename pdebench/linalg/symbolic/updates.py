"""Covering each panel's update with small pieces, whose entries go straight to the panels they change.

The rows below a panel form blocks of four, counted from the last. A block meets itself in a corner, and
each three of the rows above it in a tile. A bordered factor needs no diagonal entries, so its corners start
one row lower, and end with RIGHT.
"""

import numpy as np

from pdebench.core.arrays import Integers
from pdebench.linalg.compiling import compiled
from pdebench.linalg.lanes import LANES, aligned_zeros
from pdebench.linalg.symbolic.panel_layout import RIGHT, PanelLayout, address, row_origin

#: A piece lists the entries at which its two factors start, then its targets as indices of factor.flat.
CORNER, TILE = 2 + 10, 2 + 12
#: So many of a panel's rows serve as the tiles' columns at a time, and stay in the second-level cache.
_COLUMN_BLOCK = 48


def piece_counts(below: Integers) -> tuple[Integers, Integers]:
    """The corners and the tiles of panels with so many rows below."""
    above = np.arange(-4, (below.max(initial=0) + 3) // 4 * 4)
    tiles = np.cumsum(((np.maximum(above, 0) + 2) // 3).reshape(-1, 4), axis=0).ravel()
    return (below + 3) // 4, tiles[below]


def list_pieces(layout: PanelLayout) -> tuple[Integers, Integers]:
    """All corners and all tiles, in the order of elimination."""
    corner_count, tile_count = (int(counts.sum()) for counts in piece_counts(layout.below))
    corners = aligned_zeros((corner_count, CORNER), np.uint32)
    tiles = aligned_zeros((tile_count + 1, TILE), np.uint32)  # the kernel looks one ahead
    _fill(layout, corners, tiles)
    return corners, tiles


@compiled
def _fill(layout: PanelLayout, corners: Integers, tiles: Integers) -> None:
    corner = tile = 0
    right, shift = len(layout.panel_of) + RIGHT, int(layout.bordered)
    for panel in range(len(layout.width)):
        width, below = layout.width[panel], layout.below[panel]
        rows = layout.rows[layout.listing[panel] + width :]
        first_row, first_top = layout.offset[panel] + width * width, (below + 3) % 4 - 3
        for top in range(first_top, below, 4):
            corners[corner, 0] = first_row + top * width
            corners[corner, 1] = first_row + (below if shift else top + 3) * width
            place = 0
            for i in range(top + shift, top + shift + 4):
                for j in range(top, i + 1 - shift):
                    target = place
                    if j >= 0:
                        target = address(layout, rows[i] if i < top + 4 else right, rows[j], place)
                    corners[corner, 2 + place] = LANES * target
                    place += 1
            corner += 1
        for block in range(0, below, _COLUMN_BLOCK):
            for top in range(first_top, below, 4):
                for left in range(block, min(block + _COLUMN_BLOCK, top), 3):
                    tiles[tile, 0], tiles[tile, 1] = first_row + top * width, first_row + left * width
                    for i in range(top, top + 4):
                        known, origin = -1, 0
                        for j in range(left, left + 3):
                            target = place = 3 * (i - top) + j - left
                            if j < top:
                                if layout.panel_of[rows[j]] != known:
                                    known = layout.panel_of[rows[j]]
                                    origin = row_origin(layout, known, rows[i])
                                target = origin + rows[j]
                            tiles[tile, 2 + place] = LANES * target
                    tile += 1
