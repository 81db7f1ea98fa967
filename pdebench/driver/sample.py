"""Sample a model on every rank and core of the job, and save or resume the run."""

from contextlib import ExitStack, nullcontext

from pdebench.core.arguments import require_bool
from pdebench.core.communicator import Comm
from pdebench.core.errors import Interrupted
from pdebench.core.model import Model, require_model
from pdebench.core.paths import PathLike, user_path
from pdebench.core.run import Run
from pdebench.driver.estimate import Progress, require_progress
from pdebench.driver.keeping_job import KeepingJob
from pdebench.driver.ladder import LevelsLike
from pdebench.driver.level_job import LevelJob, ladder_for
from pdebench.driver.sampling_job import SamplingJob
from pdebench.driver.skipping import offering_to_skip
from pdebench.estimators.settings import FailureSettings, KeepSettings, Method, SamplingSettings
from pdebench.io.ownership import how_to_resume
from pdebench.io.runs import runfile
from pdebench.parallel.pool import ModelPool, with_pool
from pdebench.parallel.ranks import ranks_of
from pdebench.sampling.sampling_plan import EvaluateStream

_DEFAULT = SamplingSettings.defaults()


def sample(
    model: Model,
    samples: int | None = _DEFAULT.samples,
    seed: int = _DEFAULT.seed,
    method: Method = _DEFAULT.method,
    tolerance: float | str | None = _DEFAULT.tolerance,
    max_samples: int = _DEFAULT.max_samples,
    out: PathLike | None = None,
    overwrite: bool = False,
    gradients: bool = True,
    progress: Progress | None = None,
    reuse: bool = False,
    *,
    eigenvalues: int = _DEFAULT.eigenvalues,
    levels: LevelsLike | None = None,
    skip_failures: bool = FailureSettings.defaults().skip_failures,
    keep: int | None = KeepSettings.defaults().keep,
    comm: Comm | None = None,
) -> Run:
    """Evaluate a model at random inputs, and estimate C = E[∇f ∇fᵀ], its eigenpairs and the moments of f.

    The call is collective: every rank of `comm` must make it, and every one gets the run.

    Args:
        model: Such as `Diffusion`, `Function` or `Command`.
        samples: How many evaluations to make. By default, as many as `tolerance` needs.
        seed: Of the points. One seed gives the same run on any number of ranks and threads.
        method: "auto" for importance-sampled Sobol points, or "mc" for plain Monte Carlo. "multilevel" is
            as "auto", but takes most samples on coarser meshes or cheaper models.
        tolerance: How far the 95% intervals of the leading eigenvalues may reach, as a share of them,
            such as 0.01 or "1%". Without `samples` it is 5%; with `samples`, only a given one is judged.
            With several outputs it holds for the joint C and for each output's own.
        max_samples: Stop here even if the tolerance is not met. It does not limit `samples`.
        out: The run file. Samples are then saved as they come, and the same call resumes or extends the run.
            By default they are kept in memory.
        overwrite: Replace the results of other settings at `out`.
        gradients: False evaluates f alone, which gives its moments but no subspace. It needs `samples`.
        progress: Called on rank 0 as `progress(done, total)`, in samples.
        reuse: Keep the samples at `out` although the model's code or data have changed: your word that
            its answers have not.
        eigenvalues: How many leading eigenvalues the tolerance judges.
        levels: Coarser meshes of the model's domain, or cheaper models with its inputs and outputs, cheapest
            first. They imply the method "multilevel". A built-in mesh needs none.
        skip_failures: Go on where the model fails, and record that in the run's `failures`. The estimates
            are then conditional on its working.
        keep: Hold only this many rows, so that memory, traffic and the file do not grow with the samples.
            The estimates still rest on all of them.
        comm: The mpi4py communicator whose ranks share the work. By default, all that were launched.
            Jobs on different communicators need different `out`.

    Returns:
        The samples and estimates. Look at its `reliable` and `warnings` first.

    Raises:
        InputError: A setting cannot be used, or `out` holds other results.
        SampleError: The model failed. With `out`, the finished samples are saved.
    """
    require_model(model)
    limit = {} if max_samples is None else {"max_samples": max_samples}  # None also means the default
    settings = SamplingSettings.checked(
        samples=samples, seed=seed, method=method, tolerance=tolerance, eigenvalues=eigenvalues, **limit
    )
    for name, switch in {"overwrite": overwrite, "gradients": gradients, "reuse": reuse}.items():
        require_bool(switch, name)
    require_bool(skip_failures, "skip_failures")
    keep = KeepSettings.checked(keep=keep).keep
    require_progress(progress)
    path = None if out is None else user_path(out, "out")
    ranks = ranks_of(comm)
    ladder = ladder_for(model, settings.method, levels, gradients, skip_failures)
    given = model, settings, gradients, ranks.size == 1
    job: SamplingJob
    if ladder:
        job = LevelJob(*given, ladder, keep)
    else:
        job = KeepingJob(*given, skip_failures, keep) if keep else SamplingJob(*given, skip_failures)
    finished: list[Run] = []

    def lead(pool: ModelPool) -> Run:
        try:
            with ExitStack() as stack:
                if path:
                    job.open(path, pool, stack, overwrite, reuse)
                with nullcontext() if ladder else offering_to_skip(model, pool):
                    finished.append(job.run(pool, progress))
        except Interrupted as error:
            raise Interrupted(error.signal_number, how_to_resume() if path else "") from None
        # The other ranks get no copy of samples that are on disk.
        return runfile.load(path, lazy=True) if path and ranks.size > 1 else finished[0]

    task = EvaluateStream(model.inputs, len(model.output_names), skip_failures)
    shared = with_pool(model, ranks, lead, task, ladder.model if ladder else None)
    return finished[0] if finished else shared
