"""A table of finished runs as a Run, ready for the same analysis as a sampled model."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pdebench.analysis.summary import summarise
from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError
from pdebench.core.inputs import Input, Inputs
from pdebench.core.run import Run
from pdebench.core.samples import Samples
from pdebench.storage.bounds import inputs_from
from pdebench.storage.table_columns import Selection, listed, parts_of
from pdebench.storage.table_file import Table, read_table
from pdebench.storage.table_gradients import normalised_gradients
from pdebench.storage.table_roles import Roles, TableSettings, find_roles
from pdebench.storage.table_rows import RowFilter, chosen_rows


def load_table(
    path: str | os.PathLike[str],
    output: str | int | None = None,
    bounds: Any = None,
    inputs: Selection | None = None,
    gradients: Selection | bool | None = None,
    **options: Any,
) -> Run:
    """Read CSV, TSV, whitespace-separated text or xlsx with one run in each row.

    `bounds`, a file or {name: (lower, upper)}, names the input columns and gives their ranges. Or `inputs`
    chooses them, and the data's own ranges are used. `gradients` chooses their columns; by default they are
    found by name if there are any, and False ignores them. Python integers are positions from 0.
    `options` are gradient_units, rows, drop_outside, drop_missing, header, sheet, decimal and columns_by.
    """
    settings = TableSettings.checked(
        output=output, bounds=bounds, inputs=inputs, gradients=gradients, **options
    )
    ranges = None if bounds is None else inputs_from(bounds, settings.decimal)
    wanted = [settings.output, *parts_of(settings.inputs), *(ranges.names if ranges else ())]
    table = read_table(
        Path(path).expanduser(),
        [name for name in wanted if isinstance(name, str)],
        settings.header,
        settings.sheet,
        settings.decimal,
    )
    roles = find_roles(table, settings, ranges)
    _refuse_weighted(table, roles)
    names = [table.label(column) for column in roles.inputs]

    rows = RowFilter(table, chosen_rows(table, settings.rows))
    rows.require_complete([*roles.inputs, roles.output, *roles.gradients], settings.drop_missing)
    if ranges:
        items = list(ranges)
        density = Inputs(replace(items[k], name=name) for k, name in zip(roles.in_bounds, names, strict=True))
        rows.require_inside(roles.inputs, density, settings.drop_outside)
    else:
        rows.require_together(roles.inputs, settings.drop_outside)
        density = _own_ranges(rows.values(roles.inputs), names)
    x, f = rows.values(roles.inputs), rows.values([roles.output])[:, 0]
    z, slopes = density.to_normalised(x), rows.values(roles.gradients)

    notes = [*table.notes, *roles.notes, *rows.notes]
    if ranges:
        notes += _coverage_notes(z, density)
    else:
        _refuse_outputs_among(z, names, settings.inputs)
        notes.append(
            "No bounds were given, so the data's own ranges are used, and inputs are taken as uniform."
        )
    if roles.gradients:
        slopes, note = normalised_gradients(slopes, x, z, f, density, settings.gradient_units)
        notes += [f"Gradient columns: {listed(map(table.label, roles.gradients), 6)}.", note]
    config = {
        "model": {"kind": "table", "file": os.fspath(path), "output": table.label(roles.output)},
        "details": {"notes": notes, "ranges": "bounds" if ranges else "data"},
        "method": "table",
        "seed": 0,
    }
    return summarise(Samples(z, f, slopes, np.ones(len(f))), density, config)


def output_name(run: Run) -> str:
    """A table's output column; otherwise f."""
    model = run.config.get("model", {})
    return str(model.get("output", "f")) if model.get("kind") == "table" else "f"


def _refuse_weighted(table: Table, roles: Roles) -> None:
    """An exported run ends in f, any df/dNAME, and weight. Without its weights it has the wrong density."""
    *others, last = table.names or [""]
    is_export = last.rstrip("_") == "weight" and others and re.fullmatch("f_*|df/d.*", others[-1])
    is_used = table.width - 1 in (*roles.inputs, roles.output)
    if is_export and not is_used and np.ptp(table.values[:, -1]) > 0:
        raise InputError(
            f"{table.path} looks like an exported run whose rows carry importance weights, which a table "
            f"cannot use; analyse the run file itself, or rename the column {last!r} if it is something else"
        )


def _own_ranges(x: Floats, names: list[str]) -> Inputs:
    lower, upper = x.min(axis=0), x.max(axis=0)
    if len(x) == 1:
        raise InputError("too few rows: one row gives the inputs no range")
    if constant := [repr(names[k]) for k in np.flatnonzero(lower == upper)]:
        raise InputError(f"input {listed(constant)} is constant, so it has no range; leave it out")
    return Inputs(
        Input(name, "uniform", float(a), float(b)) for name, a, b in zip(names, lower, upper, strict=True)
    )


def _coverage_notes(z: Floats, inputs: Inputs) -> list[str]:
    """Wrong bounds, units or distributions can leave every row inside, but not evenly spread."""
    uneven = np.abs(np.median(z, axis=0)) > np.maximum(0.5, 4 / np.sqrt(len(z)))
    narrow = (np.ptp(z, axis=0) < 0.4) & (len(z) >= 8)
    names = [inputs.names[k] for k in np.flatnonzero(uneven | narrow)]
    advice = "check the bounds, the units and whether the distribution is log-uniform"
    return [f"The rows do not fill the range of {listed(names)} evenly; {advice}."] if names else []


def _refuse_outputs_among(z: Floats, names: list[str], selection: Any) -> None:
    """A bare * also sweeps up other outputs, which show by being predictable from the remaining columns."""
    count, width = z.shape
    if "*" not in parts_of(selection) or not 1 < width < count:
        return
    from scipy.special import betainc

    unexplained = 1 / np.linalg.inv(np.corrcoef(z.T) + 1e-12 * np.eye(width)).diagonal()
    by_luck = betainc((count - width) / 2, (width - 1) / 2, unexplained.clip(0, 1))
    if (suspects := np.flatnonzero((by_luck < 1e-3 / width) & (unexplained < 0.8))).size:
        likeliest = names[suspects[unexplained[suspects].argmin()]]
        raise InputError(
            f"* chooses columns that depend on each other, such as {likeliest!r}, so some are outputs or "
            "gradients; name the inputs"
        )
