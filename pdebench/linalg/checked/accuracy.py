"""Refining a solution until its residual is small, and estimating how many of its digits are then right."""

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.linalg.checked.methods import LaneMethod
from pdebench.linalg.lanes import LANES

#: A solution is accepted if it is exact for a matrix and a right-hand side that differ by at most this share.
BACKWARD_TOLERANCE = 1e-13
_MOST_REFINEMENTS = 5
_ROUNDING = np.finfo(float).eps
#: The bound has all rounding errors conspire. Those of a uniform mesh come within about this factor of it.
_PESSIMISM = 16
#: A matrix with a larger error cannot be told from a singular one, whose bound is about 1 or more.
SINGULAR_ERROR = 1e-2


def refine(method: LaneMethod, b: Floats, x: Floats, transposed: bool, lanes: np.ndarray) -> np.ndarray:
    """Improve the method's solution x, (1, dofs, LANES), if needed. Returns the `lanes` that are solved.

    Where b and the exact solution vanish, x is rounding error, and no refinement makes those rows' residuals
    small beside their own terms. So once refined, they need only be small beside the largest row's terms.
    """
    matrices, correction = method.matrices, np.empty_like(x)
    solved, improving, before = np.zeros(LANES, bool), lanes, np.full(LANES, np.inf)
    for refinements in range(_MOST_REFINEMENTS + 1):
        residuals, sizes, errors = matrices.residuals(b, x, transposed)
        if refinements:
            rows = matrices.scales(transposed)[0]
            overall = _largest(rows * residuals) / _largest(rows * sizes)
            errors, improving = np.fmin(errors, overall), improving & ~(overall > before / 2)
            before = overall
        solved |= lanes & (errors <= BACKWARD_TOLERANCE)
        improving = improving & ~solved & np.isfinite(errors)
        if refinements == _MOST_REFINEMENTS or not improving.any():
            break
        method.solve(residuals, correction, transposed, improving)
        np.add(x, correction, out=x, where=improving)
    return solved


def forward_errors(method: LaneMethod, noise: Floats, lanes: np.ndarray) -> Floats:
    """(LANES,) the relative error of a trial solve with the equilibrated matrix, or NaN if that fails.

    The error is A⁻¹ times the residual and the effect of rounding A. Their signs are taken from a transposed
    solve, which are those that A⁻¹ magnifies most. Random signs could cancel, and hide a singular matrix.
    """
    rows, columns = method.matrices.scales()
    b = noise[:, None] / rows
    x, signs, error = np.empty((3, *b.shape))
    method.solve(b, x, False, lanes)
    lanes = refine(method, b, x, False, lanes)
    residuals, sizes, _ = method.matrices.residuals(b, x, False)
    method.solve(noise[:, None] / columns, signs, True, lanes)
    method.solve(np.copysign(np.abs(residuals) + _ROUNDING * sizes, signs), error, False, lanes)
    bound = _largest(error / columns) / _largest(x / columns)
    likely = bound / _PESSIMISM
    return np.where(lanes, np.where(likely <= SINGULAR_ERROR, likely, np.maximum(bound, 1)), np.nan)


def _largest(vectors: Floats) -> Floats:
    # NumPy is several times faster along the contiguous axis.
    return np.abs(vectors[0].T, order="C").max(axis=1)
