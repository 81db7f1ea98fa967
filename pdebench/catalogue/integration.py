"""Means of f, f² and ∇f ∇fᵀ to many digits, by randomised quasi-Monte Carlo over one or more meshes.

It shares no code with the estimators, which are judged by what it gives.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from pdebench.core.arrays import Floats
from pdebench.core.model import Model

REPLICATES = 16
#: With a user's seed, this keeps the points apart from those of any run or score.
_STREAM = 0x5EFE5E2CE
_PILOT, _CHUNK, _BITS = 512, 1024, 40
#: The leading direction is drawn this much wider than its density, so that the integrands fade in its tails.
_WIDENING = 1.5


class IntegratedLevel(NamedTuple):
    model: Model
    #: In each replicate; a power of 2
    points: int


class Layout(NamedTuple):
    """How Sobol coordinates become inputs: the bounded ones first, and then directions by importance."""

    bounded: np.ndarray
    #: (n, n) among the n normal inputs
    directions: Floats
    #: (q,) a rough mean of f, about which its moments are taken
    centre: Floats

    def place(self, cube: Floats) -> tuple[Floats, Floats]:
        """Points in normalised units, and their weights."""
        x, count = np.empty_like(cube), self.bounded.sum()
        normal, weights = ndtri(cube[:, count:]), np.ones(len(cube))
        if normal.size:
            weights = _WIDENING * np.exp((1 - _WIDENING**2) * normal[:, 0] ** 2 / 2)
            normal[:, 0] *= _WIDENING
        x[:, self.bounded], x[:, ~self.bounded] = 2 * cube[:, :count] - 1, normal @ self.directions.T
        return x, weights


class Integrals(NamedTuple):
    """The means that each replicate gives."""

    #: (replicates, q) of f less the centre, and of the square of that
    first: Floats
    second: Floats
    #: (replicates, q, m, m) of ∇f ∇fᵀ
    covariances: Floats
    #: (q,)
    centre: Floats


def integrate(levels: Sequence[IntegratedLevel], seed: int) -> Integrals:
    """For the last level's model. Each level after the first adds its mean difference from the one before."""
    random = np.random.default_rng([_STREAM, seed])
    layout = _layout(levels[0].model, random)
    outputs, inputs = len(layout.centre), len(layout.bounded)
    first, second = np.zeros((2, REPLICATES, outputs))
    covariances = np.zeros((REPLICATES, outputs, inputs, inputs))
    for k, (model, count) in enumerate(levels):
        signed = [(1, model), (-1, levels[k - 1].model)] if k else [(1, model)]
        for replicate in range(REPLICATES):
            sobol = qmc.Sobol(inputs, bits=_BITS, rng=random)
            for _ in range(0, count, _CHUNK):
                # Half a step in, since a coordinate of 0 would be an infinite input.
                x, weights = layout.place(sobol.random(min(count, _CHUNK)) + 0.5 ** (_BITS + 1))
                for sign, each in signed:
                    f, gradients = _evaluate(each, x)
                    shares = sign * weights / count
                    first[replicate] += shares @ (f - layout.centre)
                    second[replicate] += shares @ (f - layout.centre) ** 2
                    covariances[replicate] += (gradients.transpose(0, 2, 1) * shares) @ gradients
    return Integrals(first, second, covariances, layout.centre)


def _evaluate(model: Model, x: Floats) -> tuple[Floats, Floats]:
    """f (n, q), and its gradients (q, n, m)."""
    f, gradients = model.evaluate(x)
    return f.reshape(len(x), -1), gradients.reshape(len(x), -1, x.shape[1]).transpose(1, 0, 2)


def _layout(model: Model, random: np.random.Generator) -> Layout:
    bounded = model.inputs.bounded
    shape = (_PILOT, len(bounded))
    x = np.where(bounded, random.uniform(-1, 1, shape), random.standard_normal(shape))
    f, gradients = _evaluate(model, x)
    scaled = (gradients / f.std(axis=0)[:, None, None]).reshape(-1, len(bounded))[:, ~bounded]
    return Layout(bounded, np.linalg.eigh(scaled.T @ scaled)[1][:, ::-1], f.mean(axis=0))
