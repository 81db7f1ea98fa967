"""A table, in one file or two, as a matrix of numbers that can say where each came from."""

import math
import re
from array import array
from collections.abc import Collection, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError
from pdebench.core.wording import counted, option
from pdebench.io.tables.cells import RECALCULATE, TextRow, filled_width, find_decimal, number, numbers
from pdebench.io.tables.header import find_header, is_comment
from pdebench.io.tables.settings import TableSettings
from pdebench.io.tables.text_rows import head_of, is_workbook, raw_rows, trimmed

MAX_CELLS = 200_000_000
MAX_COLUMNS = 100_000
_BLOCK_CELLS = 10_000
_SUMMARY = re.compile(r"(?i)(grand |sub)?totals?|sum|mean|av(g|erage)|median|m(in|ax)(imum)?|std(ev)?|count")
_COUNTER = re.compile(r"(?i)(run|case|sample|row|sim|job|eval)?[ _]?(id|no\.?|number|index|#)?|unnamed: 0")


class TableFile:
    """The runs in one file. `wanted` are names that are expected in its header."""

    def __init__(self, path: Path, settings: TableSettings, wanted: Collection[str] = ()) -> None:
        self.path, self._read = path, partial(raw_rows, path, settings.sheet, settings.decimal)
        raw = head_of(rest := self._read(), lambda row: sum(map(len, row[1])))
        head = list(trimmed(raw))
        if any(filled_width(cells) > MAX_COLUMNS for _, cells in head):
            raise InputError(f"{path} has more than {MAX_COLUMNS:,} columns, which is the limit")
        self.names, at, self._start = find_header(head, path, settings.header, wanted)
        self.width, data = len(self.names), head[self._start :]
        self._headers = [cells for _, cells in raw[at : self._start][:3] if at >= 0]
        #: The lines of titles, units and totals
        self.skipped = {line for k, (line, _) in enumerate(head[: self._start]) if k != at}
        is_split = self.width == 2 and all(math.isfinite(number(",".join(row), ",")) for _, row in data)
        if is_split and at < 0 and not settings.decimal:
            raise InputError(f"{path} may be one column with decimal commas; give {option('decimal')}")
        self.decimal = settings.decimal or find_decimal(data[: 1 + 20_000 // self.width], path)
        #: (n, width); NaN where a cell holds no number, and throughout a row of the wrong length
        self.values = self._numbers(self.runs(chain(raw, rest)))

    def runs(self, rows: Iterator[TextRow] | None = None) -> Iterator[TextRow]:
        """The text of the rows of `values`. It is not kept, so by default the file is read again."""
        for line, cells in islice(rows or self._read(), self._start, None):
            first = cells[0].strip() or next(filter(None, map(str.strip, cells)))
            if first[0].isalpha() and _SUMMARY.fullmatch(first.rstrip(":")):
                self.skipped.add(line)
            elif not (first[0] == "#" and is_comment(first)) and cells not in self._headers:
                yield line, cells

    def fitted(self, cells: list[str]) -> list[str]:
        """A cell too many or too few shifts the others, so none of that row can be trusted."""
        fits = filled_width(cells) <= self.width and (len(cells) >= self.width or is_workbook(self.path))
        return (cells * fits + [""] * self.width)[: self.width]

    def _numbers(self, runs: Iterator[TextRow]) -> Floats:
        values, width = array("d"), self.width
        rows = (cells if len(cells) == width else self.fitted(cells) for _, cells in runs)
        while block := list(chain.from_iterable(islice(rows, max(20, _BLOCK_CELLS // width)))):
            values.frombytes(numbers(block, width, self.decimal).tobytes())
            if len(values) > MAX_CELLS:
                raise InputError(f"{self.path} has more than {MAX_CELLS:,} cells, which is the limit")
        if not values:
            raise InputError(f"{self.path} holds no rows of numbers")
        return np.frombuffer(values).reshape(-1, width)


class Table:
    """Files side by side. If there are two, the first has the inputs and the second the outputs."""

    def __init__(self, *files: TableFile) -> None:
        self.files, self.path = files, " with ".join(str(file.path) for file in files)
        self.names = [name for file in files for name in file.names]
        #: For each column, its file and its position there
        self.origins = [(file, k) for file in files for k in range(file.width)]
        self._copies = [files[0].width + k for k in _paired_by(*files)] if files[1:] else []
        self.values = np.hstack([file.values for file in files]) if files[1:] else files[0].values

    def place(self, column: int) -> str:
        file, position = self.origins[column]
        return f"column {position}" + f" of {file.path.stem}" * (file is not self.files[0])

    def label(self, column: int) -> str:
        return self.names[column] or self.place(column)

    def is_counter(self, column: int) -> bool:
        """Whether the column numbers the runs: it counts up, or has such a name and distinct whole values."""
        values = self.values[np.isfinite(self.values[:, column]), column]
        if len(values) < 3 or (values != values.round()).any() or len(np.unique(values)) < len(values):
            return False
        is_named = any(self.origins[column][0].names) and _COUNTER.fullmatch(self.names[column])
        return bool(is_named or (np.diff(values).min() > 0 and np.median(np.diff(values)) == 1))

    def holds_quantity(self, column: int) -> bool:
        """And not labels, run numbers or a copy of the other file's column."""
        is_labels = np.isnan(self.values[:, column]).all()
        return not (is_labels or self.is_counter(column) or column in self._copies)

    def describe(self, row: int, column: int, fault: str | None = None) -> str:
        """Where a cell is, and its fault, which by default is that it holds no number."""
        file, position = self.origins[column]
        line, cells = next(islice(file.runs(), row, None))
        where, cell = f"{file.path}, row {row + 1} (line {line}):", file.fitted(cells)[position].strip()
        if not any(file.fitted(cells)):
            return f"{where} it has {counted(len(cells), 'cell')}, but the table has {file.width} columns"
        held = f"holds {cell[:40]!r}, which is not a finite number" if cell else "is missing"
        held = RECALCULATE if np.isinf(self.values[row, column]) else held
        return f"{where} {self.label(column)!r} {fault or held}"


def _paired_by(inputs: TableFile, outputs: TableFile) -> list[int]:
    """The outputs' columns that the inputs have too, such as run numbers, which must agree in every row."""
    if len(inputs.values) != len(outputs.values):
        raise InputError(
            f"{inputs.path} has {counted(len(inputs.values), 'row')}, but {outputs.path} has "
            f"{len(outputs.values):,}; each run needs a row in both. If a first row is mistaken for a header "
            f"or for a run, give {option('header', False)} or {option('header', True)}"
        )
    places = {name.casefold(): j for j, name in enumerate(inputs.names) if name and not name.isdecimal()}
    pairs = {k: places[name.casefold()] for k, name in enumerate(outputs.names) if name.casefold() in places}
    if all(any(file.names) and _COUNTER.fullmatch(file.names[0]) for file in (inputs, outputs)):
        pairs.setdefault(0, 0)
    for (line, one), (at, other) in zip(inputs.runs(), outputs.runs(), strict=True) if pairs else ():
        for k, j in pairs.items():
            a, b = inputs.fitted(one)[j].strip(), outputs.fitted(other)[k].strip()
            if a and b and a != b and number(a, inputs.decimal) != number(b, outputs.decimal):
                raise InputError(
                    f"{inputs.names[j] or 'the index'} is {a!r} on line {line} of {inputs.path}, but {b!r} "
                    f"on line {at} of {outputs.path}; sort the runs alike, or rename one of those columns"
                )
    return list(pairs)
