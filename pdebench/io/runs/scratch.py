"""Several outputs' samples that are too many for memory, in a temporary file that has no name."""

import math
import os
import shutil
import tempfile
import weakref
from contextlib import ExitStack
from typing import Any

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError
from pdebench.core.samples import COLUMNS, Outputs, Rows, Samples, take
from pdebench.core.wording import byte_sizes, option
from pdebench.io.runs.sample_store import SampleStore, row_bytes

#: How many numbers of the gradients stay in memory
MOST_HELD = 2**23


class ScratchStore(SampleStore):
    """Keeps the first samples in memory, and later ones on disk for as long as they are in use."""

    def __init__(self) -> None:
        super().__init__()
        self._held = 0
        self._file: _ScratchFile | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A pickled run holds the samples themselves, and no file."""
        return vars(self) | {"_file": None}

    @property
    def is_in_memory(self) -> bool:
        return self._file is None

    def require_room(self, count: int, inputs: int, outputs: int, gradients: bool) -> None:
        count = self.rows_among(count)
        if count * inputs * outputs > MOST_HELD:
            needed = self.count_missing(count) * row_bytes(inputs, outputs, gradients)
            if needed > (free := shutil.disk_usage(tempfile.gettempdir()).free):
                wanted, room = byte_sizes(needed, free)
                raise _no_room(f"{wanted} are needed, and {room} are free")

    def add(self, start: int, rows: Rows) -> None:
        samples = take(rows, 0, len(rows))
        self._held += samples.gradients.size
        if self._held <= MOST_HELD:
            return super().add(start, samples)
        try:
            self._file = self._file or _ScratchFile()
            super().add(start, _ScratchRows(samples, self._file))
        except OSError as error:
            raise _no_room(error.strerror) from None


def _no_room(cause: str | None) -> InputError:
    return InputError(
        f"cannot keep the run's samples in {tempfile.gettempdir()}: {cause}; "
        f"set TMPDIR to another folder, or give the run a file with {option('out')}"
    )


class _ScratchFile:
    def __init__(self) -> None:
        stack = ExitStack()
        self._stream = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115 - it outlives this call
        weakref.finalize(self, stack.close)

    def append(self, values: Floats) -> int:
        """Gives the place of the first number."""
        place = self._stream.tell() // 8
        self._stream.write(np.ascontiguousarray(values).data)
        self._stream.flush()
        return place

    def read(self, place: int, shape: tuple[int, ...]) -> Floats:
        stored = os.pread(self._stream.fileno(), 8 * math.prod(shape), 8 * place)
        return np.frombuffer(stored).reshape(shape)


class _ScratchRows:
    """One span's samples. Each output's part lies together, so that it can be read without the others."""

    def __init__(self, samples: Samples, file: _ScratchFile) -> None:
        self._file, self._weights = file, samples.weights.copy()
        self._outputs, self._inputs = samples.gradients.shape[1:]
        stored = {"x": samples.x, "f": samples.f.T, "gradients": samples.gradients.swapaxes(0, 1)}
        self._places = {column: file.append(values) for column, values in stored.items()}

    def __len__(self) -> int:
        return len(self._weights)

    def __reduce__(self) -> tuple[Any, ...]:
        return Samples, tuple(self.read(column, 0, len(self)) for column in COLUMNS)

    def read(self, column: str, start: int, stop: int, outputs: Outputs = None) -> Floats:
        if column == "weights":
            return self._weights[start:stop]
        shape = (len(self),) if column == "f" else (len(self), self._inputs)
        if column == "x":
            return self._file.read(self._places[column], shape)[start:stop]
        wanted = range(self._outputs)[slice(None) if outputs is None else outputs]
        first = wanted if isinstance(wanted, int) else wanted.start
        place = self._places[column] + first * math.prod(shape)
        if isinstance(wanted, int):
            return self._file.read(place, shape)[start:stop]
        return self._file.read(place, (len(wanted), *shape)).swapaxes(0, 1)[start:stop]
