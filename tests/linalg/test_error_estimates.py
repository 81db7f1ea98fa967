"""The error that `factor` estimates, for singular and ill-conditioned matrices."""

import numpy as np
import pytest

from pdebench.linalg.lanes import LANES
from tests.linalg.lane_cases import ALL, Grid, assembled, conductances, either_method, solved

pytestmark = pytest.mark.filterwarnings("error")


def singular(kind, grid, random):
    """A matrix whose coefficients have any scale, and vary from edge to edge and across the domain."""
    slope = random.uniform(-1, 1, 2) * random.choice([0, 5, 40]) / grid.points[-1]
    rough = random.lognormal(0, random.choice([0, 1, 4]), len(grid.i))
    scale = 10 ** random.uniform(-30, 30)
    coefficient = scale * rough * np.exp(grid.points[grid.i] @ slope)
    if kind == "truss":
        return grid.truss(coefficient)
    velocity = scale * random.uniform(-1, 1, 2) * random.choice([0.01, 0.4, 3])
    matrix = grid.transport(coefficient, velocity * (kind != "diffusion"))
    return matrix.T if kind == "conservative" else matrix


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("kind", ["diffusion", "advection", "conservative", "truss"])
def test_a_singular_matrix_never_gets_a_small_estimate(kind, seed):
    random = np.random.default_rng(seed)
    grid = Grid(*random.integers(2, (4, 12, 50)[seed % 3], 2))
    each = [singular(kind, grid, random) for _ in range(LANES)]
    free = np.ones(each[0].shape[0], bool)
    if kind == "truss":
        free[: random.integers(3)] = False  # a pin still lets it turn
    matrices = assembled(each, free, kind in ("diffusion", "truss") and seed % 4 > 0)
    assert matrices.factor(ALL).min() >= 1


def assert_honest(matrices, b, expected, largest):
    """The estimate is not far under the true error, nor over the `largest` that conditioning explains."""
    estimates = matrices.factor(ALL)
    errors = np.abs(solved(matrices, b)[0] - expected).max(axis=0) / np.abs(expected).max(axis=0)
    assert (errors < 16 * np.maximum(estimates, 1e-11)).all() and estimates.max() < largest
    assert not matrices.rescued.any()


@either_method
@pytest.mark.parametrize("contrast", [1e4, 1e7, 1e10])
def test_floating_islands_get_an_honest_estimate(symmetric, contrast):
    random, grid = np.random.default_rng(0), Grid(40, 40)
    inside = (np.abs(grid.points % 20 - 10) < 6).all(axis=1)
    within = inside[grid.i] & inside[grid.j]
    # The solution is constant on the islands, so their conductance adds nothing to b, and no rounding.
    expected, each = (
        np.where(inside, 1.0, random.random(grid.size)) * grid.off_the_left,
        conductances(grid, random),
    )
    b = np.column_stack([grid.transport(one * ~within) @ expected for one in each])[None]
    stiff = [grid.transport(one * np.where(within, contrast, 1)) for one in each]
    assert_honest(
        assembled(stiff, grid.off_the_left, symmetric, grid.points), b, expected[:, None], 1e-13 * contrast
    )


@pytest.mark.parametrize("length", [30, 300, 1000])
def test_a_slender_cantilever_gets_an_honest_estimate(length):
    random, grid = np.random.default_rng(0), Grid(length, 3)
    x, y = grid.points.T
    # Whole numbers, so that the stretches of this bending are exact.
    expected, stretches = np.column_stack([-2 * x * (y - 1), x**2]).ravel(), grid.stretches()
    each = conductances(grid, random)
    b = (stretches.T @ (each * (stretches @ expected)).T)[None].copy()
    free, points = grid.off_the_left.repeat(2), grid.points.repeat(2, axis=0)
    assert_honest(
        assembled(list(map(grid.truss, each)), free, True, points), b, expected[:, None], 1e-15 * length**4
    )
