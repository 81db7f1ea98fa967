import numpy as np
import pytest

from pdebench.sampling.proposal import Component, Rotation, with_round_shares


@pytest.mark.parametrize(("inputs", "count"), [(1, 1), (6, 6), (7, 6), (300, 1), (300, 32)])
def test_a_rotation_is_orthogonal_and_leads_with_its_axes(inputs, count):
    axes = np.linalg.qr(np.random.default_rng(inputs).standard_normal((inputs, count)))[0]
    images = Rotation.onto(axes, np.arange(inputs)).apply(np.eye(inputs))
    assert images @ images.T == pytest.approx(np.eye(inputs), abs=1e-13)
    assert np.abs(images[:count] @ axes) == pytest.approx(np.eye(count), abs=1e-13)


def test_a_rotation_ignores_the_sign_of_a_rounding_error_and_spares_other_coordinates():
    first, second = (
        Rotation.onto(np.array([[0], [noise], [1.0], [0]]), np.array([1, 2, 3])).apply(np.eye(4))
        for noise in (1e-17, -1e-17)
    )
    assert first == pytest.approx(second, abs=1e-15)
    assert first[0].tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("count", [1, 2, 7, 40, 100])
def test_round_shares_sum_to_one_and_drop_no_component(count):
    shares = np.random.default_rng(count).dirichlet(np.full(count, 0.1))
    parts = with_round_shares([Component.unit(share, np.zeros(1)) for share in shares])
    rounded = np.array([part.share for part in parts])
    assert rounded.sum() == 1 and rounded.min() > 0 and not (rounded * 256 % 1).any()
