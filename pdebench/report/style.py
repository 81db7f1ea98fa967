"""The look that all figures share. Nothing here touches pyplot or Matplotlib's global settings."""

import math
import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, NullLocator

from pdebench.core.arrays import Floats

# Okabe and Ito's palette, which stays distinct under the common colour-vision deficiencies.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY)
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
GREY = "#555555"
WARNING = "#A33A00"
PANEL_INCHES = (3.6, 2.9)
PANELS_ACROSS = 3

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class OwnFigure(Figure):
    """A figure that the package saves itself, unlike one whose axes a user passes to a plot."""


def new_figure(rows: int = 1, columns: int = 1) -> tuple[Figure, Any]:
    """A figure and its axes, which are shaped as `matplotlib.pyplot.subplots` shapes them."""
    width, height = PANEL_INCHES
    figure = OwnFigure(figsize=(width * columns, height * rows), layout="constrained")
    axes = figure.subplots(rows, columns)
    for ax in figure.axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.set_prop_cycle(color=COLOURS)
        ax.tick_params(labelsize=9)
        ax.ticklabel_format(scilimits=(-3, 4))
    return figure, axes


def new_panels(count: int) -> tuple[Figure, list[Axes]]:
    """A figure with so many panels, row by row."""
    columns = 2 if count == 4 else min(count, PANELS_ACROSS)
    figure, _ = new_figure(-(-count // columns), columns)
    for spare in figure.axes[count:]:
        spare.remove()
    return figure, figure.axes


def fit_height(figure: Figure, points: Floats, rows: int) -> None:
    """For rows of fields on a 2D domain with these points, so that colour bars are as tall as the domain."""
    width, height = np.ptp(points, axis=0)
    figure.set_figheight(0.4 + rows * (0.6 + 2.1 * np.clip(height / width, 0.4, 2)))


def literal(text: object) -> str:
    """Users' text for a label: a `$` stays a dollar sign and does not start mathematics."""
    return str(text).replace("$", r"\$")


def subscript(number: int) -> str:
    return str(number).translate(_SUBSCRIPTS)


def legend(ax: Axes, **options: Any) -> Axes:
    ax.legend(fontsize=8, frameon=False, handlelength=1.6, labelspacing=0.3, **options)
    return ax


def _plain_label(value: float, _position: int) -> str:
    return f"{value:g}"


def _log_label(value: float, _position: int) -> str:
    digits, exponent = f"{value:.3e}".split("e")
    power = f"10{str(int(exponent)).translate(_SUPERSCRIPTS)}"
    return power if float(digits) == 1 else f"{float(digits):g}×{power}"


def log_scale(ax: Axes, which: str = "y") -> Axes:
    """Make axis "x" or "y" logarithmic, once its data are drawn.

    Labels are plain Unicode and minor ticks are few, because those two take most of a log plot's time.
    """
    ax.set(**{f"{which}scale": "log"})
    axis: Axis = getattr(ax, f"{which}axis")
    low, high = sorted(axis.get_view_interval())
    decades = math.log10(high) - math.log10(low)
    if decades < 0.7:
        axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    else:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 2 else (1,), numticks=8))
    axis.set_major_formatter(FuncFormatter(_plain_label if low > 1e-3 and high < 1e4 else _log_label))
    axis.set_minor_locator(NullLocator())
    axis.set_minor_formatter(NullFormatter())
    return ax


def mark_unreliable(figure: Figure, reasons: Iterable[str]) -> None:
    """Write under the panels why they cannot be trusted, so that the reasons travel with the picture."""
    characters = int(figure.get_figwidth() * 15)
    lines = [line for reason in reasons for line in textwrap.wrap(f"Unreliable: {reason}", characters)]
    if lines:
        figure.set_figheight(figure.get_figheight() + 0.14 * len(lines))
        figure.supxlabel(literal("\n".join(lines)), color=WARNING, fontsize=8)
