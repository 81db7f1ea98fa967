"""Distorted and curved meshes in every kind of cell, and the sizes of what was read."""

import basix
import dolfinx
import meshio
import numpy as np
from mpi4py import MPI

#: By meshio's name: the shape, the order, and how many of the nodes are kept
KINDS = {
    "triangle": ("triangle", 1, 3),
    "triangle6": ("triangle", 2, 6),
    "quad": ("quadrilateral", 1, 4),
    "quad8": ("quadrilateral", 2, 8),
    "quad9": ("quadrilateral", 2, 9),
    "tetra": ("tetrahedron", 1, 4),
    "tetra10": ("tetrahedron", 2, 10),
    "hexahedron": ("hexahedron", 1, 8),
    "hexahedron20": ("hexahedron", 2, 20),
    "hexahedron27": ("hexahedron", 2, 27),
}


def sector(s):
    """The unit box becomes a quarter of the ring 1 < r < 2. Its left side is then the inner one."""
    return np.column_stack(
        [(1 + s[:, 0]) * turn(np.pi / 2 * s[:, 1]) for turn in (np.cos, np.sin)] + [s[:, 2]]
    )


def wavy(s):
    """The unit box stays as it is, but no cell in it stays a parallelogram."""
    return s + 0.06 * np.sin(np.pi * s) * np.cos(5 * s.sum(axis=1, keepdims=True) + np.arange(3))


def made(kind, divisions, bend=wavy):
    """A meshio mesh, whose nodes DOLFINx puts in VTK's order. The node set inner is at s₁ = 0."""
    shape, order, count = KINDS[kind]
    cell = dolfinx.mesh.CellType[shape]
    if shape in ("triangle", "quadrilateral"):
        box = dolfinx.mesh.create_unit_square(MPI.COMM_SELF, divisions, divisions, cell)
    else:
        box = dolfinx.mesh.create_unit_cube(MPI.COMM_SELF, *[divisions] * 3, cell)
    space = dolfinx.fem.functionspace(box, ("P", order))
    nodes, places = space.dofmap.list, space.tabulate_dof_coordinates().round(14)
    cells = nodes[:, np.argsort(dolfinx.cpp.io.perm_vtk(cell, nodes.shape[1]))[:count]]
    sets = {name: np.flatnonzero(places[:, 0] == end) for end, name in enumerate(("inner", "outer"))}
    return meshio.Mesh(bend(places), [(kind, cells.astype(np.int64))], point_sets=sets)


def saved(mesh, path, file_format=None):
    if path.suffix not in (".inp", ".exo"):
        mesh = meshio.Mesh(mesh.points, mesh.cells, cell_data=mesh.cell_data)
    mesh.write(path, file_format)
    return path


def volume(mesh, cells=slice(None)):
    cell = basix.CellType[mesh.cell_type]
    points, weights = basix.make_quadrature(cell, 6)
    element = basix.create_element(basix.ElementFamily.P, cell, mesh.order, basix.LagrangeVariant.equispaced)
    slopes = element.tabulate(1, points)[1:, :, :, 0]
    return (
        np.abs(np.linalg.det(np.einsum("iqn,cnj->cqij", slopes, mesh.points[mesh.cells[cells]]))) @ weights
    ).sum()


def radii(mesh, boundary):
    return np.hypot(*mesh.points[mesh.boundary(boundary)].T[:2])
