"""Serving points where an input hardly moves with its normalised variable, as near a beta's bound."""

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.calls import call_model
from pdebench.core.errors import SampleError
from pdebench.core.inputs import Inputs
from pdebench.core.model import Model
from pdebench.core.near_bounds import spreads

#: Where dx/dz is under this share of the spread, a step in z changes too few of f's digits.
_FLAT = 0.1


def as_seen(inputs: Inputs, points: Floats, x: Floats) -> Floats:
    """The points as the model will see them. Next to a bound, their last digit changes the stretch."""
    seen = inputs.to_physical(x)
    is_lost = inputs.transformed & (np.abs(seen - points) > 1e-4 * spreads(inputs) + 1e-12 * np.abs(points))
    if is_lost.any():
        row, column = np.argwhere(is_lost)[0]
        raise SampleError(int(row), f"{inputs.names[column]} lies too far out in its distribution's tail")
    return seen


def physical_differences(model: Model, step: float, points: Floats, x: Floats) -> Floats:
    """(n, q, m) for a model that takes finite differences. At flat ends they are retaken, inward in x."""
    inputs = model.inputs
    f, slopes = call_model(model, x, gradients=True)
    stretch, spread = inputs.stretch(points), spreads(inputs)
    slopes = slopes.reshape(len(x), -1, len(inputs)) / stretch[:, None]
    inward = np.where(points - inputs.lower < inputs.upper - points, step, -step) * spread
    for row, k in np.argwhere(stretch < _FLAT * spread):
        moved = np.tile(points[row], (2, 1))
        moved[:, k] += inward[row, k] * np.array([1, 2])
        z = np.where(np.arange(len(inputs)) == k, inputs.to_normalised(moved), x[row])
        first, second = call_model(model, z, gradients=False)[0] - f[row]
        slopes[row, :, k] = (4 * first - second) / (2 * inward[row, k])
    return slopes
