"""Orders of elimination by nested dissection. A graph is given by its nodes' `start` in `neighbours`."""

from typing import Literal

import numpy as np

from pdebench.core.arrays import Integers
from pdebench.linalg.symbolic.level_cuts import dissect_by_levels

#: How uneven METIS's cuts may be, in thousandths. In 3D the cost swings by a third, so several are tried.
_IMBALANCES = 300, 400, 500, 600
#: Which orders to try. Levels beat METIS by up to a tenth on 2D grids, in a tenth of the time, and lose to it
#: on other meshes.
Orders = Literal["levels", "every", "likeliest"]


def candidate_orders(
    start: Integers, neighbours: Integers, dimension: int | None, orders: Orders, threads: int
) -> list[Integers]:
    """`dimension` is that of the space in which the graph lies, or None if it could be any graph."""
    nodes = len(start) - 1
    if not len(neighbours):
        return [np.arange(nodes)]
    if orders == "every":
        return [dissect_by_levels(start, neighbours, threads), *_metis_orders(start, neighbours, dimension)]
    # A grid of right angles has edges only along its axes. Its best cuts are diagonal; METIS misses some.
    if orders == "levels" or (dimension and len(neighbours) <= 2 * dimension * nodes):
        return [dissect_by_levels(start, neighbours, threads)]
    return _metis_orders(start, neighbours, dimension)


def _metis_orders(start: Integers, neighbours: Integers, dimension: int | None) -> list[Integers]:
    """METIS itself merges the nodes that have the same neighbours, as a vector's components do."""
    import pymetis

    graph = pymetis.CSRAdjacency(start, neighbours.astype(np.int64))
    imbalances = _IMBALANCES if dimension == 3 else _IMBALANCES[:1]
    choices = (pymetis.Options(ufactor=imbalance, nseps=3) for imbalance in imbalances)
    return [np.asarray(pymetis.nested_dissection(graph, options=options)[0]) for options in choices]
