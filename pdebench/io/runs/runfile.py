"""Run files. docs/run-files.md describes the format."""

import json
from pathlib import Path

from pdebench.core.arguments import require_bool
from pdebench.core.config import config_from_json
from pdebench.core.errors import InputError
from pdebench.core.outputs import UNNAMED
from pdebench.core.paths import PathLike, user_path
from pdebench.core.run import Run
from pdebench.core.samples import rows_per_chunk, take
from pdebench.io.answers.kinds import require_no_answer
from pdebench.io.hdf5 import (
    FileRows,
    create_hdf5,
    inputs_as_json,
    inputs_of,
    loaded_versions,
    open_hdf5,
    write_rows,
)
from pdebench.io.runs.remainder import with_remainder, write_remainder
from pdebench.io.runs.stored_estimates import read_estimates, write_estimates
from pdebench.io.runs.stored_failures import read_failures, write_failures
from pdebench.io.runs.stored_levels import read_budget, read_levels, write_levels

#: Files with several outputs have the second version. The others keep the first, which older releases read.
FORMAT_VERSION, SEVERAL_OUTPUTS_VERSION = 1, 2
#: An older reader would take a multilevel run's estimates for those of its few rows.
LEVELS_VERSION = 3
#: Of a file that holds only some of its samples, which no older reader may take for all
KEPT_VERSION = 4


def save(run: Run, path: PathLike, scratch: Path | None = None) -> None:
    with create_hdf5(Path(path), scratch) as file:
        write_rows(file, run.rows)
        file.attrs.update(
            format_version=_version_of(run),
            config=json.dumps(run.config.as_json()),
            inputs=inputs_as_json(run.inputs),
            versions=loaded_versions(),
            replicates=run.replicates,
            reliable=run.reliable,
            warnings=json.dumps(run.warnings),
        )
        if run.output_names != UNNAMED:
            file.attrs["output_names"] = json.dumps(run.output_names)
        write_estimates(file, run)
        write_levels(file, run)
        write_failures(file, run.failures)
        write_remainder(file, run.rows)


def _version_of(run: Run) -> int:
    if run.config.all_samples:
        return KEPT_VERSION
    if run.levels:
        return LEVELS_VERSION
    return SEVERAL_OUTPUTS_VERSION if run.by_output else FORMAT_VERSION


def load(path: PathLike, lazy: bool = False) -> Run:
    """Read a run file. No solver is loaded, and no code is run.

    Args:
        path: A file from `sample`, `Run.save` or `pdebench run`.
        lazy: Leave the samples on disk until they are used, as those of a large file always are.

    Returns:
        The run, with its stored estimates.

    Raises:
        InputError: The file is missing, damaged, or not a run file.
    """
    require_bool(lazy, "lazy")
    path = user_path(path)
    with open_hdf5(path) as file:
        if "format_version" not in file.attrs:
            require_no_answer(path, file.attrs, "run")
            raise InputError(f"{path} is an HDF5 file, but not a pdebench run file")
        if (version := file.attrs["format_version"]) not in range(FORMAT_VERSION, KEPT_VERSION + 1):
            raise InputError(f"{path} has format version {version}, which needs a newer pdebench")
        inputs = inputs_of(file)
        names = tuple(json.loads(file.attrs["output_names"])) if "output_names" in file.attrs else UNNAMED
        rows, (whole, by_output) = FileRows(path, file), read_estimates(file, len(names))
        is_large = len(rows) > rows_per_chunk(len(inputs) * len(names))
        own = rows if lazy or is_large else take(rows, 0, len(rows))
        config = config_from_json(json.loads(file.attrs["config"]))
        return Run(
            rows=with_remainder(own, path, file),
            inputs=inputs,
            config=config,
            replicates=int(file.attrs["replicates"]),
            moments=whole.moments,
            subspace=whole.subspace,
            picture=whole.picture,
            path=path,
            warnings=whole.warnings,
            output_names=names,
            by_output=by_output,
            levels=read_levels(path, file, own, config.pilot_rows),
            budget=read_budget(file),
            failures=read_failures(file, inputs),
        )
