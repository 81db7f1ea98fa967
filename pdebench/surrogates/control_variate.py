"""The mean of f, with a ridge surrogate as control variate.

E[f] = E[g] + E[f - g]. The first term is integrated without the model. In the second, each row meets the
fit that never saw it, so a flexible surrogate can neither bias the mean nor hide its error. Where the
surrogate would not clearly lower the error, the samples' own mean is given.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.display import Description, Displayed
from pdebench.core.errors import InputError
from pdebench.core.run import Run, require_run
from pdebench.core.samples import rows_per_chunk, spans
from pdebench.core.weights import effective_sample_size
from pdebench.surrogates.fit_rows import folds_of, units_of, weighted_rows
from pdebench.surrogates.ridge import Ridge, require_ridge
from pdebench.surrogates.ridge_function import RidgeFunction

_SCRAMBLES = 8
_FIRST_POINTS, _MOST_POINTS, _MOST_COORDINATES = 2**9, 2**15, 2**22
#: The surrogate is used if it lowers the error to this share, or moves the mean by this many of its errors.
_GAIN, _PROOF = 0.8, 5.0
_DISAGREEMENT = (
    "the mean with the surrogate and the samples' own mean disagree: the samples miss a tail of f, or "
    "do not follow the inputs' density, so the first rests on the surrogate where there are few samples"
)


@dataclass(frozen=True)
class SurrogateMean(Displayed):
    """The mean of f under the inputs' density, from `surrogate_mean`."""

    #: In the units of f
    mean: float
    #: The standard error of sampling and integration, widened by Student's factor if it rests on few terms
    error: float
    #: The 95% interval
    interval: tuple[float, float]
    #: Why the error may be too small; empty if there is no sign of that
    warnings: tuple[str, ...] = ()
    #: Why this is the samples' own mean; None if the surrogate is its control variate
    plain_because: str | None = None

    def _description(self) -> Description:
        notes = [f"This is the samples' own mean, since {self.plain_because}."] if self.plain_because else []
        facts = {"mean": f"{self.mean:.6g}", "error": f"{self.error:.2g}"}
        return Description("SurrogateMean", facts, [*notes, *self.warnings])


def surrogate_mean(run: Run, ridge: Ridge) -> SurrogateMean:
    """The mean of f under the inputs' density, with the surrogate as control variate where that helps.

    Args:
        run: From `sample`, `load` or `load_table`.
        ridge: A surrogate that `fit_ridge` fitted to this run, or to one of its outputs.

    Returns:
        The mean, its standard error and its 95% interval.
    """
    require_run(run)
    require_ridge(ridge)
    run = run.output(ridge.output) if ridge.output in run.output_names else run
    alike = tuple(run.inputs) == tuple(ridge.inputs) and len(run.output_names) == 1
    if not (alike and np.isin(ridge.samples.f, run.f).all()):
        raise InputError("this surrogate was fitted to another run")
    rows = weighted_rows(run)
    f, shares, units = run.f[rows], run.weights[rows] / run.weights[rows].sum(), units_of(run)
    mean, error = run.moments.mean, run.moments.mean_error
    plain = SurrogateMean(mean, error, (mean - 1.96 * error, mean + 1.96 * error))
    details = run.config.details
    if run.working_share < 1:
        return replace(plain, plain_because="the surrogate does not know where the model fails")
    if details.get("ranges") == "data":
        return replace(plain, plain_because="no bounds state the inputs' density")
    if details.get("departures"):
        return replace(plain, plain_because="the rows do not follow the stated density")

    with np.errstate(over="ignore", invalid="ignore"):  # a wild surrogate is set aside below
        controlled = _controlled(run, ridge, f, shares, units)
    # The samples' own error misses a tail that they never reached, which only a precise surrogate can show.
    shift = abs(controlled.mean - plain.mean)
    if not controlled.error < max(_GAIN * error, shift / _PROOF):
        return replace(plain, plain_because="the surrogate would not lower its error")
    if shift > 5 * np.hypot(controlled.error, error):
        return replace(controlled, warnings=(_DISAGREEMENT,))
    return controlled


def _with_interval(mean: float, error: float, freedom: float) -> SurrogateMean:
    from scipy.special import stdtrit

    margin = float(stdtrit(freedom, 0.975)) * error
    return SurrogateMean(mean, margin / 1.96, (mean - margin, mean + margin))


def _controlled(run: Run, ridge: Ridge, f: Floats, shares: Floats, units: Integers) -> SurrogateMean:
    fold = folds_of(run)
    residuals = f - _held_out_control(run, ridge, fold)
    scatter, freedom = _sampling_error(residuals, shares, units)
    fold_shares = np.bincount(fold, shares)
    tails = next(_integrals(ridge, [ridge.function], partial(_tail_doubt, ridge))).mean()
    corrections = _corrections(ridge, fold) if len(ridge.samples) == len(f) else None
    for integrals in _integrals(ridge, ridge.folds, partial(_control, ridge)):
        integration = (integrals @ fold_shares).std(ddof=1) / np.sqrt(_SCRAMBLES)
        # Unlike the residuals' spread, the jackknife's over the fits counts the fit's own error.
        jackknife = 0 if corrections is None else np.std(integrals.mean(axis=0) + corrections)
        sampling = np.hypot(max(scatter, np.sqrt(len(ridge.folds) - 1) * jackknife), tails)
        if not integration > sampling / 4:
            break

    error = np.linalg.norm([sampling, integration, 1e-14 * shares @ np.abs(f)])
    freedom = 1 / ((sampling / error) ** 4 / freedom + (integration / error) ** 4 / (_SCRAMBLES - 1) + 1e-9)
    return _with_interval(
        float(integrals.mean(axis=0) @ fold_shares + shares @ residuals), float(error), freedom
    )


def _held_out_control(run: Run, ridge: Ridge, fold: Integers) -> Floats:
    """For each weighted row, the value of the fit that never saw it."""
    rows = weighted_rows(run)
    values = np.empty(len(rows))
    for start, stop in spans(len(run), rows_per_chunk(len(run.inputs))):
        x, within = run.rows.read("x", start, stop), np.arange(*np.searchsorted(rows, [start, stop]))
        for k, function in enumerate(ridge.folds):
            held = within[fold[within] == k]
            values[held] = _control(ridge, function, x[rows[held] - start] @ function.basis)
    return values


def _control(ridge: Ridge, function: RidgeFunction, y: Floats) -> Floats:
    return ridge.scale.back(function.levels(y))


def _tail_doubt(ridge: Ridge, function: RidgeFunction, y: Floats) -> Floats:
    """Beyond the samples no residual corrects the fit. Its error is taken as what trimming changes."""
    outside = function.distance(y) > 1
    return np.where(outside, np.abs(_control(ridge, function, y) - _control(ridge, ridge.trimmed, y)), 0.0)


def _sampling_error(values: Floats, shares: Floats, units: Integers) -> tuple[float, float]:
    """The standard error of the weighted mean of `values`, and its degrees of freedom."""
    terms = shares * (values - shares @ values)
    sums = np.bincount(units, terms)
    if not (size := np.abs(terms).max()):
        return 0.0, 1.0
    # When a few terms carry the variance, it is known only as well as from that few.
    freedom = min(2 * effective_sample_size((terms / size) ** 2), len(sums) - 1)
    return float(np.sqrt(sums @ sums * len(sums) / (len(sums) - 1))), freedom


def _corrections(ridge: Ridge, fold: Integers) -> Floats:
    """Each fold's fit's mean residual over the rows that it saw."""
    rows, means = ridge.samples, []
    for k, function in enumerate(ridge.folds):
        residuals = rows.f - _control(ridge, function, rows.x @ function.basis)
        means.append(np.average(residuals[fold != k], weights=rows.weights[fold != k]))
    return np.array(means)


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
