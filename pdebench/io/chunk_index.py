"""Reading a few outputs' gradients straight from where HDF5 put them.

An analysis visits every piece of a checkpoint for every few outputs, and HDF5 takes far longer to open a
file than such a read does.
"""

import os
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np

from pdebench.core.arrays import Floats


class ChunkIndex:
    """Where each chunk (rows, 1, m) of a dataset (n, q, m) lies in its file."""

    def __init__(self, path: Path, stamp: tuple[int, ...], dataset: h5py.Dataset) -> None:
        self._path, self._stamp = path, stamp
        (self._count, outputs, self._inputs), self._rows = dataset.shape, (dataset.chunks or (1,))[0]
        is_plain = (
            dataset.chunks == (self._rows, 1, self._inputs)
            and dataset.dtype == np.float64
            and not dataset.id.get_create_plist().get_nfilters()
            and not dataset.file.userblock_size
            and hasattr(dataset.id, "chunk_iter")
        )
        self._places = np.full((-(-self._count // self._rows) if is_plain else 1, outputs), -1)
        if is_plain:
            dataset.id.chunk_iter(self._note)
        self._is_whole = bool(self._places.min() >= 0)

    def _note(self, chunk: h5py.h5d.StoreInfo) -> None:
        row, output, _ = chunk.chunk_offset
        self._places[row // self._rows, output] = chunk.byte_offset

    def read(self, start: int, stop: int, outputs: int | slice) -> Floats | None:
        """None if the file is stored in another way, or has changed: HDF5 must then read it."""
        stop, places = min(stop, self._count), self._places[:, outputs].reshape(len(self._places), -1)
        if not self._is_whole or start >= stop:
            return None
        values = np.empty((places.shape[1], stop - start, self._inputs))
        with suppress(OSError), open(self._path, "rb", buffering=0) as stream:
            if stamp_of(stream.fileno()) != self._stamp:
                return None
            for first in range(start - start % self._rows, stop, self._rows):
                low, skipped = max(first, start), 8 * self._inputs * max(start - first, 0)
                parts = values[:, low - start : first + self._rows - start]
                for part, place in zip(parts, places[first // self._rows].tolist(), strict=True):
                    stream.seek(place + skipped)
                    if stream.readinto(part.data) != part.nbytes:
                        return None
            return values.swapaxes(0, 1) if isinstance(outputs, slice) else values[0]
        return None


def stamp_of(file: Path | int) -> tuple[int, ...]:
    """What differs if the file is replaced or changed. Empty if it is gone."""
    with suppress(OSError):
        status = os.stat(file)
        return status.st_ino, status.st_size, status.st_mtime_ns
    return ()
