"""Matrices that are assembled on lanes, against SciPy and against known solutions."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import splu

from pdebench.linalg.lane_system import LaneAnalysis, LaneSystem
from pdebench.linalg.lanes import LANES
from tests.linalg.lane_cases import ALL, Grid, assembled, conductances, either_method, fill, solved

pytestmark = pytest.mark.filterwarnings("error")


def assert_solves(matrices, each, free, random, sides=1):
    b = random.standard_normal((sides, len(free), LANES))
    b[:, ~free] = np.nan
    for transposed in (False, True):
        x = solved(matrices, b, transposed)
        assert not x[:, ~free].any()
        for lane, matrix in enumerate(each):
            factors = splu(sparse.csc_array(sparse.csr_array(matrix)[free][:, free]))
            expected = factors.solve(b[:, free, lane].T, "T" if transposed else "N").T
            assert np.abs(x[:, free, lane] - expected).max() <= 1e-9 * np.abs(expected).max()


@either_method
@pytest.mark.parametrize("sides", [1, 2, 5, 9, 19])
def test_usual_problems_need_no_estimate_and_no_rescue(symmetric, sides):
    random = np.random.default_rng(sides)
    grid = Grid(*random.integers(20, 70, 2))
    velocity = np.zeros(2) if symmetric else random.uniform(-0.5, 0.5, 2)
    each = [grid.transport(one, velocity) for one in conductances(grid, random)]
    free = (grid.points.min(axis=1) > 0) & (grid.points < grid.points[-1]).all(axis=1)
    free &= random.random(grid.size) > 0.01
    matrices = assembled(each, free, symmetric, grid.points)
    assert not matrices.factor(ALL).any()
    assert_solves(matrices, each, free, random, sides)
    assert not matrices.rescued.any()


@either_method
@pytest.mark.parametrize("unknowns", [0, 1, 2])
def test_few_dofs_may_be_free(symmetric, unknowns):
    grid = Grid(3, 2)
    matrix, free = grid.transport(np.ones(len(grid.i))).toarray(), np.arange(6) < unknowns
    matrices = assembled([matrix] * LANES, free, symmetric, grid.points)
    assert not matrices.factor(ALL).any()
    x = solved(matrices, np.ones((1, 6, LANES)))[0]
    assert (matrix @ x)[free] == pytest.approx(1) and not x[~free].any()


def awkward(grid, random):
    """Matrices for every method: definite, indefinite, not symmetric, and with tiny or zero pivots."""
    laplacian, eye = grid.transport(conductances(grid, random)[0]), sparse.eye_array(grid.size)
    hollow = grid.transport(conductances(grid, random)[0], (0.3, 0.1))
    hollow -= sparse.diags_array(hollow.diagonal())
    return {
        "definite": laplacian,
        "Helmholtz": laplacian - random.uniform(0.2, 1) * eye,
        "negative": -laplacian,
        "advection": grid.transport(conductances(grid, random)[0], (0.2, 0.1)),
        "small pivots": hollow + 1e-7 * eye,
        "tiny pivots": hollow + 1e-30 * eye,
        "zero pivots": hollow,
    }


@either_method
@pytest.mark.parametrize("seed", range(3))
def test_each_lane_finds_its_method_whatever_its_neighbours(symmetric, seed):
    random, grid = np.random.default_rng(seed), Grid(13, 11)
    kinds, free = awkward(grid, random), grid.off_the_left
    system = LaneSystem(LaneAnalysis(kinds["definite"], free, symmetric, 2, "every"))
    matrices, b = system.matrices(), random.standard_normal((4, grid.size, 1)).repeat(LANES, axis=2)
    alone = {}
    for name, matrix in kinds.items():
        errors = fill(system, matrices, [matrix] * LANES).factor(ALL)
        assert_solves(matrices, [matrix] * LANES, free, random)
        assert errors.max() < 1e-9
        assert name == "small pivots" or (matrices.rescued == name.endswith("pivots")).all()
        alone[name] = errors[0], np.array([solved(matrices, side[None], True)[0, :, 0] for side in b])
    for _ in range(5):
        names, wanted = random.choice(list(kinds), LANES), random.random(LANES) < 0.8
        fill(system, matrices, [kinds[name] for name in names])
        matrices.values[:, ~wanted] = random.choice([np.nan, np.inf, 0.0])
        errors, x = matrices.factor(wanted), solved(matrices, np.where(wanted, b, np.nan), True, wanted)
        assert not matrices.rescued[~wanted].any()
        for lane in np.flatnonzero(wanted):
            error, expected = alone[names[lane]]
            assert errors[lane] == error and np.array_equal(x[..., lane], expected)


def test_threads_may_be_rescued_at_once():
    random, grid = np.random.default_rng(0), Grid(13, 11)
    kinds = awkward(grid, random)
    system = LaneSystem(LaneAnalysis(kinds["definite"], grid.off_the_left, False))
    b = random.standard_normal((2, grid.size, LANES))

    def work(_):
        matrices = fill(system, system.matrices(), [kinds["zero pivots"]] * LANES)
        matrices.factor(ALL)
        return solved(matrices, b)

    with ThreadPoolExecutor(4) as threads:
        assert all(np.array_equal(x, work(0)) for x in threads.map(work, range(8)))


@pytest.mark.parametrize("kind", ["definite", "advection", "Helmholtz", "small pivots", "saddle"])
def test_units_of_rows_and_columns_do_not_matter(kind):
    random, grid = np.random.default_rng(1), Grid(13, 11)
    kinds, free, field = awkward(grid, random), grid.off_the_left, random.integers(2, size=grid.size)
    if kind == "saddle":  # a third field constrains the others
        bonds = kinds["definite"].tocsr()[20::4]
        kinds[kind] = sparse.block_array([[kinds["definite"], bonds.T], [bonds, None]])
        free, field = (np.pad(array, (0, bonds.shape[0]), constant_values=2) for array in (free, field))
    matrix, (rows, columns) = kinds[kind], 10 ** random.uniform(-30, 30, (2, LANES, 3))[..., field]
    each = [matrix * left[:, None] * right for left, right in zip(rows, columns, strict=True)]
    matrices, expected = assembled(each, free, False), free * random.uniform(1, 2, len(free))
    assert matrices.factor(ALL).max() < 1e-6
    x = solved(matrices, np.ascontiguousarray((rows * (matrix @ expected)).T[None]))
    assert np.abs(x[0].T * columns - expected).max() < 1e-9
    assert kind in ("small pivots", "saddle") or not matrices.rescued.any()


@either_method
@pytest.mark.parametrize("size", [1, 1e-200, 1e-305, 0])
def test_solutions_that_vanish_raise_no_alarm(symmetric, size):
    random, grid = np.random.default_rng(0), Grid(30, 30)
    each = [grid.transport(one) for one in conductances(grid, random)]
    expected = size * (np.arange(grid.size) == 400)
    matrices = assembled(each, grid.off_the_left, symmetric, grid.points)
    matrices.factor(ALL)
    x = solved(matrices, np.column_stack([matrix @ expected for matrix in each])[None].copy())
    assert np.abs(x[0].T - expected).max() <= 1e-12 * size and not matrices.rescued.any()


@either_method
def test_loads_at_points_get_the_same_bits_beside_full_ones(symmetric, monkeypatch):
    """The solutions decay by many orders, which needs no refinement either."""
    random, grid = np.random.default_rng(0), Grid(40, 40)
    each = [grid.transport(one) + 30 * sparse.eye_array(grid.size) for one in conductances(grid, random)]
    free = grid.points[:, 0] != 30  # beyond that wall, x is zero
    matrices, b = assembled(each, free, symmetric, grid.points), np.zeros((11, grid.size, LANES))
    b[range(11), random.integers(1000, size=11)] = -1.0
    b[0] *= -1  # both signs of zero
    matrices.factor(ALL)
    monkeypatch.delattr(matrices.__class__, "_persevere")
    x, single = solved(matrices, b), solved(matrices, b[:1])
    assert np.abs(free * (each[0] @ x[..., 0].T).T - b[..., 0]).max() < 1e-13
    b[..., 1:] = random.standard_normal(b[..., 1:].shape)
    assert solved(matrices, b)[..., 0].tobytes() == x[..., 0].tobytes()
    assert solved(matrices, b[:1])[..., 0].tobytes() == single[..., 0].tobytes() == x[0, :, 0].tobytes()


@either_method
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_numbers_that_are_not_finite_fail_without_a_rescue(symmetric, bad):
    random, grid = np.random.default_rng(0), Grid(6, 5)
    each = [grid.transport(one) for one in conductances(grid, random)]
    matrices = assembled(each, grid.off_the_left, symmetric)
    b = np.ones((2, grid.size, LANES))
    b[1, -1, 2] = bad
    for slot in range(0, len(matrices.values) - 1, 3):
        kept, matrices.values[slot, 1] = matrices.values[slot, 1], bad
        assert np.flatnonzero(matrices.factor(ALL) == np.inf).tolist() == [1]
        assert np.flatnonzero(matrices.solve(b, np.empty_like(b), False, ALL)).tolist() == [1, 2]
        assert not matrices.rescued.any()
        matrices.values[slot, 1] = kept
