"""An analysis in sentences, for the terminal and the page alike. Loads no Matplotlib."""

from pathlib import Path

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.output_choice import output_name
from pdebench.core.wording import option
from pdebench.report.check_text import describe_checks
from pdebench.report.sensitivity_text import describe_bounds, describe_quantiles
from pdebench.report.text_tables import padded
from pdebench.surrogates.analysis import Analysis
from pdebench.surrogates.design import Design

_SHOWN_INPUTS = 8


def shares(scores: Floats) -> Floats:
    return scores / (scores.sum() or 1)


def ranked(scores: Floats) -> list[int]:
    return np.argsort(-scores, kind="stable").tolist()


def describe_surrogate(analysis: Analysis) -> list[str]:
    ridge, mean, plain = analysis.ridge, analysis.mean, analysis.run.moments
    if ridge is None or mean is None:
        return []
    errors = ridge.held_out
    relative = "" if errors.relative_error is None else f"mean relative error {errors.relative_error:.3g}, "
    found = f"{mean.mean:.6g} ± {mean.error:.2g} (standard error)"
    how = f"from the samples alone, since {mean.plain_because}: {found}"
    if mean.plain_because is None:
        without = f"{plain.mean:.6g} ± {plain.mean_error:.2g}"
        how = f"with the surrogate as control variate: {found}; without it, {without}"
    return [
        f"Surrogate: {ridge}, fitted to {len(ridge.samples):,} samples.",
        f"Held out: {relative}RMS error {errors.rms_error:.3g}, R² of {ridge.scale} {errors.r2:.4f}.",
        f"Mean of {output_name(analysis.run)} {how}.",
    ]


def describe_scores(analysis: Analysis) -> str:
    """What the activity scores rest on, or why there are none."""
    if analysis.activity_scores is None:
        return "The inputs are not ranked, since that takes gradients or a clear linear trend."
    if analysis.checks is not None:
        return "Activity scores from the slopes of the linear fits, each over its output's variance."
    if analysis.check is not None:
        return "Activity scores from the slopes of the linear fit, which leave out any curvature."
    if (count := analysis.scored_dimension) is None and len(analysis.run.output_names) > 1:
        return "Activity scores from all of the joint C: Σⱼ E[(∂fⱼ/∂xᵢ)²] / Var fⱼ for each input."
    if count is None:
        return "Activity scores from all of C: each input's mean squared derivative."
    held = analysis.activity_scores.sum() / (analysis.run.space.eigenvalues.sum() or 1)
    return (
        f"Activity scores from the subspace of dimension {count}, which holds {held:.1%} of the trace of C."
    )


def how_to_choose() -> str:
    return (
        f"A surrogate, its extremes and its predictions are for one output: give {option('output', 'NAME')}."
    )


def input_order(analysis: Analysis) -> list[int]:
    """The inputs' positions, most active first if they are ranked."""
    scores = analysis.activity_scores
    return list(range(len(analysis.run.inputs))) if scores is None else ranked(scores)


def describe_design(label: str, design: Design) -> str:
    lower, upper = design.interval
    doubt = "extrapolated beyond the samples" if design.extrapolated else f"95%: {lower:.4g} to {upper:.4g}"
    evaluated = "" if design.evaluated is None else f"; the model gives {design.evaluated:.6g}"
    return f"{label}: predicted {design.predicted:.5g} ({doubt}){evaluated}."


def labelled_designs(analysis: Analysis, matches: int | None = 5) -> dict[str, Design]:
    ends = analysis.extremes
    labelled = {"Largest": ends.largest, "Smallest": ends.smallest} if ends else {}
    return labelled | {f"Match {k + 1}": design for k, design in enumerate(analysis.matches[:matches])}


def _input_table(analysis: Analysis, folder: Path) -> list[str]:
    names, top = analysis.run.inputs.names, input_order(analysis)[:_SHOWN_INPUTS]
    columns = {
        f"{label.lower():>13}": [f"{design.x[k]:13.6g}" for k in top]
        for label, design in labelled_designs(analysis).items()
    }
    if analysis.activity_scores is not None:
        columns = {
            "  activity": [f"{part:10.1%}" for part in shares(analysis.activity_scores)[top]]
        } | columns
    if not columns:
        return []
    labels = padded(["input", *(names[k] for k in top)])
    rows = [columns, *zip(*columns.values(), strict=True)]
    lines = [f"  {label}{''.join(cells)}" for label, cells in zip(labels, rows, strict=True)]
    if len(top) < len(names):
        lines.append(f"  and {len(names) - len(top):,} more inputs, listed in {folder / 'tables'}")
    return lines


def describe_analysis(analysis: Analysis, folder: Path) -> str:
    """The summary for a terminal. `folder` is where the report was written."""
    lines = [*analysis.check.findings(output_name(analysis.run)), ""] if analysis.check else []
    lines += [describe_checks(analysis.checks), ""] if analysis.checks else []
    shown = labelled_designs(analysis)
    if analysis.ridge is not None:
        lines += [*describe_surrogate(analysis), *(describe_design(*item) for item in shown.items()), ""]
    lines += [describe_scores(analysis), *_input_table(analysis, folder), ""]
    lines += [*describe_bounds(analysis, folder), "", *describe_quantiles(analysis, folder), ""]
    if len(analysis.run.output_names) > 1:
        lines.append(how_to_choose())
    if analysis.prediction is not None:
        lines.append(
            f"Predictions at {np.size(analysis.prediction.f):,} points: {folder / 'tables/predictions.csv'}"
        )
    return "\n".join([*lines, *(f"Warning: {warning}." for warning in analysis.warnings)])
