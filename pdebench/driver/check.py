"""The linear check of a model, which is sampled first, or of a finished run or table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pdebench.core.arguments import require_bool, require_kind
from pdebench.core.communicator import Comm
from pdebench.core.errors import InputError
from pdebench.core.failures import Failures
from pdebench.core.model import Model, require_model
from pdebench.core.output_choice import narrowed, require_one_output
from pdebench.core.outputs import output_index
from pdebench.core.paths import PathLike, user_path
from pdebench.core.run import Run
from pdebench.core.samples import Samples
from pdebench.core.wording import option
from pdebench.driver.estimate import Progress
from pdebench.driver.sample import sample
from pdebench.estimators.conditioning import weigh_failures
from pdebench.estimators.failure_map import with_working
from pdebench.estimators.linear_check import LinearCheck, linear_check, require_enough_rows
from pdebench.estimators.output_checks import OutputChecks, check_each
from pdebench.estimators.settings import SAMPLES_PER_INPUT, CheckSettings, FailureSettings
from pdebench.io.runs.runfile import load
from pdebench.parallel.ranks import ranks_of

_DEFAULT = CheckSettings.defaults()
_SKIPS = FailureSettings.defaults().skip_failures


def check(
    source: Model | Run,
    samples: int | None = _DEFAULT.samples,
    seed: int = _DEFAULT.seed,
    log: bool = _DEFAULT.log,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    reuse: bool = False,
    *,
    output: str | None = None,
    skip_failures: bool = _SKIPS,
    comm: Comm | None = None,
) -> LinearCheck:
    """Fit a linear model to f, and judge whether it shows one active direction. It needs no gradients.

    The call is collective: every rank of `comm` must make it, and every one gets the result.

    Args:
        source: A model, which is evaluated at independent points from its inputs' density, or a finished
            run or table.
        samples: How many evaluations of a model to make. By default, four for each input.
        seed: Of the points, and of the bootstrap that gives the intervals.
        log: Fit log f, which must be defined at every sample.
        out: A run file for a model's evaluations, from which a stopped check resumes.
        overwrite: Replace the results of other settings at `out`.
        progress: Called on rank 0 as `progress(done, total)`, in samples.
        reuse: Keep the samples at `out` although the model's code or data have changed.
        output: The name of the output to fit, if there are several. `check_outputs` fits them all.
        skip_failures: Go on where the model fails, and record that in the result's `failures`. The fit is
            then of where it works.
        comm: The mpi4py communicator whose ranks share the work. By default, all that were launched.
    """
    _require_source(source)
    if output is None:
        require_one_output(source.output_names, "pb.check", ", or check them all with pb.check_outputs")
    elif isinstance(source, Model):
        output_index(source.output_names, output)  # a wrong name is refused before the evaluations
    settings = CheckSettings.checked(samples=samples, seed=seed, log=log)
    run, settings = samples_to_check(source, settings, out, overwrite, progress, reuse, skip_failures, comm)
    return ranks_of(comm).on_root(lambda: check_run(narrowed(run, output), settings))


def check_outputs(
    source: Model | Run,
    samples: int | None = _DEFAULT.samples,
    seed: int = _DEFAULT.seed,
    log: bool = _DEFAULT.log,
    *,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    reuse: bool = False,
    skip_failures: bool = _SKIPS,
    comm: Comm | None = None,
) -> OutputChecks:
    """Do as `check` does for every output, from one set of evaluations. Collective over `comm`.

    Args:
        source: A model, or a finished run or table.
        samples: As for `check`, like the rest: how many evaluations to make.
        seed: Of the points and the bootstrap.
        log: Fit the outputs' logarithms.
        out: A run file for the evaluations.
        overwrite: Replace other results there.
        progress: Called as `progress(done, total)`.
        reuse: Keep the stored samples of a model that has changed.
        skip_failures: Go on where the model fails.
        comm: The ranks that share the work.

    Returns:
        Each output's check, by name. One that cannot be fitted, such as a constant, is under `skipped`.
    """
    _require_source(source)
    settings = CheckSettings.checked(samples=samples, seed=seed, log=log)
    run, settings = samples_to_check(source, settings, out, overwrite, progress, reuse, skip_failures, comm)
    return ranks_of(comm).on_root(lambda: check_several(run, settings, run.output_names))


def _require_source(source: Model | Run) -> None:
    require_kind(source, (Model, Run), "source", "a model or a run, as from pb.Function or pb.load_table")
    if isinstance(source, Model):
        require_model(source, "source")


def samples_to_check(
    source: Model | Run,
    settings: CheckSettings,
    out: PathLike | None,
    overwrite: bool,
    progress: Progress | None,
    reuse: bool,
    skip_failures: bool,
    comm: Comm | None = None,
) -> tuple[Run, CheckSettings]:
    """Collective: a finished run, and the settings that say how many of its rows to check."""
    require_bool(overwrite, "overwrite")
    require_bool(skip_failures, "skip_failures")
    if isinstance(source, Run):
        if settings.samples is not None or out is not None:
            raise InputError("samples and out apply to a model; this run's samples are already drawn")
        if skip_failures:
            raise InputError("skip_failures applies to a model; this run's samples are already drawn")
        return source, settings
    count = settings.samples or SAMPLES_PER_INPUT * len(source.inputs)
    require_enough_rows(count, len(source.inputs))
    # The first points of a longer run are this run's points, so a smaller check needs no new evaluations.
    path = user_path(out, "out") if out and not overwrite else None
    stored = ranks_of(comm).on_root(lambda: len(load(path, lazy=True)) if path and path.is_file() else 0)
    run = sample(
        source,
        samples=max(count, stored),
        seed=settings.seed,
        method="mc",
        gradients=False,
        out=out,
        overwrite=overwrite,
        progress=progress,
        reuse=reuse,
        skip_failures=skip_failures,
        comm=comm,
    )
    return run, settings.model_copy(update={"samples": count})


def check_run(run: Run, settings: CheckSettings) -> LinearCheck:
    """The check of a finished run's rows, or of its first `settings.samples`, on this rank alone."""
    rows, failures = _rows_to_fit(run, settings.samples)
    check = linear_check(rows.x, rows.f, run.inputs.names, settings.log, settings.seed)
    return replace(check, failures=failures)


def check_several(run: Run, settings: CheckSettings, outputs: Sequence[str]) -> OutputChecks:
    """The same for each of these outputs."""
    rows, failures = _rows_to_fit(run, settings.samples)
    f = rows.f.reshape(len(rows), -1)[:, [run.output_names.index(name) for name in outputs]]
    return check_each(rows.x, f, run.inputs.names, outputs, settings, failures)


def _rows_to_fit(run: Run, count: int | None) -> tuple[Samples, Failures | None]:
    """Only plain Monte Carlo rows have a `count`, in which failures are counted too."""
    if (failures := run.skipped_failures) is None:
        return run.typical(count, gradients=False), None
    if count:
        failed = [each for each in failures.records if each.sample < count]
        failures = weigh_failures(
            run.inputs, failed, np.ones(len(failed)), np.array([count - len(failed)]), count
        )
    rows = run.typical(count and count - len(failures), gradients=False)
    if failures and len(rows) < len(run.inputs) + 2:
        raise InputError(
            f"the model failed at {len(failures):,} of {failures.tried:,} samples, which leaves too few "
            f"for a linear fit of {len(run.inputs):,} inputs; raise {option('samples')}. "
            f"The first failure: {failures.causes[0]}"
        )
    return rows, with_working(failures, run.rows)
