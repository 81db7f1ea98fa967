"""Fit a ridge surrogate, choosing its scale and flexibility by cross-validation."""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.core.output_choice import narrowed, output_name, require_one_output
from pdebench.core.run import Run
from pdebench.core.samples import Samples
from pdebench.estimators.linear_check import is_rounding
from pdebench.surrogates.directions import (
    EigenDirections,
    SlopeDirection,
    checked_dimension,
    default_dimensions,
)
from pdebench.surrogates.fit_rows import fit_rows, weighted_rows
from pdebench.surrogates.hull import Hull
from pdebench.surrogates.kriging import LENGTHS, Kriging
from pdebench.surrogates.polynomial import Polynomial, term_count
from pdebench.surrogates.ridge import CannotFit, Ridge
from pdebench.surrogates.ridge_function import OutputScale, RidgeFunction
from pdebench.surrogates.settings import RidgeSettings, SurrogateKind
from pdebench.surrogates.trials import (
    Fitter,
    Trial,
    half_width_of,
    held_out_errors,
    is_one_signed,
    knee_of,
    simplest_adequate,
)
from pdebench.surrogates.unit_guard import UnitGuard

_MAX_TERMS, _MAX_CHOSEN_TERMS, _MAX_CHOSEN_DEGREE = 1000, 130, 8
#: Once the held-out R² is above this, no more active variables are tried.
_ENOUGH_R2 = 0.99
_DEFAULT = RidgeSettings.defaults()
#: For a scale of f: the basis (m, n) from all rows, and then that without each fold
_BasesFinder = Callable[[OutputScale], list[Floats]]


def fit_ridge(
    run: Run,
    dimension: int | None = None,
    surrogate: SurrogateKind = _DEFAULT.surrogate,
    degree: int | None = None,
    log: bool | None = None,
    *,
    output: str | None = None,
) -> Ridge:
    """Fit a surrogate f(x) ≈ g(Wᵀx). W is the leading eigenvectors, or without gradients the linear slope.

    Args:
        run: From `sample`, `load` or `load_table`.
        dimension: The number of active variables. By default at an early gap, or by held-out error.
        surrogate: The kind of function that g is.
        degree: The polynomial's degree. By default, by held-out error.
        log: Whether to fit log f. By default, by held-out error.
        output: The name of the output to fit, if the run has several.

    Returns:
        The surrogate, with its errors on held-out rows.

    Raises:
        InputError: f is constant, or the rows are too few.
    """
    run = narrowed(run, output)
    require_one_output(run.output_names, "a surrogate")
    settings = RidgeSettings.checked(dimension=dimension, surrogate=surrogate, degree=degree, log=log)
    asked = settings.dimension and checked_dimension(run, settings.dimension)
    samples, fold = fit_rows(run)
    f = run.f[weighted_rows(run)]
    if is_rounding(np.ptp(samples.f), np.abs(samples.f[0])):
        raise CannotFit("f is constant, so there is nothing for a surrogate to fit")
    if not 1e-130 < (size := np.abs(f).max()) < 1e130:
        raise CannotFit(f"f is of size {size:.0e}, so its squares leave the range of doubles; rescale it")
    scales, winners = _scales(f, samples, settings.log), list[Trial]()
    counts = [asked] if asked else default_dimensions(run)
    bases_for = _bases_finder(run, samples, fold, counts[-1])
    for count in counts:
        try:
            fitters = _fitters(run, settings, count, fold)
        except InputError:
            if not winners:
                raise
            break
        trials = list(_cross_validate(bases_for, samples, fold, count, scales, fitters))
        winners.append(simplest_adequate(trials, samples))
        if held_out_errors(winners[-1], samples).r2 > _ENOUGH_R2:
            break
    best = simplest_adequate(winners, samples)
    y, known = samples.x @ best.basis, best.scale.forward(samples.f)
    function, trimmed = (
        _fit(best.basis, y[kept], known[kept], samples.weights[kept], best.scale, best.fitter)
        for kept in (slice(None), _inner_rows(y))
    )
    held_out, half_width = held_out_errors(best, samples), half_width_of(best, samples, fold)
    fits = best.scale, function, best.folds, trimmed
    return Ridge(run.inputs, *fits, samples, held_out, half_width, UnitGuard(run), output_name(run))


def _scales(f: Floats, samples: Samples, log: bool | None) -> list[OutputScale]:
    if log and not is_one_signed(f):
        raise InputError(f"log f cannot be fitted: f runs from {f.min():g} to {f.max():g}")
    if log is None and not is_one_signed(f):
        return [OutputScale(), OutputScale(knee=knee)] if (knee := knee_of(samples)) else [OutputScale()]
    choices = (False, True) if log is None else (log,)
    return [OutputScale(choice, float(np.sign(f[0])) if choice else 1.0) for choice in choices]


def _inner_rows(y: Floats) -> Integers:
    """All rows but up to three at each end of each active variable."""
    order, ends = np.argsort(y, axis=0), min(3, len(y) // (20 * y.shape[1]))
    return np.setdiff1d(np.arange(len(y)), [order[:ends], order[len(y) - ends :]])


def _fitters(run: Run, settings: RidgeSettings, dimension: int, fold: Integers) -> list[Fitter]:
    """The candidates, simplest first."""
    training_rows = len(fold) - int(np.bincount(fold).max())
    fewest = term_count(dimension, settings.degree or 1)
    if fewest > _MAX_TERMS:
        raise InputError(f"that polynomial would have {fewest:,} terms; the limit is {_MAX_TERMS:,}")
    if training_rows < fewest + 2:
        raise CannotFit(
            f"{len(fold)} rows are too few to fit {fewest} coefficients and test them on held-out rows"
        )
    if settings.surrogate == "kriging":
        # f varies more slowly along later directions. The trend takes part of that, hence the weak power.
        eigenvalues = run.subspace.eigenvalues[:dimension] if run.subspace else np.ones(1)
        stretch = np.maximum(eigenvalues / (eigenvalues[0] or 1), 1e-4) ** -0.25
        return [partial(Kriging, lengths=length * stretch) for length in LENGTHS]
    if settings.degree:
        return [partial(Polynomial, degree=settings.degree)]
    most = max(fewest, min(training_rows // 2, _MAX_CHOSEN_TERMS))
    degrees = range(1, _MAX_CHOSEN_DEGREE + 1)
    return [partial(Polynomial, degree=degree) for degree in degrees if term_count(dimension, degree) <= most]


def _fit(
    basis: Floats, y: Floats, levels: Floats, weights: Floats, scale: OutputScale, fitter: Fitter
) -> RidgeFunction:
    centre, reach = (y.max(axis=0) + y.min(axis=0)) / 2, np.ptp(y, axis=0) / 2
    reach[reach == 0] = 1
    # Importance sampling visits the tails that carry the mean. A floor keeps log f true there too;
    # f itself may be so large there that the fit would give up all else.
    floored = weights + 0.1 * weights.mean() * scale.compresses
    points = (y - centre) / reach
    profile = fitter(points, levels, floored / floored.mean())
    # Errors grow like a high power of the distance, so the closer the fit, the farther it stays good.
    some = slice(None, None, 1 + len(points) // 256)
    misfit = np.abs(profile(points[some]) - levels[some]).mean() / (np.ptp(levels) or 1)
    trusted = max((0.05 / max(float(misfit), 1e-16)) ** 0.1, 1.0)
    margin = np.ptp(levels) * (trusted**3 - 0.9)
    limits = float(levels.min() - margin), float(levels.max() + margin)
    return RidgeFunction(basis, centre, reach, profile, Hull(points), trusted, limits)


def _bases_finder(run: Run, samples: Samples, fold: Integers, dimension: int) -> _BasesFinder:
    """Each fold costs an eigenproblem or a linear fit in all the inputs, so none is solved twice."""

    @cache
    def bases(scale: OutputScale) -> list[Floats]:
        directions = EigenDirections(run, dimension) if run.subspace else SlopeDirection(run, scale)
        held_out = (samples[np.flatnonzero(fold == k)] for k in range(fold.max() + 1))
        return [directions.basis, *map(directions.without, held_out)]

    return lambda scale: bases(OutputScale() if run.subspace else scale)


def _cross_validate(
    bases_for: _BasesFinder,
    samples: Samples,
    fold: Integers,
    dimension: int,
    scales: list[OutputScale],
    fitters: list[Fitter],
) -> Iterator[Trial]:
    members = [fold == k for k in range(fold.max() + 1)]
    for scale in scales:
        whole, *bases = (basis[:, :dimension] for basis in bases_for(scale))
        projections, known = [samples.x @ basis for basis in bases], scale.forward(samples.f)
        for fitter in fitters:
            folds, active, levels = [], np.empty_like(projections[0]), np.empty(len(samples))
            for held, others, y in zip(members, bases, projections, strict=True):
                folds.append(_fit(others, y[~held], known[~held], samples.weights[~held], scale, fitter))
                active[held], levels[held] = y[held], folds[-1].levels(y[held])
            yield Trial(scale, whole, fitter, tuple(folds), active, levels)
