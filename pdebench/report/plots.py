"""The plots of one run. Each draws on the Matplotlib axes that it is given and returns them."""

import numbers
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.markers import MarkerStyle
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from pdebench.core.arguments import refuse, require_bool, require_kind
from pdebench.core.arrays import Floats
from pdebench.core.results import LEADING, Subspace
from pdebench.report.labels import finished, wrapped
from pdebench.report.plot_arguments import checked_field, plotted, require_axes, require_colour
from pdebench.report.style import BLUE, GREY, literal, log_scale

#: More points than this only hide each other.
SUMMARY_POINTS = 2000
#: With more inputs than this, components are numbered instead of named.
NAMED_COMPONENTS = 25


def _plot_intervals(
    ax: Axes,
    values: Floats,
    intervals: Floats,
    label: str | None,
    colour: str,
    marker: str,
    shift: float,
) -> Axes:
    """(k,) values against 1..k, each with its (k, 2) interval, which need not contain it."""
    require_axes(ax)
    require_colour(colour)
    require_kind(shift, numbers.Real, "shift", "a number")
    try:
        MarkerStyle(marker)
    except (TypeError, ValueError):
        refuse(marker, "marker", "a Matplotlib marker, such as 'o'")
    index = np.arange(1, len(values) + 1) + shift
    low, high = intervals.T
    ax.errorbar(index, (low + high) / 2, np.abs(high - low) / 2, fmt="none", color=colour, capsize=3, lw=1)
    ax.plot(index, values, color=colour, marker=marker, markersize=4, linewidth=0.8, label=label)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set_xlim(0.5, max(len(values), 1) + 0.5)
    return ax


def _require_leading(space: Subspace, count: int) -> None:
    require_kind(space, Subspace, "space", "a Subspace, such as run.space")
    if not isinstance(count, numbers.Integral) or count < 1:
        refuse(count, "count", "a whole number of at least 1")


def plot_eigenvalues(
    ax: Axes,
    space: Subspace,
    count: int = LEADING,
    label: str | None = None,
    colour: str = BLUE,
    marker: str = "o",
    shift: float = 0.0,
) -> Axes:
    """The leading eigenvalues with their 95% intervals. Those that are zero are drawn at rounding level.

    Args:
        ax: The axes to draw on, which are returned.
        space: A run's `space`, or the result of `active_subspace`.
        count: How many eigenvalues to show, at most.
        label: The name of this series in a legend.
        colour: A Matplotlib colour.
        marker: A Matplotlib marker.
        shift: Moves the series sideways by this share of a step, so that two do not hide each other.
    """
    _require_leading(space, count)
    floor = space.eigenvalues[0] * np.finfo(float).eps ** 2
    values, intervals = (np.maximum(part[:count], floor) for part in (space.eigenvalues, space.intervals))
    _plot_intervals(ax, values, intervals, label, colour, marker, shift)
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
    """The estimated error (sine of the largest angle) of the subspaces of dimension 1..count.

    Args:
        ax: The axes to draw on, which are returned.
        space: A run's `space`, or the result of `active_subspace`.
        count: How many dimensions to show, at most.
        label: The name of this series in a legend.
        colour: A Matplotlib colour.
        marker: A Matplotlib marker.
        shift: Moves the series sideways by this share of a step, so that two do not hide each other.
    """
    _require_leading(space, count)
    floor = np.finfo(float).eps
    values, intervals = (
        np.maximum(part[:count], floor) for part in (space.distances, space.distance_intervals)
    )
    _plot_intervals(ax, values, intervals, label, colour, marker, shift)
    ax.set(xlabel="subspace dimension", ylabel="subspace error")
    return log_scale(ax) if len(values) else ax


def plot_components(
    ax: Axes, vector: ArrayLike, names: Sequence[str] | None = None, label: str = "component of w₁"
) -> Axes:
    """A vector by component: named bars if there are few, and numbered stems otherwise.

    Args:
        ax: The axes to draw on, which are returned.
        vector: (m,) components, such as those of an eigenvector.
        names: The m inputs' names, as in `run.inputs.names`. Without them the components are numbered.
        label: What the components are, as literal text.
    """
    require_axes(ax)
    vector = plotted(vector, "vector", "m")
    if names is not None and np.shape(np.asarray(names, dtype=object)) != vector.shape:
        refuse(names, "names", f"a list of {len(vector):,} names, one for each component")
    index = np.arange(1, len(vector) + 1)
    if names is not None and len(vector) <= NAMED_COMPONENTS:
        ax.barh(index, vector, color=BLUE, height=0.7)
        ax.axvline(0, color=GREY, linewidth=0.6)
        labels = [wrapped(str(name)) for name in names]
        ax.set_yticks(index, labels, fontsize=9 if len(vector) <= 14 else 7)
        ax.set(xlabel=literal(label), ylabel="input", ylim=(len(vector) + 0.6, 0.4))
    else:
        ax.axhline(0, color=GREY, linewidth=0.6)
        ax.vlines(index, 0, vector, color=BLUE, linewidth=0.8)
        ax.plot(index, vector, "o", color=BLUE, markersize=2.5)
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        ax.set(xlabel="input number", ylabel=literal(label))
    return finished(ax, None if names is None else {"input": list(map(str, names))})


def plot_summary(
    ax: Axes,
    active: ArrayLike,
    f: ArrayLike,
    xlabel: str = "w₁ᵀx",
    ylabel: str = "f",
    log: bool | None = None,
    colour: str = BLUE,
) -> Axes:
    """Outputs against an active variable. Of very many points, an even selection is drawn.

    Args:
        ax: The axes to draw on, which are returned.
        active: (n,) values of the active variable, such as `rows.x @ w` for `rows = run.typical()`.
        f: (n,) outputs.
        xlabel: Literal text under the horizontal axis.
        ylabel: Literal text beside the vertical axis.
        log: Whether the axis of f is logarithmic. By default it is if f is positive and spans more than
            three decades.
        colour: A Matplotlib colour.
    """
    require_axes(ax)
    require_colour(colour)
    active = plotted(active, "active", "n")
    f = plotted(f, "f", len(active))
    if log is not None:
        require_bool(log, "log")
    step = -(-len(f) // SUMMARY_POINTS)
    size, alpha = (2.5, 0.5) if len(f) > 200 else (4, 0.8)
    ax.plot(active[::step], f[::step], "o", color=colour, markersize=size, markeredgewidth=0, alpha=alpha)
    ax.set(xlabel=literal(xlabel), ylabel=literal(ylabel))
    if log is None:
        log = bool(0 < f.min() < f.max() / 1e3)
    return finished(log_scale(ax) if log else ax)


def plot_field(
    ax: Axes, points: ArrayLike, cells: ArrayLike, values: ArrayLike, label: str, signed: bool = False
) -> Axes:
    """A field on a triangle mesh, with a colour bar.

    Args:
        ax: The axes to draw on, which are returned.
        points: (v, 2) coordinates of the vertices, as in `Fields.points` or `Picture.points`.
        cells: (c, 3) numbers of each triangle's vertices, from 0.
        values: (c,) values on the cells, or (v,) on the vertices.
        label: Literal text beside the colour bar.
        signed: Give a field that takes both signs a diverging colour map, centred on zero.
    """
    require_axes(ax)
    require_bool(signed, "signed")
    points, cells, values = checked_field(points, cells, values)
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
    return finished(ax)
