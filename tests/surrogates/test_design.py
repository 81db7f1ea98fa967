"""Extremes, matches, and `analyze`, which gathers them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pdebench as pb
from tests.surrogates.ridge_cases import BOX, CountedFunction, W, lognormal_model, ridge_model, run_of


@pytest.mark.parametrize("surrogate", ["polynomial", "kriging"])
@pytest.mark.parametrize("gradients", [True, False])
def test_extremes_of_a_falling_ridge_are_the_corners(surrogate, gradients):
    model = ridge_model(lambda y: -np.tanh(y), lambda y: -(np.cosh(y) ** -2), bowl=0.01)
    found = pb.extremes(pb.fit_ridge(run_of(model, 100, gradients=gradients), 1, surrogate), model)
    np.testing.assert_allclose(found.largest.x, [10, 0.1, -5, 1e6])
    np.testing.assert_allclose(found.smallest.x, [30, 0.001, 1, 0])
    assert found.largest.evaluated == pytest.approx(np.tanh(1.8) + 0.04)
    assert found.confirmed
    assert model.calls == 2


def test_a_minimum_inside_the_box_is_found():
    model = ridge_model(lambda y: (y - 0.3) ** 2, lambda y: 2 * (y - 0.3))
    found = pb.extremes(pb.fit_ridge(run_of(model, 100)), model)
    assert found.smallest.evaluated < 1e-5
    assert found.largest.evaluated == pytest.approx(2.1**2)


def test_normal_inputs_go_three_deviations_along_the_direction():
    model, _ = lognormal_model()
    found = pb.extremes(pb.fit_ridge(run_of(model, 200)), model)
    np.testing.assert_allclose(found.largest.normalised, -3 * np.eye(12)[0], atol=0.02)
    assert found.largest.evaluated == pytest.approx(np.exp(2.7), rel=1e-3)
    assert found.confirmed


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.floats(-1.79, 1.79), st.integers(0, 100))
def test_matches_of_an_exact_ridge_are_exact_distinct_and_in_bounds(level, seed):
    model = ridge_model(np.exp, np.exp)
    found = pb.matching_inputs(pb.fit_ridge(run_of(model, 40)), np.exp(level), count=4, seed=seed)
    x = np.array([design.x for design in found])
    assert len(np.unique(x, axis=0)) == 4
    assert ((x >= BOX.lower) & (x <= BOX.upper)).all()
    np.testing.assert_allclose(BOX.to_normalised(x) @ W, level, atol=1e-9)


def test_a_model_refines_the_matches_in_few_evaluations():
    model = ridge_model(np.exp, np.exp, bowl=0.1)
    found = pb.matching_inputs(pb.fit_ridge(run_of(model, 100), 1), 2.0, model)
    assert len(found) == 3
    assert model.calls <= 30
    np.testing.assert_allclose(model.values([BOX.to_normalised(design.x) for design in found]), 2, rtol=1e-6)


def test_matches_with_normal_inputs_are_typical_so_the_error_bars_apply():
    model, _ = lognormal_model(m=60)
    found = pb.matching_inputs(pb.fit_ridge(run_of(model, 400), 1), 3.0, count=200)
    f = model.values([design.normalised for design in found])
    assert (
        np.mean([d.interval[0] <= value <= d.interval[1] for d, value in zip(found, f, strict=True)]) > 0.88
    )


def test_matches_in_two_active_variables():
    model = CountedFunction(BOX, lambda z: (z[:, 0] ** 2 + z[:, 1] ** 2, 2 * z * [1, 1, 0, 0]))
    ridge = pb.fit_ridge(run_of(model, 100))
    for target in (0.01, 1.9):
        found = pb.matching_inputs(ridge, target)
        np.testing.assert_allclose(model.values([design.normalised for design in found]), [target] * 3)


@pytest.mark.parametrize("with_model", [True, False])
def test_a_measurement_out_of_reach_is_refused_with_the_range(with_model):
    model = ridge_model(np.exp, np.exp)
    with pytest.raises(pb.InputError, match=r"from 0\.165299 to 6\.04965"):
        pb.matching_inputs(pb.fit_ridge(run_of(model, 40)), 7.0, model if with_model else None)


def test_too_few_rows_leave_the_scores_and_a_reason():
    run = run_of(ridge_model(np.exp, np.exp), 4)
    analysis = pb.analyze(run)
    assert analysis.ridge is None
    assert analysis.activity_scores.argmax() == 0
    assert "too few" in analysis.warnings[0]
    with pytest.raises(pb.InputError, match="too few"):
        pb.analyze(run, match=1.0)


def test_another_model_confirms_nothing():
    run = run_of(ridge_model(np.exp, np.exp), 40)
    with pytest.raises(pb.InputError, match="not the run's model"):
        pb.analyze(run, ridge_model(np.sin, np.cos))
    with pytest.raises(pb.InputError, match="12 inputs"):
        pb.analyze(run, lognormal_model()[0])


def test_a_model_that_fails_at_a_corner_leaves_the_extremes_unconfirmed():
    model = ridge_model(np.exp, np.exp)

    def fragile(z):
        if np.abs(z).max() == 1:
            raise pb.SampleError(0, "diverged")
        return model.function(z)

    analysis = pb.analyze(run_of(model, 40), CountedFunction(BOX, fragile))
    assert analysis.extremes.confirmed is None
    assert "diverged" in analysis.warnings[0]


def test_a_function_with_no_ridge_is_said_to_have_none():
    model = ridge_model(np.zeros_like, np.zeros_like, bowl=1.0)
    assert "explains little" in pb.analyze(run_of(model, 100), dimension=1).warnings[0]
