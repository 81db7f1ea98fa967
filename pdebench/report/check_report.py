"""The linear check's figures and tables."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from pdebench.estimators.failure_map import map_failures
from pdebench.estimators.linear_check import LinearCheck
from pdebench.estimators.output_checks import OutputChecks
from pdebench.report import output_plots
from pdebench.report.check_text import leading_inputs, overview, skipped_outputs
from pdebench.report.failure_report import add_failures, warn_of_failures
from pdebench.report.labels import shortened
from pdebench.report.page import Page
from pdebench.report.plots import NAMED_COMPONENTS, plot_components, plot_summary
from pdebench.report.style import VERMILION, new_figure, new_panels


def plot_trend(ax: Axes, check: LinearCheck, output: str = "f") -> Axes:
    """The output against wᵀx, with the fitted line."""
    ends = np.array([check.active.min(), check.active.max()])
    line = check.intercept + np.linalg.norm(check.slope) * ends
    ax.plot(ends, np.exp(line) if check.log else line, color=VERMILION, linewidth=1, zorder=3)
    return plot_summary(ax, check.active, check.f, "wᵀx", output, log=check.log)


def plot_weights(ax: Axes, check: LinearCheck) -> Axes:
    """The weights with their 95% intervals."""
    plot_components(ax, check.w, check.names, "weight")
    index = np.arange(1, len(check.w) + 1)
    if len(index) <= NAMED_COMPONENTS:
        ax.hlines(index, *check.intervals.T, color="black", linewidth=1.2)
    else:
        ax.vlines(index, *check.intervals.T, color=VERMILION, linewidth=1.2, alpha=0.5, zorder=1)
    return ax


def add_check(page: Page, check: LinearCheck, output: str = "f", prefix: str = "check") -> None:
    """Add the verdict, both figures and the weights, under no heading of their own."""
    for sentence in check.findings(output):
        page.text(sentence)
    figure, ax = new_figure()
    plot_trend(ax, check, output)
    page.figure(f"{prefix}-summary", figure, f"{output} against wᵀx, with the fitted line.")
    figure, ax = new_figure()
    plot_weights(ax, check)
    page.figure(f"{prefix}-weights", figure, "The unit slope w, with 95% bootstrap intervals.")
    rows = [[check.names[k], check.w[k], *check.intervals[k]] for k in check.ranking]
    caption = "Weights in normalised units, largest first, with 95% bootstrap intervals."
    page.table(f"{prefix}-weights", ["input", "weight", "lower", "upper"], rows, caption, shown=30)


def add_checks(page: Page, checks: OutputChecks) -> None:
    """The same for several outputs."""
    page.text(overview(checks))
    for line in skipped_outputs(checks):
        page.warning(line)
    figure, axes = new_panels(min(len(checks), output_plots.PANELS))
    for ax, (name, check) in zip(axes, checks.items(), strict=False):
        plot_trend(ax, check, shortened(name))
    caption = f"{output_plots.which_panels(len(checks))} against its own wᵀx, with the fitted line."
    page.figure("check-summary", figure, caption)
    figure, ax = new_figure()
    weights = np.array([check.w for check in checks.values()])
    output_plots.plot_directions(ax, weights, list(checks), next(iter(checks.values())).names, "weight")
    caption = "Each output's unit slope w. tables/check-weights.csv has the weights with their intervals."
    page.figure("check-weights", figure, caption)
    rows = (
        [name, check.names[k], check.w[k], *check.intervals[k]]
        for name, check in checks.items()
        for k in check.ranking
    )
    page.data("check-weights", ["output", "input", "weight", "lower", "upper"], rows)
    rows = (
        [number, name, check.r2, check.r2_loo, check.verdict, leading_inputs(check)]
        for number, (name, check) in enumerate(checks.items(), 1)
    )
    header = ["number", "output", "R²", "leave-one-out R²", "verdict", "largest weights"]
    page.table("check-outputs", header, rows, "The fit of each output.")


def write_check(
    check: LinearCheck | OutputChecks,
    folder: str | os.PathLike[str],
    output: str = "f",
    notes: Iterable[str] = (),
) -> Path:
    """Write `folder`/report.html, with its figures and the table of weights beside it."""
    checks = check if isinstance(check, OutputChecks) else {output: check}
    names = {"input": next(iter(checks.values())).names, "output": list(checks)}
    page = Page(f"Linear check of {output}", folder, names)
    for note in notes:
        page.text(note)
    warn_of_failures(page, failures := map_failures(check.failures))
    if isinstance(check, OutputChecks):
        add_checks(page, check)
    else:
        add_check(page, check, output)
    add_failures(page, failures)
    return page.write()
