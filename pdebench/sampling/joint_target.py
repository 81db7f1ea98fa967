"""One positive function to tilt toward, in place of several outputs, whatever their units and origins.

An output that grows like an exponential has |∇f| = α + βf, wherever its zero lies. So that line is fitted
for each output, and the target's square is a sum of theirs, each over its own mean.
"""

from collections.abc import Callable

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.sampling.integrands import Evaluated

#: As a share of the median slope: it keeps the target from zero, where scores would have no bound.
_FLOOR = 0.1


def slopes_of(gradients: Floats, counted: np.ndarray) -> Floats:
    """(n, q) the lengths of gradients (n, q, m) in the `counted` inputs."""
    return np.hypot.reduce(gradients, axis=2, where=counted, initial=0.0)


class JointTarget:
    def __init__(self, f: Floats, slopes: Floats, wanted: np.ndarray) -> None:
        """From samples of the inputs' own density, (n, q) each. Only the `wanted` outputs take part."""
        typical, spread = np.median(slopes, axis=0), np.ptp(f, axis=0)
        wanted = wanted & (typical > 0) & (spread > 0)
        self._outputs, self._centre = np.flatnonzero(wanted), np.median(f[:, wanted], axis=0)
        values, slopes = (f[:, wanted] - self._centre) / spread[wanted], slopes[:, wanted] / typical[wanted]
        # Relative errors count, or the few steepest samples would decide the line.
        weights = (1 + slopes) ** -2.0
        mean, level = (np.average(each, axis=0, weights=weights) for each in (values, slopes))
        centred = weights * (values - mean)
        rate = np.sum(centred * (slopes - level), axis=0) / np.sum(centred * (values - mean), axis=0)
        self._level, self._rate = level - rate * mean, rate / spread[wanted]
        # Outputs whose terms vary little need no tilt, and must not outvote one that does.
        terms = np.square(slopes / slopes.max(axis=0))
        self._log_shares = 2 * np.log(terms.var(axis=0) / terms.mean(axis=0) ** 2 + 1e-6)

    def scaled_by(self, rows: Evaluated) -> Callable[[Evaluated], Evaluated]:
        """The map from samples to those of the target, with the outputs' means as `rows` estimate them."""
        from scipy.special import logsumexp

        log_terms = 2 * np.log(np.hypot(self._lines(rows), _FLOOR)) + rows.log_weights[:, None]
        factors = np.exp((self._log_shares - logsumexp(log_terms, axis=0)) / 2)

        def target(rows: Evaluated) -> Evaluated:
            lines, coefficients = self._lines(rows), np.zeros(rows.f.shape)
            f = np.hypot.reduce(factors * np.hypot(lines, _FLOOR), axis=1, initial=0.0)
            coefficients[:, self._outputs] = factors * lines / f[:, None] * factors * self._rate
            return rows._replace(f=f, gradients=np.einsum("nq,nqm->nm", coefficients, rows.gradients))

        return target

    def _lines(self, rows: Evaluated) -> Floats:
        return self._level + self._rate * (rows.f[:, self._outputs] - self._centre)
