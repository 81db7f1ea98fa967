"""Evaluated samples, in memory or behind a reader that streams them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.display import Description, Displayed
from pdebench.core.failures import FailedSample

COLUMNS = ("x", "f", "gradients", "weights")
#: Which of several outputs to read: one, without their axis; a run of them; or None for all
Outputs = int | slice | None


class Rows(Protocol):
    """Samples that may be too many to hold at once."""

    def __len__(self) -> int: ...

    def read(self, column: str, start: int, stop: int, outputs: Outputs = None) -> Floats:
        """Rows [start, stop) of one of COLUMNS: a view, or else a new array that the caller may change."""


@dataclass(frozen=True)
class Samples(Displayed):
    """Samples in memory. E[h] is estimated by the mean of `weights * h`."""

    #: (n, m) points in normalised units
    x: Floats
    #: (n,) the output, or (n, q) if there are several
    f: Floats
    #: (n, m) or (n, q, m), by the normalised inputs; (n, 0) if there are none
    gradients: Floats
    #: (n,) importance weights
    weights: Floats
    #: Internal: the failures among samples that have just been evaluated
    failed: tuple[FailedSample, ...] = field(default=(), kw_only=True)

    def __len__(self) -> int:
        return len(self.f)

    def __getitem__(self, rows: slice | Integers) -> "Samples":
        return Samples(*(getattr(self, column)[rows] for column in COLUMNS))

    def read(self, column: str, start: int, stop: int, outputs: Outputs = None) -> Floats:
        """Part of one array.

        Args:
            column: "x", "f", "gradients" or "weights".
            start: The first row.
            stop: The row after the last.
            outputs: An index or slice that picks among several outputs. By default, all.
        """
        values = getattr(self, column)
        return values[selection(column, values.ndim, start, stop, outputs)]

    def _description(self) -> Description:
        facts = {
            "samples": len(self),
            "inputs": self.x.shape[1],
            "outputs": self.f.shape[1] if self.f.ndim > 1 else None,
            "gradients": self.gradients.size > 0,
        }
        return Description("Samples", facts)


@dataclass(frozen=True)
class Reweighted:
    """The first `count` rows of `source`, with no weight before row `pilot` and the other weights scaled."""

    source: Any
    count: int
    pilot: int
    scale: float

    def __len__(self) -> int:
        return self.count

    def read(self, column: str, start: int, stop: int, outputs: Outputs = None) -> Floats:
        values = self.source.read(column, start, min(stop, self.count), outputs)
        if column == "weights":
            return np.where(start + np.arange(len(values)) < self.pilot, 0.0, values * self.scale)
        return values


@dataclass(frozen=True)
class WithWeights:
    """The first rows of `source`, with these weights in place of their own."""

    source: Any
    weights: Floats

    def __len__(self) -> int:
        return len(self.weights)

    def read(self, column: str, start: int, stop: int, outputs: Outputs = None) -> Floats:
        if column == "weights":
            return self.weights[start:stop]
        return self.source.read(column, start, min(stop, len(self)), outputs)


@dataclass(frozen=True)
class OutputRows:
    """The rows of `source` as if it had no output but number `index`."""

    source: Rows
    index: int

    def __len__(self) -> int:
        return len(self.source)

    def read(self, column: str, start: int, stop: int, outputs: Outputs = None) -> Floats:
        return self.source.read(column, start, stop, self.index)


def selection(
    column: str, dimensions: int, start: int, stop: int, outputs: Outputs
) -> tuple[slice | int, ...]:
    """What `Rows.read` takes from an array that holds `column`."""
    if outputs is None or (column, dimensions) not in (("f", 2), ("gradients", 3)):
        return (slice(start, stop),)
    return slice(start, stop), outputs


def join(parts: Sequence[Samples]) -> Samples:
    return Samples(*(np.concatenate([getattr(part, column) for part in parts]) for column in COLUMNS))


def take(rows: Rows, start: int, stop: int) -> Samples:
    return Samples(*(rows.read(column, start, stop) for column in COLUMNS))


def gather(rows: Rows, column: str, kept: Integers) -> Floats:
    """One column of the rows `kept`, which rise."""
    shape = rows.read(column, 0, 1).shape[1:]
    values = np.empty((len(kept), *shape))
    for start, stop in spans(kept[-1] + 1, rows_per_chunk(math.prod(shape))):
        wanted = slice(*np.searchsorted(kept, [start, stop]))
        values[wanted] = rows.read(column, start, stop)[kept[wanted] - start]
    return values


def spans(count: int, step: int) -> Iterator[tuple[int, int]]:
    """Cut range(count) into (start, stop) pairs of at most `step`."""
    return ((start, min(start + step, count)) for start in range(0, count, step))


def rows_per_chunk(columns: int) -> int:
    """How many rows make about 16 MB: enough for BLAS and the disk, yet small beside the process."""
    return max(1, 2**21 // max(columns, 1))
