"""DOLFINx meshes, built in or from files, with their named boundaries and regions."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import basix.ufl
import dolfinx
import numpy as np
import ufl
from dolfinx.mesh import GhostMode
from mpi4py import MPI

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.core.wording import option
from pdebench.mesh.files import read_mesh
from pdebench.mesh.files.data import MeshData, group_names
from pdebench.mesh.files.pieces import check_pieces
from pdebench.mesh.files.refine import refined
from pdebench.mesh.files.regions import region_of_each_cell
from pdebench.mesh.files.tidy import row_labels
from pdebench.mesh.names import WHOLE_BOUNDARY, built_in, built_in_name, split_arrays

_SIDES = {"left": (0, 0), "right": (0, 1), "bottom": (1, 0), "top": (1, 1), "back": (2, 0), "front": (2, 1)}
_PICTURE_DIVISIONS = 64
#: By cell type: the dimension, and how many cells make one square or cube
_BOXES = {"triangle": (2, 2), "quadrilateral": (2, 1), "tetrahedron": (3, 6), "hexahedron": (3, 1)}
#: A box with fewer divisions is cheap enough as it is.
_LEAST_TO_COARSEN = 8
#: By dimension, the most divisions of a coarse box
_COARSE_DIVISIONS = {2: 24, 3: 8}


class Domain(ABC):
    """A mesh that is known, but not yet built: its size can be checked first."""

    dimension: int
    #: "triangle", "quadrilateral", "tetrahedron" or "hexahedron". Every cell is an affine image of one.
    cell_type: str
    cell_count: int
    #: With "all", the whole boundary. A file's groups may also be called by number.
    boundary_names: tuple[str, ...]
    default_dirichlet: tuple[str, ...]
    default_output: str
    #: Identifies the contents of a mesh file
    digest: str | None = None
    #: The corners of another mesh's bounding box, if fields are to be the same as on that mesh
    field_box: tuple[Any, Any] | None = None

    @property
    def region_names(self) -> tuple[str, ...]:
        return ()

    @abstractmethod
    def bounds(self) -> tuple[Any, Any]:
        """The lower and upper corners of the bounding box."""

    def field_bounds(self) -> tuple[Any, Any]:
        """The corners of the box on which random fields are defined."""
        return self.field_box or self.bounds()

    def build(self, comm: Any, ghosts: bool = False) -> Any:
        """Collective: the mesh, shared among the ranks of `comm`.

        With `ghosts`, a rank also holds the cells across its facets, for integrals over interior facets.
        """
        mode = GhostMode.shared_facet if ghosts else GhostMode.none
        # With too few cells the partitioner may fail on one rank alone.
        mesh = self._built(comm, mode) if self.cell_count >= comm.size else None
        if mesh is None or not all(comm.allgather(mesh.topology.index_map(self.dimension).size_local)):
            raise InputError(
                f"the mesh has only {self.cell_count:,} cells, which leaves some of {comm.size} ranks with "
                f"none; use a finer mesh, or a smaller {option('ranks_per_sample')}"
            )
        return mesh

    @abstractmethod
    def _built(self, comm: Any, ghost_mode: Any) -> Any: ...

    def facets(self, mesh: Any, name: str) -> Integers:
        """Collective: this rank's facets of a boundary, in rising order. Ghosts may be among them."""
        mesh.topology.create_connectivity(self.dimension - 1, self.dimension)
        if self._means_whole_boundary(name):
            return dolfinx.mesh.exterior_facet_indices(mesh.topology)
        return self._named_facets(mesh, name)

    def _means_whole_boundary(self, name: str) -> bool:
        return str(name).strip().lower() == WHOLE_BOUNDARY

    @abstractmethod
    def _named_facets(self, mesh: Any, name: str) -> Integers: ...

    @abstractmethod
    def cells(self, mesh: Any, name: str) -> Integers:
        """This rank's cells of a region, ghosts too."""

    @abstractmethod
    def divided_into(self, regions: Sequence[str]) -> Integers:
        """For each cell of the whole domain, which of `regions` holds it. Exactly one must."""

    @abstractmethod
    def triangles(self) -> tuple[Floats, Integers]:
        """Points and cells on which to draw a 2D domain."""

    @abstractmethod
    def refined(self) -> "Domain":
        """The same domain and groups, with every edge halved."""

    def coarse(self) -> "UnitBox | None":
        """The same domain with far fewer cells, for a pilot, if there is one."""
        return None

    def dirichlet(self, chosen: dict[str, float] | None) -> dict[str, float]:
        """The value of u on each Dirichlet boundary."""
        return chosen or dict.fromkeys(self.default_dirichlet, 0.0)

    def check_anchored(self, dirichlet: Iterable[str]) -> None:  # noqa: B027 - a box is one piece
        """Refuse pieces on which u is not fixed anywhere, or that touch without being joined."""


def _no_region(name: str) -> InputError:
    return InputError(f"the built-in meshes have no regions, so none is called {name!r}")


class UnitBox(Domain):
    """The unit square or cube."""

    default_output = "right"

    def __init__(self, cell_type: str, divisions: int) -> None:
        self.cell_type, self.divisions = cell_type, divisions
        self.dimension, cells_per_box = _BOXES[cell_type]
        self.cell_count = cells_per_box * divisions**self.dimension
        #: As users write it: 8, "quad:8", "cube:8" or "hex:8"
        self.name = built_in_name(cell_type, divisions)
        self._sides = list(_SIDES)[: 2 * self.dimension]
        self.boundary_names = (*self._sides, WHOLE_BOUNDARY)
        self.default_dirichlet = tuple(side for side in self._sides if side != "right")

    def bounds(self) -> tuple[Any, Any]:
        return np.zeros(self.dimension), np.ones(self.dimension)

    def _built(self, comm: Any, ghost_mode: Any) -> Any:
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
        axis, level = _SIDES[side]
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

    def refined(self) -> "UnitBox":
        return self.with_divisions(2 * self.divisions)

    def coarse(self) -> "UnitBox | None":
        if self.divisions < _LEAST_TO_COARSEN:
            return None
        return self.with_divisions(min(self.divisions // 2, _COARSE_DIVISIONS[self.dimension]))

    def with_divisions(self, divisions: int) -> "UnitBox":
        return UnitBox(self.cell_type, divisions)


class FileMesh(Domain):
    default_dirichlet = ("dirichlet",)
    default_output = "output"

    def __init__(self, data: MeshData) -> None:
        self._data = data
        self.dimension, self.cell_count = self._data.points.shape[1], len(self._data.cells)
        self.cell_type = "triangle" if self.dimension == 2 else "tetrahedron"
        self.digest = self._data.digest
        whole = [WHOLE_BOUNDARY] if data.means_whole_boundary(WHOLE_BOUNDARY) else []
        self.boundary_names = (*group_names(data.boundaries), *whole)

    @property
    def region_names(self) -> tuple[str, ...]:
        return self._data.region_names()

    def bounds(self) -> tuple[Any, Any]:
        return self._data.points.min(axis=0), self._data.points.max(axis=0)

    def _built(self, comm: Any, ghost_mode: Any) -> Any:
        element = ufl.Mesh(basix.ufl.element("Lagrange", self.cell_type, 1, shape=(self.dimension,)))
        mine = slice(None if comm.rank == 0 else 0)
        create: Any = dolfinx.mesh.create_cell_partitioner  # its stubs miss this overload
        partitioner = create(ghost_mode, 2) if comm.size > 1 else None
        return dolfinx.mesh.create_mesh(
            comm, self._data.cells[mine].astype(np.int64), element, self._data.points[mine], partitioner
        )

    def _means_whole_boundary(self, name: str) -> bool:
        return self._data.means_whole_boundary(name)

    def _named_facets(self, mesh: Any, name: str) -> Integers:
        # Only the cells along the boundary are searched; distribute_entity_data sorts the whole mesh.
        wanted, d = self._data.boundary(name), self.dimension
        in_file = mesh.geometry.input_global_indices
        near = np.flatnonzero(np.isin(in_file, wanted)[mesh.geometry.dofmaps[0]].sum(axis=1) >= d)
        sides = dolfinx.mesh.compute_incident_entities(mesh.topology, near.astype(np.int32), d, d - 1)
        corners = np.sort(in_file[dolfinx.mesh.entities_to_geometry(mesh, d - 1, sides)], axis=1)
        labels = row_labels(np.concatenate([corners, wanted]))[0]
        return np.sort(sides[np.isin(labels[: len(sides)], labels[len(sides) :])])

    def cells(self, mesh: Any, name: str) -> Integers:
        return np.flatnonzero(np.isin(mesh.topology.original_cell_index, self._data.region(name)))

    def divided_into(self, regions: Sequence[str]) -> Integers:
        return region_of_each_cell(self._data, regions)

    def triangles(self) -> tuple[Floats, Integers]:
        return self._data.points, self._data.cells

    def refined(self) -> "FileMesh":
        return FileMesh(refined(self._data))

    def check_anchored(self, dirichlet: Iterable[str]) -> None:
        anchored = np.zeros(len(self._data.points), bool)
        for name in dirichlet:
            # The whole boundary touches every piece.
            anchored[slice(None) if self._means_whole_boundary(name) else self._data.boundary(name)] = True
        check_pieces(self._data.points, self._data.cells, np.flatnonzero(anchored))


def open_domain(mesh: int | str) -> Domain:
    box = built_in(mesh)
    return UnitBox(*box) if box else FileMesh(read_mesh(*split_arrays(str(mesh))))
