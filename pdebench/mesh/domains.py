"""The built-in meshes, and the domain that a mesh's name stands for."""

from collections.abc import Sequence
from typing import Any

import basix.ufl
import dolfinx
import numpy as np
import ufl
from mpi4py import MPI

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.mesh.domain import SIDES, Domain
from pdebench.mesh.file_mesh import FileMesh
from pdebench.mesh.files import read_mesh
from pdebench.mesh.names import WHOLE_BOUNDARY, GivenMesh, built_in, built_in_name, files_of

_PICTURE_DIVISIONS = 64
#: By cell type: the dimension, and how many cells make one square or cube
_BOXES = {"triangle": (2, 2), "quadrilateral": (2, 1), "tetrahedron": (3, 6), "hexahedron": (3, 1)}
#: A box with fewer divisions is cheap enough as it is.
_LEAST_TO_COARSEN = 8
#: By dimension, the most divisions of a coarse box
_COARSE_DIVISIONS = {2: 24, 3: 8}
#: Up to these divisions a square keeps DOLFINx's order of vertices, which users' stored fields have.
_MOST_REORDERED = 512


def _no_region(name: str) -> InputError:
    return InputError(f"the built-in meshes have no regions, so none is called {name!r}")


class UnitBox(Domain):
    """The unit square or cube."""

    default_output = "right"

    def __init__(self, cell_type: str, divisions: int) -> None:
        self.cell_type, self.divisions = cell_type, divisions
        self.dimension, cells_per_box = _BOXES[cell_type]
        self.is_square = self.dimension == 2
        self.cell_count = cells_per_box * divisions**self.dimension
        #: As users write it: 8, "quad:8", "cube:8" or "hex:8"
        self.name = built_in_name(cell_type, divisions)
        self._sides = list(SIDES)[: 2 * self.dimension]
        self.boundary_names = (*self._sides, WHOLE_BOUNDARY)
        self.default_dirichlet = tuple(side for side in self._sides if side != "right")

    def bounds(self) -> tuple[Any, Any]:
        return np.zeros(self.dimension), np.ones(self.dimension)

    def _built(self, comm: Any, ghost_mode: Any) -> Any:
        if self.cell_type == "triangle" and comm.size == 1 and self.divisions > _MOST_REORDERED:
            return _whole_square(comm, self.divisions)
        create: Any = (
            dolfinx.mesh.create_unit_square if self.dimension == 2 else dolfinx.mesh.create_unit_cube
        )
        cells = dolfinx.mesh.CellType[self.cell_type]
        return create(comm, *[self.divisions] * self.dimension, cells, ghost_mode=ghost_mode)

    def _named_facets(self, mesh: Any, name: str) -> Integers:
        if (side := str(name).strip().lower()) not in self._sides:
            raise InputError(
                f"the mesh has no boundary {name!r}; its boundaries are {', '.join(self.boundary_names)}"
            )
        axis, level = SIDES[side]
        return dolfinx.mesh.locate_entities_boundary(
            mesh, self.dimension - 1, lambda s: abs(s[axis] - level) < 1e-9
        )

    def cells(self, mesh: Any, name: str) -> Integers:
        raise _no_region(name)

    def divided_into(self, regions: Sequence[str]) -> Integers:
        raise _no_region(regions[0])

    def triangles(self) -> tuple[Floats, Integers]:
        square = UnitBox("triangle", min(self.divisions, _PICTURE_DIVISIONS))
        geometry = square.build(MPI.COMM_SELF).geometry
        return geometry.x[:, :2].copy(), geometry.dofmaps[0].copy()

    def cell_extent(self) -> Floats:
        return np.full(self.dimension, 1 / self.divisions)

    def refined(self) -> "UnitBox":
        return self.with_divisions(2 * self.divisions)

    def coarse(self) -> "UnitBox | None":
        if self.divisions < _LEAST_TO_COARSEN:
            return None
        return self.with_divisions(min(self.divisions // 2, _COARSE_DIVISIONS[self.dimension]))

    def with_divisions(self, divisions: int) -> "UnitBox":
        return UnitBox(self.cell_type, divisions)


def _whole_square(comm: Any, divisions: int) -> Any:
    """The cells of `create_unit_square`, which takes ten times as long to share and order them."""
    side, cpp = divisions + 1, dolfinx.cpp
    levels = np.arange(side) * (1 / divisions)
    points = np.column_stack([np.tile(levels, side), np.repeat(levels, side)])
    corners = np.arange(side**2, dtype=np.int32).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    cells = (corners + np.array([0, 1, side + 1, 0, side, side + 1], np.int32)).reshape(-1, 3)
    point_map, cell_map = (dolfinx.common.IndexMap(comm, len(each)) for each in (points, cells))
    kind, links = dolfinx.mesh.CellType.triangle, cpp.graph.AdjacencyList_int32(cells)
    topology = cpp.mesh.Topology(kind, point_map, cell_map, links, np.arange(len(cells)))
    element = basix.ufl.element("Lagrange", "triangle", 1, basix.LagrangeVariant.unset, shape=(2,))
    geometry = dolfinx.mesh.create_geometry(
        point_map,
        cells,
        dolfinx.fem.coordinate_element(kind, 1),
        points,
        np.arange(len(points)),
    )
    return dolfinx.mesh.Mesh(cpp.mesh.Mesh_float64(comm, topology, geometry._cpp_object), ufl.Mesh(element))


def open_domain(mesh: int | str) -> Domain:
    if isinstance(mesh, GivenMesh):
        return FileMesh(mesh.data)
    box = built_in(mesh)
    return UnitBox(*box) if box else FileMesh(read_mesh(*files_of(str(mesh))))
