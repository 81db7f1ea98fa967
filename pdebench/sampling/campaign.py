"""What rank 0 decides: which samples come next, when to stop, and what the result is."""

from collections.abc import Callable, Generator
from dataclasses import replace
from typing import Any, NamedTuple

from pdebench.analysis.subspace import CONSTANT_OUTPUT
from pdebench.analysis.summary import summarise
from pdebench.core.errors import InputError
from pdebench.core.model import Model
from pdebench.core.run import Run
from pdebench.core.samples import Reweighted, Samples, take
from pdebench.sampling.pilot import fit_on_coarse_model, pilot_rounds
from pdebench.sampling.points import REPLICATES, PointStream, Stage
from pdebench.sampling.settings import SamplingSettings
from pdebench.sampling.worker import Span
from pdebench.storage.checkpoint import START_AGAIN, SampleStore

_FIRST_CHECK = 256


class Order(NamedTuple):
    """Evaluate `spans` of the stream with these stages, which brings the run to `total` samples."""

    stages: list[Stage]
    spans: list[Span]
    total: int


class Campaign:
    def __init__(
        self, model: Model, settings: SamplingSettings, gradients: bool, config: dict[str, Any]
    ) -> None:
        self._model, self._settings, self._gradients, self._config = model, settings, gradients, config
        self._stages = [Stage(0, None)]
        self._coarse_evaluations = 0
        self._tilting_ended = True

    def orders(self, store: SampleStore) -> Generator[Order, None, Run]:
        """Yield work until the run is complete. The sizes at which it may stop do not depend on the ranks."""
        settings, earlier = self._settings, store.earlier
        limit = settings.samples or settings.max_samples
        if earlier:
            self._require_no_fewer(earlier)
            limit = max(limit, len(earlier))
        if earlier and all(
            earlier.config.get(key) == self._config[key] for key in SamplingSettings.model_fields
        ):
            return earlier
        if settings.samples:
            store.require_room(limit, len(self._model.inputs))
        if settings.method == "auto" and self._gradients:
            yield from self._tilt(store, limit)
        pilot = self._stages[-1].start
        count = settings.samples or min(max(pilot + _FIRST_CHECK, len(earlier or ())), limit)
        while True:
            yield Order(self._stages, store.missing(count), count)
            run = self._summarise(store, count)
            if count == limit or (run.reliable and run.subspace) or CONSTANT_OUTPUT in run.warnings:
                return run
            # Sobol points are at their best in powers of two.
            count = min(pilot + 2 ** (count - pilot).bit_length(), limit)
            store.require_room(count, len(self._model.inputs))

    def _require_no_fewer(self, earlier: Run) -> None:
        if (self._settings.samples or len(earlier)) < len(earlier):
            raise InputError(
                f"{earlier.path} already holds {len(earlier):,} samples, "
                f"more than the {self._settings.samples:,} asked for. {START_AGAIN}"
            )

    def _tilt(self, store: SampleStore, limit: int) -> Generator[Order, None, None]:
        if coarse := self._model.coarse():
            proposal, self._coarse_evaluations = fit_on_coarse_model(coarse, self._settings.seed)
            self._stages = [Stage(0, proposal)]
            return
        # The pilot is then the run's first rows, so it is shared out, saved and resumed like the rest.
        stream = PointStream(self._model.inputs, self._settings.seed, "auto")
        rounds: Callable[[Any], tuple[int, list[Stage]]] = pilot_rounds(self._model.inputs, paid=True).send
        samples: Samples | None = None
        while True:
            try:
                stop, self._stages = rounds(samples)
            except StopIteration as end:
                self._stages = end.value
                return
            if stop > limit:
                self._tilting_ended = len(self._stages) == 1
                return
            yield Order(self._stages, store.missing(stop), self._settings.samples or stop)
            start = self._stages[-1].start
            stream.use(self._stages)
            samples = replace(
                take(Reweighted(store, stop, 0, 1.0), start, stop), weights=stream.points(start, stop)[1]
            )

    def _summarise(self, store: SampleStore, count: int) -> Run:
        # Rows from earlier, worse proposals would only add noise.
        *_, stage = (one for one in self._stages if one.start + 2 * REPLICATES <= count or not one.start)
        config = self._config | {
            "pilot_rows": stage.start,
            "coarse_evaluations": self._coarse_evaluations,
            "tilted": stage.proposal is not None,
        }
        rows = Reweighted(store, count, stage.start, count / (count - stage.start))
        run = summarise(
            rows, self._model.inputs, config, REPLICATES if self._settings.method == "auto" else 0
        )
        if run.subspace is None or CONSTANT_OUTPUT in run.warnings:
            return run
        warnings: tuple[str, ...] = ()
        error, goal = run.subspace.relative_error, self._settings.goal
        if not self._tilting_ended or stage is not self._stages[-1]:
            warnings += ("the samples ran out before the importance sampler was fitted; raise --samples",)
        if goal and error > goal:
            remedy = "--samples" if self._settings.samples else "--max-samples"
            warnings += (
                f"the tolerance of {100 * goal:.3g}% was not reached: after {count:,} samples the leading "
                f"intervals reach {100 * error:,.1f}%; raise {remedy}",
            )
        return run.with_warnings(*warnings)
