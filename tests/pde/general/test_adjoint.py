"""Gradients by every kind of input, wherever it enters."""

import numpy as np
import pytest
import ufl
from ufl import exp, sin

import pdebench as pb
from pdebench.pde.stepping import adjoint, trajectory
from pdebench.pde.stepping.paired_adjoint import PairedAdjoint
from pdebench.pde.stepping.tangents import Tangents
from tests.pde.general.plain_dolfinx import points, stiffness

INPUTS = {
    "operator": pb.RandomField(length=0.3, terms=3),
    "speed": [1, 2],
    "load": pb.RandomField(kernel="matern", terms=2),
    "wall": {"mean": 1, "std": 0.2},
    "blocks": pb.BlockField([0.5, 2, "log"], 2),
    "level": pb.RandomField(terms=2, variance=0.1),
    "weight": {"distribution": "lognormal", "mu": 0, "sigma": 0.3},
    "start": "1 ± 20%",
}
DIRICHLET = {"left": "wall", "top": lambda w: w.level * w.x[0] + w.wall}
OUTPUTS = {
    "weighted": lambda u, w: w.weight * exp(w.operator) * u**2 * w.dx + w.load * u * w.ds("left"),
    "points": [(0.1, 0.9), (0.7, 0.2)],
    "flux": "flux:left,top",
}


def steady(u, v, w):
    k = exp(w.operator) * w.blocks * (1 + u**2)
    return (k * stiffness(u, v) + (w.speed * u.dx(0) - w.load) * v) * w.dx + w.start * u * v * w.ds("right")


def linear_in_time(u, v, w):
    k = exp(w.operator) * w.blocks
    return (
        (u - w.previous) / w.dt * v + k * stiffness(u, v) + (w.speed * u.dx(0) - sin(w.t) * w.load) * v
    ) * w.dx


def nonlinear_in_time(u, v, w):
    return steady(u, v, w) + (1 + w.t * w.previous**2) * (u - w.previous) / w.dt * v * w.dx


def make(residual, steps=5, **options):
    if residual is steady:
        return pb.PDE(residual, 4, ("P", 1), INPUTS, DIRICHLET, OUTPUTS, **options)
    outputs = OUTPUTS | {
        "sum": pb.Output("flux:left,top", time="integral"),
        "early": pb.Output("domain", time=0.02),
    }
    return pb.PDE(
        residual,
        4,
        ("P", 1),
        INPUTS,
        DIRICHLET,
        outputs,
        steps=steps,
        end=0.1,
        initial=lambda w: w.start + w.level,
        **options,
    )


@pytest.fixture(scope="module", params=[steady, linear_in_time, nonlinear_in_time])
def model(request):
    return make(request.param)


def remainder_slopes(model, x, direction):
    f, gradients = model.evaluate(x)
    steps = np.array([4e-3, 2e-3])
    remainders = model.values(x + steps[:, None] * direction) - f - np.outer(steps, gradients @ direction)
    exact = np.abs(remainders).max(axis=0) < 1e-9 * np.abs(f)  # f is linear in this input
    return np.where(exact, 2, np.log2(np.abs(remainders[0] / (remainders[1] + exact)) + exact))


@pytest.mark.parametrize("name", INPUTS)
def test_taylor_remainders_fall_as_the_square(model, name):
    own = np.array([each.startswith(name) for each in model.inputs.names])
    x, direction = points(model, 2, seed=1)
    assert np.abs(model.evaluate(x)[1][:, own]).max() > 1e-4
    assert remainder_slopes(model, x, own * direction) == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize(
    ("residual", "solver"),
    [(steady, "batched"), (linear_in_time, "batched"), (nonlinear_in_time, "batched"), (steady, "petsc")],
)
def test_tangents_give_what_adjoints_give(residual, solver, monkeypatch):
    monkeypatch.setattr(adjoint, "KEPT_BYTES", 20_000)  # so that the inputs are taken in several lots
    probes = np.random.default_rng(0).uniform(0, 1, (30, 2)).tolist()
    timing = {} if residual is steady else {"steps": 5, "end": 0.1, "initial": 1}
    outputs = {"probe": probes, "mean": pb.Output("domain", time="mean") if timing else "domain"}
    model = pb.PDE(residual, 4, ("P", 1), INPUTS, {"left": 1}, outputs, solver=solver, **timing)
    assert model._engine._kind is Tangents
    x, r = points(model, 9), np.random.default_rng(1).standard_normal((9, 31))
    f, gradients = model.evaluate(x)
    assert np.array_equal(f, model.values(x))
    assert np.einsum("nq,nqm->nm", r, gradients) == pytest.approx(model.pullback(x, r), rel=1e-9, abs=1e-11)


def test_petsc_gives_the_same_gradients():
    lanes, petsc = (make(nonlinear_in_time, solver=solver) for solver in ("batched", "petsc"))
    x = points(lanes, 2)
    assert petsc.evaluate(x)[1] == pytest.approx(lanes.evaluate(x)[1], rel=1e-8, abs=1e-11)


def test_pullback_weighs_the_gradients(model):
    x, r = points(model, 11), np.random.default_rng(2).standard_normal((11, len(model.output_names)))
    r[::2, 0] = 0
    expected = np.einsum("nq,nqm->nm", r, model.evaluate(x)[1])
    assert model.pullback(x, r) == pytest.approx(expected, rel=1e-9, abs=1e-12)
    assert model.pullback(x[1], r[1]) == pytest.approx(expected[1], rel=1e-9, abs=1e-12)


def test_a_sample_does_not_depend_on_its_neighbours(model):
    """Wide inputs make the lanes need different damping and numbers of iterations."""
    x = points(model, 19, seed=3) * np.where(model.inputs.bounded, 1, 4)
    order = np.random.default_rng(4).permutation(19)
    f, gradients = model.evaluate(x)
    assert np.array_equal(model.values(x[order]), f[order])
    assert np.array_equal(model.evaluate(x[order])[1], gradients[order])
    assert np.array_equal(model.evaluate(x[5])[1], gradients[5])


@pytest.mark.parametrize("residual", [linear_in_time, nonlinear_in_time])
def test_states_that_are_computed_twice_give_the_same_gradients(residual, monkeypatch):
    kept = make(residual, steps=10)
    expected = kept.evaluate(x := points(kept, 3))
    for module in (trajectory, adjoint):
        monkeypatch.setattr(module, "KEPT_BYTES", 1)
    for found, wanted in zip(make(residual, steps=10).evaluate(x), expected, strict=True):
        assert found == pytest.approx(wanted, rel=1e-12, abs=1e-14)


def test_a_long_run_keeps_few_states():
    for steps in (1, 2, 17, 1000, 10**6):
        length, stretches = trajectory.kept_states(steps, state_bytes=2**30)
        assert (stretches - 1) * length < steps <= stretches * length
        assert length + stretches <= 2 * np.sqrt(steps) + 2


def test_a_constant_matrix_is_factored_once(monkeypatch):
    calls, factor = [], trajectory.Linearised.factor
    monkeypatch.setattr(trajectory.Linearised, "factor", lambda *given: calls.append(factor(*given)))
    model = make(linear_in_time)
    model.evaluate(points(model, 1))
    assert len(calls) == 1


def test_many_outputs_and_no_points():
    places = np.random.default_rng(5).uniform(0, 1, (21, 2))
    many = pb.PDE(steady, 4, ("P", 1), INPUTS, DIRICHLET, {"u": places})
    one = pb.PDE(steady, 4, ("P", 1), INPUTS, DIRICHLET, places[17])
    x = points(many, 2)
    assert many.evaluate(x)[1][:, 17] == pytest.approx(one.evaluate(x)[1], rel=1e-9, abs=1e-13)
    assert [each.shape for each in many.evaluate(x[:0])] == [(0, 21), (0, 21, x.shape[1])]


def conduction(u, v, w):
    """Advection, and so asymmetry, sets in only for speeds that no typical sample has."""
    k = exp(w.operator) * ufl.conditional(abs(w.x[0] - 0.5) < 0.25, w.contrast, 1)
    steady = (k * stiffness(u, v) + (ufl.max_value(w.speed - 1.9, 0) * 30 * u.dx(1) - w.load) * v) * w.dx
    return steady + w.start * (u - w.previous) / w.dt * v * w.dx if hasattr(w, "dt") else steady


@pytest.mark.parametrize("steps", [None, 1, 6])
def test_adjoints_that_are_solved_with_the_states(steps):
    """PETSc solves them afterwards. There are more outputs than a steady problem takes at once."""
    outputs = {"u": np.random.default_rng(6).uniform(0, 1, (9, 2))}
    outputs["mean"] = pb.Output("domain", time=steps and "mean")
    inputs = {name: INPUTS[name] for name in ("operator", "load", "speed", "start")} | {
        "contrast": [1, 1e9, "log"]
    }
    paired, plain = (
        pb.PDE(
            conduction,
            4,
            ("P", 1),
            inputs,
            {"left": 2},
            outputs,
            steps=steps,
            end=steps and 0.3,
            initial="start",
            solver=solver,
        )
        for solver in ("batched", "petsc")
    )
    x = points(paired, 6)
    x[::2, -3], x[:, -1] = 0.95, [-1, -1, 0, 0, 1, 1]
    (f, gradients), expected = paired.evaluate(x), plain.evaluate(x)
    assert isinstance(paired._engine._idle[False][0], PairedAdjoint)
    assert f == pytest.approx(expected[0], rel=1e-9)
    assert gradients == pytest.approx(expected[1], rel=1e-7, abs=1e-9)
    assert paired.pullback(x, np.eye(10)[9]) == pytest.approx(gradients[:, 9], rel=1e-9, abs=1e-12)
    assert np.array_equal(paired.values(x), f)
    assert np.array_equal(paired.evaluate(x[1::2])[1], gradients[1::2])
    assert remainder_slopes(paired, x[1] / 2, x[2] / 2) == pytest.approx(2, abs=0.1)
