"""From each rank's dofs to values at the vertices of the whole mesh."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import basix
import numpy as np
from scipy import sparse

from pdebench.core.arrays import Floats, Integers
from pdebench.mesh.shapes import CORNERS, basis, determinants
from pdebench.mesh.whole_mesh import WholeMesh
from pdebench.pde.statement.unknowns import ScalarComponent, Unknowns

#: DOLFINx zigzags through the corners of a face, and VTK goes round them. The second row is a mirror image.
_VTK_ORDERS = np.array([[0, 1, 3, 2, 4, 5, 7, 6], [0, 2, 3, 1, 4, 6, 7, 5]])


def _anticlockwise(points: Floats, cells: Integers) -> Integers:
    """Quadrilaterals or hexahedra with their corners in VTK's order."""
    shape = "quadrilateral" if points.shape[1] == 2 else "hexahedron"
    slopes = basis(shape, 1, np.full((1, points.shape[1]), 0.5), slopes=True)[0]
    is_mirrored = (determinants(slopes @ points[cells]) < 0).astype(int)
    return np.take_along_axis(cells, _VTK_ORDERS[is_mirrored, : cells.shape[1]], axis=1)


class SolutionMesh:
    """Making one, and every call, is collective. Every rank gets the whole."""

    def __init__(self, unknowns: Unknowns) -> None:
        mesh, self._unknowns = unknowns.mesh, unknowns
        self._owned = mesh.topology.index_map(mesh.topology.dim).size_local
        corners = mesh.geometry.dofmaps[0][: self._owned, : CORNERS[mesh.topology.cell_name()]]
        first = unknowns.components[0]
        if first.element.discontinuous:
            self._nodes = corners
            numbers = mesh.geometry.index_map().local_to_global(
                np.arange(len(mesh.geometry.x), dtype=np.int32)
            )
        else:
            self._nodes, numbers = self._vertex_dofs(first), unknowns.partition.global_index
        self._node_count = len(numbers)
        places = np.zeros((len(numbers), mesh.topology.dim))
        places[self._nodes] = mesh.geometry.x[:, : mesh.topology.dim][corners]
        self._whole = WholeMesh(mesh.comm, numbers, self._nodes, places)
        self.points, cells = self._whole.points, self._whole.cells
        self.cells = cells if mesh.ufl_cell().is_simplex else _anticlockwise(self.points, cells)
        self._readers = [self._reader(component) for component in unknowns.components]
        #: Whether every value at a vertex is one of the dofs, and no average of several
        self.picks_dofs = not any(component.element.discontinuous for component in unknowns.components)

    def on_vertices(self, dofs: Floats) -> Floats:
        """(n, dofs) -> (n, vertices) for a scalar, or else (n, vertices, components)."""
        components = [read(dofs) for read in self._readers]
        return components[0] if self._unknowns.shapes == [()] else np.stack(components, axis=-1)

    def on_cells(self, values: Floats) -> Floats:
        """(n, this rank's cells and its ghosts) -> (n, cells)"""
        return self._whole.on_cells(values[:, : self._owned])

    def _vertex_dofs(self, component: ScalarComponent) -> Integers:
        at_vertices = component.columns[np.ravel(component.element.entity_dofs[0])]
        return self._unknowns.cell_dofs[: self._owned, at_vertices]

    def _reader(self, component: ScalarComponent) -> Callable[[Floats], Floats]:
        """The function from (n, dofs) to a component's (n, vertices) values."""
        if not component.element.discontinuous:
            dof_of_node = np.zeros(self._node_count, np.intp)
            dof_of_node[self._nodes] = self._vertex_dofs(component)
            return lambda dofs: self._whole.on_vertices(dofs.take(dof_of_node, axis=1))
        cell_dofs = self._unknowns.cell_dofs[: self._owned, component.columns]
        weights = component.element.tabulate(0, basix.geometry(component.element.cell_type))[0, :, :, 0]

        def averaged(dofs: Floats) -> Floats:
            at_corners = self._whole.on_cells(dofs[:, cell_dofs] @ weights.T)
            return at_corners.reshape(len(dofs), self._whole.cells.size) @ self._averages

        return averaged

    @cached_property
    def _averages(self) -> Any:
        """(corners of all cells, vertices): a vertex gets the mean of the values that its cells give it."""
        vertices = self._whole.cells.ravel()
        return sparse.csr_array((1 / np.bincount(vertices)[vertices], (np.arange(len(vertices)), vertices)))
