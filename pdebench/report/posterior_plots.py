"""The figures of a posterior."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.special import ndtr, ndtri

from pdebench.core.arrays import Floats
from pdebench.core.inputs import Inputs
from pdebench.estimators.posterior_fields import PosteriorField
from pdebench.estimators.posterior_result import Posterior
from pdebench.report.labels import room_for, shortened, wrapped
from pdebench.report.plots import NAMED_COMPONENTS, plot_components, plot_field
from pdebench.report.style import (
    BLUE,
    COLOURS,
    GREY,
    VERMILION,
    fit_height,
    legend,
    log_scale,
    new_figure,
    new_panels,
)

_PALE = "#DDDDDD"
_TRACED_CHAINS, _TRACED_DRAWS = 3, 250
#: Values that span more than this factor are drawn by their logarithm.
_WIDE_RANGE = 100
_LETTERS_ACROSS = 36
#: The spectrum is drawn down to this, far below what informs.
_LEAST_EIGENVALUE = 1e-4


def _along(ax: Axes, names: Sequence[str], kind: str) -> Floats:
    """Label the horizontal axis with a few names, or with numbers, and give their places."""
    places = np.arange(1.0, len(names) + 1)
    if len(names) <= NAMED_COMPONENTS:
        ax.set_xticks(places, list(map(wrapped, names)), fontsize=8)
        if len(names) * max(map(room_for, names)) > _LETTERS_ACROSS:
            for label in ax.get_xticklabels():
                label.set(rotation=45, ha="right", rotation_mode="anchor")
    else:
        ax.xaxis.set_major_locator(MaxNLocator(8, integer=True))
        ax.set_xlabel(f"{kind} number")
    margin = max(0.6, len(names) / 100)
    ax.set_xlim(1 - margin, len(names) + margin)
    return places


def _legend_above(ax: Axes) -> None:
    legend(ax, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0.2, columnspacing=1)


def _marker_size(count: int) -> float:
    return 4 if count <= NAMED_COMPONENTS else 2.5 if count <= 200 else 1.2


def intervals_figure(posterior: Posterior) -> Figure:
    """Every input on one scale, that of its prior."""
    inputs = posterior.inputs
    figure, ax = new_figure()
    figure.set_figwidth(figure.get_figwidth() * (1 if len(inputs) <= 6 else 2 if len(inputs) <= 100 else 3))
    places = _along(ax, inputs.names, "input")
    reach = np.where(inputs.bounded, 0.95, ndtri(0.975)).repeat(2)
    edges = (places[:, None] + [-0.5, 0.5]).ravel()
    ax.fill_between(edges, -reach, reach, color=_PALE, linewidth=0, label="prior")
    low, high = inputs.to_normalised(posterior.intervals.T)
    size = _marker_size(len(inputs))
    ax.vlines(places, low, high, color=BLUE, linewidth=size / 2.5, label="posterior")
    centres = inputs.to_normalised(np.median(posterior.draws, axis=(0, 1)))
    ax.plot(places, centres, "o", color=VERMILION, markersize=size, markeredgewidth=0, label="median")
    ax.set_ylabel("normalised units")
    _legend_above(ax)
    return figure


def marginals_figure(posterior: Posterior, shown: Sequence[int]) -> Figure:
    figure, axes = new_panels(len(shown))
    inputs, names = list(posterior.inputs), posterior.inputs.names
    for ax, k in zip(axes, shown, strict=True):
        _plot_marginal(ax, Inputs([inputs[k]]), posterior.draws[:, :, k].reshape(-1, 1))
        ax.axvline(posterior.mean[k], color=VERMILION, linewidth=1.2, label="mean")
        ax.set(xlabel=wrapped(names[k], 36), ylabel="density", yticks=[])
    _legend_above(axes[0])
    return figure


def _plot_marginal(ax: Axes, one: Inputs, draws: Floats) -> None:
    """The bins are even along the axis, which is logarithmic if the prior is."""
    z = one.to_normalised(draws)[:, 0]
    low, high = np.quantile(z, [0.0005, 0.9995])
    # Chains that never moved must still give bins of some width.
    margin = max(0.1 * (high - low), 1e-9 * (1 + abs(low)))
    limit = 1 if one.bounded[0] else np.inf
    edges = np.linspace(max(low - margin, -limit), min(high + margin, limit), 41)
    physical = one.to_physical(edges[:, None])[:, 0]
    if one.transformed[0]:
        edges = physical = np.linspace(physical[0], physical[-1], len(edges))
        chances = ndtr(one.to_normalised(edges[:, None])[:, 0])
        z, prior = draws[:, 0], np.gradient(chances) / (edges[1] - edges[0])  # finite at a bound too
    else:
        prior = np.full_like(edges, 0.5) if one.bounded[0] else np.exp(-(edges**2) / 2) / np.sqrt(2 * np.pi)
    density = np.histogram(z, edges)[0] / (len(z) * np.diff(edges))
    ax.stairs(density, physical, fill=True, color=BLUE, alpha=0.6, label="posterior")
    ax.plot(physical, prior, color=GREY, linestyle="--", linewidth=1, label="prior")
    ax.locator_params(axis="x", nbins=4)
    if one.logarithmic[0]:
        ax.set_xlim(physical[0], physical[-1])
        log_scale(ax, "x")


def field_figure(name: str, field: PosteriorField) -> Figure:
    figure, axes = new_figure(1, 3)
    name, both = shortened(name, 28), np.r_[field.mean, field.most_probable]
    panels = [
        ("mean", field.mean, both),
        ("standard deviation", field.std, field.std),
        ("most probable", field.most_probable, both),
    ]
    for ax, (title, values, on_its_scale) in zip(axes, panels, strict=True):
        low, high, label = on_its_scale.min(), on_its_scale.max(), name
        if 0 < _WIDE_RANGE * low < high:
            values, low, high, label = np.log10(values), np.log10(low), np.log10(high), f"{name}, log₁₀"
        plot_field(ax, field.points, field.cells, values, label)
        if low < high:
            ax.collections[0].set_clim(low, high)
        ax.set_title(title, fontsize=10)
    fit_height(figure, field.points, 1)
    return figure


def fit_figure(posterior: Posterior) -> Figure:
    measured = np.flatnonzero(np.isfinite(posterior.data))
    data, noise = posterior.data[measured], posterior.noise[measured]
    mean, std = posterior.output_mean[measured], posterior.output_std[measured]
    figure, (left, right) = new_figure(1, 2)
    size = _marker_size(len(data))
    ends = [
        min((data - 2 * noise).min(), (mean - 2 * std).min()),
        max((data + 2 * noise).max(), (mean + 2 * std).max()),
    ]
    left.plot(ends, ends, color=GREY, linewidth=0.6)
    bars = {"elinewidth": size / 5, "ecolor": (BLUE, 0.5 if len(data) <= 200 else 0.15)}
    left.errorbar(data, mean, 2 * std, 2 * noise, "o", color=BLUE, markersize=size, markeredgewidth=0, **bars)
    left.set(xlabel="measured", ylabel="posterior output")
    left.locator_params(nbins=5)
    names = posterior.output_names
    places = _along(right, [names[k] for k in measured], "measurement")
    right.axhspan(-2, 2, color=_PALE, linewidth=0)
    right.axhline(0, color=GREY, linewidth=0.6)
    right.plot(places, posterior.residuals[measured], "o", color=BLUE, markersize=size, markeredgewidth=0)
    reach = max(2.6, 1.1 * np.abs(posterior.residuals[measured]).max())
    right.set(ylabel="residual / noise", ylim=(-reach, reach))
    return figure


def spectrum_figure(posterior: Posterior) -> Figure:
    values = posterior.eigenvalues[: max(10, 2 * posterior.informed)]
    floor = _LEAST_EIGENVALUE * min(1.0, values[0] or 1.0)
    values = np.maximum(values[: np.sum(values > floor) + 1], floor)
    figure, ax = new_figure()
    size = _marker_size(len(values))
    ax.plot(np.arange(1, len(values) + 1), values, "o-", color=BLUE, markersize=size, linewidth=0.8)
    ax.axhline(1, color=VERMILION, linestyle="--", linewidth=1, label="the data match the prior")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    ax.set(xlabel="direction", ylabel="data's precision / prior's", xlim=(0.5, len(values) + 0.5))
    ax.set_ylim(min(values[-1], 1) / 2, max(values[0], 1) * 2)
    _legend_above(log_scale(ax))
    return figure


def directions_figure(posterior: Posterior, count: int) -> Figure:
    figure, axes = new_panels(count)
    for k, ax in enumerate(axes):
        plot_components(ax, posterior.directions[:, k], posterior.inputs.names, f"direction {k + 1}")
    return figure


def pictures_figure(posterior: Posterior) -> Figure:
    figure, axes = new_panels(len(posterior.pictures))
    for k, (ax, picture) in enumerate(zip(axes, posterior.pictures, strict=True)):
        plot_field(ax, picture.points, picture.cells, picture.first_mode, f"direction {k + 1}", signed=True)
    fit_height(figure, posterior.pictures[0].points, 1)
    return figure


def traces_figure(posterior: Posterior, shown: Sequence[int]) -> Figure:
    """The misfit and these inputs, in a few chains, over the range of all chains."""
    figure, axes = new_panels(len(shown) + 1)
    traces = [("χ²", 2 * posterior.draw_misfits, False)]
    inputs, names = posterior.inputs, posterior.inputs.names
    traces += [(names[k], posterior.draws[:, :, k], inputs.logarithmic[k]) for k in shown]
    for ax, (name, values, is_logarithmic) in zip(axes, traces, strict=True):
        draws = np.arange(0, values.shape[1], -(-values.shape[1] // _TRACED_DRAWS))
        values = values[:, draws]
        ax.fill_between(draws, values.min(axis=0), values.max(axis=0), color=_PALE, linewidth=0)
        # From the lowest chain to the highest, so that one which is stuck apart is seen.
        order = np.argsort(values.mean(axis=1))
        chains = order[np.unique(np.linspace(0, len(order) - 1, _TRACED_CHAINS, dtype=int))]
        for chain, colour in zip(chains, COLOURS, strict=False):
            ax.plot(draws, values[chain], color=colour, linewidth=0.6, marker="." * (len(draws) == 1))
        ax.set(xlabel="draw", ylabel=wrapped(name, 28))
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        if is_logarithmic and values.min() < values.max():
            ax.set_ylim(values.min(), values.max())
            log_scale(ax)
    return figure
