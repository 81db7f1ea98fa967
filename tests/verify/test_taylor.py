import numpy as np
import pytest

from pdebench.core.errors import InputError
from pdebench.core.inputs import Inputs
from pdebench.core.model import Model
from pdebench.core.random_input import Input
from pdebench.verify.taylor import taylor_test

W = np.linspace(0.1, 0.6, 8)
FUNCTIONS = {
    "constant": (lambda x: 0 * x[:, 0] + 3, lambda x: 0 * x),
    "constant but for rounding": (lambda x: (np.sin(x) ** 2 + np.cos(x) ** 2) @ W, lambda x: 0 * x),
    "zero": (lambda x: 0 * x[:, 0], lambda x: 0 * x),
    "linear": (lambda x: x @ W + 1e4, lambda x: 0 * x + W),
    "quadratic": (lambda x: x**2 @ W, lambda x: 2 * x * W),
    "tiny": (lambda x: 1e-30 * np.exp(x @ W), lambda x: 1e-30 * np.outer(np.exp(x @ W), W)),
    "wavy": (lambda x: np.sin(60 * x) @ W, lambda x: 60 * np.cos(60 * x) * W),
    "six digits": (lambda x: np.round(np.sin(x) @ W, 6), lambda x: np.round(np.cos(x) * W, 6)),
    "noisy": (lambda x: np.sin(x) @ W + 1e-7 * np.sin(1e12 * x @ W), lambda x: np.cos(x) * W),
}


class ScaledGradientModel(Model):
    def __init__(self, f, gradient, factors=1.0, inputs=None):
        self.inputs = inputs or Inputs.standard_normal(len(W))
        self.f, self.gradient, self.factors = f, gradient, factors

    def evaluate(self, x):
        assert (np.abs(x[:, self.inputs.bounded]) <= 1).all()
        return self.f(x), self.gradient(x) * self.factors


@pytest.mark.parametrize("name", FUNCTIONS)
def test_correct_gradients_pass_at_every_seed(name):
    assert all(taylor_test(ScaledGradientModel(*FUNCTIONS[name]), seed=seed).passed for seed in range(100))


@pytest.mark.parametrize("name", list(FUNCTIONS)[3:])
@pytest.mark.parametrize("factor", [0, -1, 1.01])
def test_wrong_gradients_fail_at_every_seed(name, factor):
    model = ScaledGradientModel(*FUNCTIONS[name], factors=factor)
    assert {taylor_test(model, seed=seed).verdict for seed in range(30)} == {"wrong"}


def test_slopes():
    assert taylor_test(ScaledGradientModel(*FUNCTIONS["quadratic"])).slope == pytest.approx(2, abs=1e-3)
    assert taylor_test(ScaledGradientModel(*FUNCTIONS["quadratic"], 1.1)).slope == pytest.approx(1, abs=0.05)
    linear = taylor_test(ScaledGradientModel(*FUNCTIONS["linear"]))
    assert linear.slope is None
    assert "linear" in linear.text


def test_one_slightly_wrong_derivative_is_named():
    result = taylor_test(ScaledGradientModel(*FUNCTIONS["tiny"], factors=1 + 1e-3 * (np.arange(8) == 2)))
    assert result.suspects == ("x3",)


def test_a_stationary_point_passes():
    assert taylor_test(ScaledGradientModel(*FUNCTIONS["quadratic"]), np.zeros(8)).passed


def test_heavy_noise_is_inconclusive():
    model = ScaledGradientModel(lambda x: x @ W + 0.01 * np.sin(1e12 * x @ W), lambda x: 0 * x + W)
    assert taylor_test(model).verdict == "inconclusive"


def test_steps_stay_within_bounds():
    model = ScaledGradientModel(
        *FUNCTIONS["quadratic"], inputs=Inputs(Input(name, "uniform", 0, 1) for name in "abcdefgh")
    )
    assert taylor_test(model).passed
    assert taylor_test(model, np.full(8, 0.99)).passed
    with pytest.raises(InputError, match="inside the bounds"):
        taylor_test(model, np.ones(8))
    with pytest.raises(InputError, match="8 values"):
        taylor_test(model, [0, 0])


class Several(Model):
    """Every function above as one output, with sizes from 1e-30 to 1e4."""

    inputs = Inputs.standard_normal(len(W))
    output_names = tuple(FUNCTIONS)

    def __init__(self, wrong=None):
        self.factors = {wrong: np.where(np.arange(len(W)) == 5, 1.01, 1)}

    def evaluate(self, x):
        gradients = [slope(x) * self.factors.get(name, 1) for name, (_, slope) in FUNCTIONS.items()]
        return np.stack([f(x) for f, _ in FUNCTIONS.values()], 1), np.stack(gradients, 1)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("wrong", [None, "tiny", "linear", "wavy"])
def test_every_output_is_tested_at_its_own_scale(wrong, seed):
    result = taylor_test(Several(wrong), seed=seed)
    assert result.verdicts == {name: "wrong" if name == wrong else "correct" for name in FUNCTIONS}
    assert result.passed == (wrong is None)
    assert not result.wrong_pullback
    if wrong:
        assert (result.output, result.suspects) == (wrong, ("x6",))
        assert f"The gradient of {wrong} is WRONG" in result.text


@pytest.mark.parametrize("wrong", ["tiny", "quadratic"])
def test_a_models_own_pullback_is_compared_with_its_gradients(wrong):
    class Own(Several):
        def pullback(self, x, r):
            return Several(wrong).pullback(x, r)

    result = taylor_test(Own())
    assert (result.verdict, result.wrong_pullback) == ("wrong", (wrong,))
    assert set(result.verdicts.values()) == {"correct"}
    assert f"pullback is WRONG: it differs from the gradient of {wrong}." in result.text
