"""Which of a table's columns are the inputs, the outputs and the gradients."""

from dataclasses import replace

import numpy as np

from pdebench.core.errors import InputError
from pdebench.core.inputs import Inputs
from pdebench.core.random_input import Input
from pdebench.core.wording import advice, counted, listed, option
from pdebench.io.tables.bounds import Bounds
from pdebench.io.tables.columns import ColumnFinder, Selection, words_of
from pdebench.io.tables.gradients import arranged_gradients, found_gradients, named_gradients
from pdebench.io.tables.settings import TableSettings
from pdebench.io.tables.table import Table


class ColumnRoles:
    """Has the columns of the `inputs`, `outputs` and `gradients`, and `notes` on how they were found."""

    def __init__(self, table: Table, settings: TableSettings, bounds: Bounds | None) -> None:
        self._table, self.notes = table, list[str]()
        by_position = (settings.columns_by or self._meaning_of_numbers(settings, bounds)) == "position"
        self._columns, results = (ColumnFinder(table, table.files[k], by_position) for k in (0, -1))
        self._has_names = any(name and not name.isdecimal() for name in table.files[0].names)
        gradients = None if isinstance(settings.gradients, bool) else settings.gradients
        self.outputs, self._slopes = results.many(settings.output), results.many(gradients)
        if settings.inputs is None and not bounds and len(table.files) == 1:
            ways = advice("bounds or inputs", f"{option('bounds', 'FILE')} or {option('inputs', 'NAMES')}")
            raise InputError(
                f"say which columns are inputs, with {ways}, since run numbers and other outputs are not; "
                f"{table.path} has {listed(map(table.label, results.span), 30)}"
            )
        chosen = [] if settings.inputs is None else self._chosen(settings.inputs)
        described = self._described(bounds, chosen) if bounds else {}
        self.inputs = chosen or list(described) or self._chosen("*")
        #: The inputs' density, if bounds state it
        self.density = self._density(bounds, described) if bounds else None
        taken = {*self.inputs, *described, *self._slopes}
        self.outputs = self.outputs or self._only_output([k for k in results.span if k not in taken])
        for output in sorted({*self.outputs} & {*self.inputs}):
            raise InputError(f"{table.label(output)!r} is the output, so it cannot be an input as well")
        #: For each output, a column for each input, or none
        self.gradients: list[list[int]] = [[] for _ in self.outputs]
        if gradients is not None:
            is_grouped = len(results.items(gradients)) < len(self._slopes)
            self.gradients = arranged_gradients(table, self._slopes, is_grouped, self.inputs, self.outputs)
        elif settings.gradients is not False:
            self.gradients = found_gradients(table, self.inputs, self.outputs, self.notes)

    def input_names(self) -> list[str]:
        """Frames that were joined side by side share their numbers, so there positions name the inputs."""
        names = list(map(self._table.label, self.inputs))
        are_clear = self._has_names or len(set(names)) == len(names)
        return names if are_clear else list(map(self._table.place, self.inputs))

    def _meaning_of_numbers(self, settings: TableSettings, bounds: Bounds | None) -> str:
        """Under a header such as ",0,1,2", 1 is both a name and a position. Unless one fits, we ask."""
        table, names = self._table, [item.name for item in bounds.items] if bounds else []
        mentioned = words_of(settings.inputs, settings.output, settings.gradients, names)
        numbers = {word for item in mentioned for word in item.split("-") if word.isdecimal()}
        places = zip(table.names, table.origins, strict=True)
        clashes = [name for name, (file, k) in places if name in numbers and k != int(name) < file.width]
        if not clashes:
            return "name"
        fitting, reason = ["position"], "the other numbers given"
        if numbers.issubset(table.names):
            fitting = [by for by in ("name", "position") if bounds and _fit(table, by, Inputs(bounds.items))]
            reason = "the bounds"
        if len(fitting) != 1:
            choices = f"{option('columns_by', 'name')} or {option('columns_by', 'position')}"
            raise InputError(
                f"the header of {table.path} is numeric, so {clashes[0]} may be the column of that name or "
                f"the one at that position from 0; give {choices}"
            )
        self.notes.append(f"The header is numeric; columns go by {fitting[0]}, which alone fits {reason}.")
        return fitting[0]

    def _chosen(self, selection: Selection) -> list[int]:
        """Patterns pass over the columns that cannot be inputs; a column asked for outright is refused."""
        table, columns, outputs = self._table, self._columns, self.outputs
        chosen, items = columns.many(selection), columns.items(selection)
        outright = set(columns.many([item for item in items if not columns.is_pattern(item)]))
        for column in filter(table.is_counter, outright):
            raise InputError(
                f"{table.label(column)!r} numbers the runs, so it is not an input; "
                f"if it is one, name it in {option('bounds')} alone"
            )
        unfit = {*outputs, *self._slopes, *(column for column in chosen if not table.holds_quantity(column))}
        if leading := [k for k in chosen if k < min(outputs, default=0) and k not in unfit]:
            unfit.update(*(group for groups in named_gradients(table, leading, outputs) for group in groups))
        unfit -= outright
        if others := [table.label(column) for column in chosen if column in unfit and column not in outputs]:
            self.notes.append(f"Passed over as run numbers, labels or gradients: {listed(others)}.")
        if unfit.issuperset(chosen):
            raise InputError(f"{selection!r} chooses no column of {columns.file.path} that can be an input")
        return [column for column in chosen if column not in unfit]

    def _described(self, bounds: Bounds, chosen: list[int]) -> dict[int, Input]:
        """The column of each input of the bounds. A fixed one needs none."""
        finder, label = self._columns, self._table.label
        if bounds.are_named and (self._has_names or all(item.name.isdecimal() for item in bounds.items)):
            items = [item for item in bounds.items if item.distribution != "fixed" or finder.named(item.name)]
            if len(described := {finder.one(item.name): item for item in items}) < len(items):
                raise InputError("the bounds list one column twice")
            return described
        random = [item for item in bounds.items if item.distribution != "fixed"]
        columns = chosen if len(chosen) >= len(random) else self._chosen("*")
        if len(items := random if len(random) == len(columns) else bounds.items) != len(columns):
            raise InputError(
                f"the bounds go in order, as they or the table have no names, but they list "
                f"{counted(len(items), 'input')} for {listed(map(label, columns))} of {finder.file.path}; "
                f"choose the columns with {option('inputs')} and {option('output')}"
            )
        self.notes.append(f"The bounds are taken in order, for {listed(map(label, columns))}.")
        return dict(zip(columns, items, strict=True))

    def _density(self, bounds: Bounds, described: dict[int, Input]) -> Inputs:
        label = self._table.label
        if unbounded := [label(column) for column in self.inputs if column not in described]:
            raise InputError(f"the bounds give no range for {listed(unbounded)}")
        for column, item in described.items():
            if item.distribution == "fixed":
                if (np.abs(self._table.values[:, column] - item.a) > 1e-5 * abs(item.a)).any():
                    raise InputError(f"the bounds fix {label(column)!r} at {item.a:g}, but its rows differ")
                self.inputs = [other for other in self.inputs if other != column]
        items = [described[column] for column in self.inputs]
        if self._has_names or not bounds.are_named or bounds.items[0].name.isdecimal():
            items = [replace(item, name=name) for item, name in zip(items, self.input_names(), strict=True)]
        return Inputs([*items, *(item for item in bounds.items if item.distribution == "fixed")])

    def _only_output(self, columns: list[int]) -> list[int]:
        left = list(filter(self._table.holds_quantity, columns))
        if len(left) != 1:
            choices = f"; the columns left are {listed(map(self._table.label, left))}" if left else ""
            raise InputError(f"say which column is the output with {option('output', 'COLUMN')}{choices}")
        return left


def _fit(table: Table, by: str, inputs: Inputs) -> bool:
    finder = ColumnFinder(table, table.files[0], by == "position")
    try:
        x = table.values[:, list(map(finder.one, inputs.names))]
    except InputError:
        return False
    return bool(np.mean(((x >= inputs.lower) & (x <= inputs.upper)).all(axis=1)) > 0.5)
