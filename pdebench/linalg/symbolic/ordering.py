"""Orders of elimination by nested dissection. A graph is given by its nodes' `start` in `neighbours`."""

import numpy as np

from pdebench.core.arrays import Integers
from pdebench.linalg.compiling import compiled

#: How uneven METIS's cuts may be, in thousandths. In 3D the cost swings by a third, so several are tried.
_IMBALANCES = 300, 400, 500, 600
#: A piece is searched from this many roots. Each is the last search's far end, but for one on its flank.
_SEARCHES, _FLANK_SEARCH = 5, 3
_UNSEEN, _OUTSIDE = -1, -2


def candidate_orders(
    start: Integers, neighbours: Integers, dimension: int | None, every: bool
) -> list[Integers]:
    """`dimension` is that of the space in which the graph lies, or None if it could be any graph."""
    nodes = len(start) - 1
    if not len(neighbours) and (every or dimension is None):
        return [np.arange(nodes)]
    if every:  # levels beat METIS by up to a tenth on grids, and lose to it on other meshes
        return [_dissect_by_levels(start, neighbours), *_metis_orders(start, neighbours, dimension)]
    # A grid of right angles has edges only along its axes. Its best cuts are diagonal; METIS misses some.
    if dimension and len(neighbours) <= 2 * dimension * nodes:
        return [_dissect_by_levels(start, neighbours)]
    return _metis_orders(start, neighbours, dimension)


def _metis_orders(start: Integers, neighbours: Integers, dimension: int | None) -> list[Integers]:
    """METIS itself merges the nodes that have the same neighbours, as a vector's components do."""
    import pymetis

    graph = pymetis.CSRAdjacency(start, neighbours)
    imbalances = _IMBALANCES if dimension == 3 else _IMBALANCES[:1]
    choices = (pymetis.Options(ufactor=imbalance, nseps=3) for imbalance in imbalances)
    return [np.asarray(pymetis.nested_dissection(graph, options=options)[0]) for options in choices]


@compiled
def _dissect_by_levels(start: Integers, neighbours: Integers) -> Integers:
    """George's method: cut each piece along a level of a breadth-first search, and order the cut last."""
    count = len(start) - 1
    order, queue, level = np.arange(count), np.arange(count), np.full(count, _OUTSIDE)
    side, advances = np.full(count, 0), np.full(count, False)
    pieces = [(0, count)]
    while pieces:
        low, high = pieces.pop()
        piece, found = order[low:high], queue[low:high]
        root, best = piece[0], np.inf
        for search in range(_SEARCHES):
            if not _search(start, neighbours, piece, root, found, level, advances):
                for node in piece:  # it has fallen apart, and needs no cut
                    side[node] = level[node] == _UNSEEN
                break
            cut, cost = _cheapest_level(found, level, advances)
            if cost < best:
                best = cost
                for node in piece:
                    side[node] = 2 if level[node] == cut and advances[node] else level[node] > cut
            place = len(found) - 1
            if search + 1 == _FLANK_SEARCH:
                place = len(found) // 2
                while place and level[found[place - 1]] == level[found[place]]:
                    place -= 1
            root = found[place]
        for place in range(len(piece)):
            found[place], level[piece[place]] = piece[place], _OUTSIDE
        for part in range(3):
            first = low
            for node in found:
                if side[node] == part:
                    order[low] = node
                    low += 1
            if part < 2 and low - first > 1:
                pieces.append((first, low))
    return order


@compiled
def _search(
    start: Integers,
    neighbours: Integers,
    piece: Integers,
    root: int,
    found: Integers,
    level: Integers,
    advances: np.ndarray,
) -> bool:
    """Fill in the piece's levels, and which nodes touch the next one. False if some are out of reach."""
    for node in piece:
        level[node] = _UNSEEN
    found[0], level[root], done, end = root, 0, 0, 1
    while done < end:
        node, done = found[done], done + 1
        advances[node] = False
        for entry in range(start[node], start[node + 1]):
            other = neighbours[entry]
            if level[other] == _UNSEEN:
                found[end], level[other], end = other, level[node] + 1, end + 1
            advances[node] |= level[other] > level[node]
    return end == len(piece)


@compiled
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
