"""Opening HDF5 files, and the sample datasets that run files and checkpoints share."""

import json
import math
import platform
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py

from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError
from pdebench.core.inputs import Inputs
from pdebench.core.random_input import input_as_json, input_from_json
from pdebench.core.samples import COLUMNS, Outputs, Rows, rows_per_chunk, selection, spans
from pdebench.io.atomic import atomic_path
from pdebench.io.chunk_index import ChunkIndex, stamp_of
from pdebench.io.requeue import this_attempt

_PACKAGES = ("pdebench", "numpy", "scipy", "h5py", "numba", "dolfinx", "petsc4py", "mpi4py")


@contextmanager
def create_hdf5(path: Path, scratch: Path | None = None) -> Iterator[h5py.File]:
    """A new file that takes the place of `path` only when it is complete."""
    # Through a Python file, HDF5 takes no lock, and a full disk is a plain OSError.
    with (
        atomic_path(path, scratch) as temporary,
        temporary.open("w+b") as stream,
        h5py.File(stream, "w") as file,
    ):
        if attempt := this_attempt():
            file.attrs["attempt"] = attempt
        yield file


@contextmanager
def open_hdf5(path: Path, kind: str = "run file") -> Iterator[h5py.File]:
    """Anything that cannot be read inside this block is reported as the file's fault."""
    try:
        with path.open("rb") as stream, h5py.File(stream, "r") as file:
            yield file
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError, RuntimeError, OverflowError) as error:
        if isinstance(error, FileNotFoundError | IsADirectoryError | PermissionError):
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        raise InputError(f"{path} is truncated, damaged or not a pdebench {kind}: {error}") from None


def attributes_of(path: Path) -> dict[str, Any]:
    """Empty unless `path` is a readable HDF5 file."""
    with suppress(InputError, OSError):
        if path.is_file():  # opening a pipe would wait for ever
            with open_hdf5(path) as file:
                return dict(file.attrs)
    return {}


def inputs_as_json(inputs: Inputs) -> str:
    return json.dumps([input_as_json(item) for item in inputs.listed])


def inputs_of(file: h5py.File) -> Inputs:
    return Inputs(map(input_from_json, json.loads(file.attrs["inputs"])))


def loaded_versions() -> str:
    """As JSON, those of Python and of the packages that can change a result."""
    versions = {name: sys.modules[name].__version__ for name in _PACKAGES if sys.modules.get(name)}
    return json.dumps({"python": platform.python_version(), **versions})


def write_rows(file: h5py.Group, rows: Rows) -> None:
    file.attrs["id"] = uuid.uuid4().hex
    for column in COLUMNS:
        shape = rows.read(column, 0, 1).shape[1:]
        step = rows_per_chunk(math.prod(shape))
        # Each of several outputs' gradients lie together, so that one can be read without the others.
        chunks = (_even_share(len(rows), step), 1, shape[1]) if len(shape) == 2 else None
        dataset = file.create_dataset(column, (len(rows), *shape), "f8", chunks=chunks)
        for start, stop in spans(len(rows) if dataset.size else 0, chunks[0] if chunks else step):
            dataset[start:stop] = rows.read(column, start, stop)


def _even_share(count: int, most: int) -> int:
    """HDF5 pads the last chunk, so all should be nearly full."""
    return math.ceil(count / math.ceil(count / most))


class FileRows:
    """The samples in a file or in one of its groups, read on demand."""

    def __init__(self, path: Path, file: h5py.Group) -> None:
        self._group = file.name
        self.path, self._id, self._count = path.absolute(), file.attrs["id"], len(file["f"])
        if any(len(file[column]) != self._count for column in COLUMNS):
            raise ValueError("its datasets differ in length")
        self._has_outputs = file["gradients"].ndim == 3

    def __len__(self) -> int:
        return self._count

    def read(self, column: str, start: int, stop: int, outputs: Outputs = None) -> Floats:
        if column == "gradients" and outputs is not None and self._has_outputs:
            values = self._chunk_index.read(start, stop, outputs)
            if values is not None:
                return values
        with self._opened() as file:
            dataset = file[column]
            return dataset[selection(column, dataset.ndim, start, stop, outputs)]

    @cached_property
    def _chunk_index(self) -> ChunkIndex:
        stamp = stamp_of(self.path)  # first, so that it cannot be that of a later file
        with self._opened() as file:
            return ChunkIndex(self.path, stamp, file["gradients"])

    @contextmanager
    def _opened(self) -> Iterator[h5py.Group]:
        with open_hdf5(self.path) as file:
            if self._group not in file or file[self._group].attrs.get("id") != self._id:
                raise InputError(f"{self.path} has been replaced since it was opened; load it again")
            yield file[self._group]
