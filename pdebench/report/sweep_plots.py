"""Plots that compare runs. Each draws on the Matplotlib axes that it is given and returns them."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from pdebench.core.arguments import refuse
from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError
from pdebench.report.plot_arguments import require_axes
from pdebench.report.style import BLUE, GREY, SKY, VERMILION, legend, log_scale, subscript

if TYPE_CHECKING:
    from pdebench.experiments.small_variance import GapCurve


def plot_gap(ax: Axes, curve: "GapCurve") -> Axes:
    """λ₁/λ₂ against σ², with its fitted line and the law κ/σ².

    Args:
        ax: The axes to draw on, which are returned.
        curve: One length of a sweep, from `Sweep.curve`.
    """
    _require_curve(ax, curve)
    variances = curve.variances
    if fit := curve.fit:
        label = f"fit, slope {fit.slope:.2f}".replace("-", "−")
        plot_power_law(ax, variances[curve.reliable], fit.scale, fit.slope, label)
    if curve.kappa:
        plot_power_law(ax, variances, curve.kappa, -1, f"κ/σ², κ = {curve.kappa:.5g}", VERMILION, "--")
    plot_against_variance(ax, variances, curve.ratios, curve.intervals, curve.reliable, "estimate")
    ax.set_ylabel("λ₁/λ₂")
    return legend(ax)


def plot_departure(ax: Axes, curve: "GapCurve") -> Axes:
    """λ₁/λ₂ divided by the law, and the band in which the law is said to hold.

    Args:
        ax: The axes to draw on, which are returned.
        curve: One length of a sweep over several variances, from `Sweep.curve`.
    """
    _require_curve(ax, curve)
    if not curve.kappa:
        raise InputError("curve has no κ to divide by: its sweep has one variance, or there is no law")
    reach = curve.tolerance
    band = ax.axhspan(1 - reach, 1 + reach, color="0.9", label=f"within {reach:.0%}")
    ax.axhline(1, color=VERMILION, linestyle="--", linewidth=1.2)
    intervals = curve.intervals * (curve.over_law / curve.ratios)[:, None]
    plot_against_variance(ax, curve.variances, curve.over_law, intervals, curve.reliable, "estimate")
    ax.set_ylabel("λ₁/λ₂ divided by κ/σ²")
    return legend(ax, handles=[band], loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0)


def _require_curve(ax: Axes, curve: "GapCurve") -> None:
    require_axes(ax)
    if not hasattr(curve, "over_law"):  # its class is in experiments, which imports this package
        refuse(curve, "curve", "a GapCurve, from a sweep's curve(length)")
    if not len(curve.ratios):
        raise InputError("curve is empty, because none of its cases has a second eigenvalue")


def plot_against_variance(
    ax: Axes,
    variances: Floats,
    values: Floats,
    intervals: Floats,
    reliable: np.ndarray,
    label: str,
    colour: str = BLUE,
    marker: str = "o",
) -> Axes:
    """(n,) positive values with (n, 2) intervals on log axes. Those not `reliable` get open markers."""
    # An interval that reaches zero or infinity is cut off, so that the values stay apart.
    low, high = np.clip(intervals, values.min() / 10, values.max() * 10).T
    ax.vlines(variances, low, high, color=colour, linewidth=1)
    for chosen, face, name in ((reliable, colour, label), (~reliable, "white", f"{label}, unreliable")):
        if chosen.any():
            ax.plot(
                variances[chosen], values[chosen], marker, color=colour, mfc=face, ms=5, label=name, zorder=3
            )
    log_scale(log_scale(ax, "x"), "y")
    ax.set_xlabel("variance σ²")
    return ax


def plot_power_law(
    ax: Axes, variances: Floats, scale: float, slope: float, label: str, colour: str = GREY, style: str = "-"
) -> Axes:
    """The line scale × (σ²)^slope across `variances`, for log axes."""
    ends = np.array([variances.min(), variances.max()])
    ax.plot(ends, scale * ends**slope, style, color=colour, linewidth=1.2, label=label)
    return ax


def plot_spread(
    ax: Axes, repeated: Floats, converged: Floats, published: Floats, label: str = "converged"
) -> Axes:
    """The ratios λ₂/λ₁, λ₃/λ₁, … of (repeats, k) small runs, beside (k,) converged and published ones."""
    index = np.arange(repeated.shape[1])
    across = index + np.linspace(-0.2, 0.2, len(repeated))[:, None]
    ax.plot(across.ravel(), repeated.ravel(), ".", color=SKY, markersize=3, label="repeated runs")
    ax.hlines(converged, index - 0.32, index + 0.32, color="black", linewidth=1.2, label=label, zorder=3)
    ax.plot(index, published, "D", color=VERMILION, markersize=5, label="published", zorder=4)
    ax.set_xticks(index, [f"λ{subscript(k + 2)}/λ₁" for k in range(len(index))])
    ax.set(xlabel="pair of eigenvalues", ylabel="eigenvalue ratio")
    return log_scale(ax)
