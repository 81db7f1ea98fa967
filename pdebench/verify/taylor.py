"""The Taylor test of a model's gradient."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from pdebench.core.arrays import Floats, one_point
from pdebench.core.calls import call_model
from pdebench.core.errors import InputError
from pdebench.core.model import Model, require_model
from pdebench.verify.settings import TaylorSettings
from pdebench.verify.taylor_result import STEPS, USELESS, TaylorTest, orders_of

_DEFAULT = TaylorSettings.defaults()
DIRECTIONS = 3
#: f is constant, as a conserved flux is, if it and its gradient vary by less than this share of it.
CONSTANT = 1e-12
#: A wrong gradient is traced to its inputs if there are at most this many, at two more calls each.
MOST_TRACED = 200


def taylor_test(
    model: Model, x: ArrayLike | None = None, seed: int = _DEFAULT.seed, accuracy: float = _DEFAULT.accuracy
) -> TaylorTest:
    """Check a model's gradient against its values, along random directions.

    Every output is tested, each at its own scale, and the model's `pullback` is compared with the gradients.
    Collective over the model's `group`, if it has one.

    Args:
        model: A model with gradients.
        x: The point (m,), in normalised units. A random one by default.
        seed: Decides the directions, and the random point.
        accuracy: The gradient is wrong if it is off by more than this share of its norm, beyond what the
            differences can resolve.

    Returns:
        The verdict. Print its `text` for the table of remainders.
    """
    require_model(model)
    settings = TaylorSettings.checked(seed=seed, accuracy=accuracy)
    if not model.has_gradients:
        raise InputError("the model gives no gradient, so there is none to verify")
    random, bounded = np.random.default_rng(settings.seed), model.inputs.bounded
    size = len(bounded)
    drawn = np.where(bounded, random.uniform(-0.8, 0.8, size), random.standard_normal(size))
    point = drawn if x is None else one_point(x, size)
    if (np.abs(point[bounded]) >= 1).any():
        raise InputError("x must lie strictly inside the bounds, which are -1 and 1 in normalised units")
    reach = np.where(bounded, np.minimum(1, (1 - np.abs(point)) / STEPS[0]), 1)
    # No entry is near zero, so an error in any one derivative shows in every direction.
    shape = (DIRECTIONS, size)
    directions = reach * random.choice([-1, 1], shape) * random.uniform(0.5, 1, shape)

    f, gradients = call_model(model, point[None], True)
    nearby = _either_side(model, point, directions[:, None] * STEPS[:, None])
    trials = [
        _OutputTrial(value, gradient, directions, sides, settings.accuracy)
        for value, gradient, sides in zip(f.ravel(), gradients.reshape(-1, size), nearby, strict=True)
    ]
    worst = max(range(len(trials)), key=lambda k: trials[k].badness)
    trial, found = trials[worst], trials[worst].result
    if found.verdict == "wrong" and size <= MOST_TRACED:
        suspects = _suspects(model, point, worst, trial.gradient, reach * trial.best_step / 10)
        found = replace(found, suspects=suspects)
    wrong_pullback = _wrong_pullback(model, point, trials)
    return replace(
        found,
        verdict="wrong" if wrong_pullback else found.verdict,
        output=model.output_names[worst],
        verdicts={name: one.result.verdict for name, one in zip(model.output_names, trials, strict=True)},
        wrong_pullback=wrong_pullback,
    )


class _OutputTrial:
    """One output's gradient beside its values (2, directions, steps) on either side, at its own scale."""

    def __init__(
        self, f: float, gradient: Floats, directions: Floats, sides: Floats, accuracy: float
    ) -> None:
        ahead, behind = sides
        rounding = 4 * np.spacing(abs(f))
        estimates, errors, best_steps = np.array([_derivative(d, rounding) for d in ahead - behind]).T
        scale = max(np.linalg.norm(gradient), np.abs(estimates).max(), np.finfo(float).tiny)
        misses = np.abs(directions @ gradient - estimates)
        excess = misses - 5 * errors - accuracy * scale
        worst = int(excess.argmax())
        wrong = bool(excess[worst] > 0)
        # At a stationary point the gradient gives no scale, but the change in f does.
        variation = max(scale, np.abs(ahead - f).max() / STEPS[0])
        noisy = errors.max() > USELESS * variation and variation > CONSTANT * abs(f) + np.finfo(float).tiny

        remainders = np.abs(ahead[worst] - f - STEPS * (directions[worst] @ gradient))
        orders = orders_of(remainders)[remainders[1:] > 10 * errors[worst] * best_steps[worst]]
        orders = orders[-2:] if wrong else orders
        self.result = TaylorTest(
            verdict="wrong" if wrong else "inconclusive" if noisy else "correct",
            steps=STEPS.copy(),
            changes=np.abs(ahead[worst] - f),
            remainders=remainders,
            slope=float(np.median(orders)) if orders.size else None,
            relative_error=float(misses[worst] / scale),
            uncertainty=float(errors[worst] / max(scale, errors[worst])),
            suspects=(),
        )
        self.gradient, self.best_step = gradient, best_steps[worst]
        resolved = errors.max() < USELESS * scale
        self.badness = wrong, noisy, resolved, bool(orders.size), self.result.relative_error
        #: Brings the gradient to size 1; 0 if it is wrong or all rounding, and so nothing to compare with
        self.weight = 1 / scale if resolved and not wrong else 0.0
        #: How far another way to compute the gradient may be from it
        self.allowance = 5 * errors.max() + accuracy * scale


def _either_side(model: Model, point: Floats, offsets: Floats) -> Floats:
    """(..., m) offsets -> (q, 2, ...) values of the outputs ahead of and behind the point."""
    points = point + np.stack([offsets, -offsets])
    values = call_model(model, points.reshape(-1, len(point)), False)[0]
    return values.T.reshape(-1, *points.shape[:-1])


def _derivative(differences: Floats, rounding: float) -> tuple[float, float, float]:
    """From f(x + hv) - f(x - hv) at STEPS: the best extrapolated derivative, its error, and its step."""
    central = differences / (2 * STEPS)
    steps = STEPS[1:]
    extrapolated = central[1:] + np.diff(central) / ((STEPS[0] / STEPS[1]) ** 2 - 1)
    # Noise in f is the same at every step, so what the finer steps show of it counts for the coarser too.
    noise = np.abs(np.diff(extrapolated)) * steps[:-1]
    errors = (np.maximum.accumulate(noise[::-1])[::-1] + rounding) / steps[:-1]
    # A step too small to change a rounded f says nothing, and the last has too few others to vouch for it.
    usable = (differences[1:-2] != 0) & (differences[2:-1] != 0)
    best = int(np.where(usable, errors[:-1], np.inf).argmin())
    return extrapolated[best], errors[best], steps[best]


def _wrong_pullback(model: Model, point: Floats, trials: list[_OutputTrial]) -> tuple[str, ...]:
    """The outputs that the pullback gets wrong. Each is weighted so that it counts as much as any other."""
    gradients = np.array([trial.gradient for trial in trials])
    weights = np.array([trial.weight for trial in trials]) * np.resize([0.7, -1, 0.85], len(trials))
    allowed = np.array([trial.allowance for trial in trials])

    def fails(r: Floats) -> np.ndarray:
        found = model.pullback(np.tile(point, (len(r), 1)), r)
        if np.shape(found) != (len(r), len(point)):
            raise InputError(f"the model's pullback gave shape {np.shape(found)}, not {(len(r), len(point))}")
        return ~(np.linalg.norm(found - r @ gradients, axis=1) <= np.linalg.norm(r * allowed, axis=1))

    if not weights.any() or not fails(weights[None])[0]:
        return ()
    used = np.flatnonzero(weights)
    alone = used[fails(np.diag(weights)[used])]
    return tuple(model.output_names[k] for k in (alone if len(alone) else used))


def _suspects(model: Model, point: Floats, output: int, gradient: Floats, steps: Floats) -> tuple[str, ...]:
    ahead, behind = _either_side(model, point, np.diag(steps))[output]
    misses = np.abs((ahead - behind) / (2 * steps) - gradient)
    return tuple(model.inputs.names[i] for i in np.argsort(-misses)[:5] if misses[i] > misses.max() / 10)
