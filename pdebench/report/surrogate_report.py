"""The report of an analysis: a run's eigenpairs, and what its subspace is used for."""

from pathlib import Path

import numpy as np

from pdebench.core.output_choice import first_level, output_name
from pdebench.io.export import extended_header
from pdebench.report import surrogate_plots
from pdebench.report.check_report import add_check, add_checks
from pdebench.report.failure_report import add_failures, warn_of_failures
from pdebench.report.failure_text import map_of
from pdebench.report.level_text import on_first_level
from pdebench.report.page import Page
from pdebench.report.plots import SUMMARY_POINTS, plot_components
from pdebench.report.run_report import add_run
from pdebench.report.sensitivity_report import add_bounds, add_quantiles
from pdebench.report.style import new_figure
from pdebench.report.surrogate_text import (
    describe_design,
    describe_scores,
    describe_surrogate,
    how_to_choose,
    input_order,
    labelled_designs,
    ranked,
    shares,
)
from pdebench.surrogates.analysis import Analysis
from pdebench.surrogates.extremes import NORMAL_RADIUS


def write_analysis_report(analysis: Analysis, folder: Path, title: str | None) -> Path:
    run, output = analysis.run, output_name(analysis.run)
    names = {"input": run.inputs.names, "output": run.output_names if len(run.output_names) > 1 else [output]}
    page = Page(title or f"Active subspace of {output}", folder, names)
    page.section("The active subspace")
    warn_of_failures(page, failures := map_of(run))
    add_run(page, run, output=output)
    if analysis.check is not None:
        add_check(page, analysis.check, output=output)
    if analysis.checks is not None:
        add_checks(page, analysis.checks)
    add_failures(page, failures)
    _add_activity(page, analysis, output)
    add_bounds(page, analysis)
    add_quantiles(page, analysis)
    page.section("Surrogate")
    if len(run.output_names) > 1:
        page.text(how_to_choose())
    for warning in analysis.warnings:
        page.warning(f"{warning[0].upper()}{warning[1:]}.")
    _add_surrogate(page, analysis, output)
    _add_designs(page, analysis, output)
    _add_predictions(page, analysis)
    return page.write()


def _add_activity(page: Page, analysis: Analysis, output: str) -> None:
    run, scores = analysis.run, analysis.activity_scores
    page.section("Which inputs matter")
    page.text(describe_scores(analysis))
    if scores is None:
        return
    names, parts, order = run.inputs.names, shares(scores), ranked(scores)
    top = order[:12]
    figure, ax = new_figure()
    plot_components(ax, parts[top], [names[k] for k in top], "share of activity")
    which = "" if len(top) == len(names) else f": the largest {len(top)} of {len(names):,}"
    page.figure("activity-scores", figure, f"Activity scores{which}.", run.warnings)
    if run.subspace is not None and len(names) > 1 and len(run.output_names) == 1:
        rows = first_level(run).typical(SUMMARY_POINTS, gradients=False)
        figure, ax = new_figure()
        surrogate_plots.plot_summary_2d(ax, rows.x @ run.space.eigenvectors[:, :2], rows.f, output)
        caption = f"{output}{on_first_level(run)} over the first two active variables."
        page.figure("summary-2d", figure, caption, run.warnings)
    table = [[names[k], scores[k], parts[k]] for k in order]
    page.table("activity-scores", ["input", "score", "share"], table, "Activity scores.", shown=10)


def _add_surrogate(page: Page, analysis: Analysis, output: str) -> None:
    ridge, warnings = analysis.ridge, analysis.run.warnings
    if ridge is None:
        return
    for line in describe_surrogate(analysis):
        page.text(line)
    if ridge.dimension == 1:
        figure, ax = new_figure()
        surrogate_plots.plot_ridge(ax, ridge, output)
        page.figure("surrogate", figure, "The surrogate, and the band that holds 95% of values.", warnings)
    figure, ax = new_figure()
    surrogate_plots.plot_held_out(ax, ridge, output)
    page.figure("held-out", figure, "Each sample against a fit that never saw it.", warnings)


def _add_designs(page: Page, analysis: Analysis, output: str) -> None:
    labelled, inputs = labelled_designs(analysis, matches=None), analysis.run.inputs
    if not labelled:
        return
    page.section("Chosen inputs")
    page.text(f"These inputs are likely to give the largest and smallest {output}.")
    if not inputs.bounded.all():
        which = "Inputs whose normalised form is N(0, 1)" if inputs.transformed.any() else "Unbounded inputs"
        page.text(f"{which} go at most {NORMAL_RADIUS:g} standard deviations out, taken together.")
    if analysis.matches:
        page.text(
            f"The matches are {len(analysis.matches):,} of the inputs that give {analysis.measurement:g}."
        )
    shown = labelled_designs(analysis)
    for label, design in shown.items():
        page.text(describe_design(label, design))
    order = input_order(analysis)
    table = [[inputs.names[k], *(design.x[k] for design in shown.values())] for k in order]
    caption = "The chosen inputs in physical units. tables/designs.csv has one point a row."
    page.table("chosen-inputs", ["input", *shown], table, caption, shown=15)
    header = extended_header(inputs.names, ["design", "predicted", "lower", "upper", "evaluated"])
    rows = ([*d.x.tolist(), label, d.predicted, *d.interval, d.evaluated] for label, d in labelled.items())
    page.data("designs", header, rows)


def _add_predictions(page: Page, analysis: Analysis) -> None:
    found = analysis.prediction
    if found is None:
        return
    page.section("Predictions")
    point = np.arange(1, np.size(found.f) + 1)
    columns = (point, found.f, found.lower, found.upper, found.extrapolated)
    rows = zip(*(np.atleast_1d(column).tolist() for column in columns), strict=True)
    header = ["point", "predicted", "lower", "upper", "extrapolated"]
    page.table("predictions", header, rows, "Predictions in the points' order, with 95% intervals.", shown=20)
