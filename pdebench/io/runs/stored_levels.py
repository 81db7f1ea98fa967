"""A multilevel run's levels and budget in its file. Each cheaper level has its samples in its own group."""

import json
from dataclasses import asdict
from pathlib import Path

import h5py
import numpy as np

from pdebench.core.level_results import ErrorBudget, Level
from pdebench.core.run import Run
from pdebench.core.samples import Reweighted, Rows
from pdebench.estimators.blocks import RowRange
from pdebench.io.hdf5 import FileRows, write_rows

_FACTS = ("name", "count", "cost", "error", "place")


def write_levels(file: h5py.File, run: Run) -> None:
    """The last level's samples are the file's own."""
    for index, level in enumerate(run.levels):
        group = file.create_group(f"levels/{index}")
        group.attrs.update({name: getattr(level, name) for name in _FACTS})
        if level is not run.levels[-1]:
            write_rows(group, level.rows)
    if run.budget:
        budget = asdict(run.budget)
        group = file.create_group("budget")
        group.attrs.update(names=json.dumps(budget.pop("names")), more_inputs=budget.pop("more_inputs"))
        group.update(budget)


def read_levels(path: Path, file: h5py.File, own: Rows, pilot_rows: int) -> tuple[Level, ...]:
    """`own` are the file's own rows. The other levels' stay on disk."""
    groups = [file[f"levels/{index}"] for index in range(len(file.get("levels", ())))]
    if pilot_rows and len(groups) > 1:  # so that row i is at the same point on every level
        count = len(own) - pilot_rows
        own = Reweighted(RowRange(own, pilot_rows, len(own)), count, 0, count / len(own))
    facts = ({name: np.asarray(group.attrs[name]).item() for name in _FACTS} for group in groups)
    return tuple(
        Level(rows=FileRows(path, group) if "f" in group else own, **next(facts)) for group in groups
    )


def read_budget(file: h5py.File) -> ErrorBudget | None:
    if (group := file.get("budget")) is None:
        return None
    names, arrays = tuple(json.loads(group.attrs["names"])), {name: data[()] for name, data in group.items()}
    return ErrorBudget(names, more_inputs=int(group.attrs["more_inputs"]), **arrays)
