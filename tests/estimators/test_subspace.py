import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pdebench as pb
from pdebench.core.config import RunConfig
from pdebench.core.samples import Samples
from pdebench.estimators import eigenpairs, intervals
from pdebench.estimators.gradient_sums import GradientSums
from pdebench.estimators.subspace import estimate_subspace
from pdebench.estimators.summarise import summarise


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.integers(1, 700), st.integers(1, 50), st.integers(-60, 60), st.integers(0, 99))
def test_eigenpairs_are_those_of_the_svd(rows, columns, exponent, seed):
    gradients = np.random.default_rng(seed).standard_normal((rows, columns)) * 10.0**exponent
    space = pb.active_subspace(gradients)
    expected = np.linalg.svd(gradients, compute_uv=False) ** 2 / rows
    assert space.eigenvalues[:rows] == pytest.approx(expected, rel=1e-9, abs=0)
    assert not space.eigenvalues[rows:].any()
    vectors = space.eigenvectors
    assert np.allclose(vectors * space.eigenvalues @ vectors.T, space.covariance, 0, 1e-12 * expected[0])
    assert (vectors.max(axis=0) >= -vectors.min(axis=0)).all()
    assert (space.intervals[:, 0] <= space.eigenvalues).all() and (
        space.eigenvalues <= space.intervals[:, 1]
    ).all()


def test_eigenvalues_far_below_rounding_in_c_survive():
    random = np.random.default_rng(0)
    singular = 10.0 ** -np.array([0, 3, 9, 10, 11])
    left, right = (np.linalg.qr(random.standard_normal((n, 5)))[0] for n in (400, 5))
    space = pb.active_subspace(20 * left * singular @ right.T)
    assert space.eigenvalues == pytest.approx(singular**2, rel=1e-4, abs=0)


@pytest.mark.parametrize(("rows", "inputs", "rank"), [(300, 400, 300), (400, 300, 300), (300, 400, 40)])
@pytest.mark.parametrize("turned", [False, True])
def test_many_graded_eigenpairs_keep_their_digits(rows, inputs, rank, turned):
    random, singular = np.random.default_rng(0), np.geomspace(1, 1e-10, rank)
    left, right = (np.linalg.qr(random.standard_normal((n, rank)))[0] for n in (rows, inputs))
    right = right if turned else np.eye(inputs, rank)
    gradients = np.sqrt(rows) * left * singular @ right.T
    given = gradients.copy()
    space = estimate_subspace(Samples(given, np.zeros(rows), given, np.ones(rows)), 16)
    assert np.sqrt(space.eigenvalues) == pytest.approx(np.pad(singular, (0, inputs - rank)), 1e-9, 1e-13)
    vectors = space.eigenvectors
    assert np.allclose(vectors.T @ vectors, np.eye(inputs), 0, 1e-11)
    assert np.allclose(np.abs(np.sum(vectors[:, :rank] * right, axis=0)), 1, 0, 1e-6)
    assert np.array_equal(given, gradients)


@pytest.mark.parametrize("rank", [5, 40])
def test_thin_folds_are_scored_on_the_others_singular_vectors(monkeypatch, rank):
    monkeypatch.setattr(intervals, "_MOST_VALIDATED", 20)
    scales = np.geomspace(1, 1e-5, 80) * (np.arange(80) < 2 * rank)
    halves = np.random.default_rng(0).standard_normal((2, 40, 80)) * scales
    vectors = np.linalg.svd(halves)[2][::-1, :20].mT
    expected = np.sum((halves @ vectors) ** 2, axis=(0, 1))
    assert intervals.cross_validated(halves.mT @ halves, True) == pytest.approx(expected, 1e-4, 1e-24)


@pytest.mark.parametrize("rank", [0, 2, 100])
def test_leading_vectors_of_many_inputs(monkeypatch, rank):
    monkeypatch.setattr(eigenpairs, "_LANCZOS", 0)
    random, sums = np.random.default_rng(0), GradientSums(200)
    gradients = 1e-30 * random.standard_normal((100, rank)) @ random.standard_normal((rank, 200))
    sums.add(0, Samples(gradients, np.zeros(100), gradients, np.ones(100)))
    cosines = np.linalg.svd(gradients)[2][: min(rank, 3)] @ sums.leading_vectors(3)[:, ::-1]
    assert np.abs(cosines) == pytest.approx(np.eye(min(rank, 3)), abs=1e-6)


@pytest.mark.parametrize("rows", [200, 3000])
def test_textbook_intervals_match_a_plain_bootstrap(rows):
    random = np.random.default_rng(1)
    gradients = random.standard_normal((rows, 4)) * [10, 5, 0.3, 0.1]
    space = estimate_subspace(Samples(gradients, np.zeros(rows), gradients, np.ones(rows)), 0, textbook=True)
    resampled = [np.linalg.svd(gradients[random.integers(rows, size=rows)], False)[1:] for _ in range(1000)]
    expected = np.percentile([values**2 / rows for values, _ in resampled], [2.5, 97.5], axis=0).T
    assert np.diff(space.intervals) == pytest.approx(np.diff(expected), rel=0.15)
    distances = [np.linalg.norm(right[:2] @ space.eigenvectors[:, 2:], 2) for _, right in resampled]
    assert space.distances[1] == pytest.approx(np.mean(distances), rel=0.15)
    assert space.dimension == 2
    widths = np.diff(pb.active_subspace(gradients).intervals) / np.diff(space.intervals)
    assert ((widths >= 1) & (widths < 1.5)).all()


@pytest.mark.parametrize(
    ("rows", "inputs", "seeds"), [(300, 5, 20), (300, 100, 8), (100, 200, 8), (64, 600, 8)]
)
def test_equal_eigenvalues_are_covered_and_show_no_gap(rows, inputs, seeds):
    spaces = [
        pb.active_subspace(np.random.default_rng(seed).standard_normal((rows, inputs)))
        for seed in range(seeds)
    ]
    low, high = np.array([space.intervals[[0, 1, -1]].T for space in spaces]).swapaxes(0, 1)
    assert (((low <= 1) & (high >= 1)).mean(axis=0) >= 0.75).all()
    assert not any(space.has_gap for space in spaces)


def test_gradients_that_cannot_explain_the_spread_of_f_are_flagged():
    x = np.random.default_rng(0).uniform(-1, 1, (500, 2))
    inputs, gradients = (
        pb.Inputs(pb.Input(name, "uniform", -1, 1) for name in "ab"),
        np.tile([1.0, 0], (500, 1)),
    )
    smooth, stepped = (
        summarise(Samples(x, x[:, 0] + size * (x[:, 1] > 0), gradients, np.ones(500)), inputs, RunConfig())
        for size in (0, 2)
    )
    assert smooth.reliable and "more than its gradients allow" in stepped.warnings[0]


def test_a_constant_function_is_flagged():
    assert pb.active_subspace(np.zeros((30, 3))).warnings == (
        "every gradient is zero or too small to square, so no direction is active",
    )


@pytest.mark.parametrize("gradients", [np.ones(3), np.ones((0, 3)), [[np.inf]], [[1e200]]])
def test_bad_gradients_are_refused(gradients):
    with pytest.raises(pb.InputError, match="gradients"):
        pb.active_subspace(gradients)


def test_gradients_that_are_only_rounding_error_are_flagged():
    def identity(x):
        sine, cosine = np.sin(x[0]), np.cos(x[0])
        return sine**2 + cosine**2, [np.sin(2 * x[0]) - 2 * sine * cosine, 0]

    analysis = pb.analyze(pb.sample(pb.Function(identity, 2), samples=64, method="mc"))
    assert analysis.run.gradients.any() and "rounding error" in analysis.run.warnings[0]
    assert analysis.ridge is None
