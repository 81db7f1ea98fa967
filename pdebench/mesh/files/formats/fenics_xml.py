"""The XML of the old FEniCS. meshio reads the mesh, but fails on any tags of facets that lie beside it."""

import gzip
import re
from collections.abc import Iterator
from glob import escape
from pathlib import Path
from typing import IO
from xml.etree.ElementTree import Element, iterparse

import numpy as np

from pdebench.core.arrays import Integers
from pdebench.core.errors import InputError
from pdebench.mesh.files.formats.meshio_meshes import call_meshio_on, from_meshio
from pdebench.mesh.files.raw import Elements, RawMesh
from pdebench.mesh.node_tables import row_labels
from pdebench.mesh.shapes import SIDE_SHAPES, sides

_SUFFIXES = (".xml", ".xml.gz")


def read_fenics_xml(path: Path) -> RawMesh:
    """With the tags in the file itself, and those in the files NAME_*.xml beside it."""
    if _first_tag(path) != "mesh":
        raise InputError("it holds no FEniCS mesh")
    with _opened(path) as source:
        text, has_tags = re.subn(rb"(?s)<domains>.*</domains>", b"", source.read())
    if not re.search(rb"celltype=.(triangle|tetrahedron)", text):
        raise InputError("unsupported cell type: a FEniCS mesh must have triangles or tetrahedra")
    raw = from_meshio(call_meshio_on(text, "dolfin-xml"))
    stem = _stem(path)
    beside = sorted(other for end in _SUFFIXES for other in path.parent.glob(f"{escape(stem)}_*{end}"))
    kinds = {other: _first_tag(other) for other in beside}
    other_meshes = tuple(f"{_stem(other)}_" for other in beside if kinds[other] == "mesh")
    cells = raw.blocks[0]
    raw.blocks += _tagged(path, "domains", cells) if has_tags else []
    for other in beside:
        if kinds[other] in ("mesh_function", "mesh_value_collection") and not other.name.startswith(
            other_meshes
        ):
            raw.blocks += _tagged(other, _stem(other).removeprefix(f"{stem}_"), cells)
    return raw


def holds_only_tags(path: Path) -> bool:
    return path.name.lower().endswith(_SUFFIXES) and _first_tag(path) != "mesh"


def read_fenics_tags(path: Path, mesh: RawMesh) -> RawMesh:
    """Such a file has no points, and means nothing without its mesh."""
    cells = next(mesh.numbered_blocks(mesh.dimension))[1]
    return RawMesh(mesh.points, list(_tagged(path, _stem(path), cells)))


def _stem(path: Path) -> str:
    return path.name[: path.name.lower().rindex(".xml")]


def _opened(path: Path) -> IO[bytes] | gzip.GzipFile:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def _first_tag(path: Path) -> str | None:
    with _opened(path) as file:
        return next((node.tag for _, node in iterparse(file, ("start",)) if node.tag != "dolfin"), None)


def _tagged(path: Path, name: str, cells: Elements) -> Iterator[Elements]:
    """Each list of whole numbers on these cells or their facets."""
    with _opened(path) as file:
        lists = [
            node for _, node in iterparse(file) if node.tag in ("mesh_function", "mesh_value_collection")
        ]
    # FEniCS sorts each cell's vertices, and numbers a side as the vertex that it lacks.
    facets = np.sort(cells.nodes)[:, sides(cells.shape)]
    for node in lists:
        dimension = int(node.get("dim", -1))
        if node.get("type") not in ("int", "uint", "size_t", "bool") or dimension < cells.dimension - 1:
            continue
        is_listed, values = node.tag == "mesh_value_collection", _column(node, "value")
        rows = _column(node, "cell_index" if is_listed else "index")
        if dimension < cells.dimension:
            own = (
                facets[rows, _column(node, "local_entity")] if is_listed else _numbered(facets, rows, values)
            )
            yield Elements(SIDE_SHAPES[cells.dimension], own, {name: values[: len(own)]})
        elif is_listed or len(rows) == len(cells.nodes):
            yield Elements(cells.shape, cells.nodes[rows], {name: values})


def _column(node: Element, key: str) -> Integers:
    """The largest unsigned number, which marks what has no tag, becomes -1."""
    words = (child.attrib[key].replace("true", "1").replace("false", "0") for child in node)
    numbers = (int(word.rpartition("(")[2].rstrip(")")) for word in words)  # meshio writes np.int64(1)
    return np.fromiter((number % 2**64 for number in numbers), np.uint64).astype(np.int64)


def _numbered(facets: Integers, rows: Integers, values: Integers) -> Integers:
    """The facets with these numbers, which the file does not explain.

    Early releases numbered facets as they met them, and later ones by their vertices. The wrong way scatters
    the tags, so the right one is that which gives the most inner facets one value.
    """
    listed = facets.reshape(-1, facets.shape[2])
    labels, first = row_labels(listed)
    if len(rows) != len(first):
        return listed[:0]
    is_inner, ways = np.bincount(labels) > 1, (rows, np.argsort(first)[rows])
    alike = [np.unique(values[is_inner[way]], return_counts=True)[1].max(initial=0) for way in ways]
    return listed[first[ways[int(alike[1] > alike[0])]]]
