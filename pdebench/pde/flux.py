"""How much of the flux at each Dirichlet node belongs to the boundaries that the output names."""

from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.linalg.partition import Partition
from pdebench.mesh.node_tables import place, row_labels

#: The vertices of each end or edge of a facet, by its number of vertices
_RIMS = {2: [[0], [1]], 3: [[0, 1], [0, 2], [1, 2]], 4: [[0, 1], [0, 2], [1, 3], [2, 3]]}


class Facets(NamedTuple):
    """One rank's facets of the Dirichlet boundaries."""

    nodes: Integers  # (k, nodes of a facet) in the whole mesh's numbers, vertices first
    corners: Floats  # (k, vertices of a facet, d)
    levels: Floats  # (k,) the value of u, or NaN where it is not a plain number
    measured: np.ndarray  # (k,) bool: whether the output names it


def flux_shares(own: Facets, partition: Partition, output: str) -> Floats:
    """Collective: (nodes,) the measured share, by area, of the Dirichlet facets at each of this rank's nodes.

    The residual at a node is the flux through all its facets, so the shares of a boundary's parts add up.
    """
    facets = Facets(*map(np.concatenate, zip(*partition.comm.allgather(own), strict=True)))
    once = row_labels(np.sort(facets.nodes, axis=1))[1]  # two ranks may hold a facet inside the mesh
    facets = Facets._make(column[once] for column in facets)
    _refuse_jumps(facets, output)
    # A quadrilateral's diagonals span twice its area, as a triangle's edges do.
    starts, ends = ([0, 1], [3, 2]) if facets.corners.shape[1] == 4 else ([0], slice(1, 3))
    edges = facets.corners[:, ends] - facets.corners[:, starts]
    areas = np.linalg.norm(edges[:, 0] if edges.shape[1] == 1 else np.cross(edges[:, 0], edges[:, 1]), axis=1)
    nodes, which = np.unique(facets.nodes.ravel(), return_inverse=True)
    part, whole = (
        np.bincount(which, np.repeat(weights, facets.nodes.shape[1]))
        for weights in (areas * facets.measured, areas)
    )
    found = np.searchsorted(nodes, partition.global_index).clip(max=len(nodes) - 1)
    return np.where(nodes[found] == partition.global_index, (part / whole)[found], 0.0)


def _refuse_jumps(facets: Facets, output: str) -> None:
    """Where u jumps, its gradient grows as 1/r, so the flux through either side is infinite."""
    rims = np.array(_RIMS[facets.corners.shape[1]])
    labels = row_labels(np.sort(facets.nodes[:, rims], axis=2).reshape(-1, rims.shape[1]))[0]
    order = np.argsort(labels)
    facet, rim = np.divmod(order, len(rims))
    starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
    (low, high), (all_measured, any_measured) = (
        [extreme.reduceat(values[facet], starts) for extreme in (np.minimum, np.maximum)]
        for values in (facets.levels, facets.measured)
    )
    for jump in np.flatnonzero((low < high) & any_measured & ~all_measured)[:1]:
        where = facets.corners[facet[starts[jump]], rims[rim[starts[jump]]]]
        raise InputError(
            f"output {output} is infinite, and has no limit as the mesh is refined: u jumps from "
            f"{low[jump]:g} to {high[jump]:g} at {place(where)}, where that boundary meets another Dirichlet "
            "boundary; give them one value, leave a gap between them, or choose another output"
        )
