"""Choosing the reader, and naming the file in its errors."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from pdebench.core.errors import InputError
from pdebench.core.paths import user_path
from pdebench.mesh.files.data import MeshData, RawMesh
from pdebench.mesh.files.msh import read_msh
from pdebench.mesh.files.tidy import tidy
from pdebench.mesh.files.xdmf import read_xdmf
from pdebench.mesh.names import WHOLE_BOUNDARY
from pdebench.parallel.resources import require_memory

_READERS: dict[str, Callable[..., RawMesh]] = {
    ".msh": read_msh,
    ".msh2": read_msh,
    ".msh4": read_msh,
    ".xdmf": read_xdmf,
    ".xmf": read_xdmf,
}
#: Peak memory while reading, for each byte of an MSH file
_BYTES_PER_BYTE = 16


def read_mesh(path: str | os.PathLike[str], arrays: tuple[str, ...] = ()) -> MeshData:
    """Read a mesh of triangles or tetrahedra, or raise InputError with the reason.

    `arrays` names the cell arrays of an XDMF file that hold its groups.
    """
    path = user_path(path)
    if not path.is_file():
        raise InputError(f"mesh file {path} {'is not a file' if path.exists() else 'does not exist'}")
    try:
        reader = _READERS.get(path.suffix.lower())
        if reader is None:
            hint = "; mesh it first, with gmsh -2 or gmsh -3" if path.suffix == ".geo" else ""
            raise InputError(f"it must be a Gmsh .msh or an .xdmf file{hint}")
        require_memory(_BYTES_PER_BYTE * path.stat().st_size, "reading it", "use a coarser mesh")
        try:
            raw = read_xdmf(path, arrays) if reader is read_xdmf else reader(path)
        except (InputError, OSError):
            raise
        except Exception as error:  # parsers meet a damaged file with almost any exception
            raise InputError(f"it is damaged or in an unknown form ({error!r})") from None
        mesh = tidy(raw)
    except (InputError, OSError) as error:
        raise InputError(f"cannot use mesh {path}: {error}") from None
    if mesh.boundaries:
        return mesh
    # Its whole boundary can still be used, so this waits until a group is asked for.
    missing = {mesh.points.shape[1] - 1: f"cannot use mesh {path}: {_no_groups(path, reader is read_xdmf)}"}
    return replace(mesh, questions=mesh.questions | missing)


def _no_groups(path: Path, is_xdmf: bool) -> str:
    remedy = (
        f"write tagged facets into it, or into {path.stem}_facets{path.suffix} beside it"
        if is_xdmf
        else 'add groups such as Physical Curve("dirichlet") and Physical Curve("output"), or '
        "Physical Surface in 3D; in MSH 2.2, Mesh.SaveAll erases them"
    )
    return f"it has no physical groups on its boundary, so the only boundary is {WHOLE_BOUNDARY!r}; {remedy}"
