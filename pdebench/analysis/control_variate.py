"""The mean of f, with a ridge surrogate as control variate.

E[f] = E[g] + E[f - g]. The first term is integrated without the model. In the second, each row meets the
fit that never saw it, so a flexible surrogate can neither bias the mean nor hide its error.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from pdebench.analysis.ridge import Ridge, RidgeFunction
from pdebench.analysis.ridge_fit import effective_count, fold_of
from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError
from pdebench.core.run import Run
from pdebench.core.samples import rows_per_chunk, spans

_SCRAMBLES = 8
_FIRST_POINTS, _MOST_POINTS, _MOST_COORDINATES = 2**9, 2**15, 2**22


@dataclass(frozen=True)
class SurrogateMean:
    mean: float
    #: The standard error of sampling and integration, widened by Student's factor if it rests on few terms
    error: float
    interval: tuple[float, float]  # 95%
    #: Why the error may be too small; empty if there is no sign of that
    warnings: tuple[str, ...]


def surrogate_mean(run: Run, ridge: Ridge) -> SurrogateMean:
    """The mean of f under the inputs' density. `ridge` must have been fitted to `run`."""
    from scipy.special import stdtrit

    if tuple(run.inputs) != tuple(ridge.inputs) or not np.isin(ridge.samples.f, run.f).all():
        raise InputError("this surrogate was fitted to another run")
    count = len(ridge.folds)
    fold = fold_of(run, np.arange(len(run)), count)
    shares = np.bincount(fold, minlength=count) / len(run)
    residuals = np.empty(len(run))
    for start, stop in spans(len(run), rows_per_chunk(len(run.inputs))):
        x = run.rows.read("x", start, stop)
        for k, function in enumerate(ridge.folds):
            held = np.flatnonzero(fold[start:stop] == k)
            residuals[start + held] = run.f[start + held] - _control(
                ridge, function, x[held] @ function.basis
            )
    residuals *= run.weights

    sampling, freedom = _sampling_error(residuals, run.replicates)
    for integrals in _integrals(ridge, ridge.folds, partial(_control, ridge)):
        integration = (integrals @ shares).std(ddof=1) / np.sqrt(_SCRAMBLES)
        if integration <= sampling / 4:
            break
    if len(ridge.samples) == len(run):
        sampling = max(sampling, _jackknife_error(run, ridge, integrals.mean(axis=0)))
        tails = next(_integrals(ridge, [ridge.function], partial(_tail_doubt, ridge))).mean()
        sampling = float(np.hypot(sampling, tails))

    mean = float(integrals.mean(axis=0) @ shares + residuals.mean())
    rounding = 1e-14 * np.mean(run.weights * np.abs(run.f))
    error = float(np.linalg.norm([sampling, integration, rounding]))
    freedom = 1 / ((sampling / error) ** 4 / freedom + (integration / error) ** 4 / (_SCRAMBLES - 1) + 1e-9)
    margin = float(stdtrit(freedom, 0.975)) * error
    return SurrogateMean(mean, margin / 1.96, (mean - margin, mean + margin), _warnings(run, mean, error))


def _control(ridge: Ridge, function: RidgeFunction, y: Floats) -> Floats:
    return ridge.scale.back(function.levels(y))


def _tail_doubt(ridge: Ridge, function: RidgeFunction, y: Floats) -> Floats:
    """Beyond the samples no residual corrects the fit. Its error is taken as half what trimming changes."""
    outside = (np.abs(function.boxed(y)) > 1).any(axis=1)
    return outside * np.abs(_control(ridge, function, y) - _control(ridge, ridge.trimmed, y)) / 2


def _sampling_error(terms: Floats, replicates: int) -> tuple[float, float]:
    """The standard error of the mean of `terms`, and its degrees of freedom."""
    squares = (terms - terms.mean()) ** 2
    if not squares.any():
        return 0.0, 1.0
    # When a few terms carry the variance, it is known only as well as from that few.
    freedom = 2 * effective_count(squares)
    if replicates > 1:
        replicate = np.arange(len(terms)) % replicates
        terms = np.bincount(replicate, terms) / np.bincount(replicate)
    return float(terms.std(ddof=1) / np.sqrt(len(terms))), min(freedom, len(terms) - 1)


def _jackknife_error(run: Run, ridge: Ridge, integrals: Floats) -> float:
    """The spread of the estimate over fits. Unlike that of the residuals, it counts the fit's own error."""
    count = len(ridge.folds)
    fold = fold_of(run, np.arange(len(run)), count)
    estimates = integrals.copy()
    for k, function in enumerate(ridge.folds):
        residuals = run.f - _control(ridge, function, ridge.samples.x @ function.basis)
        estimates[k] += np.mean((run.weights * residuals)[fold != k])
    return float(np.sqrt((count - 1) * estimates.var()))


def _integrals(
    ridge: Ridge, fits: Sequence[RidgeFunction], integrand: Callable[[RidgeFunction, Floats], Floats]
) -> Iterator[Floats]:
    """Ever better estimates (scrambles, fits) of the mean of `integrand` with each fit, by Sobol points.

    The normal inputs enter only through their n-dimensional image, so only that is sampled, and widely,
    because the mean of a log-normal lies far out.
    """
    from scipy.special import ndtri
    from scipy.stats import qmc

    bounded = ridge.inputs.bounded
    normals = min(ridge.dimension, int((~bounded).sum()))
    # Sobol points are most even in their first coordinates, which go to the inputs that matter most.
    order = np.flatnonzero(bounded)[np.argsort(-np.abs(ridge.basis[bounded]).sum(axis=1))]
    maps = [np.vstack([np.linalg.qr(fit.basis[~bounded], mode="r"), fit.basis[order]]) for fit in fits]
    widths = np.array([3.0, 1.5, *[1.0] * normals])[:normals]
    size = normals + len(order)
    engines = [qmc.Sobol(size, rng=np.random.default_rng([1, k])) for k in range(_SCRAMBLES)]
    sums, totals = np.zeros((_SCRAMBLES, len(maps))), np.zeros((_SCRAMBLES, 1))
    done = 0
    while done == 0 or 2 * done <= min(_MOST_POINTS, _MOST_COORDINATES // size):
        step = done or _FIRST_POINTS
        for scramble, engine in enumerate(engines):
            unit = engine.random(step) + 2.0**-31
            normal = ndtri(unit[:, :normals])
            weights = np.exp(-0.5 * normal**2 @ (widths**2 - 1))
            points = np.hstack([normal * widths, 2 * unit[:, normals:] - 1])
            totals[scramble] += weights.sum()
            for k, function in enumerate(fits):
                sums[scramble, k] += weights @ integrand(function, points @ maps[k])
        done += step
        yield sums / totals


def _warnings(run: Run, mean: float, error: float) -> tuple[str, ...]:
    if abs(mean - run.moments.mean) <= 5 * np.hypot(error, run.moments.mean_error):
        return ()
    return (
        "the mean with the surrogate and the samples' own mean disagree: the samples miss a tail of f, or "
        "do not follow the inputs' density, so the first rests on the surrogate where there are few samples",
    )
