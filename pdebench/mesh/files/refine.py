"""A mesh with every edge halved, and the same groups."""

from dataclasses import replace
from functools import cache

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.mesh.files.curved import with_middles
from pdebench.mesh.files.data import MeshData
from pdebench.mesh.node_tables import find_rows
from pdebench.mesh.shapes import DIMENSIONS, basis, lagrange, sides

#: The corners of a simplex's children, among its nodes of second order
_CHILDREN = {
    "triangle": [[0, 5, 4], [1, 5, 3], [2, 4, 3], [5, 4, 3]],
    "tetrahedron": [
        *([0, 9, 8, 7], [1, 9, 6, 5], [2, 8, 6, 4], [3, 7, 5, 4]),
        *([9, 4, 8, 7], [9, 4, 7, 5], [9, 4, 5, 6], [9, 4, 6, 8]),
    ],
}


def refined(mesh: MeshData) -> MeshData:
    """Curved cells keep their shape."""
    shape, children = mesh.cell_type, _children(mesh.cell_type)
    mesh = _shortest_diagonal_first(mesh) if shape == "tetrahedron" else mesh
    if mesh.order == 2:
        nodes, points = mesh.cells, mesh.points
    else:
        nodes, parents = with_middles(shape, mesh.cells)
        points = np.concatenate([mesh.points, *(mesh.points[own.T].mean(axis=0) for own in parents)])
    cells = nodes[:, children].reshape(-1, children.shape[1])
    if mesh.order == 2:
        points, cells = _curved_children(mesh, cells)
    facets = _child_facets(mesh, nodes)
    return replace(
        mesh,
        points=points,
        cells=cells,
        boundaries=[replace(group, members=own) for group, own in zip(mesh.boundaries, facets, strict=True)],
        regions=[
            replace(group, members=np.add.outer(len(children) * group.members, range(len(children))).ravel())
            for group in mesh.regions
        ],
    )


@cache
def _children(shape: str) -> Integers:
    if shape in _CHILDREN:
        return np.array(_CHILDREN[shape])
    corners = lagrange(shape, 1).points
    places = (corners[:, None] + corners).reshape(-1, corners.shape[1])
    return find_rows(places, np.round(2 * lagrange(shape, 2).points)).reshape(len(corners), -1)


def _curved_children(mesh: MeshData, corners: Integers) -> tuple[Floats, Integers]:
    shape, nodes = mesh.cell_type, lagrange(mesh.cell_type, 2).points
    cells = with_middles(shape, corners)[0]
    points, places = np.empty((cells.max() + 1, mesh.dimension)), mesh.points[mesh.cells]
    for number, child in enumerate(children := _children(shape)):
        weights = basis(shape, 2, basis(shape, 1, nodes) @ nodes[child])
        points[cells[number :: len(children)]] = places[:, :1] + weights @ (places - places[:, :1])
    points[: len(mesh.points)] = mesh.points
    return points, cells


def _child_facets(mesh: MeshData, nodes: Integers) -> list[Integers]:
    """For each boundary. `nodes` are those of second order."""
    if not mesh.boundaries:
        return []
    shape, local = mesh.cell_type, sides(mesh.cell_type)
    of_children = _children(shape)[:, local].reshape(-1, local.shape[1])
    closures = lagrange(shape, 2).entity_closure_dofs[DIMENSIONS[shape] - 1]
    on_side = np.array([of_children[np.isin(of_children, closure).all(axis=1)] for closure in closures])
    facets = np.concatenate([group.members for group in mesh.boundaries])
    near = nodes[np.isin(mesh.corners, facets).sum(axis=1) >= local.shape[1]]
    cell, side = np.divmod(find_rows(facets, np.sort(near[:, local]).reshape(-1, local.shape[1])), len(local))
    found = np.sort(near[cell[:, None, None], on_side[side]])
    ends = np.cumsum([len(group.members) for group in mesh.boundaries])
    return [own.reshape(-1, local.shape[1]) for own in np.split(found, ends[:-1])]


def _shortest_diagonal_first(mesh: MeshData) -> MeshData:
    """A tetrahedron's core is cut from edge 01 to edge 23. The shortest such cut keeps the best shapes."""
    orders = np.array(
        [[0, 1, 2, 3, 4, 5, 6, 7, 8, 9], [0, 2, 1, 3, 5, 4, 6, 7, 9, 8], [0, 3, 1, 2, 6, 4, 5, 8, 9, 7]]
    )
    diagonals = np.array([[1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]]) @ mesh.points[mesh.corners]
    chosen = orders[np.linalg.norm(diagonals, axis=2).argmin(axis=1), : mesh.cells.shape[1]]
    return replace(mesh, cells=np.take_along_axis(mesh.cells, chosen, axis=1))
