"""The estimator over lists of lengths and variances."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pdebench.core.communicator import Comm
from pdebench.core.errors import InputError
from pdebench.core.paths import PathLike
from pdebench.core.wording import option
from pdebench.driver.ladder import LevelsLike
from pdebench.estimators.settings import Method, SamplingSettings
from pdebench.experiments.experiment import Experiment, ProgressBar
from pdebench.experiments.settings import SweepSettings
from pdebench.experiments.small_variance import small_variance_constant
from pdebench.experiments.sweep_result import Sweep, SweepCase
from pdebench.fields.settings import KernelName
from pdebench.io.experiment_folder import folder_named
from pdebench.mesh.mesh_like import FacetsLike, MeshLike
from pdebench.pde.diffusion import LengthLike, WellsLike
from pdebench.pde.settings import DiffusionSettings, ElementDegree, SolverName
from pdebench.report.case_labels import case_name
from pdebench.report.file_names import sweep_files

_PDE, _SAMPLING = DiffusionSettings.defaults(), SamplingSettings.defaults()
LengthList = float | str | Iterable[LengthLike]
VarianceList = float | str | Iterable[float | str]


def sweep(
    lengths: LengthList | None = None,
    variances: VarianceList | None = None,
    *,
    length: LengthList | None = None,
    variance: VarianceList | None = None,
    mesh: MeshLike = _PDE.mesh,
    facets: FacetsLike | None = _PDE.facets,
    terms: float | str = _PDE.terms,
    kernel: KernelName = _PDE.kernel,
    nu: float | None = _PDE.nu,
    mean: float | Mapping[str, float] | str = _PDE.mean,
    degree: ElementDegree = _PDE.degree,
    source: float = _PDE.source,
    dirichlet: Mapping[str, float] | Sequence[str] | None = _PDE.dirichlet,
    inflow: Mapping[str, float] | str | None = _PDE.inflow,
    wells: WellsLike | None = _PDE.wells,
    output: str | Sequence[str] | Mapping[str, str] = _PDE.output,
    solver: SolverName = _PDE.solver,
    threads: int | None = _PDE.threads,
    ranks_per_sample: int = _PDE.ranks_per_sample,
    samples: int | None = _SAMPLING.samples,
    seed: int = _SAMPLING.seed,
    method: Method = _SAMPLING.method,
    tolerance: float | str | None = _SAMPLING.tolerance,
    eigenvalues: int = _SAMPLING.eigenvalues,
    max_samples: int = _SAMPLING.max_samples,
    levels: LevelsLike | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress_bar: ProgressBar | None = None,
    comm: Comm | None = None,
) -> Sweep:
    """Estimate C of the diffusion problem for every length with every variance. Collective.

    The keywords from `mesh` to `ranks_per_sample` are those of `Diffusion`, and the next seven are those of
    `sample`. They apply to every case, and all are checked before the first solve.

    Args:
        lengths: Correlation lengths ℓ, in the mesh's units; by default the talk's. An item such as
            `(1, 0.1)` or `"1x0.1"` has one length for each axis.
        variances: Variances σ² of log a, as numbers or text such as `"1/64"`; by default the talk's.
        length: The same as `lengths`, by the name that it has in a config file.
        variance: The same as `variances`, likewise.
        mesh: N for the N × N unit square, `"cube:N"`, or a mesh file.
        facets: The file that holds the mesh's tagged facets.
        terms: Karhunen-Loève terms: a count, or a share of the variance such as `"95%"`.
        kernel: The covariance of log a.
        nu: The smoothness ν of the Matérn kernel.
        mean: The mean of log a, or one for each region.
        degree: The degree of the finite elements.
        source: The constant source.
        dirichlet: The boundaries where u is fixed, with its values, as in `{"left": 1, "right": 0}`.
        inflow: The flow in through each unit of length or area of some boundaries.
        wells: Point sources, each as its coordinates and then its rate.
        output: What f is, as in `"domain"` or `"flux:left"`. A sweep has only one.
        solver: The linear solver.
        threads: Threads in each process.
        ranks_per_sample: MPI ranks that share each solve.
        samples: Evaluations in each case; by default as many as `tolerance` needs.
        seed: The seed of the random inputs, which every case shares.
        method: Importance-sampled Sobol points, plain Monte Carlo, or multilevel.
        tolerance: The relative reach of the leading 95% intervals at which a case stops.
        eigenvalues: How many leading eigenvalues the tolerance judges.
        max_samples: Where a case stops even if it has not reached the tolerance.
        levels: Coarser meshes of the domain of a mesh file, for a multilevel run.
        out: A folder for the run files and a report. The same call then resumes or extends the sweep.
        overwrite: Remove the results of another configuration from `out`, instead of refusing it.
        progress_bar: Called with each case's label. It returns a context manager, which yields that
            case's `progress(done, total)`, or None.
        comm: The MPI ranks that share the work; by default all that were launched.

    Returns:
        The run of each case, and the gap λ₁/λ₂ against σ² at each length.

    Raises:
        InputError: A setting cannot be used, or `out` holds other results.
        SampleError: A solve failed.
    """
    given = dict(locals())
    folder = None if out is None else folder_named(out)
    lists, sampling = _checked_lists(given), SamplingSettings.checked_among(given)
    problem = DiffusionSettings.among(given)
    if (outputs := len(DiffusionSettings.checked(output=output).outputs)) > 1:
        raise InputError(f"a sweep follows one output, not {outputs:,}; choose it with {option('output')}")
    experiment = Experiment(lists, problem, sampling, folder, overwrite, progress_bar, comm, levels)
    files = {case: f"{case_name(*case)}.h5" for case in experiment.cases()}

    with experiment.claimed("sweep", list(files.values()), sweep_files(lists.length, lists.variance)):
        cases = tuple(SweepCase(*case, experiment.run(experiment.at(*case), files[case])) for case in files)
        several = len(lists.variance) > 1
        # With the mesh auto, on the one that the first case chose
        solved = experiment.on_mesh(cases[0].run.config.details.get("mesh")) if several else None
        kappa = {
            each: small_variance_constant(solved.with_field(length=each, variance=1.0)) if solved else None
            for each in lists.length
        }
        result = Sweep(cases, kappa)
        if folder is None:
            return result
        return replace(result, report=experiment.draw(lambda: _draw(folder, result)))


def _checked_lists(given: dict[str, Any]) -> SweepSettings:
    lists: dict[str, Any] = {}
    for name in SweepSettings.model_fields:
        named = {key: given[key] for key in (name, f"{name}s") if given[key] is not None}
        if len(named) > 1:
            raise InputError(f"{name} and {name}s are the same setting; give one of them")
        lists |= named
    return SweepSettings.checked(**lists)


def _draw(folder: Path, result: Sweep) -> Path:
    from pdebench.report.sweep_report import write_sweep  # only the rank that draws loads Matplotlib

    return write_sweep(folder, result)
