"""XDMF meshes as meshio and DOLFINx write them."""

from functools import reduce
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, parse

import numpy as np

from pdebench.core.arrays import Integers
from pdebench.core.errors import InputError
from pdebench.mesh.files.formats.meshio_meshes import from_meshio
from pdebench.mesh.files.joining import joined
from pdebench.mesh.files.raw import RawMesh

_FACET_FILES = ("{}_facets", "{}_facet", "{}_boundaries", "facet_{}")
#: What the FEniCS tutorials call the companion of mesh.xdmf
_TUTORIAL_FACET_FILES = ("mt", "mf")


def facets_beside(path: Path) -> Path | None:
    stems = [pattern.format(path.stem) for pattern in _FACET_FILES]
    stems += _TUTORIAL_FACET_FILES if path.stem == "mesh" else ()
    return next((other for other in map(path.with_stem, stems) if other.exists()), None)


def read_xdmf(path: Path) -> RawMesh:
    root = parse(path).getroot()
    for item in root.findall(".//Grid/*/DataItem[@Reference='XML']"):  # as PETSc's are; meshio fails on them
        if (meant := root.find((item.text or "").strip().removeprefix("/Xdmf/"))) is not None:
            item.attrib, item.text = meant.attrib, meant.text
    # A mesh that moves is written again at each step of a series.
    series = root.findall(".//Grid[@CollectionType='Temporal']")
    later = {grid for each in series for step in each.findall("Grid")[1:] for grid in step.iter("Grid")}
    grids = [grid for grid in root.iter("Grid") if grid.find("Topology") is not None and grid not in later]
    geometry = next((found for grid in grids for found in grid.findall("Geometry[DataItem]")), None)
    if geometry is None:
        raise InputError("it has no grid with a topology and a geometry")
    # meshio reads one grid a file, but DOLFINx writes one for each set of tags, on the first grid's points.
    return reduce(joined, (_read_grid(path, _document(grid, geometry)) for grid in grids))


def _read_grid(path: Path, document: Element) -> RawMesh:
    from meshio.xdmf.main import XdmfReader

    reader, grid = XdmfReader(path), document[0][0]
    if (mixed := grid.find("Topology[@TopologyType='Mixed']")) is None:
        return from_meshio(reader.read_xdmf3(document))
    # meshio writes points and cells of second order into such a list, but cannot read them from it.
    blocks, arrays = _mixed_cells(reader._read_data_item(mixed[0]).ravel()), grid.findall("Attribute")
    for item in (mixed, *arrays):
        grid.remove(item)
    mesh, ends = reader.read_xdmf3(document), np.cumsum([len(block) for block in blocks])
    mesh.cells = blocks
    for item in arrays:
        mesh.cell_data[item.attrib["Name"]] = np.split(reader._read_data_item(item[0]), ends[:-1])
    return from_meshio(mesh)


def _mixed_cells(numbers: Integers) -> list[Any]:
    """Each is its type and then its nodes. Points, lines and polygons have their number between."""
    from meshio import CellBlock
    from meshio._common import num_nodes_per_cell
    from meshio.xdmf.common import xdmf_idx_to_meshio_type

    blocks, start, items = [], 0, numbers.tolist()
    while start < len(items):
        kind = "polygon" if items[start] == 3 else xdmf_idx_to_meshio_type[items[start]]
        head = items[start : start + (2 if items[start] <= 3 else 1)]
        width = len(head) + max(head[1] if len(head) == 2 else num_nodes_per_cell[kind], 1)
        stop = start + width
        while items[stop : stop + len(head)] == head:
            stop += width
        blocks.append(CellBlock(kind, numbers[start:stop].reshape(-1, width)[:, len(head) :]))
        start = stop
    return blocks


def _document(grid: Element, shared_geometry: Element) -> Element:
    """An XDMF document of this grid's mesh and cell data alone."""
    root = Element("Xdmf")
    alone = SubElement(SubElement(root, "Domain"), "Grid")
    alone.extend(grid.findall("Geometry[DataItem]") or [shared_geometry])
    alone.extend(grid.findall("Topology") + grid.findall("Attribute[@Center='Cell']"))
    alone.extend(item for item in grid.findall("Information") if (item.text or "").strip())
    for topology in alone.findall("Topology"):
        kind = topology.attrib.pop("Type", None) or topology.attrib["TopologyType"]
        topology.set("TopologyType", kind.capitalize())  # DOLFINx writes PolyLine, which meshio does not know
    return root
