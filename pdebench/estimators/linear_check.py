"""Constantine's gradient-free check for a one-dimensional active subspace: the slope of a linear fit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pdebench.core.arguments import refuse
from pdebench.core.arrays import Floats, Integers, finite_matrix, real_array
from pdebench.core.display import Description, Displayed
from pdebench.core.errors import InputError
from pdebench.core.failures import Failures, failure_notes
from pdebench.core.samples import Samples
from pdebench.core.wording import option
from pdebench.estimators.fit_quality import Leverage
from pdebench.estimators.least_squares import LinearFit, chance_of_fit
from pdebench.estimators.repeated_rows import are_replicates, averaged, design_ends, repeat_groups
from pdebench.estimators.settings import CheckSettings

CLEAR, WEAK, NONE = "clear linear trend", "weak linear trend", "no linear trend"
IN_LOG = " in log f"
_MEANINGS = {
    CLEAR: "One direction explains most of the output's variation.",
    WEAK: "The direction w explains only part of the output's variation.",
    NONE: "The weights mean nothing; more samples, or gradients, may still find a subspace.",
}
#: The leave-one-out R² from which a trend is weak, and from which it is clear
WEAK_R2, CLEAR_R2 = 0.1, 0.6
#: A few rows can line up by luck, so a trend must also pass the F test at this level.
SIGNIFICANCE = 0.01
_DEFAULT = CheckSettings.defaults()


@dataclass(frozen=True)
class LinearCheck(Displayed):
    """The least-squares fit of f, or of log f, on m normalised inputs. From `check` or `linear_check`."""

    #: The inputs' names
    names: tuple[str, ...]
    #: (m,) the unit slope; the output rises along it
    w: Floats
    #: (m, 2) 95% bootstrap intervals of w
    intervals: Floats
    #: (m,) the change in the fitted output for a normalised unit of each input
    slope: Floats
    #: The fitted output at x = 0
    intercept: float
    #: The in-sample R², which flatters when samples are few
    r2: float
    #: R² when each sample is predicted from the others
    r2_loo: float
    #: "clear linear trend", "weak linear trend", "no linear trend" or "clear linear trend in log f"
    verdict: str
    #: Whether the fit is of log f
    log: bool
    #: The leave-one-out R² of log f, if f was fitted but log f fits much better
    better_log_r2_loo: float | None
    #: (n,) the active variable wᵀx of each sample
    active: Floats
    #: (n,) the output of each sample, never its logarithm
    f: Floats
    #: Where the model failed, if failures were to be skipped. The fit is then of where it works.
    failures: Failures | None = None

    @property
    def ranking(self) -> Integers:
        """The inputs' positions, largest weight first."""
        return np.argsort(-np.abs(self.w), kind="stable")

    def findings(self, output: str = "f") -> list[str]:
        """The result in sentences, for summaries and reports.

        Args:
            output: What to call the output.
        """
        sentences = [
            f"Linear fit of {'log ' * self.log}{output} on {len(self.w)} inputs, "
            f"from {len(self.f):,} samples: "
            f"R² = {self.r2:.4f} in-sample and {self.r2_loo:.4f} leave-one-out.",
            f"Verdict: {self.verdict}. {_MEANINGS[self.verdict.removesuffix(IN_LOG)]}",
        ]
        if self.better_log_r2_loo is not None:
            sentences.append(
                f"log {output} fits much better (leave-one-out R² = {self.better_log_r2_loo:.4f}); "
                f"use {option('log', True)} for its weights."
            )
        return sentences

    def angle_to(self, direction: ArrayLike) -> float:
        """Degrees, from 0 to 90, between w and a line.

        Args:
            direction: (m,) a vector along the line, in normalised units, such as the first eigenvector.
        """
        vector = real_array(direction, "direction")
        if vector.shape not in (self.w.shape, (len(self.w), 1)) or not vector.any():
            refuse(vector, "direction", f"a vector of {len(self.w)} numbers, not all zero")
        cosine = float(np.abs(self.w @ vector.ravel()) / np.linalg.norm(vector))
        return float(np.degrees(np.arccos(min(cosine, 1.0))))

    def _description(self) -> Description:
        facts = {
            "verdict": self.verdict,
            "samples": len(self.f),
            "leave-one-out R²": self.r2_loo,
            "w": {self.names[k]: self.w[k] for k in self.ranking.tolist()},
        }
        return Description(
            f"LinearCheck of {'log ' * self.log}f", facts, self.findings()[2:] + failure_notes(self.failures)
        )


class _Trend(NamedTuple):
    r2: float
    r2_loo: float
    verdict: str


def _trend(y: Floats, residuals: Floats, left_out: Floats, inputs: int) -> _Trend:
    total = len(y) * y.var()
    unexplained = min(float(residuals @ residuals / total), 1.0)
    r2_loo = float(1 - left_out @ left_out / total)
    is_chance = chance_of_fit(len(y), inputs, unexplained) > SIGNIFICANCE or r2_loo < WEAK_R2
    return _Trend(1 - unexplained, r2_loo, NONE if is_chance else WEAK if r2_loo < CLEAR_R2 else CLEAR)


def is_rounding(spread: Floats | float, size: Floats | float) -> np.ndarray | bool:
    """Whether numbers of this size, with this spread, are constant but for their last bits."""
    return spread <= 8 * np.finfo(float).eps * size


def _spread(x: Floats, names: Sequence[str]) -> Floats:
    spread = np.ptp(x, axis=0)
    if (constant := np.flatnonzero(is_rounding(spread, np.abs(x[0])))).size:
        raise InputError(f"input {names[constant[0]]!r} is constant, so it has no weight; leave it out")
    return spread


def require_enough_rows(rows: int, inputs: int) -> None:
    """A fit has inputs + 1 unknowns, and leaving a row out takes one more."""
    if rows < inputs + 2:
        raise InputError(
            f"too few rows: a linear fit of {inputs} inputs needs at least {inputs + 2} samples "
            f"({4 * inputs} are advised), but there are {rows}"
        )


def _distinct(x: Floats, f: Floats) -> tuple[Floats, Floats]:
    """Count a repeated point once, or its twins would predict it when it is left out."""
    groups = repeat_groups(x)
    if groups is None or are_replicates(x, f, groups):
        return x, f
    points = averaged(Samples(x, f, x[:, :0], np.ones(len(f))), groups)
    if len(points) < x.shape[1] + 2 or not np.ptp(points.f):
        raise InputError(
            f"the {len(f):,} rows repeat {len(points):,} points, which are too few to check a fit"
        )
    return points.x, points.f


def linear_check(
    x: ArrayLike,
    f: ArrayLike,
    names: Sequence[str] | None = None,
    log: bool = _DEFAULT.log,
    seed: int = _DEFAULT.seed,
) -> LinearCheck:
    """Judge from arrays, without gradients, whether one direction decides f. `check` takes models and runs.

    Args:
        x: (n, m) points in normalised units, drawn from the inputs' density. n must be at least m + 2.
        f: (n,) the output at each.
        names: The m inputs' names; x1, x2, … by default.
        log: Whether to fit log f.
        seed: Decides the bootstrap's resamples.

    Returns:
        The direction w, with its intervals and a verdict.

    Raises:
        InputError: There are too few rows, the output or an input is constant, or inputs are collinear.
    """
    settings = CheckSettings.checked(log=log, seed=seed)
    points, values, log = finite_matrix(x, "x"), real_array(f, "f"), settings.log
    count, width = points.shape
    if values.shape != (count,):
        raise InputError(f"f must have shape ({count},) to match x, not {values.shape}")
    values = finite_matrix(values[:, None], "f")[:, 0]
    if isinstance(names, str) or not isinstance(names, Iterable | None):
        refuse(names, "names", "a list of the inputs' names")
    names = tuple(f"x{k + 1}" for k in range(width)) if names is None else tuple(names)
    if len(names) != width or not width:
        raise InputError(f"x has {width} columns and {len(names)} names; it needs one name for each input")
    require_enough_rows(count, width)
    if is_rounding(np.ptp(values), np.abs(values[0])):
        raise InputError(f"the output is constant ({values[0]:g} in every row), so it has no trend to find")
    if log and values.min() <= 0:
        raise InputError(
            f"log needs a positive output, but {np.sum(values <= 0)} of {count} values are not; "
            f"the smallest is {values.min():g}"
        )

    points, values = _distinct(points, values)
    y = np.log(values) if log else values
    size = np.abs(y).max()  # squares of very large or small outputs would leave the range of doubles
    outputs = np.array([y / size, np.log(y / size)] if not log and y.min() > 0 else [y / size])
    fit = LinearFit.of(points, outputs.T, _spread(points, names))
    leverage, residuals = Leverage(fit, points, names), fit.residuals(points, outputs.T).T
    trend, *in_log = (
        _trend(output, errors, leverage.left_out(errors), width)
        for output, errors in zip(outputs, residuals, strict=True)
    )
    verdict, better_log_r2_loo = trend.verdict, None
    for logged in in_log:
        if logged.verdict == CLEAR and trend.r2_loo < 0.99 and 1 - logged.r2_loo < (1 - trend.r2_loo) / 2:
            better_log_r2_loo = logged.r2_loo
            verdict = CLEAR if trend.verdict == CLEAR else CLEAR + IN_LOG

    slope = fit.slope[:, 0]
    w = slope / (np.linalg.norm(slope) or 1.0)
    r2_loo, ends = trend.r2_loo, design_ends(points)
    lower, upper = leverage.direction_intervals(slope, residuals[0], settings.seed).T
    # The other rows of Saltelli's design would predict each other, and so flatter the fit.
    if ends is not None and len(ends) >= width + 2 and np.ptp(values[ends]):
        own = linear_check(points[ends], values[ends], names, log, settings.seed)
        (lower, upper), r2_loo = own.intervals.T, own.r2_loo
        verdict, better_log_r2_loo = own.verdict, own.better_log_r2_loo
    return LinearCheck(
        names=names,
        w=w,
        intervals=np.column_stack([np.minimum(lower, w), np.maximum(upper, w)]),
        slope=slope * size,
        intercept=float(fit.intercept[0] * size),
        r2=trend.r2,
        r2_loo=r2_loo,
        verdict=verdict,
        log=log,
        better_log_r2_loo=better_log_r2_loo,
        active=points @ w,
        f=values,
    )
