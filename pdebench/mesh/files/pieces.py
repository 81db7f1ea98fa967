"""Meshes that fall into separate pieces, mostly because their parts were never joined."""

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.mesh.files.tidy import FLAT
from pdebench.mesh.node_tables import place

_JOIN = "join the parts with Coherence or BooleanFragments in Gmsh"


def check_pieces(points: Floats, cells: Integers, anchors: Integers) -> None:
    """Refuse pieces that have none of the vertices `anchors`, or that have vertices in the same place."""
    from scipy import sparse

    edges = (np.repeat(cells[:, 0], cells.shape[1] - 1), cells[:, 1:].ravel())
    graph = sparse.coo_array((np.ones(len(edges[0])), edges), (len(points), len(points)))
    count, piece = sparse.csgraph.connected_components(graph, directed=False)
    if len(loose := np.flatnonzero(~np.isin(piece, piece[anchors]))):
        raise InputError(
            f"the piece of the mesh at {place(points[loose[:1]])} touches no Dirichlet boundary, "
            f"so u is not determined; {_JOIN}, or fix u on it"
        )
    if count > 1:
        from scipy.spatial import KDTree

        twins = KDTree(points).query_pairs(FLAT * np.ptp(points, axis=0).max(), output_type="ndarray")
        if len(across := twins[piece[twins[:, 0]] != piece[twins[:, 1]]]):
            raise InputError(
                f"two pieces of the mesh meet at {place(points[across[0]])} but share no node, "
                f"so nothing would flow between them; {_JOIN}"
            )
