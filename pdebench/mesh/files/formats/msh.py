"""Gmsh's MSH 2.2, 4.0 and 4.1, text and binary.

meshio is not used here because it fails on files that Gmsh writes: it keeps only the first numbered group of
an entity, and rejects both Mesh.SaveAll with groups and binary 2.2 files whose node numbers have gaps.
"""

import codecs
import re
from pathlib import Path

import numpy as np

from pdebench.core.arrays import Integers
from pdebench.core.errors import InputError
from pdebench.mesh.files.formats.msh_sections import (
    SectionNumbers,
    elements_2,
    elements_4,
    entity_groups,
    nodes_2,
    nodes_4,
    parametric_nodes_2,
)
from pdebench.mesh.files.raw import Elements, RawMesh, sets_by_tag

_SECTION_START = re.compile(rb"^\$(\w+)[ \t]*\r?\n", re.MULTILINE)
_NAME = re.compile(r'^\s*(\d)\s+(-?\d+)\s+"(.*)"', re.MULTILINE)


def read_msh(path: Path) -> RawMesh:
    sections = _sections(path.read_bytes().removeprefix(codecs.BOM_UTF8))
    for name in ("MeshFormat", "ParametricNodes" if "ParametricNodes" in sections else "Nodes", "Elements"):
        if name not in sections:
            raise InputError(f"it has no ${name} section, so it is not a whole Gmsh mesh")
    version, file_type, size_bytes = (float(word) for word in sections["MeshFormat"].split()[:3])
    binary = file_type == 1
    if sections.get("Nodes", b"-").strip() in (b"", b"0"):
        raise InputError("it has no nodes")

    def section(name: str) -> SectionNumbers:
        return SectionNumbers(sections[name], binary, int(size_bytes))

    if 2 <= version < 3:
        read_nodes = nodes_2 if "Nodes" in sections else parametric_nodes_2
        numbers, points = read_nodes(sections.get("Nodes") or sections["ParametricNodes"], binary)
        blocks = elements_2(sections["Elements"], binary)
    elif version == 4.1 or (version == 4 and not binary and "PartitionedEntities" not in sections):
        is_old = version == 4
        groups = entity_groups(section("Entities"), is_old) if "Entities" in sections else {}
        if "PartitionedEntities" in sections:
            groups |= entity_groups(section("PartitionedEntities"), is_old, are_parts=True)
        numbers, points = nodes_4(section("Nodes"), is_old)
        blocks = elements_4(section("Elements"), groups, is_old)
    else:
        raise InputError(f"it is {'binary ' * binary}MSH {version:.1f}; save it as MSH 2.2 or 4.1")
    names = _NAME.findall(sections.get("PhysicalNames", b"").decode(errors="replace"))
    raw = RawMesh(points, _by_index([block for block, _ in blocks], numbers))
    raw.names = {(int(dimension), int(number)): name for dimension, number, name in names}
    _add_groups(raw, [tags for _, tags in blocks if len(tags)], signs_count=version < 3)
    return raw


def _add_groups(raw: RawMesh, tags: list[Integers], signs_count: bool) -> None:
    """To Gmsh, a negative tag only reverses an element, and 0 is no group. Converters may mean them."""
    signs_count &= any(own.any() for own in tags)
    dimension = raw.dimension
    for (members, block), own in zip(raw.numbered_blocks(), tags, strict=True):
        raw.element_sets += sets_by_tag(members[own != 0], np.abs(own[own != 0]))
        if signs_count:
            # A cell in two regions would be refused.
            literal = own == 0 if block.dimension == dimension else own <= 0
            raw.element_sets += sets_by_tag(members[literal], own[literal])


def _sections(data: bytes) -> dict[str, bytes]:
    sections: dict[str, bytes] = {}
    position = 0
    while start := _SECTION_START.search(data, position):
        name = start[1].decode()
        end = data.find(b"$End" + start[1], start.end())
        if end < 0:
            raise InputError(f"it is truncated: ${name} has no $End{name}")
        sections[name] = data[start.end() : end]
        position = end + 1
    return sections


def _by_index(blocks: list[Elements], numbers: Integers) -> list[Elements]:
    """Replace node numbers, which may be any, by positions in the file."""
    order = np.argsort(numbers)
    rising = numbers[order]
    if (repeated := rising[1:][rising[1:] == rising[:-1]]).size:
        raise InputError(f"node {repeated[0]} is defined twice")
    indexed = []
    for shape, nodes, _ in blocks:
        places = np.searchsorted(rising, nodes).clip(max=len(rising) - 1)
        if (missing := nodes[rising[places] != nodes]).size:
            raise InputError(f"an element uses node {missing[0]}, which is not defined")
        indexed.append(Elements(shape, order[places]))
    return indexed
