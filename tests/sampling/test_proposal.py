import numpy as np
import pytest

from pdebench.sampling.proposal import Rotation


@pytest.mark.parametrize(("inputs", "count"), [(1, 1), (6, 6), (7, 6), (300, 1), (300, 32)])
def test_a_rotation_is_orthogonal_and_leads_with_its_axes(inputs, count):
    axes = np.linalg.qr(np.random.default_rng(inputs).standard_normal((inputs, count)))[0]
    images = Rotation.onto(axes).apply(np.eye(inputs))
    assert images @ images.T == pytest.approx(np.eye(inputs), abs=1e-13)
    assert np.abs(images[:count] @ axes) == pytest.approx(np.eye(count), abs=1e-13)
