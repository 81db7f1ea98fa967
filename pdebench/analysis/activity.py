"""Activity scores: how much each input matters (Constantine and Diaz, 2017)."""

from pdebench.analysis.directions import Slope, checked_dimension
from pdebench.analysis.ridge import Scale
from pdebench.core.arrays import Floats
from pdebench.core.run import Run


def activity_scores(run: Run, dimension: int | None = None) -> Floats:
    """(m,) scores Σ_{j ≤ dimension} λ_j W_ij². Without gradients, the squared linear slopes.

    By default the sum is over all of C, which gives E[(∂f/∂x_i)²]. Even a wide gap does not justify fewer
    terms: the input that matters most may lie along the second eigenvector, if many share the first.
    """
    if dimension is not None:
        checked_dimension(run, dimension)
    if run.subspace is None:
        return Slope(run, Scale()).slope ** 2
    if dimension is None:
        return run.subspace.covariance.diagonal().copy()
    return run.subspace.eigenvectors[:, :dimension] ** 2 @ run.subspace.eigenvalues[:dimension]
