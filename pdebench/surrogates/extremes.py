"""The inputs likely to give the largest and smallest f."""

from dataclasses import dataclass

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.display import Description, Displayed
from pdebench.core.model import Model
from pdebench.surrogates.design import Design, designs, output_values, require_same_inputs
from pdebench.surrogates.ridge import Ridge, require_ridge

#: Normal inputs have no corner. They go this many standard deviations along the direction, jointly.
NORMAL_RADIUS = 3.0
#: An evaluated extreme is confirmed if it is beyond this share of the sampled f.
CONFIRMING_SHARE = 0.99


@dataclass(frozen=True)
class Extremes(Displayed):
    """The inputs likely to give the largest and the smallest f, from `extremes`."""

    #: For the largest f
    largest: Design
    #: For the smallest f
    smallest: Design
    #: Whether the model's values lie beyond nearly all samples; None if there was no model
    confirmed: bool | None

    def _description(self) -> Description:
        predicted = [self.smallest.predicted, self.largest.predicted]
        evaluated = None if self.confirmed is None else [self.smallest.evaluated, self.largest.evaluated]
        facts = {"predicted": predicted, "evaluated": evaluated, "confirmed": self.confirmed}
        return Description("Extremes", facts)


def extremes(ridge: Ridge, model: Model | None = None) -> Extremes:
    """Find the inputs likely to give the largest and the smallest f.

    They are the corners that the first direction points to and from, unless the surrogate clearly peaks
    elsewhere. Normal inputs go three standard deviations out. Collective over the model's `group`, if any.

    Args:
        ridge: A surrogate, from `fit_ridge`.
        model: The run's model, to evaluate at both.

    Returns:
        Both choices, in physical and normalised units.
    """
    require_ridge(ridge)
    require_same_inputs(model, ridge.inputs)
    z = extreme_points(ridge, NORMAL_RADIUS)
    if model is None:
        largest, smallest = designs(ridge, z, None)
        return Extremes(largest, smallest, None)
    values, f, weights = output_values(model, ridge.output, z), ridge.samples.f, ridge.samples.weights
    beaten = min(weights[f <= values[0]].sum(), weights[f >= values[1]].sum()) / weights.sum()
    largest, smallest = designs(ridge, z, values)
    return Extremes(largest, smallest, bool(beaten >= CONFIRMING_SHARE))


def extreme_points(ridge: Ridge, radius: float) -> Floats:
    """(2, m) normalised points, for the largest f and the smallest, searched on rays to the corners."""
    function = ridge.function
    corners = _corners(ridge, radius)
    steps = np.linspace(0, 1, 1001 if ridge.dimension == 1 else 101)
    y = (corners @ ridge.basis)[:, None] * steps[:, None]
    # Far from its data a surrogate may turn round for no reason, so it is read at the data's edge instead.
    boxed = function.boxed(y.reshape(-1, ridge.dimension))
    distance = np.linalg.norm(boxed, axis=1, keepdims=True)
    seen = function.centre + function.reach * boxed / np.maximum(distance, 1)
    levels = function.levels(seen).reshape(len(corners), -1)
    doubt = ridge.half_width * (function.spread(seen).reshape(levels.shape) - 1)
    beyond = distance.reshape(levels.shape) > 1
    points = []
    for sign in (1, -1):
        heights = sign * levels
        usual = heights[:2, -1].argmax()
        at_corner = sign * function.levels(y[usual, -1:])[0]
        to_beat = min(heights[usual, -1] + ridge.half_width / 2, at_corner + ridge.half_width)
        ray, step = np.unravel_index((heights - doubt).argmax(), heights.shape)
        if (heights - doubt)[ray, step] <= to_beat:
            point, height = corners[usual], heights[usual, -1]
        else:
            rising = sign * function.levels(y[ray, -1:])[0] >= heights[ray, step]
            point = corners[ray] * (1.0 if beyond[ray, step] and rising else steps[step])
            height = heights[ray, step]
        points.append(_unless_a_sample_is_higher(ridge, sign, point, height))
    return np.array(points)


def _unless_a_sample_is_higher(ridge: Ridge, sign: int, point: Floats, height: float) -> Floats:
    """The rays miss a peak between them. `height` is the point's level, read within the data."""
    if ridge.dimension == 1 or not ridge.inputs.bounded.all():
        return point
    function, y = ridge.function, point[None] @ ridge.basis
    heights = sign * function.levels(ridge.samples.x @ ridge.basis)
    assured = sign * function.levels(y)[0] - ridge.half_width * function.spread(y)[0]
    to_beat = max(height + max(ridge.half_width, 0.15 * np.ptp(heights)), assured)
    return ridge.samples.x[heights.argmax()] if heights.max() > to_beat else point


def _corners(ridge: Ridge, radius: float) -> Floats:
    """(k, m) farthest points along directions in the subspace. The first two are for +w and -w."""
    directions = np.eye(ridge.dimension)[:1]
    if ridge.dimension > 1:
        scattered = np.random.default_rng(0).standard_normal((256, ridge.dimension))
        directions = np.vstack([directions, scattered])
    w = np.stack([directions, -directions], axis=1).reshape(-1, ridge.dimension) @ ridge.basis.T
    w[np.abs(w) < 1e-12] = 0  # inputs with no effect stay at their centre
    bounded = ridge.inputs.bounded
    length = np.linalg.norm(w[:, ~bounded], axis=1, keepdims=True)
    return np.where(bounded, np.sign(w), radius * w / np.where(length > 0, length, 1))
