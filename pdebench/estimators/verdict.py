"""The reasons why a set of samples cannot be trusted."""

from collections.abc import Sequence

import numpy as np

from pdebench.core.inputs import Inputs
from pdebench.core.results import FEWEST_SAMPLES, Moments, Subspace
from pdebench.core.wording import option
from pdebench.estimators.settings import SamplingSettings
from pdebench.estimators.tails import HEAVY_SHAPE, Tail
from pdebench.sampling.constant import ROUNDING

#: With fewer effective samples, the next heavy one is likely to move a sum beyond its interval.
_ENOUGH_FOR_TRACE, _ENOUGH, _PLENTY = 50, 20, 100
#: If the model fails at more of the far points than this, the estimates lack a part that may matter.
_FAILED_SHARE = 1e-3
CONSTANT_OUTPUT = (
    "f is constant but for rounding error, so its gradients are noise and no direction is active"
)


def eigenvalue_warnings(
    trace: Tail, leading: Sequence[Tail], constant: bool, searched: bool
) -> tuple[str, ...]:
    """From the terms of C's trace and of its leading eigenvalues."""
    if trace.effective == 0:
        return ("every gradient is zero or too small to square, so no direction is active",)
    if constant:
        return (CONSTANT_OUTPUT,)
    if trace.drawn < FEWEST_SAMPLES:
        return (f"{trace.drawn} sample{'s are' if trace.drawn > 1 else ' is'} too few to give intervals",)
    if fault := tail_fault(trace, np.clip(trace.drawn / 4, FEWEST_SAMPLES / 2, _ENOUGH_FOR_TRACE), searched):
        return (f"{fault}, so the eigenvalues and their intervals may be far too small",)
    for name, tail in zip("₁₂", leading, strict=False):
        if fault := tail_fault(tail, min(_ENOUGH, tail.drawn / 8), searched):
            return (f"for λ{name} {fault}, so it and its interval may be far too small",)
    return ()


def moment_warnings(moments: Moments, variance: Tail, searched: bool) -> tuple[str, ...]:
    if moments.std <= ROUNDING * abs(moments.mean):
        return ()
    if fault := tail_fault(variance, min(_ENOUGH, variance.drawn / 8), searched):
        return (f"for the variance of f {fault}, so its mean and standard deviation may be far off",)
    return ()


def jump_warnings(moments: Moments, space: Subspace, inputs: Inputs) -> tuple[str, ...]:
    """By Poincaré's inequality the gradients bound the variance, unless f changes where none was taken."""
    uncertainty = space.intervals[:, 1].sum() / space.eigenvalues.sum()
    bound = np.sqrt(inputs.poincare_constants @ np.diag(space.covariance) * uncertainty)
    if moments.std - 3 * moments.std_error <= bound * 1.001:
        return ()
    return (
        f"f varies more than its gradients allow (standard deviation {moments.std:.3g}, against at most "
        f"{bound:.3g}): it has noise, a jump or a steep step that no sample met, or the gradients are wrong",
    )


def failure_warnings(failed: int, drawn: int) -> list[str]:
    if failed <= max(_FAILED_SHARE * drawn, 2):
        return []
    return [
        f"the model failed at {failed:,} of {drawn:,} points, "
        "far out in the inputs' tails, where its gradients are large enough to matter"
    ]


def missed_tolerance(space: Subspace, settings: SamplingSettings, count: int) -> list[str]:
    goal, error = settings.goal, space.reaches(settings.eigenvalues).max(initial=0.0)
    if not goal or error <= goal:
        return []
    return [
        f"the tolerance of {100 * goal:.3g}% was not reached: after {count:,} samples the leading "
        f"intervals reach {100 * error:,.1f}%; {more_samples(settings)}"
    ]


def more_samples(settings: SamplingSettings) -> str:
    return f"raise {option('samples' if settings.samples else 'max_samples')}"


def tail_fault(tail: Tail, enough: float, searched: bool) -> str | None:
    """If the tails were `searched` for humps, a heavy shape matters only if its terms are large."""
    if tail.effective < enough:
        return f"a few samples carry the sum (in effect {tail.effective:.1f} of {tail.drawn:,})"
    if (
        tail.drawn >= FEWEST_SAMPLES
        and tail.shape > HEAVY_SHAPE
        and not (searched and tail.effective > _PLENTY)
    ):
        return f"the largest terms point to larger ones not yet drawn (Pareto shape {tail.shape:.2f})"
    return None
