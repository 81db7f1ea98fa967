"""Bounds on total Sobol' indices, against exact bounds and exact indices."""

import json
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import pdebench as pb
from benchmarks.sensitivity_coverage import CASES, Exact, ishigami
from pdebench.cli.main import build_app
from pdebench.report.surrogate_text import describe_analysis


def test_each_input_has_the_constant_of_its_normalised_variable():
    inputs = pb.Inputs(
        "a=0:1,b=1:2:log,g=1,c=normal(0,1),d=beta(1,1),e=triangular(0,0,1),h=truncnormal(0,1,0)"
    )
    assert np.allclose(inputs.poincare_constants, [4 / np.pi**2] * 2 + [1] * 4)


@pytest.mark.parametrize("method", ["auto", "mc"])
def test_ishigami(method):
    found = pb.sobol_bounds(pb.sample(pb.problem("ishigami").model, samples=4096, method=method))
    exact = CASES["Ishigami"].bounds
    assert (abs(found.bounds - exact) < 4 * found.errors).all() and (found.errors < 0.05 * exact).all()
    assert (exact > [0.5576, 0.4424, 0.2437]).all()
    assert found.reliable and "says nothing" in repr(found)


def test_the_first_eigenfunction_of_each_distribution_attains_the_bound():
    def f(a, b, c, d):
        angles = np.pi / 2 * np.array([(a - 5) / 3, np.log10(b) - 1])
        slopes = np.cos(angles) * np.pi / 2 * [1 / 3, 2 / (b * np.log(10))]
        return np.sin(angles) @ [1, 2] + c + np.log(d), [*slopes, 1, 1 / d]

    laws = [
        ("a", "uniform", 2, 8),
        ("b", "loguniform", 1, 100),
        ("c", "normal", 7, 2),
        ("d", "lognormal", 1, 0.5),
    ]
    found = pb.sobol_bounds(pb.sample(pb.Function(f, [pb.Input(*law) for law in laws]), samples=4096))
    indices = np.array([0.5, 2, 4, 0.25]) / 6.75
    assert (abs(found.bounds - indices) < 4 * found.errors).all() and (found.errors < 0.02 * indices).all()


@pytest.mark.parametrize(("case", "method"), [("Ishigami", "mc"), ("linear", "auto"), ("exp(3z)", "auto")])
def test_errors_are_neither_too_small_nor_idle(case, method):
    found = [pb.sobol_bounds(pb.sample(Exact(CASES[case]), 1024, seed, method)) for seed in range(12)]
    misses = np.array([(each.bounds - CASES[case].bounds) / each.errors for each in found])
    assert 0.3 < np.sqrt(np.mean(misses**2)) < 1.5


def test_each_output_has_its_own_and_a_constant_has_none(outputs, tmp_path):
    def flat(x):
        return np.full(len(x), 0.1), 0 * x

    functions = [outputs.growth(0.5, 0, 0), flat, outputs.growth(0, 0.3, 0.4, scale=1e-60, shift=1e6)]
    run = pb.sample(outputs(functions), samples=2048, out=tmp_path / "run.h5")
    found, ratio = pb.sobol_bounds(run), 1 / -np.expm1(-0.25)
    exact = ratio * np.array([[0.25, 0, 0], [0, 0.09, 0.16]])
    assert (abs(found.bounds[::2] - exact) <= 4 * found.errors[::2]).all() and np.isnan(found.bounds[1]).all()
    assert np.array_equal(pb.sobol_bounds(run, output="c").bounds, found.bounds[2])
    assert np.isnan(pb.sobol_bounds(run, output="b").bounds).all()

    command = [
        "analyze",
        str(tmp_path / "run.h5"),
        "--out",
        str(tmp_path / "page"),
        "--quantiles",
        "50%,1e-9",
    ]
    data = json.loads(CliRunner().invoke(build_app(), [*command, "--json"]).stdout)
    assert data["sobol_bounds"]["bounds"][1] == [None] * 3
    assert np.allclose(data["sobol_bounds"]["bounds"][0], found.bounds[0])
    assert data["quantiles"]["values"][0] == run.quantile(0.5).tolist()
    assert data["quantiles"]["errors"][1] == [None] * 3
    page = (tmp_path / "page/report.html").read_text()
    assert "says nothing" in page and "unresolved" in page and "lacks variance" in page


def test_a_constant_is_no_crash(formula):
    analysis = pb.analyze(pb.sample(formula(lambda x: (np.full(len(x), 0.3), 0 * x), 2), samples=256))
    assert np.isnan(analysis.sobol_bounds.bounds).all()
    assert "f has no variance" in describe_analysis(analysis, Path())


def test_a_jump_that_the_gradients_miss_is_not_reliable(formula):
    run = pb.sample(formula(lambda x: (x[:, 0] + 3 * (x[:, 1] > 0), [1.0, 0] + 0 * x), 2), samples=1024)
    assert any("add up to less than 1" in warning for warning in pb.sobol_bounds(run).warnings)


def test_a_table_needs_a_stated_density_of_independent_inputs(tmp_path):
    def table(z, **options):
        f, slopes = ishigami(z)
        rows, header = np.column_stack([np.pi * z, f, slopes / np.pi]), "a,b,c,f,df/da,df/db,df/dc"
        np.savetxt(tmp_path / "t.csv", rows, delimiter=",", header=header, comments="")
        return pb.load_table(tmp_path / "t.csv", "f", **options)

    z, bounds = np.random.default_rng(0).uniform(-1, 1, (1500, 3)), dict.fromkeys("abc", (-np.pi, np.pi))
    found = pb.sobol_bounds(table(z, bounds=bounds))
    assert (abs(found.bounds - CASES["Ishigami"].bounds) < 4 * found.errors).all()
    tied = np.column_stack([z[:, :2], np.copysign(z[:, 2], z[:, 0])])
    for run, cause in [
        (table(z, inputs="a,b,c"), "no bounds state"),
        (table(tied, bounds=bounds), "independent inputs"),
        (table(z, bounds=bounds, gradients=False), "takes gradients"),
    ]:
        with pytest.raises(pb.InputError, match=cause):
            pb.sobol_bounds(run)
        assert pb.analyze(run, dimension=1, degree=1).sobol_bounds is None
