"""Each kind of problem, on both back ends, beside a plain DOLFINx solve."""

import numpy as np
import pytest
import ufl
from ufl import div, dot, exp, grad, inner

import pdebench as pb
from tests.pde.general.plain_dolfinx import INPUTS, Plain, points, stiffness


def nonlinear(u, v, w):
    k = exp(w.log_k) * (1 + u**2)
    switch = ufl.conditional(w.x[0] < 0.5, 1, ufl.tanh(w.s))
    return (k * stiffness(u, v) - 3 * w.s * switch * v) * w.dx(degree=3) + (u**3 - 1) * v * w.ds("top")


def advection(u, v, w):
    return (0.1 * exp(w.log_k) * stiffness(u, v) + w.s * u.dx(0) * v - v) * w.dx + w.n[1] * v * w.ds("top")


def elasticity(u, v, w):
    strain, test = ufl.sym(grad(u)), ufl.sym(grad(v))
    return exp(w.log_k) * (2 * inner(strain, test) + div(u) * div(v)) * w.dx + w.s * v[1] * w.ds("right")


def two_species(both, tests, w):
    (a, b), (c, d) = ufl.split(both), ufl.split(tests)
    return (stiffness(a, c) + stiffness(b, d) + w.s * a * b * (c + 2 * d) - d) * w.dx


def stokes(both, tests, w):
    (u, p), (v, q) = ufl.split(both), ufl.split(tests)
    return (w.s * stiffness(u, v) - p * div(v) - q * div(u) + w.x[0] * v[1]) * w.dx


def penalised_jumps(u, v, w):
    return advection(u, v, w) + w.s * ufl.jump(grad(u), w.n) * ufl.jump(grad(v), w.n) * w.dS


def two_rules(u, v, w):
    """FFCx's own kernel for these two terms together is wrong, so the plain solve keeps them apart."""
    return stiffness(u, v) * w.dx + w.s * u * v * w.dx(degree=1) + (u**3 - 1) * v * w.dx(degree=4)


def wave(s):
    return np.sin(3 * s[1])


def zero(s):
    return 0


def energy(u, w):
    return w.s * dot(u, u) * w.dx


SCALAR = {"left": wave}, [("left", wave)]
CASES = {
    "nonlinear": (nonlinear, 6, ("P", 1), *SCALAR),
    "nonlinear in 3D": (nonlinear, "hex:2", ("Q", 1), *SCALAR),
    "advection": (advection, "quad:5", ("Q", 1), *SCALAR),
    "elasticity": (
        elasticity,
        "cube:2",
        ("P", 1, (3,)),
        {"left": (wave, 0, 0), "top": (None, None, 0)},
        [("left", wave, 0), ("left", zero, 1), ("left", zero, 2), ("top", zero, 2)],
    ),
    "mixed": (
        two_species,
        4,
        [("P", 2), ("P", 1)],
        {"left": (wave, None), "top": (None, 0)},
        [("left", wave, 0), ("top", zero, 1)],
    ),
    "stokes": (
        stokes,
        3,
        [("P", 2, (2,)), ("P", 1)],
        {"left": ((wave, 0), None)},
        [("left", wave, 0, 0), ("left", zero, 0, 1)],
    ),
    "interior facets": (penalised_jumps, 4, ("P", 1), *SCALAR),
}


@pytest.mark.parametrize("case", CASES)
def test_values_agree(case):
    residual, mesh, element, dirichlet, fixed = CASES[case]
    place = (0.31, 0.62, 0.43)[: 3 if str(mesh).startswith(("cube", "hex")) else 2]
    models = [
        pb.PDE(residual, mesh, element, INPUTS, dirichlet, {"energy": energy, "u": place}, solver=solver)
        for solver in ("auto", "petsc")
    ]
    plain = Plain(mesh, element, x := points(models[0], 1)[0])
    for condition in fixed:
        plain.fix(*condition)
    plain.solve(residual)
    (f, gradients), *others = (model.evaluate(x) for model in models)
    assert f == pytest.approx([plain.integral(energy), *plain.at(place)], rel=1e-9)
    for other in others:
        assert other[0] == pytest.approx(f, rel=1e-9)
        assert other[1] == pytest.approx(gradients, rel=1e-8, abs=1e-12)
    assert models[0].solver_name == "batched" and not models[0].details()["notes"]


def test_a_one_point_rule_beside_another():
    models = [
        pb.PDE(two_rules, 3, inputs=INPUTS, outputs=energy, solver=each) for each in ("batched", "petsc")
    ]
    x = points(models[0], 1)[0]
    constant = np.roots([1, 0, 2 + x[-1], -1])[-1].real
    assert [model(x) for model in models] == pytest.approx([(2 + x[-1]) * constant**2] * 2, rel=1e-9)


@pytest.mark.parametrize("solver", ["batched", "petsc"])
def test_steps_in_time_agree(solver):
    def residual(u, v, w):
        k = exp(w.log_k) * (1 + w.t * w.previous**2)
        return ((u - w.previous) / w.dt * v + k * stiffness(u, v) + u**3 * v) * w.dx

    outputs = {
        "end": energy,
        "mean": pb.Output(energy, time="mean"),
        "u": pb.Output((0.3, 0.4), time=[0.2, 0.6]),
    }
    dirichlet = {"left": lambda w: w.s * w.t * w.x[1]}
    model = pb.PDE(
        residual, 4, ("P", 1), INPUTS, dirichlet, outputs, steps=3, end=0.6, initial=wave, solver=solver
    )
    plain, energies, values = Plain(4, ("P", 1), x := points(model, 1)[0]), [], []
    plain.previous.interpolate(wave)
    for t in (0.2, 0.4, 0.6):
        plain.w.t.value, plain.w.dt.value = t, 0.2
        plain.fix("left", lambda s, t=t: (2 + x[-1]) * t * s[1])
        plain.solve(residual)
        plain.previous.x.array[:] = plain.u.x.array
        energies.append(plain.integral(energy))
        values.append(plain.at((0.3, 0.4))[0])
    assert model.output_names == ("end", "mean", "u@0.2", "u@0.6")
    assert model.values(x) == pytest.approx([energies[-1], np.mean(energies), values[0], values[2]], rel=1e-9)


def test_a_guided_solve_agrees_with_plain_newton():
    """This mesh is fine enough to start from a coarser one's solution."""
    model = pb.PDE(nonlinear, 56, inputs=INPUTS, dirichlet={"left": wave}, outputs=energy)
    plain = Plain(56, ("P", 1), x := points(model, 1)[0])
    plain.fix("left", wave)
    plain.solve(nonlinear)
    assert model._engine._forms.guide
    assert model(x) == pytest.approx(plain.integral(energy), rel=1e-9)
