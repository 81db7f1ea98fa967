"""A mesh as the solver needs it, and its groups by name."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.core.wording import option
from pdebench.mesh.node_tables import distinct, distinct_rows
from pdebench.mesh.shapes import CORNERS

_MOST_LISTED = 40


@dataclass(frozen=True, eq=False)
class PhysicalGroup:
    """(k, corners) vertices of facets, each row rising, or (k,) cells. It has a name or a number, or both."""

    name: str | None
    number: int | None
    members: Integers
    #: Why it cannot be used
    fault: str | None = None

    def __str__(self) -> str:
        return f"{self.name} ({self.number})" if self.name and self.number is not None else self.label

    @property
    def label(self) -> str:
        return self.name or str(self.number)

    @property
    def may_be_filler(self) -> bool:
        """Many writers give 0 or -1 to whatever is in no group."""
        return self.number is not None and self.number <= 0


@dataclass(frozen=True, eq=False)
class MeshData:
    """Distinct, non-degenerate cells of one shape, which use every point."""

    cell_type: str
    #: (n, d) the vertices, and then any nodes of second order
    points: Floats
    #: (c, nodes) in DOLFINx's order, which has the corners first
    cells: Integers
    boundaries: list[PhysicalGroup]
    regions: list[PhysicalGroup]
    #: SHA-256 of the points, the cells, and the groups that cannot be fillers
    digest: str
    #: By dimension, what to say if a group that is asked for is not there
    questions: dict[int, str] = field(default_factory=dict)

    @property
    def dimension(self) -> int:
        return int(self.points.shape[1])

    @property
    def corners(self) -> Integers:
        return self.cells[:, : CORNERS[self.cell_type]]

    @property
    def vertices(self) -> Floats:
        return self.points[: self.corners.max() + 1]

    @property
    def order(self) -> int:
        """2 if some cells are curved, and otherwise 1."""
        return 1 if self.cells.shape[1] == CORNERS[self.cell_type] else 2

    def boundary(self, name: str | int) -> Integers:
        """(k, corners) vertices, in rising order, of the facets in the group with this name or number."""
        found = [group.members for group in self._usable(self.boundaries, name, self.dimension - 1)]
        return found[0] if len(found) == 1 else distinct_rows(np.concatenate(found))

    def region(self, name: str | int) -> Integers:
        """(k,) cells in the group with this name or number."""
        found = [group.members for group in self._usable(self.regions, name, self.dimension)]
        return found[0] if len(found) == 1 else distinct(np.concatenate(found))

    def names_a_boundary(self, name: str) -> bool:
        """In any letter case."""
        return any((group.name or "").casefold() == name.casefold() for group in self.boundaries)

    def region_names(self) -> tuple[str, ...]:
        """Where named sets cover the mesh, numbers only tell the same cells apart in another way."""
        sets = [each for each in self.regions if each.number is None]
        covered = np.zeros(len(self.cells), bool)
        for group in sets:
            covered[group.members] = True
        if not sets and self.dimension in self.questions:
            raise InputError(self.questions[self.dimension])
        return group_names(sets if covered.all() else [each for each in self.regions if not each.fault])

    def _usable(self, groups: list[PhysicalGroup], name: str | int, dimension: int) -> list[PhysicalGroup]:
        key, kind = str(name).strip(), "region" if dimension == self.dimension else "boundary"
        found = groups_called(groups, key)
        if not found and dimension in self.questions:
            raise InputError(self.questions[dimension])
        if not groups:
            raise InputError(f"the mesh has no {kind} groups, so there is none called {key!r}")
        if not found:
            shown = ", ".join(map(str, groups[:_MOST_LISTED]))
            more = f" and {len(groups) - _MOST_LISTED:,} more" if len(groups) > _MOST_LISTED else ""
            others = ", besides all and the sides of its bounding box" if kind == "boundary" else ""
            others += f"; choose with {option(key)}" if key in ("dirichlet", "output") else ""
            raise InputError(f"the mesh has no {kind} group {key!r}; it has {shown}{more}{others}")
        if faults := [group.fault for group in found if group.fault]:
            raise InputError(faults[0])
        return found


def group_names(groups: Sequence[PhysicalGroup]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(group.label for group in groups))


def groups_called(groups: Sequence[PhysicalGroup], key: str) -> list[PhysicalGroup]:
    """By name, or else by number, or else by a name in another letter case."""
    alike = [group for group in groups if group.name and group.name.casefold() == key.casefold()]
    number = int(key) if re.fullmatch(r"[-+]?\d{1,30}", key) else None
    return (
        [group for group in alike if group.name == key]
        or [group for group in groups if number is not None and group.number == number]
        or (alike if len({group.name for group in alike}) == 1 else [])
    )


def contents_digest(arrays: Sequence[np.ndarray], groups: Sequence[PhysicalGroup]) -> str:
    digest = hashlib.sha256(repr([(group.name, group.number) for group in groups]).encode())
    for array in (*arrays, *(group.members for group in groups)):
        digest.update(repr(array.shape).encode() + array.tobytes())
    return digest.hexdigest()
