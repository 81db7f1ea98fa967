"""The samples that a multilevel run has asked for on each candidate, and their terms."""

from collections.abc import Callable, Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.samples import Rows
from pdebench.estimators.blocks import Blocks, RowRange
from pdebench.estimators.estimator import Request
from pdebench.estimators.levels.candidate import Candidate
from pdebench.estimators.levels.terms import EstimateTerms
from pdebench.sampling.sampling_plan import SamplingPlan


class LevelRequest(NamedTuple):
    candidate: Candidate
    request: Request


class LevelSamples:
    """Only what has been asked for counts, so that samples from an earlier call change no decision."""

    def __init__(self, stored: Callable[[int], Blocks], plan: SamplingPlan, eigenvalues: int) -> None:
        """`stored` gives the samples of each place. Those before the plan's last round are the pilot's."""
        self._stored, self._plan, self._eigenvalues = stored, plan, eigenvalues
        self.first = plan.rounds[-1].start
        self.counts: dict[Candidate, int] = {}
        self.use(EstimateTerms({}))

    def use(self, estimates: EstimateTerms) -> None:
        self.estimates, self.judged = estimates, estimates.judged(self._eigenvalues)
        self.judged_columns = list(compress(estimates.columns, self.judged))
        self._terms: dict[Candidate, Floats] = {}

    def ask(self, candidate: Candidate, count: int) -> Iterator[LevelRequest]:
        if count > self.counts.get(candidate, 0):
            yield LevelRequest(candidate, Request(self.first + count, self._plan))
            self.counts[candidate] = count

    def rows(self, candidate: Candidate, stop: int, start: int = 0) -> Rows:
        return RowRange(self._stored(candidate.place), self.first + start, self.first + stop)

    def terms(self, candidate: Candidate, count: int) -> Floats:
        """(count, k) those of the judged estimates"""
        known = self._terms.get(candidate, np.empty((0, self.judged.sum())))
        if len(known) < count:
            more = self.estimates.of(self.rows(candidate, count, len(known)))[:, self.judged]
            known = self._terms[candidate] = np.vstack([known, more])
        return known[:count]
