"""An EdgeSystem as the batched Cholesky takes it. The unknowns are the free nodes, in their order."""

from typing import Any

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.linalg.compiling import kernel
from pdebench.linalg.symbolic.ordering import Orders
from pdebench.linalg.symbolic.panel_layout import GROUND, LEFT, RIGHT
from pdebench.linalg.symbolic.plan import Assembly
from pdebench.linalg.symbolic.supernodes import Supernodes, find_supernodes
from pdebench.pde.edge_solvers.edge_system import EdgeSystem


def unknowns_of(system: EdgeSystem) -> Integers:
    """(nodes,) each node's unknown, or -1 if it is fixed."""
    return np.where(system.fixed, -1, np.cumsum(~system.fixed) - 1).astype(np.int32)


def edge_supernodes(
    system: EdgeSystem, dimension: int = 2, orders: Orders = "likeliest", threads: int = 1
) -> Supernodes:
    ends = unknowns_of(system)[system.edge_nodes]
    return find_supernodes(int((~system.fixed).sum()), ends, dimension, orders, threads)


def edge_assembly(system: EdgeSystem, varying: tuple[Integers, Integers] | None = None) -> Assembly:
    """From the values (a, 1). With the load as RIGHT and the functional as LEFT, cᵀA⁻¹b is f.

    `varying` has free nodes, and for each the row of further values that adds to the functional there.
    """
    unknown = unknowns_of(system)
    unknowns, outer = unknown.max() + 1, np.flatnonzero(np.logical_or(*system.fixed[system.edge_nodes].T))
    # An edge to a fixed node is one to the ground, and moves the boundary values to the right.
    column, weight = unknown[system.edge_nodes[outer]].max(axis=1), system.edge_weight[outer]
    point = np.searchsorted(system.edge_start, outer, "right") - 1
    values = system.boundary[system.edge_nodes[outer]]  # (edges, end, u or p)
    half_free = np.where(column >= 0, weight, 0.0)
    steps = values[:, 0] - values[:, 1]
    nodes, ones = np.flatnonzero(~system.fixed), np.int32(system.points)
    constant = system.functional @ system.boundary[:, 0] + system.load @ system.boundary[:, 1]
    ground, functional, load = unknowns + GROUND, unknowns + LEFT, unknowns + RIGHT
    summands: list[tuple[Any, ...]] = [
        (ground, column, point, -half_free),
        (load, column, point, half_free * values[:, :, 0].sum(axis=1)),
        (functional, column, point, half_free * values[:, :, 1].sum(axis=1)),
        (load, unknown[nodes], ones, system.load[nodes]),
        (functional, unknown[nodes], ones, system.functional[nodes]),
        (load, functional, point, weight * steps[:, 0] * steps[:, 1]),
        (load, functional, ones, np.array([-constant])),
    ]
    if varying:
        summands.append((functional, unknown[varying[0]], varying[1], np.ones(1)))
    rest = [np.concatenate(each) for each in zip(*(np.broadcast_arrays(*t) for t in summands), strict=True)]
    inner, kept = len(system.edge_weight) - len(outer), rest[3] != 0
    assembly = Assembly(
        *(np.empty(inner + kept.sum(), kind) for kind in (np.int32, np.int32, np.int32, float))
    )
    _list_inner_edges(system.edge_start, system.edge_nodes, system.edge_weight, unknown, assembly)
    for whole, part in zip(assembly, rest, strict=True):
        whole[inner:] = part[kept]
    return assembly


@kernel
def _list_inner_edges(
    start: Integers, nodes: Integers, weight: Floats, unknown: Integers, out: Assembly
) -> None:
    count = 0
    for point in range(len(start) - 1):
        for edge in range(start[point], start[point + 1]):
            i, j = unknown[nodes[edge, 0]], unknown[nodes[edge, 1]]
            if min(i, j) >= 0:
                out.row[count], out.column[count] = i, j
                out.source[count], out.weight[count] = point, -weight[edge]
                count += 1
