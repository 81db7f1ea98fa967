"""Activity scores: how much each input matters (Constantine and Diaz, 2017)."""

from pdebench.analysis.directions import Slope, checked_dimension
from pdebench.analysis.ridge import Scale
from pdebench.core.arrays import Floats
from pdebench.core.run import Run


def activity_scores(run: Run, dimension: int | None = None) -> Floats:
    """(m,) scores Σ_{j ≤ dimension} λ_j W_ij². Without gradients, the squared linear slopes."""
    dimension = checked_dimension(run, dimension)
    if run.subspace is None:
        return Slope(run, Scale()).slope ** 2
    return run.subspace.eigenvectors[:, :dimension] ** 2 @ run.subspace.eigenvalues[:dimension]
