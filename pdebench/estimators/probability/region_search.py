"""The searches for regions of failure, which give the proposal a Gaussian at each design point."""

from collections.abc import Callable
from itertools import compress

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.estimators.probability.margins import BudgetedModel
from pdebench.estimators.probability.settings import FULL_ROUND, NEGLIGIBLE
from pdebench.sampling.axes import ranked
from pdebench.sampling.cover import TOLERATED
from pdebench.sampling.failure import design_points
from pdebench.sampling.failure.ascent import ascend
from pdebench.sampling.failure.climber import Foothold
from pdebench.sampling.failure.failure_mixture import FailureMixture, first_order
from pdebench.sampling.humps import APART, MANY_HUMPS, wide_starts
from pdebench.sampling.integrands import Evaluated
from pdebench.sampling.proposal import Component, log_ratio

#: The widths of the starts, and their shares. The widest meet a steep branch of f that only shows far out.
_STARTS = {1.5: 1 / 8, 2.0: 1 / 8, 3.0: 3 / 8, 4.0: 3 / 8}
#: The first search counts the regions within this factor of the likeliest. If they are many, searches go on
#: while the last one added the second share of the probability.
_COUNTED, _NEW_SHARE = np.log(1e-3), np.log(0.01)
_MOST_SEARCHES = 7
#: Of the climbs that found no failure, so many are followed up by sampling.
_MOST_UNFINISHED = 4
#: With fewer design points than this, the old ones are tested against the new as well.
_FEW_POINTS = 32
#: How many failing starts are followed up in turn, for as long as that finds more regions
_FOLLOWED = (6, 8, 16, 32)
#: A design point is covered if its weight is at most this many times the probability.
_COVERED = TOLERATED + np.log(4)
_FEW_INPUTS = 24
#: Ascents start this many times as widely as the inputs, and tell regions apart at this distance.
_ASCENT_WIDTH, _CLOSE = 1.2, 0.3
#: Rows at which the gradient is checked, among the ordinary points and among the wide ones
_CHECKED = 3


class RegionSearch:
    def __init__(
        self, model: BudgetedModel, random: np.random.Generator, size: int, check: Callable[[Floats], None]
    ) -> None:
        """A round has `size` points. `check` is given points whose gradients the search relies on."""
        self._model, self._random, self._size, self._check = model, random, size, check
        self._inputs = len(model.inputs)
        self.mixture = FailureMixture(self._inputs)
        #: The best end of a climb on each hump, best first
        self.points: list[Foothold] = []
        #: How many wide starts there have been
        self.starts = 0
        self._searches, self._centre_fails = 0, False
        #: Whether long steps may pass a region by. They often do among a few bounded inputs.
        self._is_rugged = bool(model.inputs.bounded.any()) and self._inputs <= _FEW_INPUTS
        self._apart = APART
        #: Whether another search would hardly find more, and whether a climb has ended at a jump of f
        self.is_complete = self.has_jumps = False

    @property
    def may_find_more(self) -> bool:
        return not self.is_complete and self._searches < _MOST_SEARCHES

    def ordinary_points(self) -> Evaluated:
        rows = self._model.margins(self._random.standard_normal((self._size // 4, self._inputs)))
        self._model.require_working(rows)
        self._check(rows.z[:_CHECKED])
        self.mixture.rounds.add([Component.centred(1.0, self._inputs)], rows)
        self._centre_fails = bool(self._model.margins(0 * rows.z[:1], gradients=False).f[0] > 0)
        return rows

    def first(self, ordinary: Evaluated) -> None:
        starts = self._wide_points().join(ordinary)
        guesses = self._search(starts, self._size // 2)
        self._check(self._least_explained(starts))
        self.is_complete = np.sum(guesses > guesses.max(initial=-np.inf) + _COUNTED) < MANY_HUMPS

    def again(self) -> None:
        starts = self._wide_points()
        added = np.logaddexp.reduce(self._search(starts, len(starts.f) // 2), initial=-np.inf)
        self.is_complete = added < max(self.mixture.log_probability + _NEW_SHARE, np.log(NEGLIGIBLE))

    def climb(self, starts: Evaluated, most: int | None = None) -> list[Foothold]:
        """Gives the new design points that the proposal did not reach, and now does."""
        margins = self._model.margins
        ends = design_points.climb_to_failure(
            margins, starts, self.points, most, self._centre_fails, self._apart
        )
        self._is_rugged |= not all(end.is_proven for end in ends)
        self.has_jumps |= any(end.at_jump for end in ends)
        found = {id(end) for end in ends}
        points = design_points.distinct_points([*self.points, *ends], self._apart)
        there = [point for point in points if point.is_there]
        is_new = np.array([id(point) in found for point in there], bool)
        doubted = np.flatnonzero(is_new.cumsum() if len(there) < _FEW_POINTS else is_new)
        self.points = design_points.one_for_each_region(margins, there, doubted.tolist())
        self.points += [point for point in points if not point.is_there][:_MOST_UNFINISHED]
        new = [point for point in self.points if id(point) in found]
        if new and self._searches > 1 and np.isfinite(self.mixture.log_probability):
            weights = -log_ratio(self.mixture.proposal().components, np.array([point.z for point in new]))
            new = list(compress(new, weights > self.mixture.log_probability + _COVERED))
        for point in new:
            self.mixture.add(point.z, point.is_proven)
        return new

    def climb_from(self, z: Floats) -> None:
        if len(z):
            self.climb(self._model.margins(z))

    def _wide_points(self) -> Evaluated:
        count, inputs = 2 * self._size * 2 ** max(self._searches - 2, 0), self._inputs
        z = [wide_starts(int(count * share), inputs, self._random, width) for width, share in _STARTS.items()]
        rows = self._model.margins(np.vstack(z))
        self.mixture.rounds.add([Component.centred(s, inputs, width) for width, s in _STARTS.items()], rows)
        self._searches, self.starts = self._searches + 1, self.starts + count
        for _ in range(3):  # a model may fail far out, so such a start is tried again nearer the centre
            if (failed := np.isinf(rows.f)).any():
                rows = rows.take(~failed).join(self._model.margins(0.7 * rows.z[failed]))
        return rows

    def _search(self, starts: Evaluated, most: int) -> Floats:
        """Gives the logarithm of each new region's probability, to first order."""
        new = self.climb(starts, most) + self._follow_up(starts.take(starts.f > 0))
        if self._is_rugged:
            new += self._ascend()
        self.mixture.refit()
        return np.array([first_order(point.z) for point in new if point.is_there])

    def _ascend(self) -> list[Foothold]:
        """Regions on the peaks of a rugged f can be small, and close together."""
        margins, self._apart = self._model.margins, _CLOSE
        failing = ascend(margins, wide_starts(self._size // 4, self._inputs, self._random, _ASCENT_WIDTH))
        failing = failing.take(ranked(failing.log_density))
        known = [point for point in self.points if point.is_proven]
        found = design_points.footholds(failing)
        doubted = list(range(len(known), len(known) + len(found)))
        kept = {id(each) for each in design_points.one_for_each_region(margins, known + found, doubted)}
        starts = failing.take(np.array([id(each) in kept for each in found], bool))
        return self.climb(starts) if len(starts.f) else []

    def _follow_up(self, failing: Evaluated) -> list[Foothold]:
        """Climbers with one first target may yet lie in different regions, as in a series of parallel
        systems. So the failing starts that no design point accounts for get climbs of their own.
        """
        new: list[Foothold] = []
        failing = failing.take(ranked(failing.log_density))
        for count in _FOLLOWED:
            tops = design_points.tops_of(self.points, self._inputs)
            failing = failing.take(design_points.depths(failing.z, tops) < 0)
            if not len(failing.f):
                break
            chosen = design_points.most_different(failing.z, tops, count * self._size // FULL_ROUND)
            new += (found := self.climb(failing.take(np.array(chosen))))
            failing = failing.take(np.delete(np.arange(len(failing.f)), chosen))
            if not found:
                break
        return new

    def _least_explained(self, starts: Evaluated) -> Floats:
        """The starts that would most likely have led to another region, had their gradients been others."""
        beyond = design_points.depths(starts.z, design_points.tops_of(self.points, self._inputs))
        order = np.lexsort((-starts.f, np.where(starts.f > 0, beyond, np.inf)))
        return starts.z[order[np.isfinite(starts.f[order])][:_CHECKED]]
