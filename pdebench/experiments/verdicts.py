"""Sentences about a sweep, which the report and the command line share."""

from pdebench.experiments.results import Case
from pdebench.experiments.settings import case_label, variance_text
from pdebench.experiments.small_variance import LAW_TOLERANCE, GapCurve


def describe_unreliable(case: Case) -> str:
    return f"Unreliable at {case_label(case.length, case.variance)}: {'. Also, '.join(case.run.warnings)}."


def case_warnings(cases: list[Case]) -> list[str]:
    """For a figure of many cases: which are unreliable, and why the last of them is."""
    bad = [case for case in cases if not case.run.reliable]
    if not bad:
        return []
    names = [variance_text(case.variance) for case in bad]
    others = f"; also unreliable at σ² = {', '.join(names[:-1])}" if len(bad) > 1 else ""
    return [f"at σ² = {names[-1]}, {bad[-1].run.warnings[0]}{others}"]


def describe_fit(curve: GapCurve) -> str:
    if (fit := curve.fit) is None:
        return "too few cases are reliable to fit a slope."
    return (
        f"the line through the {curve.reliable.sum()} reliable cases has slope {fit.slope:.2f}, "
        f"and they lie within a factor of {fit.misfit:.2f} of it."
    )


def describe_law(curve: GapCurve) -> str:
    if curve.kappa is None:
        return "There is no small-variance law, because g or P H vanishes."
    names, count = [variance_text(variance) for variance in curve.variances], curve.holding
    law = f"The law, with κ = {curve.kappa:.5g},"
    if count == len(names):
        return f"{law} holds within {LAW_TOLERANCE:.0%} at every variance, up to σ² = {names[-1]}."
    doubt = "" if curve.reliable[count] else " (an unreliable estimate)"
    miss = f"at σ² = {names[count]} the ratio is {curve.over_law[count]:#.3g} times κ/σ²{doubt}."
    if count == 0:
        return f"{law} is missed by more than {LAW_TOLERANCE:.0%} already at the smallest variance: {miss}"
    return f"{law} holds within {LAW_TOLERANCE:.0%} up to σ² = {names[count - 1]}; {miss}"
