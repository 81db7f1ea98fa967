"""Where a table's header and data begin, judged from its first rows."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import compress, count, pairwise
from pathlib import Path
from statistics import median_low

from pdebench.core.errors import InputError
from pdebench.core.wording import option
from pdebench.io.tables.cells import TextRow, filled_width, is_number, is_text, number

_UNIT = re.compile(r"|-|[\[(].*[\])]")
#: What keeps a name from being a spreadsheet's formula, in our own exports too
_TEXT_MARK = re.compile(r"^'(?=\s*[=+@-])")
#: Enough rows to tell columns of numbers from columns of labels
_SAMPLE = 30


def find_header(
    head: list[TextRow], path: Path, header: bool | None, wanted: Collection[str]
) -> tuple[list[str], int, int]:
    """A name for each column, perhaps blank; the header's place among the rows, or -1; and the first run's.

    `wanted` holds names that the user asked for, which tell the header from titles and units.
    """
    rows = [cells for _, cells in head]
    if not (sample := [cells for cells in rows[-_SAMPLE:] if any(map(is_number, cells))]):
        raise InputError(f"{path} holds no rows of numbers")
    widths = Counter(map(filled_width, sample))
    width = max(width for width, times in widths.items() if 4 * times > max(widths.values()))
    usual = median_low(sum(map(is_number, cells)) for cells in sample)

    def named(k: int) -> int:
        return sum(is_text(cell) and cell.casefold() in wanted for cell in rows[k])

    def likeness(k: int) -> tuple[int, bool, bool, int]:
        is_units = all(map(_UNIT.fullmatch, rows[k][1:] or rows[k]))
        return named(k), not is_units, len(set(filter(None, rows[k]))) >= width - 1, k

    full = (2 * sum(map(is_number, cells)) > usual and not is_comment(cells[0]) for cells in rows)
    start = next(compress(count(), full), 0)
    # A title such as "runs,50" can pass for data in a narrow table, but the header then follows it.
    start = next((k + 1 for k in range(start, min(start + 3, len(rows) - 1)) if named(k) > 1), start)
    rows[:start] = [uncommented(cells, width) for cells in rows[:start]]
    wide = [k for k in range(start) if filled_width(rows[k]) >= max(min(2, width), width - 1)]
    at = max((k for k in wide if any(map(is_text, rows[k]))), key=likeness, default=-1)
    # A first run that failed has few numbers, yet must be reported and not taken for a title or units.
    first = next((k for k in range(start) if head[k][1][width - 1 :] and not is_text(head[k][1][0])), start)
    if at >= 0:
        is_header = None if is_number(rows[at][0]) and not named(at) else True
    else:
        at, is_header = first, bool(named(first)) or _numbers_columns(rows[first : first + _SAMPLE])
    if (is_header := is_header if header is None else header) is None:
        choices = f"{option('header', True)} or {option('header', False)}"
        raise InputError(f"{path}: line {head[at][0]} may be a header or data; give {choices}")
    if not is_header:
        return [""] * width, -1, first
    start = next((k for k in range(at + 1, start) if _is_run(head[k][1])), max(start, at + 1))
    while start + 1 < len(rows) and not rows[at][0] and _is_level(rows[start:]):
        start += 2 if is_text(rows[start + 1][0]) and filled_width(rows[start + 1]) == 1 else 1
    names = [" ".join(_TEXT_MARK.sub("", cell).split()) for cell in rows[at]]
    # R and pandas leave out the name of a first column of row labels.
    if len(names) < width - _are_labelled(rows[start:]):
        raise InputError(f"{path}, line {head[at][0]}: the header has {len(names)} names for {width} columns")
    return [""] * (width - len(names)) + names[: max(width, filled_width(names))], at, start


def is_comment(first: str) -> bool:
    return first == "#" or first.startswith(("# ", "##"))


def uncommented(cells: list[str], width: int) -> list[str]:
    """NumPy, gnuplot and Dakota write the header as a comment."""
    if cells[0] in ("#", "%"):
        return cells[1:] if filled_width(cells) > width else cells
    return [cells[0].lstrip("#%").strip(), *cells[1:]]


def _is_run(cells: list[str]) -> bool:
    """And not a row of units, which may be 1 or a dash."""
    values = [cell for cell in cells if cell.strip("-") not in ("", "1") and not is_text(cell)]
    return not is_comment(cells[0]) and (cells[0] == "1" or any(map(is_number, values)) or values == cells)


def _are_labelled(rows: list[list[str]]) -> bool:
    return all(cells[0].isdecimal() or is_text(cells[0]) for cells in rows[:_SAMPLE])


def _is_level(rows: list[list[str]]) -> bool:
    """Whether the first row is a level of a header by pandas: whole numbers, and a blank above the index."""
    corner, *labels = rows[0]
    are_labels = all(label.isdecimal() or not is_number(label) for label in labels)
    return not corner and are_labels and _are_labelled(rows[4:] or rows[-1:])


def _numbers_columns(rows: list[list[str]]) -> bool | None:
    """Whether the first row is a header such as 0,1,2; None if it may be."""
    values = ([number(cell) for cell in cells if is_number(cell)] for cells in rows)
    first, *rest = (row if all(map(float.is_integer, row)) else [] for row in values)
    # Frames that were joined side by side each count their columns from 0.
    steps = {b - a for a, b in pairwise(first) if b != 0 or first[0] != 0}
    doubts = any(rest) + (first.count(0) > 1) + (steps != {1})
    if not steps or min(steps) <= 0 or doubts > 1 or _is_level(rows):
        return _is_level(rows)
    return None if doubts else True
