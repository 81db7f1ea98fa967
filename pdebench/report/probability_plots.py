"""The figures of a probability."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pdebench.core.arrays import Floats
from pdebench.core.probability_result import DRAWN_REGIONS, FailingField, Probability
from pdebench.report.plots import NAMED_COMPONENTS, plot_components, plot_field
from pdebench.report.style import (
    BLUE,
    GREY,
    PANELS_ACROSS,
    VERMILION,
    fit_height,
    legend,
    literal,
    log_scale,
    new_figure,
    new_panels,
)
from pdebench.sampling.axes import principal_axes
from pdebench.sampling.points import to_gaussian

_MAPPED_POINTS = 1500


def _panels(result: Probability, count: int) -> tuple[Figure, list[Axes]]:
    """One for each of the first regions, under its number and share."""
    figure, axes = new_panels(count)
    for number, (ax, region) in enumerate(zip(axes, result.regions, strict=False), 1):
        ax.set_title(f"region {number}: {region.share:.0%} of the probability", fontsize=9)
    return figure, axes


def fields_figure(result: Probability, field: FailingField) -> Figure:
    figure, axes = _panels(result, len(field.values))
    for ax, values in zip(axes, field.values, strict=True):
        plot_field(ax, field.points, field.cells, values, field.name, signed=True)
    fit_height(figure, field.points, -(-len(axes) // PANELS_ACROSS))
    return figure


def scores_figure(result: Probability) -> Figure:
    figure, axes = _panels(result, min(len(result.regions), DRAWN_REGIONS))
    for ax, region in zip(axes, result.regions, strict=False):
        plot_components(ax, region.scores, result.inputs.names, "standard normal score")
    scores = np.array([region.scores for region in result.regions[:DRAWN_REGIONS]])
    reach = 1.1 * max(np.abs(scores).max(), 1)
    for ax in axes:
        (ax.set_xlim if len(result.inputs) <= NAMED_COMPONENTS else ax.set_ylim)(-reach, reach)
    return figure


def map_figure(result: Probability) -> Figure:
    """The failing points and the design points, in the plane that shows most of them."""
    rows, tops = result.failures, np.array([region.scores for region in result.regions])
    # Thinned by weight, so that their density is that of the inputs given failure
    ends = np.cumsum(rows.weights)
    chosen = np.unique(np.searchsorted(ends, (np.arange(_MAPPED_POINTS) + 0.5) / _MAPPED_POINTS * ends[-1]))
    z = to_gaussian(rows.x[chosen], result.inputs.bounded)
    axes, labels = _plane(result, tops, z)
    figure, ax = new_figure()
    sizes = np.clip(6 * rows.weights[chosen] / np.median(rows.weights[chosen]), 1, 20)
    ax.scatter(*(z @ axes).T, sizes, BLUE, alpha=0.4, linewidths=0, label="failing points")
    ax.plot(*(tops[:64] @ axes).T, "D", color=VERMILION, markersize=4, label="most likely")
    ax.plot(0, 0, "+", color=GREY, label="medians")
    for number, place in enumerate(tops[:DRAWN_REGIONS] @ axes * 0.8, 1 if len(tops) > 1 else 0):
        ax.text(*place, str(number or ""), color=VERMILION, fontsize=8, ha="center", va="center")
    ax.set(xlabel=labels[0], ylabel=labels[1])
    ax.set_aspect("equal", "datalim")
    legend(ax, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, columnspacing=0.6, handletextpad=0.1)
    return figure


def _plane(result: Probability, tops: Floats, z: Floats) -> tuple[Floats, list[str]]:
    if len(result.inputs) == 2:
        return np.eye(2), [f"score of {literal(name)}" for name in result.inputs.names]
    # The design points come first, and the spread of the points decides the rest.
    axes = np.linalg.qr(np.column_stack([tops[0], principal_axes(np.vstack([100 * tops[:2], z]), 2, 0)]))[0]
    axes = axes[:, :2] * np.where(tops[0] @ axes[:, :2] < 0, -1, 1)
    return axes, ["score toward region 1", "score across that"]


def history_figure(result: Probability) -> Figure:
    evaluations, estimates, low, high = result.history[result.history[:, 1] > 0].T
    figure, ax = new_figure()
    ax.errorbar(evaluations, estimates, [estimates - low, high - estimates], fmt="o", color=BLUE, capsize=3)
    ax.axhline(result.estimate, color=GREY, linewidth=0.6)
    ax.set(xlabel="evaluations", ylabel="probability", xlim=(0, 1.1 * evaluations.max()))
    if high.max() > 10 * low.min():
        log_scale(ax)
    return figure
