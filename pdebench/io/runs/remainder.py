"""What a run that keeps only some of its rows needs besides those, to be extended: the group `resume`."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import h5py

from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError
from pdebench.core.samples import COLUMNS, Outputs, Rows, Samples
from pdebench.estimators.sketches.sketch import Sketch
from pdebench.io.hdf5 import open_hdf5
from pdebench.io.runs.stored_sketch import read_sketch, write_sketch


@dataclass(frozen=True)
class Remainder:
    #: The samples that the kept rows are
    spans: list[tuple[int, int]]
    #: The run's other first rows, in order: those of the pilot, and those that framed the sketch
    others: Samples
    #: Of all the samples. None if there are no more than these rows.
    sketch: Sketch | None

    def read(self) -> "Remainder":
        return self


@dataclass(frozen=True)
class StoredRemainder:
    path: Path
    file_id: str

    def read(self) -> Remainder:
        with open_hdf5(self.path) as file:
            if file.attrs["id"] != self.file_id:
                raise InputError(f"{self.path} has been replaced since it was opened; load it again")
            group = file["resume"]
            spans = [(start, stop) for start, stop in group["spans"][()].tolist()]
            sketch = read_sketch(group["sketch"]) if "sketch" in group else None
            return Remainder(spans, Samples(*(group[column][()] for column in COLUMNS)), sketch)


@dataclass(frozen=True)
class KeptRows:
    """A run's rows, with their remainder, which so goes wherever the run is saved."""

    source: Rows
    remainder: Remainder | StoredRemainder

    def __len__(self) -> int:
        return len(self.source)

    def read(self, column: str, start: int, stop: int, outputs: Outputs = None) -> Floats:
        return self.source.read(column, start, stop, outputs)


def write_remainder(file: h5py.File, rows: Rows) -> None:
    remainder = None
    with suppress(InputError):  # a run whose file has gone can still be saved, though not extended
        remainder = rows.remainder.read() if isinstance(rows, KeptRows) else None
    if remainder:
        group = file.create_group("resume")
        group.update({column: getattr(remainder.others, column) for column in COLUMNS}, spans=remainder.spans)
        if remainder.sketch:
            write_sketch(group.create_group("sketch"), remainder.sketch)


def with_remainder(rows: Rows, path: Path, file: h5py.File) -> Rows:
    return KeptRows(rows, StoredRemainder(path.absolute(), file.attrs["id"])) if "resume" in file else rows
