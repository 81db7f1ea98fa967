"""What a report says about each of a run's several outputs. No file is named after an output."""

from collections.abc import Mapping

import numpy as np

from pdebench.core.output_choice import first_level
from pdebench.core.results import LEADING
from pdebench.core.run import Run
from pdebench.io.export import extended_header
from pdebench.report import output_plots
from pdebench.report.labels import shortened
from pdebench.report.level_text import on_first_level
from pdebench.report.output_text import each_output, leading_eigenvalues, verdict_of
from pdebench.report.page import Page
from pdebench.report.plots import plot_summary
from pdebench.report.style import new_figure, new_panels


def add_outputs(page: Page, run: Run, prefix: str = "") -> None:
    page.subsection("Each output")
    for note in run.notes:
        page.text(f"Note: {note}.")
    if len(run.output_names) > output_plots.PANELS:
        figure, ax = new_figure()
        output_plots.plot_moments(ax, np.asarray(run.mean), np.asarray(run.std))
        caption = "Each output's mean and spread, in its own units."
        page.figure(f"{prefix}output-moments", figure, caption, run.warnings)
    varying = {
        name: run.output(index)
        for index, (name, own) in enumerate(each_output(run).items())
        if own.subspace and own.subspace.eigenvalues[0] > 0 and own.moments.std > 0 and not own.constant
    }
    if varying:
        _add_eigenpairs(page, run, varying, prefix)
        _add_summaries(page, run, varying, prefix)
    _add_table(page, run, prefix)


def _add_table(page: Page, run: Run, prefix: str) -> None:
    header = ["number", "output", "mean", "its error", "standard deviation"]
    header += [*leading_eigenvalues(run.by_output[0]), "verdict"]
    rows = []
    for number, (name, own) in enumerate(each_output(run).items(), 1):
        moments = own.moments.mean, own.moments.mean_error, own.moments.std
        verdict = ": ".join([verdict_of(own), *own.warnings[: 0 if own.constant else 1]])
        rows.append([number, name, *moments, *leading_eigenvalues(own).values(), verdict])
    page.table(f"{prefix}outputs", header, rows, "Each output by itself, in its own units.")


def _add_eigenpairs(page: Page, run: Run, varying: Mapping[str, Run], prefix: str) -> None:
    figure, ax = new_figure()
    output_plots.plot_spectra(ax, varying)
    caption = (
        f"Each output's leading eigenvalues, over its variance. tables/{prefix}output-eigenvalues.csv has"
    )
    page.figure(f"{prefix}output-eigenvalues", figure, f"{caption} them with intervals.", run.warnings)
    rows = (
        [name, k + 1, value, *one.space.intervals[k]]
        for name, one in varying.items()
        for k, value in enumerate(one.space.eigenvalues[:LEADING])
    )
    page.data(f"{prefix}output-eigenvalues", ["output", "k", "eigenvalue", "95% lower", "95% upper"], rows)

    inputs, blank = run.inputs.names, np.full(len(run.inputs), np.nan)
    vectors = np.array(
        [varying[name].space.eigenvectors[:, 0] if name in varying else blank for name in run.output_names]
    )
    figure, ax = new_figure()
    output_plots.plot_directions(ax, vectors, run.output_names, inputs, "component of w₁")
    caption = f"Each output's own first eigenvector, as in tables/{prefix}output-eigenvectors.csv."
    page.figure(f"{prefix}output-eigenvectors", figure, caption, run.warnings)
    rows = ([*one.space.eigenvectors[:, 0].tolist(), name] for name, one in varying.items())
    page.data(f"{prefix}output-eigenvectors", extended_header(inputs, ["output"]), rows)


def _add_summaries(page: Page, run: Run, varying: Mapping[str, Run], prefix: str) -> None:
    typical = first_level(run).typical(output_plots.PANEL_POINTS, gradients=False)
    figure, axes = new_panels(min(len(varying), output_plots.PANELS))
    for ax, (name, one) in zip(axes, varying.items(), strict=False):
        f = typical.f[:, run.output_names.index(name)]
        plot_summary(ax, typical.x @ one.space.eigenvectors[:, 0], f, ylabel=shortened(name))
    caption = (
        f"{output_plots.which_panels(len(varying))} against its own first active variable, "
        f"at {len(typical):,} of the samples{on_first_level(run)}."
    )
    page.figure(f"{prefix}output-summaries", figure, caption, run.warnings)
