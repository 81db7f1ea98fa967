"""Blocks of a run's samples, gathered in any order and read as one sequence."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.samples import Outputs, Rows, Samples, take


class PlacedRows(NamedTuple):
    """Samples [start, stop) of the run are the rows of `rows` from `offset` on."""

    start: int
    stop: int
    rows: Rows
    offset: int = 0


@dataclass(frozen=True)
class RowRange:
    """Rows [start, stop) of `source`, which are read only when they are used."""

    source: "Rows | Blocks"
    start: int
    stop: int

    def __len__(self) -> int:
        return self.stop - self.start

    def read(self, column: str, start: int, stop: int, outputs: Outputs = None) -> Floats:
        return self.source.read(column, self.start + start, min(self.start + stop, self.stop), outputs)


def gaps(spans: Iterable[Sequence[int]], count: int) -> list[tuple[int, int]]:
    """The spans of range(count) that lie in none of these."""
    found, reached = [], 0
    for start, stop in [*sorted(map(tuple, spans)), (count, count)]:
        if reached < min(start, count):
            found.append((reached, min(start, count)))
        reached = max(reached, stop)
    return found


class Blocks:
    def __init__(self) -> None:
        self.placed: list[PlacedRows] = []

    def add(self, start: int, rows: Rows) -> None:
        self.placed.append(PlacedRows(start, start + len(rows), rows))

    def take(self, start: int, stop: int) -> Samples:
        return take(RowRange(self, 0, stop), start, stop)

    def missing(self, count: int) -> list[tuple[int, int]]:
        """The spans of range(count) that no block holds."""
        return gaps((block[:2] for block in self.placed), count)

    def read(self, column: str, start: int, stop: int, outputs: Outputs = None) -> Floats:
        """Where blocks overlap, the later one counts."""
        result = np.empty(0)
        for first, last, rows, offset in self.placed:
            low, high = max(first, start), min(last, stop)
            if low < high:
                part = rows.read(column, low - first + offset, high - first + offset, outputs)
                if len(part) == stop - start and part.flags.owndata:
                    result = part
                    continue
                if len(result) != stop - start:
                    result = np.empty((stop - start, *part.shape[1:]))
                result[low - start : high - start] = part
        return result
