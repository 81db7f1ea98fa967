"""Several outputs' gradients that are too many for memory, in a temporary file that has no name."""

import os
import shutil
import tempfile
import weakref
from contextlib import ExitStack
from typing import Any

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError
from pdebench.core.samples import Outputs, Rows, Samples, take
from pdebench.core.wording import option
from pdebench.io.runs.checkpoint import SampleStore

#: How many numbers of the gradients stay in memory
MOST_HELD = 2**24


class ScratchStore(SampleStore):
    """Keeps the first samples in memory, and later ones' gradients on disk for as long as they are in use."""

    def __init__(self) -> None:
        super().__init__()
        self._held = 0
        self._file: _ScratchFile | None = None

    @property
    def is_in_memory(self) -> bool:
        return self._file is None

    def require_room(self, count: int, inputs: int, outputs: int, gradients: bool) -> None:
        super().require_room(count, inputs, outputs, gradients=False)
        if count * inputs * outputs > MOST_HELD:
            needed = 8.0 * self.count_missing(count) * inputs * outputs
            if needed > (free := shutil.disk_usage(tempfile.gettempdir()).free):
                raise _no_room(f"{needed / 1e6:,.1f} MB are needed, and {free / 1e6:,.1f} MB are free")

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
        f"cannot keep the run's gradients in {tempfile.gettempdir()}: {cause}; "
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

    def read(self, place: int, count: int) -> Floats:
        return np.frombuffer(os.pread(self._stream.fileno(), 8 * count, 8 * place))


class _ScratchRows:
    """One span's samples. Each output's gradients lie together, so that it can be read without the others."""

    def __init__(self, samples: Samples, file: _ScratchFile) -> None:
        self._rest = Samples(samples.x, samples.f.copy(), samples.x[:, :0], samples.weights)
        self._file, self._place = file, file.append(samples.gradients.swapaxes(0, 1))

    def __len__(self) -> int:
        return len(self._rest)

    def __reduce__(self) -> tuple[Any, ...]:
        return Samples, tuple(vars(take(self, 0, len(self))).values())

    def read(self, column: str, start: int, stop: int, outputs: Outputs = None) -> Floats:
        if column != "gradients":
            return self._rest.read(column, start, stop, outputs)
        wanted = range(self._rest.f.shape[1])[slice(None) if outputs is None else outputs]
        first, count = (wanted, 1) if isinstance(wanted, int) else (wanted.start, len(wanted))
        size = self._rest.x.size
        stored = self._file.read(self._place + first * size, count * size).reshape(count, len(self), -1)
        return stored[0, start:stop] if isinstance(wanted, int) else stored.swapaxes(0, 1)[start:stop]
