"""λ₁/λ₂ beside the small-variance law. Each plot draws on the axes that it is given and returns them."""

from matplotlib.axes import Axes

from pdebench.experiments.small_variance import LAW_TOLERANCE, GapCurve
from pdebench.report.style import VERMILION, legend
from pdebench.report.sweep_plots import plot_against_variance, plot_power_law


def plot_gap(ax: Axes, curve: GapCurve) -> Axes:
    """λ₁/λ₂ against σ², with its fitted line and the law κ/σ²."""
    variances = curve.variances
    if fit := curve.fit:
        label = f"fit, slope {fit.slope:.2f}".replace("-", "−")
        plot_power_law(ax, variances[curve.reliable], fit.scale, fit.slope, label)
    if curve.kappa:
        plot_power_law(ax, variances, curve.kappa, -1, f"κ/σ², κ = {curve.kappa:.5g}", VERMILION, "--")
    plot_against_variance(ax, variances, curve.ratios, curve.intervals, curve.reliable, "estimate")
    ax.set_ylabel("λ₁/λ₂")
    return legend(ax)


def plot_departure(ax: Axes, curve: GapCurve) -> Axes:
    """λ₁/λ₂ divided by the law, and the band in which the law is said to hold."""
    band = ax.axhspan(1 - LAW_TOLERANCE, 1 + LAW_TOLERANCE, color="0.9", label=f"within {LAW_TOLERANCE:.0%}")
    ax.axhline(1, color=VERMILION, linestyle="--", linewidth=1.2)
    intervals = curve.intervals * (curve.over_law / curve.ratios)[:, None]
    plot_against_variance(ax, curve.variances, curve.over_law, intervals, curve.reliable, "estimate")
    ax.set_ylabel("λ₁/λ₂ divided by κ/σ²")
    return legend(ax, handles=[band])
