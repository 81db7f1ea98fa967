"""Plots that set a run's outputs side by side."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from pdebench.core.arrays import Floats
from pdebench.core.results import LEADING, ZERO
from pdebench.core.run import Run
from pdebench.report.labels import room_for, shortened
from pdebench.report.plots import NAMED_COMPONENTS
from pdebench.report.style import BLUE, COLOURS, MARKERS, SKY, literal, log_scale

#: No more outputs than this get a panel each, or a line in a legend.
PANELS = 12
#: The points in each such panel
PANEL_POINTS = 500
#: A map of colours has at most so many cells each way, since finer ones would fall between its pixels.
_MOST_CELLS = 150


def which_panels(count: int) -> str:
    return "Each output" if count <= PANELS else f"Each of the first {PANELS} outputs"


def plot_spectra(ax: Axes, outputs: Mapping[str, Run]) -> Axes:
    """Each output's leading eigenvalues over its variance, as it enters the joint C."""
    values = np.array([run.space.eigenvalues[:LEADING] / run.std / run.std for run in outputs.values()])
    values = np.where(values > ZERO * values[:, :1], values, np.nan)
    index = np.arange(1, values.shape[1] + 1)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="index k", ylabel="λₖ / variance", xlim=(0.5, len(index) + 0.5))
    if len(outputs) > PANELS:
        # Two artists for all, since one for each output is slow. The fainter they are, the more can be seen.
        alpha = np.clip(30 / len(outputs), 0.03, 0.3)
        points = np.stack(np.broadcast_arrays(index, values), axis=-1)
        curves = LineCollection(list(points), colors=BLUE, linewidths=0.8, alpha=alpha, rasterized=True)
        ax.add_collection(curves, autolim=False)
        ax.plot(*points.reshape(-1, 2).T, ".", color=BLUE, ms=4, alpha=0.3, rasterized=True)
    else:
        lines = ax.plot(index, values.T, ms=4, lw=0.8)
        for k, line in enumerate(lines):
            line.set(marker=MARKERS[k % len(MARKERS)], linestyle="--" if k >= len(COLOURS) else "-")
        ax.figure.set_figwidth(5.2)  # type: ignore[union-attr]
        # Labels are passed outright, or Matplotlib would drop one that starts with an underscore.
        labels = [literal(shortened(name)) for name in outputs]
        ax.figure.legend(lines, labels, loc="outside right upper", fontsize=8, frameon=False)
    return log_scale(ax)


def plot_directions(
    ax: Axes, vectors: Floats, outputs: Sequence[str], inputs: Sequence[str], label: str
) -> Axes:
    """(q, m) a unit vector for each output, as colours. An output that has none has a row of NaN."""
    extent = (0.5, len(inputs) + 0.5, len(outputs) + 0.5, 0.5)
    reach = np.nanmax(np.abs(vectors))
    if max(vectors.shape) > _MOST_CELLS:
        vectors, label = _largest_of_blocks(_largest_of_blocks(vectors).T).T, f"largest {label} in each cell"
    image = ax.imshow(
        vectors, cmap="RdBu_r", vmin=-reach, vmax=reach, aspect="auto", interpolation="nearest", extent=extent
    )
    ax.figure.colorbar(image, ax=ax, label=label).ax.tick_params(labelsize=9)
    ax.figure.set_size_inches(5.6, 3.6 if len(outputs) > 4 else 2.9)  # type: ignore[union-attr]
    _name_ticks(ax.xaxis, inputs, "input", rotation=90 * (sum(map(room_for, inputs)) > 30))
    _name_ticks(ax.yaxis, outputs, "output", rotation=0)
    return ax


def _largest_of_blocks(rows: Floats) -> Floats:
    """Neighbouring rows merged, into the entries of largest magnitude."""
    starts = np.linspace(0, len(rows), min(len(rows), _MOST_CELLS), endpoint=False).round().astype(int)
    low, high = np.fmin.reduceat(rows, starts), np.fmax.reduceat(rows, starts)
    return np.where(high >= -low, high, low)


def _name_ticks(axis: Axis, names: Sequence[str], kind: str, rotation: float) -> None:
    if len(names) > NAMED_COMPONENTS:
        axis.set_major_locator(MaxNLocator(6, integer=True))
        axis.set_label_text(f"{kind} number")
        return
    labels = [literal(shortened(name, 20)) for name in names]
    axis.set_ticks(range(1, len(names) + 1), labels, fontsize=9 if len(names) <= 14 else 7, rotation=rotation)
    axis.set_label_text(kind)


def plot_moments(ax: Axes, mean: Floats, std: Floats) -> Axes:
    """(q,) means and standard deviations. Many outputs are mostly of one kind, with one unit."""
    index = np.arange(1, len(mean) + 1)
    ax.vlines(index, mean - std, mean + std, color=SKY, linewidth=0.8)
    ax.plot(index, mean, "o", color=BLUE, markersize=2.5)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.set(xlabel="output number", ylabel="mean ± standard deviation")
    return ax
