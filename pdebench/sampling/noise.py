"""Telling which of several outputs are rounding error about zero, whose size cannot show it."""

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.calls import call_model
from pdebench.core.errors import SampleError
from pdebench.core.model import Model
from pdebench.sampling.points import from_gaussian

#: Places, and nearly equal points at each
_PLACES, _POINTS = 4, 4
#: Far above the points' own rounding, and far below any feature that samples could resolve
_APART = 1e-7
#: Noise is nearly all of an output that varies at one place by this share of its whole range.
_MOSTLY_NOISE = 0.25


def _values(model: Model, x: Floats) -> list[Floats]:
    """A list of f, which is empty if the model fails."""
    try:
        return [call_model(model, x, False)[0].reshape(len(x), -1)]
    except SampleError:
        return []


def noisy_outputs(model: Model, seed: int) -> list[str]:
    """Those that differ about as much between nearly equal points as between distant ones."""
    random, inputs = np.random.default_rng([seed, 3]), len(model.inputs)
    z = random.standard_normal((_PLACES, 1, inputs)) + random.normal(0, _APART, (_PLACES, _POINTS, inputs))
    x = from_gaussian(z.reshape(-1, inputs), model.inputs.bounded)
    # The run's own samples report failures.
    found = _values(model, x) or [f for place in np.split(x, _PLACES) for f in _values(model, place)]
    if sum(map(len, found)) <= _POINTS:
        return []
    f = np.vstack(found)
    near = np.ptp(f.reshape(-1, _POINTS, f.shape[1]), axis=1).max(axis=0)
    return [model.output_names[k] for k in np.flatnonzero(near > _MOSTLY_NOISE * np.ptp(f, axis=0))]
