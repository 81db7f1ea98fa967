"""A sweep in sentences, for the terminal and the page alike. Loads no Matplotlib."""

from typing import TYPE_CHECKING

from pdebench.core.wording import counted
from pdebench.report.case_labels import case_label, length_label, variance_text
from pdebench.report.run_text import describe_model
from pdebench.report.text_tables import aligned

if TYPE_CHECKING:
    from pdebench.experiments.reproduction_result import Reproduction
    from pdebench.experiments.small_variance import GapCurve
    from pdebench.experiments.sweep_result import Sweep, SweepCase


def describe_sweep(sweep: "Sweep") -> str:
    """A line for each case, then the verdicts."""
    paragraphs = [
        _case_table(sweep),
        *describe_levelled(sweep),
        *(describe_unreliable(case) for case in sweep.cases if case.run.warnings),
    ]
    for length in sweep.kappa:
        lines = [f"{length_label(length)}. " + " ".join(describe_model(sweep.at(length)[0].run))]
        if len((curve := sweep.curve(length)).variances) > 1:
            lines += [f"Against σ² on log axes, {describe_fit(curve)}", describe_law(curve)]
        paragraphs.append("\n".join(lines))
    return "\n\n".join(paragraphs)


def describe_talk(talk: "Reproduction") -> str:
    lines = [describe_sweep(talk.sweep), ""]
    for case in talk.benchmarks:
        on_f, on_log = case.check_angles
        lines.append(
            f"The linear check of the {case.name} case lies {on_f:.1f}° from w₁ on f, "
            f"and {on_log:.1f}° on log f."
        )
    return "\n".join(lines)


def _case_table(sweep: "Sweep") -> str:
    has_levels = bool(describe_levelled(sweep))
    rows = [["case", "samples", *["levels"] * has_levels, "λ₁", "λ₁/λ₂", "95% reach", "reliable"]]
    for case in sweep.cases:
        run, values = case.run, case.run.space.eigenvalues
        rows.append(
            [
                case_label(case.length, case.variance),
                f"{run.sample_count:,}",
                *[str(len(run.levels) or 1)] * has_levels,
                f"{values[0]:.4g}",
                f"{values[0] / values[1]:.5g}" if case.has_gap else "-",
                f"{run.space.relative_error:.1%}",
                "yes" if run.reliable else "NO",
            ]
        )
    return "\n".join(aligned(rows, right=True))


def describe_levelled(sweep: "Sweep") -> list[str]:
    """A sentence, if some cases have several levels."""
    if not (count := sum(len(case.run.levels) > 1 for case in sweep.cases)):
        return []
    return [
        f"Levels served {count:,} of the {counted(len(sweep.cases), 'case')}. Their samples are counted on "
        "the coarsest mesh, and their estimates and intervals are those of the finest."
    ]


def describe_unreliable(case: "SweepCase") -> str:
    return f"Unreliable at {case_label(case.length, case.variance)}: {'. Also, '.join(case.run.warnings)}."


def case_warnings(cases: "list[SweepCase]") -> list[str]:
    """For a figure of many cases: which are unreliable, and why the last of them is."""
    bad = [case for case in cases if not case.run.reliable]
    if not bad:
        return []
    names = [variance_text(case.variance) for case in bad]
    others = f"; also unreliable at σ² = {', '.join(names[:-1])}" if len(bad) > 1 else ""
    return [f"at σ² = {names[-1]}, {bad[-1].run.warnings[0]}{others}"]


def describe_fit(curve: "GapCurve") -> str:
    if (fit := curve.fit) is None:
        return "too few cases are reliable to fit a slope."
    return (
        f"the line through the {curve.reliable.sum()} reliable cases has slope {fit.slope:.2f}, "
        f"and they lie within a factor of {fit.misfit:.2f} of it."
    )


def describe_law(curve: "GapCurve") -> str:
    if curve.kappa is None:
        return "There is no small-variance law, because g or P H vanishes."
    names, count = [variance_text(variance) for variance in curve.variances], curve.holding
    law = f"The law, with κ = {curve.kappa:.5g},"
    if count == len(names):
        return f"{law} holds within {curve.tolerance:.0%} at every variance, up to σ² = {names[-1]}."
    doubt = "" if curve.reliable[count] else " (an unreliable estimate)"
    miss = f"at σ² = {names[count]} the ratio is {curve.over_law[count]:#.3g} times κ/σ²{doubt}."
    if count == 0:
        return f"{law} is missed by more than {curve.tolerance:.0%} already at the smallest variance: {miss}"
    return f"{law} holds within {curve.tolerance:.0%} up to σ² = {names[count - 1]}; {miss}"
