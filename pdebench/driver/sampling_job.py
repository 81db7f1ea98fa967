"""Rank 0's part of a run: taking in stored samples, feeding the estimator, and saving the result."""

from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from pdebench.core.config import RunConfig
from pdebench.core.errors import InputError
from pdebench.core.model import Model, needs_gradient_check
from pdebench.core.outputs import check_output_count
from pdebench.core.problem_labels import labelled_details
from pdebench.core.random_input import check_input_count
from pdebench.core.results import Picture, Subspace
from pdebench.core.run import Run
from pdebench.core.samples import take
from pdebench.core.wording import option, start_again
from pdebench.driver.estimate import Progress, feed
from pdebench.driver.level_gain import multilevel_gain
from pdebench.driver.requeued import finished_before_requeue
from pdebench.driver.reuse import adopt_stored, leeway_for
from pdebench.driver.skipping import require_none_skipped
from pdebench.estimators.moments_estimator import MomentsEstimator
from pdebench.estimators.outputs_estimator import OutputsEstimator
from pdebench.estimators.settings import SamplingSettings
from pdebench.estimators.subspace_estimator import ESTIMATOR_VERSION, SubspaceEstimator
from pdebench.io.lock import partial_folder
from pdebench.io.runs import runfile
from pdebench.io.runs.checkpoint import Checkpoint, open_checkpoint
from pdebench.io.runs.remainder import KeptRows
from pdebench.io.runs.run_identity import identity_of
from pdebench.io.runs.sample_store import SampleStore
from pdebench.io.runs.scratch import ScratchStore
from pdebench.parallel.pool import ModelPool
from pdebench.provenance.record import Provenance
from pdebench.sampling.noise import noisy_outputs
from pdebench.verify.gradient_check import GradientCheck
from pdebench.verify.outputs_check import OutputsCheck

#: How many of several outputs get a picture of their own
_PICTURED = 16


class SamplingJob:
    """Every rank makes one, and so refuses the same faults. Its methods are for rank 0."""

    _CHECKPOINT = Checkpoint

    def __init__(
        self,
        model: Model,
        settings: SamplingSettings,
        gradients: bool,
        alone: bool,
        skip_failures: bool = False,
        keep: int | None = None,
    ) -> None:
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
        #: Draws the eigenvectors. The mesh auto puts its last mesh here.
        self._pictured = model
        self._config = RunConfig(
            model=model.identity(),
            details=labelled_details(model),
            fingerprint=model.fingerprint(),
            estimator=ESTIMATOR_VERSION,
            skip_failures=skip_failures or None,
            keep=keep,
            **settings.model_dump(),
        )
        # Other ranks could not read a temporary file, and must each get a copy of the samples.
        self._store = ScratchStore() if alone and gradients and len(self._names) > 1 else SampleStore()
        #: The model whose code and data the stored samples depend on
        self._watched = model
        self._provenance: Provenance | None = None
        #: Whether this very code made the stored samples, so that its gradients have been checked
        self._resumed = False

    def open(self, path: Path, pool: ModelPool, stack: ExitStack, overwrite: bool, reuse: bool) -> None:
        """Hold `path` until `stack` closes, and take in the samples that are there."""
        identity = identity_of(self._config, self._model.inputs, self._gradients, self._names)
        self._provenance = provenance = stack.enter_context(
            Provenance(self._watched, path, partial_folder(path))
        )
        self._store = store = stack.enter_context(
            open_checkpoint(path, identity, provenance.record, overwrite, self._CHECKPOINT, self._store.keep)
        )
        if overwrite and (earlier := finished_before_requeue(path, identity, self._config)):
            store.continue_from(earlier)
        if not self._config.skip_failures:
            require_none_skipped(store)
        self._resumed = self._adopt(pool, reuse)

    def _adopt(self, pool: ModelPool, reuse: bool) -> bool:
        assert isinstance(self._store, Checkpoint) and self._provenance
        leeway, skips = leeway_for(self._model, reuse), bool(self._config.skip_failures)
        return adopt_stored(pool, self._store, self._provenance, self._gradients, reuse, leeway, skips)

    def run(self, pool: ModelPool, progress: Progress | None) -> Run:
        model, store, settings = self._model, self._store, self._settings
        finished = self._finished_already()
        if settings.samples and not finished:  # a run that cannot fit is refused before any evaluation
            store.require_room(settings.samples, len(model.inputs), len(self._names), self._gradients)
        check = self._gradient_check(pool)
        if check and not self._resumed:
            check.before(settings.seed)
        try:
            run = finished or self._estimate(pool, progress)
            if check and not (self._resumed and finished):
                run = self._checked(check, run)
        except BaseException:
            store.save()
            raise
        return self._saved(run if run is store.earlier else self._completed(run))

    def _gradient_check(self, pool: ModelPool) -> GradientCheck | OutputsCheck | None:
        if not (self._gradients and needs_gradient_check(self._model)):
            return None
        kind = GradientCheck if len(self._names) == 1 else OutputsCheck
        return kind(pool, self._config.model.get("differences"))

    def _estimate(self, pool: ModelPool, progress: Progress | None) -> Run:
        return feed(self._estimator(pool), pool, self._store, progress)

    def _checked(self, check: GradientCheck | OutputsCheck, run: Run) -> Run:
        return check.after(run, self._store.earlier if self._resumed else None)

    def _finished_already(self) -> Run | None:
        if (earlier := self._store.earlier) is None:
            return None
        if (asked := self._settings.samples) and asked < earlier.sample_count:
            raise InputError(
                f"{earlier.path} already holds {earlier.sample_count:,} samples, "
                f"more than the {asked:,} asked for. {start_again()}"
            )
        keys = ["estimator", "skip_failures", "keep", *SamplingSettings.model_fields]
        same = all(getattr(earlier.config, key) == getattr(self._config, key) for key in keys)
        return earlier if same and earlier.output_names == self._names else None

    def _estimator(self, pool: ModelPool) -> MomentsEstimator | SubspaceEstimator:
        if not self._gradients:
            return MomentsEstimator(self._model.inputs, self._config, self._names, self._store.failures)
        config, stored = self._config, self._store.earlier.sample_count if self._store.earlier else 0
        if len(self._names) == 1:
            return SubspaceEstimator(pool, self._settings, config, stored, self._store.failures)
        return OutputsEstimator(
            pool, self._settings, self._with_noisy_outputs(pool), stored, self._store.failures
        )

    def _with_noisy_outputs(self, model: Model) -> RunConfig:
        if len(self._names) == 1 or not self._model.check_gradients:
            return self._config
        return replace(self._config, noisy_outputs=noisy_outputs(model, self._config.seed))

    def _completed(self, run: Run) -> Run:
        """With all that the model adds to the estimates."""
        if self._provenance:
            self._provenance.settle()
            run = replace(run, config=replace(run.config, **self._provenance.record()))
        run = run.with_warnings(*self._model.doubts(run))
        if run.subspace is None:
            return run
        if not run.levels:
            run = replace(run, config=replace(run.config, multilevel_gain=multilevel_gain(self._model, run)))
        pictured = [replace(own, picture=self._picture(own.subspace)) for own in run.by_output[:_PICTURED]]
        by_output = (*pictured, *run.by_output[_PICTURED:])
        return replace(run, picture=self._picture(run.subspace), by_output=by_output)

    def _picture(self, space: Subspace | None) -> Picture | None:
        return self._pictured.picture(space.eigenvectors[:, 0]) if space else None

    def _saved(self, run: Run) -> Run:
        if not isinstance(store := self._store, Checkpoint):
            # Kept rows are copies already.
            return _in_memory(run) if store.is_in_memory and not isinstance(run.rows, KeptRows) else run
        try:
            store.finish(run)
        except InputError:
            with suppress(InputError):
                store.save()
            raise
        return runfile.load(store.path)


def _in_memory(run: Run) -> Run:
    own = take(run.rows, 0, len(run))
    levels = (replace(level, rows=level.samples if len(run.levels) > 1 else own) for level in run.levels)
    return replace(run, rows=own, levels=tuple(levels))
