"""The sum over the points of one proposal, which alone makes the estimate, and its interval."""

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.estimators.intervals import student_factor
from pdebench.estimators.tails import LEAST_UNSEEN, Tail
from pdebench.estimators.verdict import tail_fault
from pdebench.sampling.failure.failure_mixture import nearest_of
from pdebench.sampling.integrands import Evaluated
from pdebench.sampling.points import REPLICATES

#: The failing points that are kept, to share the probability among regions and to show in the report
_MOST_KEPT = 4096
#: Effective points
_ENOUGH = 60


class Tally:
    """Row i belongs to Sobol replicate i % REPLICATES."""

    def __init__(self, inputs: int, weighted: bool) -> None:
        self.is_weighted = weighted
        self._parts, self._count = [np.zeros(0)], 0
        self._undefined = 0.0
        #: The points at which the model itself failed
        self.failed_rows = 0
        #: The first of the failing points
        self.failing = Evaluated(np.zeros((0, inputs)), np.zeros(0), np.zeros((0, 0)), np.zeros(0))

    def __len__(self) -> int:
        return self._count

    def add(self, rows: Evaluated) -> None:
        weights, undefined = np.exp(rows.log_weights), np.isinf(rows.f)
        self._parts.append(weights * (rows.f > 0))
        self._count += len(weights)
        self._undefined += float(weights[undefined].sum())
        self.failed_rows += int(undefined.sum())
        kept = rows.take(np.flatnonzero(rows.f > 0)[: _MOST_KEPT - len(self.failing.f)])
        self.failing = self.failing.join(kept._replace(gradients=kept.gradients[:, :0]))

    @property
    def terms(self) -> Floats:
        """Each point's weight if it fails, and otherwise 0."""
        if len(self._parts) > 1:  # joined at every `add`, they would take quadratic time
            self._parts = [np.concatenate(self._parts)]
        return self._parts[0]

    @property
    def estimate(self) -> float:
        return min(float(self.terms.mean()), 1.0)

    @property
    def undefined(self) -> float:
        """The probability of the inputs at which the model fails, which may or may not be in the event."""
        return self._undefined / len(self)

    @property
    def tail(self) -> Tail:
        return Tail.of(self.terms)

    @property
    def fault(self) -> str | None:
        """Why the terms that were not drawn may matter, if they may."""
        return tail_fault(self.tail, _ENOUGH, searched=True) if self.is_weighted else None

    @property
    def interval(self) -> tuple[float, float]:
        """Student's, from the replicates, with room for terms that were not drawn. It leans upward."""
        estimate, count = self.estimate, len(self)
        if not estimate:
            return 0.0, 1.0 if self.is_weighted else min(none_in(count) + self.undefined, 1.0)
        means = self.terms.reshape(-1, REPLICATES).mean(axis=0) / estimate
        # The largest terms here are bounded by a wide twin, so a long tail counts half.
        unseen = max(self.tail.unseen / 2, LEAST_UNSEEN) * self.terms.max() / (count * estimate)
        error = np.hypot(means.std(ddof=1) / np.sqrt(REPLICATES), unseen)
        factor = float(np.exp(min(student_factor(REPLICATES, REPLICATES) * error, 20)))
        return estimate / factor, min(estimate * factor + self.undefined, 1.0)

    @property
    def reach(self) -> float:
        """Of the interval's longer side, as a share of the estimate."""
        low, high = self.interval
        return max(high / self.estimate - 1, 1 - low / self.estimate) if self.estimate else np.inf

    def shares(self, points: Floats) -> Floats:
        """The share of the probability that lies nearest to each of the (k, m) points."""
        weights = np.exp(self.failing.log_weights - self.failing.log_weights.max())
        return np.bincount(nearest_of(points, self.failing.z), weights, len(points)) / weights.sum()


def none_in(count: int) -> float:
    """The probability at which so many plain samples would all miss an event in only 5% of runs."""
    return float(-np.expm1(np.log(0.05) / count))
