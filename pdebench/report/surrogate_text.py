"""An analysis in sentences, for the terminal and the page alike. Loads no Matplotlib."""

from pathlib import Path

import numpy as np

from pdebench.analysis.design import Design
from pdebench.analysis.study import Analysis
from pdebench.core.arrays import Floats
from pdebench.storage.tables import output_name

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
    return [
        f"Surrogate: {ridge}, fitted to {len(ridge.samples):,} samples.",
        f"Held out: {relative}RMS error {errors.rms_error:.3g}, R² of {ridge.scale} {errors.r2:.4f}.",
        f"Mean of {output_name(analysis.run)} with the surrogate as control variate: {mean.mean:.6g} ± "
        f"{mean.error:.2g} (standard error); without it, {plain.mean:.6g} ± {plain.mean_error:.2g}.",
    ]


def describe_design(label: str, design: Design) -> str:
    lower, upper = design.interval
    doubt = "extrapolated beyond the samples" if design.extrapolated else f"95%: {lower:.4g} to {upper:.4g}"
    evaluated = "" if design.evaluated is None else f"; the model gives {design.evaluated:.6g}"
    return f"{label}: predicted {design.predicted:.5g} ({doubt}){evaluated}."


def labelled_designs(analysis: Analysis, matches: int | None = 5) -> dict[str, Design]:
    ends = analysis.extremes
    labelled = {"Largest": ends.largest, "Smallest": ends.smallest} if ends else {}
    return labelled | {f"Match {k + 1}": design for k, design in enumerate(analysis.matches[:matches])}


def describe_analysis(analysis: Analysis, folder: Path) -> str:
    """The summary for a terminal. `folder` is where the report was written."""
    lines = [*analysis.check.findings(output_name(analysis.run)), ""] if analysis.check else []
    shown = labelled_designs(analysis)
    if analysis.ridge is not None:
        lines += [*describe_surrogate(analysis), *(describe_design(*item) for item in shown.items()), ""]
    if (scores := analysis.activity_scores) is not None:
        names, top = analysis.run.inputs.names, ranked(scores)[:_SHOWN_INPUTS]
        width = max(len(name) for name in ("input", *(names[k] for k in top)))
        lines.append(f"  {'input':<{width}}  activity" + "".join(f"{label.lower():>13}" for label in shown))
        for k in top:
            values = "".join(f"{design.x[k]:13.6g}" for design in shown.values())
            lines.append(f"  {names[k]:<{width}}  {shares(scores)[k]:8.1%}{values}")
        if len(top) < len(names):
            lines.append(f"  and {len(names) - len(top):,} less active inputs, listed in {folder / 'tables'}")
        lines.append("")
    if analysis.prediction is not None:
        lines.append(
            f"Predictions at {len(analysis.prediction.f):,} points: {folder / 'tables/predictions.csv'}"
        )
    return "\n".join([*lines, *(f"Warning: {warning}." for warning in analysis.warnings)])
