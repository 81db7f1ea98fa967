"""COMSOL's exports: lines that start with %, of which the last names the columns, and then the rows."""

import re
from collections.abc import Iterator
from itertools import pairwise

from pdebench.io.tables.cells import TextRow, filled_width

COMSOL_HEAD = re.compile(r"\A\s*% |^% Version", re.MULTILINE)
#: In text, a name is padded to 25 characters. A longer one runs into the next, so its unit may end it.
_PADDED = re.compile(r"\S.{0,22}?(?=  |$)|\S.{22,}?(?:(?=  |$)|\)(?= ?\w))")


def comsol_rows(rows: Iterator[TextRow], head: list[str], separator: str) -> Iterator[TextRow]:
    """The rows, with the last line of % above them split into names, and without the others."""
    header, above = None, None
    for line, cells in rows:
        if cells and cells[0].lstrip().startswith("%"):
            above = line, cells
        elif width := filled_width(cells):
            if above and not header and line <= len(head):
                header = above[1]
                yield above[0], _names(head[above[0] - 1].rstrip(), head[line - 1], header, width, separator)
            elif above and above[1] != header:
                raise ValueError(f"line {above[0]} heads another table; export one table, as a spreadsheet")
            above = None
            yield line, cells


def _names(header: str, first_row: str, cells: list[str], width: int, separator: str) -> list[str]:
    """The first way of splitting that gives a name for each column. With none, the line is a title."""
    text, cells = header.lstrip("% "), [cells[0].lstrip("% "), *cells[1 : filled_width(cells)]]
    starts = [0, *(gap.end() for gap in re.finditer(r"(?<=\S) +(?=\S)", first_row)), len(header)]
    is_aligned = all(re.match(r" [^ (@]", header[start - 1 : start + 1]) for start in starts[1:-1])
    ways = [
        cells if separator != " " else re.split(r"\s{2,}|\t", text),
        _PADDED.findall(text),
        [header[a:b].strip("% ") for a, b in pairwise(starts)] if is_aligned else [],
        re.split(rf"{re.escape(separator)}+(?![^(]*\)| *[(@])", text),  # not within or before a unit
    ]
    is_title = re.match(r"(Table|Date|Description|Length unit)[:,;]", text)
    return next((names for names in ways if len(names) == width and not is_title), [header])
