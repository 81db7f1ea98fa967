"""Sample a model on every rank and core of the job, and save or resume the run."""

from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from pdebench.core.arguments import require_bool
from pdebench.core.communicator import Comm
from pdebench.core.config import RunConfig
from pdebench.core.errors import InputError, Interrupted
from pdebench.core.model import Model, needs_gradient_check, require_model
from pdebench.core.outputs import check_output_count
from pdebench.core.paths import PathLike, user_path
from pdebench.core.problem_labels import labelled_details
from pdebench.core.random_input import check_input_count
from pdebench.core.results import Picture, Subspace
from pdebench.core.run import Run
from pdebench.core.samples import take
from pdebench.core.wording import option, start_again
from pdebench.driver.estimate import Progress, feed, require_progress
from pdebench.driver.requeued import finished_before_requeue
from pdebench.driver.reuse import adopt_stored, leeway_for
from pdebench.estimators.estimator import Estimator
from pdebench.estimators.moments_estimator import MomentsEstimator
from pdebench.estimators.outputs_estimator import OutputsEstimator
from pdebench.estimators.settings import Method, SamplingSettings
from pdebench.estimators.subspace_estimator import ESTIMATOR_VERSION, SubspaceEstimator
from pdebench.io.lock import partial_folder
from pdebench.io.ownership import how_to_resume
from pdebench.io.runs import runfile
from pdebench.io.runs.checkpoint import Checkpoint, SampleStore, identity_of, open_checkpoint
from pdebench.io.runs.scratch import ScratchStore
from pdebench.parallel.pool import ModelPool, with_pool
from pdebench.parallel.ranks import ranks_of
from pdebench.provenance.record import Provenance
from pdebench.sampling.noise import noisy_outputs
from pdebench.sampling.sampling_plan import EvaluateStream
from pdebench.verify.gradient_check import GradientCheck
from pdebench.verify.outputs_check import OutputsCheck

_DEFAULT = SamplingSettings.defaults()
#: How many of several outputs get a picture of their own
_PICTURED = 16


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
    comm: Comm | None = None,
) -> Run:
    """Evaluate a model at random inputs, and estimate C = E[∇f ∇fᵀ], its eigenpairs and the moments of f.

    The call is collective: every rank of `comm` must make it, and every one gets the run.

    Args:
        model: Such as `Diffusion`, `Function` or `Command`.
        samples: How many evaluations to make. By default, as many as `tolerance` needs.
        seed: Of the points. One seed gives the same run on any number of ranks and threads.
        method: "auto" for importance-sampled Sobol points, or "mc" for plain Monte Carlo.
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
    require_progress(progress)
    path = None if out is None else user_path(out, "out")
    ranks = ranks_of(comm)
    job = _SamplingJob(model, settings, gradients, alone=ranks.size == 1)
    finished: list[Run] = []

    def lead(pool: ModelPool) -> Run:
        try:
            with ExitStack() as stack:
                if path:
                    job.open(path, pool, stack, overwrite, reuse)
                finished.append(job.run(pool, progress))
        except Interrupted as error:
            raise Interrupted(error.signal_number, how_to_resume() if path else "") from None
        # The other ranks get no copy of samples that are on disk.
        return runfile.load(path, lazy=True) if path and ranks.size > 1 else finished[0]

    shared = with_pool(model, ranks, lead, EvaluateStream(model.inputs))
    return finished[0] if finished else shared


class _SamplingJob:
    """Every rank makes one, and so refuses the same faults. Its methods are for rank 0."""

    def __init__(self, model: Model, settings: SamplingSettings, gradients: bool, alone: bool) -> None:
        if gradients and not model.has_gradients:
            raise InputError(
                f"the model has no gradients; ask for finite differences with {option('differences', True)}, "
                "or use the gradient-free check"
            )
        if not gradients and settings.samples is None:
            raise InputError(
                "without gradients there are no eigenvalues to judge a tolerance by; give samples"
            )
        check_input_count(len(model.inputs))
        self._names = tuple(map(str, model.output_names))
        check_output_count(len(self._names), len(model.inputs) * gradients)
        self._model, self._settings, self._gradients = model, settings, gradients
        self._config = RunConfig(
            model=model.identity(),
            details=labelled_details(model),
            fingerprint=model.fingerprint(),
            estimator=ESTIMATOR_VERSION,
            **settings.model_dump(),
        )
        # Other ranks could not read a temporary file, and must each get a copy of the samples.
        self._store = ScratchStore() if alone and gradients and len(self._names) > 1 else SampleStore()
        self._provenance: Provenance | None = None
        #: Whether this very code made the stored samples, so that its gradients have been checked
        self._resumed = False

    def open(self, path: Path, pool: ModelPool, stack: ExitStack, overwrite: bool, reuse: bool) -> None:
        """Hold `path` until `stack` closes, and take in the samples that are there."""
        identity = identity_of(self._config, self._model.inputs, self._gradients, self._names)
        self._provenance = provenance = stack.enter_context(
            Provenance(self._model, path, partial_folder(path))
        )
        self._store = store = stack.enter_context(
            open_checkpoint(path, identity, provenance.record, overwrite)
        )
        if overwrite and (earlier := finished_before_requeue(path, identity, self._settings)):
            store.continue_from(earlier)
        leeway = leeway_for(self._model, reuse)
        self._resumed = adopt_stored(pool, store, provenance, self._gradients, reuse, leeway)

    def run(self, pool: ModelPool, progress: Progress | None) -> Run:
        model, store, settings = self._model, self._store, self._settings
        finished = self._finished_already()
        if settings.samples and not finished:  # a run that cannot fit is refused before any evaluation
            store.require_room(settings.samples, len(model.inputs), len(self._names), self._gradients)
        check = None
        if self._gradients and needs_gradient_check(model):
            kind = GradientCheck if len(self._names) == 1 else OutputsCheck
            check = kind(pool, self._config.model.get("differences"))
        if check and not self._resumed:
            check.before(settings.seed)
        try:
            run = finished or feed(self._estimator(pool), pool, store, progress)
            if check and not (self._resumed and finished):
                run = check.after(run, store.earlier if self._resumed else None)
        except BaseException:
            store.save()
            raise
        return self._saved(run if run is store.earlier else self._completed(run))

    def _finished_already(self) -> Run | None:
        if (earlier := self._store.earlier) is None:
            return None
        if (asked := self._settings.samples) and asked < len(earlier):
            raise InputError(
                f"{earlier.path} already holds {len(earlier):,} samples, "
                f"more than the {asked:,} asked for. {start_again()}"
            )
        keys = ["estimator", *SamplingSettings.model_fields]
        same = all(getattr(earlier.config, key) == getattr(self._config, key) for key in keys)
        return earlier if same and earlier.output_names == self._names else None

    def _estimator(self, pool: ModelPool) -> Estimator[Run]:
        if not self._gradients:
            return MomentsEstimator(self._model.inputs, self._config, self._names)
        config, stored = self._config, len(self._store.earlier or ())
        if len(self._names) == 1:
            return SubspaceEstimator(pool, self._settings, config, stored)
        if self._model.check_gradients:
            config = replace(config, noisy_outputs=noisy_outputs(pool, config.seed))
        return OutputsEstimator(pool, self._settings, config, stored)

    def _completed(self, run: Run) -> Run:
        """With all that the model adds to the estimates."""
        if self._provenance:
            self._provenance.settle()
            run = replace(run, config=replace(run.config, **self._provenance.record()))
        run = run.with_warnings(*self._model.doubts(run))
        if run.subspace is None:
            return run
        pictured = [replace(own, picture=self._picture(own.subspace)) for own in run.by_output[:_PICTURED]]
        by_output = (*pictured, *run.by_output[_PICTURED:])
        return replace(run, picture=self._picture(run.subspace), by_output=by_output)

    def _picture(self, space: Subspace | None) -> Picture | None:
        return self._model.picture(space.eigenvectors[:, 0]) if space else None

    def _saved(self, run: Run) -> Run:
        if not isinstance(store := self._store, Checkpoint):
            return replace(run, rows=take(run.rows, 0, len(run))) if store.is_in_memory else run
        try:
            store.finish(run)
        except InputError:
            with suppress(InputError):
                store.save()
            raise
        return runfile.load(store.path)
