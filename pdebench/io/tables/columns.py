"""Finding a table's columns by name, pattern or position."""

import difflib
import re
from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

from pdebench.core.errors import InputError
from pdebench.core.wording import listed, option
from pdebench.io.tables.table import Table

#: A name, a pattern such as x*, a position from 0, a range such as 1-5, or a list of these
Selection = str | int | Sequence[str | int]

_COUNTER_NAME = re.compile(r"|#|(run|case|sample|row|sim|job)?[ _]?(id|no\.?|number|index|#)?|unnamed: 0")


def parts_of(selection: Selection | None) -> list[str | int]:
    """The items of a selection, with text cut at its commas."""
    if selection is None:
        return []
    if isinstance(selection, str):
        return [part.strip() for part in selection.split(",") if part.strip()]
    return [selection] if isinstance(selection, int) else list(selection)


def is_pattern(item: str | int) -> bool:
    return isinstance(item, str) and any(mark in item for mark in "*?[")


class ColumnFinder:
    """Resolves what users call a column. Where names are numbers, `by_position` says which a number is."""

    def __init__(self, table: Table, by_position: bool = False) -> None:
        self.table = table
        self.by_position = by_position
        self.names = table.names or []
        self._folded = [name.casefold() for name in self.names]
        self._places: dict[str, list[int]] = defaultdict(list)
        for column, name in enumerate(self._folded):
            self._places[name].append(column)

    def _named(self, item: str | int) -> list[int]:
        if isinstance(item, int) or (self.by_position and item.isdecimal()):
            return []
        item = " ".join(item.split())
        alike = self._places.get(item.casefold(), [])
        return [column for column in alike if self.names[column] == item] or alike

    def one(self, item: str | int) -> int:
        found = self._named(item)
        if len(found) > 1:
            raise InputError(
                f"{self.table.path} has {len(found)} columns named {item!r}; give a position: {listed(found)}"
            )
        if found:
            return found[0]
        if str(item).isdecimal() and int(item) < self.table.width:
            return int(item)
        raise InputError(f"{self.table.path} has no column {item!r}; {self._hint(str(item))}")

    def _hint(self, item: str) -> str:
        if re.search("=.*[:%]", item):
            return f"a table's inputs are names of columns, and their ranges go in {option('bounds')}"
        if not self.names or item.isdecimal():
            reason = "" if self.names else "no header that matches the data was found, so "
            return f"{reason}columns go by position, from 0 to {self.table.width - 1}"
        close = difflib.get_close_matches(item, self.names, n=1)
        return (
            f"did you mean {close[0]!r}?" if close else f"its columns are {listed(map(repr, self.names), 30)}"
        )

    def items(self, selection: Selection) -> list[str | int]:
        return [selection] if isinstance(selection, str) and self._named(selection) else parts_of(selection)

    def outputs(self, selection: Selection) -> list[int]:
        """As `many`, but each item of a list may be a list itself, as a repeated flag gives them."""
        parts = [selection] if isinstance(selection, str | int) else selection
        return self.many([item for part in parts for item in self.items(part)])

    def is_group(self, item: str | int) -> bool:
        """Whether this is a pattern or a range, rather than one column."""
        return not self._named(item) and (is_pattern(item) or bool(re.fullmatch(r"\d+-\d+", str(item))))

    def expand(self, item: str | int) -> list[int]:
        if not self.is_group(item):
            return [self.one(item)]
        if is_pattern(item):
            names = self.names or [str(k) for k in range(self.table.width)]
            found = [k for k, name in enumerate(names) if fnmatchcase(name, str(item))]
            found = found or [
                k for k, name in enumerate(self._folded) if fnmatchcase(name, str(item).casefold())
            ]
        else:
            first, last = map(self.one, str(item).split("-"))
            found = list(range(first, last + 1))
        if not found:
            raise InputError(f"no column of {self.table.path} matches {item!r}; {self._hint(str(item))}")
        return found

    def many(self, selection: Selection) -> list[int]:
        return list(dict.fromkeys(column for item in self.items(selection) for column in self.expand(item)))

    def is_counter(self, column: int) -> bool:
        """Whether the column numbers the runs: it counts up, or has such a name and distinct whole values."""
        values = self.table.values[:, column]
        values = values[np.isfinite(values)]
        if len(values) < 3 or (values != values.round()).any() or len(np.unique(values)) < len(values):
            return False
        steps = np.diff(values)
        named = bool(self.names and _COUNTER_NAME.fullmatch(self._folded[column]))
        return named or bool((steps > 0).all() and np.median(steps) == 1)

    def holds_numbers(self, column: int) -> bool:
        return bool(np.isfinite(self.table.values[:, column]).any())
