"""Finding a table's columns by name, pattern or position."""

import difflib
import re
from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError
from pdebench.core.wording import listed, option
from pdebench.io.tables.cells import without_unit
from pdebench.io.tables.settings import TableSettings
from pdebench.io.tables.table import Table, TableFile

#: A name, a pattern such as x*, a position from 0, a range such as 1-5, or a list of these
Selection = str | int | Sequence[str | int]


def _parts(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def words_of(*selections: Selection | bool | None) -> list[str]:
    """All that may be the name of a column. A name may hold a comma."""
    given = [item for one in selections for item in (one if isinstance(one, list) else [one])]
    return [word for item in given if isinstance(item, str) for word in (item, *_parts(item))]


class ColumnFinder:
    """Resolves what users call a column of one file. `by_position` is for names that are numbers."""

    def __init__(self, table: Table, file: TableFile, by_position: bool = False) -> None:
        self.file, self._by_position = file, by_position
        #: The file's columns in the table
        self.span = [column for column, origin in enumerate(table.origins) if origin[0] is file]
        self._places: dict[tuple[int, str], list[int]] = defaultdict(list)
        for column, name in zip(self.span, file.names, strict=True):
            for spelling in enumerate([name, name.casefold(), without_unit(name).casefold()]):
                self._places[spelling].append(column)

    def named(self, item: str | int) -> list[int]:
        if isinstance(item, int) or (self._by_position and item.isdecimal()):
            return []
        name = " ".join(item.split())
        return next(filter(None, map(self._places.get, enumerate([name, *[name.casefold()] * 2]))), [])

    def one(self, item: str | int) -> int:
        if len(found := self.named(item)) > 1:
            places = listed(map(self.span.index, found))
            raise InputError(f"{self.file.path} has {item!r} more than once; give its position: {places}")
        if found or (str(item).isdecimal() and int(item) < len(self.span)):
            return found[0] if found else self.span[int(item)]
        raise self._absent(str(item))

    def _absent(self, item: str) -> InputError:
        names = self.file.names
        close = difflib.get_close_matches(item, names, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"its columns are {listed(map(repr, names), 30)}"
        if re.search("=.*[:%]", item):
            hint = f"a table's inputs are names of columns, and their ranges go in {option('bounds')}"
        elif not any(names) or item.isdecimal():
            reason = "" if any(names) else "no header that matches the data was found, so "
            hint = f"{reason}its columns go by position, from 0 to {len(names) - 1}"
        return InputError(f"{self.file.path} has no column {item!r}; {hint}")

    def items(self, selection: Selection | None) -> list[str | int]:
        """Each item of a list may be a list itself, as a repeated flag gives them."""
        if not isinstance(selection, str | int):
            return [item for part in selection or () for item in self.items(part)]
        return [selection] if isinstance(selection, int) or self.named(selection) else [*_parts(selection)]

    def is_pattern(self, item: str | int) -> bool:
        return not self.named(item) and any(mark in str(item) for mark in "*?[")

    def _expand(self, item: str | int) -> list[int]:
        if self.is_pattern(item):
            names, pattern = [name or str(k) for k, name in enumerate(self.file.names)], str(item)
            found = [k for k, name in enumerate(names) if fnmatchcase(name, pattern)]
            found = found or [k for k, name in enumerate(names) if fnmatchcase(name.lower(), pattern.lower())]
            return [self.span[k] for k in found]
        is_range = not self.named(item) and re.fullmatch(r"\d+-\d+", str(item))
        ends = list(map(self.one, str(item).split("-") if is_range else [item]))
        return list(range(ends[0], ends[-1] + 1))

    def many(self, selection: Selection | None) -> list[int]:
        groups = {item: self._expand(item) for item in self.items(selection)}
        for item in (item for item, columns in groups.items() if not columns):
            raise self._absent(str(item))
        return list(dict.fromkeys(column for columns in groups.values() for column in columns))


def read_points(path: Path, names: Sequence[str], decimal: str | None = None) -> Floats:
    """(k, m) points, with columns found by the inputs' names, or in their order if there is no header."""
    table = Table(file := TableFile(path, TableSettings.checked(decimal=decimal), names))
    if not any(file.names) and file.width != len(names):
        raise InputError(f"{path} has no header and {file.width} columns, but there are {len(names)} inputs")
    columns = list(map(ColumnFinder(table, file).one, names if any(file.names) else range(file.width)))
    for row, k in np.argwhere(~np.isfinite(table.values[:, columns])):
        raise InputError(table.describe(row, columns[k]))
    return table.values[:, columns]
