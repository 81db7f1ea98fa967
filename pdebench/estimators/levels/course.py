"""The course of a multilevel run: it tries candidates, chooses levels, and grows them to the tolerance."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.config import RunConfig
from pdebench.core.errors import InputError, SampleError
from pdebench.core.level_results import Level
from pdebench.core.model import Model
from pdebench.core.results import LEADING
from pdebench.core.run import Run
from pdebench.core.samples import Reweighted
from pdebench.estimators.blocks import Blocks
from pdebench.estimators.levels.candidate import SURVEY, Candidate
from pdebench.estimators.levels.level_samples import LevelRequest, LevelSamples
from pdebench.estimators.levels.sizes import LevelSizes
from pdebench.estimators.levels.survey import Aim, LevelSurvey
from pdebench.estimators.levels.telescope import summarise_levels
from pdebench.estimators.levels.terms import JOINT, EstimateTerms, beyond_first
from pdebench.estimators.levels.widening import with_errors
from pdebench.estimators.outputs_summary import with_output_warnings
from pdebench.estimators.proposal_search import ProposalSearch
from pdebench.estimators.settings import SamplingSettings
from pdebench.estimators.subspace_estimator import FIRST_CHECK
from pdebench.estimators.verdict import failure_warnings, missed_tolerance
from pdebench.sampling.points import REPLICATES
from pdebench.sampling.sampling_plan import SamplingPlan

Result = TypeVar("Result")
Course = Generator[LevelRequest, None, Result]


class LevelCourse:
    """It goes on from each request once that is met. If a candidate cannot be used, throw its error in."""

    def __init__(
        self,
        model: Model,
        candidates: Sequence[Candidate],
        settings: SamplingSettings,
        config: RunConfig,
        stored: Callable[[int], Blocks],
        earlier: Mapping[int, int],
    ) -> None:
        """`candidates` are cheapest first. `earlier` has the sizes, by place, of a run to extend."""
        self._model, self._candidates, self._settings = model, list(candidates), settings
        self._config, self._stored, self._earlier = config, stored, earlier
        #: Those that the run can do without, and that could not be built or solved
        self._unusable: set[Candidate] = set()

    def steps(self, coarse: Model | None, gradients: bool, optional: bool) -> Course[Run | None]:
        """None if the model alone is best. The pilot runs on `coarse`. `optional` candidates may fail."""
        finest = self._candidates[-1]
        yield from self._start(coarse, gradients)
        if self._aim.most < 2 * finest.fewest_after:
            return None
        levels = yield from self._choose((yield from self._survey(finest)), optional)
        if len(levels) == 1 and not self._config.keep:
            return None
        goal = self._settings.goal if gradients else None
        run = yield from self._sample(levels, lambda: None if goal is None else self._goals(goal))
        return self._judged(run)

    def _start(self, coarse: Model | None, gradients: bool) -> Course[None]:
        settings, own = self._settings, self._candidates[-1]
        limit = settings.samples or settings.max_samples
        search = ProposalSearch(self._model, self._config, self._stored(own.place), limit)
        for request in search.requests(coarse) if gradients else ():
            yield LevelRequest(own, request)
        plan = SamplingPlan(settings.seed, "auto", gradients, tuple(search.rounds))
        self._samples = LevelSamples(self._stored, plan, settings.eigenvalues)
        first, tilted = self._samples.first, bool(search.rounds[-1].proposal)
        self._config = replace(search.config, pilot_rows=first, tilted=tilted)
        is_ready = search.config.searched or coarse or not gradients
        most = max([limit - first, *self._earlier.values()]) if is_ready else 0
        self._aim = Aim(settings.goal, most if settings.samples else min(FIRST_CHECK, most), most)

    def _goals(self, goal: float) -> Floats:
        return np.full(self._samples.judged.sum(), goal)

    def _survey(self, finest: Candidate) -> Course[LevelSurvey]:
        samples = self._samples
        yield from samples.ask(finest, SURVEY)
        samples.use(EstimateTerms.from_rows(samples.rows(finest, SURVEY), self._settings.eigenvalues))
        return LevelSurvey(finest, samples.terms(finest, SURVEY), self._aim)

    def _choose(self, survey: LevelSurvey, optional: bool) -> Course[tuple[Candidate, ...]]:
        samples, finest = self._samples, survey.finest
        cheaper = self._candidates[: self._candidates.index(finest)] if samples.judged.any() else []
        kept = [each for each in cheaper if each.place in self._earlier]
        waiting = [each for each in cheaper if each in kept or each in samples.counts]
        while (
            candidate := waiting.pop()
            if waiting
            else survey.next_to_try([each for each in cheaper if each not in self._unusable])
        ):
            try:
                yield from samples.ask(candidate, SURVEY)
            except (InputError, SampleError):
                if not optional or candidate in kept:
                    raise
                self._unusable.add(candidate)
            else:
                survey.add(candidate, samples.terms(candidate, SURVEY))
        return survey.best(kept).levels

    def _sample(self, levels: Sequence[Candidate], goals: Callable[[], Floats | None]) -> Course[Run]:
        """The full analysis is made only when the judged terms show that their `goals` may be met."""
        samples, excess = self._samples, np.ones(1)
        least = {each.place: count for each, count in samples.counts.items()}
        least |= {place: max(count, least.get(place, 0)) for place, count in self._earlier.items()}
        sizes = LevelSizes(levels, least, self._earlier, self._aim.fewest, self._aim.most)
        while True:
            for level, size in zip(sizes.levels, sizes.sizes, strict=True):
                yield from samples.ask(level, size)
            if sizes.grow(sizes.errors(samples) * excess, goals()):
                continue
            run = self._analysed(sizes)
            samples.use(EstimateTerms.from_run(run, self._settings.eigenvalues))
            errors, wanted = sizes.errors(samples), goals()
            if samples.judged.any():
                # Eigenvalues that lie close together have wider intervals than their terms show.
                excess = (
                    self._reaches(run) / np.maximum(sizes.total(errors), 1e-300) if run.subspace else excess
                )
                if wanted is not None and sizes.grow(errors * excess, wanted):
                    continue
                if not run.reliable and not self._failures(run) and sizes.grow_first():
                    continue
            return self._with_levels(run, sizes, errors * excess)

    def _analysed(self, sizes: LevelSizes) -> Run:
        model, rows = self._model, [*map(self._samples.rows, sizes.levels, sizes.sizes)]
        failed = max(len(each) - int(np.count_nonzero(each.read("weights", 0, len(each)))) for each in rows)
        config = replace(self._config, failed_rows=failed)
        run = summarise_levels(rows, model.inputs, config, tuple(model.output_names), model.threads)
        if sizes.unproven:
            estimates = EstimateTerms.from_run(run, max(self._settings.eigenvalues, LEADING))
            doubts = (beyond_first(estimates.of(rows[k]), sizes.sizes[k + 1]) for k in sizes.unproven)
            run = with_errors(run, estimates.columns, sum(doubts, np.zeros(len(estimates.columns))))
        return run.with_warnings(*failure_warnings(failed, sizes.sizes[0]))

    def _failures(self, run: Run) -> list[str]:
        return failure_warnings(run.config.failed_rows, max(self._samples.counts.values()))

    def _reaches(self, run: Run) -> Floats:
        """Of the judged eigenvalues' intervals, in the order of their terms."""
        judged, count = self._samples.judged_columns, self._settings.eigenvalues
        reaches = {
            output: (run if output == JOINT else run.output(output)).space.reaches(count)
            for output in {column.output for column in judged}
        }
        return np.array([reaches[output][k] for output, k in judged])

    def _with_levels(self, run: Run, sizes: LevelSizes, errors: Floats) -> Run:
        """The run's own rows are the last level's, after those of the pilot."""
        first, last, keep = self._samples.first, sizes.levels[-1], self._config.keep
        most = max(keep - keep % REPLICATES, REPLICATES) if keep else sizes.sizes[0]
        levels = tuple(
            Level(
                each.name,
                self._samples.rows(each, min(size, most)),
                size,
                each.seconds / last.seconds,
                float(error.max(initial=0)),
                each.place,
            )
            for each, size, error in zip(sizes.levels, sizes.sizes, errors, strict=True)
        )
        count = len(levels[-1].rows)
        own = Reweighted(self._stored(last.place), first + count, first, (first + count) / count)
        return replace(run, rows=own, levels=levels)

    def _judged(self, run: Run) -> Run:
        """With a warning for each C that misses the tolerance."""
        if not (run.subspace and self._samples.judged.any()) or self._failures(run):
            return run

        def missed(own: Run) -> list[str]:
            return missed_tolerance(own.space, self._settings, run.levels[0].count)

        if not run.by_output:
            return run.with_warnings(*missed(run))
        joint = replace(run, by_output=()).with_warnings(*(f"joint C: {each}" for each in missed(run)))
        each = [() if own.constant else missed(run.output(index)) for index, own in enumerate(run.by_output)]
        return with_output_warnings(replace(joint, by_output=run.by_output), each)
