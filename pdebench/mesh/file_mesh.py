"""A mesh of the user's own, from a file or from DOLFINx."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any

import basix.ufl
import dolfinx
import numpy as np
import ufl

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.mesh.domain import SIDES, Domain
from pdebench.mesh.files.data import MeshData, PhysicalGroup, contents_digest, group_names, groups_called
from pdebench.mesh.files.pieces import check_pieces
from pdebench.mesh.files.refine import refined
from pdebench.mesh.files.regions import region_of_each_cell
from pdebench.mesh.names import WHOLE_BOUNDARY
from pdebench.mesh.node_tables import distinct_rows, find_rows
from pdebench.mesh.shapes import SIMPLICES, is_simplex, lagrange, sides

#: A node this near a side of the bounding box, as a share of the box, is on it: many files keep seven digits.
_LEVEL = 1e-6
#: The most that a facet on such a side may slope. A very thin cell has other facets that are as near.
_SLOPE = 1e-2


class FileMesh(Domain):
    def __init__(self, data: MeshData) -> None:
        self._data, self.cell_type, self.digest = data, data.cell_type, data.digest
        self.dimension, self.cell_count = data.dimension, len(data.cells)
        self.is_affine = data.order == 1 and is_simplex(data.cell_type)
        self._fillers: set[PhysicalGroup] = set()
        box = list(SIDES)[: 2 * self.dimension]
        #: The names that every mesh has, but for those that a group has taken
        self._free = [name for name in (*box, WHOLE_BOUNDARY) if not data.names_a_boundary(name)]
        self.boundary_names = (*group_names(data.boundaries), *self._free)
        if any(group.number != 0 for group in data.boundaries):  # some formats must tag every facet
            self.default_dirichlet, self.default_output = ("dirichlet",), "output"
        elif all(len(self._side(name)) for name in box):
            self.default_dirichlet, self.default_output = (
                tuple(name for name in box if name != "right"),
                "right",
            )
        else:
            self.default_dirichlet, self.default_output = (WHOLE_BOUNDARY,), None

    @property
    def region_names(self) -> tuple[str, ...]:
        return self._data.region_names()

    def bounds(self) -> tuple[Any, Any]:
        return self._data.points.min(axis=0), self._data.points.max(axis=0)

    def _built(self, comm: Any, ghost_mode: Any) -> Any:
        element = basix.ufl.element("Lagrange", self.cell_type, self._data.order, shape=(self.dimension,))
        mine = slice(None if comm.rank == 0 else 0)
        create: Any = dolfinx.mesh.create_cell_partitioner  # its stubs miss this overload
        partitioner = create(ghost_mode, 2) if comm.size > 1 else None
        return dolfinx.mesh.create_mesh(
            comm,
            self._data.cells[mine].astype(np.int64),
            ufl.Mesh(element),
            self._data.points[mine],
            partitioner,
        )

    def _means_whole_boundary(self, name: str) -> bool:
        return super()._means_whole_boundary(name) and WHOLE_BOUNDARY in self._free

    def _named_facets(self, mesh: Any, name: str) -> Integers:
        # Only the cells along the boundary are searched; distribute_entity_data sorts the whole mesh.
        wanted, d = self._boundary(name), self.dimension
        in_file = mesh.geometry.input_global_indices
        near = np.flatnonzero(np.isin(in_file, wanted)[mesh.geometry.dofmaps[0]].sum(axis=1) >= d)
        facets = dolfinx.mesh.compute_incident_entities(mesh.topology, near.astype(np.int32), d, d - 1)
        corners = in_file[dolfinx.mesh.entities_to_geometry(mesh, d - 1, facets)[:, : wanted.shape[1]]]
        return np.sort(facets[find_rows(np.sort(corners, axis=1), wanted) >= 0])

    def _boundary(self, name: str) -> Integers:
        """As `MeshData.boundary` gives it."""
        if (side := str(name).strip().lower()) not in self._free:
            self._note_use(self._data.boundaries, name)
            return self._data.boundary(name)
        if not len(facets := self._side(side)):
            groups = "".join(f", or {label}" for label in group_names(self._data.boundaries)[:8])
            raise InputError(
                f"the mesh has no group {side!r}, and none of its facets lies in that side of its bounding "
                f"box, which it only touches; use {WHOLE_BOUNDARY}{groups}"
            )
        return facets

    def _side(self, name: str) -> Integers:
        """The facets in a side of the bounding box."""
        (axis, end), data = SIDES[name], self._data
        levels = data.points[:, axis]
        distances = np.abs(levels - (levels.max() if end else levels.min()))
        is_level = distances <= _LEVEL * distances.max() + 4 * np.spacing(np.abs(levels).max())
        near = data.cells[is_level[data.corners].any(axis=1)]
        closures = np.array(lagrange(self.cell_type, data.order).entity_closure_dofs[self.dimension - 1])
        nodes = near[:, closures].reshape(-1, closures.shape[1])
        corners = nodes[is_level[nodes].all(axis=1), : sides(self.cell_type).shape[1]]
        edges = data.points[corners[:, 1 : self.dimension]] - data.points[corners[:, :1]]
        normals = edges[:, 0, ::-1] if self.dimension == 2 else np.cross(edges[:, 0], edges[:, 1])
        is_flat = np.abs(np.delete(normals, axis, 1)).max(axis=1) <= _SLOPE * np.abs(normals[:, axis])
        return distinct_rows(np.sort(corners[is_flat], axis=1))

    def _note_use(self, groups: list[PhysicalGroup], name: str) -> None:
        """A group numbered 0 or less joins the digest once it is used, so stored runs keep theirs."""
        for group in groups_called(groups, str(name).strip()):
            if group.may_be_filler and group not in self._fillers:
                self._fillers.add(group)
                self.digest = hashlib.sha256(
                    f"{self.digest}{contents_digest([], [group])}".encode()
                ).hexdigest()

    def cells(self, mesh: Any, name: str) -> Integers:
        self._note_use(self._data.regions, name)
        return np.flatnonzero(np.isin(mesh.topology.original_cell_index, self._data.region(name)))

    def divided_into(self, regions: Sequence[str]) -> Integers:
        for name in regions:
            self._note_use(self._data.regions, name)
        return region_of_each_cell(self._data, regions)

    def triangles(self) -> tuple[Floats, Integers]:
        return self._data.vertices, self._data.cells[:, SIMPLICES[self.cell_type]].reshape(-1, 3)

    def on_triangles(self, by_cell: Integers) -> Integers:
        return by_cell.repeat(len(SIMPLICES[self.cell_type])) if self.dimension == 2 else by_cell

    def cell_extent(self) -> Floats:
        extents = np.ptp(self._data.points[self._data.corners.T], axis=0)
        return np.average(extents, axis=0, weights=extents.prod(axis=1))

    def refined(self) -> "FileMesh":
        return FileMesh(refined(self._data))

    def check_anchored(self, dirichlet: Iterable[str]) -> None:
        anchored = np.zeros(len(self._data.points), bool)
        for name in dirichlet:
            # The whole boundary touches every piece.
            anchored[slice(None) if self._means_whole_boundary(name) else self._boundary(name)] = True
        check_pieces(self._data.points, self._data.cells, np.flatnonzero(anchored))
