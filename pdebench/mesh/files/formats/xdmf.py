"""XDMF meshes as meshio and DOLFINx write them."""

from functools import reduce
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, parse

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
    from meshio.xdmf.main import XdmfReader

    grids = [grid for grid in parse(path).iter("Grid") if grid.find("Topology") is not None]
    geometry = next((found for grid in grids for found in grid.findall("Geometry[DataItem]")), None)
    if geometry is None:
        raise InputError("it has no grid with a topology and a geometry")
    # meshio reads one grid a file, but DOLFINx writes one for each set of tags, on the first grid's points.
    return reduce(
        joined, (from_meshio(XdmfReader(path).read_xdmf3(_document(grid, geometry))) for grid in grids)
    )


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
