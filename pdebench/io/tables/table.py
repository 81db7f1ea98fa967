"""A table file as a matrix of numbers that remembers where each row came from."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.io.tables.cells import (
    WHITESPACE,
    TextRow,
    find_decimal,
    head_of,
    is_workbook,
    number,
    open_text,
    read_rows,
    split_lines,
)
from pdebench.io.tables.header import TableLayout, filled_width, find_layout

MAX_CELLS = 200_000_000
MAX_COLUMNS = 100_000
_BLOCK_CELLS = 40_000
_SUMMARY = re.compile(
    r"(grand |sub)?totals?|sum|mean|average|avg|median|min(imum)?|max(imum)?|std|stdev|count", re.IGNORECASE
)
_MAY_BE_NO_DATA = re.compile(rf"[\s,;|]*(#|{_SUMMARY.pattern})", re.IGNORECASE)
#: Turns 1.234,5 into 1,234.5
_SWAP_MARKS = str.maketrans(",.", ".,")

#: The line of each row (n,), and its numbers (n, columns)
_ParsedRows = tuple[Integers, Floats]


@dataclass(frozen=True)
class Table:
    path: Path
    sheet: str | None
    #: The header's names, or None
    names: list[str] | None
    #: (n, columns); NaN where a cell holds no number, and throughout a row of the wrong length
    values: Floats
    lines: Integers  # (n,)
    notes: list[str]

    @property
    def width(self) -> int:
        return self.values.shape[1]

    def label(self, column: int) -> str:
        """The column's name, or its position where it has none."""
        return (self.names[column] if self.names else "") or f"column {column}"

    def where(self, row: int) -> str:
        return f"row {row + 1} (line {self.lines[row]})"

    def cells(self, row: int) -> list[str]:
        """The text of one row, read again: only messages need it."""
        return next(
            found.cells for found in read_rows(self.path, self.sheet) if found.line == self.lines[row]
        )


class _NumberParser:
    def __init__(self, layout: TableLayout, decimal: str, even_rows: bool) -> None:
        self.layout = layout
        self.number = partial(number, decimal=decimal)
        self.decimal = decimal
        self.even_rows = even_rows
        self.summaries: list[int] = []
        self.block_lines = 1 + _BLOCK_CELLS // layout.width

    def _is_data(self, row: TextRow) -> bool:
        first = next(filter(None, row.cells), None)
        if first is None or row.line < self.layout.first_data_line:
            return False
        if first == "#" or first.startswith(("# ", "##")) or row.cells == self.layout.names:
            return False
        if _SUMMARY.fullmatch(first.rstrip(":")):
            self.summaries.append(row.line)
            return False
        return True

    def cell_by_cell(self, rows: Iterable[TextRow]) -> _ParsedRows:
        width = self.layout.width
        data = list(filter(self._is_data, rows))
        values = np.full((len(data), width), np.nan)
        for k, (_, cells) in enumerate(data):
            # A cell too many or too few shifts the others, so none of that row can be trusted.
            if filled_width(cells) <= width and (len(cells) >= width or not self.even_rows):
                values[k, : len(cells)] = list(map(self.number, cells[:width]))
        return np.array([row.line for row in data], dtype=int), values

    def at_once(self, lines: list[str], separator: str, first_line: int) -> _ParsedRows | None:
        """Lines that are all plain data or empty, several times faster; otherwise None."""
        filled = [k for k, line in enumerate(lines) if not line.isspace()]
        lines = [lines[k] for k in filled]
        if any(('"' in line and line.count('"') % 2) or _MAY_BE_NO_DATA.match(line) for line in lines):
            return None
        if not lines or separator == self.decimal:
            return None
        if self.decimal == ",":
            lines = [line.translate(_SWAP_MARKS) for line in lines]
        others = set(range(self.layout.width)).difference(self.layout.numeric)
        try:
            values = np.loadtxt(
                lines,
                delimiter=None if separator == WHITESPACE else separator,
                converters=dict.fromkeys(others, lambda cell: number(cell.strip())),
                comments=None,
                quotechar='"',
                ndmin=2,
            )
        except ValueError:
            return None
        return (
            (np.add(filled, first_line), values) if values.shape == (len(lines), self.layout.width) else None
        )

    def text_blocks(self, path: Path) -> Iterator[_ParsedRows]:
        with open_text(path) as (file, separator):
            done = 0
            while lines := list(islice(file, self.block_lines if done else self.layout.first_data_line)):
                if done and (block := self.at_once(lines, separator, done + 1)):
                    yield block
                    done += len(lines)
                    continue
                rows = []
                # A quoted cell may run on past the block's last line.
                for row in split_lines(chain(lines, file), separator, done + 1):
                    rows.append(row)
                    if row.line >= done + len(lines):
                        break
                yield self.cell_by_cell(rows)
                done = rows[-1].line

    def sheet_blocks(self, rows: Iterator[TextRow]) -> Iterator[_ParsedRows]:
        while block := list(islice(rows, self.block_lines)):
            yield self.cell_by_cell(block)


def read_table(
    path: Path,
    wanted: Collection[str] = (),
    header: bool | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Table:
    """Read CSV, TSV, whitespace-separated text or xlsx. `wanted` are names expected in the header."""
    rows = read_rows(path, sheet)
    head = head_of(rows, lambda row: sum(map(len, row.cells)))
    if max((filled_width(row.cells) for row in head), default=0) > MAX_COLUMNS:
        raise InputError(f"{path} has more than {MAX_COLUMNS:,} columns, which is the limit")
    layout = find_layout(head, path, header, {name.casefold() for name in wanted})
    data = [row for row in head if row.line >= layout.first_data_line]
    workbook = is_workbook(path)
    decimal = decimal or find_decimal(data[: 1 + 20_000 // layout.width], path)
    parser = _NumberParser(layout, decimal, even_rows=not workbook)
    blocks, cells = [], 0
    for block in parser.sheet_blocks(chain(head, rows)) if workbook else parser.text_blocks(path):
        blocks.append(block)
        if (cells := cells + block[1].size) > MAX_CELLS:
            raise InputError(f"{path} has more than {MAX_CELLS:,} cells, which is the limit")
    lines, values = (np.concatenate(part) for part in zip(*blocks, strict=True))
    if not len(lines):
        raise InputError(f"{path} holds no rows of numbers")
    notes = list(layout.notes)
    if parser.summaries:
        notes.append(f"Skipped {len(parser.summaries)} row(s) of totals, from line {parser.summaries[0]}.")
    return Table(path, sheet, layout.names, values, lines, notes)
