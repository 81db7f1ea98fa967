"""The report of the talk's experiments. Its every number and verdict comes from the runs that it is given."""

from pathlib import Path
from typing import TYPE_CHECKING

from pdebench.report import plots
from pdebench.report.case_labels import case_label, length_label
from pdebench.report.page import Page
from pdebench.report.protocol_report import add_protocol
from pdebench.report.run_report import add_run
from pdebench.report.style import COLOURS, MARKERS, legend, new_figure
from pdebench.report.sweep_report import add_cases, add_gap
from pdebench.report.sweep_text import describe_fit, describe_law

if TYPE_CHECKING:
    from pdebench.experiments.reproduction_result import BenchmarkCase, Reproduction


def write_talk(folder: Path, talk: "Reproduction") -> Path:
    benchmarks, sweep = talk.benchmarks, talk.sweep
    page = Page("Active subspaces in PDEs with many inputs", folder)
    config, terms = benchmarks[0].run.config, len(benchmarks[0].run.inputs)
    page.text(
        "The experiments of Constantine's talk of this title: −div(a ∇u) = 1, where log a is a Gaussian "
        f"field of variance σ² and correlation length ℓ in {terms:,} terms x ~ N(0, I), and f is the average "
        "of u over the output boundary. The active subspace is spanned by the leading eigenvectors w₁, w₂, … "
        "of C = E[∇f ∇fᵀ], whose eigenvalues follow the law λ₁/λ₂ → κ/σ² at small variance. "
        f"These runs use mesh {config.model['mesh']} and seed {config.seed}."
    )
    for case in benchmarks:
        values, curve = case.run.space.eigenvalues, sweep.curve(case.length)
        gap = f"{values[0] / values[1]:,.0f}{'' if case.run.reliable else ' (unreliable)'}"
        page.text(
            f"In the {case.name} case ({length_label(case.length)}), λ₁/λ₂ is {gap} at σ² = 1. "
            f"Against σ² on log axes, {describe_fit(curve)} {describe_law(curve)}"
        )
    _add_overview(page, benchmarks)
    for case in benchmarks:
        page.section(f"The {case.name} case: {case_label(case.length, 1)}")
        add_run(page, case.run, f"{case.name}-")
        _add_realisations(page, case)
    page.section("The variance sweep")
    add_cases(page, sweep, talk.protocol_sweep)
    add_gap(page, sweep)
    add_protocol(page, talk)
    _add_linear_check(page, benchmarks)
    return page.write()


def _add_overview(page: Page, benchmarks: "tuple[BenchmarkCase, ...]") -> None:
    first = benchmarks[0]
    if not first.realisations:
        return
    figure, (left, middle, right) = new_figure(1, 3)
    fields, typical = first.realisations[0], first.run.typical(plots.SUMMARY_POINTS, gradients=False)
    plots.plot_field(left, fields.points, fields.cells, fields.log_a, "log a", signed=True)
    left.set_title(f"One draw of {len(first.run.inputs):,} inputs, {length_label(first.length)}", fontsize=10)
    for case, colour, marker in zip(benchmarks, COLOURS, MARKERS, strict=False):
        plots.plot_eigenvalues(
            middle, case.run.space, label=length_label(case.length), colour=colour, marker=marker
        )
    legend(middle).set_title("Eigenvalues of C = E[∇f ∇fᵀ]", fontsize=10)
    plots.plot_summary(right, typical.x @ first.run.space.eigenvectors[:, 0], typical.f)
    right.set_title(f"f along the first eigenvector, {length_label(first.length)}", fontsize=10)
    reasons = [
        f"at {length_label(case.length)}, {reason}" for case in benchmarks for reason in case.run.warnings
    ]
    page.figure("overview", figure, "The benchmark at σ² = 1.", reasons)


def _add_realisations(page: Page, case: "BenchmarkCase") -> None:
    for number, fields in enumerate(case.realisations, start=1):
        figure, (left, right) = new_figure(1, 2)
        plots.plot_field(left, fields.points, fields.cells, fields.log_a, "log a", signed=True)
        plots.plot_field(right, fields.points, fields.cells, fields.u, "u")
        caption = f"Realisation {number} of log a in the {case.name} case, beside its u; f = {fields.f:.4g}."
        page.figure(f"{case.name}-realisation-{number}", figure, caption)


def _add_linear_check(page: Page, benchmarks: "tuple[BenchmarkCase, ...]") -> None:
    page.section("The gradient-free check")
    page.text(
        "A least-squares plane through four plain samples per input has a unit slope w, which estimates the "
        "first eigenvector without any gradient."
    )
    rows = []
    for case in benchmarks:
        figure, axes = new_figure(1, 2)
        angles = case.check_angles
        for ax, check, angle in zip(axes, case.checks, angles, strict=True):
            fitted = "log f" if check.log else "f"
            plots.plot_summary(ax, check.active, check.f, xlabel="wᵀx", log=check.log)
            ax.set_title(f"fit of {fitted}: {angle:.1f}° from w₁", fontsize=10)
            rows.append([case.name, fitted, len(check.f), angle, check.r2, check.r2_loo, check.verdict])
        caption = (
            f"In the {case.name} case, w lies {angles[0]:.1f}° from the first eigenvector when fitted to f, "
            f"and {angles[1]:.1f}° when fitted to log f."
        )
        page.figure(f"{case.name}-linear-check", figure, caption, case.run.warnings)
    page.table(
        "linear-check",
        ["case", "fitted", "samples", "angle to w₁ in degrees", "R²", "leave-one-out R²", "verdict"],
        rows,
        "The linear check beside the first eigenvector.",
    )
