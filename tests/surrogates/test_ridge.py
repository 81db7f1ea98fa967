import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pdebench as pb
from pdebench.core.config import RunConfig
from pdebench.core.inputs import Inputs
from pdebench.core.samples import Samples
from pdebench.estimators.linear_check import linear_check
from pdebench.estimators.summarise import summarise
from pdebench.surrogates.fit_rows import FIT_ROWS
from tests.surrogates.ridge_cases import BOX, CountedFunction, W, draw, lognormal_model, ridge_model, run_of


def predict_fresh(ridge, model, count=2000):
    z = draw(model.inputs, count, seed=99)
    return ridge.predict(model.inputs.to_physical(z)), model.values(z)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.lists(st.floats(0.2, 3), min_size=2, max_size=5), st.integers(0, 100))
def test_polynomial_ridges_are_recovered_exactly(coefficients, seed):
    profile = np.polynomial.Polynomial(coefficients)
    model = ridge_model(profile, profile.deriv())
    found, f = predict_fresh(pb.fit_ridge(run_of(model, 60, seed), dimension=1), model, 100)
    np.testing.assert_allclose(found.f, f, atol=1e-8)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("gradients", [True, False])
def test_log_is_chosen_for_an_exponential_of_either_sign(sign, gradients):
    model = ridge_model(lambda y: sign * np.exp(2 * y), lambda y: 2 * sign * np.exp(2 * y))
    ridge = pb.fit_ridge(run_of(model, 40, gradients=gradients))
    found, f = predict_fresh(ridge, model, 100)
    assert ridge.log
    np.testing.assert_allclose(found.f, f, rtol=1e-9)
    assert (found.lower <= found.upper).all()


def test_log_is_not_chosen_for_a_positive_line():
    assert not pb.fit_ridge(run_of(ridge_model(lambda y: 2 + y, np.ones_like), 40)).log


def test_kriging_follows_what_a_polynomial_cannot():
    model = ridge_model(lambda y: np.sin(8 * y), lambda y: 8 * np.cos(8 * y))
    found, f = predict_fresh(pb.fit_ridge(run_of(model, 300), surrogate="kriging"), model)
    assert np.abs(found.f - f)[~found.extrapolated].max() < 0.01


@pytest.mark.parametrize("surrogate", ["polynomial", "kriging"])
def test_two_active_variables(surrogate):
    def function(z):
        a, b = z[:, 0] + z[:, 1], z[:, 2] - z[:, 3]
        return np.sin(a) + a * b, np.column_stack([np.cos(a) + b, np.cos(a) + b, a, -a])

    model = CountedFunction(BOX, function)
    ridge = pb.fit_ridge(run_of(model, 300), surrogate=surrogate)
    found, f = predict_fresh(ridge, model)
    assert ridge.dimension == 2
    assert np.abs(found.f - f).mean() < 2e-3


@pytest.mark.parametrize("surrogate", ["polynomial", "kriging"])
@pytest.mark.parametrize("sampling", [{}, {"replicates": 8, "shift": -1.8}, {"gradients": False}])
def test_held_out_error_and_error_bars_hold_at_fresh_points(surrogate, sampling):
    model, _ = lognormal_model()
    ridge = pb.fit_ridge(run_of(model, 1024, **sampling), surrogate=surrogate)
    found, f = predict_fresh(ridge, model)
    assert ridge.held_out.relative_error == pytest.approx(np.mean(np.abs(found.f / f - 1)), rel=0.12)
    assert 0.925 < np.mean((found.lower <= f) & (f <= found.upper)) < 0.975


def test_noise_gets_no_credit_from_a_direction_fitted_to_it():
    inputs = Inputs.standard_normal(50)
    x, f = draw(inputs, 200, seed=1), np.random.default_rng(2).standard_normal(200)
    ridge = pb.fit_ridge(summarise(Samples(x, f, x[:, :0], np.ones(200)), inputs, RunConfig()))
    assert ridge.held_out.r2 < 0
    np.testing.assert_allclose(ridge.basis[:, 0], linear_check(x, f).w, atol=1e-12)


def test_a_large_sorted_table_is_fitted_over_its_whole_range():
    model = ridge_model(np.tanh, lambda y: np.cosh(y) ** -2)
    z = draw(BOX, 3 * FIT_ROWS, seed=0)
    z = z[np.argsort(z @ W)]
    ridge = pb.fit_ridge(summarise(Samples(z, *model.evaluate(z), np.ones(len(z))), BOX, RunConfig()))
    found, f = predict_fresh(ridge, model)
    assert len(ridge.samples) == FIT_ROWS
    assert np.abs(found.f - f).max() < 0.01


def test_points_out_of_bounds_are_flagged_and_those_in_other_units_refused():
    ridge = pb.fit_ridge(run_of(ridge_model(np.exp, np.exp), 100))
    assert ridge.predict([[20, 0.01, -2, 5e5], [20, 0.01, -2, 1.1e6]]).extrapolated.tolist() == [False, True]
    with pytest.raises(pb.InputError, match=r"point 1 has gap = -0\.5"):
        ridge.predict([[20, -0.5, -2, 5e5]])
    with pytest.raises(pb.InputError, match="shape"):
        ridge.predict([[20, 0.01]])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dimension": 0}, "dimension"),
        ({"dimension": 5}, "4 inputs"),
        ({"surrogate": "spline"}, "kriging"),
        ({"surrogate": "kriging", "degree": 2}, "degree"),
        ({"log": True}, "log f cannot"),
        ({"dimension": 3, "degree": 6}, "too few"),
    ],
)
def test_bad_settings_are_named(options, cause):
    with pytest.raises(pb.InputError, match=cause):
        pb.fit_ridge(run_of(ridge_model(np.sin, np.cos), 40), **options)


def test_activity_scores_of_a_line_are_its_squared_slopes():
    model = ridge_model(lambda y: 3 * y, lambda y: np.full_like(y, 3))
    for gradients in (True, False):
        np.testing.assert_allclose(pb.activity_scores(run_of(model, 30, gradients=gradients)), 9 * W**2)


def test_activity_scores_of_the_whole_space_are_mean_squared_derivatives():
    run = run_of(ridge_model(np.sin, np.cos, bowl=0.3), 50)
    np.testing.assert_allclose(pb.activity_scores(run, 4), np.mean(run.gradients**2, axis=0))


@pytest.mark.parametrize("method", ["mc", "auto"])
@pytest.mark.parametrize(("length", "target"), [(1.0, 0.04), (0.01, 0.0075)])
def test_the_benchmark_cases_meet_their_errors(method, length, target):
    model = pb.Diffusion(mesh=32, length=length)
    run = pb.sample(model, samples=2048, method=method)
    for surrogate in ("polynomial", "kriging"):
        ridge = pb.fit_ridge(run, dimension=1, surrogate=surrogate)
        found, f = predict_fresh(ridge, model)
        assert ridge.held_out.relative_error < target
        assert np.mean(np.abs(found.f / f - 1)) < target


def test_one_point_is_predicted_as_a_row_of_many():
    model = pb.Function(lambda a, b: np.exp(a - b / 4), "a=0:1,b=5+-10%", differences=True)
    run, points = pb.sample(model, 64), [[0.2, 5.1], [0.9, 4.6]]
    analysis = pb.analyze(run, predict=points[1])
    ridge, z = analysis.ridge, run.inputs.to_normalised(points[1])
    assert z == pytest.approx([0.8, -0.8])
    assert run.inputs.to_physical(z.tolist()) == pytest.approx(points[1])
    row = {name: values[1] for name, values in vars(ridge.predict(points)).items()}
    assert row["f"] == pytest.approx(np.exp(0.9 - 4.6 / 4))
    for found in (
        analysis.prediction,
        ridge.predict(z, normalised=True),
        ridge.predict_active(z @ ridge.basis),
    ):
        assert all(map(np.isscalar, vars(found).values()))
        assert vars(found) == pytest.approx(row)
