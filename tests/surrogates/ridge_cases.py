"""Functions with known ridges, extremes and means, and runs of them."""

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from pdebench.core.config import RunConfig
from pdebench.core.inputs import Inputs
from pdebench.core.model import Model
from pdebench.core.random_input import Input
from pdebench.core.samples import Samples
from pdebench.estimators.summarise import summarise

#: Unequal ranges, so that a confusion of physical and normalised units shows.
BOX = Inputs(
    [
        Input("speed", "uniform", 10, 30),
        Input("gap", "loguniform", 1e-3, 1e-1),
        Input("angle", "uniform", -5, 1),
        Input("load", "uniform", 0, 1e6),
    ]
)
W = np.array([0.8, -0.4, 0.4, -0.2])


class CountedFunction(Model):
    """`function` maps (n, m) normalised points to f and its gradients. Counts the points it is asked for."""

    def __init__(self, inputs, function):
        self.inputs, self.function, self.calls = inputs, function, 0

    def evaluate(self, x):
        self.calls += len(x)
        return self.function(np.asarray(x))


def ridge_model(profile, slope, bowl=0.0, inputs=BOX, w=W):
    """profile(w·z) + bowl |z|²."""
    return CountedFunction(
        inputs,
        lambda z: (profile(z @ w) + bowl * (z**2).sum(axis=1), slope(z @ w)[:, None] * w + 2 * bowl * z),
    )


def lognormal_model(m=12, slope=0.9, bowl=0.005):
    """exp(-slope z₁ + bowl Σ_{k>1} z_k²), which resembles the PDE, and its exact mean."""

    def function(z):
        f = np.exp(-slope * z[:, 0] + bowl * (z[:, 1:] ** 2).sum(axis=1))
        return f, f[:, None] * np.column_stack([np.full(len(z), -slope), 2 * bowl * z[:, 1:]])

    return CountedFunction(Inputs.standard_normal(m), function), np.exp(slope**2 / 2) * (1 - 2 * bowl) ** (
        (1 - m) / 2
    )


def draw(inputs, count, seed, replicates=0):
    rng, m = np.random.default_rng(seed), len(inputs)
    if replicates:
        sets = [qmc.Sobol(m, rng=rng).random(count // replicates) for _ in range(replicates)]
        unit = np.stack(sets, axis=1).reshape(count, m) + 2.0**-31
    else:
        unit = rng.random((count, m))
    return np.where(inputs.bounded, 2 * unit - 1, ndtri(unit))


def run_of(model, count, seed=0, gradients=True, replicates=0, shift=0.0):
    """With `shift`, three quarters of the points have their first input moved, and all carry weights."""
    z = draw(model.inputs, count, seed, replicates)
    z[np.random.default_rng([seed, 1]).random(count) < 0.75, 0] += shift
    weights = 1 / (0.25 + 0.75 * np.exp(shift * z[:, 0] - shift**2 / 2))
    f, slopes = model.function(z)
    return summarise(
        Samples(z, f, slopes if gradients else slopes[:, :0], weights), model.inputs, RunConfig(), replicates
    )
