"""An analysis in sentences, for the terminal and the page alike. Loads no Matplotlib."""

import numpy as np

from pdebench.analysis.design import Design
from pdebench.analysis.study import Analysis
from pdebench.core.arrays import Floats
from pdebench.core.run import Run


def output_name(run: Run) -> str:
    """A table's output column; otherwise f."""
    model = run.config.get("model", {})
    return str(model.get("output", "f")) if model.get("kind") == "table" else "f"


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


def labelled_designs(analysis: Analysis) -> dict[str, Design]:
    ends = analysis.extremes
    labelled = {"Largest": ends.largest, "Smallest": ends.smallest} if ends else {}
    return labelled | {f"Match {k + 1}": design for k, design in enumerate(analysis.matches)}
