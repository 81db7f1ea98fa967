"""Covering each panel's update with small pieces, whose entries go straight to the panels they change.

The rows below a panel form blocks of four, counted from the last. A block meets itself in a corner, and
each three of the rows above it in a tile. A bordered factor needs no diagonal entries, so its corners start
one row lower, and end with RIGHT.
"""

from itertools import pairwise

import numpy as np

from pdebench.core.arrays import Integers
from pdebench.linalg.compiling import kernel
from pdebench.linalg.lanes import LANES, aligned_zeros
from pdebench.linalg.symbolic.panel_layout import RIGHT, PanelLayout, address, row_origin
from pdebench.parallel.resources import parallel_map

#: A piece lists the entries at which its two factors start, then its targets as indices of factor.flat.
CORNER, TILE = 2 + 10, 2 + 12
#: So many of a panel's rows serve as the tiles' columns at a time, and stay in the second-level cache.
COLUMN_BLOCK = 48
#: Fewer do not repay a thread of their own.
_PIECES_PER_THREAD = 50_000


def piece_counts(below: Integers) -> tuple[Integers, Integers]:
    """The corners and the tiles of panels with so many rows below."""
    above = np.arange(-4, (below.max(initial=0) + 3) // 4 * 4)
    tiles = np.cumsum(((np.maximum(above, 0) + 2) // 3).reshape(-1, 4), axis=0).ravel()
    return (below + 3) // 4, tiles[below]


def list_pieces(layout: PanelLayout, threads: int) -> tuple[Integers, Integers]:
    """All corners and all tiles, in the order of elimination."""
    corner_start, tile_start = (np.append(0, np.cumsum(counts)) for counts in piece_counts(layout.below))
    corners = aligned_zeros((corner_start[-1], CORNER), np.uint32)
    tiles = aligned_zeros((tile_start[-1] + 1, TILE), np.uint32)  # the kernel looks one ahead
    work = corner_start + tile_start
    shares = int(np.clip(work[-1] // _PIECES_PER_THREAD, 1, threads))
    ends = [*np.searchsorted(work, work[-1] * np.arange(shares) // shares).tolist(), len(layout.width)]

    def fill(panels: tuple[int, int]) -> None:
        _fill(layout, *panels, corners[corner_start[panels[0]] :], tiles[tile_start[panels[0]] :])

    parallel_map(fill, pairwise(ends), threads)
    return corners, tiles


@kernel
def _fill(layout: PanelLayout, first: int, last: int, corners: Integers, tiles: Integers) -> None:
    corner = tile = 0
    right, shift = len(layout.panel_of) + RIGHT, int(layout.bordered)
    for panel in range(first, last):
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
        for block in range(0, below, COLUMN_BLOCK):
            for top in range(first_top, below, 4):
                # The rows are looked up only when the columns move on to another panel.
                known, origins = -1, (0, 0, 0, 0)
                for left in range(block, min(block + COLUMN_BLOCK, top), 3):
                    tiles[tile, 0], tiles[tile, 1] = first_row + top * width, first_row + left * width
                    for j in range(3):
                        column, is_used = rows[left + j], left + j < top
                        if is_used and layout.panel_of[column] != known:
                            known = layout.panel_of[column]
                            origins = _row_origins(layout, known, rows[top:])
                        for i in range(4):
                            place = 3 * i + j
                            tiles[tile, 2 + place] = LANES * (origins[i] + column if is_used else place)
                    tile += 1


@kernel
def _row_origins(layout: PanelLayout, panel: int, rows: Integers) -> tuple[int, int, int, int]:
    first = row_origin(layout, panel, rows[0])
    second = row_origin(layout, panel, rows[1])
    return first, second, row_origin(layout, panel, rows[2]), row_origin(layout, panel, rows[3])
