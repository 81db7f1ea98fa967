"""Which of several outputs have no true variance. Divided by rounding error, they would spoil the joint C."""

from dataclasses import replace

import numpy as np

from pdebench.core.inputs import Inputs
from pdebench.core.results import OutputEstimates, warned
from pdebench.core.samples import Rows
from pdebench.estimators.verdict import CONSTANT_OUTPUT, jump_warnings
from pdebench.sampling.constant import ROUNDING

#: As shares of the mean: what a constant may vary by if its gradients are rounding error, and far out
SOLVER_ROUNDING, _FAR_ROUNDING = 1e-9, 1e-6
_NOISE = "f varies only by rounding error or noise, so no direction is active"
_UNSAMPLED = "f varies only far out, where no sample that counts has been, so its variance is unknown"


def without_variance(own: OutputEstimates, rows: Rows, is_noise: bool) -> OutputEstimates | None:
    """The estimates of an output that must be left out, with the reason. None if it may count."""
    f, mean, space = rows.read("f", 0, len(rows)), own.moments.mean, own.subspace
    if len(f) == 1:
        return own
    constant = replace(own, warnings=(), constant=True)
    if own.moments.std <= (SOLVER_ROUNDING if CONSTANT_OUTPUT in own.warnings else ROUNDING) * abs(mean):
        if not is_noise and np.nanmax(np.abs(f - mean)) > _FAR_ROUNDING * abs(mean):
            return warned(replace(own, warnings=()), [_UNSAMPLED])
        return warned(constant, [CONSTANT_OUTPUT] if space else [])
    return warned(constant, [_NOISE]) if is_noise else None


def is_rounded_noise(own: OutputEstimates, few_values: bool, inputs: Inputs) -> bool:
    """For random points only: on a grid, a smooth f may take few values too."""
    if not (own.subspace and few_values):
        return False
    # The steps of a staircase are far higher than its gradients allow.
    return not jump_warnings(own.moments, own.subspace, inputs)
