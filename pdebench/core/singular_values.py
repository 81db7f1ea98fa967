"""The SVD, and what is built on it, for every finite matrix."""

import numpy as np

from pdebench.core.arrays import Floats


def svd(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """The thin one. NumPy's fast driver now and then fails where many singular values are rounding error."""
    try:
        return np.linalg.svd(matrix, full_matrices=False)
    except np.linalg.LinAlgError:
        if not np.isfinite(matrix).all():
            raise
    from scipy import linalg

    return linalg.svd(matrix, full_matrices=False, lapack_driver="gesvd")


def pseudo_inverse(matrix: Floats, least: float) -> Floats:
    """Singular values up to the share `least` of the largest count as zero."""
    left, values, right = svd(matrix)
    kept = values > least * values.max(initial=0.0)
    return (right[kept].T / values[kept]) @ left[:, kept].T
