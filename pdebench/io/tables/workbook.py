"""A sheet of an xlsx workbook as rows of text."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from pdebench.core.errors import InputError
from pdebench.core.wording import listed, option
from pdebench.io.tables.cells import StoredNumber, TextRow, Uncalculated, is_number
from pdebench.parallel.exhaustion import raise_if_out_of_memory


def sheet_rows(path: Path, sheet: str | None, default_sheet: str | None) -> Iterator[TextRow]:
    try:
        with _opened(path, formulas=False) as book:
            titles, wanted = [one.title for one in book.worksheets], sheet or default_sheet or ""
            chosen = [title for title in titles if title.casefold() == wanted.casefold()]
            if not chosen and not sheet:
                chosen = [title for title in titles if len(titles) == 1 or _holds_table(path, book[title])]
            if len(chosen) != 1:
                names, flag = listed(map(repr, titles), 30), option("sheet", "NAME")
                raise InputError(f"{path} has the sheets {names}; choose one of them with {flag}")
            yield from _rows(path, book[chosen[0]])
    except InputError:
        raise
    except Exception as error:  # a damaged workbook fails in zipfile, the XML parser or openpyxl
        raise_if_out_of_memory(error)
        raise InputError(f"cannot read {path} as a workbook: {error}") from None


def _opened(path: Path, formulas: bool) -> Any:
    import openpyxl

    return closing(openpyxl.load_workbook(path, read_only=True, data_only=not formulas))


def _holds_table(path: Path, sheet: Any) -> bool:
    return sum(any(map(is_number, cells)) for _, cells in islice(_rows(path, sheet), 500)) > 1


def _numbered(sheet: Any) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # the size that a workbook declares can be wrong, which would cut rows off
    return enumerate(sheet.iter_rows(), 1)


def _with_formulas(path: Path, title: str) -> Iterator[tuple[int, Any]]:
    with _opened(path, formulas=True) as book:
        yield from _numbered(book[title])


def _rows(path: Path, sheet: Any) -> Iterator[TextRow]:
    """openpyxl shows values or formulas, so the sheet is read again as far as a value may be lacking."""
    with zipfile.ZipFile(path) as parts:
        # XlsxWriter stores 0 for each formula, and asks for a calculation in this way.
        books = [parts.read(name) for name in parts.namelist() if name.endswith("workbook.xml")]
    lacking = (None, 0) if re.search(rb'fullCalcOnLoad="(1|true)"', b"".join(books)) else (None,)
    formulas = _with_formulas(path, sheet.title)
    for line, row in _numbered(sheet):
        values = ("" if cell.value is None else cell.value for cell in row)
        cells = [StoredNumber(value) if isinstance(value, float) else str(value) for value in values]
        doubtful = [k for k, cell in enumerate(row) if cell.value in lacking and cell.data_type == "n"]
        if any(hasattr(row[k], "column") for k in doubtful):  # as only the cells in the file have
            written = next(again for at, again in formulas if at == line)
            for k in doubtful:
                cells[k] = Uncalculated(written[k].value) if written[k].data_type == "f" else cells[k]
        yield line, cells
