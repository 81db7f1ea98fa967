"""Where a table's header and runs begin, judged from its first rows."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import pairwise
from pathlib import Path
from statistics import median_low

from pdebench.core.errors import InputError
from pdebench.core.wording import option
from pdebench.io.tables.cells import TextRow, filled_width, is_number, is_text, number

_UNIT = re.compile(r"|-|[\[(].*[\])]")
#: What keeps a name from being a spreadsheet's formula, in our own exports too
_TEXT_MARK = re.compile(r"^'(?=\s*[=+@-])")


def find_header(
    head: list[TextRow], path: Path, header: bool | None, wanted: Collection[str]
) -> tuple[list[str], int, int]:
    """A name for each column, perhaps blank; the header's place among the rows, or -1; and the first run's.

    `wanted` holds names that the user asked for, which tell the header from titles and units.
    """
    rows = [cells for _, cells in head]
    if not (runs := [cells for cells in rows[-30:] if any(map(is_number, cells))]):
        raise InputError(f"{path} holds no rows of numbers")
    look = _LookOfRuns(runs, wanted)
    width, start = look.width, next((k for k, cells in enumerate(rows) if look.is_run(cells)), 0)
    # A title such as "50,2" can pass for a run, but the names then follow it.
    start = next(
        (k + 1 for k in range(start, min(start + 3, len(rows) - 1)) if look.named(rows[k]) > 1), start
    )
    above = [uncommented(cells, width) for cells in rows[:start]]
    headers = [k for k in range(start) if look.may_be_header(above[k])]
    # A first run that failed has few numbers, yet must be reported and not taken for a title or units.
    first = next((k for k in range(start) if len(rows[k]) >= width and not is_text(rows[k][0])), start)
    is_numbered = "0" in rows[start][:2] and _counts_columns(rows[start], rows[start + 1 : start + 30])
    if is_numbered and first == start and not any(look.named(cells) for cells in above):
        headers = []  # the words above 0,1,2 are a title
    at = max(headers, key=lambda k: (look.likeness(above[k]), k), default=first)
    cells = uncommented(rows[at], width)
    if header is None and (look.named(cells) or (headers and not is_number(cells[0]))):
        header = True
    if header is None and not headers:
        header = _counts_columns(cells, rows[at + 1 : at + 30])
    if header is None:
        choices = f"{option('header', True)} or {option('header', False)}"
        raise InputError(f"{path}: line {head[at][0]} may be a header or data; give {choices}")
    if not header:
        return [""] * width, -1, first
    names = [" ".join(_TEXT_MARK.sub("", cell).split()) for cell in cells]
    # R and pandas leave out the name of a first column of row labels.
    if len(names) < width - look.has_index:
        raise InputError(f"{path}, line {head[at][0]}: the header has {len(names)} names for {width} columns")
    start = next((k for k in range(at + 1, start) if look.is_failed_run(rows[k])), max(start, at + 1))
    return [""] * (width - len(names)) + names[: max(width, filled_width(names))], at, start


class _LookOfRuns:
    """What the last of a table's first rows have in common, by which the rows above them are judged."""

    def __init__(self, runs: list[list[str]], wanted: Collection[str]) -> None:
        widths, firsts = Counter(map(filled_width, runs)), [cells[0] for cells in runs[4:] or runs[-1:]]
        self.width = max(width for width, times in widths.items() if 4 * times > max(widths.values()))
        self.has_index = all(first.isdecimal() or is_text(first) for first in firsts)
        self._has_labels = 2 * sum(map(is_text, firsts)) > len(firsts)
        self._numbers = median_low(sum(map(is_number, cells)) for cells in runs)
        self._wanted = {name.casefold() for name in wanted}

    def named(self, cells: list[str]) -> int:
        return sum(cell.casefold() in self._wanted and is_text(cell) for cell in cells)

    def _is_setting(self, cells: list[str]) -> bool:
        """A title such as "runs,50"."""
        pairs = [(key, value) for key, value in zip(cells[::2], cells[1::2], strict=False) if key or value]
        is_pairs = bool(pairs) and all(is_text(key) and is_number(value) for key, value in pairs)
        return is_pairs and not (any(cells[2 * len(pairs) :]) or self._has_labels or self.named(cells))

    def _is_level(self, cells: list[str]) -> bool:
        """A row of a header by pandas, which has whole numbers and is blank above the index."""
        return self.has_index and not cells[0] and all(one.isdecimal() or not is_number(one) for one in cells)

    def is_run(self, cells: list[str]) -> bool:
        is_other = is_comment(cells[0]) or self._is_setting(cells) or self._is_level(cells)
        return not is_other and 2 * sum(map(is_number, cells)) > self._numbers

    def is_failed_run(self, cells: list[str]) -> bool:
        """And not a row of units, which may be 1 or a dash."""
        values = [cell for cell in cells if cell.strip("-") not in ("", "1") and not is_text(cell)]
        has_values = cells[0] == "1" or any(map(is_number, values)) or values == cells
        return has_values and not (is_comment(cells[0]) or self._is_level(cells))

    def may_be_header(self, cells: list[str]) -> bool:
        is_wide = filled_width(cells) >= max(min(2, self.width), self.width - 1)
        return is_wide and (any(map(is_text, cells)) or self._is_level(cells)) and not self._is_setting(cells)

    def likeness(self, cells: list[str]) -> tuple[int, bool, bool, bool]:
        """To a header, which has the names asked for, and otherwise distinct words that are no units."""
        is_units = all(map(_UNIT.fullmatch, cells[1:] or cells))
        are_distinct = len(set(filter(None, cells))) >= self.width - 1
        return self.named(cells), not is_units, any(map(is_text, cells)), are_distinct


def _counts_columns(cells: list[str], below: list[list[str]]) -> bool | None:
    """Whether a row of numbers is a header such as 0,1,2; None if it may be."""
    values = ([number(cell) for cell in row if is_number(cell)] for row in (cells, *below))
    first, *rest = (row if all(map(float.is_integer, row)) else [] for row in values)
    # Frames that were joined side by side each count their columns from 0.
    steps = {b - a for a, b in pairwise(first) if b != 0 or first[0] != 0}
    doubts = any(rest) + (first.count(0) > 1) + (steps != {1})
    if not steps or min(steps) <= 0 or doubts > 1:
        return False
    return None if doubts else True


def is_comment(first: str) -> bool:
    return first == "#" or first.startswith(("# ", "##"))


def uncommented(cells: list[str], width: int) -> list[str]:
    """NumPy, gnuplot and Dakota write the header as a comment."""
    if cells[0] in ("#", "%"):
        return cells[1:] if filled_width(cells) > width else cells
    return [cells[0].lstrip("#%").strip(), *cells[1:]]
