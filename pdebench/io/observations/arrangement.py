"""Where a table has the outputs' names and values: down its columns, across its rows, or in order."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pdebench.core.errors import InputError
from pdebench.io.observations.output_lookup import OutputLookup, folded
from pdebench.io.tables.cells import TextRow, filled_width, is_number, is_text

#: Headings that say what a column holds. An "error" or "uncertainty" need not be a standard deviation.
VALUE_HEADINGS = ("value", "values", "data", "measured", "measurement", "observed", "observation")
NOISE_HEADINGS = ("noise", "sigma", "σ", "std", "sd", "stdev", "std dev", "standard deviation")
_HEADINGS = {*VALUE_HEADINGS, *NOISE_HEADINGS, "name", "output"}
_UNIT = re.compile(r"\s*[\[(].*[\])]$")


def heading_of(cell: str) -> str:
    return folded(_UNIT.sub("", cell).replace("_", " "))


class _Cell(NamedTuple):
    line: int
    text: str


class ValueSet(NamedTuple):
    """A column of the table, or a row if the outputs run across."""

    heading: str
    cells: list[_Cell]
    #: Whether it lies under a header, if only under a blank in it
    is_headed: bool = False


class Arrangement:
    def __init__(self, path: Path, rows: list[TextRow], outputs: OutputLookup) -> None:
        self._path, self._outputs = path, outputs
        rows = _without_comments(rows, outputs)
        if not any(is_number(cell) for _, cells in rows for cell in cells):
            raise InputError(f"{path} holds no numbers")
        #: The outputs as the file names them; None if the values are in order
        self.names: list[str] | None = None
        #: Each has a cell for each output
        self.series = self._arranged(rows)

    def _arranged(self, rows: list[TextRow]) -> list[ValueSet]:
        grid = [[_Cell(line, text) for text in cells[: filled_width(cells)]] for line, cells in rows]
        named = [
            (r, c) for r, row in enumerate(grid) for c, cell in enumerate(row) if self._is_name(cell, grid)
        ]
        if not named:
            return self._in_order(grid)
        in_row, in_column = (np.bincount(places) for places in np.transpose(named))
        r, c = int(in_row.argmax()), int(in_column.argmax())
        if in_row[r] == in_column[c] == 1:
            r, c = named[-1]
            is_across = all(is_text(cell.text) for cell in grid[r][c + 1 :]) and r + 1 < len(grid)
            is_across = is_across and not any(is_number(cell.text) for cell in grid[r][1:c])
        else:
            is_across = in_row[r] > in_column[c]
        return self._across(grid[r:]) if is_across else self._down(grid, c)

    def _is_name(self, cell: _Cell, grid: list[list[_Cell]]) -> bool:
        """In a bare row or column, a number is a value even if an output is called so."""
        if self._outputs.find(cell.text) is None:
            return False
        return not is_number(cell.text) or (len(grid) > 1 and len(grid[-1]) > 1)

    def _across(self, grid: list[list[_Cell]]) -> list[ValueSet]:
        """The names are in the first row."""
        names, *rows = grid
        rows = [
            row for row in rows if not all(is_text(cell.text) or cell.text in "-" for cell in row)
        ] or rows
        if not rows:
            raise InputError(f"{self._path}, line {names[0].line}: there are no values under these names")
        # R writes no heading for its column of labels.
        if all(len(row) == len(names) + 1 and _is_label(row[0].text) for row in rows):
            names = [_Cell(names[0].line, ""), *names]
        self._require_within(rows, len(names))
        corner = names[0].text
        has_labels = self._outputs.find(corner) is None and (not corner or is_text(rows[0][0].text))
        rows = [_padded(row, len(names)) for row in rows]
        # The others hold remarks.
        kept = [
            k
            for k in range(has_labels, len(names))
            if self._names_output(names, k) or not is_text(rows[0][k].text)
        ]
        self.names = [names[k].text for k in kept]
        return [ValueSet(row[0].text * has_labels, [row[k] for k in kept]) for row in rows]

    def _down(self, grid: list[list[_Cell]], column: int) -> list[ValueSet]:
        """The names are in this column."""
        first = next(r for r, row in enumerate(grid) if self._names_output(row, column))
        # A misspelt name must be reported, and not skipped as a title.
        while first and _is_like(grid[first - 1], grid[first], column):
            first -= 1
        above, rows = grid[:first], grid[first:]
        header = _header_among(above, rows[0])
        if headed := [r for r, row in enumerate(above) if _has_heading(row)]:
            rows[:0] = [row for row in above[headed[-1] + 1 :] if heading_of(row[0].text).strip("-")]
        if column == 0 and len(header) == len(rows[0]) - 1 and header:
            is_shifted = len(header) == 1 or heading_of(header[0]) in (*VALUE_HEADINGS, *NOISE_HEADINGS)
            header = ["", *header] if is_shifted else header
        columns = self._columns(header, rows)
        self.names = [cell.text for cell in columns.pop(column).cells]
        return _with_numbers(columns)

    def _names_output(self, row: list[_Cell], column: int) -> bool:
        return column < len(row) and self._outputs.find(row[column].text) is not None

    def _in_order(self, grid: list[list[_Cell]]) -> list[ValueSet]:
        first = len(grid) - 1
        while first and _is_like(grid[first - 1], grid[-1], None):
            first -= 1
        above, rows = grid[:first], grid[first:]
        header = _header_among(above, rows[0])
        if stray := next((row for row in above if all(is_number(cell.text) for cell in row)), None):
            raise InputError(
                f"{self._path}, line {stray[0].line}: these numbers are not in one plain row or column with "
                f"those on line {rows[-1][0].line}"
            )
        if len(rows) == 1 < len(rows[0]) and not any(heading_of(text) in _HEADINGS for text in header):
            self._outputs.places(list(filter(None, header)) * (len(header) == len(rows[0])), str(self._path))
            if not is_text(rows[0][0].text):
                return [ValueSet("", rows[0])]
        columns = self._columns(header, rows)
        for _, cells, _ in columns:
            labels = [cell.text for cell in cells]
            if all(map(is_text, labels)) and len(set(labels)) == len(labels):  # and so not a column of units
                self._outputs.places(labels, str(self._path))
        return _with_numbers(columns)

    def _columns(self, header: list[str], rows: list[list[_Cell]]) -> list[ValueSet]:
        self._require_within(rows, len(header))
        width = max(map(len, rows))
        cells = zip(*(_padded(row, width) for row in rows), strict=True)
        headings = header + [""] * width
        return [ValueSet(text, list(own), bool(header)) for text, own in zip(headings, cells, strict=False)]

    def _require_within(self, rows: list[list[_Cell]], headings: int) -> None:
        """A comma too many would shift the numbers under other headings."""
        for row in rows if headings else ():
            if any(is_number(cell.text) for cell in row[headings:]):
                raise InputError(
                    f"{self._path}, line {row[0].line}: there are {len(row):,} cells under {headings:,} "
                    f"headings; if the commas are decimal marks, separate the cells by semicolons"
                )


def _without_comments(rows: list[TextRow], outputs: OutputLookup) -> list[TextRow]:
    """NumPy writes a header as a comment, so that one stays."""
    kept: list[TextRow] = []
    for line, cells in rows:
        if not cells[0].startswith(("#", "%")) or not is_text(cells[0]) or outputs.find(cells[0]) is not None:
            kept.append((line, cells))
            continue
        first = cells[0].lstrip("#% ")
        cells = [first, *cells[1:]] if first else cells[1:]
        names = sum(outputs.find(cell) is not None or heading_of(cell) in _HEADINGS for cell in cells)
        if 2 * names >= len(cells) > 0 and not any(map(is_number, cells)):
            kept.append((line, cells))
    return kept


def _is_label(text: str) -> bool:
    return text == "1" or is_text(text)


def _is_like(row: list[_Cell], record: list[_Cell], names: int | None) -> bool:
    """Whether `row` is one more of the data, as `record` is, and no title or header."""
    if not row[0].text and record[0].text:
        return False  # pandas numbers its columns, and leaves the corner blank
    if _has_heading(row):
        return False
    pairs = [(a.text, b.text) for k, (a, b) in enumerate(zip(row, record, strict=False)) if k != names]
    if names is None and len(row) != len(record):
        return False
    return any(not is_text(a) and not is_text(b) and bool(a.strip("-")) for a, b in pairs)


def _header_among(above: list[list[_Cell]], first: list[_Cell]) -> list[str]:
    """The headings, told from titles and units; none if there are none."""
    rows = [row for row in above if len(row) >= len(first) - 1]
    return [cell.text for cell in (list(filter(_has_heading, rows)) or rows or [[]])[-1]]


def _has_heading(row: list[_Cell]) -> bool:
    return any(heading_of(cell.text) in _HEADINGS for cell in row)


def _padded(row: list[_Cell], width: int) -> list[_Cell]:
    return row[:width] + [_Cell(row[0].line, "")] * (width - len(row))


def _with_numbers(columns: list[ValueSet]) -> list[ValueSet]:
    """Or, if none has any, the last: its cells are then reported."""
    found = [one for one in columns if any(is_number(cell.text) for cell in one.cells)]
    found += [one for one in columns if one not in found and heading_of(one.heading) in VALUE_HEADINGS]
    return found or columns[-1:]
