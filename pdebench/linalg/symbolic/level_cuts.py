"""George's method: cut each piece along a level of a breadth-first search, and order the cut last."""

from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Integers
from pdebench.linalg.compiling import compiled, kernel
from pdebench.parallel.resources import parallel_map

#: A piece is searched from this many roots. Each is the last search's far end, but for one on its flank.
_SEARCHES, _FLANK_SEARCH = 5, 3
_UNSEEN, _OUTSIDE = -1, -2
#: Fewer nodes do not repay a thread of their own.
_NODES_PER_THREAD = 4000


class _Dissection(NamedTuple):
    """A piece is a range of `order` and `queue`. Pieces touch only cuts, so threads can take one each.

    Nodes are unsigned, which spares Numba a test for a negative index at every step.
    """

    start: Integers
    neighbours: Integers
    order: Integers
    queue: Integers
    level: Integers
    side: Integers  # 0 or 1, or 2 in the cut
    advances: np.ndarray  # whether a node touches the next level


def dissect_by_levels(start: Integers, neighbours: Integers, threads: int) -> Integers:
    """The order of elimination, which does not depend on the number of threads."""
    count = len(start) - 1
    work = _Dissection(
        start=start.astype(np.uint32),
        neighbours=neighbours.astype(np.uint32),
        order=np.arange(count, dtype=np.uint32),
        queue=np.empty(count, np.uint32),
        level=np.full(count, _OUTSIDE, np.int32),
        side=np.zeros(count, np.uint8),
        advances=np.zeros(count, bool),
    )
    pieces, threads = [(0, count)], max(1, min(threads, count // _NODES_PER_THREAD))
    for _ in range((threads - 1).bit_length() + 2 if threads > 1 else 0):  # until each thread has four
        halves = parallel_map(lambda piece: _cut(work, *piece), pieces, threads)
        pieces = [(low, high) for pair in halves for low, high in pair if high - low > 1]
    parallel_map(lambda piece: _dissect(work, *piece), pieces, threads)
    return work.order


@compiled
def _dissect(work: _Dissection, low: int, high: int) -> None:
    pieces = [(low, high)]
    while pieces:
        low, high = pieces.pop()
        for first, last in _cut(work, low, high):
            if last - first > 1:
                pieces.append((first, last))


@kernel
def _cut(work: _Dissection, low: int, high: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """Reorder a piece as one side, the other and the cut between them. Gives the ranges of the sides."""
    piece, found, level, side = work.order[low:high], work.queue[low:high], work.level, work.side
    root, best = piece[0], np.inf
    for search in range(_SEARCHES):
        if not _search(work, piece, root, found):
            for node in piece:  # it has fallen apart, and needs no cut
                side[node] = level[node] == _UNSEEN
            break
        cut, cost = _cheapest_level(found, level, work.advances)
        if cost < best:
            best = cost
            for node in piece:
                side[node] = 2 if level[node] == cut and work.advances[node] else level[node] > cut
        place = len(found) - 1
        if search + 1 == _FLANK_SEARCH:
            place = len(found) // 2
            while place and level[found[place - 1]] == level[found[place]]:
                place -= 1
        root = found[place]
    for place in range(len(piece)):
        found[place], level[piece[place]] = piece[place], _OUTSIDE
    middle = _gather(work, found, 0, low)
    end = _gather(work, found, 1, middle)
    _gather(work, found, 2, end)
    return (low, middle), (middle, end)


@kernel
def _gather(work: _Dissection, nodes: Integers, side: int, place: int) -> int:
    """Put those on one side into the order from `place` on, and give the place after them."""
    for node in nodes:
        if work.side[node] == side:
            work.order[place] = node
            place += 1
    return place


@kernel
def _search(work: _Dissection, piece: Integers, root: int, found: Integers) -> bool:
    """Fill in the piece's levels, and which nodes touch the next one. False if some are out of reach."""
    level = work.level
    for node in piece:
        level[node] = _UNSEEN
    found[0], level[root], done, end = root, 0, 0, 1
    while done < end:
        node, done = found[done], done + 1
        following, advances = level[node] + 1, False
        for entry in range(work.start[node], work.start[node + np.uint32(1)]):
            other = work.neighbours[entry]
            if level[other] == _UNSEEN:
                found[end], level[other], end = other, following, end + 1
            advances |= level[other] == following
        work.advances[node] = advances
    return end == len(piece)


@kernel
def _cheapest_level(found: Integers, level: Integers, advances: np.ndarray) -> tuple[int, float]:
    """The level whose cut is smallest beside the product of the sizes of its two sides, and that ratio."""
    cheapest, lowest, size = 0, 1e9, 0
    for place in range(1, len(found)):
        size += advances[found[place - 1]]
        if level[found[place]] > level[found[place - 1]]:
            cost = size / (max(place - size, 0.01) * (len(found) - place))
            if cost < lowest:
                cheapest, lowest = level[found[place - 1]], cost
            size = 0
    return cheapest, lowest
