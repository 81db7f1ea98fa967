"""A table of finished runs as a Run, ready for the same analysis as a sampled model."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pdebench.core.config import RunConfig
from pdebench.core.errors import InputError
from pdebench.core.input_specs import InputsLike
from pdebench.core.inputs import Inputs
from pdebench.core.near_bounds import moved_off_bounds
from pdebench.core.outputs import UNNAMED, check_output_count, checked_output_names, output_axis
from pdebench.core.paths import PathLike, user_path
from pdebench.core.run import Run
from pdebench.core.samples import Samples
from pdebench.core.wording import listed
from pdebench.estimators.repeated_rows import independent_rows, with_errors_of
from pdebench.estimators.row_checks.density import departures_from, own_ranges, predictable_column
from pdebench.estimators.row_checks.gradient_units import in_normalised_units
from pdebench.estimators.summarise import summarise
from pdebench.io.tables.bounds import Bounds, read_bounds
from pdebench.io.tables.columns import Selection, words_of
from pdebench.io.tables.roles import ColumnRoles
from pdebench.io.tables.rows import RowFilter
from pdebench.io.tables.settings import ColumnsBy, DecimalMark, GradientUnits, TableSettings
from pdebench.io.tables.table import Table, TableFile

_DEFAULT = TableSettings.defaults()


def load_table(
    path: PathLike | Sequence[PathLike],
    output: Selection | None = None,
    bounds: InputsLike | PathLike | None = None,
    inputs: Selection | None = None,
    gradients: Selection | bool | None = None,
    *,
    gradient_units: GradientUnits = _DEFAULT.gradient_units,
    rows: str | None = None,
    drop_outside: bool = _DEFAULT.drop_outside,
    drop_missing: bool = _DEFAULT.drop_missing,
    failed: float | Sequence[float] | str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    decimal: DecimalMark | None = None,
    columns_by: ColumnsBy | None = None,
) -> Run:
    """Read a table of finished runs, one in each row, with its inputs in physical units.

    Columns are chosen by names, patterns such as `"x*"`, positions from 0, ranges such as `"1-5"`, or a list
    of these. Python integers are always positions.

    Args:
        path: CSV, TSV, whitespace-separated text, COMSOL's or Tecplot's text, or xlsx; or a list of two such
            files with a row for each run, of the inputs and of the outputs.
        output: The column of f, or the columns of several outputs. By default, the only one that is left.
        bounds: The input columns' names and ranges: a file of bounds, text such as `"a=0:1,b=5+-10%"`, or
            anything else that `Inputs` takes. If they or the table have no names, they go in order.
        inputs: The input columns. Without `bounds`, the data's own ranges are used.
        gradients: The gradient's m columns, for each output in turn. By default they are found by name; False
            ignores them.
        gradient_units: Whether those are by the physical inputs ("raw") or the normalised ones. "auto" takes
            whichever matches the output's slope.
        rows: The data rows to use, counted from 1, as in `"1-50,60-"`.
        drop_outside: Whether to leave out rows outside the bounds, and not refuse them.
        drop_missing: Whether to leave out rows with missing cells, and not refuse them.
        failed: Outputs that mark a failed run, whose rows are left out. By default values that look like
            such marks are refused; `[]` takes them as true results.
        header: Whether the first row names the columns. By default, as it looks.
        sheet: The sheet of an xlsx file.
        decimal: The decimal mark. By default, as the numbers show.
        columns_by: Whether a number means a column's name or its position, if the names are numbers.

    Returns:
        The rows as a run, in normalised units and with equal weights.

    Raises:
        InputError: The table cannot be read, or could be read in more than one way.
    """
    settings = TableSettings.checked(**TableSettings.among(locals()))
    paths: Any = path if isinstance(path, list | tuple) else [path]
    if len(paths) not in (1, 2):
        raise InputError(f"give one table, or one of inputs and one of outputs, not {len(paths)} files")
    # The bounds' names help to find the header, and its names then to read the bounds.
    read = partial(read_bounds, bounds, "bounds", settings.decimal)
    names = [] if bounds is None else [item.name for item in read(set()).items]
    wanted = words_of(settings.output, settings.inputs, names)
    try:
        table = Table(*(TableFile(user_path(path), settings, wanted) for path in paths))
        columns = {*map(str.casefold, table.names)} - {*map(str.casefold, words_of(settings.output))}
        return _as_run(table, None if bounds is None else read(columns), settings)
    except MemoryError as error:
        raise MemoryError(f"the table {paths[0]} is too large") from error


def _samples(table: Table, roles: ColumnRoles, settings: TableSettings) -> tuple[Samples, Inputs, list[str]]:
    """The rows that can be used, with their gradients as tabulated; their density; and notes."""
    rows, slopes = RowFilter(table, settings.rows), [column for group in roles.gradients for column in group]
    rows.require_complete([*roles.inputs, *roles.outputs, *slopes], settings.drop_missing)
    if roles.density:
        rows.require_inside(roles.inputs, roles.density, settings.drop_outside)
    else:
        rows.require_together(roles.inputs, settings.drop_outside)
    for output, gradient in zip(roles.outputs, roles.gradients, strict=True):
        rows.require_results(roles.inputs, [output, *gradient], settings.failed)
    x, shape = rows.values(roles.inputs), (len(rows.rows), *output_axis(len(roles.outputs)))
    density = roles.density or own_ranges(x, roles.input_names())
    gradients = rows.values(slopes).reshape(*shape, -1) if slopes else np.empty((len(x), 0))
    f = rows.values(roles.outputs).reshape(shape)
    notes = rows.notes + [f"Gradient columns: {listed(map(table.label, slopes), 6)}."] * bool(slopes)
    z = density.to_normalised(moved_off_bounds(density, x))
    return Samples(z, f, gradients, np.ones(len(x))), density, notes


def _as_run(table: Table, bounds: Bounds | None, settings: TableSettings) -> Run:
    roles = ColumnRoles(table, settings, bounds)
    _refuse_weighted(table, roles)
    outputs = _output_labels(table, roles)
    notes = [f"Output{'s' * (len(outputs) > 1)}: {listed(outputs)}, from {table.files[-1].path.name}."]
    for file, lines in ((file, sorted(file.skipped)) for file in table.files if file.skipped):
        notes.append(f"Skipped as titles, units or totals: line {listed(lines)} of {file.path.name}.")
    samples, density, dropped = _samples(table, roles, settings)
    samples, points, repeats = independent_rows(samples, table.path)
    notes += [*roles.notes, *dropped, *repeats]
    if not bounds:
        # A bare * also sweeps up other outputs, which show by being predictable from the remaining columns.
        if "*" in words_of(settings.inputs) and (k := predictable_column(points.x, 1e-3)) is not None:
            raise InputError(
                f"* chooses columns that depend on each other, such as {density.names[k]!r}, so some are "
                "outputs or gradients; name the inputs"
            )
        notes.append(
            "No bounds were given, so inputs are scaled by the data's own ranges, "
            "and means are over the rows as they are."
        )
    if samples.gradients.size:
        gradients, note = in_normalised_units(samples, density, outputs, settings.gradient_units)
        samples, notes = replace(samples, gradients=gradients), [*notes, note]
    departures = departures_from(points.x, density, stated=bool(bounds))
    model = {"kind": "table", "file": str(table.files[0].path)}
    details = {"notes": notes, "ranges": "bounds" if bounds else "data", "departures": departures}
    config = RunConfig(
        model=model if outputs[1:] else model | {"output": outputs[0]},
        details=details | ({"repeats": True} if len(points) < len(samples) else {}),
        method="table",
        seed=0,
    )
    named = outputs if outputs[1:] else UNNAMED
    run = summarise(samples, density, config, output_names=named).with_warnings(*departures)
    if len(points) == len(samples):
        return run
    return with_errors_of(run, summarise(points, density, config, output_names=named))


def _refuse_weighted(table: Table, roles: ColumnRoles) -> None:
    """An exported run ends in f, any derivatives, and weight. Without weights it has the wrong density."""
    *others, last = table.names
    is_export = last.rstrip("_") == "weight" and others and re.fullmatch("f_*|d.+/d.*", others[-1])
    is_used = len(others) in (*roles.inputs, *roles.outputs)
    if is_export and not is_used and np.ptp(table.values[:, -1]) > 0:
        raise InputError(
            f"{table.path} looks like an exported run whose rows carry importance weights, which a table "
            f"cannot use; analyse the run file itself, or rename the column {last!r} if it is something else"
        )


def _output_labels(table: Table, roles: ColumnRoles) -> tuple[str, ...]:
    """A name that is a number, or is shared, does not say which column was used."""
    check_output_count(len(roles.outputs), len(roles.gradients[0]))
    labels = tuple(
        f"{name} ({table.place(k)})" if name.isdecimal() or table.names.count(name) > 1 else name
        for k, name in zip(roles.outputs, map(table.label, roles.outputs), strict=True)
    )
    return labels if len(labels) == 1 else checked_output_names(labels, (), "output")
