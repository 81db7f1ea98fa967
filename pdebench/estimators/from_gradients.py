"""The active subspace of gradients that the user already has."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from pdebench.core.arguments import refuse
from pdebench.core.arrays import Floats, real_array, require_finite
from pdebench.core.config import RunConfig
from pdebench.core.errors import InputError
from pdebench.core.inputs import Inputs
from pdebench.core.model import Model
from pdebench.core.results import Subspace
from pdebench.core.run import Run
from pdebench.core.samples import Samples
from pdebench.core.weights import effective_sample_size
from pdebench.estimators.outputs_summary import OutputsSummary
from pdebench.estimators.settings import SamplingSettings
from pdebench.estimators.subspace import estimate_subspace

_DEFAULT = SamplingSettings.defaults()
#: Weights in a table often have only a few digits.
_SUMS_TO_ONE = 1e-4
#: The weights' mean may miss 1 by this many standard errors, or by this share.
_ERRORS, _SLIGHT = 6, 0.05


def active_subspace(
    source: Run | ArrayLike,
    seed: int = _DEFAULT.seed,
    *,
    weights: ArrayLike | None = None,
    f: ArrayLike | None = None,
) -> Subspace:
    """The eigenpairs of C = E[∇f ∇fᵀ], with 95% intervals. For several outputs, of Σ_j C_j / Var f_j.

    Args:
        source: A run, or an array of gradients at independent samples, by the normalised inputs: (n, m),
            or (n, q, m) for several outputs.
        seed: Of the bootstrap that gives an array's intervals.
        weights: (n,) the importance weights of an array's rows: the inputs' density over the one that the
            points were drawn from, as in `run.weights`. C is then the mean of weight × ∇f ∇fᵀ, so weights
            should average about 1; weights that sum to 1 are multiplied by n. A run has its own.
        f: (n, q) the values of several outputs, which give their variances.
    """
    seed = SamplingSettings.checked(seed=seed).seed
    if isinstance(source, Run):
        if weights is not None or f is not None:
            given = "weights" if f is None else "values f"
            raise InputError(f"{given} belong to an array of gradients; a run already has its own")
        return source.space
    gradients = None if isinstance(source, Model) else real_array(source, "source")
    if gradients is None or gradients.ndim not in (2, 3):
        refuse(source, "source", "a run from pb.sample, or gradients in shape (n, m) or (n, q, m)")
    if not gradients.size:
        raise InputError(f"gradients must have at least one row and one column, not shape {gradients.shape}")
    require_finite(gradients, "gradients")
    count, inputs = len(gradients), gradients.shape[-1]
    ratios = np.ones(count) if weights is None else _likelihood_ratios(weights, count)
    if gradients.size > count * inputs:
        space = _joint(gradients, f, ratios, seed)
    else:
        gradients = np.ascontiguousarray(gradients).reshape(count, inputs)
        space = estimate_subspace(Samples(gradients, np.zeros(count), gradients, ratios), 0, seed)
    return replace(space, warnings=(*space.warnings, *_scale_warnings(ratios)))


def _joint(gradients: Floats, f: ArrayLike | None, ratios: Floats, seed: int) -> Subspace:
    """A subspace has no notes, so an output that is left out is among its warnings."""
    count, outputs, inputs = gradients.shape
    if f is None:
        raise InputError(
            f"the joint C of {outputs:,} outputs needs their variances: give their values as f, in shape "
            f"({count}, {outputs}). For one output's own C, pass gradients[:, j]"
        )
    if (values := real_array(f, "f")).shape != (count, outputs):
        raise InputError(f"f must have shape ({count}, {outputs}), as the gradients do, not {values.shape}")
    require_finite(values, "f")
    rows, names = Samples(gradients[:, 0], values, gradients, ratios), tuple(map(str, range(outputs)))
    config, axes = RunConfig(seed=seed), Inputs.standard_normal(inputs)
    run = OutputsSummary(rows, axes, config, 0, names, knows_density=False).run()
    return replace(run.space, warnings=(*run.warnings, *run.notes))


def _likelihood_ratios(weights: ArrayLike, count: int) -> Floats:
    if (ratios := real_array(weights, "weights")).shape != (count,):
        refuse(
            ratios if ratios.ndim else weights,
            "weights",
            f"one number for each gradient, in shape ({count},)",
        )
    if not (np.isfinite(ratios).all() and ratios.min() >= 0 and ratios.any()):
        raise InputError("weights should be finite and not negative, and not all zero")
    return ratios * count if math.isclose(ratios.sum(), 1, rel_tol=_SUMS_TO_ONE) else ratios


def _scale_warnings(ratios: Floats) -> tuple[str, ...]:
    """Likelihood ratios average 1. Uneven ones may miss that widely by chance."""
    mean, effective = ratios.mean(), effective_sample_size(ratios)
    chance = _ERRORS * math.sqrt(max(1 / effective - 1 / len(ratios), 0))
    if abs(mean - 1) <= mean * max(chance, _SLIGHT):
        return ()
    return (
        f"the weights average {mean:.3g} and not 1, so the eigenvalues may be off by that factor; "
        "divide weights that are known only up to a constant by their sum",
    )
