"""Refining a solution until its residual is small, and estimating how many of its digits are then right."""

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.linalg.checked.methods import LaneMethod

#: A solution is accepted if its residual is at most this share of the terms that make it up.
BACKWARD_TOLERANCE = 1e-13
_MOST_REFINEMENTS = 5
_ROUNDING = np.finfo(float).eps
#: The bound has all rounding errors conspire. Those of a uniform mesh come within about this factor of it.
_PESSIMISM = 16
#: A matrix with a larger error cannot be told from a singular one, whose bound is about 1 or more.
SINGULAR_ERROR = 1e-2


def refine(
    method: LaneMethod, b: Floats, x: Floats, transposed: bool, lanes: np.ndarray, tolerance: float
) -> np.ndarray:
    """Improve the method's solution x, (1, dofs, lanes), if needed. Returns the `lanes` that are solved.

    Where b and the exact solution vanish, x is rounding error, and no refinement makes those rows' residuals
    small beside their own terms. So once refined, they need only be small beside the largest row's terms.
    """
    matrices, correction = method.matrices, np.empty_like(x)
    solved = lanes & method.check(b, x, transposed, tolerance)[0]
    improving, before = lanes & ~solved, np.full(len(lanes), np.inf)
    for _ in range(_MOST_REFINEMENTS):
        if not improving.any():
            break
        method.solve(matrices.residuals(b, x, transposed)[0], correction, transposed, improving)
        np.add(x, correction, out=x, where=improving)
        errors = matrices.backward_errors(b, x, transposed, 1 / matrices.scales(transposed)[0][0]).min(
            axis=0
        )[0]
        solved |= improving & (errors <= tolerance)
        improving, before = improving & ~solved & (errors < before / 2), errors
    return solved


def forward_errors(method: LaneMethod, noise: Floats, lanes: np.ndarray) -> Floats:
    """(lanes,) the relative error of a trial solve with the equilibrated matrix, or NaN if that fails.

    The error is A⁻¹ times the residual and the effect of rounding A. Their signs are taken from a transposed
    solve, which are those that A⁻¹ magnifies most. Random signs could cancel, and hide a singular matrix.
    """
    rows, columns = method.matrices.scales()
    b = noise[:, None] / rows
    x, signs, error = np.empty((3, *b.shape))
    method.solve(b, x, False, lanes)
    lanes = refine(method, b, x, False, lanes, BACKWARD_TOLERANCE)
    residuals, sizes = method.matrices.residuals(b, x, False)
    method.solve(noise[:, None] / columns, signs, True, lanes)
    method.solve(np.copysign(np.abs(residuals) + _ROUNDING * sizes, signs), error, False, lanes)
    bound = _largest(error / columns) / _largest(x / columns)
    likely = bound / _PESSIMISM
    return np.where(lanes, np.where(likely <= SINGULAR_ERROR, likely, np.maximum(bound, 1)), np.nan)


def _largest(vectors: Floats) -> Floats:
    # NumPy is several times faster along the contiguous axis.
    return np.abs(vectors[0].T, order="C").max(axis=1)
