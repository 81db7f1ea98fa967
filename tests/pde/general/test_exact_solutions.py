"""Manufactured and exact solutions, and the orders at which they are approached."""

from pathlib import Path

import numpy as np
import pytest
import ufl
from ufl import cos, div, exp, grad, inner, sin

import pdebench as pb
from tests.pde.general.plain_dolfinx import points, stiffness

L_SHAPE = Path(__file__).parents[3] / "meshes" / "l-shape.msh"
S = {"s": [1, 3]}


def bump(w):
    return w.s * sin(2 * w.x[0] + w.x[1]) * exp(w.x[len(w.x) - 1]) / 4


def order(make, sizes):
    """That of the square root of the output."""
    coarse, fine = (make(size).values([0.2]) for size in sizes)
    return np.log(coarse / fine) / np.log(sizes[1] / sizes[0]) / 2


@pytest.mark.parametrize(
    ("kind", "degree", "sizes"),
    [
        ("", 1, (8, 16)),
        ("", 2, (4, 8)),
        ("", 3, (4, 8)),
        ("quad:", 2, (4, 8)),
        ("cube:", 2, (3, 6)),
        ("hex:", 1, (4, 8)),
    ],
)
def test_nonlinear_advection_and_diffusion(kind, degree, sizes):
    def residual(u, v, w):
        exact, dx = bump(w), w.dx(degree=2 * degree + 1)
        flux = (1 + exact**2) * grad(exact)
        inside = (1 + u**2) * stiffness(u, v) + (u.dx(0) - exact.dx(0) + div(flux)) * v
        return inside * dx - ufl.dot(flux, w.n) * v * w.ds(degree=2 * degree + 1)

    def error(u, w):
        return (u - bump(w)) ** 2 * w.dx(degree=2 * degree + 3)

    def make(size):
        return pb.PDE(residual, f"{kind}{size}", ("P", degree), S, {"left": bump}, error)

    assert order(make, sizes) == pytest.approx(degree + 1, abs=0.15)


def test_elasticity():
    def exact(w):
        return ufl.as_vector([bump(w), cos(w.x[0] * w.x[1])])

    def stress(u):
        return 2 * ufl.sym(grad(u)) + 3 * div(u) * ufl.Identity(2)

    def residual(u, v, w):
        return (inner(stress(u), grad(v)) + ufl.dot(div(stress(exact(w))), v)) * w.dx(degree=4)

    def error(u, w):
        return (u - exact(w)) ** 2 * w.dx(degree=6)

    assert order(
        lambda n: pb.PDE(residual, n, ("P", 2, (2,)), S, {"all": exact}, error), (6, 12)
    ) == pytest.approx(3, abs=0.15)


def test_poiseuille_flow_is_exact_whatever_the_viscosity():
    def residual(both, tests, w):
        (u, p), (v, q) = ufl.split(both), ufl.split(tests)
        return (w.mu * stiffness(u, v) - p * div(v) - q * div(u)) * w.dx

    dirichlet = {"all": ((lambda x: x[1] * (1 - x[1]), 0), None), (1, 0): (None, 0)}
    model = pb.PDE(
        residual, 4, [("P", 2, (2,)), ("P", 1)], {"mu": [1e-15, 1e21, "log"]}, dirichlet, (0.25, 0.3)
    )
    x = np.linspace(-1, 1, 7)[:, None]
    f, gradients = model.evaluate(x)
    mu = model.inputs.to_physical(x)
    assert f[:, 0] == pytest.approx(0.21, rel=1e-9)
    assert f[:, 2] == pytest.approx(1.5 * mu[:, 0], rel=1e-9, abs=0)
    assert gradients[:, 2] == pytest.approx(1.5 * model.inputs.stretch(mu), rel=1e-9, abs=0)


@pytest.mark.parametrize(("theta", "expected"), [(1, 1), (0.5, 2)])
def test_orders_in_time(theta, expected):
    """u = (1 + x²) exp(-s t), which the elements hold exactly."""

    def exact(w, t):
        return (1 + w.x[0] ** 2) * exp(-w.s * t)

    def residual(u, v, w):
        t, middle = w.t - (1 - theta) * w.dt, theta * u + (1 - theta) * w.previous
        source = -w.s * exact(w, t) - 2 * exp(-w.s * t)
        return (((u - w.previous) / w.dt - source) * v + stiffness(middle, v)) * w.dx

    def make(steps):
        now = {"right": lambda w: exact(w, w.t)}
        return pb.PDE(
            residual,
            2,
            ("P", 2),
            S,
            now,
            lambda u, w: (u - exact(w, w.t)) ** 2 * w.dx,
            steps=steps,
            end=0.5,
            initial=now["right"],
        )

    assert order(make, (40, 80)) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("mesh", [4, "quad:4"])
def test_point_sources_balance_and_are_reciprocal(mesh):
    first, second = (0.3, 0.45), (0.8, 0.5)  # the second lies on an edge

    def make(source, probe):
        return pb.PDE(
            lambda u, v, w: (1 + w.x[1]) * stiffness(u, v) * w.dx - w.s * v * w.at([source] * 2, [1, 2]),
            mesh,
            ("P", 2),
            S,
            {"left": 0},
            {"u": probe, "flux": "flux:left", "square": lambda u, w: u**2 * w.at(probe)},
        )

    there, back = make(first, second).values([0.5]), make(second, first).values([0.5])
    assert there == pytest.approx([back[0], 3 * 2.5, back[0] ** 2], rel=1e-10)


def test_named_groups_of_a_file():
    """With u = k in each region, the outputs are lengths and areas."""
    outputs = {
        "foot": lambda u, w: u * w.dx("foot"),
        "by number": lambda u, w: u * w.dx(10),
        "both": "domain:foot,upright",
        "overlapping": lambda u, w: 1 * w.ds(["right", "output", "top"]) + 1 * w.ds("right"),
    }
    inputs = {"k": pb.RegionField({"foot": [1, 3], "upright": 5})}
    model = pb.PDE(lambda u, v, w: (u - w.k) * v * w.dx, L_SHAPE, ("DG", 0), inputs, outputs=outputs)
    assert model.values([0.0]) == pytest.approx([2 / 4, 5 / 2, 4, 1.5], rel=1e-12)


@pytest.mark.parametrize(("mesh", "degree"), [(6, 1), (4, 2), ("cube:3", 2)])
def test_the_benchmark_in_a_form_that_takes_the_general_engine(mesh, degree):
    preset = pb.Diffusion(
        mesh, 0.3, terms=6, degree=degree, dirichlet="left=1", output=["right", "flux:left"]
    )
    own = pb.PDE(
        lambda u, v, w: (exp(w.log_a / 2) ** 2 * stiffness(u, v) - v) * w.dx,
        mesh,
        ("P", degree),
        {"log_a": pb.RandomField(length=0.3, terms=6)},
        {"left": 1},
        ["right", "flux:left"],
    )
    assert type(own._engine) is not type(preset._engine)
    for ours, theirs in zip(own.evaluate(points(own, 3)), preset.evaluate(points(own, 3)), strict=True):
        assert ours == pytest.approx(theirs, rel=1e-9, abs=1e-11)
    ours, theirs = (model.fields(points(own, 1)[0]).adjoint for model in (own, preset))
    assert ours == pytest.approx(theirs, rel=1e-9, abs=1e-11)
