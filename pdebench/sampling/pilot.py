"""The samples that find the proposal: on a coarse model if there is one, or as the run's first rows."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.calls import call_model
from pdebench.core.errors import renumbered
from pdebench.core.failures import FailureLog
from pdebench.core.inputs import Inputs
from pdebench.core.model import Model
from pdebench.core.results import FEWEST_SAMPLES
from pdebench.parallel.tasks import contained
from pdebench.sampling.axes import principal_axes
from pdebench.sampling.constant import is_constant
from pdebench.sampling.cover import extended, missing_components
from pdebench.sampling.humps import MANY_HUMPS, Probe, Steps, climb, wide_starts
from pdebench.sampling.integrands import Evaluated, Integrands, unit_rows
from pdebench.sampling.points import REPLICATES, PointStream, Round, from_gaussian, to_gaussian
from pdebench.sampling.proposal import Component, Proposal, Rotation, with_round_shares
from pdebench.sampling.retreat import evaluate_or_retreat, no_answer
from pdebench.sampling.tilting import (
    can_tilt,
    evenness,
    fit_components,
    log_importance,
    overshot,
    with_defence,
)


class Budget(NamedTuple):
    #: Each round's samples, and the Gaussians that are fitted to them. Fitting ends once a round is even.
    fits: list[tuple[int, int]]
    #: The wide starts of each search for humps
    starts: int
    #: No tilt is fitted where |∇f|² is at least this even without one.
    even_enough: float
    #: How even a round of one Gaussian must be. Several serve later eigenvalues better, at more cost.
    even_for_one: float
    #: The first fit is kept, with no further round, where |∇f|² is at least this even without a tilt.
    even_for_first_fit: float = np.inf


_COARSE = Budget(
    [(256, 1), (1024, 1), (1024, 1), *[(4096, 16)] * 4, (8192, 32), (8192, 32)], 96, np.inf, 0.85
)
_PAID = Budget([(64, 1), (64, 1), (64, 1), (64, 1), (128, 2), (128, 4)], 48, 0.4, 0.5)
_EVEN = 0.5
#: Without a tilt the search waits until this row, so that a small run keeps all of its samples.
PLAIN_ROWS = 512
_MOST_SEARCHES = 4
#: Axes along which f varies less than this share of the most would turn with the rounding noise.
_ROTATED_AXES, _LEAST_AXIS = 32, 1e-3


class Pilot:
    """`rounds` grows as `steps` goes on. When that ends, the last round is the one to stay with."""

    def __init__(self, inputs: Inputs, seed: int, coarse: bool) -> None:
        self.rounds = [Round(0)]
        #: Whether the samples so far show that the inputs' own density will not do, or that f is constant
        self.needs_tilt = self.constant = False
        #: Whether the search for humps has ended
        self.searched = False
        #: Those of several outputs that it had no time for, by number
        self.unsearched: list[int] = []
        self._bounded, self._budget = inputs.bounded, _COARSE if coarse else _PAID
        self._random = np.random.default_rng([seed, 2])
        self._stop = self._drawn = 0

    def steps(self) -> Steps[None]:
        drawn = yield from self._draw(self._budget.fits[0][0], ())
        while len(drawn.f) < FEWEST_SAMPLES:  # the others were skipped
            drawn = drawn.join((yield from self._draw(self._drawn, ())))
        self._working, self._stand_in = len(drawn.f) / self._drawn, drawn.take(slice(1))
        self._study(drawn)
        if self.constant:
            return
        drawn, components, scores = yield from self._fit_tilt(drawn)
        if not components and self._drawn < PLAIN_ROWS:
            drawn = drawn.join((yield from self._draw(PLAIN_ROWS - self._drawn, ())))
        drawn = drawn._replace(log_weights=drawn.log_weights - np.log(len(drawn.f)))
        components, centres = yield from self._reach_humps(drawn, components)
        if spare := -self._stop % REPLICATES:
            yield from self._probe(self._random.standard_normal((spare, len(self._bounded))))
        self.searched = True
        if components:
            proposal = Proposal(with_round_shares(components), self._rotation(np.vstack([scores, centres])))
            self._begin(Round(self._stop, proposal, sequence=1))
        else:
            self._begin(Round(self._stop, skipped=self._drawn))

    def _study(self, first: Evaluated) -> None:
        """Learn what the first round, from the inputs' own density, has to say."""
        slopes = np.hypot.reduce(np.abs(first.gradients), axis=1)
        self.constant = is_constant(first.f, slopes, np.ones(len(slopes)))

    def _evenness(self, rows: Evaluated) -> float:
        """Of |∇f|² in the inputs that can be tilted."""
        return evenness(2 * unit_rows(rows.gradients * ~self._bounded)[1])

    def _target(self, rows: Evaluated) -> Callable[[Evaluated], Evaluated]:
        """The map from samples to those of the function to tilt toward, in units that `rows` decide."""
        return lambda samples: samples

    def _fit_tilt(self, drawn: Evaluated) -> Steps[tuple[Evaluated, tuple[Component, ...], Floats]]:
        """The last round, the components fitted to f²ρ if it has any, and their weighted scores."""
        components: tuple[Component, ...] = ()
        scores, fits = drawn.z[:0], self._budget.fits
        for (_, clusters), (count, _) in zip(fits, [*fits[1:], (0, 0)], strict=True):
            target = self._target(drawn)
            aimed = target(drawn)
            normal = aimed._replace(gradients=aimed.gradients * ~self._bounded)
            untilted = 0.0 if components else self._evenness(drawn)
            if untilted > self._budget.even_enough or not can_tilt(normal):
                break
            needed = self._budget.even_for_one if len(components) == 1 else _EVEN
            settled = bool(components) and evenness(log_importance(normal)) > needed
            settled |= untilted > self._budget.even_for_first_fit
            components, scores = fit_components(normal, clusters)
            self.needs_tilt = True
            if settled or not count:
                break
            latest = yield from self._draw(count, components)
            if self._mostly_fails(latest, count) or overshot(aimed, target(latest)):
                return drawn, (Component.unit(1.0, 0 * drawn.z[0]),), scores[:0]
            drawn = latest
        return drawn, components and with_defence(components), scores

    def _mostly_fails(self, latest: Evaluated, count: int) -> bool:
        """Scores know nothing of failures, and may lead to where there is little else."""
        skips = self._working < 1 or len(latest.f) < count
        return skips and np.isfinite(latest.log_weights).sum() < self._working * count / 2

    def _reach_humps(
        self, drawn: Evaluated, components: tuple[Component, ...]
    ) -> Steps[tuple[tuple[Component, ...], Floats]]:
        """The components with those added that the humps need, and the weighted centres of those."""
        base = components or (Component.unit(1.0, np.zeros(len(self._bounded))),)
        added = yield from self._missing(drawn, base)
        centres = np.array([part.mean * np.sqrt(part.share) for part in added]).reshape(
            -1, len(self._bounded)
        )
        return extended(components, added) if added else components, centres

    def _missing(self, drawn: Evaluated, base: tuple[Component, ...]) -> Steps[list[Component]]:
        return (yield from self._search_fully(self._probe, drawn, drawn.take(slice(0)), base))

    def _search_fully(
        self, probe: Probe, drawn: Evaluated, probes: Evaluated, base: tuple[Component, ...]
    ) -> Steps[list[Component]]:
        """What `base` lacks, by as many searches as it takes, after the `probes` that are known."""
        added: list[Component] = []
        for _ in range(_MOST_SEARCHES):
            wide = yield from probe(wide_starts(self._budget.starts, len(self._bounded), self._random))
            probes = yield from climb(
                probe, drawn, probes.join(wide), wide, self._budget.starts, self._random
            )
            before, added = len(added), missing_components(base, Integrands(drawn, probes), probes)
            self.needs_tilt |= bool(added)
            if len(added) < before + (1 if before else MANY_HUMPS):
                break
        return added

    def _rotation(self, vectors: Floats) -> Rotation:
        """Bounded inputs are left alone: Sobol points do best along their own axes."""
        vectors = vectors * ~self._bounded
        axes = principal_axes(vectors, _ROTATED_AXES, _LEAST_AXIS * np.linalg.norm(vectors))
        return Rotation.onto(axes, np.flatnonzero(~self._bounded))

    def _draw(self, count: int, components: tuple[Component, ...]) -> Steps[Evaluated]:
        self._begin(Round(self._stop, Proposal(components) if components else None, skipped=self._drawn))
        self._drawn += count
        rows = yield from self._evaluate(count)
        return rows.take(_answered(rows))

    def _probe(self, z: Floats) -> Steps[Evaluated]:
        self._begin(Round(self._stop, probes=from_gaussian(z, self._bounded)))
        rows = yield from self._evaluate(len(z))
        if (answered := _answered(rows)).all():
            return rows
        # Climbers keep their places, so an ordinary point stands in for one that was skipped.
        return rows.join(self._stand_in).take(np.where(answered, np.arange(len(z)), -1))

    def _begin(self, latest: Round) -> None:
        self.rounds = [*(earlier for earlier in self.rounds if earlier.start < latest.start), latest]

    def _evaluate(self, count: int) -> Steps[Evaluated]:
        self._stop += count
        samples = yield self._stop
        with np.errstate(divide="ignore"):
            log_weights = np.log(samples.weights)
        return Evaluated(to_gaussian(samples.x, self._bounded), samples.f, samples.gradients, log_weights)


def _answered(rows: Evaluated) -> np.ndarray:
    return ~np.isnan(rows.f.reshape(len(rows.f), -1)[:, 0])


def run_on_coarse_model(pilot: Pilot, coarse: Model, seed: int, skip_failures: bool = False) -> int:
    """Take the pilot to its end, and count the evaluations."""
    stream = PointStream(coarse.inputs, seed + 2**64, "mc")
    steps, evaluate = pilot.steps(), contained(partial(call_model, coarse, gradients=True))
    skipped = no_answer(len(coarse.inputs), len(coarse.output_names), True) if skip_failures else None
    stop, failures = next(steps), FailureLog()
    while True:
        start = pilot.rounds[-1].start
        stream.use(pilot.rounds)
        samples, error = evaluate_or_retreat(evaluate, *stream.points(start, stop), start, skipped)
        if error:
            error.cause = f"in the pilot run, {error.cause}"
            raise renumbered(error, start + error.sample)
        assert samples
        failures.add(each._replace(cause=f"in the pilot run, {each.cause}") for each in samples.failed)
        failures.require_success()
        try:
            stop = steps.send(samples)
        except StopIteration:
            return stop
