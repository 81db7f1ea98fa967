"""Any table file as rows of text."""

import csv
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from pdebench.core.errors import InputError
from pdebench.io.tables.cells import TextRow, is_number
from pdebench.io.tables.comsol import COMSOL_HEAD, comsol_rows
from pdebench.io.tables.tecplot import TECPLOT_HEAD, tecplot_rows
from pdebench.io.tables.workbook import sheet_rows

Line = TypeVar("Line")


def raw_rows(
    path: Path, sheet: str | None, decimal: str | None, default_sheet: str | None = None
) -> Iterator[TextRow]:
    """The rows that are not empty. `default_sheet` is used only if the workbook has it."""
    if path.suffix.lower() in (".xls", ".ods", ".xlsb"):
        raise InputError(f"cannot read {path}: save it as xlsx or CSV")
    rows = sheet_rows(path, sheet, default_sheet) if is_workbook(path) else _text_rows(path, decimal)
    return (row for row in rows if any(map(str.strip, row[1])))


def trimmed(rows: Iterable[TextRow]) -> Iterator[TextRow]:
    return ((line, [cell.strip() if type(cell) is str else cell for cell in cells]) for line, cells in rows)


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def head_of(lines: Iterator[Line], length: Callable[[Line], int]) -> list[Line]:
    """Enough lines or rows to show the separator, the header and the decimal mark; fewer if they are wide."""
    head = list(islice(lines, 60))
    return head if sum(map(length, head)) > 200_000 else head + list(islice(lines, 440))


def _text_rows(path: Path, decimal: str | None) -> Iterator[TextRow]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            head = head_of(file, len)
            lines, separator = chain(head, file), _find_separator(head, decimal)
            if TECPLOT_HEAD.search(top := "".join(head)):
                yield from tecplot_rows(lines)
            elif COMSOL_HEAD.search(top):
                yield from comsol_rows(_split(lines, separator), head, separator)
            else:
                yield from _split(lines, separator)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8, or as xlsx") from None
    except (OSError, ValueError, csv.Error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def _split(lines: Iterable[str], separator: str) -> Iterator[TextRow]:
    """A space stands for any white space. With other separators a quoted cell may run over several lines."""
    numbered, is_space = enumerate(lines, 1), separator == " "
    for line, text in numbered:
        if '"' not in text:
            yield line, text.rstrip("\n").split(None if is_space else separator)
            continue
        record = [" ".join(text.split())] if is_space else chain([text], _further(numbered, line))
        yield line, next(csv.reader(record, delimiter=separator, skipinitialspace=True))


def _further(numbered: Iterator[tuple[int, str]], line: int) -> Iterator[str]:
    for _, text in numbered:
        yield text
    raise csv.Error(f"a quote on line {line} is never closed")


def _find_separator(head: list[str], decimal: str | None) -> str:
    """The separator that frees numbers on most lines. Commas come late, as they may be decimal marks."""
    last = [line for line in head if line.strip()][-40:]
    if decimal == "," and all(is_number(line) or "," not in line for line in last):
        last = [line.replace(",", ".") for line in last]

    def frees_numbers(cells: list[str]) -> bool:
        unsplit = (cell for cell in cells if len(cell.split()) > 1 and not is_number(cell))
        still_joined = (all(map(is_number, cell.split())) for cell in unsplit)
        return len(cells) > 1 and any(map(is_number, cells)) and not any(still_joined)

    scores = dict.fromkeys("\t;|, ", 0)
    for separator in scores:
        with suppress(csv.Error):  # as the wrong separator may leave a quote open
            for _, cells in _split(last, separator):
                scores[separator] += frees_numbers(cells)
    return next(separator for separator in scores if 2 * scores[separator] >= max(scores.values()))
