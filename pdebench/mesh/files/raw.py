"""A mesh as a file holds it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.mesh.shapes import DIMENSIONS, SIDE_SHAPES


class Elements(NamedTuple):
    """Elements of one shape, with equally many nodes."""

    shape: str
    #: (k, nodes) point indices. The corners go round each face, as in VTK and Gmsh.
    nodes: Integers
    #: The cell arrays of whole numbers, by name
    arrays: Mapping[str, Integers] = MappingProxyType({})

    @property
    def dimension(self) -> int:
        return DIMENSIONS[self.shape]


class RawSet(NamedTuple):
    """Some elements, of any dimensions, or some points. Sets with one name and number make one group."""

    name: str | None
    number: int | None
    members: Integers
    #: Why it cannot be used
    fault: str | None = None


@dataclass(eq=False)
class RawMesh:
    """Elements may repeat, and points may be unused. The elements are numbered through the blocks in turn."""

    points: Floats  # (n, 3)
    blocks: list[Elements] = field(default_factory=list)
    element_sets: list[RawSet] = field(default_factory=list)
    node_sets: list[RawSet] = field(default_factory=list)
    #: Of numbered groups, by dimension and number
    names: dict[tuple[int, int], str] = field(default_factory=dict)
    #: By dimension, what to ask if a number is used there, because the file gives several meanings to it
    questions: dict[int, str] = field(default_factory=dict)

    @property
    def dimension(self) -> int:
        return max((block.dimension for block in self.blocks if len(block.nodes)), default=0)

    @property
    def element_count(self) -> int:
        return sum(len(block.nodes) for block in self.blocks)

    def numbered_blocks(self, dimension: int | None = None) -> Iterator[tuple[Integers, Elements]]:
        """Each block that is not empty, or each of one dimension, after the numbers of its elements."""
        start = 0
        for block in self.blocks:
            if len(block.nodes) and dimension in (None, block.dimension):
                yield np.arange(start, start + len(block.nodes)), block
            start += len(block.nodes)

    def check_sets(self) -> None:
        for sets, count in ((self.element_sets, self.element_count), (self.node_sets, len(self.points))):
            for each in sets:
                if each.members.size and not 0 <= each.members.min() <= each.members.max() < count:
                    raise InputError(f"its set {each.name or each.number} has a member that is not defined")

    def add_sides(
        self,
        name: str | None,
        number: int | None,
        cells: Integers,
        sides: Integers,
        corners: Mapping[str, Sequence[Sequence[int]]],
    ) -> None:
        """Add a set of facets that the file gives as (k,) elements and (k,) numbers of their sides, from 0.

        `corners` has those of each side, by shape. Others, such as a shell's faces, are left out.
        """
        count, start, dimension = self.element_count, 0, self.dimension
        for block in list(self.blocks):
            if block.dimension == dimension and block.shape in corners:
                table, rows = np.array(corners[block.shape]), cells - start
                own = (rows >= 0) & (rows < len(block.nodes)) & (sides >= 0) & (sides < len(table))
                if own.any():
                    nodes = block.nodes[rows[own, None], table[sides[own]]]
                    self.blocks.append(Elements(SIDE_SHAPES[table.shape[1]], nodes))
            start += len(block.nodes)
        self.element_sets.append(RawSet(name, number, np.arange(count, self.element_count)))


def in_space(points: Floats) -> Floats:
    """(n, 3), from points with up to three coordinates."""
    return np.pad(np.asarray(points, float), [(0, 0), (0, 3 - points.shape[1])])


def sets_by_tag(members: Integers, tags: Integers, fault: str | None = None) -> list[RawSet]:
    """A numbered set for each value in `tags`."""
    order = np.argsort(tags, kind="stable")
    numbers, starts = np.unique(tags[order], return_index=True)
    pieces = zip(numbers.tolist(), np.split(members[order], starts)[1:], strict=True)
    return [RawSet(None, number, own, fault) for number, own in pieces]
