"""A table with a value for each of some outputs: by name down a column or across a row, or in order."""

import math
from collections.abc import Collection
from pathlib import Path

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError
from pdebench.core.outputs import MAX_OUTPUTS
from pdebench.core.wording import listed, option
from pdebench.io.observations.arrangement import VALUE_HEADINGS, Arrangement, ValueSet, heading_of
from pdebench.io.observations.output_lookup import ONE_EACH, OutputLookup
from pdebench.io.tables.cells import RECALCULATE, find_decimal, number
from pdebench.io.tables.text_rows import raw_rows, trimmed

#: Room for remarks and coordinates
_MOST_CELLS = 20 * MAX_OUTPUTS
_COUNTERS = ("", "#", "index", "id", "no", "number", "row")


class ValueTable:
    def __init__(self, path: Path, outputs: OutputLookup, sheet: str | None, decimal: str | None) -> None:
        self._path = path
        rows, size = [], 0
        for row in trimmed(raw_rows(path, sheet, decimal, "data")):
            rows.append(row)
            if (size := size + len(row[1])) > _MOST_CELLS:
                raise InputError(
                    f"{path} has over {_MOST_CELLS:,} cells, but should have one value for each output"
                )
        arranged = Arrangement(path, rows, outputs)
        self.names, self._series = arranged.names, arranged.series
        if not self.names:
            self._require_in_order()
        cells = ((cell.line, [cell.text]) for series in self._series for cell in series.cells)
        self._decimal = decimal or find_decimal(cells, path)

    def headed(self, headings: Collection[str], is_noise: bool = False) -> Floats | None:
        """The numbers under one of these headings, if there are any."""
        wanted = set(map(heading_of, headings))
        found = [series for series in self._series if heading_of(series.heading) in wanted]
        if len(found) > 1:
            raise InputError(f"{self._path} has both {found[0].heading!r} and {found[1].heading!r}; keep one")
        return self._numbers(found[0], is_noise) if found else None

    def values(self, besides: Collection[str] = (), is_noise: bool = False) -> Floats:
        """Those that are headed as values, or else the only numbers that have none of these headings."""
        if (headed := self.headed(VALUE_HEADINGS, is_noise)) is not None:
            return headed
        taken = set(map(heading_of, besides))
        found = [series for series in self._series if heading_of(series.heading) not in taken]
        found = [series for series in found if not _row_numbers(series)] or found
        if len(found) == 1:
            return self._numbers(found[0], is_noise)
        headings = listed((repr(series.heading) for series in found if series.heading), 6)
        raise InputError(
            f"{self._path} has {len(found):,} sets of numbers{f' ({headings})' * bool(headings)}, but should "
            "have one. Head the measurements 'value', and any standard deviations 'noise'. If the commas are "
            f"decimal marks, pass {option('decimal', ',')}. If an output was measured again, {ONE_EACH}"
        )

    def _numbers(self, series: ValueSet, is_noise: bool) -> Floats:
        values = np.array([number(cell.text, self._decimal) for cell in series.cells])
        for place, (line, text) in enumerate(series.cells):
            subject = f"{self._path}, line {line}: the {'noise' if is_noise else 'value'}"
            subject += f" of {self.names[place]!r}" if self.names else ""
            if math.isinf(values[place]):
                raise InputError(f"{subject} {RECALCULATE}")
            if math.isnan(values[place]):
                fault = f"is {text[:40]!r}, which is not a finite number" if text else "is missing"
                raise InputError(f"{subject} {fault}; name only the outputs that were measured")
            if is_noise and text.endswith("%"):
                raise InputError(f"{subject} is {text}, but should be in the output's own units")
        return values

    def _require_in_order(self) -> None:
        for series in self._series:
            if (numbers := _row_numbers(series)) != sorted(numbers) and len(self._series) > 1:
                raise InputError(
                    f"the rows of {self._path} are numbered, but not in order; sort them, or name the outputs"
                )


def _row_numbers(series: ValueSet) -> list[int]:
    """Its numbers if they only count the rows, in any order, and otherwise none."""
    numbers = [int(cell.text) if cell.text.isdecimal() else -1 for cell in series.cells]
    counts = sorted(numbers) in ([*range(first, len(numbers) + first)] for first in (0, 1))
    return numbers if counts and series.is_headed and heading_of(series.heading) in _COUNTERS else []
