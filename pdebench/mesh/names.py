"""How users name a mesh: N, quad:N, cube:N, hex:N, a file, or auto."""

import os
import re
from typing import Any

from pdebench.core.schema import to_whole

_LIKE_A_FILE = re.compile(r"/|\.[A-Za-z]")
#: The cells of each built-in mesh, by what stands before its N
_BUILT_IN = {"": "triangle", "quad:": "quadrilateral", "cube:": "tetrahedron", "hex:": "hexahedron"}
#: The boundary that every mesh has
WHOLE_BOUNDARY = "all"
#: Stands for the continuous problem: alone, in place of N, or before a list of ever finer meshes
AUTO = "auto"


def _prefix(mesh: object) -> str:
    text = mesh.lower() if isinstance(mesh, str) else ""
    return max((prefix for prefix in _BUILT_IN if text.startswith(prefix)), key=len)


def built_in(mesh: int | str) -> tuple[str, int] | None:
    """The cell type and divisions that a checked name stands for, or None if it names a file."""
    prefix = _prefix(mesh)
    size = str(mesh)[len(prefix) :]
    return (_BUILT_IN[prefix], int(size)) if isinstance(mesh, int) or (prefix and size.isdecimal()) else None


def built_in_name(cell_type: str, divisions: int) -> int | str:
    prefix = next(prefix for prefix, cells in _BUILT_IN.items() if cells == cell_type)
    return f"{prefix}{divisions}" if prefix else divisions


def auto_cells(mesh: object) -> str | None:
    """The cell type, if a checked name is auto, quad:auto, cube:auto or hex:auto."""
    return _BUILT_IN[_prefix(mesh)] if mesh == _prefix(mesh) + AUTO else None


def auto_list(mesh: object) -> list[int | str]:
    """The meshes of a name such as auto:coarse.msh,fine.msh. Any other name has none."""
    is_list = isinstance(mesh, str) and mesh.lower().startswith(f"{AUTO}:")
    return [mesh_name(name) for name in split_meshes(str(mesh)[len(AUTO) + 1 :])] if is_list else []


def is_auto(mesh: object) -> bool:
    return bool(auto_cells(mesh) or auto_list(mesh))


def split_meshes(text: str) -> list[str]:
    """At the commas, but for those between a file's arrays."""
    names: list[str] = []
    for item in (item.strip() for item in text.split(",")):
        if names and split_arrays(names[-1])[1] and not _LIKE_A_FILE.search(item):
            names[-1] += f",{item}"
        else:
            names.append(item)
    return names


def split_arrays(mesh: str) -> tuple[str, tuple[str, ...]]:
    """part.xdmf:a,b -> the file, and the names of the arrays that hold its groups."""
    match = re.fullmatch(r"(.*?\.xd?mf):(.+)", mesh, re.IGNORECASE)
    return (match[1], tuple(name.strip() for name in match[2].split(","))) if match else (mesh, ())


def _plainest(mesh: str) -> str:
    """One spelling for l.msh, ./l.msh and a/../l.msh, so that they name one run."""
    path = split_arrays(mesh)[0]
    plain = os.path.normpath(path) if os.path.isabs(path) else os.path.relpath(path)
    # After a symbolic link, .. leads elsewhere.
    same = os.path.realpath(plain) == os.path.realpath(path)
    return plain + mesh[len(path) :] if same and _LIKE_A_FILE.search(plain) else mesh


def mesh_name(value: Any) -> int | str:
    if isinstance(value, os.PathLike):
        return _plainest(os.fspath(value))
    prefix = _prefix(value)
    if isinstance(value, str) and auto_cells(value.lower()):
        return value.lower()
    if listed := auto_list(value):
        return f"{AUTO}:{','.join(map(str, listed))}"
    if isinstance(value, str) and not prefix and _LIKE_A_FILE.search(value):
        return _plainest(value)
    try:
        size = to_whole(value[len(prefix) :] if prefix else value)
    except ValueError:
        size = 0
    if size < 2:
        raise ValueError(
            "should be N or cube:N (quad:N or hex:N for quadrilaterals or hexahedra), "
            "for a whole N of at least 2 or auto, or a .msh or .xdmf file"
        )
    return built_in_name(_BUILT_IN[prefix], size)
