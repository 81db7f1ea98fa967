"""Convergence of u to a manufactured solution, with a coefficient that varies along every axis."""

import math

import numpy as np
import pytest
import ufl
from dolfinx import fem

import pdebench as pb
from pdebench.pde.fast_case.edge_engine import EdgeEngine
from pdebench.pde.forms import compile_form
from pdebench.pde.placed_fields.expansion import Expansion, in_blocks


def log_a(s, library):
    return library.sin(3 * s[0] + 2 * s[1]) + s[0] * s[len(s) - 1]


def exact(s):
    """Zero on every side but the right, where its normal derivative is zero."""
    return ufl.sin(ufl.pi * s[0] / 2) * math.prod(ufl.sin(ufl.pi * s[i]) for i in range(1, len(s)))


def residual(u, v, w):
    source = -ufl.div(ufl.exp(log_a(w.x, ufl)) * ufl.grad(exact(w.x)))
    return ufl.exp(w.log_a) * ufl.dot(ufl.grad(u), ufl.grad(v)) * w.dx - source * v * w.dx(degree=6)


def l2_error(mesh, degree, solver):
    sides = ["left", "bottom", "top", "back", "front"][: 3 if isinstance(mesh, int) else 5]
    inputs = {"log_a": pb.RandomField(terms=1)}
    model = pb.PDE(residual, mesh, ("P", degree), inputs, dict.fromkeys(sides, 0), "boundary", solver=solver)
    engine, statement, one = model._engine, model._statement, np.ones((1, 1))
    assert isinstance(engine, EdgeEngine)
    table = log_a(statement.inputs.fields["log_a"].points.T, np)[:, None]
    engine.expansion = Expansion.dense(0.0, len(table), in_blocks(table))
    u = fem.Function(statement.unknowns.space)
    u.x.array[:] = engine.states(one, one).u[0]
    error = u - exact(ufl.SpatialCoordinate(statement.mesh))
    return np.sqrt(fem.assemble_scalar(compile_form(error**2 * ufl.dx(degree=6))))


@pytest.mark.parametrize("solver", ["batched", "petsc"])
@pytest.mark.parametrize(
    ("meshes", "degree", "largest"),
    [
        ((16, 32), 1, 1e-3),
        ((8, 16), 2, 1e-4),
        (("cube:8", "cube:16"), 1, 5e-3),
        (("cube:4", "cube:8"), 2, 1e-3),
    ],
)
def test_the_error_falls_at_the_optimal_rate(meshes, degree, largest, solver):
    coarse, fine = (l2_error(mesh, degree, solver) for mesh in meshes)
    assert np.log2(coarse / fine) == pytest.approx(degree + 1, abs=0.1)
    assert fine < largest
