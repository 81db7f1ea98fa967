"""How users name a mesh: N, quad:N, cube:N, hex:N, a file, or auto."""

import os
import re
import sys
from typing import TYPE_CHECKING, Any, Self

from pdebench.core.errors import InputError
from pdebench.core.schema import to_whole

if TYPE_CHECKING:
    from pdebench.mesh.files.data import MeshData

_LIKE_A_FILE = re.compile(r"/|\.[A-Za-z]")
_FILE = r".*?\.[A-Za-z]\w*"
#: The cells of each built-in mesh, by what stands before its N
_BUILT_IN = {"": "triangle", "quad:": "quadrilateral", "cube:": "tetrahedron", "hex:": "hexahedron"}
#: The boundary that every mesh has
WHOLE_BOUNDARY = "all"
#: Stands for the continuous problem: alone, in place of N, or before a list of ever finer meshes
AUTO = "auto"
#: How the name of a mesh that was given in Python begins
GIVEN = "dolfinx:"


class GivenMesh(str):
    """The name of a DOLFINx mesh, which carries a copy of it."""

    data: "MeshData"

    def __new__(cls, data: "MeshData") -> Self:
        name = super().__new__(cls, f"{GIVEN}{data.digest[:12]}")
        name.data = data
        return name

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.data,)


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
        if names and split_arrays(_split_facets(names[-1])[-1])[1] and not _LIKE_A_FILE.search(item):
            names[-1] += f",{item}"
        else:
            names.append(item)
    return names


def split_arrays(mesh: str) -> tuple[str, tuple[str, ...]]:
    """part.vtu:a,b -> the file, and the names of the arrays that hold its groups."""
    match = re.fullmatch(r"(.*?\.xd?mf):(.+)", mesh, re.IGNORECASE) or re.fullmatch(
        rf"({_FILE}):([^/]+)", mesh
    )
    if not match or os.path.isfile(mesh):
        return mesh, ()
    return match[1], tuple(name.strip() for name in match[2].split(","))


def _split_facets(mesh: str) -> list[str]:
    """part.xdmf+walls.xdmf -> the file of the cells and that of the facets. Any other name stays whole."""
    match = re.fullmatch(rf"({_FILE}(?::[^/+]+)?)\+({_FILE}(?::.+)?)", mesh)
    return [match[1], match[2]] if match and not os.path.isfile(mesh) else [mesh]


def files_of(mesh: str) -> tuple[str, tuple[str, ...], str | None]:
    """The file that a name stands for, the arrays that hold its groups, and any file of its facets."""
    (path, arrays), *others = map(split_arrays, _split_facets(mesh))
    return (path, arrays + others[0][1], others[0][0]) if others else (path, arrays, None)


def with_facets_named(mesh: Any, facets: Any) -> Any:
    """A mesh and any facets as one name, so that the facets go wherever that goes, and nowhere else."""
    if isinstance(mesh := _copied(mesh, facets), GivenMesh) or facets is None:
        return mesh
    if not isinstance(facets, str | os.PathLike) or not re.fullmatch(rf"{_FILE}(:.+)?", os.fsdecode(facets)):
        raise ValueError("facets should be a mesh file, or the MeshTags of a DOLFINx mesh")
    name = os.fspath(mesh) if isinstance(mesh, os.PathLike) else mesh
    if not (isinstance(name, str) and re.fullmatch(rf"{_FILE}(:.+)?", name)) or is_auto(name):
        raise ValueError("facets goes with one mesh file; in a list of meshes, write each as MESH+FACETS")
    if len(_split_facets(name)) > 1:
        raise ValueError(f"facets cannot be given, because the mesh {name} names its own")
    return f"{name}+{os.fspath(facets)}"


def _copied(value: Any, facets: Any = None) -> Any:
    """A DOLFINx mesh, or one followed by its tags, as a GivenMesh. Anything else stays, and loads nothing."""
    parts = value if isinstance(value, tuple | list) and value else [value]
    if not isinstance(parts[0], getattr(sys.modules.get("dolfinx.mesh"), "Mesh", ())):
        return value
    from pdebench.mesh.from_dolfinx import copied_mesh

    try:
        return GivenMesh(copied_mesh(*parts, facets))
    except InputError as error:
        raise ValueError(f"cannot use the DOLFINx mesh: {error}") from None


def _plainest(mesh: str) -> str:
    """One spelling for l.msh, ./l.msh and a/../l.msh, so that they name one run."""
    if len(files := _split_facets(mesh)) > 1:
        return "+".join(map(_plainest, files))
    path = split_arrays(mesh)[0]
    plain = os.path.normpath(path) if os.path.isabs(path) else os.path.relpath(path)
    # After a symbolic link, .. leads elsewhere.
    same = os.path.realpath(plain) == os.path.realpath(path)
    return plain + mesh[len(path) :] if same and _LIKE_A_FILE.search(plain) else mesh


def mesh_name(value: Any) -> int | str:
    if isinstance(value := _copied(value), GivenMesh):
        return value
    if isinstance(value, os.PathLike):
        return _plainest(os.fspath(value))
    prefix = _prefix(value)
    if isinstance(value, str) and auto_cells(value.lower()):
        return value.lower()
    if isinstance(value, str) and re.fullmatch(rf"{GIVEN}\w+", value):
        raise ValueError("should be the DOLFINx mesh itself, from the Python code that made it")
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
            "for a whole N of at least 2 or auto, or a mesh file"
        )
    return built_in_name(_BUILT_IN[prefix], size)
