"""The arithmetic on panels that Cholesky and LU share.

LU keeps L and Uᵀ in two arrays of one layout, and each step changes one of them, `factor`, with the help of
the `other`. In Cholesky the two are the same array. A diagonal entry is stored as its inverse.
"""

from typing import Any

from numba import int64

from pdebench.core.arrays import Floats, Integers
from pdebench.linalg.compiling import inlined
from pdebench.linalg.lanes import (
    LANES,
    add_at,
    at,
    fnma,
    keep_rolled,
    load,
    prefetch,
    prefetch_near,
    registers,
    splat,
    stack_rows,
    store,
)
from pdebench.linalg.one_lane import has_one_lane, in_first_lane
from pdebench.linalg.symbolic.supernodes import MAX_WIDTH
from pdebench.linalg.symbolic.updates import COLUMN_BLOCK, CORNER, TILE

#: Entries of the panels that come next, which fit in the second-level cache beside the work in hand
FETCHED_AHEAD = 8000
#: The factor outgrows the caches, so each tile fetches up to this many numbers of the panels that come next.
#: A longer burst would gain nothing, as the processor drops what it has no room to track.
_FETCHED_PER_TILE = 8 * LANES
#: How many tiles ahead their addresses are fetched
_LOOKAHEAD = 24
#: With one lane, narrower panels do not repay packing their columns; and the room for those
_PACKED_WIDTH, _PACKED_ROWS = 4, COLUMN_BLOCK * MAX_WIDTH // LANES


@inlined
def _products(
    factor: Floats, other: Floats, rows: int, columns: int, width: int, depth: int, sums: Any
) -> None:
    """Minus the dot products of four rows with three others, over their first `depth` entries."""
    for place in range(12):
        store(sums, place, splat(0.0))
    for k in range(depth):
        keep_rolled()
        for i in range(4):
            for j in range(3):
                row, column = load(factor, rows + i * width + k), load(other, columns + j * width + k)
                store(sums, 3 * i + j, fnma(row, column, load(sums, 3 * i + j)))


@inlined
def update_strip(
    factor: Floats, other: Floats, offset: int, width: int, left: int, first: int, stop: int
) -> None:
    """In the rows from `first` to `stop`, subtract the earlier columns' share from the three at `left`."""
    sums = registers()
    # Counted from the last row, the blocks run over only into the unused upper triangle.
    for top in range(stop - 4, first - 4, -4):
        _products(factor, other, offset + top * width, offset + left * width, width, left, sums)
        for i in range(4):
            for j in range(3):
                add_at(factor, LANES * (offset + (top + i) * width + left + j), load(sums, 3 * i + j))


@inlined
def divide_row(factor: Floats, start: int, block: Any, row: Any, count: int) -> None:
    """Finish `count` entries under the other factor's square `block`, and leave a copy of them in `row`."""
    for j in range(count):
        entry = load(factor, start + j)
        for k in range(j):
            entry = fnma(load(row, k), load(block, j * count + k), entry)
        store(row, j, entry * load(block, j * count + j))
        store(factor, start + j, load(row, j))


@inlined
def subtract_corners(
    factor: Floats, other: Floats, corners: Integers, first: int, stop: int, width: int, bordered: bool
) -> None:
    sums = registers()
    for corner in range(first, stop):
        entry = corner * CORNER
        prefetch(corners, entry + _LOOKAHEAD * CORNER)
        rows, right_row = at(corners, entry), at(corners, entry + 1)
        for place in range(10):
            store(sums, place, splat(0.0))
        for k in range(width):
            keep_rolled()
            for i in range(4):
                row = load(factor, int64(right_row if i == 3 else rows + (i + bordered) * width) + k)
                for j in range(i + 1):
                    place = i * (i + 1) // 2 + j
                    store(sums, place, fnma(row, load(other, rows + j * width + k), load(sums, place)))
        for place in range(10):
            add_at(factor, at(corners, entry + 2 + place), load(sums, place))


@inlined
def _subtract_side_by_side(
    factor: Floats, other: Floats, tiles: Integers, first: int, stop: int, width: int
) -> None:
    """With one matrix, the lanes are free to take neighbouring tiles, which share their four rows."""
    packed, found, sums = stack_rows(_PACKED_ROWS), stack_rows(12), registers()
    tile, origin, ready, size = first, int64(-1), 0, 3 * width
    while tile < stop:
        rows, columns, count = int64(at(tiles, tile * TILE)), int64(at(tiles, tile * TILE + 1)), 1
        while tile + count < stop and at(tiles, (tile + count) * TILE) == rows and 3 * count < COLUMN_BLOCK:
            if at(tiles, (tile + count) * TILE + 1) != columns + count * size:
                break
            count += 1
        if columns != origin:
            origin, ready = columns, 0
        while ready < count:
            for k in range(size):
                entry, row = load(other, columns + ready * size + k), ready // LANES * size + k
                if ready % LANES:
                    packed[row * LANES + ready % LANES] = in_first_lane(entry)
                else:
                    store(packed, row, entry)
            ready += 1
        for start in range(0, count, LANES):
            _products(factor, packed, rows, start // LANES * size, width, width, sums)
            for place in range(12):
                store(found, place, load(sums, place))
            for lane in range(min(LANES, count - start)):
                keep_rolled()
                targets = (tile + start + lane) * TILE + 2
                prefetch(tiles, targets + _LOOKAHEAD * TILE)
                for place in range(12):
                    add_at(factor, at(tiles, targets + place), splat(found[place * LANES + lane]))
        tile += count


@inlined
def subtract_tiles(
    factor: Floats,
    other: Floats,
    tiles: Integers,
    first: int,
    stop: int,
    width: int,
    fetched: int,
    horizon: int,
    bordered: bool,
) -> int:
    """Meanwhile fetch factor.flat from `fetched` to `horizon`, evenly. Returns how far that got."""
    if has_one_lane(factor) and width >= _PACKED_WIDTH:
        _subtract_side_by_side(factor, other, tiles, first, stop, width)
        return fetched
    direction = 1 if bordered else -1
    sums, step = registers(), min(_FETCHED_PER_TILE, direction * (horizon - fetched) // max(stop - first, 1))
    for tile in range(first, stop):
        entry = tile * TILE
        prefetch(tiles, entry + _LOOKAHEAD * TILE)
        for line in range(0, _FETCHED_PER_TILE, 8):
            prefetch(factor, fetched + direction * line)
        fetched += direction * step
        if not bordered:
            for place in range(12):
                prefetch_near(factor, at(tiles, entry + TILE + 2 + place))
        elif width > 5:  # then the products take long enough to hide the wait for the next tile's targets
            for i in range(4):
                prefetch(factor, at(tiles, entry + TILE + 2 + 3 * i))
                prefetch(factor, at(tiles, entry + TILE + 4 + 3 * i))
        _products(factor, other, int64(at(tiles, entry)), int64(at(tiles, entry + 1)), width, width, sums)
        for place in range(12):
            add_at(factor, at(tiles, entry + 2 + place), load(sums, place))
    return fetched
