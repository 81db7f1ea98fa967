"""Which of several outputs have no true variance. Divided by rounding error, they would spoil the joint C."""

from dataclasses import replace

import numpy as np

from pdebench.core.inputs import Inputs
from pdebench.core.results import OutputEstimates, warned
from pdebench.core.samples import Rows
from pdebench.estimators.gradient_sums import Totals
from pdebench.estimators.verdict import CONSTANT_OUTPUT, jump_warnings
from pdebench.sampling.constant import ROUNDING, takes_few_values

#: As shares of the mean: what a constant may vary by if its gradients are rounding error, and far out
_SOLVER_ROUNDING, _FAR_ROUNDING = 1e-9, 1e-6
_NOISE = "f varies only by rounding error or noise, so no direction is active"
_UNSAMPLED = "f varies only far out, where no sample that counts has been, so its variance is unknown"


def without_variance(
    own: OutputEstimates, rows: Rows, totals: Totals | None, inputs: Inputs, is_noise: bool
) -> OutputEstimates | None:
    """The estimates of an output that must be left out, with the reason. None if it may count."""
    f, mean, space = rows.read("f", 0, len(rows)), own.moments.mean, own.subspace
    if len(f) == 1:
        return own
    constant = replace(own, warnings=(), constant=True)
    if own.moments.std <= (_SOLVER_ROUNDING if CONSTANT_OUTPUT in own.warnings else ROUNDING) * abs(mean):
        if not is_noise and np.abs(f - mean).max() > _FAR_ROUNDING * abs(mean):
            return warned(replace(own, warnings=()), [_UNSAMPLED])
        return warned(constant, [CONSTANT_OUTPUT] if space else [])
    # A staircase takes few values too, but its steps are far higher than its gradients allow.
    is_rounded = bool(space and totals and takes_few_values(f, totals.squares))
    if is_noise or (space and is_rounded and not jump_warnings(own.moments, space, inputs)):
        return warned(constant, [_NOISE])
    return None
