"""Whether a table's gradients are in raw or normalised units."""

from collections.abc import Sequence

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
#: An output has a slope, or is nearly linear, if a line leaves less than this share of its variance.
_SLOPED, _LINEAR = 0.4, 0.15
_Readings = dict[str, Floats]


def _distance(a: Floats, b: Floats) -> float:
    """From 0 for equal vectors, through 1/2 for a factor of two, to 1 and more for unrelated ones."""
    return float(np.linalg.norm(a - b) / (max(np.linalg.norm(a), np.linalg.norm(b)) or 1.0))


def _misfits(readings: _Readings, z: Floats, f: Floats, inputs: Inputs) -> tuple[dict[str, float], float]:
    """How far each reading is from what f alone shows, and the share of f's variance that a line leaves."""
    slope, unexplained = np.zeros(z.shape[1]), np.inf
    if (freedom := len(z) - z.shape[1] - 1) > 4 and f.var():
        fit = LinearFit.of(z, f)
        slope, unexplained = fit.slope, np.var(fit.residuals(z, f)) * len(z) / freedom / f.var()
    # By parts, the slope on [-1, 1] is the mean gradient under the weight 1 - z²; for normal z, under 1.
    weights, near = np.where(inputs.bounded, 1.001 - z**2, 1.0), z[:1000]
    apart = np.sum(near**2, axis=1) - 2 * near @ near.T
    np.fill_diagonal(apart, np.inf)
    neighbours = apart.argmin(axis=1)

    def misfit(gradients: Floats) -> float:
        # The trapezoid rule between neighbours still decides where f has no slope, as for a bowl.
        rises = np.sum((gradients[:1000] + gradients[neighbours]) * (near[neighbours] - near), axis=1) / 2
        by_steps = _distance(rises, f[neighbours] - f[:1000])
        mean = np.einsum("ij,ij->j", weights, gradients) / weights.sum(axis=0)
        return min(by_steps, _distance(mean, slope)) if unexplained < _SLOPED else by_steps

    return {name: misfit(reading) for name, reading in readings.items()}, unexplained


def _only_of_fitting_size(readings: _Readings, f: Floats) -> str | None:
    """Where the rows are too sparse to show slopes, a gross mix-up still shows in the gradients' size.

    By Poincaré's inequality their root mean square is at least the standard deviation of f; it is 50 times
    that only if f swings up and down many times over the inputs' range.
    """
    scale = np.sqrt(len(f)) * f.std()
    sizes = {name: np.linalg.norm(reading) for name, reading in readings.items()}
    fitting = [name for name, size in sizes.items() if 0.7 * scale < size < 15 * scale]
    absurd = [name for name, size in sizes.items() if not 0.2 * scale < size < 50 * scale]
    return fitting[0] if fitting and absurd and len(f) >= 10 else None


def in_normalised_units(
    rows: Samples, inputs: Inputs, names: Sequence[str], units: str
) -> tuple[Floats, str]:
    """The rows' gradients by the normalised inputs, and a note on their units. `names` are the outputs'.

    `units` may be "auto". All outputs share theirs, so one that settles them speaks for the others.
    """
    values, given = rows.f.reshape(len(rows), -1), rows.gradients.reshape(len(rows), -1, len(inputs))
    readings = {"raw": given * inputs.stretch(inputs.to_physical(rows.x))[:, None], "normalised": given}
    # The gradient of an output that is constant but for rounding is noise.
    varying = np.flatnonzero(~is_rounding(np.ptp(values, axis=0), np.abs(values[0]))).tolist()
    findings: dict[str | None, str] = {}
    for k in varying or [0]:
        own, which = {name: each[:, k] for name, each in readings.items()}, f"for {names[k]} "
        findings.setdefault(*_judge(own, rows.x, values[:, k], inputs, which * (len(names) > 1)))
    if len(settled := [name for name in findings if name]) > 1:
        comparisons = ", but ".join(findings[name] for name in settled)
        raise InputError(f"the outputs' gradients are not all in the same units: {comparisons}")
    comparison = findings[best := next(iter(settled), None)]
    if units == "auto" and not best and _distance(*readings.values()) > 1e-9:
        choices = f"{option('gradient_units', 'raw')} or {advice(repr('normalised'), 'normalised')}"
        raise InputError(f"the data do not settle the gradients' units: {comparison}; give {choices}")
    if best and units not in ("auto", best):
        raise InputError(f"the gradients are said to be in {units} units, but look {best}: {comparison}")
    units = best or units.replace("auto", "raw")
    note = f"Gradients are taken to be in {units} units: {comparison}."
    return readings[units].reshape(rows.gradients.shape), note


def _judge(readings: _Readings, z: Floats, f: Floats, inputs: Inputs, which: str) -> tuple[str | None, str]:
    """The reading (n, m) of its gradient that the output `which`, f (n,), settles on, if any, and why."""
    misfits, unexplained = _misfits(readings, z, f, inputs)
    best, worst = sorted(misfits, key=misfits.__getitem__)
    comparison = (
        f"{which}they differ from the output's fitted slope by {misfits['raw']:.0%} if raw "
        f"and by {misfits['normalised']:.0%} if normalised"
    )
    if misfits[best] > UNRELATED and unexplained < _SLOPED:
        raise InputError(
            f"the gradient columns do not match the output in either units: {comparison}; "
            "check that they are this output's, in the order of the inputs, and that the bounds are right"
        )
    # Curvature alone can mimic a small factor, so readings that are alike then need a wider margin.
    is_plain = _distance(*readings.values()) > 0.8 or (unexplained < _LINEAR and misfits[worst] > 0.25)
    if misfits[best] < AGREES and misfits[worst] > max((2 if is_plain else 8) * misfits[best], 0.01):
        return best, comparison
    sized = _only_of_fitting_size(readings, f)
    return sized, f"{which}only as {sized} does their size fit the output's spread" if sized else comparison
