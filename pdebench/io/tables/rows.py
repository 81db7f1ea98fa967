"""Choosing a table's rows, and refusing those with missing cells or in other units."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.core.inputs import Inputs
from pdebench.core.near_bounds import moved_off_bounds
from pdebench.core.wording import advice, listed, option
from pdebench.estimators.row_checks.markers import blatant_markers, failure_markers
from pdebench.io.tables.table import Table

#: How far past a bound, in half-ranges, rounding to a few digits may put a value
ROUNDING = 1e-5
#: No sample of a normal input lies this many standard deviations out.
FARTHEST_NORMAL = 8
#: What is wrong with the cell in a row and column of those in use
_Fault = Callable[[int, int], str | None]


def _chosen_rows(table: Table, ranges: str | None) -> Integers:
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

    def __init__(self, table: Table, ranges: str | None) -> None:
        self.table, self.rows = table, _chosen_rows(table, ranges)
        self.notes: list[str] = []

    def values(self, columns: Sequence[int]) -> Floats:
        values = self.table.values.take(columns, axis=1)
        return values if len(self.rows) == len(values) else values[self.rows]

    def _reject(
        self, columns: Sequence[int], cells: np.ndarray, kind: str, fault: _Fault, remedy: str, drop: bool
    ) -> None:
        """Refuse or drop the rows with any of the faulty `cells`, which are flags like `values(columns)`."""
        faulty = cells.any(axis=1)
        if not len(rows := self.rows[faulty]):
            return
        subject = f"{len(rows):,} of {len(self.rows):,} rows"
        if drop and not faulty.all():
            self.notes.append(f"Dropped {subject} {kind}: row {listed(rows + 1)}.")
            self.rows = self.rows[~faulty]
            return
        row, k = divmod(int(cells.argmax()), len(columns))
        others = f" There are {subject} {kind}: rows {listed(rows + 1)}." if len(rows) > 1 else ""
        if remedy and not faulty.all():
            others += f" {remedy}, or choose rows with {option('rows', 'RANGES')}."
        raise InputError(f"{self.table.describe(rows[0], columns[k], fault(row, k))}.{others}")

    def require_complete(self, columns: Sequence[int], drop: bool) -> None:
        values, remedy = self.values(columns), f"Fill it in, pass {option('drop_missing', True)}"
        self._reject(columns, np.isinf(values), "with such formulas", lambda *_: None, "", drop=False)
        self._reject(columns, np.isnan(values), "with missing cells", lambda *_: None, remedy, drop)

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

        def fault(row: int, k: int) -> str:
            return f"is {values[row, k]:g}, which does not fit the other rows and may mark a failed run"

        if failed and marked.any(axis=1).all():
            raise InputError(f"every row of {self.table.path} is marked as failed by {named}")
        remedy = f"Pass {_failed(named)} to leave such rows out or {_failed('')} if they are true results"
        self._reject(results, marked, f"marked {named}", fault, remedy, drop=failed is not None)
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
            reach = np.abs(inputs.to_normalised(moved_off_bounds(inputs, x)))
        outside = ~(reach <= np.where(inputs.bounded, 1 + ROUNDING, FARTHEST_NORMAL))

        def fault(row: int, k: int) -> str:
            bounds = f"the bounds [{inputs.lower[k]:.10g}, {inputs.upper[k]:.10g}]"
            is_within = inputs.lower[k] <= x[row, k] <= inputs.upper[k]
            allowed = "the reach of its distribution" if is_within else bounds
            return f"is {x[row, k]:.10g}, outside {allowed}"

        remedy = f"Correct the bounds or the units, pass {option('drop_outside', True)}"
        self._reject(columns, outside, "outside the bounds", fault, remedy, drop)

    def require_together(self, columns: Sequence[int], drop: bool) -> None:
        """With no bounds to go by, rows in other units show as a few values far from all the rest."""
        x = self.values(columns)
        apart = np.column_stack([_far_from_the_rest(column) for column in x.T])

        def fault(row: int, k: int) -> str:
            rest = f"{x[~apart[:, k], k].min():g} to {x[~apart[:, k], k].max():g}"
            return f"is {x[row, k]:g}, far outside the other rows' {rest}, as if in other units"

        remedy = f"Give the true ranges with {option('bounds')}, pass {option('drop_outside', True)}"
        self._reject(columns, apart, "far from the rest", fault, remedy, drop)


def _failed(markers: str) -> str:
    """The setting that names these markers, or none."""
    return advice(f"failed=[{markers}]", f"{option('failed')}={markers or 'none'}")


def _far_from_the_rest(values: Floats) -> np.ndarray:
    """(n,) flags for a minority beyond a gap that spans over 3/4 of the range."""
    ordered = np.unique(values)
    scale = np.log(ordered) if ordered[0] > 0 else ordered
    # Among few distinct values, as of a switch, such a gap is ordinary.
    if len(ordered) < 10 or np.diff(scale).max() <= 0.75 * np.ptp(scale):
        return np.zeros(len(values), dtype=bool)
    below = values <= ordered[np.diff(scale).argmax()]
    return below if below.mean() < 0.5 else ~below
