"""Functions that a ridge surrogate fits badly somewhere, and rows that must not count."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

import pdebench as pb
from pdebench.core.config import RunConfig
from pdebench.core.inputs import Inputs
from pdebench.core.random_input import Input
from pdebench.core.samples import Samples, join
from pdebench.estimators.summarise import summarise
from pdebench.report.surrogate_text import describe_analysis
from tests.surrogates.ridge_cases import BOX, CountedFunction, draw, lognormal_model, ridge_model, run_of

NORMAL = Inputs.standard_normal(3)


def differenced(function, inputs=NORMAL):
    def evaluate(z):
        steps = 1e-6 * np.eye(len(inputs))
        slopes = [(function(*(z + h).T) - function(*(z - h).T)) / 2e-6 for h in steps]
        return function(*z.T), np.column_stack(slopes)

    return CountedFunction(inputs, evaluate)


HARD = {
    "two log-normals": (lambda a, b, c: np.exp(2 * a) + np.exp(b), np.exp(2) + np.exp(0.5)),
    "both signs": (lambda a, b, c: np.exp(2 * a) - 3, np.exp(2) - 3),
    "kink": (lambda a, b, c: 0.01 + np.maximum(a, 0), 0.01 + norm.pdf(0)),
    "cap": (lambda a, b, c: np.exp(2 * np.minimum(a, 2)), np.exp(2) / 2 + np.exp(4) * norm.sf(2)),
}


@pytest.mark.parametrize("sampling", [{}, {"shift": 4.0, "replicates": 8}], ids=["independent", "weighted"])
@pytest.mark.parametrize("name", HARD)
def test_the_mean_is_no_worse_than_the_plain_one(name, sampling):
    function, exact = HARD[name]
    runs = [run_of(differenced(function), 256, seed, **sampling) for seed in range(5)]
    found = [pb.surrogate_mean(run, pb.fit_ridge(run)).mean - exact for run in runs]
    assert np.linalg.norm(found) <= 1.2 * np.linalg.norm([run.moments.mean - exact for run in runs])


@pytest.mark.parametrize("sign", [1, -1])
def test_huge_values_of_tiny_weight_do_not_spoil_the_fit_where_the_inputs_are(sign):
    model = differenced(lambda a, b, c: sign * (np.exp(3 * a) - 2))
    z = draw(NORMAL, 500, seed=9)
    run, f = run_of(model, 512, shift=6.0), model.values(z)
    found = pb.fit_ridge(run, surrogate="kriging").predict(z)
    assert np.median(np.abs(found.f / f - 1)) < 0.1
    assert np.corrcoef(np.arcsinh([pb.fit_ridge(run).predict(z).f, f]))[0, 1] > 0.9


def test_a_corner_that_no_sample_is_near_counts_as_extrapolated():
    ridge = pb.fit_ridge(run_of(differenced(HARD["two log-normals"][0]), 512), dimension=2)
    y = ridge.samples.x @ ridge.basis
    assert not ridge.predict_active(y).extrapolated.any()
    assert ridge.predict_active(0.99 * y.max(axis=0, keepdims=True)).extrapolated.all()


@pytest.mark.parametrize("gradients", [True, False])
@pytest.mark.parametrize("replicates", [0, 8])
def test_rows_of_weight_zero_change_nothing(gradients, replicates):
    model, _ = lognormal_model(m=4)
    run = run_of(model, 128, gradients=gradients, replicates=replicates, shift=-1.0)
    far = 9 * draw(model.inputs, 32, seed=5)
    idle = Samples(far, 1e140 * far[:, 0], 1e9 * far[:, : 4 * gradients], np.zeros(32))
    rows = join([idle, replace(run.rows, weights=run.weights * 160 / 128)])
    clean, padded = (pb.analyze(each, model) for each in (run, replace(run, rows=rows)))
    assert str(padded.ridge) == str(clean.ridge)
    for figure in (
        lambda found: found.mean.interval,
        lambda found: found.ridge.held_out.predictions,
        lambda found: found.extremes.largest.interval,
        lambda found: pb.activity_scores(found.run),
    ):
        np.testing.assert_allclose(figure(padded), figure(clean), rtol=1e-6)


def test_ishigami_has_no_gap_and_its_inputs_are_ranked_on_all_of_c(tmp_path):
    def ishigami(a, b, c):
        return np.sin(np.pi * a) * (1 + 0.1 * (np.pi * c) ** 4) + 7 * np.sin(np.pi * b) ** 2

    model = differenced(ishigami, Inputs(Input(name, "uniform", -np.pi, np.pi) for name in "abc"))
    analysis = pb.analyze(run_of(model, 1024, replicates=8))
    exact = np.pi**2 * np.array([0.5 + np.pi**4 / 50 + np.pi**8 / 1800, 24.5, 0.08 * np.pi**6 / 7])
    np.testing.assert_allclose(analysis.activity_scores, exact, rtol=0.1)
    assert analysis.dimension == 3
    assert analysis.ridge.held_out.r2 > 0.9
    assert model.values([analysis.extremes.largest.normalised])[0] > np.quantile(analysis.run.f, 0.99)
    assert "no clear gap" in pb.write_report(analysis, tmp_path).read_text(encoding="utf-8")

    blind = pb.analyze(run_of(model, 256, gradients=False))
    assert blind.activity_scores is None
    assert "not ranked" in describe_analysis(blind, tmp_path)


def test_the_most_active_input_may_lie_behind_a_gap():
    x = draw(inputs := Inputs.standard_normal(21), 400, seed=0)
    gradients = np.column_stack([np.ones((400, 20)), np.sqrt(2) * np.sign(x[:, 20])])
    run = summarise(Samples(x, np.sum(x * gradients, axis=1), gradients, np.ones(400)), inputs, RunConfig())
    np.testing.assert_allclose(pb.activity_scores(run), [*[1] * 20, 2])
    assert pb.activity_scores(run, 1)[20] < 0.1


@pytest.mark.parametrize("kind", [("uniform", -3, 3), ("uniform", -1, 1.5), ("normal", 0.5, 2)])
def test_normalised_rows_are_not_taken_for_physical_points(kind):
    model = ridge_model(np.exp, np.exp, inputs=Inputs(Input(name, *kind) for name in BOX.names))
    run = run_of(model, 50)
    ridge = pb.fit_ridge(run)
    for rows in (run.x, run.x[7:8]):
        with pytest.raises(pb.InputError, match="normalised=True"):
            ridge.predict(rows)
    np.testing.assert_allclose(ridge.predict(run.x, normalised=True).f, run.f)
    np.testing.assert_allclose(ridge.predict(run.inputs.to_physical(run.x)).f, run.f)


def test_points_that_are_both_normalised_and_physical_are_predicted():
    run = run_of(lognormal_model(bowl=0)[0], 50)
    np.testing.assert_allclose(pb.fit_ridge(run).predict(run.x).f, run.f)
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 7)] * 2), axis=-1).reshape(-1, 2)
    inputs = Inputs(Input(name, "uniform", -2, 2) for name in "ab")
    run = summarise(Samples(grid, grid @ [2.0, 4.0], grid[:, :0], np.ones(49)), inputs, RunConfig())
    np.testing.assert_allclose(pb.fit_ridge(run).predict(grid).f, grid @ [1, 2], atol=1e-12)


def test_scores_stop_at_a_gap_that_leaves_little_out():
    run = pb.sample(pb.Function(lambda x: (x[0] + 0.01 * x[1] ** 2, [1, 0.02 * x[1]]), 2), samples=256)
    assert np.array_equal(pb.activity_scores(run), pb.activity_scores(run, 1))
