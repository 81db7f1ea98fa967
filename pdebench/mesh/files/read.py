"""Reading a mesh and the file of its facets, and naming the file in each error."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pdebench.core.errors import InputError
from pdebench.core.paths import user_path
from pdebench.core.wording import option
from pdebench.mesh.files.data import MeshData
from pdebench.mesh.files.formats.by_suffix import format_of, read_raw
from pdebench.mesh.files.formats.fenics_xml import holds_only_tags, read_fenics_tags
from pdebench.mesh.files.formats.xdmf import facets_beside
from pdebench.mesh.files.joining import joined, with_facets
from pdebench.mesh.files.tags import add_tagged_sets
from pdebench.mesh.files.tidy import tidy
from pdebench.parallel.exhaustion import raise_if_out_of_memory
from pdebench.parallel.resources import require_memory

#: Peak memory while reading, for each byte of an MSH file
_BYTES_PER_BYTE = 16


def read_mesh(
    path: str | os.PathLike[str], arrays: tuple[str, ...] = (), facets: str | os.PathLike[str] | None = None
) -> MeshData:
    """Read a mesh, or raise InputError with the reason.

    `arrays` names the cell arrays that hold its groups, and `facets` a file that holds its boundaries.
    """
    path = user_path(path)
    with _reading(path, "mesh"):
        raw, file_format = read_raw(path), format_of(path)
        has_facets = any(raw.numbered_blocks(raw.dimension - 1))
        if file_format == "xdmf" and not (facets or has_facets) and (beside := facets_beside(path)):
            raw = joined(raw, read_raw(beside))
    if facets and raw.dimension > 1:
        with _reading(other := user_path(facets), "facets"):
            raw = with_facets(
                raw, read_fenics_tags(other, raw) if holds_only_tags(other) else read_raw(other)
            )
    try:
        raw.check_sets()
        add_tagged_sets(raw, arrays, path)
        mesh = tidy(raw)
    except InputError as error:
        raise InputError(f"cannot use mesh {path}: {error}") from None
    if mesh.boundaries:
        return mesh
    # Its whole boundary and its sides can still be used, so this waits until a group is asked for.
    missing = f"cannot use mesh {path}: {_no_groups(path, file_format)}"
    return replace(mesh, questions=mesh.questions | {mesh.dimension - 1: missing})


@contextmanager
def _reading(path: Path, what: str) -> Iterator[None]:
    if not path.is_file():
        raise InputError(f"{what} file {path} {'is not a file' if path.exists() else 'does not exist'}")
    try:
        require_memory(_BYTES_PER_BYTE * path.stat().st_size, "reading it", "use a coarser mesh")
        yield
    except (InputError, OSError) as error:
        raise InputError(f"cannot use {what} {path}: {error}") from None
    except Exception as error:  # parsers meet a damaged file with almost any exception
        raise_if_out_of_memory(error)
        raise InputError(
            f"cannot use {what} {path}: it is damaged or in an unknown form ({error!r:.200})"
        ) from None


def _no_groups(path: Path, file_format: str) -> str:
    remedy = f"name the file of its tagged facets with {option('facets')}"
    if file_format == "xdmf":
        remedy += f", or call that {path.stem}_facets{path.suffix}"
    elif file_format == "gmsh":
        remedy = (
            'add groups such as Physical Curve("dirichlet") and Physical Curve("output"), or Physical '
            "Surface in 3D; in MSH 2.2, Mesh.SaveAll erases them"
        )
    return (
        "it has no physical groups on its boundary, so its only boundaries are all and the sides of its "
        f"bounding box, such as left; {remedy}"
    )
