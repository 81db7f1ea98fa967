"""Every experiment of Constantine's talk "Active subspaces in PDEs with many inputs"."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pdebench.core.communicator import Comm
from pdebench.core.errors import InputError
from pdebench.core.paths import PathLike
from pdebench.core.results import LEADING
from pdebench.core.run import Run
from pdebench.estimators.linear_check import linear_check
from pdebench.estimators.settings import SAMPLES_PER_INPUT, Method, SamplingSettings
from pdebench.experiments.experiment import Experiment, ProgressBar
from pdebench.experiments.protocol import repeated_eigenvalues, with_percentile_bootstrap
from pdebench.experiments.reproduction_result import BenchmarkCase, Reproduction
from pdebench.experiments.settings import (
    BENCHMARK_TOLERANCE,
    PROTOCOL_SAMPLES,
    TALK_FOLDER,
    TALK_LENGTHS,
    TALK_VARIANCES,
    ReproductionSettings,
    SweepSettings,
)
from pdebench.experiments.small_variance import small_variance_constant
from pdebench.experiments.sweep_result import Sweep, SweepCase
from pdebench.io.experiment_folder import MANIFEST, Manifest, folder_named
from pdebench.parallel.ranks import ranks_of
from pdebench.pde.settings import DiffusionSettings, SolverName
from pdebench.pde.solution_model import ONLY_FOR_RUNS
from pdebench.report.case_labels import case_name
from pdebench.report.file_names import talk_files

REALISATIONS = 2
_PDE, _TALK = DiffusionSettings.defaults(), ReproductionSettings.defaults()


def reproduce(
    out: PathLike = TALK_FOLDER,
    *,
    mesh: int | PathLike = _PDE.mesh,
    terms: float | str = _PDE.terms,
    solver: SolverName = _PDE.solver,
    threads: int | None = _PDE.threads,
    ranks_per_sample: int = _PDE.ranks_per_sample,
    samples: int | None = _TALK.samples,
    seed: int = _TALK.seed,
    method: Method | None = _TALK.method,
    tolerance: float | str | None = _TALK.tolerance,
    eigenvalues: int = _TALK.eigenvalues,
    max_samples: int = _TALK.max_samples,
    repeats: int = _TALK.repeats,
    overwrite: bool = False,
    progress_bar: ProgressBar | None = None,
    comm: Comm | None = None,
) -> Reproduction:
    """Run every experiment of the talk, and write one report. Collective.

    The talk fixes the rest of the problem; `sweep` takes any. The same call resumes or extends the runs.

    Args:
        out: The folder for the run files, figures, tables and report.html.
        mesh: As for `Diffusion`. 32 gives a quick preview.
        terms: As for `Diffusion`, but there must be at least six.
        solver: As for `Diffusion`.
        threads: As for `Diffusion`.
        ranks_per_sample: As for `Diffusion`.
        samples: Evaluations in each case of the variance sweep; by default as many as `tolerance` needs.
        seed: As for `sample`.
        method: As for `sample`. By default it is that of the runs in `out`; for a new folder "multilevel",
            or "auto" with `samples`. The cases at σ² = 1 have no levels, and the published protocol is
            always plain Monte Carlo.
        tolerance: As for `sample`. By default the cases at σ² = 1 are run closer than the others.
        eigenvalues: As for `sample`.
        max_samples: Where a case stops even if it has not reached the tolerance.
        repeats: How often the published protocol is run at each length, from 10 to 10,000.
        overwrite: Remove the results of another configuration from `out`, instead of refusing it.
        progress_bar: As for `sweep`.
        comm: The MPI ranks that share the work; by default all that were launched.

    Returns:
        The results, with the page's path as `report`.

    Raises:
        InputError: A setting cannot be used, or `out` holds other results.
        SampleError: A solve failed.
    """
    given = dict(locals())
    settings, folder = ReproductionSettings.checked_among(given), folder_named(out)
    problem = DiffusionSettings.among(given)
    if settings.method is None:
        stored = ranks_of(comm).on_root(lambda: None if overwrite is True else _stored_method(folder))
        # A number of samples is a number of rows, which levels would not give.
        chosen = stored or ("auto" if settings.samples else "multilevel")
        settings = settings.model_copy(update={"method": chosen})
    experiment = Experiment(SweepSettings(), problem, settings, folder, overwrite, progress_bar, comm)
    if experiment.on_mesh(None)._is_continuous:
        raise InputError(ONLY_FOR_RUNS)
    _require_six_eigenvalues(experiment)

    best = {case: f"sweep/{case_name(*case)}.h5" for case in experiment.cases()}
    best |= {(length, 1.0): f"{name}.h5" for name, length in TALK_LENGTHS.items()}
    small = {case: f"protocol/{case_name(*case)}.h5" for case in best}
    plain = {name: f"protocol/{name}-repeats.h5" for name in TALK_LENGTHS}
    runs = [*best.values(), *small.values(), *plain.values()]

    with experiment.claimed("reproduce", runs, talk_files(TALK_LENGTHS, TALK_VARIANCES)):
        cases, small_cases = [], []
        for case in best:
            model = experiment.at(*case)
            run = experiment.run(model, best[case], **(_benchmark_changes(settings) if case[1] == 1 else {}))
            few = experiment.run_plain(model, small[case], PROTOCOL_SAMPLES)
            cases.append(SweepCase(*case, run))
            as_published = experiment.ranks.on_root(partial(with_percentile_bootstrap, few))
            small_cases.append(SweepCase(*case, as_published))
        kappa = {length: small_variance_constant(experiment.at(length)) for length in TALK_LENGTHS.values()}
        sweep = Sweep(tuple(cases), kappa)
        benchmarks = tuple(
            _benchmark_case(experiment, name, sweep.run(length, 1.0), plain[name], settings.repeats)
            for name, length in TALK_LENGTHS.items()
        )
        result = Reproduction(benchmarks, sweep, Sweep(tuple(small_cases), kappa))
        return replace(result, report=experiment.draw(lambda: _draw(folder, result)))


def _stored_method(folder: Path) -> str | None:
    """Whatever else is wrong with the folder is refused when it is claimed. So is plain Monte Carlo."""
    with suppress(OSError, ValueError):
        method = Manifest.model_validate_json((folder / MANIFEST).read_bytes()).settings.get("method")
        return method if method in ("auto", "multilevel") else None
    return None


def _benchmark_changes(settings: SamplingSettings) -> dict[str, Any]:
    """The long and short cases are run closer, and keep every row on the mesh itself for surrogates."""
    closer = {} if settings.samples or settings.tolerance else {"tolerance": BENCHMARK_TOLERANCE}
    return closer | ({"method": "auto"} if settings.method == "multilevel" else {})


def _require_six_eigenvalues(experiment: Experiment) -> None:
    reason = f"the talk shows {LEADING} eigenvalues"
    if min(len(experiment.at(length).inputs) for length in TALK_LENGTHS.values()) < LEADING:
        raise InputError(f"{reason}, so terms must give at least {LEADING} inputs")
    if (experiment.sampling.samples or experiment.sampling.max_samples) < LEADING:
        raise InputError(f"{reason}, so each case needs as many samples")


def _benchmark_case(experiment: Experiment, name: str, run: Run, file: str, repeats: int) -> BenchmarkCase:
    """One long plain run supplies the protocol's repeats, the linear check and the realisations."""
    model = experiment.at(TALK_LENGTHS[name])
    check_samples = SAMPLES_PER_INPUT * len(model.inputs)
    plain = experiment.run_plain(model, file, max(repeats * PROTOCOL_SAMPLES, check_samples))
    repeated, x, f = experiment.ranks.on_root(
        lambda: (
            repeated_eigenvalues(plain, repeats),
            plain.rows.read("x", 0, check_samples),
            plain.rows.read("f", 0, check_samples),
        )
    )
    realisations = tuple(map(model.fields, x[:REALISATIONS])) if run.picture else ()
    checks = tuple(linear_check(x, f, log=log, seed=experiment.sampling.seed) for log in (False, True))
    return BenchmarkCase(name, TALK_LENGTHS[name], run, realisations, repeated, checks)


def _draw(folder: Path, result: Reproduction) -> Path:
    from pdebench.report.reproduction_report import write_talk  # only the rank that draws loads Matplotlib

    return write_talk(folder, result)
