"""Truncated normal, triangular, beta and fixed inputs, against SciPy's distributions."""

import json
import math

import numpy as np
import pytest
from scipy import stats
from scipy.special import ndtr

import pdebench as pb
from pdebench.core.random_input import input_as_json, input_from_json, written

LAWS = {
    "truncnormal(1, 2, -1, 2)": stats.truncnorm(-1, 0.5, 1, 2),
    "truncnormal(1, 2, 0)": stats.truncnorm(-0.5, np.inf, 1, 2),
    "truncnormal(0, 1, upper=-40)": stats.truncnorm(-np.inf, -40),
    "truncnormal(0, 1, 8, 9)": stats.truncnorm(8, 9),
    "truncnormal(5, 0.001, 0, 1000)": stats.truncnorm(-5000, 995_000, 5, 0.001),
    "truncnormal(0, 1, 2, 2.0001)": stats.truncnorm(2, 2.0001),
    "triangular(1, 1.6, 3)": stats.triang(0.3, 1, 2),
    "triangular(0, 0, 1)": stats.triang(0),
    "triangular(-2, 5, 5)": stats.triang(1, -2, 7),
    "beta(2, 5)": stats.beta(2, 5),
    "beta(0.5, 0.5, -1, 3)": stats.beta(0.5, 0.5, -1, 4),
    "beta(0.05, 30)": stats.beta(0.05, 30),
    "beta(400, 0.3)": stats.beta(400, 0.3),
}
Z = np.linspace(-4, 4, 80)[:, None]


@pytest.mark.parametrize(("text", "law"), LAWS.items(), ids=LAWS)
def test_an_input_is_the_quantile_of_a_standard_normal(text, law):
    inputs = pb.Inputs({"a": text})
    x = inputs.to_physical(Z)
    spread = np.ptp(x)
    assert np.abs(x - law.ppf(ndtr(Z))).max() < 1e-9 * spread
    assert np.abs(inputs.to_physical(inputs.to_normalised(x)) - x).max() < 1e-9 * spread
    assert np.allclose([inputs.lower[0], inputs.upper[0]], law.support())
    slopes = (inputs.to_physical(Z + 1e-4) - inputs.to_physical(Z - 1e-4)) / 2e-4
    assert np.abs(inputs.stretch(x) - slopes).max() < 1e-6 * slopes.max()


@pytest.mark.parametrize("text", LAWS)
def test_far_tails_and_bounds_give_finite_points_and_slopes(text):
    inputs = pb.Inputs({"a": text})
    x = inputs.to_physical(np.linspace(-60, 60, 241)[:, None])
    assert (inputs.lower < x).all() and (x < inputs.upper).all() and (np.diff(x[:, 0]) >= 0).all()
    assert np.isfinite(inputs.stretch(x)).all() and (inputs.stretch(x) > 0).all()
    for bound, outward in (inputs.lower, -1), (inputs.upper, 1):
        if np.isfinite(bound).all():
            assert np.isfinite(inputs.to_normalised(bound)).all()
            assert np.isnan(inputs.to_normalised(bound + outward * 1e-6)).all()


@pytest.mark.parametrize(
    ("text", "chance"),
    [
        ("truncnormal(0, 1, 0)", lambda x: math.erf(x / math.sqrt(2))),
        ("truncnormal(-30, 1, 0)", lambda x: x * math.exp(stats.norm.logpdf(30) - stats.norm.logsf(30))),
        ("triangular(0, 0, 1)", lambda x: x * (2 - x)),
        ("triangular(0, 0.5, 1)", lambda x: 2 * x**2),
        ("beta(0.5, 1)", math.sqrt),
        ("beta(3, 2)", lambda x: 4 * x**3 - 3 * x**4),
    ],
)
def test_points_next_to_a_bound_of_zero_keep_their_digits(text, chance):
    inputs = pb.Inputs({"a": text})
    for z in (-7.0, -12.0, -20.0):
        x = inputs.to_physical([z])
        assert chance(x[0]) / ndtr(z) == pytest.approx(1, rel=1e-9)
        assert inputs.to_normalised(x)[0] == pytest.approx(z, rel=1e-10)


def test_many_kinds_together_keep_their_columns():
    texts = ["0:1", *LAWS, "lognormal(0, 1)", "7", "normal(1, 2)"]
    inputs = pb.Inputs(",".join(f"x{k}={text}" for k, text in enumerate(texts)))
    z = np.random.default_rng(0).uniform(-1, 1, (2, 3, len(inputs)))
    x = inputs.to_physical(z)
    for k, alone in enumerate(pb.Inputs([item]) for item in inputs):
        assert np.allclose(x[..., [k]], alone.to_physical(z[..., [k]]), rtol=1e-12, atol=0)
        assert np.allclose(inputs.stretch(x)[..., [k]], alone.stretch(x[..., [k]]), rtol=1e-12, atol=0)


@pytest.mark.parametrize(
    ("description", "text"),
    [
        ({"mean": 1, "std": 2, "lower": 0}, "truncnormal(1, 2, 0, inf)"),
        ({"distribution": "normal", "mu": 1, "sigma": 2, "max": 3}, "truncnormal(1, 2, -inf, 3)"),
        (
            {"dist": "Truncated normal", "mean": 1, "sd": 2, "min": 0, "max": "inf"},
            "truncnormal(1, 2, 0, inf)",
        ),
        ({"lower": 0, "mode": 1, "upper": 4}, "triangular(0, 1, 4)"),
        ({"distribution": "triang", "nominal": 10, "percent": 20}, "triangular(8, 10, 12)"),
        ("Triangular(upper=4, lower=0, mode=1/2)", "triangular(0, 0.5, 4)"),
        ({"alpha": 2, "beta": 5}, "beta(2, 5, 0, 1)"),
        ({"dist": "beta", "mean": 3, "std": 0.4, "lower": 2.2, "upper": 4.2}, "beta(2, 3, 2.2, 4.2)"),
        (np.float32(2.5), "fixed(2.5)"),
        (" -1e3", "fixed(-1000)"),
        ({"value": 3}, "fixed(3)"),
        ({"distribution": "constant", "nominal": 3, "lower": 0, "upper": 5}, "fixed(3)"),
        ({"value": 3, "lower": 0, "upper": 5}, "uniform(0, 5)"),
    ],
)
def test_each_description_means_its_input_and_survives_json(description, text):
    item = pb.Inputs({"a": description, "b": (0, 1)}).listed[0]
    assert written(item) == text == written(pb.Inputs([text, (0, 1)]).listed[0])
    assert input_from_json(json.loads(json.dumps(input_as_json(item), allow_nan=False))) == item


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("triangular(0, 2, 1)", "the mode 2 must lie between the bounds 0 and 1"),
        ("0:1:triangular", "needs lower, mode and upper"),
        ("triangular(0, 1, 2, 3)", r"write triangular\(lower, mode, upper\)"),
        ("triangular(0, 1, inf)", "must be finite"),
        ("triangular(0, x, 1)", "mode should be a number"),
        ("triangular(1, 1, 1.0000000000000002)", "its bounds must be from 1e-12"),
        ("0:1:三角", "unknown distribution '三角'"),
        ("beta(0, 1)", "alpha and beta must be positive"),
        ("beta(2, nan)", "finite alpha and beta"),
        ("beta(mean=0.5, std=0.5)", "std must be between 0 and 0.5"),
        ("beta(mean=2, std=0.1)", "the mean 2 must lie between"),
        ("truncnormal(0, 1)", "with lower or upper or both"),
        ("truncnormal(0, 1, -inf, inf)", "needs a finite lower or upper bound"),
        ("truncnormal(0, 0, 1, 2)", "standard deviation must be positive"),
        ("truncnormal(0, 1, 2, 1)", "must be below the upper bound"),
        ("truncnormal(0, 1e-4, 1, 2)", "10,000 standard deviations from the mean"),
        ("gamma(1, 2)", "unknown distribution 'gamma'"),
        ("1:1", "to hold an input fixed, give its value alone"),
        ("nan", "its value must be finite"),
    ],
)
def test_bad_parameters_are_named(text, message):
    with pytest.raises(pb.InputError, match=f"input 'a': .*{message}"):
        pb.Inputs(f"a={text},b=0:1")


def test_a_fixed_input_has_a_place_but_no_column():
    inputs = pb.Inputs(pb.Inputs("g=9.81,T (K)=0:2,h=0,b=0:4"))
    assert (len(inputs), inputs.names, inputs.fixed) == (2, ("T (K)", "b"), {"g": 9.81, "h": 0})
    assert inputs.with_fixed(inputs.to_physical([[0, 0]])).tolist() == [[9.81, 1, 0, 2]]
    with pytest.raises(pb.InputError, match="at least one input that is not fixed"):
        pb.Inputs("g=1")
    with pytest.raises(pb.InputError, match="listed 2 times"):
        pb.Inputs("g=1,g=0:1")


def test_what_default_names_and_released_files_hold_of_older_inputs_is_unchanged():
    (item,) = pb.Inputs("a=0:1")
    assert repr(item) == "Input(name='a', distribution='uniform', a=0.0, b=1.0)"
    assert input_as_json(item) == ["a", "uniform", 0.0, 1.0]
