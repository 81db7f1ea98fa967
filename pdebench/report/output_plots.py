"""Plots that set a run's outputs side by side."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pdebench.core.arrays import Floats
from pdebench.core.results import LEADING, ZERO
from pdebench.core.run import Run
from pdebench.report.labels import room_for, shortened
from pdebench.report.plots import NAMED_COMPONENTS
from pdebench.report.style import BLUE, COLOURS, MARKERS, literal, log_scale, new_figure

#: No more outputs than this get a panel each, or a line in a legend.
PANELS = 12
#: The points in each such panel
PANEL_POINTS = 500
_ACROSS = 3


def panels(count: int) -> tuple[Figure, Iterator[Axes]]:
    """A figure with a panel for each of the first outputs."""
    count = min(count, PANELS)
    columns = 2 if count == 4 else min(count, _ACROSS)
    figure, _ = new_figure(-(-count // columns), columns)
    for ax in figure.axes[count:]:
        ax.remove()
    return figure, iter(figure.axes)


def which_panels(count: int) -> str:
    return "Each output" if count <= PANELS else f"Each of the first {PANELS} outputs"


def plot_spectra(ax: Axes, outputs: Mapping[str, Run]) -> Axes:
    """Each output's leading eigenvalues over its variance, as it enters the joint C."""
    lines, named = [], len(outputs) <= PANELS
    for k, run in enumerate(outputs.values()):
        values = run.space.eigenvalues[:LEADING] / run.std / run.std
        values = np.where(values > ZERO * values[0], values, np.nan)
        dashes = "--" if k >= len(COLOURS) else "-"
        style = (
            {"marker": MARKERS[k % len(MARKERS)], "ls": dashes} if named else {"color": BLUE, "alpha": 0.3}
        )
        lines += ax.plot(np.arange(1, len(values) + 1), values, **{"marker": "."} | style, ms=4, lw=0.8)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="index k", ylabel="λₖ / variance", xlim=(0.5, len(values) + 0.5))
    if named:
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
    image = ax.imshow(
        vectors, cmap="RdBu_r", vmin=-reach, vmax=reach, aspect="auto", interpolation="nearest", extent=extent
    )
    ax.figure.colorbar(image, ax=ax, label=label).ax.tick_params(labelsize=9)
    ax.figure.set_size_inches(5.6, 3.6 if len(outputs) > 4 else 2.9)  # type: ignore[union-attr]
    _name_ticks(ax.xaxis, inputs, "input", rotation=90 * (sum(map(room_for, inputs)) > 30))
    _name_ticks(ax.yaxis, outputs, "output", rotation=0)
    return ax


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
    ax.vlines(index, mean - std, mean + std, color=BLUE, linewidth=0.8, alpha=0.5)
    ax.plot(index, mean, "o", color=BLUE, markersize=2.5)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.set(xlabel="output number", ylabel="mean ± standard deviation")
    return ax
