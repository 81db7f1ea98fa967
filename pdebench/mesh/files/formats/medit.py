"""Medit's text, which meshio is given in its plainest form.

It wants each count on a line of its own, refuses sections that Mmg and FreeFEM add, and rounds the points of
version 1 to single precision.
"""

import re
from pathlib import Path

from pdebench.core.errors import InputError
from pdebench.mesh.files.formats.meshio_meshes import call_meshio, call_meshio_on, from_meshio
from pdebench.mesh.files.raw import RawMesh

_ELEMENTS = "Edges|Triangles|Quadrilaterals|Tetrahedra|Prisms|Pyramids|Hexah?edra"


def read_medit(path: Path) -> RawMesh:
    if path.suffix.lower() == ".meshb":
        return from_meshio(call_meshio(path, "medit"))
    text = re.sub(r'#.*|".*"', "", path.read_text("utf-8-sig", errors="replace"))
    words = re.split(r"(?m)^[ \t]*([A-Za-z]\w*)", text)
    if "MeshVersionFormatted" not in words:
        raise InputError("it is not in Medit's format; if it is in MFEM's, save it as VTK")
    lines = ["MeshVersionFormatted 2"]
    for keyword, numbers in zip(words[1::2], words[2::2], strict=True):
        if re.fullmatch(rf"({_ELEMENTS})[PQ]\d", keyword):
            raise InputError(f"unsupported cell type: it has {keyword}; save it in another format")
        if re.fullmatch(f"Dimension|Vertices|{_ELEMENTS}", keyword):
            lines += [keyword, *numbers.split(maxsplit=1)]
    return from_meshio(call_meshio_on("\n".join(lines).encode(), "medit"))
