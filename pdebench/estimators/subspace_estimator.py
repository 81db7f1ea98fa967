"""The estimator of C: it fits an importance sampler, and doubles its samples until the tolerance is met."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.config import RunConfig
from pdebench.core.failures import FailedSample, FailureLog
from pdebench.core.model import Model
from pdebench.core.run import Run
from pdebench.core.samples import Reweighted, Rows
from pdebench.estimators.blocks import Blocks, RowRange
from pdebench.estimators.conditioning import condition_of, conditioned
from pdebench.estimators.estimator import Estimator, Request
from pdebench.estimators.gradient_sums import GradientSums
from pdebench.estimators.proposal_search import ProposalSearch
from pdebench.estimators.rotated_sums import group_count
from pdebench.estimators.settings import SamplingSettings
from pdebench.estimators.stopping_rule import StoppingRule, next_size, origin_of
from pdebench.estimators.subspace import has_constant_output
from pdebench.estimators.summarise import summarise
from pdebench.sampling.points import CountedRows, Round, counted_rows, drawn_rounds, replicates_of
from pdebench.sampling.sampling_plan import SamplingPlan

#: Raise it whenever a seed would give other points, or the same samples other intervals.
ESTIMATOR_VERSION = 2
#: A run that stopped sooner could miss a feature of f as common as 1 in 700.
FIRST_CHECK = 2048
FIRST_CHECK_IF_CONSTANT = 256
#: The most numbers that the groups' own sums may take
_MOST_GROUPED = 2**23
#: Rounding in the sums must never prolong a run that the full analysis would end.
_ROUNDING_MARGIN = 1.001


class SubspaceEstimator(Estimator[Run]):
    """Each block is summed once. The intervals need another pass over the rows, which is made only when
    the sums show that the tolerance may be met. The sizes at which it may stop do not depend on the blocks.
    """

    def __init__(
        self,
        model: Model,
        settings: SamplingSettings,
        config: RunConfig,
        at_least: int = 0,
        failures: FailureLog | None = None,
    ) -> None:
        """It calls only `model.coarse()`. `at_least` is the size of a run that this one extends."""
        self._model, self._settings, self._at_least = model, settings, at_least
        #: With what is known so far
        self.config = config
        self._limit = max(settings.samples or settings.max_samples, at_least)
        self._replicates = replicates_of(settings.method)
        self._rounds = [Round(0)]
        self._first_check, self._lacks_tilt = FIRST_CHECK, False
        self._blocks, self._log = Blocks(), failures or FailureLog()
        #: Of the rows from `_first` on. Until the pilot has ended, it is not known which rows count.
        self._sums: GradientSums | None = None
        self._first = 0
        self._requests = self._course()
        self._request: Request | None = Request(0)

    def needs(self) -> Request | None:
        while self._request and not self._blocks.missing(self._request.stop):
            self._request = next(self._requests, None)
        return self._request

    def add(self, start: int, block: Rows) -> None:
        self._blocks.add(start, block)
        self._sum(start, block)

    def merge(self, other: Self) -> None:
        self._blocks.placed += other._blocks.placed
        if self._sums and other._sums:
            self._sums.merge(other._sums)
        else:
            for block in other._blocks.placed:
                self._sum(block.start, block.rows)

    def result(self) -> Run:
        if self.needs():
            raise ValueError("the estimator still needs samples")
        return self._run

    def _course(self) -> Iterator[Request]:
        """It goes on from each request once that is met."""
        settings = self._settings
        if settings.method == "auto":
            yield from self._fit_proposal()
        first_check = origin_of(self._rounds[-1]) + self._first_check
        count = settings.samples or min(max(first_check, self._at_least), self._limit)
        self._start_sums(count)
        while True:
            yield self._up_to(count, self._rounds)
            if (given := max(block.stop for block in self._blocks.placed)) > count:
                count = given  # they are in the sums
            elif self._ends_at(count):
                return
            else:
                count = next_size(count, self._rounds[-1], self._limit)

    def _up_to(self, stop: int, rounds: list[Round]) -> Request:
        plan = SamplingPlan(self._settings.seed, self._settings.method, True, tuple(rounds))
        return Request(stop, plan, self._settings.samples)

    def _fit_proposal(self) -> Iterator[Request]:
        search = ProposalSearch(self._model, self.config, self._blocks, self._limit)
        yield from search.requests(self._model.coarse())
        self.config, self._rounds, self._lacks_tilt = search.config, search.rounds, search.lacks_tilt
        if search.constant:
            self._first_check = FIRST_CHECK_IF_CONSTANT

    def _start_sums(self, count: int, first: int | None = None) -> None:
        inputs, groups = len(self._model.inputs), group_count(count, self._replicates)
        by_group = count < self._limit and groups * inputs**2 <= _MOST_GROUPED
        self._first = counted_rows(self._rounds, count).first if first is None else first
        self._sums = GradientSums(inputs, groups if by_group else 1)
        for block in self._blocks.placed:
            self._sum(block.start, block.rows)

    def _sum(self, start: int, block: Rows) -> None:
        if self._sums and (skipped := max(self._first - start, 0)) < len(block):
            self._sums.add(start + skipped, RowRange(block, skipped, len(block)))

    def _ends_at(self, count: int) -> bool:
        """Whether the first `count` samples are the run: they are enough, or more would be of no use."""
        rows, counted = self._weighted(count)
        if counted.first != self._first:
            self._start_sums(count, counted.first)
        (_, used, tilted), failed, skip = counted, self._log.before(count), bool(self.config.skip_failures)
        lost = self._lost_weights(failed, count, counted) if failed else np.zeros(0)
        far = used - int(np.count_nonzero(rows.read("weights", 0, count)) + skip * np.count_nonzero(lost))
        self.config = replace(self.config, pilot_rows=count - used, tilted=tilted, failed_rows=far)
        rows, self._failures = conditioned(rows, self._model.inputs, failed, lost, self._replicates, skip)
        scale = count / used / (1 - self._failures.share if self._failures and skip else 1)
        self._rule = StoppingRule(self._settings, self.config, count, self._lacks_tilt)
        return self._ends_with(rows, scale, last=count >= self._limit or self._rule.fails)

    def _lost_weights(self, failed: Sequence[FailedSample], count: int, counted: CountedRows) -> Floats:
        """Those that `_weighted` would have given to the samples that failed."""
        return (
            np.array([each.weight * (each.sample >= counted.first) for each in failed]) * count / counted.used
        )

    def _counted(self, count: int) -> CountedRows:
        """A small run may end in a round of the pilot's that led to little but failures. Then all count."""
        counted = counted_rows(self._rounds, count)
        least = counted.used / 4 if self.config.skip_failures and self._lacks_tilt else 1
        if counted.first and np.count_nonzero(self._blocks.read("weights", counted.first, count)) < least:
            return CountedRows(0, sum(size for _, size in drawn_rounds(self._rounds, count)), True)
        return counted

    def _weighted(self, count: int) -> tuple[Rows, CountedRows]:
        """The first `count` rows, with the weights that they have in the run."""
        counted = self._counted(count)
        return Reweighted(self._blocks, count, counted.first, count / counted.used), counted

    def _ends_with(self, rows: Rows, scale: float, last: bool) -> bool:
        """The weights of `rows` are `scale` times those that were drawn. If it ends, `_run` is the result."""
        assert self._sums
        totals, model = self._sums.totals(len(rows), scale), self._model
        last = last or has_constant_output(rows, totals.squares)
        # The groups' scatter is no lower bound where part of it is that of their failures.
        if not (last or condition_of(self._failures, self.config)) and self._surely_too_few(self._sums, rows):
            return False
        if last:
            self._sums = None  # they are as large as C, and the analysis needs the room
        run = summarise(
            rows,
            model.inputs,
            self.config,
            self._replicates,
            totals,
            tuple(model.output_names),
            self._failures,
        )
        self._run, ends = self._rule.judged(run)
        return last or ends

    def _surely_too_few(self, sums: GradientSums, rows: Rows) -> bool:
        vectors = sums.leading_vectors(self._settings.eigenvalues)
        groups = group_count(len(rows), self._replicates)
        if len(sums.products) != groups:
            # With many inputs, a thin pass over the rows still costs far less than the full analysis.
            sums, vectors = GradientSums(len(vectors), groups, vectors), np.eye(vectors.shape[1])
            sums.add(0, rows)
        goal = self._settings.goal or np.inf
        return sums.least_error(vectors, len(rows), self._replicates) > _ROUNDING_MARGIN * goal
