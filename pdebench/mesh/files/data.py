"""A mesh as a file holds it, and as the solver needs it."""

from dataclasses import dataclass, field

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.mesh.names import WHOLE_BOUNDARY


@dataclass(frozen=True, eq=False)
class RawMesh:
    """Elements may repeat, and points may be unused."""

    points: Floats  # (n, 2 or 3)
    #: (k, dimension + 1) point indices of simplices, with their (k,) group numbers; 0 is no group
    blocks: list[tuple[Integers, Integers]]
    #: By dimension and number
    names: dict[tuple[int, int], str] = field(default_factory=dict)
    #: By dimension, what to ask if groups are used there, because the file gives several meanings to them
    questions: dict[int, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class PhysicalGroup:
    """A physical group: (k, d) vertex indices of facets, or (k,) indices of cells."""

    name: str | None
    number: int
    members: Integers
    #: How many more facets the file gave it that are not the side of any cell
    strays: int = 0

    def __str__(self) -> str:
        return f"{self.name} ({self.number})" if self.name else str(self.number)


@dataclass(frozen=True, eq=False)
class MeshData:
    """Distinct, non-degenerate triangles or tetrahedra, which use every point."""

    points: Floats  # (n, d)
    cells: Integers  # (c, d + 1)
    boundaries: list[PhysicalGroup]
    regions: list[PhysicalGroup]
    #: SHA-256 of all the above
    digest: str
    #: By dimension, why no group can be used there
    questions: dict[int, str] = field(default_factory=dict)

    def boundary(self, name: str | int) -> Integers:
        """(k, d) vertices, in rising order, of the facets in the group with this name or number."""
        self._require_one_meaning(self.points.shape[1] - 1)
        return _members(self.boundaries, str(name).strip(), "boundary")

    def region(self, name: str | int) -> Integers:
        """(k,) cells in the group with this name or number."""
        self._require_one_meaning(self.points.shape[1])
        return _members(self.regions, str(name).strip(), "region")

    def means_whole_boundary(self, name: str | int) -> bool:
        taken = any((group.name or "").casefold() == WHOLE_BOUNDARY for group in self.boundaries)
        return str(name).strip().casefold() == WHOLE_BOUNDARY and not taken

    def region_names(self) -> tuple[str, ...]:
        self._require_one_meaning(self.points.shape[1])
        return group_names(self.regions)

    def _require_one_meaning(self, dimension: int) -> None:
        if dimension in self.questions:
            raise InputError(self.questions[dimension])


def group_names(groups: list[PhysicalGroup]) -> tuple[str, ...]:
    """A group with no name goes by its number."""
    return tuple(dict.fromkeys(group.name or str(group.number) for group in groups))


def unsupported_cells(kind: str) -> InputError:
    return InputError(
        f"unsupported cell type: it has {kind}, but only first-order triangles and tetrahedra are supported"
    )


def _members(groups: list[PhysicalGroup], key: str, kind: str) -> Integers:
    alike = [group for group in groups if group.name and group.name.casefold() == key.casefold()]
    found = (
        [group for group in alike if group.name == key]
        or [group for group in groups if key.isdecimal() and group.number == int(key)]
        or (alike if len({group.name for group in alike}) == 1 else [])
    )
    if not groups:
        raise InputError(f"the mesh has no {kind} groups, so there is none called {key!r}")
    if not found:
        raise InputError(f"the mesh has no {kind} group {key!r}; it has {', '.join(map(str, groups))}")
    for group in found:
        if group.strays:
            raise InputError(
                f"{group.strays} elements of {kind} group {group} are not the side of any cell; "
                "embed them in the mesh, and put every meshed surface or volume in a physical group"
            )
    if len(found) == 1:
        return found[0].members
    return np.unique(np.concatenate([group.members for group in found]), axis=0)
