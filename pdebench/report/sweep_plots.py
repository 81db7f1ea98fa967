"""Plots that compare runs. Each draws on the Matplotlib axes that it is given and returns them."""

import numpy as np
from matplotlib.axes import Axes

from pdebench.core.arrays import Floats
from pdebench.report.style import BLUE, GREY, SKY, VERMILION, log_scale, subscript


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
