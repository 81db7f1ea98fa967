"""What a report says about one run."""

import numpy as np

from pdebench.core.output_choice import first_level
from pdebench.core.results import LEADING
from pdebench.core.run import Run
from pdebench.core.run_description import kept_notes
from pdebench.report import plots
from pdebench.report.level_report import add_levels
from pdebench.report.level_text import on_first_level
from pdebench.report.output_report import add_outputs
from pdebench.report.output_text import JOINT
from pdebench.report.page import Page
from pdebench.report.run_text import describe_model
from pdebench.report.style import new_figure

#: The table of eigenvectors has this many columns.
TABLED_VECTORS = 3


def add_run(page: Page, run: Run, prefix: str = "", output: str = "f") -> None:
    """Add a run's summary, eigenpairs and summary plot. File names start with `prefix`; `output` names f."""
    _add_summary(page, run, output)
    if run.levels:
        add_levels(page, run)
    if run.subspace is not None:
        _add_figures(page, run, prefix)
        if len(run.output_names) == 1:
            _add_summary_plot(page, run, prefix, output)
        _add_tables(page, run, prefix)
    if len(run.output_names) > 1:
        add_outputs(page, run, prefix)


def _add_summary(page: Page, run: Run, output: str) -> None:
    moments = run.moments
    method = {"auto": " (method auto)", "mc": " (plain Monte Carlo)", "multilevel": " (multilevel)"}.get(
        run.config.method or "", ""
    )
    source = f"{run.sample_count:,} samples{method} of {len(run.inputs):,} inputs"
    if len(run.output_names) > 1:
        joint = f" The subspace is that of {JOINT}, in which their units do not matter."
        page.text(f"There are {source} and {output}.{joint if run.subspace else ''}")
    else:
        page.text(
            f"From {source}, {output} has mean {moments.mean:.5g} ± {moments.mean_error:.2g} and standard "
            f"deviation {moments.std:.4g} ± {moments.std_error:.2g} (± one standard error)."
        )
    for line in [*kept_notes(run), *describe_model(run)]:
        page.text(line)
    if run.subspace is not None:
        values = run.space.eigenvalues
        if len(values) > 1 and values[1] > 0:
            page.text(
                f"λ₁ = {values[0]:.4g} is {values[0] / values[1]:,.4g} times λ₂ and holds "
                f"{values[0] / values.sum():.1%} of the trace of C."
            )
        if len(values) > 1:
            page.text(
                f"The widest gap in log λ suggests an active subspace of dimension {run.space.dimension}."
                if run.space.has_gap
                else "The eigenvalues have no clear gap, so they suggest no active subspace."
            )
    for reason in run.warnings:
        page.warning(f"Unreliable: {reason}")


def _add_figures(page: Page, run: Run, prefix: str) -> None:
    space = run.space
    first = space.eigenvectors[:, 0]

    figure, ax = new_figure()
    plots.plot_eigenvalues(ax, space)
    caption = "The leading eigenvalues of C, with 95% intervals (some may be narrower than their markers)."
    page.figure(f"{prefix}eigenvalues", figure, caption, run.warnings)

    if len(space.distances):
        figure, ax = new_figure()
        plots.plot_subspace_errors(ax, space)
        caption = "Estimated subspace errors (sine of the largest angle), with 95% ranges."
        page.figure(f"{prefix}subspace-errors", figure, caption, run.warnings)

    figure, ax = new_figure()
    plots.plot_components(ax, first, run.inputs.names)
    page.figure(f"{prefix}eigenvector", figure, "The first eigenvector w₁, by component.", run.warnings)

    if picture := run.picture:
        figure, ax = new_figure()
        change = f"change in {'log a' if 'variance_kept' in run.config.details else 'the field'}"
        plots.plot_field(ax, picture.points, picture.cells, picture.first_mode, change, signed=True)
        caption = f"The first eigenvector as a field: the {change} for a unit step along w₁."
        page.figure(f"{prefix}eigenvector-field", figure, caption, run.warnings)


def _add_summary_plot(page: Page, run: Run, prefix: str, output: str) -> None:
    typical = first_level(run).typical(plots.SUMMARY_POINTS, gradients=False)
    figure, ax = new_figure()
    plots.plot_summary(ax, typical.x @ run.space.eigenvectors[:, 0], typical.f, ylabel=output)
    caption = (
        f"{output} against the first active variable, at {len(typical):,} of the samples{on_first_level(run)}"
    )
    caption += "." if np.ptp(run.weights) == 0 else ", thinned to follow the inputs' own density."
    page.figure(f"{prefix}summary", figure, caption, run.warnings)


def _add_tables(page: Page, run: Run, prefix: str) -> None:
    space = run.space
    values = space.eigenvalues[:LEADING]
    page.table(
        f"{prefix}eigenvalues",
        ["k", "eigenvalue", "95% lower", "95% upper", "subspace error"],
        [
            [k + 1, value, *space.intervals[k], space.distances[k] if k < len(space.distances) else None]
            for k, value in enumerate(values)
        ],
        "The leading eigenvalues, and the estimated error of the subspace of the first k eigenvectors.",
    )
    vectors = space.eigenvectors[:, :TABLED_VECTORS]
    order = np.argsort(-np.abs(vectors[:, 0]), kind="stable")
    page.table(
        f"{prefix}eigenvectors",
        ["input", *(f"w{k + 1}" for k in range(vectors.shape[1]))],
        [[run.inputs.names[index], *vectors[index]] for index in order],
        "The leading eigenvectors, with the inputs in order of their weight in w₁.",
        shown=10,
    )
