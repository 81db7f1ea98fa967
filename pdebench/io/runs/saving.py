"""Saving a finished run under a name that the user chose."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np

from pdebench.core.arguments import require_bool
from pdebench.core.errors import InputError
from pdebench.core.paths import PathLike, user_path
from pdebench.core.run import Run
from pdebench.core.samples import COLUMNS, rows_per_chunk, spans
from pdebench.io.ownership import claimed_file, require_replaceable
from pdebench.io.runs import runfile


def save_run(run: Run, path: PathLike, overwrite: bool) -> Path:
    """A file that holds this run is never written again, since lazy runs may still be reading from it."""
    path = user_path(path)
    require_bool(overwrite, "overwrite")
    if path.suffix.lower() in (".csv", ".npz"):
        raise InputError(f"a run file is HDF5, so name it like run.h5; pb.export writes {path.suffix} files")
    with claimed_file(path):
        if not _holds(path, run):
            require_replaceable(path, overwrite)
            runfile.save(run, path)
    return path


def _holds(path: Path, run: Run) -> bool:
    with suppress(InputError):
        stored = runfile.load(path, lazy=True)
        return _summary(stored) == _summary(run) and all(
            np.array_equal(stored.rows.read(column, *span), run.rows.read(column, *span), equal_nan=True)
            for column in COLUMNS
            for span in spans(len(run), rows_per_chunk(len(run.inputs) * len(run.output_names)))
        )
    return False


def _summary(run: Run) -> tuple[object, ...]:
    config = json.loads(json.dumps(run.config.as_json()))
    estimates = [(own.moments, own.warnings) for own in run.by_output] or run.moments
    return len(run), run.inputs.listed, run.output_names, config, run.replicates, estimates, run.warnings
