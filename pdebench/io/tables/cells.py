"""What a table's cells hold: numbers in their many spellings, text, or nothing."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError
from pdebench.core.wording import advice, option

#: Its line, from 1 as an editor or spreadsheet counts, and its cells
TextRow = tuple[int, list[str]]

_SPELLING = str.maketrans({"−": "-", "D": "e", "d": "e", "\xa0": " ", "\u202f": " ", "’": " ", "'": " "})
_SPELT = {
    ".": re.compile(r"[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[1-9]\d{0,2}([, ]\d{3})+(\.\d*)?)"),
    ",": re.compile(r"[-+]?((\d+,?\d*|,\d+)([eE][-+]?\d+)?|[1-9]\d{0,2}([. ]\d{3})+(,\d*)?)"),
}
_TO_PYTHON = {".": str.maketrans("", "", ", "), ",": str.maketrans(",", ".", ". ")}
_MISSING = re.compile(r"|[-+]?(nan|inf|infinity)|n/?a|null|none|-+|\?|\.|#[A-Z/0]+[!?]?", re.IGNORECASE)
_UNIT = re.compile(r"\s*(\[[^]]*\]|\s\((\([^()]*\)|[^()])*\))$")
RECALCULATE = "is a formula with no stored value; recalculate the workbook in a spreadsheet, and save it"


class StoredNumber(str):
    """The text of a cell that a workbook stores as a number, to which no decimal mark applies."""


class Uncalculated(str):
    """A workbook's formula that was never calculated."""


def number(cell: str, decimal: str = ".") -> float:
    """The number in a cell whose decimal mark is `decimal`, or NaN. Only an uncalculated one is infinite."""
    if type(cell) is not str:
        return math.inf if isinstance(cell, Uncalculated) else float(cell)
    try:
        is_plain = "_" not in cell and (decimal == "." or "." not in cell)
        value = float(cell.replace(decimal, ".").replace("D", "e") if is_plain else "")
    except ValueError:
        text = cell.strip().lstrip("'").translate(_SPELLING)
        if not _SPELT[decimal].fullmatch(digits := text.removesuffix("%").rstrip()):
            return math.nan
        value = float(digits.translate(_TO_PYTHON[decimal])) / (100 if text.endswith("%") else 1)
    return value if math.isfinite(value) else math.nan


def numbers(cells: list[str], width: int, decimal: str) -> Floats:
    """(n, width) the `number` in each cell, found many times faster where all are plain ones."""
    text = ";".join(cells)
    if "_" not in text and (decimal == "." or "." not in text):
        with suppress(ValueError):
            values = np.array(cells if decimal == "." else text.replace(",", ".").split(";"), float)
            return np.where(np.isfinite(values), values, np.nan).reshape(len(cells) // width, width)
    if width > 1:
        return np.hstack([numbers(cells[k::width], 1, decimal) for k in range(width)])
    return np.array([number(cell, decimal) for cell in cells])[:, None]


def is_number(cell: str) -> bool:
    return not (math.isnan(number(cell)) and math.isnan(number(cell, ",")))


def is_text(cell: str) -> bool:
    """Neither a number nor one of the usual marks for a missing one."""
    return not (is_number(cell) or _MISSING.fullmatch(cell))


def without_unit(name: str) -> str:
    return _UNIT.sub("", name)


def filled_width(cells: list[str]) -> int:
    return next((k + 1 for k in reversed(range(len(cells))) if cells[k].strip()), 0)


def find_decimal(rows: Iterable[TextRow], path: Path) -> str:
    """The decimal mark that most cells need. 1,234 may mark thousands, and alone is refused."""
    needs, unsure = {".": 0, ",": 0}, None
    for line, cells in rows:
        for cell in cells:
            marks = [mark for mark in needs if not math.isnan(number(cell, mark))]
            if len(marks) == 1:
                needs[marks[0]] += 1
            elif marks and "," in cell:
                unsure = unsure or f"{path}, line {line}: {cell!r}"
    if unsure and not any(needs.values()):
        choices = f"{option('decimal', ',')} or {advice(repr('.'), '.')}"
        raise InputError(f"{unsure} may hold a decimal comma; give {choices}")
    return "," if needs[","] > needs["."] else "."
