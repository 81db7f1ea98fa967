"""Choosing a table's rows, and refusing those with missing cells or in other units."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.core.inputs import Inputs
from pdebench.core.wording import advice, listed, option
from pdebench.io.tables.header import filled_width
from pdebench.io.tables.markers import blatant_markers, failure_markers
from pdebench.io.tables.table import Table

#: How far past a bound, in half-ranges, rounding to a few digits may put a value
ROUNDING = 1e-5
#: No sample of a normal input lies this many standard deviations out.
FARTHEST_NORMAL = 8


def chosen_rows(table: Table, ranges: str | None) -> Integers:
    """The rows in ranges such as "1-50,60-", which count the data rows from 1."""
    count = len(table.values)
    chosen = np.full(count, ranges is None)
    for part in [] if ranges is None else ranges.split(","):
        match = re.fullmatch(r"(\d+)(?:[-:](\d*))?", part.strip())
        if not match:
            raise InputError(f"rows should be ranges such as 1-50,60-, not {ranges!r}")
        first, last = int(match[1]), int(match[1] if match[2] is None else match[2] or count)
        if not 1 <= first <= last <= count:
            raise InputError(f"rows {part} are not in {table.path}, whose rows run from 1 to {count}")
        chosen[first - 1 : last] = True
    return np.flatnonzero(chosen)


class RowFilter:
    """The rows still in use, and a note for each time that some were dropped."""

    def __init__(self, table: Table, rows: Integers) -> None:
        self.table = table
        self.rows = rows
        self.notes: list[str] = []

    def values(self, columns: Sequence[int]) -> Floats:
        return self.table.values[np.ix_(self.rows, columns)]

    def _reject(
        self, faulty: np.ndarray, fault: str, example: Callable[[int], str], remedy: str, drop: bool
    ) -> None:
        """`example` describes a row, counted among those in use. It may have to read the file again."""
        rows = self.rows[faulty]
        if not len(rows):
            return
        subject = f"{len(rows):,} of {len(self.rows):,} rows"
        if drop and not faulty.all():
            self.notes.append(f"Dropped {subject} {fault}: row {listed(rows + 1)}.")
            self.rows = self.rows[~faulty]
            return
        first = f"{self.table.path}, {self.table.where(rows[0])}: {example(int(faulty.argmax()))}."
        others = f" There are {subject} {fault}: rows {listed(rows + 1)}." if len(rows) > 1 else ""
        ways = "" if faulty.all() else f" {remedy}, or choose rows with {option('rows', 'RANGES')}."
        raise InputError(first + others + ways)

    def require_complete(self, columns: Sequence[int], drop: bool) -> None:
        missing = ~np.isfinite(self.values(columns))

        def example(row: int) -> str:
            cells, column = self.table.cells(self.rows[row]), columns[missing[row].argmax()]
            length = max(filled_width(cells), min(len(cells), self.table.width))
            if length != self.table.width and missing[row].all():
                return f"it has {length} cells, but the table has {self.table.width} columns"
            if column < len(cells) and cells[column]:
                return (
                    f"{self.table.label(column)!r} holds {cells[column][:40]!r}, which is not a finite number"
                )
            return f"{self.table.label(column)!r} is missing"

        remedy = f"Fill it in, pass {option('drop_missing', True)}"
        self._reject(missing.any(axis=1), "with missing cells", example, remedy, drop)

    def require_results(
        self, inputs: Sequence[int], results: Sequence[int], failed: Sequence[float] | None
    ) -> None:
        """Drop rows that hold one of the `failed` values; if none are stated, refuse rows that seem to.

        `results` are the columns of the output and then of any gradient.
        """
        values = self.values(results)
        markers = failed
        if markers is None:
            markers = failure_markers(self.values(inputs), values[:, 0])
            markers = sorted({*markers, *(m for column in values.T[1:] for m in blatant_markers(column))})
        marked = np.isin(values, markers)
        marked[:, 1:] &= np.abs(values[:, 1:]) >= 999  # a derivative may well be 0 or -1
        named = ",".join(repr(marker).removesuffix(".0") for marker in markers)

        def example(row: int) -> str:
            k = marked[row].argmax()
            return (
                f"{self.table.label(results[k])!r} is {values[row, k]:g}, which does not fit the other rows "
                "and looks like the mark of a failed run"
            )

        if failed and marked.any(axis=1).all():
            raise InputError(f"every row of {self.table.path} is marked as failed by {named}")
        remedy = f"Pass {_failed(named)} to leave such rows out or {_failed('')} if they are true results"
        self._reject(marked.any(axis=1), f"marked {named}", example, remedy, drop=failed is not None)
        if failed is None:
            self._note_plateaus(values[:, 0], self.table.label(results[0]))

    def _note_plateaus(self, f: Floats, name: str) -> None:
        """Few rows cannot always tell a marker from a value on which the output rests."""
        levels, counts = np.unique(f, return_counts=True)
        top = counts.argmax()
        if levels[top] in (0, -1) and counts[top] > 2 and np.mean(counts == 1) > 0.85:
            self.notes.append(
                f"The output {name} is exactly {levels[top]:zg} in {counts[top]:,} rows, which are taken "
                f"as true results; if those runs failed, pass {_failed(format(levels[top], 'zg'))}."
            )

    def require_inside(self, columns: Sequence[int], inputs: Inputs, drop: bool) -> None:
        x = self.values(columns)
        with np.errstate(invalid="ignore", divide="ignore"):
            reach = np.abs(inputs.to_normalised(x))
        outside = ~(reach <= np.where(inputs.bounded, 1 + ROUNDING, FARTHEST_NORMAL))

        def example(row: int) -> str:
            k = outside[row].argmax()
            bounds = f"the bounds [{inputs.lower[k]:.10g}, {inputs.upper[k]:.10g}]"
            allowed = bounds if inputs.bounded[k] else "the reach of its distribution"
            return f"{inputs.names[k]!r} is {x[row, k]:.10g}, outside {allowed}"

        remedy = f"Correct the bounds or the units, pass {option('drop_outside', True)}"
        self._reject(outside.any(axis=1), "outside the bounds", example, remedy, drop)

    def require_together(self, columns: Sequence[int], drop: bool) -> None:
        """With no bounds to go by, rows in other units show as a few values far from all the rest."""
        x = self.values(columns)
        apart = np.column_stack([_far_from_the_rest(column) for column in x.T])

        def example(row: int) -> str:
            k = apart[row].argmax()
            rest = x[~apart[:, k], k]
            return (
                f"{self.table.label(columns[k])!r} is {x[row, k]:g}, far outside the other rows' "
                f"{rest.min():g} to {rest.max():g}, as if in other units"
            )

        remedy = f"Give the true ranges with {option('bounds')}, pass {option('drop_outside', True)}"
        self._reject(apart.any(axis=1), "far from the rest", example, remedy, drop)


def _failed(markers: str) -> str:
    """The setting that names these markers, or none."""
    return advice(f"failed=[{markers}]", f"{option('failed')}={markers or 'none'}")


def _far_from_the_rest(values: Floats) -> np.ndarray:
    """(n,) flags for a minority beyond a gap that spans over 3/4 of the range."""
    ordered = np.unique(values)
    nobody = np.zeros(len(values), dtype=bool)
    # Among few distinct values, as of a switch, such a gap is ordinary.
    if len(ordered) < 10:
        return nobody
    scale = np.log(ordered) if ordered[0] > 0 else ordered
    gap = np.diff(scale).argmax()
    if scale[gap + 1] - scale[gap] <= 0.75 * (scale[-1] - scale[0]):
        return nobody
    below = values <= ordered[gap]
    return below if below.mean() < 0.5 else ~below
