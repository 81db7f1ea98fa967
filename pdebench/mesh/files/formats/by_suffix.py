"""The reader for a file, which is meshio alone unless a format needs more."""

import re
from pathlib import Path

import numpy as np

from pdebench.core.errors import InputError
from pdebench.mesh.files.formats.abaqus import read_abaqus
from pdebench.mesh.files.formats.exodus import read_exodus
from pdebench.mesh.files.formats.fenics_xml import read_fenics_xml
from pdebench.mesh.files.formats.med import read_med
from pdebench.mesh.files.formats.medit import read_medit
from pdebench.mesh.files.formats.meshio_meshes import call_meshio, from_meshio
from pdebench.mesh.files.formats.msh import read_msh
from pdebench.mesh.files.formats.vtk import read_vtk, read_vtu
from pdebench.mesh.files.formats.xdmf import read_xdmf
from pdebench.mesh.files.raw import RawMesh

#: meshio's names for formats: of those that need no look at meshio, and of suffixes that it does not know
_FORMATS = {
    **dict.fromkeys((".msh", ".msh2", ".msh4"), "gmsh"),
    **dict.fromkeys((".xdmf", ".xmf"), "xdmf"),
    **dict.fromkeys((".g", ".gen", ".exii"), "exodus"),
    ".inp": "abaqus",
    ".ucd": "avsucd",
    ".rmed": "med",
    ".xml.gz": "dolfin-xml",
}
#: Formats that have the suffix of another, by how their files begin
_NAMESAKES = {"gmsh": ("ansys", rb"\s*\("), "abaqus": ("avsucd", rb"(\s*#.*\n)*\s*\d+([ \t]+\d+){4}\s")}


def format_of(path: Path) -> str:
    suffixes = ["".join(path.suffixes[-count:]).lower() for count in (2, 1)]
    if known := [_FORMATS[suffix] for suffix in suffixes if suffix in _FORMATS]:
        other, start = _NAMESAKES.get(known[0], (known[0], b""))
        with path.open("rb") as file:
            return other if re.match(start, file.read(4096)) else known[0]
    from meshio import extension_to_filetypes

    if known := [name for suffix in suffixes for name in extension_to_filetypes.get(suffix, ())]:
        return known[0]
    hint = "; mesh it first, with gmsh -2 or gmsh -3" if path.suffix == ".geo" else ""
    raise InputError(
        "its suffix must be that of a format which meshio reads, such as .msh, .xdmf, .vtu, .vtk, .inp, "
        f".med, .exo, .mesh or .xml{hint}"
    )


def read_raw(path: Path) -> RawMesh:
    if not path.stat().st_size:
        raise InputError("it is empty")
    readers = {
        "gmsh": read_msh,
        "xdmf": read_xdmf,
        "abaqus": read_abaqus,
        "exodus": read_exodus,
        "dolfin-xml": read_fenics_xml,
        "med": read_med,
        "medit": read_medit,
        "vtu": read_vtu,
        "vtk": read_vtk,
        "su2": _read_su2,
        "flac3d": _read_flac3d,
    }
    name = format_of(path)
    return readers[name](path) if name in readers else from_meshio(call_meshio(path, name))


def _read_su2(path: Path) -> RawMesh:
    """meshio gives a marker that has a name the number after that of the marker before it."""
    raw, text, number = from_meshio(call_meshio(path, "su2")), path.read_text(errors="replace"), 0
    for name in re.findall(r"MARKER_TAG\s*=\s*(\S+)", text):
        number = int(name) if name.isdecimal() else number + 1
        raw.names |= {} if name.isdecimal() else {(raw.dimension - 1, number): name}
    if raw.element_count != sum(map(int, re.findall(r"(?:NELEM|MARKER_ELEMS)\s*=\s*(\d+)", text))):
        raise InputError("it is truncated: it holds fewer elements than it declares")
    return raw


def _read_flac3d(path: Path) -> RawMesh:
    """meshio calls a group KIND:NAME:SLOT, and counts its members through all blocks."""
    mesh = call_meshio(path, "flac3d")
    starts = np.cumsum([0, *map(len, mesh.cells)])[:-1]
    mesh.cell_data = {}  # the cells' own numbers
    mesh.cell_sets = {
        name: [own[own >= 0] - start for start, own in zip(starts, rows, strict=True)]
        for name, rows in mesh.cell_sets.items()
    }
    raw = from_meshio(mesh)
    raw.element_sets = [
        each._replace(name=str(each.name).partition(":")[2].rpartition(":")[0]) for each in raw.element_sets
    ]
    return raw
