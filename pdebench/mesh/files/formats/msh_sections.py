"""The nodes, elements and entities in the sections of a Gmsh file, for versions 2 and 4."""

import struct
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.mesh.files.raw import Elements

#: Elements by the numbers of their nodes, with their (k,) physical tags
Blocks = list[tuple[Elements, Integers]]

#: By shape, the number of nodes of each of Gmsh's types of element
_NODES = {
    "point": {15: 1},
    "interval": {1: 2, 8: 3, 26: 4, 27: 5, 28: 6},
    "triangle": {2: 3, 9: 6, 20: 9, 21: 10, 22: 12, 23: 15, 24: 15, 25: 21},
    "quadrilateral": {3: 4, 16: 8, 10: 9, 36: 16, 37: 25, 38: 36},
    "tetrahedron": {4: 4, 11: 10, 29: 20, 30: 35, 31: 56},
    "hexahedron": {5: 8, 17: 20, 12: 27, 92: 64, 93: 125},
    "prism": {6: 6, 18: 15, 13: 18},
    "pyramid": {7: 5, 19: 13, 14: 14},
}
_TYPES = {kind: (shape, count) for shape, counts in _NODES.items() for kind, count in counts.items()}


class SectionNumbers:
    """The numbers in one section, taken in order."""

    def __init__(self, body: bytes, binary: bool, size_bytes: int) -> None:
        self._binary = binary
        self._items = np.frombuffer(body, np.uint8) if binary else np.fromstring(body, sep=" ")
        self._size_type = f"<i{size_bytes}"

    def _take(self, count: int, binary_type: str) -> np.ndarray:
        length = int(count) * (np.dtype(binary_type).itemsize if self._binary else 1)
        if not 0 <= length <= len(self._items):
            raise ValueError("a section holds fewer numbers than it declares")
        taken, self._items = self._items[:length], self._items[length:]
        return taken.view(binary_type) if self._binary else taken

    def ints(self, count: int) -> Integers:
        return self._take(count, "<i4").astype(np.int64)

    def sizes(self, count: int) -> Integers:
        return self._take(count, self._size_type).astype(np.int64)

    def doubles(self, count: int) -> Floats:
        return self._take(count, "<f8")

    def counted_ints(self) -> Integers:
        return self.ints(self.sizes(1)[0])


def _shape_and_nodes(element_type: int) -> tuple[str, int]:
    if element_type not in _TYPES:
        raise InputError(
            f"unsupported cell type: it has elements of Gmsh type {element_type}; mesh with cells of first "
            "or second order"
        )
    return _TYPES[element_type]


def parametric_nodes_2(body: bytes, binary: bool) -> tuple[Integers, Floats]:
    """After each point come its entity's dimension and tag, and its parameters on a curve or a surface."""
    count, _, rest = body.partition(b"\n")
    if binary:
        rows, position, record = [], 0, struct.Struct("<i3d2i")
        for _ in range(int(count)):
            *row, dimension, _ = record.unpack_from(rest, position)
            rows.append(row)
            position += record.size + 8 * (dimension % 3)
    else:
        rows = [line.split()[:4] for line in rest.splitlines() if line.strip()]
    table = np.array(rows, float).reshape(int(count), 4)
    return table[:, 0].astype(np.int64), table[:, 1:]


def nodes_2(body: bytes, binary: bool) -> tuple[Integers, Floats]:
    count, _, rest = body.partition(b"\n")
    if binary:
        records = np.frombuffer(rest, [("number", "<i4"), ("point", "<f8", 3)], int(count))
        return records["number"], records["point"]
    table = np.fromstring(rest, sep=" ").reshape(int(count), 4)
    return table[:, 0].astype(np.int64), table[:, 1:]


def elements_2(body: bytes, binary: bool) -> Blocks:
    count, _, rest = body.partition(b"\n")
    values = np.frombuffer(rest, "<i4", len(rest) // 4) if binary else np.fromstring(rest, np.int64, sep=" ")
    items = values.data  # indexing a memoryview is several times faster than indexing an array
    first_tags: dict[tuple[int, int], list[int]] = defaultdict(list)
    position, remaining = 0, int(count)
    while remaining > 0:
        # Binary: type, repeats, tag count, then each element's number. Text: number, type, tag count.
        kind, repeats = (items[position], items[position + 1]) if binary else (items[position + 1], 1)
        tags = items[position + 2]
        width, first = tags + _shape_and_nodes(kind)[1] + binary, position + 3 + binary
        position += 3 + repeats * width
        if repeats < 1 or tags < 0 or position > len(items):
            raise ValueError("$Elements holds fewer numbers than it declares")
        first_tags[kind, tags] += range(first, position, width)
        remaining -= repeats
    blocks: Blocks = []
    for (kind, tags), starts in first_tags.items():
        shape, size = _TYPES[kind]
        nodes = values[np.add.outer(starts, tags + np.arange(size))]
        blocks.append((Elements(shape, nodes), values[starts] * (tags > 0)))
    return blocks


def entity_groups(
    section: SectionNumbers, is_old: bool, are_parts: bool = False
) -> dict[tuple[int, int], list[int]]:
    groups = {}
    if are_parts:
        section.ints(2 * section.sizes(2)[1])  # ghosts
    for dimension, count in enumerate(section.sizes(4)):
        for _ in range(count):
            (entity,), parent_dimension = section.ints(1), dimension
            if are_parts:
                parent_dimension = section.ints(2)[0]
                section.counted_ints()  # partitions
            section.doubles(6 if dimension or is_old else 3)  # bounding box
            tags = section.counted_ints().tolist()
            # A cut between two partitions has the tags of what it cuts.
            groups[dimension, entity] = tags if parent_dimension == dimension else []
            if dimension:
                section.counted_ints()  # bounding entities
    return groups


def _block_heads(section: SectionNumbers, is_old: bool) -> Iterator[tuple[int, int, int, int]]:
    """Before each block of nodes or elements: its entity's dimension and tag, its kind and its size."""
    for _ in range(section.sizes(2 if is_old else 4)[0]):
        dimension, entity, kind = section.ints(3)[[1, 0, 2] if is_old else slice(None)]
        yield dimension, entity, kind, section.sizes(1)[0]


def nodes_4(section: SectionNumbers, is_old: bool) -> tuple[Integers, Floats]:
    numbers, points = list[Integers](), []
    for dimension, _, parametric, count in _block_heads(section, is_old):
        width = 3 + dimension * parametric
        if is_old:
            table = section.doubles(count * (1 + width)).reshape(count, 1 + width)
            numbers.append(table[:, 0].astype(np.int64))
            points.append(table[:, 1:4])
        else:
            numbers.append(section.sizes(count))
            points.append(section.doubles(count * width).reshape(count, width)[:, :3])
    return np.concatenate(numbers), np.concatenate(points)


def elements_4(section: SectionNumbers, groups: dict[tuple[int, int], list[int]], is_old: bool) -> Blocks:
    blocks: Blocks = []
    for dimension, entity, kind, count in _block_heads(section, is_old):
        shape, size = _shape_and_nodes(kind)
        block = Elements(shape, section.sizes(count * (1 + size)).reshape(count, 1 + size)[:, 1:])
        blocks += [(block, np.full(count, number)) for number in groups.get((dimension, entity)) or [0]]
    return blocks
