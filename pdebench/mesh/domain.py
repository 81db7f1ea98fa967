"""A mesh with its named boundaries and regions, which DOLFINx builds when it is asked to."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import dolfinx
from dolfinx.mesh import GhostMode

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.core.wording import option
from pdebench.mesh.names import WHOLE_BOUNDARY

#: The sides of a box: each one's axis, and whether it is the lower or the upper end
SIDES = {"left": (0, 0), "right": (0, 1), "bottom": (1, 0), "top": (1, 1), "back": (2, 0), "front": (2, 1)}


class Domain(ABC):
    """A mesh that is known, but not yet built: its size can be checked first."""

    dimension: int
    #: "triangle", "quadrilateral", "tetrahedron" or "hexahedron".
    cell_type: str
    #: Whether each cell is known to be an affine image of the reference cell
    is_affine = True
    #: Whether it is a built-in grid in 2D
    is_square = False
    cell_count: int
    #: With "all", the whole boundary. A file's groups may also be called by number.
    boundary_names: tuple[str, ...]
    default_dirichlet: tuple[str, ...]
    #: The boundary on which u is averaged by default; with None, it is averaged over the domain
    default_output: str | None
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

    def on_triangles(self, by_cell: Integers) -> Integers:
        """What `divided_into` gives, for each of the `triangles`."""
        return by_cell

    @abstractmethod
    def cell_extent(self) -> Floats:
        """(d,) the extent of a cell along each axis, averaged over space, where large cells count most."""

    @abstractmethod
    def refined(self) -> "Domain":
        """The same domain and groups, with every edge halved."""

    def coarse(self) -> Any:
        """A UnitBox of the same domain with far fewer cells, for a pilot, or None."""
        return None

    def dirichlet(self, chosen: dict[str, float] | None) -> dict[str, float]:
        """The value of u on each Dirichlet boundary."""
        return chosen or dict.fromkeys(self.default_dirichlet, 0.0)

    def check_anchored(self, dirichlet: Iterable[str]) -> None:  # noqa: B027 - a box is one piece
        """Refuse pieces on which u is not fixed anywhere, or that touch without being joined."""
