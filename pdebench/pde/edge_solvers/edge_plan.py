"""An EdgeSystem as the batched Cholesky takes it. The unknowns are the free nodes, in their order."""

import numpy as np

from pdebench.core.arrays import Integers
from pdebench.linalg.symbolic.panel_layout import GROUND, LEFT, RIGHT
from pdebench.linalg.symbolic.plan import Assembly
from pdebench.linalg.symbolic.supernodes import Supernodes, find_supernodes
from pdebench.pde.edge_solvers.edge_system import EdgeSystem


def unknowns_of(system: EdgeSystem) -> Integers:
    """(nodes,) each node's unknown, or -1 if it is fixed."""
    return np.where(system.fixed, -1, np.cumsum(~system.fixed) - 1).astype(np.int32)


def edge_supernodes(
    system: EdgeSystem, dimension: int = 2, every_order: bool = False, threads: int = 1
) -> Supernodes:
    ends = unknowns_of(system)[system.edge_nodes]
    inner = ends.compress(np.minimum(*ends.T) >= 0, axis=0)
    return find_supernodes(int((~system.fixed).sum()), inner, dimension, every_order, threads)


def edge_assembly(system: EdgeSystem, varying: tuple[Integers, Integers] | None = None) -> Assembly:
    """From the values (a, 1). With the load as RIGHT and the functional as LEFT, cᵀA⁻¹b is f.

    `varying` has free nodes, and for each the row of further values that adds to the functional there.
    """
    unknown = unknowns_of(system)
    ends, unknowns = unknown[system.edge_nodes], unknown.max() + 1
    low, high = np.minimum(*ends.T), np.maximum(*ends.T)
    point, weight, inner = system.edge_point, system.edge_weight, low >= 0
    summands = [(high[inner], low[inner], point[inner], -weight[inner])]
    # An edge to a fixed node is one to the ground, and moves the boundary values to the right.
    column, point, weight = high[~inner], point[~inner], weight[~inner]
    values = system.boundary[system.edge_nodes[~inner]]  # (edges, end, u or p)
    half_free = np.where(column >= 0, weight, 0.0)
    steps = values[:, 0] - values[:, 1]
    nodes, ones = np.flatnonzero(~system.fixed), np.int32(system.points)
    constant = system.functional @ system.boundary[:, 0] + system.load @ system.boundary[:, 1]
    ground, functional, load = unknowns + GROUND, unknowns + LEFT, unknowns + RIGHT
    summands += [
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
    row, column, point, weight = map(
        np.concatenate, zip(*(np.broadcast_arrays(*t) for t in summands), strict=True)
    )
    kept = weight != 0
    return Assembly(row[kept], column[kept], point[kept], weight[kept])
