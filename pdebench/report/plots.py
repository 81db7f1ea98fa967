"""The plots of one run. Each draws on the Matplotlib axes that it is given and returns them."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from pdebench.core.arrays import Floats, Integers
from pdebench.core.results import LEADING, Subspace
from pdebench.report.style import BLUE, GREY, literal, log_scale

#: More points than this only hide each other.
SUMMARY_POINTS = 2000
#: With more inputs than this, components are numbered instead of named.
NAMED_COMPONENTS = 25


def plot_intervals(
    ax: Axes,
    values: Floats,
    intervals: Floats,
    label: str | None = None,
    colour: str = BLUE,
    marker: str = "o",
    shift: float = 0.0,
) -> Axes:
    """(k,) values against 1..k, each with its (k, 2) interval, which need not contain it."""
    index = np.arange(1, len(values) + 1) + shift
    low, high = intervals.T
    ax.errorbar(index, (low + high) / 2, np.abs(high - low) / 2, fmt="none", color=colour, capsize=3, lw=1)
    ax.plot(index, values, color=colour, marker=marker, markersize=4, linewidth=0.8, label=label)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set_xlim(0.5, max(len(values), 1) + 0.5)
    return ax


def plot_eigenvalues(
    ax: Axes,
    space: Subspace,
    count: int = LEADING,
    label: str | None = None,
    colour: str = BLUE,
    marker: str = "o",
    shift: float = 0.0,
) -> Axes:
    """The leading eigenvalues with their 95% intervals. Those that are zero are drawn at rounding level."""
    floor = space.eigenvalues[0] * np.finfo(float).eps ** 2
    values, intervals = (np.maximum(part[:count], floor) for part in (space.eigenvalues, space.intervals))
    plot_intervals(ax, values, intervals, label, colour, marker, shift)
    ax.set(xlabel="index k", ylabel="eigenvalue λₖ")
    if values[0] > 0:
        # An interval that reaches zero runs off the bottom, and must not squeeze the eigenvalues together.
        lowest = min(np.asarray(line.get_ydata()).min() for line in ax.lines if line.get_linestyle() == "-")
        bottom, top = max(ax.dataLim.ymin, lowest / 100), ax.dataLim.ymax
        margin = max((top / bottom) ** 0.06, 1.1)
        ax.set_ylim(bottom / margin, top * margin)
        log_scale(ax)
    return ax


def plot_subspace_errors(
    ax: Axes,
    space: Subspace,
    count: int = LEADING,
    label: str | None = None,
    colour: str = BLUE,
    marker: str = "o",
    shift: float = 0.0,
) -> Axes:
    """The estimated error (sine of the largest angle) of the subspaces of dimension 1..count."""
    floor = np.finfo(float).eps
    values, intervals = (
        np.maximum(part[:count], floor) for part in (space.distances, space.distance_intervals)
    )
    plot_intervals(ax, values, intervals, label, colour, marker, shift)
    ax.set(xlabel="subspace dimension", ylabel="subspace error")
    return log_scale(ax) if len(values) else ax


def plot_components(
    ax: Axes, vector: Floats, names: Sequence[str] | None = None, label: str = "component of w₁"
) -> Axes:
    """An (m,) vector by component: named bars if there are few, and numbered stems otherwise."""
    index = np.arange(1, len(vector) + 1)
    if names is not None and len(vector) <= NAMED_COMPONENTS:
        ax.barh(index, vector, color=BLUE, height=0.7)
        ax.axvline(0, color=GREY, linewidth=0.6)
        labels = [literal(textwrap.fill(name, 20, max_lines=2, placeholder="…")) for name in names]
        ax.set_yticks(index, labels, fontsize=9 if len(vector) <= 14 else 7)
        ax.set(xlabel=literal(label), ylabel="input", ylim=(len(vector) + 0.6, 0.4))
    else:
        ax.axhline(0, color=GREY, linewidth=0.6)
        ax.vlines(index, 0, vector, color=BLUE, linewidth=0.8)
        ax.plot(index, vector, "o", color=BLUE, markersize=2.5)
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        ax.set(xlabel="input number", ylabel=literal(label))
    return ax


def plot_summary(
    ax: Axes,
    active: Floats,
    f: Floats,
    xlabel: str = "w₁ᵀx",
    ylabel: str = "f",
    log: bool | None = None,
    colour: str = BLUE,
) -> Axes:
    """(n,) outputs against an (n,) active variable. Labels are literal text.

    By default the axis of f is logarithmic if f is positive and spans more than three decades.
    """
    step = -(-len(f) // SUMMARY_POINTS)
    size, alpha = (2.5, 0.5) if len(f) > 200 else (4, 0.8)
    ax.plot(active[::step], f[::step], "o", color=colour, markersize=size, markeredgewidth=0, alpha=alpha)
    ax.set(xlabel=literal(xlabel), ylabel=literal(ylabel))
    if log is None:
        log = bool(0 < f.min() < f.max() / 1e3)
    return log_scale(ax) if log else ax


def plot_field(
    ax: Axes, points: Floats, cells: Integers, values: Floats, label: str, signed: bool = False
) -> Axes:
    """A field on a triangle mesh: (n, 2) points, (c, 3) cells, and (c,) cell or (n,) vertex values.

    A `signed` field that takes both signs gets a diverging colour map, centred on zero.
    """
    reach = float(np.abs(values).max())
    diverges = signed and values.min() < 0 < values.max()
    colours = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach} if diverges else {"cmap": "viridis"}
    if len(values) == len(cells):
        # Each cell gets its own vertices, because flat shading builds a Python object for every cell.
        points, values = points[cells.ravel()], values.repeat(3)
        cells = np.arange(cells.size).reshape(-1, 3)
    # Rasterised, since a PDF that holds every triangle is slow to write and to open.
    drawn = ax.tripcolor(*points.T, cells, values, shading="gouraud", rasterized=True, **colours)  # type: ignore[call-overload]
    bar = ax.figure.colorbar(drawn, ax=ax, label=literal(label), shrink=0.9)
    bar.ax.tick_params(labelsize=9)
    ax.margins(0)
    ax.locator_params(nbins=4)
    ax.set(xlabel="s₁", ylabel="s₂", aspect="equal")
    return ax
