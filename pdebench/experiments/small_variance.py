"""The law λ₁/λ₂ → κ/σ² for small σ², and how far estimates follow it. See docs/small-variance.md."""

from dataclasses import dataclass

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.model import Model
from pdebench.core.samples import rows_per_chunk, spans

#: Central differences of an exact gradient err by about STEP², and by rounding error over STEP.
STEP = 1e-3
#: The law holds where λ₁/λ₂ is within this share of it.
LAW_TOLERANCE = 0.1


def small_variance_constant(model: Model) -> float | None:
    """κ = |g|² / λ_max(P H² P) from 2m + 1 gradients of `model`, whose variance must be 1.

    None if there is no such law, because g or P H vanishes.
    """
    m = len(model.inputs)
    gradient = model.evaluate(np.zeros((1, m)))[1][0]
    hessian = np.empty((m, m))
    for start, stop in spans(m, rows_per_chunk(m)):
        steps = STEP * np.eye(stop - start, m, start)
        hessian[start:stop] = (model.evaluate(steps)[1] - model.evaluate(-steps)[1]) / (2 * STEP)
    slope = np.linalg.norm(gradient)
    if slope <= 1e-8 * np.linalg.norm(hessian):
        return None
    direction = gradient / slope
    across = np.linalg.norm(hessian - np.outer(direction, direction @ hessian), 2)
    return float((slope / across) ** 2) if across > 1e-8 * slope else None


@dataclass(frozen=True)
class PowerLaw:
    """The least-squares line through log(λ₁/λ₂) against log σ²."""

    slope: float
    #: The line's value at σ² = 1
    scale: float
    #: The largest factor between a fitted point and the line
    misfit: float


def fit_power_law(variances: Floats, ratios: Floats) -> PowerLaw | None:
    """None if there are too few points for a line."""
    if len(variances) < 2:
        return None
    slope, intercept = np.polyfit(np.log(variances), np.log(ratios), 1)
    residuals = np.log(ratios) - intercept - slope * np.log(variances)
    return PowerLaw(float(slope), float(np.exp(intercept)), float(np.exp(np.abs(residuals).max())))


@dataclass(frozen=True)
class GapCurve:
    """λ₁/λ₂ at one length, over n rising variances."""

    variances: Floats  # (n,)
    ratios: Floats  # (n,)
    intervals: Floats  # (n, 2)
    reliable: np.ndarray  # (n,) of bool
    kappa: float | None

    @property
    def fit(self) -> PowerLaw | None:
        """The line through the reliable points."""
        return fit_power_law(self.variances[self.reliable], self.ratios[self.reliable])

    @property
    def over_law(self) -> Floats:
        """(n,) each ratio divided by κ/σ²; NaN if there is no law."""
        return self.ratios * self.variances / (self.kappa or np.nan)

    @property
    def holding(self) -> int:
        """How many points, counted from the smallest variance, follow the law."""
        return int(np.cumprod(np.abs(self.over_law - 1) <= LAW_TOLERANCE).sum())

    @property
    def holds_up_to(self) -> float | None:
        return float(self.variances[self.holding - 1]) if self.holding else None
