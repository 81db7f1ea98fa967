"""The pilot of several outputs. It tilts toward all at once, and then seeks each one's humps in turn."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.inputs import Inputs
from pdebench.sampling.axes import ranked
from pdebench.sampling.constant import ROUNDING, is_constant, takes_few_values
from pdebench.sampling.cover import TOLERATED, missing_components
from pdebench.sampling.humps import Steps, climb, wide_starts
from pdebench.sampling.integrands import Evaluated, Integrands
from pdebench.sampling.joint_target import JointTarget, slopes_of
from pdebench.sampling.pilot import PLAIN_ROWS, Pilot
from pdebench.sampling.proposal import Component, log_ratio
from pdebench.sampling.tilting import evenness

#: A round is cut down to this many numbers in its gradients, but not below this many samples.
_ROUND_NUMBERS, _LEAST_ROUND = 2**23, 128
#: With no coarse model: the Gaussians of the first fit, and the `Budget`'s limits for the least even output
_FIRST_CLUSTERS, _EVEN_ENOUGH, _EVEN_FOR_FIRST_FIT = 2, 0.1, 0.02
#: Later outputs than these get fewer climbers.
_FULLY_SEARCHED = 3
#: The search ends after this many probes for each start, or this many that found nothing new.
_MOST_PROBES, _MOST_FRUITLESS = 96, 20
#: An output that has this many humps may have more, and gets a full search of its own.
_SEVERAL_HUMPS = 4
#: The terms of an output that needs no search of its own are nowhere this much above a searched one's.
_ALIKE = np.log(2.0)
#: The added Gaussians together get at most this many times the share of those that the tilt fitted.
_MOST_ADDED_SHARE, _THINNED = 3.0, 1 / 4
#: Beside all those, N(0, I) gets this much more, for the outputs that need no other.
_FOR_TAME_OUTPUTS = 1 / 6


class _Standard(NamedTuple):
    """One output, in units and with a sign that do not depend on its own."""

    output: int
    centre: float
    unit: float

    def __call__(self, rows: Evaluated) -> Evaluated:
        f, gradients = rows.f[:, self.output], rows.gradients[:, self.output]
        return rows._replace(f=(f - self.centre) / self.unit, gradients=gradients / self.unit)


class OutputsPilot(Pilot):
    def __init__(self, inputs: Inputs, seed: int, coarse: bool, outputs: int, noisy: Collection[int]) -> None:
        """The outputs numbered in `noisy` are ignored."""
        super().__init__(inputs, seed, coarse)
        self._varying = ~np.isin(np.arange(outputs), list(noisy))
        most = max(2 ** (_ROUND_NUMBERS // (outputs * len(inputs))).bit_length() // 2, _LEAST_ROUND)
        fits = [(min(count, most), min(clusters, most // 32)) for count, clusters in self._budget.fits]
        self._budget = self._budget._replace(fits=fits)
        if not coarse:
            # The search is long, so a small run should end before it, with all of its samples counting.
            fits = [(PLAIN_ROWS, _FIRST_CLUSTERS), *fits[-2:]]
            self._budget = self._budget._replace(
                fits=fits, even_enough=_EVEN_ENOUGH, even_for_first_fit=_EVEN_FOR_FIRST_FIT
            )

    def _study(self, first: Evaluated) -> None:
        lengths, ones = slopes_of(first.gradients, np.array(True)), np.ones(len(first.f))
        self._varying &= [
            not (is_constant(f, slopes, ones) or takes_few_values(f, slopes))
            for f, slopes in zip(first.f.T, lengths.T, strict=True)
        ]
        self.constant = not self._varying.any()
        self._joint = JointTarget(first.f, slopes_of(first.gradients, ~self._bounded), self._varying)

    def _evenness(self, rows: Evaluated) -> float:
        slopes = slopes_of(rows.gradients, ~self._bounded)[:, self._varying]
        with np.errstate(divide="ignore"):
            return min((evenness(2 * np.log(each)) for each in slopes.T if each.any()), default=1.0)

    def _target(self, rows: Evaluated) -> Callable[[Evaluated], Evaluated]:
        return self._joint.scaled_by(rows)

    def _missing(self, drawn: Evaluated, base: tuple[Component, ...]) -> Steps[list[Component]]:
        """The output that the proposal serves worst is searched next."""
        starts, begun, fruitless = self._budget.starts, self._stop, 0
        wide = yield from self._probe(wide_starts(starts, len(self._bounded), self._random))
        outputs = [each for k in np.flatnonzero(self._varying) if (each := _standard(int(k), drawn, wide))]
        if not outputs:
            return []
        heights = np.array([_heights(output(drawn), output(wide)) for output in outputs])
        z, added = np.vstack([drawn.z, wide.z]), list[Component]()
        # At wide points a stretched Gaussian would seem to serve every output, whatever lies nearer.
        reached = log_ratio([Component.unit(part.share, part.mean) for part in base], z)
        waiting = np.ones(len(outputs), bool)
        for turn in range(len(outputs)):
            spent = self._stop - begun > _MOST_PROBES * starts or fruitless > _MOST_FRUITLESS * starts
            if spent or not waiting.any():
                break
            k, before = ranked(np.where(waiting, (heights - reached).max(axis=1), -np.inf))[0], self._stop
            # Each Gaussian that is added thins the others.
            mixture = tuple(part.scaled(_THINNED if added else 1) for part in (*base, *added))
            own_starts = starts if turn < _FULLY_SEARCHED else starts // 3
            found = yield from self._search(outputs[k], drawn, wide, mixture, own_starts)
            fruitless += 0 if found else self._stop - before
            added += found
            reached = np.logaddexp.reduce([reached, *(part.log_ratio(z) for part in found)])
            waiting &= ~_resemble(heights, heights[k])
        in_need = (heights - reached > TOLERATED + np.log(_THINNED)).any(axis=1)
        self.unsearched = [outputs[k].output for k in np.flatnonzero(waiting & in_need)]
        if not (total := sum(part.share for part in added)):
            return []
        kept = min(total, _MOST_ADDED_SHARE)
        nominal = Component.unit(_FOR_TAME_OUTPUTS * (1 + kept), np.zeros(z.shape[1]))
        return [*(part.scaled(kept / total) for part in added), nominal]

    def _search(
        self, output: _Standard, drawn: Evaluated, wide: Evaluated, base: tuple[Component, ...], starts: int
    ) -> Steps[list[Component]]:
        def probe(z: Floats) -> Steps[Evaluated]:
            return output((yield from self._probe(z)))

        drawn, wide = output(drawn), output(wide)
        probes = yield from climb(probe, drawn, wide, wide, starts, self._random)
        found = missing_components(base, Integrands(drawn, probes), probes)
        self.needs_tilt |= bool(found)
        if len(found) < _SEVERAL_HUMPS:
            return found
        return (yield from self._search_fully(probe, drawn, probes, base))


def _standard(output: int, drawn: Evaluated, wide: Evaluated) -> _Standard | None:
    """None for an output that varies nowhere."""
    f = np.append(drawn.f[:, output], wide.f[:, output])
    centre = float(np.median(drawn.f[:, output]))
    deviations = f - centre
    if not (unit := np.abs(deviations).max()) > ROUNDING * abs(centre):
        return None
    # The first value that is clearly off centre decides the sign, and the drawn ones the size if they vary.
    sign = np.sign(deviations[np.argmax(np.abs(deviations) > unit / 3)])
    return _Standard(output, centre, float(sign * (np.ptp(drawn.f[:, output]) or unit)))


def _resemble(heights: Floats, searched: Floats) -> np.ndarray:
    """Which outputs are near copies. One that is merely lower may have a hump that shows only faintly."""
    heights, searched = np.maximum(heights, 0), np.maximum(searched, 0)
    return np.all((searched / 2 - _ALIKE <= heights) & (heights <= searched + _ALIKE), axis=1)


def _heights(drawn: Evaluated, wide: Evaluated) -> Floats:
    """The logarithm of the largest integrand, at each of the rows of both."""
    return Integrands(drawn, wide).log_values(drawn.join(wide)).max(axis=1)
