"""Which of a table's columns hold the gradients."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from pdebench.core.errors import InputError
from pdebench.core.wording import listed, option
from pdebench.io.tables.cells import without_unit
from pdebench.io.tables.table import MAX_COLUMNS, Table

#: Names of the derivative of output f by input x, whose name ends in the digits k, without punctuation.
#: Those that name the output win.
_OF_OUTPUT = "d{f}d{x} d{f}{x} d{f}{k} grad{f}{x} grad{f}{k} {f}grad{x} {f}d{x} {f}{x}"
_OF_ANY = "d{x} dfd{x} df{x} dyd{x} grad{x} gradient{x} g{x} {x}grad df{k} grad{k} g{k}"


@lru_cache(maxsize=MAX_COLUMNS)
def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", without_unit(name).casefold().replace("∂", "d"))


def derivative_name(output: str, input_name: str) -> str:
    """As an export heads that column."""
    return f"d{output}/d{input_name}"


def named_gradients(table: Table, inputs: Sequence[int], outputs: Sequence[int]) -> list[list[list[int]]]:
    """For each output, every set of columns, in the inputs' order, whose names say they are its gradient."""
    exact, places = defaultdict(list), defaultdict(list)
    taken = {*inputs, *outputs}
    for column, name in enumerate(table.names):
        if name and column not in taken:
            exact[name].append(column)
            places[_bare(name)].append(column)
    names = [table.names[column] for column in inputs]
    bare = [(x, x[len(x.rstrip("0123456789")) :]) for x in map(_bare, names)]
    alike = Counter(_bare(table.names[output]) for output in outputs)

    def complete(candidates: Iterable[list[list[int]]]) -> list[list[int]]:
        found = {tuple(one[0] for one in matches) for matches in candidates if {*map(len, matches)} == {1}}
        return sorted(list(group) for group in found if len(set(group)) == len(inputs))

    def of_output(name: str) -> list[list[int]]:
        # Outputs such as T and t, or h1.1 and h11, differ only in what looser namings drop.
        groups, f = complete([[exact[derivative_name(name, x)] for x in names]]), _bare(name)
        for namings in (_OF_OUTPUT, _OF_ANY * (len(outputs) == 1)) if alike[f] == 1 else ():
            columns = ([places[one.format(f=f, x=x, k=k)] for x, k in bare] for one in namings.split())
            groups = groups or complete(columns)
        return groups

    return [of_output(table.names[output]) for output in outputs]


def found_gradients(table: Table, inputs: list[int], outputs: list[int], notes: list[str]) -> list[list[int]]:
    """For each output, a column for each input in their order; none unless names tell them all."""
    named, label = named_gradients(table, inputs, outputs), table.label
    if several := next((groups for groups in named if len(groups) > 1), None):
        starts = " or ".join(f"{label(group[0])!r}, ..." for group in several)
        raise InputError(
            f"the gradient may be in columns {starts}; choose with {option('gradients', 'COLUMNS')}"
        )
    lacking = [label(output) for output, groups in zip(outputs, named, strict=True) if not groups]
    if lacking and any(named):
        notes.append(f"No gradient is used, since no columns are named as that of {listed(lacking)}.")
    return [[] if lacking else groups[0] for groups in named]


def arranged_gradients(
    table: Table, chosen: list[int], in_table_order: bool, inputs: list[int], outputs: list[int]
) -> list[list[int]]:
    """The same of columns that the user chose, by their names if those tell, and otherwise in order."""
    if len(chosen) != len(inputs) * len(outputs) or not set(chosen).isdisjoint([*inputs, *outputs]):
        each = "one for each input" + " of each output in turn," * (len(outputs) > 1)
        raise InputError(
            f"gradients must be {len(inputs) * len(outputs)} columns, {each} and none an input or the "
            f"output, but these {len(chosen)} were chosen: {listed(map(table.label, chosen))}"
        )
    named = named_gradients(table, inputs, outputs)
    if all(among := [next(filter(set(chosen).issuperset, groups), []) for groups in named]):
        return among
    grid = np.reshape(chosen, (len(outputs), len(inputs)))
    if in_table_order:  # as of a pattern or range, while a bounds file may list the inputs in another
        grid = grid[np.ix_(np.argsort(np.argsort(outputs)), np.argsort(np.argsort(inputs)))]
    return grid.tolist()
