"""The error of the finest mesh, for sequences whose limit is known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pdebench.estimators.levels.convergence import SLOWEST_RATE, mesh_errors

SCALES = np.random.default_rng(0).lognormal(0, 0.5, (64, 1))
DOUBLED = [1 / 8, 1 / 16, 1 / 32, 1 / 64]


def estimate(error, sizes=DOUBLED):
    """The estimated error and rate, and the true error."""
    found = mesh_errors([SCALES * (1 + error(size)) for size in sizes], sizes, fastest=2)
    return found.errors[0], found.rates[0], abs(error(sizes[-1])) * SCALES.mean()


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.floats(0.4, 2), st.lists(st.floats(1.3, 3), min_size=2, max_size=3))
def test_the_rate_is_measured_on_any_sequence_of_meshes(power, ratios):
    error, rate, true = estimate(lambda size: size**power, 1 / np.cumprod([4, *ratios]))
    assert rate == pytest.approx(power, abs=0.01)
    assert true < error < 1.6 * true


def test_a_corner_that_is_still_taking_over_is_covered():
    for share in (0.01, 0.1, 0.3, 1):
        error, _, true = estimate(lambda size, share=share: size**2 + share * size ** (4 / 3))
        assert true < error < 2 * true


def test_a_last_change_that_is_small_by_chance_is_not_believed():
    errors = dict(zip(DOUBLED, [16e-3, 4e-3, 0.4e-3, 0.4e-3], strict=True))
    error, _, true = estimate(errors.get)
    assert error > true


def test_changes_that_do_not_fall_have_no_rate():
    assert estimate(lambda size: 0.01 * np.log(size))[1] == SLOWEST_RATE


def test_meshes_that_agree_to_rounding_have_converged():
    errors = dict(zip(DOUBLED, [1e-15, -1e-15, 3e-15, -8e-15], strict=True))
    error, rate, _ = estimate(errors.get)
    assert error < 1e-12 and rate == 2
