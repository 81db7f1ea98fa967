"""Group the unknowns into supernodes: dense panels of the factor."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pdebench.core.arrays import Integers
from pdebench.linalg.compiling import compiled
from pdebench.linalg.symbolic.ordering import Orders, candidate_orders

if TYPE_CHECKING:
    from pdebench.linalg.symbolic.constraints import Constraints

#: Wider panels are split, so that the rows of a tile stay in the first-level cache.
MAX_WIDTH = 48
#: Subtrees with fewer entries fit in the second-level cache, so their order is free.
_CLUSTER_ENTRIES = 3000


class Supernodes(NamedTuple):
    """The supernodes in the order of elimination."""

    nodes: Integers  # (unknowns,) the unknown that is eliminated at each position
    width: Integers  # columns
    below: Integers  # rows under the diagonal block
    parent: Integers  # -1 for a root
    #: A group is a run of supernodes of one width, none of which changes another.
    group_start: Integers  # (groups + 1,)
    first_touch: Integers  # (groups,) ranks the groups by when the factorisation first changes them
    graph_start: Integers  # the neighbours of each unknown
    graph: Integers

    @property
    def multiplications(self) -> float:
        """Those of one factorisation, padding aside."""
        width, below = self.width.astype(float), self.below.astype(float)
        return float(np.sum(width**3 / 6 + below * width * (width + below) / 2))


def find_supernodes(
    unknowns: int,
    edges: Integers,
    dimension: int | None = None,
    orders: Orders = "likeliest",
    threads: int = 1,
    constraints: "Constraints | None" = None,
) -> Supernodes:
    """For a symmetric pattern with entries off the diagonal at `edges` (k, 2), which may repeat. An edge
    with a negative end is left out.

    `dimension` is that of the space in which the graph lies, if it is known.
    """
    start, graph = _neighbours(unknowns, np.ascontiguousarray(edges, np.int32))
    tried = candidate_orders(start, graph, dimension, orders, threads)
    if constraints:
        tried = list(map(constraints.delayed, tried))
    candidates = (_supernodes(order.astype(np.int64), start, graph) for order in tried)
    return min(candidates, key=lambda supernodes: supernodes.multiplications)


def _supernodes(nodes: Integers, start: Integers, graph: Integers) -> Supernodes:
    position = np.zeros(len(start) - 1, np.int64)
    position[nodes] = np.arange(len(nodes))
    parent, below = _elimination_tree(nodes, position, start, graph)
    top, width = _merge_columns(parent, below)

    tops = np.flatnonzero(top == np.arange(len(top)))
    supernode = np.searchsorted(tops, top)
    width, below, parent = width[tops], below[tops], np.where(parent[tops] < 0, -1, supernode[parent[tops]])
    cluster, height, first_touch = _clusters(parent, width * (width + below + 1))
    # Like shapes in a row make the kernel's short loops predictable.
    order = np.lexsort((below, width, height, cluster))
    rank = np.argsort(order)
    starts = np.flatnonzero(np.diff(np.array([cluster, height, width])[:, order], prepend=-1).any(axis=0))
    return Supernodes(
        nodes=nodes[np.argsort(rank[supernode], kind="stable")],
        width=width[order],
        below=below[order],
        parent=np.where(parent < 0, -1, rank[parent])[order],
        group_start=np.append(starts, len(order)),
        first_touch=first_touch[order[starts]],
        graph_start=start,
        graph=graph,
    )


@compiled
def _neighbours(count: int, edges: Integers) -> tuple[Integers, Integers]:
    """Each node's, in rising order and once each."""
    start = np.full(count + 2, 0)
    for i, j in edges:
        if min(i, j) >= 0:
            start[i + 2] += 1
            start[j + 2] += 1
    for node in range(count):  # `cumsum` would load Numba's compiler along with the cached code
        start[node + 2] += start[node + 1]
    graph = np.empty(start[-1], np.int32)
    for i, j in edges:
        if min(i, j) >= 0:
            graph[start[i + 1]], graph[start[j + 1]] = j, i
            start[i + 1] += 1
            start[j + 1] += 1
    seen_by, first, end = np.full(count, -1, np.int32), 0, 0
    for node in range(count):
        for entry in range(first, start[node + 1]):
            other = graph[entry]
            if seen_by[other] != node:
                seen_by[other], place = node, end
                while place > start[node] and graph[place - 1] > other:
                    graph[place], place = graph[place - 1], place - 1
                graph[place], end = other, end + 1
        first, start[node + 1] = start[node + 1], end
    return start[:-1], graph[:end].copy()


@compiled
def _elimination_tree(
    nodes: Integers, position: Integers, start: Integers, graph: Integers
) -> tuple[Integers, Integers]:
    """Each column's parent and its entries under the diagonal, from a walk up the tree for each row."""
    parent, below, seen = np.full(len(nodes), -1), np.full(len(nodes), 0), np.full(len(nodes), -1)
    for row in range(len(nodes)):
        for entry in range(start[nodes[row]], start[nodes[row] + 1]):
            column = position[graph[entry]]
            while column < row and seen[column] != row:
                seen[column] = row
                below[column] += 1
                if parent[column] < 0:
                    parent[column] = row
                column = parent[column]
    return parent, below


@compiled
def _cost(width: int, below: int) -> float:
    """The kernel's time for one panel, in multiplications: overhead, panel, update and scatter."""
    return 20 + width * (width + below + 1) * (18 + width / 4) + (width + 3) * below * (below + 3) / 2


@compiled
def _merge_columns(parent: Integers, below: Integers) -> tuple[Integers, Integers]:
    """Each column's topmost column in its supernode, and the width of the supernode that it tops."""
    top, width = np.full(len(parent), 0), np.full(len(parent), 1)
    for child in range(len(parent)):
        top[child] = child
        above = parent[child]
        if above >= 0 and width[child] + width[above] <= MAX_WIDTH:
            apart = _cost(width[child], below[child]) + _cost(width[above], below[above])
            if _cost(width[child] + width[above], below[above]) < apart:
                top[child] = above
                width[above] += width[child]
    for column in range(len(parent) - 1, -1, -1):
        top[column] = top[top[column]]
    return top, width


@compiled
def _clusters(parent: Integers, entries: Integers) -> tuple[Integers, Integers, Integers]:
    """Each supernode's cluster, numbered in postorder; its height; and when its subtree starts."""
    count = len(parent)
    size, height, start, cluster = np.full(count, 0), np.full(count, 0), np.full(count, 0), np.full(count, 0)
    roots = 0
    for node in range(count):
        above = parent[node]
        size[node] += entries[node]
        if above < 0:
            start[node] = roots
            roots += size[node]
        else:
            start[node] = size[above]  # relative to its parent's, until the pass down the tree
            size[above] += size[node]
            height[above] = max(height[above], height[node] + 1)
    for node in range(count - 1, -1, -1):
        above = parent[node]
        if above >= 0 and size[above] <= _CLUSTER_ENTRIES:
            start[node], cluster[node] = start[above], cluster[above]
        else:
            start[node] += start[above] if above >= 0 else 0
            cluster[node] = start[node] + size[node]
    return cluster, height, start
