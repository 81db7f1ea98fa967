"""From a file's sets of elements and of nodes to boundaries and regions."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.mesh.files.data import PhysicalGroup
from pdebench.mesh.files.node_orders import corners_of
from pdebench.mesh.files.raw import RawMesh, RawSet
from pdebench.mesh.node_tables import distinct, place, ranges, row_labels
from pdebench.mesh.shapes import CORNERS, sides


class CellSides:
    """The sides of the cells, and which of the file's elements they are. Refuses cells that overlap."""

    def __init__(
        self, raw: RawMesh, shape: str, points: Floats, corners: Integers, renumbered: Integers
    ) -> None:
        """`renumbered` gives the vertex that each of the file's points became, or -1."""
        self._raw, self._renumbered, self._dimension = raw, renumbered, points.shape[1]
        local = sides(shape)
        self._listed = corners[:, local].reshape(-1, local.shape[1])
        facets, numbers = [self._listed], list[Integers]([np.empty(0, np.int64)])
        for own, block in raw.numbered_blocks(self._dimension - 1):
            if CORNERS.get(block.shape) == local.shape[1]:
                facets.append(renumbered[corners_of(block, raw.points)])
                numbers.append(own)
        rising = np.sort(np.concatenate(facets), axis=1)
        labels, self._first = row_labels(rising)
        #: The distinct sides and facets, in rising order, and how many cells have each
        self._rows = np.asfortranarray(rising[self._first])  # or each search would copy a column
        self._counts = np.bincount(labels[: len(self._listed)], minlength=len(self._rows))
        if self._counts.max() > 2:
            crowded = place(points[self._rows[self._counts.argmax()]])
            raise InputError(f"its cells overlap: more than two share the side at {crowded}")
        self._of_element = np.full(raw.element_count, -1)
        given = labels[len(self._listed) :]
        self._of_element[np.concatenate(numbers)] = np.where(self._counts[given] > 0, given, -1)

    @cached_property
    def outer(self) -> Integers:
        """(k, corners) those that belong to one cell, with their corners in DOLFINx's order."""
        return self._listed[self._first[self._counts == 1]]

    def boundaries(self) -> list[PhysicalGroup]:
        groups = [self._of_elements(each) for each in merged_sets(self._raw, self._dimension - 1)]
        names, numbers = {group.label.casefold() for group in groups}, {group.number for group in groups}
        for each in self._raw.node_sets:
            # Facets say more than their nodes do, so a set of those keeps its name and its number.
            if each.number is not None and each.number in numbers:
                each = each._replace(name=each.name or f"nodes_{each.number}", number=None)
            if (each.name or "").casefold() not in names:
                groups.append(self._of_nodes(each))
        return groups

    def _of_elements(self, given: RawSet) -> PhysicalGroup:
        rows = self._of_element[given.members]
        group = PhysicalGroup(given.name, given.number, self._rows[distinct(rows[rows >= 0])], given.fault)
        if given.fault or not (strays := (rows < 0).sum()):
            return group
        return replace(
            group,
            fault=f"{strays} elements of boundary group {group} are not the side of any cell; embed them in "
            "the mesh, and put every meshed surface or volume in a physical group",
        )

    def _of_nodes(self, given: RawSet) -> PhysicalGroup:
        """The outer sides that have all their corners in the set; inner ones too, if those leave some out."""
        vertices = self._renumbered[given.members]
        vertices = distinct(vertices[vertices >= 0])
        starts, ends = np.searchsorted(self._rows[:, 0], [vertices, vertices + 1])
        near = ranges(starts, ends - starts)
        near = near[np.isin(self._rows[near], vertices).all(axis=1)]
        for is_kept in (self._counts[near] == 1, self._counts[near] > 0):
            facets = self._rows[near[is_kept]]
            if len(facets) and len(distinct(facets)) == len(vertices):
                return PhysicalGroup(given.name, given.number, facets)
        group = PhysicalGroup(given.name, given.number, facets)
        return replace(
            group, fault=f"the node set {group} is no boundary: its nodes do not make whole sides of cells"
        )


def regions(raw: RawMesh, cells_of_element: Integers) -> list[PhysicalGroup]:
    return [
        PhysicalGroup(each.name, each.number, distinct(cells_of_element[each.members]), each.fault)
        for each in merged_sets(raw, raw.dimension)
    ]


def merged_sets(raw: RawMesh, dimension: int) -> Iterator[RawSet]:
    """One for each group that has elements of this dimension: by rising number, and then those without."""
    is_wanted = np.zeros(raw.element_count, bool)
    for numbers, _ in raw.numbered_blocks(dimension):
        is_wanted[numbers] = True
    parts: dict[tuple[str | None, int | None], list[RawSet]] = {}
    for each in raw.element_sets:
        if len(members := each.members[is_wanted[each.members]]):
            name = each.name if each.number is None else each.name or raw.names.get((dimension, each.number))
            parts.setdefault((name, each.number), []).append(each._replace(members=members))
    for name, number in sorted(parts, key=lambda key: (key[1] is None, key[1] or 0)):
        alike = parts[name, number]
        fault = next((each.fault for each in alike if each.fault), None)
        yield RawSet(name, number, np.concatenate([each.members for each in alike]), fault)
