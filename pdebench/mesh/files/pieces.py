"""Meshes that fall into separate pieces, mostly because their parts were never joined."""

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.mesh.node_tables import place

_JOIN = "join the parts with Coherence or BooleanFragments in Gmsh"


def check_pieces(points: Floats, cells: Integers, anchors: Integers) -> None:
    """Refuse pieces that have none of the vertices `anchors`."""
    piece = _piece_of_each_point(len(points), cells)
    if len(loose := np.flatnonzero(~np.isin(piece, piece[anchors]))):
        raise InputError(
            f"the piece of the mesh at {place(points[loose[:1]])} touches no Dirichlet boundary, "
            f"so u is not determined; {_JOIN}, or fix u on it"
        )


def check_pieces_apart(vertices: Floats, corners: Integers, nearest: float) -> None:
    """Refuse pieces that have vertices within `nearest` of each other."""
    if (piece := _piece_of_each_point(len(vertices), corners)).any():
        from scipy.spatial import KDTree

        twins = KDTree(vertices).query_pairs(nearest, output_type="ndarray")
        if len(across := twins[piece[twins[:, 0]] != piece[twins[:, 1]]]):
            raise InputError(
                f"two of its pieces meet at {place(vertices[across[0]])} but share no node, "
                f"so nothing would flow between them; {_JOIN}"
            )


def _piece_of_each_point(count: int, cells: Integers) -> Integers:
    """The pieces are numbered from 0."""
    from scipy import sparse

    edges = (np.repeat(cells[:, 0], cells.shape[1] - 1), cells[:, 1:].ravel())
    graph = sparse.coo_array((np.ones(len(edges[0])), edges), (count, count))
    return sparse.csgraph.connected_components(graph, directed=False)[1]
