"""The SVD, when NumPy's driver works and when it does not."""

import numpy as np
import pytest

from pdebench.core.singular_values import pseudo_inverse, svd


@pytest.mark.parametrize("fails", [False, True])
@pytest.mark.parametrize("shape", [(7, 4), (4, 7), (5, 5)])
def test_a_matrix_of_low_rank(monkeypatch, shape, fails):
    random = np.random.default_rng(0)
    matrix = random.standard_normal((shape[0], 3)) @ random.standard_normal((3, shape[1]))
    expected = np.linalg.pinv(matrix, 1e-10)

    def failing(*_, **__):
        raise np.linalg.LinAlgError("SVD did not converge")

    if fails:
        monkeypatch.setattr(np.linalg, "svd", failing)
    left, values, right = svd(matrix)
    assert left * values @ right == pytest.approx(matrix, abs=1e-12)
    assert pseudo_inverse(matrix, 1e-10) == pytest.approx(expected, abs=1e-10)
