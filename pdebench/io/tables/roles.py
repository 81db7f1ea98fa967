"""Which of a table's columns are the inputs, the outputs and the gradients."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pdebench.core.errors import InputError
from pdebench.core.inputs import Inputs
from pdebench.core.wording import advice, listed, option
from pdebench.io.tables.columns import ColumnFinder, is_pattern, parts_of
from pdebench.io.tables.gradients import gradient_columns, named_gradients
from pdebench.io.tables.settings import TableSettings
from pdebench.io.tables.table import Table


@dataclass(frozen=True)
class ColumnRoles:
    inputs: list[int]
    outputs: list[int]
    #: For each output, a column for each input, or none
    gradients: list[list[int]]
    #: For each input, its place in the bounds; empty without bounds
    in_bounds: list[int]
    notes: list[str]


def output_words(settings: TableSettings) -> list[str]:
    """All that may be the name of an output's column. A name may hold a comma."""
    given = settings.output if isinstance(settings.output, list) else [settings.output]
    return [str(word) for item in given if isinstance(item, str) for word in (item, *parts_of(item))]


def find_roles(table: Table, settings: TableSettings, bounds: Inputs | None) -> ColumnRoles:
    """Under a header such as ",0,1,2", 1 is both a name and a position. Unless one fits, we ask."""
    mentioned = [*parts_of(settings.inputs), *output_words(settings), *(bounds.names if bounds else ())]
    mentioned += [] if isinstance(settings.gradients, bool) else parts_of(settings.gradients)
    numbers = {word for item in mentioned if isinstance(item, str) for word in item.split("-")}
    names = table.names or []
    clashes = [
        name for k, name in enumerate(names) if name.isdecimal() and name != str(k) and name in numbers
    ]
    if settings.columns_by or all(int(name) >= table.width for name in clashes):
        return _assign(ColumnFinder(table, settings.columns_by == "position"), settings, bounds)
    if unnamed := sorted(word for word in numbers.difference(names) if word.isdecimal()):
        roles = _assign(ColumnFinder(table, by_position=True), settings, bounds)
        roles.notes.append(f"The header is numeric; columns go by position, as none is named {unnamed[0]}.")
        return roles
    if bounds:
        shares = {
            by: _share_inside(ColumnFinder(table, by == "position"), bounds) for by in ("name", "position")
        }
        worse, better = sorted(shares, key=shares.__getitem__)
        if shares[worse] < 0.5 < shares[better]:
            roles = _assign(ColumnFinder(table, better == "position"), settings, bounds)
            roles.notes.append(f"The header is numeric; columns go by {better}, which alone fits the bounds.")
            return roles
    raise InputError(
        f"the header of {table.path} is numeric, so {clashes[0]} may be the column of that name or the one "
        f"at that position from 0; give {option('columns_by', 'name')} or {option('columns_by', 'position')}"
    )


def _share_inside(columns: ColumnFinder, bounds: Inputs) -> float:
    try:
        x = columns.table.values[:, [columns.one(name) for name in bounds.names]]
    except InputError:
        return 0.0
    return float(np.mean(((x >= bounds.lower) & (x <= bounds.upper)).all(axis=1)))


def _assign(columns: ColumnFinder, settings: TableSettings, bounds: Inputs | None) -> ColumnRoles:
    table, notes = columns.table, list[str]()
    chosen_gradients = None if isinstance(settings.gradients, bool) else settings.gradients
    taken = [] if chosen_gradients is None else columns.many(chosen_gradients)
    outputs = [] if settings.output is None else columns.outputs(settings.output)
    bounded = {columns.one(name): k for k, name in enumerate(bounds.names if bounds else ())}
    if settings.inputs is not None:
        inputs = _chosen_inputs(columns, settings.inputs, outputs, taken, notes)
    elif bounds:
        inputs = list(bounded)
    else:
        ways = advice("bounds or inputs", f"{option('bounds', 'FILE')} or {option('inputs', 'NAMES')}")
        raise InputError(
            f"say which columns are inputs, with {ways}, since run numbers and other outputs are not; "
            f"{table.path} has {listed(map(table.label, range(table.width)), 30)}"
        )
    if bounds and (unbounded := [table.label(column) for column in inputs if column not in bounded]):
        raise InputError(f"the bounds give no range for {listed(unbounded)}")
    if bounds and len(bounded) < len(bounds):
        raise InputError("the bounds list one column twice")
    outputs = outputs or [_only_output(columns, {*inputs, *taken})]
    for output in sorted({*outputs} & {*inputs}):
        raise InputError(f"{table.label(output)!r} is the output, so it cannot be an input as well")
    gradients: list[list[int]] = [[] for _ in outputs]
    if settings.gradients is not False:
        gradients = gradient_columns(columns, chosen_gradients, inputs, outputs, notes)
    return ColumnRoles(inputs, outputs, gradients, [bounded[column] for column in inputs if bounds], notes)


def _chosen_inputs(
    columns: ColumnFinder, selection: Any, outputs: list[int], gradients: list[int], notes: list[str]
) -> list[int]:
    """Patterns pass over the columns that cannot be inputs; a column asked for outright is refused."""
    label = columns.table.label
    inputs = columns.many(selection)
    items = columns.items(selection)
    outright = set(
        columns.many([item for item in items if not (columns.is_group(item) and is_pattern(item))])
    )
    for column in filter(columns.is_counter, outright):
        raise InputError(
            f"{label(column)!r} numbers the runs, so it is not an input; "
            f"if it is one, use {option('bounds')} alone"
        )
    unfit = {*outputs, *gradients}
    unfit.update(
        column for column in inputs if columns.is_counter(column) or not columns.holds_numbers(column)
    )
    if leading := [column for column in inputs if column < min(outputs, default=0) and column not in unfit]:
        unfit.update(*(group for groups in named_gradients(columns, leading, outputs) for group in groups))
    unfit -= outright
    passed_over = [column for column in inputs if column in unfit]
    inputs = [column for column in inputs if column not in unfit]
    if not inputs:
        raise InputError(f"{selection!r} chooses no column that can be an input")
    if others := [label(column) for column in passed_over if column not in outputs]:
        notes.append(f"Not taken as inputs, being run numbers, labels or gradients: {listed(others)}.")
    return inputs


def _only_output(columns: ColumnFinder, taken: set[int]) -> int:
    left = [column for column in range(columns.table.width) if column not in taken]
    left = [column for column in left if columns.holds_numbers(column) and not columns.is_counter(column)]
    if len(left) != 1:
        choices = f"; the columns left are {listed(map(columns.table.label, left))}" if left else ""
        raise InputError(f"say which column is the output with {option('output', 'COLUMN')}{choices}")
    return left[0]
