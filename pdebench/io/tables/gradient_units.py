"""Whether a table's gradients are in raw or normalised units."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError
from pdebench.core.inputs import Inputs
from pdebench.core.samples import Samples
from pdebench.core.wording import advice, option
from pdebench.estimators.least_squares import LinearFit
from pdebench.estimators.linear_check import is_rounding

#: Distances from what the output shows: gradients within AGREES match it, and beyond UNRELATED do not.
AGREES, UNRELATED = 0.4, 0.6


def _distance(a: Floats, b: Floats) -> float:
    """From 0 for equal vectors, through 1/2 for a factor of two, to 1 and more for unrelated ones."""
    return float(np.linalg.norm(a - b) / (max(np.linalg.norm(a), np.linalg.norm(b)) or 1.0))


class _SlopeEvidence:
    """What the outputs alone say about the gradient: the fitted slope, and the steps between neighbours."""

    def __init__(self, z: Floats, f: Floats, inputs: Inputs) -> None:
        self.slope, unexplained = np.zeros(z.shape[1]), np.inf
        if (freedom := len(z) - z.shape[1] - 1) > 4:
            fit = LinearFit.of(z, f)
            self.slope, unexplained = fit.slope, np.var(fit.residuals(z, f)) * len(z) / freedom
        self.has_slope, self.is_nearly_linear = unexplained < 0.4 * f.var(), unexplained < 0.15 * f.var()
        # By parts, the slope on [-1, 1] is the mean gradient under the weight 1 - z²; for normal z, under 1.
        self.weights = np.where(inputs.bounded, 1.001 - z**2, 1.0)
        near = z[:1000]
        squares = np.sum(near**2, axis=1)
        apart = squares[:, None] + squares - 2 * near @ near.T
        np.fill_diagonal(apart, np.inf)
        self.neighbours = apart.argmin(axis=1)
        self.steps, self.rises = near[self.neighbours] - near, f[self.neighbours] - f[: len(near)]

    def misfit(self, gradients: Floats) -> float:
        # The trapezoid rule between neighbours still decides where f has no slope, as for a bowl.
        midway = (gradients[: len(self.steps)] + gradients[self.neighbours]) / 2
        by_steps = _distance(np.sum(midway * self.steps, axis=1), self.rises)
        mean = np.einsum("ij,ij->j", self.weights, gradients) / self.weights.sum(axis=0)
        return min(by_steps, _distance(mean, self.slope)) if self.has_slope else by_steps


def _only_of_fitting_size(readings: dict[str, Floats], f: Floats) -> str | None:
    """Where the rows are too sparse to show slopes, a gross mix-up still shows in the gradients' size.

    By Poincaré's inequality their root mean square is at least the standard deviation of f; it is 50 times
    that only if f swings up and down many times over the inputs' range.
    """
    scale = np.sqrt(len(f)) * f.std()
    sizes = {name: np.linalg.norm(reading) for name, reading in readings.items()}
    fitting = [name for name, size in sizes.items() if 0.7 * scale < size < 15 * scale]
    absurd = [name for name, size in sizes.items() if not 0.2 * scale < size < 50 * scale]
    return fitting[0] if fitting and absurd and len(f) >= 10 else None


class _UnitsFinding(NamedTuple):
    best: str
    settled: bool
    #: Whether the two readings differ at all
    matters: bool
    comparison: str


def normalised_gradients(
    rows: Samples, x: Floats, inputs: Inputs, outputs: Sequence[str], units: str
) -> tuple[Floats, str]:
    """The rows' gradients by the normalised form of their points x, and a note on their units.

    `units` may be "auto". All outputs share theirs, so one that settles them speaks for the others.
    """
    stretch = inputs.stretch(x)
    values, gradients = rows.f.reshape(len(x), -1), rows.gradients.reshape(len(x), -1, x.shape[1])
    # The gradient of an output that is constant but for rounding is noise.
    varying = np.flatnonzero(~is_rounding(np.ptp(values, axis=0), np.abs(values[0]))).tolist()
    findings = [
        _weigh_units(
            {"raw": gradients[:, k] * stretch, "normalised": gradients[:, k]},
            rows.x,
            values[:, k],
            inputs,
            f"for {outputs[k]} " * (len(outputs) > 1),
        )
        for k in varying or [0]
    ]
    settled = {finding.best: finding for finding in reversed(findings) if finding.settled}
    if len(settled) > 1:
        raise InputError(
            "the outputs' gradients are not all in the same units: "
            + ", but ".join(finding.comparison for finding in settled.values())
        )
    finding = next(iter(settled.values()), None) or max(findings, key=lambda one: one.matters)
    if units == "auto":
        if not settled and finding.matters:
            raise InputError(
                f"the data do not settle the gradients' units: {finding.comparison}; "
                f"give {option('gradient_units', 'raw')} or {advice(repr('normalised'), 'normalised')}"
            )
        units = finding.best
    elif settled and units != finding.best:
        raise InputError(
            f"the gradients are said to be in {units} units, but look {finding.best}: {finding.comparison}"
        )
    gradients = gradients * stretch[:, None] if units == "raw" else gradients
    note = f"Gradients are taken to be in {units} units: {finding.comparison}."
    return gradients.reshape(rows.gradients.shape), note


def _weigh_units(
    readings: dict[str, Floats], z: Floats, f: Floats, inputs: Inputs, which: str
) -> _UnitsFinding:
    """What one output f (n,) says of the two readings (n, m) of its gradient. `which` names it."""
    evidence = _SlopeEvidence(z, f, inputs)
    misfits = {name: evidence.misfit(reading) for name, reading in readings.items()}
    best, worst = sorted(misfits, key=misfits.__getitem__)
    comparison = (
        f"{which}they differ from the output's fitted slope by {misfits['raw']:.0%} if raw "
        f"and by {misfits['normalised']:.0%} if normalised"
    )
    if misfits[best] > UNRELATED and evidence.has_slope:
        raise InputError(
            f"the gradient columns do not match the output in either units: {comparison}; "
            "check that they are this output's, in the order of the inputs, and that the bounds are right"
        )
    # Curvature alone can mimic a small factor, so readings that are alike then need a wider margin.
    unlike = _distance(*readings.values())
    margin = 2 if unlike > 0.8 or (evidence.is_nearly_linear and misfits[worst] > 0.25) else 8
    settled = misfits[best] < AGREES and misfits[worst] > max(margin * misfits[best], 0.01)
    if not settled and (sized := _only_of_fitting_size(readings, f)):
        best, settled = sized, True
        comparison = f"{which}only as {best} does their size fit the spread of the output"
    return _UnitsFinding(best, settled, unlike > 1e-9, comparison)
