"""Where a table's header and data begin, judged from its first rows."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from pdebench.core.errors import InputError
from pdebench.core.wording import option
from pdebench.io.tables.cells import TextRow, is_number, is_text, number

_UNIT = re.compile(r"|-|[\[(].*[\])]")
#: What keeps a name from being a spreadsheet's formula, in our own exports too
_TEXT_MARK = re.compile(r"^'(?=\s*[=+@-])")
#: Enough rows to tell columns of numbers from columns of labels
_SAMPLE = 30


@dataclass(frozen=True)
class TableLayout:
    #: One for each column; None if there is no header
    names: list[str] | None
    width: int
    #: The columns that hold numbers
    numeric: list[int]
    first_data_line: int
    notes: list[str]


def filled_width(cells: list[str]) -> int:
    return next((k + 1 for k in reversed(range(len(cells))) if cells[k]), 0)


def find_layout(rows: list[TextRow], path: Path, header: bool | None, wanted: Collection[str]) -> TableLayout:
    """`wanted` holds names that the user asked for, which tell the header from titles and units."""
    sample = [row.cells for row in rows[-_SAMPLE:] if any(map(is_number, row.cells))]
    if not sample:
        raise InputError(f"{path} holds no rows of numbers")
    widths = Counter(map(filled_width, reversed(sample)))
    width = max(width for width, count in widths.items() if 4 * count > max(widths.values()))
    counts = Counter(k for cells in sample for k, cell in enumerate(cells[:width]) if is_number(cell))
    numeric = sorted(k for k, count in counts.items() if 2 * count >= max(counts.values()))

    def is_data(cells: list[str]) -> bool:
        numbers = sum(is_number(cells[k]) for k in numeric if k < len(cells))
        return 2 * numbers > len(numeric) and not cells[0].startswith("# ") and cells[0] != "#"

    start = next((k for k, row in enumerate(rows) if is_data(row.cells)), 0)
    # A title such as "runs,50" can pass for data in a narrow table, but the header then follows it.
    named = next((k for k, row in enumerate(rows[: start + 3]) if _names_wanted(row, wanted) > 1), -1)
    start = max(start, named + 1)
    if start == len(rows):
        raise InputError(f"{path} holds no rows of numbers below its header")
    above = [TextRow(row.line, uncommented(row.cells, width)) for row in rows[:start]]
    candidates = [
        row for row in above if filled_width(row.cells) >= max(2, width - 1) and any(map(is_text, row.cells))
    ]
    if header is False:
        start = next((k for k in range(start) if _is_failed(rows[k]) and is_number(rows[k].cells[0])), start)
        return TableLayout(None, width, numeric, rows[start].line, _skipped(rows[:start]))
    if not candidates and _numbers_are_names(rows[start:], numeric, path, header, wanted):
        candidates, start = [rows[start]], start + 1
    if not candidates or start == len(rows):
        return TableLayout(None, width, numeric, rows[min(start, len(rows) - 1)].line, _skipped(above))

    def likeness(row: TextRow) -> tuple[int, bool, bool, int]:
        units = all(_UNIT.fullmatch(cell) for cell in row.cells[1:])
        return _names_wanted(row, wanted), not units, len(set(filter(None, row.cells))) >= width - 1, row.line

    chosen = max(candidates, key=likeness)
    half_numbers = is_number(chosen.cells[0]) and any(map(is_text, chosen.cells))
    if header is None and half_numbers and not _names_wanted(chosen, wanted):
        raise _header_or_data(path, chosen)
    # A first run that failed has few numbers, yet must be reported and not taken for a row of units.
    start = next((k for k in range(start) if rows[k].line > chosen.line and _is_failed(rows[k])), start)
    while start + 1 < len(rows) and not chosen.cells[0] and _labels_columns(rows[start:]):
        names_index = is_text(rows[start + 1].cells[0]) and filled_width(rows[start + 1].cells) == 1
        start += 2 if names_index and start + 2 < len(rows) else 1
    names = _aligned(chosen, width, rows[start:], path)
    skipped = [row for row in rows[:start] if row.line != chosen.line]
    return TableLayout(names, len(names), numeric, rows[start].line, _skipped(skipped))


def _names_wanted(row: TextRow, wanted: Collection[str]) -> int:
    return sum(cell.casefold() in wanted and is_text(cell) for cell in row.cells)


def _labels_columns(rows: list[TextRow]) -> bool:
    """Whether the first row is a level of a header by pandas: whole numbers, and a blank above the index."""
    corner, *labels = rows[0].cells
    index = [row.cells[0] for row in rows[1:_SAMPLE]][3:] or [rows[-1].cells[0]]
    return (
        not corner
        and all(label.isdecimal() or is_text(label) for label in index)
        and all(label.isdecimal() or not is_number(label) for label in labels)
    )


def _is_failed(row: TextRow) -> bool:
    return any(is_number(cell) and cell != "1" for cell in row.cells) or row.cells[0] == "1"


def _skipped(rows: list[TextRow]) -> list[str]:
    lines = ", ".join(str(row.line) for row in rows[:10]) + (", ..." if len(rows) > 10 else "")
    return [f"Skipped as titles or units: line {lines}."] if rows else []


def uncommented(cells: list[str], width: int) -> list[str]:
    """NumPy, gnuplot and COMSOL write the header as a comment."""
    if cells[0] in ("#", "%"):
        return cells[1:] if filled_width(cells) > width else cells
    return [cells[0].lstrip("#%").strip(), *cells[1:]]


def _numbers_are_names(
    rows: list[TextRow], numeric: list[int], path: Path, header: bool | None, wanted: Collection[str]
) -> bool:
    """Whether the first row, though mostly numbers, is a header such as ",0,1,2"."""
    if header or _names_wanted(rows[0], wanted) or _labels_columns(rows):
        return True

    def whole_numbers(cells: list[str]) -> list[float]:
        values = [number(cells[k]) for k in numeric if k < len(cells) and is_number(cells[k])]
        return values if all(value.is_integer() for value in values) else []

    # Frames that were joined side by side each count their columns from 0.
    first = whole_numbers(rows[0].cells)
    steps = {b - a for a, b in pairwise(first) if b != 0 or first[0] != 0}
    if not steps or min(steps) <= 0:
        return False
    rest_are_whole = any(whole_numbers(row.cells) for row in rows[1:_SAMPLE])
    restarts = first.count(0) > 1
    if steps == {1} and not rest_are_whole and not restarts:
        return True
    if (steps != {1} and (rest_are_whole or restarts)) or (restarts and rest_are_whole):
        return False
    raise _header_or_data(path, rows[0])


def _header_or_data(path: Path, row: TextRow) -> InputError:
    choices = f"{option('header', True)} or {option('header', False)}"
    return InputError(f"{path}: line {row.line} may be a header or data; give {choices}")


def _aligned(header: TextRow, width: int, data: list[TextRow], path: Path) -> list[str]:
    """One name for each column. R and pandas leave out the name of a first column of row labels."""
    cells = header.cells[: max(width, filled_width(header.cells))]
    names = [" ".join(_TEXT_MARK.sub("", cell).split()) for cell in cells]
    if len(names) >= width:
        return names
    labels = [row.cells[0] for row in data[:_SAMPLE]]
    if len(names) == width - 1 and all(label.isdecimal() or is_text(label) for label in labels):
        return ["", *names]
    raise InputError(f"{path}: the header on line {header.line} has {len(names)} names for {width} columns")
