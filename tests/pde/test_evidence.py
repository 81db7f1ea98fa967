"""The suite's problems against exact values, and their gradients against differences."""

import json
import tomllib
from pathlib import Path

import numpy as np
import pytest

import pdebench as pb

ROOT = Path(__file__).parents[2]
REFERENCE = json.loads((ROOT / "tests/data/diffusion.json").read_text())
FLOW_CELL = {"source": 0, "dirichlet": "left=1,right=0", "output": "flux:right"}


def shipped(name):
    return ROOT / "meshes" / f"{name}.msh"


def at_zero(**settings):
    return pb.Diffusion(terms=1, **settings).values(np.zeros((1, 1)))[0]


COMBINATIONS = [
    {"mesh": 12},
    {"mesh": 8, "degree": 2, "output": "point:0.37,0.61", "kernel": "exponential", "mean": -2},
    {"mesh": 12, "output": "flux:left", "dirichlet": "left=2,top=2,bottom=2,right=-1", "source": 3},
    {"mesh": 8, "degree": 2, "kernel": "matern", "nu": 0.8, "length": (0.1, 2), **FLOW_CELL},
    {"mesh": shipped("l-shape"), "output": "domain:foot", "kernel": "squared-exponential"},
    {"mesh": shipped("plate-with-holes"), "degree": 2, "output": "holes", "dirichlet": "left=1,right"},
    {"mesh": "cube:5", "output": "domain", "length": (0.2, 1, 3), "variance": 4},
    {"mesh": "cube:3", "degree": 2, "kernel": "exponential"},
    {"mesh": shipped("bored-block"), "kernel": "matern", "length": 0.2, **FLOW_CELL},
]


@pytest.mark.parametrize("settings", COMBINATIONS)
def test_gradients_are_exact_with_both_solvers(settings):
    models = [pb.Diffusion(terms=20, solver=solver, **settings) for solver in ("batched", "petsc")]
    for model in models:
        result = pb.taylor_test(model, accuracy=1e-8)
        assert result.passed, result.text
        assert result.slope == pytest.approx(2, abs=0.05)
    x = np.random.default_rng(0).standard_normal((3, 20))
    for batched, petsc in zip(*(model.evaluate(x) for model in models), strict=True):
        np.testing.assert_allclose(batched, petsc, rtol=0, atol=1e-10 * np.abs(petsc).max())


def test_the_cube_converges_to_its_exact_value():
    exact = REFERENCE["f_at_x_zero"]["exact_unit_cube"]
    coarse, fine = (at_zero(mesh=f"cube:{n}") for n in (8, 16))
    assert np.log2((exact - coarse) / (exact - fine)) == pytest.approx(2, abs=0.1)
    assert (4 * fine - coarse) / 3 == pytest.approx(exact, rel=1e-3)
    assert at_zero(mesh="cube:8", degree=2) == pytest.approx(exact, rel=1e-3)


@pytest.mark.parametrize("degree", [1, 2])
@pytest.mark.parametrize("mesh", [5, "cube:3", shipped("square")])
def test_the_flow_cell_carries_unit_flux(mesh, degree):
    settings = tomllib.loads((ROOT / "runs/darcy.toml").read_text()) | {"mesh": mesh, "degree": degree}
    del settings["out"]
    assert pb.Diffusion(**settings).values(np.zeros((1, 100)))[0] == pytest.approx(1, abs=1e-12)


def test_the_flux_through_all_dirichlet_sides_is_the_source():
    model = pb.Diffusion(mesh=shipped("l-shape"), source=2, output="flux:dirichlet")
    assert model.values(np.random.default_rng(1).standard_normal((3, 100))) == pytest.approx([1.5] * 3)


@pytest.mark.parametrize(("output", "exact"), [("domain", 1 / 3), ("point:0.3,0.77", 0.255), ("top", 1 / 3)])
def test_outputs_of_a_parabola_are_exact_at_degree_two(output, exact):
    # With u = 0 on the left alone, u = s - s²/2.
    assert at_zero(mesh=shipped("square"), degree=2, dirichlet="left", output=output) == pytest.approx(exact)


@pytest.mark.parametrize(("degree", "order"), [(1, 2), (2, 4)])
def test_layered_flow_converges_to_the_harmonic_mean(degree, order):
    models = [pb.Diffusion(n, length=(0.3, 1e20), terms=4, degree=degree, **FLOW_CELL) for n in (16, 32)]
    x = np.array([0.3, -1.0, 0.8, 0.5])
    nodes, weights = np.polynomial.legendre.leggauss(60)
    log_a = models[0].field.modes(np.column_stack([(nodes + 1) / 2, 0 * nodes])) @ x
    coarse, fine = (model.values([x])[0] - 2 / (weights @ np.exp(-log_a)) for model in models)
    assert np.log2(coarse / fine) == pytest.approx(order, abs=0.15)


def test_the_unstructured_square_has_the_structured_eigenvalue():
    run = pb.sample(pb.Diffusion(mesh=shipped("square")), samples=2048)
    structured = REFERENCE["long"]["spectrum_mesh_128"]["eigenvalues"][0]
    assert pb.active_subspace(run).eigenvalues[0] == pytest.approx(structured, rel=0.01)
