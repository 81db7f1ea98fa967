"""XDMF meshes as meshio and DOLFINx write them, with facet tags in the same file or one beside it."""

from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, parse

import numpy as np

from pdebench.core.arrays import Integers
from pdebench.core.errors import InputError
from pdebench.pde.mesh_files.data import RawMesh, unsupported_cells
from pdebench.pde.mesh_files.tidy import row_labels

_SIMPLICES = ("vertex", "line", "triangle", "tetra")
_FACET_FILES = ("{}_facets", "{}_facet", "{}_boundaries", "facet_{}")
#: What the FEniCS tutorials call the companion of mesh.xdmf
_TUTORIAL_FACET_FILES = ("mt", "mf")


def read_xdmf(path: Path) -> RawMesh:
    mesh = _read_file(path)
    if len({nodes.shape[1] for nodes, groups in mesh.blocks} - {1}) > 1:
        return mesh
    stems = [pattern.format(path.stem) for pattern in _FACET_FILES]
    stems += _TUTORIAL_FACET_FILES if path.stem == "mesh" else ()
    companion = next((other for other in map(path.with_stem, stems) if other.exists()), None)
    return _joined(mesh, _read_file(companion)) if companion else mesh


def _read_file(path: Path) -> RawMesh:
    from meshio.xdmf.main import XdmfReader

    grids = [grid for grid in parse(path).iter("Grid") if grid.find("Topology") is not None]
    geometry = next((found for grid in grids for found in grid.findall("Geometry[DataItem]")), None)
    if geometry is None:
        raise InputError("it has no grid with a topology and a geometry")
    # meshio reads one grid a file, but DOLFINx writes one for each set of tags, on the first grid's points.
    parts = [XdmfReader(path).read_xdmf3(_document(grid, geometry)) for grid in grids]
    meshes = [_raw(part) for part in parts]
    mesh = meshes[0]
    for other in meshes[1:]:
        mesh = _joined(mesh, other)
    return mesh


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


def _raw(mesh: Any) -> RawMesh:
    for block in mesh.cells:
        if block.type not in _SIMPLICES:
            raise unsupported_cells(f"{block.type} cells")
    nodes = [
        block.data.astype(np.int64).reshape(-1, _SIMPLICES.index(block.type) + 1) for block in mesh.cells
    ]
    if any(block.size and not 0 <= block.min() <= block.max() < len(mesh.points) for block in nodes):
        raise InputError("a cell uses a point that is not defined")
    groups = _tags(mesh.cell_data) or [np.zeros(len(block), dtype=int) for block in nodes]
    names = {(int(dim), int(number)): name for name, (number, dim) in mesh.field_data.items()}
    points = np.pad(mesh.points.astype(float), [(0, 0), (0, 3 - mesh.points.shape[1])])
    return RawMesh(points, list(zip(nodes, groups, strict=True)), names)


def _tags(cell_data: dict[str, list[np.ndarray]]) -> list[Integers] | None:
    """The cell array that holds group numbers: Gmsh's physical tags, or else the first of whole numbers."""
    for name in sorted(cell_data, key=lambda name: name != "gmsh:physical"):
        arrays = cell_data[name]
        whole = all(values.size == len(values) and (values == np.round(values)).all() for values in arrays)
        if whole and name != "gmsh:geometrical":
            # Writers mark untagged entities with 0, -1 or the largest unsigned integer.
            return [values.ravel().astype(np.int64).clip(min=0) for values in arrays]
    return None


def _joined(mesh: RawMesh, other: RawMesh) -> RawMesh:
    """Add the elements of `other`, whose points are matched by their coordinates."""
    points, blocks = mesh.points, other.blocks
    if not np.array_equal(points, other.points):
        points = np.concatenate([mesh.points, other.points])
        labels, first = row_labels(points)
        blocks = [(first[labels[len(mesh.points) + nodes]], groups) for nodes, groups in blocks]
    return RawMesh(points, mesh.blocks + blocks, mesh.names | other.names)
