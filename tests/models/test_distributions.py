"""Truncated normal, triangular, beta and fixed inputs through each feature, against exact integrals."""

import sys

import numpy as np
import pytest
from scipy import integrate, stats

import pdebench as pb
from pdebench.serving.physical_model import physical_answers
from pdebench.serving.queries import Operation, Query

INPUTS = "a=triangular(0, 0.3, 1), g=3, b=beta(0.5, 0.8, 1, 2), c=truncnormal(0, 1, 6)"
LAWS = stats.triang(0.3), stats.beta(0.5, 0.8, 1), stats.truncnorm(6, np.inf)
SLOPES = np.array([3, 1, 2])


def plane(a, g, b, c):
    return g * a + b + 2 * c, [g, a, 1, 2]


def curved(a, g, b, c):
    return g * np.exp(a) * b + c**2


@pytest.fixture(scope="module")
def run():
    return pb.sample(pb.Function(plane, INPUTS), samples=4096)


def test_moments_and_c_match_quadrature(run):
    assert run.reliable and run.x.shape == run.gradients.shape == (4096, 3)
    variances = SLOPES**2 * [law.var() for law in LAWS]
    assert run.mean == pytest.approx(SLOPES @ [law.mean() for law in LAWS], abs=0.01)
    assert run.std == pytest.approx(np.sqrt(variances.sum()), rel=0.02)
    z, weights = np.linspace(-5, 5, 4001), stats.norm.pdf(np.linspace(-5, 5, 4001)) / 400
    gradients = SLOPES[:, None] * np.gradient([law.ppf(stats.norm.cdf(z)) for law in LAWS], z, axis=1)
    exact = np.outer(*[gradients @ weights] * 2)
    np.fill_diagonal(exact, gradients**2 @ weights)
    assert np.allclose(run.space.covariance, exact, rtol=0.03)
    bounds = np.diag(exact) / variances.sum()
    assert np.allclose(pb.sobol_bounds(run).bounds, bounds, rtol=0.05)
    assert (bounds >= variances / variances.sum()).all()


def test_designs_and_predictions_stay_within_the_bounds(run):
    ridge = pb.fit_ridge(run, dimension=3)
    ends = pb.extremes(ridge)
    for design in (ends.largest, ends.smallest, *pb.matching_inputs(ridge, 15.0, count=5)):
        assert (run.inputs.lower < design.x).all() and (design.x < run.inputs.upper).all()
    assert ridge.predict([[0, 1.5, 6.1]]).f[0] == pytest.approx(13.7, abs=0.5)
    with pytest.raises(pb.InputError, match=r"a = -0\.1, outside"):
        ridge.predict([[-0.1, 1.5, 6.1]])


@pytest.mark.parametrize(
    "function",
    [
        plane,
        lambda x: (x[1] * x[0] + x[2] + 2 * x[3], [x[1], 1, 2]),
        lambda c, b, a, g: (g * a + b + 2 * c, {"c": 2, "a": g, "b": 1}),
    ],
)
def test_a_function_gets_a_fixed_input_in_its_place_and_may_leave_it_out_of_the_gradient(function, run):
    model = pb.Function(function, INPUTS)
    assert np.allclose(model.evaluate(run.x[:5])[1], run.gradients[:5])
    assert pb.taylor_test(model).verdict == "correct"


def test_a_fixed_input_takes_no_finite_difference():
    seen = []
    pb.Function(lambda x: seen.append(x[1]) or x.sum(), INPUTS, differences=True).evaluate(np.zeros(3))
    assert seen == [3] * 7


@pytest.mark.parametrize(
    ("words", "derivatives"), [([], "g, a, 1, 2"), (["{a}", "{g}", "{b}", "{c}"], "g, 1, 2")]
)
def test_a_command_gets_a_fixed_input(words, derivatives, run):
    code = f"import sys; a, g, b, c = map(float, sys.argv[1:]); print(g * a + b + 2 * c, {derivatives})"
    f, gradient = pb.Command([sys.executable, "-Sc", code, *words], INPUTS).evaluate(run.x[0])
    assert np.allclose([f, *gradient], [run.f[0], *run.gradients[0]])


def test_files_keep_the_inputs_and_resume_only_with_the_same(tmp_path):
    out = tmp_path / "run.h5"
    pb.sample(pb.Function(plane, INPUTS), samples=64, out=out)
    assert pb.load(out).inputs.listed == pb.Inputs(INPUTS).listed
    assert len(pb.sample(pb.Function(plane, INPUTS), samples=128, out=out)) == 128
    for old, new in ("g=3", "g=4"), ("0.3", "0.4"):
        with pytest.raises(pb.InputError, match="its inputs differ"):
            pb.sample(pb.Function(plane, INPUTS.replace(old, new)), samples=256, out=out)


def test_a_rare_event_in_a_corner():
    model = pb.Function(lambda x: (x.sum(), [1, 1]), "a=triangular(0, 0, 1), g=1, b=beta(1, 2)")
    found = pb.probability(model, above=2.9, tolerance=0.05)
    assert found.reliable and found.estimate == pytest.approx(0.1**4 / 6, rel=0.15)


def test_a_posterior_that_presses_on_a_bound():
    model = pb.Function(lambda a, g: (g * a, [g]), "a=beta(0.5, 2), g=2")
    found = pb.posterior(model, [0.1], 0.2, tolerance=0.03)

    def moment(power):
        return integrate.quad(
            lambda a: a**power * stats.beta.pdf(a, 0.5, 2) * stats.norm.pdf(2 * a, 0.1, 0.2), 0, 1
        )[0]

    assert found.mean[0] == pytest.approx(moment(1) / moment(0), abs=5 * found.mean_error[0])


@pytest.mark.parametrize("differences", [False, True])
def test_a_served_model_has_its_derivatives_on_the_bounds_too(differences):
    def exact(a, g, b, c):
        return np.array([g * np.exp(a) * b, g * np.exp(a), 2 * c])

    model = pb.Function(curved, INPUTS, None if differences else exact, differences)
    for a, b, c in (0, 1, 6), (1, 2, 50), (1e-9, 2 - 1e-15, 6.001), (0.5, 1.5, 6.2):
        operations = (
            (Operation.EVALUATE, None),
            (Operation.GRADIENT, [2.0]),
            (Operation.APPLY_JACOBIAN, SLOPES),
        )
        f, gradient, product = (
            physical_answers(model, [Query(operation, np.array([a, b, c], float), vector)])[0]
            for operation, vector in operations
        )
        assert f[0] == pytest.approx(curved(a, 3, b, c), rel=1e-12)
        assert np.allclose(gradient, 2 * exact(a, 3, b, c), rtol=1e-6)
        assert np.allclose(product, SLOPES @ exact(a, 3, b, c), rtol=1e-6)
