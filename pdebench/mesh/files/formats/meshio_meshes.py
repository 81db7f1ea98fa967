"""meshio's one call, and what it returns as a RawMesh."""

import io
import re
import tempfile
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from pdebench.core.arrays import Integers
from pdebench.core.errors import InputError
from pdebench.mesh.files.raw import Elements, RawMesh, RawSet, in_space

#: By how meshio's name for a type of cell begins
_SHAPES = {
    "empty": "point",
    "vertex": "point",
    "line": "interval",
    "curve": "interval",
    "triangle": "triangle",
    "quad": "quadrilateral",
    "polygon": "polygon",
    "tetra": "tetrahedron",
    "hexahedron": "hexahedron",
    "wedge": "prism",
    "pyramid": "pyramid",
    "polyhedron": "polyhedron",
}
_POLYGONS = {3: "triangle", 4: "quadrilateral"}
#: VTK's poly-vertices and poly-lines, which cannot be cells
_HARMLESS_TYPES = {"2", "4"}

#: The readers of these formats wait for ever at the end of a file that is cut short. Whether each takes text.
_WAITING = {"tecplot": True, "off": True, "mdpa": False, "ansys": False, "ply": False}
_MOST_EMPTY_READS = 100


class _EndingFile(io.FileIO):
    _empty_reads = 0

    def readinto(self, buffer: Any) -> int | None:
        count = super().readinto(buffer)
        self._empty_reads = 0 if count else self._empty_reads + 1
        if self._empty_reads > _MOST_EMPTY_READS:
            raise InputError("it is truncated")
        return count


def call_meshio(path: Path, file_format: str) -> Any:
    """meshio prints its errors and exits, and only warns of cells that it leaves out."""
    import meshio

    printed = io.StringIO()
    try:
        with redirect_stdout(printed), redirect_stderr(io.StringIO()) as warned, ExitStack() as stack:
            given: object = path
            if file_format in _WAITING:
                file = stack.enter_context(io.BufferedReader(_EndingFile(path)))
                given = io.TextIOWrapper(file, errors="replace") if _WAITING[file_format] else file
            mesh = meshio.read(given, file_format)
    except (SystemExit, meshio.ReadError) as error:
        why = " ".join((printed.getvalue() if isinstance(error, SystemExit) else str(error)).split())
        raise InputError(f"meshio cannot read it as {file_format}{f': {why:.200}' if why else ''}") from None
    except KeyError as error:  # it has names for some types of cell that it then cannot hold
        if str(error.args[0]).startswith((*_SHAPES, "pixel")):
            raise InputError(f"unsupported cell type: it has {error.args[0]} cells") from None
        raise
    if skipped := set(re.findall(r"cannot\s+handle\s+\(type\s+(\d+)", warned.getvalue())) - _HARMLESS_TYPES:
        raise InputError(f"unsupported cell type: it has cells of VTK type {min(skipped)}")
    return mesh


def call_meshio_on(contents: bytes, file_format: str) -> Any:
    """Most of its readers need a true file."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "mesh")).write_bytes(contents)
        return call_meshio(path, file_format)


def from_meshio(mesh: Any) -> RawMesh:
    points = np.asarray(mesh.points)
    if points.ndim != 2 or not len(points):
        raise InputError("it has no points")
    arrays = _whole_arrays(mesh)
    raw = RawMesh(in_space(points))
    for number, block in enumerate(mesh.cells):
        raw.blocks.append(
            _elements(block)._replace(arrays={name: own[number] for name, own in arrays.items()})
        )
    if any(
        each.nodes.size and not 0 <= each.nodes.min() <= each.nodes.max() < len(points) for each in raw.blocks
    ):
        raise InputError("a cell uses a point that is not defined")
    starts = np.cumsum([0, *(len(block.nodes) for block in raw.blocks)])
    for name, rows in mesh.cell_sets.items():
        if len(rows):
            members = [start + _indices(own) for start, own in zip(starts[:-1], rows, strict=True)]
            raw.element_sets.append(RawSet(name, None, np.concatenate(members)))
    raw.node_sets = [RawSet(name, None, _indices(own)) for name, own in mesh.point_sets.items()]
    for name, value in mesh.field_data.items():
        if (
            isinstance(value, list | np.ndarray)
            and len(value) == 2
            and all(isinstance(each, int | np.integer) for each in value)
        ):
            raw.names[int(value[1]), int(value[0])] = name
    return raw


def _indices(given: Any) -> Integers:
    return np.asarray([] if given is None else given, np.int64).ravel()


def _elements(block: Any) -> Elements:
    kind = block.type.lower().removeprefix("vtk_lagrange_")
    shape = next((shape for start, shape in _SHAPES.items() if kind.startswith(start)), None)
    if shape is None:
        raise InputError(f"unsupported cell type: it has {block.type} cells")
    if shape == "polyhedron" or not len(block.data):  # a polyhedron is a list of faces
        return Elements(shape, np.zeros((len(block.data), 1), np.int64))
    nodes = np.asarray(block.data, np.int64).reshape(len(block.data), -1)
    return Elements(_POLYGONS.get(nodes.shape[1], shape) if shape == "polygon" else shape, nodes)


def _whole_arrays(mesh: Any) -> dict[str, list[Integers]]:
    def is_whole(values: np.ndarray) -> bool:
        if values.dtype.kind != "f":
            return values.dtype.kind in "iub" and values.size == len(values)
        return values.size == len(values) and bool(
            ((values == np.round(values)) & (abs(values) < 2**63)).all()
        )

    return {
        name: [np.asarray(values).ravel().astype(np.int64) for values in arrays]
        for name, arrays in mesh.cell_data.items()
        if list(map(len, arrays)) == list(map(len, mesh.cells)) and all(map(is_whole, arrays))
    }
