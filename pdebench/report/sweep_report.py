"""The sections of a report that describe a sweep."""

from pathlib import Path
from typing import TYPE_CHECKING

from pdebench.core.output_choice import first_level
from pdebench.core.results import LEADING
from pdebench.core.run import Run
from pdebench.report import plots
from pdebench.report.case_labels import case_label, length_label, length_name, length_value
from pdebench.report.level_text import on_first_level, sample_counts
from pdebench.report.page import Page
from pdebench.report.run_text import describe_model
from pdebench.report.style import VERMILION, legend, new_figure
from pdebench.report.sweep_plots import plot_departure, plot_gap
from pdebench.report.sweep_text import (
    case_warnings,
    describe_fit,
    describe_law,
    describe_levelled,
    describe_unreliable,
)

if TYPE_CHECKING:
    from pdebench.experiments.sweep_result import Sweep, SweepCase


def protocol_label(run: Run) -> str:
    return f"{len(run)} plain samples"


def write_sweep(folder: Path, sweep: "Sweep") -> Path:
    page = Page("Active subspaces over lengths and variances", folder)
    config = sweep.cases[0].run.config
    problem = {key: value for key, value in config.model.items() if key not in ("kind", "length", "variance")}
    problem |= {"method": config.method, "seed": config.seed}
    problem["dirichlet"] = " and ".join(problem["dirichlet"] or ()) or None
    page.text(
        f"Settings: {', '.join(f'{key} {value}' for key, value in problem.items() if value is not None)}."
    )
    page.section("The cases")
    add_cases(page, sweep)
    add_gap(page, sweep)
    return page.write()


def add_cases(page: Page, sweep: "Sweep", protocol_sweep: "Sweep | None" = None) -> None:
    """Tables of all cases, then each one's eigenvalues and summary plot, with those of `protocol_sweep`."""
    unreliable = [case for case in sweep.cases if not case.run.reliable]
    page.text(
        f"{len(sweep.cases) - len(unreliable)} of {len(sweep.cases)} cases are reliable. "
        f"Together they took {sum(case.run.sample_count for case in sweep.cases):,} samples. "
        "Each w₁ is signed so that its largest entry is positive, which can mirror a summary plot."
    )
    for line in describe_levelled(sweep):
        page.text(line)
    for case in unreliable:
        page.warning(describe_unreliable(case))
    _add_tables(page, sweep)
    for length in sweep.kappa:
        page.subsection(length_label(length))
        cases = sweep.at(length)
        for line in describe_model(cases[0].run):
            page.text(line)
        for case in cases:
            _add_case(page, case, protocol_sweep.run(length, case.variance) if protocol_sweep else None)


def _add_tables(page: Page, sweep: "Sweep") -> None:
    cases, spectra, has_levels = [], [], bool(describe_levelled(sweep))
    for case in sweep.cases:
        run, space, moments = case.run, case.run.space, case.run.moments
        where, reliable = [length_value(case.length), case.variance], "yes" if run.reliable else "no"
        cases.append(
            [
                *where,
                run.sample_count,
                space.eigenvalues[0],
                space.dimension if space.has_gap else None,
                *(moments.mean, moments.mean_error, moments.std, moments.std_error),
                reliable,
                *[sample_counts(run)] * has_levels,
            ]
        )
        spectra += [
            [*where, k + 1, value, *space.intervals[k], reliable]
            for k, value in enumerate(space.eigenvalues[:LEADING])
        ]
    of_f = ["mean of f", "error of mean", "std of f", "error of std"]
    page.table(
        "sweep",
        ["length", "variance", "samples", "λ₁", "dimension", *of_f, "reliable", *["levels"] * has_levels],
        cases,
        "The cases. The dimension is at the widest gap in log λ, if any; errors are standard errors.",
    )
    page.table(
        "sweep-eigenvalues",
        ["length", "variance", "k", "eigenvalue", "95% lower", "95% upper", "reliable"],
        spectra,
        "The leading eigenvalues of every case.",
        shown=LEADING,
    )


def _add_case(page: Page, case: "SweepCase", small: Run | None) -> None:
    run, label = case.run, case_label(case.length, case.variance)
    figure, (left, right) = new_figure(1, 2)
    figure.suptitle(label, fontsize=11)
    reasons = list(run.warnings)
    effort = f"{run.sample_count:,} samples" + f" on {len(run.levels)} levels" * (len(run.levels) > 1)
    plots.plot_eigenvalues(left, run.space, label=effort if small else None)
    if small:
        plots.plot_eigenvalues(
            left, small.space, label=protocol_label(small), colour=VERMILION, marker="s", shift=0.15
        )
        legend(left)
        reasons += [f"with {protocol_label(small)}, {reason}" for reason in small.warnings]
    typical, shown = (
        first_level(run).typical(plots.SUMMARY_POINTS, gradients=False),
        f"f{on_first_level(run)}",
    )
    plots.plot_summary(right, typical.x @ run.space.eigenvectors[:, 0], typical.f, ylabel=shown)
    caption = f"{label}: eigenvalues with 95% intervals, and {shown} at {len(typical):,} points from N(0, I)."
    page.figure(f"sweep-{case.name}", figure, caption, reasons)


def add_gap(page: Page, sweep: "Sweep") -> None:
    """The talk's conjecture and the small-variance law, for the lengths that have several variances."""
    curves = {length: curve for length in sweep.kappa if len((curve := sweep.curve(length)).variances) > 1}
    if not curves:
        return
    page.section("The gap λ₁/λ₂ against the variance")
    page.text(
        "The talk conjectures that log(λ₁/λ₂) falls linearly in log σ². For small σ², expanding ∇f "
        "gives λ₁/λ₂ → κ/σ², where κ = |g|² / λ_max(P H² P), g and H are the gradient and Hessian of f at "
        "x = 0 and σ = 1, and P = I − ggᵀ/|g|². Here κ comes from the model's own g and H, with no sampling."
    )
    for length, curve in curves.items():
        page.text(f"At {length_label(length)}, {describe_fit(curve)} {describe_law(curve)}")
    for length, curve in curves.items():
        figure, _ = new_figure(1, 2 if curve.kappa else 1)
        figure.suptitle(length_label(length), fontsize=11)
        plot_gap(figure.axes[0], curve)
        caption = f"λ₁/λ₂ at {length_label(length)}, with a line fitted to the reliable points."
        if curve.kappa:
            plot_departure(figure.axes[1], curve)
            caption += " On the right it is divided by the small-variance law."
        page.figure(f"gap-length-{length_name(length)}", figure, caption, case_warnings(sweep.at(length)))
    page.table(
        "gap",
        ["length", "variance", "λ₁/λ₂", "lower", "upper", "κ/σ²", "ratio to law", "reliable"],
        [
            [
                *(length_value(length), variance, curve.ratios[i], *curve.intervals[i]),
                *((curve.kappa / variance, curve.over_law[i]) if curve.kappa else (None, None)),
                "yes" if curve.reliable[i] else "no",
            ]
            for length, curve in curves.items()
            for i, variance in enumerate(curve.variances)
        ],
        "λ₁/λ₂ beside the law. Its bounds join the ends of the 95% intervals of λ₁ and λ₂.",
    )
    page.table(
        "gap-fits",
        ["length", "fitted slope", "κ", "law holds up to variance"],
        [
            [
                length_value(length),
                curve.fit.slope if curve.fit else None,
                curve.kappa,
                curve.holds_up_to,
            ]
            for length, curve in curves.items()
        ],
        "The fitted slopes and the law's constants.",
    )
