"""Inputs that match a measurement of f."""

from collections.abc import Callable

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.core.inputs import Inputs
from pdebench.core.model import Model
from pdebench.core.singular_values import pseudo_inverse
from pdebench.surrogates.design import Design, designs, output_values, require_same_inputs
from pdebench.surrogates.extremes import extreme_points
from pdebench.surrogates.ridge import Ridge, require_ridge
from pdebench.surrogates.settings import MatchSettings

MAX_MATCHES = 10_000
_DEFAULT = MatchSettings.defaults()
#: How many standard deviations out normal inputs may go to meet a measurement
_NORMAL_RADIUS = 6.0
_STEPS = np.linspace(-1, 1, 201)


class _SearchPaths:
    """For each of `count` random inputs, the path from the smallest f (t = -1) through it to the largest."""

    def __init__(self, ridge: Ridge, count: int, seed: int) -> None:
        self.starts = _draw(ridge.inputs, count, seed)
        # Normal inputs keep their inactive part. At zero it would be untypical, and f off the ridge.
        normal = ~ridge.inputs.bounded
        inactive = np.where(normal, self.starts, 0)
        active = ridge.basis[normal]
        inactive[:, normal] -= inactive[:, normal] @ active @ pseudo_inverse(active, 1e-12)
        self.to_largest, self.to_smallest = (
            end + inactive - self.starts for end in extreme_points(ridge, _NORMAL_RADIUS)
        )
        self._limit = np.where(normal, np.inf, 1.0)
        self._active = [part @ ridge.basis for part in (self.starts, self.to_largest, self.to_smallest)]

    def at(self, t: Floats, path: Integers) -> Floats:
        """(k,) positions on (k,) paths -> (k, m) normalised points."""
        z = _along(t, path, self.starts, self.to_largest, self.to_smallest)
        return np.clip(z, -self._limit, self._limit)  # against rounding

    def active_at(self, t: Floats, path: Integers) -> Floats:
        """The active variables (k, n) of those points, at no cost for each input."""
        return _along(t, path, *self._active)


def _along(t: Floats, path: Integers, starts: Floats, forward: Floats, backward: Floats) -> Floats:
    return starts[path] + np.abs(t)[:, None] * np.where(t[:, None] > 0, forward[path], backward[path])


def _draw(inputs: Inputs, count: int, seed: int) -> Floats:
    rng, shape = np.random.default_rng(seed), (count, len(inputs))
    return np.where(inputs.bounded, rng.uniform(-1, 1, shape), rng.standard_normal(shape))


def matching_inputs(
    ridge: Ridge,
    measurement: float,
    model: Model | None = None,
    count: int = _DEFAULT.count,
    seed: int = _DEFAULT.seed,
) -> list[Design]:
    """Find different inputs, inside the bounds, at which the surrogate equals a measurement.

    Collective over the model's `group`, if it has one.

    Args:
        ridge: A surrogate, from `fit_ridge`.
        measurement: The value of f to match.
        model: The run's model. Each match is then moved until the model itself gives the measurement, at
            about ten evaluations apiece.
        count: How many matches to search for.
        seed: Decides where the searches start.

    Returns:
        Those that were found, at most `count`.

    Raises:
        InputError: None was found.
    """
    require_ridge(ridge)
    settings = MatchSettings.checked(measurement=measurement, count=count, seed=seed)
    if settings.count > MAX_MATCHES:
        raise InputError(f"at most {MAX_MATCHES:,} matches can be asked for, not {settings.count:,}")
    require_same_inputs(model, ridge.inputs)
    paths, target = _SearchPaths(ridge, settings.count, settings.seed), settings.measurement
    everyone = np.arange(settings.count)

    def predicted(t: Floats, path: Integers) -> Floats:
        return ridge.scale.back(ridge.function.levels(paths.active_at(t, path)))

    scan = np.column_stack([predicted(np.full(settings.count, t), everyone) for t in _STEPS])
    crossing = np.sign(scan[:, :-1] - target) != np.sign(scan[:, 1:] - target)
    # The crossing nearest the start is the likeliest.
    nearest = np.where(crossing, np.abs(_STEPS[:-1] + _STEPS[1:]), np.inf).argmin(axis=1)
    closest = np.abs(scan[:, :-1] - target).argmin(axis=1)
    step = np.where(crossing.any(axis=1), nearest, closest)
    bracket = _STEPS[step], _STEPS[step + 1]

    if model is None:
        t, path, _ = _solve(predicted, target, bracket, 1e-13 * np.abs(ridge.samples.f).min())
        values = None
    else:
        t, path, values = _solve_with_model(model, paths, target, bracket, ridge)
    if not len(path):
        raise InputError(
            f"no inputs within the bounds were found to give f = {target:g}; "
            f"the surrogate runs from {scan.min():.6g} to {scan.max():.6g}"
        )
    return designs(ridge, paths.at(t, path), values)


def _solve(
    function: Callable[[Floats, Integers], Floats],
    target: float,
    bracket: tuple[Floats, Floats],
    tolerance: float,
) -> tuple[Floats, Integers, Floats]:
    """The positions, numbers and values of the paths on which `function` meets `target` in its bracket."""
    from scipy.optimize.elementwise import find_root

    path = np.arange(len(bracket[0]))
    found = find_root(
        lambda t, path: function(t, path.astype(int)) - target,
        bracket,
        args=(path,),
        tolerances={"fatol": tolerance, "xatol": 1e-13},
    )
    return found.x[found.success], path[found.success], found.f_x[found.success] + target


def _solve_with_model(
    model: Model, paths: _SearchPaths, target: float, bracket: tuple[Floats, Floats], ridge: Ridge
) -> tuple[Floats, Integers, Floats]:
    known: dict[tuple[float, int], float] = {}

    def evaluated(t: Floats, path: Integers) -> Floats:
        keys = list(zip(t.tolist(), path.tolist(), strict=True))
        new = [k for k, key in enumerate(keys) if key not in known]
        if new:
            values = output_values(model, ridge.output, paths.at(t[new], path[new]))
            known.update(zip((keys[k] for k in new), values, strict=True))
        return np.array([known[key] for key in keys])

    # Evaluations are dear, so the bracket grows fast, and only where it holds no root yet.
    path = np.arange(len(bracket[0]))
    middle = (bracket[0] + bracket[1]) / 2
    left, right = middle.copy(), middle.copy()
    open_ = np.ones(len(path), dtype=bool)
    for width in (0.05, 0.3, 2.0):
        left[open_], right[open_] = (np.clip(middle[open_] + side, -1, 1) for side in (-width, width))
        open_ = np.sign(evaluated(left, path) - target) == np.sign(evaluated(right, path) - target)
    scale = float(np.sqrt(np.cov(ridge.samples.f, aweights=ridge.samples.weights, ddof=0)))
    return _solve(evaluated, target, (left, right), 1e-7 * (min(abs(target), scale) or scale))
