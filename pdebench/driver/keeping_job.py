"""Rank 0's part of a run that keeps only some of its rows, and rests on a sketch of them all."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pdebench.core.errors import InputError
from pdebench.core.failures import Failures
from pdebench.core.model import Model
from pdebench.core.run import Run
from pdebench.core.samples import Reweighted, WithWeights, join, take
from pdebench.core.wording import option
from pdebench.driver.estimate import Progress, feed_until, fetch
from pdebench.driver.sampling_job import SamplingJob
from pdebench.driver.sketching import fetch_sketch
from pdebench.estimators.blocks import Blocks, RowRange, gaps
from pdebench.estimators.estimator import Request
from pdebench.estimators.settings import SamplingSettings
from pdebench.estimators.sketches.kept_rows import FRAME_ROWS, held_rows, kept_spans, unpooled
from pdebench.estimators.sketches.sketch import Sketch, sketch_bytes
from pdebench.estimators.sketches.sketch_run import SketchRun
from pdebench.estimators.stopping_rule import next_size
from pdebench.io.runs.remainder import KeptRows, Remainder
from pdebench.io.runs.sketch_checkpoint import SketchCheckpoint
from pdebench.parallel.pool import ModelPool
from pdebench.parallel.resources import require_memory
from pdebench.parallel.tasks import Span
from pdebench.sampling.points import Round, replicates_of
from pdebench.verify.gradient_check import GradientCheck
from pdebench.verify.outputs_check import OutputsCheck

#: How many sketches a rank may have in hand as it merges and analyses them, besides two for each thread
_COPIES = 8


class KeepingJob(SamplingJob):
    """It is an ordinary run for as long as rank 0 needs every row anyway."""

    _CHECKPOINT = SketchCheckpoint
    #: Of the run that this job makes, once it is known
    _rounds: Sequence[Round] = ()
    _sketch: Sketch | None = None

    def __init__(
        self,
        model: Model,
        settings: SamplingSettings,
        gradients: bool,
        alone: bool,
        skip_failures: bool,
        keep: int,
    ) -> None:
        super().__init__(model, settings, gradients, alone, skip_failures, keep)
        self._keep = self._store.keep = keep

    def _estimate(self, pool: ModelPool, progress: Progress | None) -> Run:
        estimator, keep = self._estimator(pool), self._keep
        if self._settings.samples:
            self._require_possible(self._settings.samples)

        def drops_rows(request: Request) -> bool:
            self._rounds = request.plan.rounds
            return held_rows(self._rounds, request.stop, keep) < request.stop

        request = feed_until(drops_rows, estimator, pool, self._store, progress)
        with pool.interruptible():
            finished = None if request else estimator.result()
        self._unpool()
        if finished:
            return finished
        assert request
        held = held_rows(self._rounds, request.stop, keep)
        fetch(request._replace(stop=held), pool, self._store, progress)
        rows = RowRange(self._store, 0, held)
        later = SketchRun(self._model, self._settings, estimator.config, self._rounds, rows)
        return self._sketched(later, request, pool, progress)

    def _sketched(
        self, later: SketchRun, request: Request, pool: ModelPool, progress: Progress | None
    ) -> Run:
        store, settings, count = self._store, self._settings, request.stop
        self._require_possible(count)
        with pool.interruptible():
            store.sketch = store.sketch or later.empty_sketch()
        # A sketch cannot give up samples, so a run that was stopped goes on to the size that it aimed for.
        reached = store.sketch.reached
        limit = max(settings.samples or settings.max_samples, count, reached)
        while True:
            if count >= reached:
                self._sketch = fetch_sketch(request._replace(stop=count), pool, store, progress)
                with pool.interruptible():
                    if run := later.ending_with(self._sketch, last=count >= limit):
                        return run
            count = next_size(count, self._rounds[-1], limit)

    def _require_possible(self, count: int) -> None:
        model, sketch = self._model, self._store.sketch
        if sketch and self._settings.samples and count < sketch.reached:
            raise InputError(
                f"the sums of the unfinished run already reach sample {sketch.reached:,}, beyond the "
                f"{count:,} asked for; go on with {option('samples', sketch.reached)} or more, or choose "
                f"another {option('out')}"
            )
        if count > max(self._keep, FRAME_ROWS):
            inputs = len(model.inputs) * self._gradients
            each = sketch_bytes(replicates_of(self._settings.method), inputs, len(self._names))
            remedy = f"use fewer threads, ranks or outputs, or leave out {option('keep')}"
            require_memory(each * (_COPIES + 2 * model.threads), "summing the samples on each rank", remedy)

    def _unpool(self) -> None:
        store, earlier = self._store, self._store.earlier
        if earlier and earlier.by_output and earlier.config.tilted and earlier.sample_count == len(earlier):
            block, config = store.placed[0], self._config
            weights = unpooled(
                store.read("weights", 0, len(earlier)), self._rounds, earlier.inputs, config.seed
            )
            store.placed[0] = block._replace(rows=WithWeights(block.rows, weights))

    def _checked(self, check: GradientCheck | OutputsCheck, run: Run) -> Run:
        """A wrong gradient matters most at the heaviest samples, whether or not they are kept."""
        if not self._sketch:
            return super()._checked(check, run)
        latest = self._store.take(max(len(run) - FRAME_ROWS, self._sketch.first), len(run))
        rows = join([latest, self._sketch.heaviest[0].samples(len(run))])
        return replace(super()._checked(check, replace(run, rows=rows)), rows=run.rows)

    def _saved(self, run: Run) -> Run:
        return super()._saved(self._trimmed(run) if self._rounds and run.sample_count > self._keep else run)

    def _trimmed(self, run: Run) -> Run:
        """The rows of `run` are the first ones. Those that are kept get their weights as drawn."""
        store, held, count = self._store, len(run), run.sample_count
        spans, kept, size = (
            kept_spans(self._rounds, count, count - run.config.pilot_rows, self._keep),
            Blocks(),
            0,
        )
        for start, stop in spans:
            kept.add(size, RowRange(store, start, stop))
            size += stop - start
        rows = Reweighted(kept, size, 0, 1 / run.working_share)
        others = join([store.take(0, 1)[:0], *(store.take(*span) for span in gaps(spans, held))])
        in_memory = store.is_in_memory and not isinstance(store, SketchCheckpoint)
        return replace(
            run,
            rows=KeptRows(take(rows, 0, size) if in_memory else rows, Remainder(spans, others, self._sketch)),
            config=replace(run.config, all_samples=count),
            failures=None if run.failures is None else self._beside_kept(run.failures, run, spans),
        )

    def _beside_kept(self, failures: Failures, run: Run, spans: list[Span]) -> Failures:
        """Only those among the kept rows have weight, so that the two are one sample."""
        known = {each.sample: each for each in (*failures.records, *self._store.failures.before(len(run)))}
        records = tuple(known[sample] for sample in sorted(known))
        weights = np.array([each.weight * any(a <= each.sample < b for a, b in spans) for each in records])
        unlisted = len(failures) - len(records)
        return replace(failures, records=records, weights=weights / (1 - failures.share), unlisted=unlisted)
