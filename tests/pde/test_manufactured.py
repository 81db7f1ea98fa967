"""Convergence of u to a manufactured solution, with a coefficient that varies along every axis."""

import math
from dataclasses import replace

import numpy as np
import pytest
import ufl
from dolfinx import fem
from mpi4py import MPI

from pdebench.mesh.domains import open_domain
from pdebench.pde.discretisation import discretise
from pdebench.pde.forms import compile_form
from pdebench.pde.inputs.expansion import Expansion, in_blocks
from pdebench.pde.settings import DiffusionSettings
from pdebench.pde.solvers.choice import choose_solver


def log_a(s, library):
    return library.sin(3 * s[0] + 2 * s[1]) + s[0] * s[len(s) - 1]


def l2_error(name, degree, solver):
    domain = open_domain(name)
    discrete = discretise(domain, DiffusionSettings(mesh=name, degree=degree), MPI.COMM_SELF)
    mesh = domain.build(MPI.COMM_SELF)
    space, s = fem.functionspace(mesh, ("Lagrange", degree)), ufl.SpatialCoordinate(mesh)
    # Zero on every side but the right, where its normal derivative is zero
    exact = ufl.sin(ufl.pi * s[0] / 2) * math.prod(ufl.sin(ufl.pi * s[i]) for i in range(1, len(s)))
    source = -ufl.div(ufl.exp(log_a(s, ufl)) * ufl.grad(exact))
    dx = ufl.dx(degree=6)
    load = fem.assemble_vector(compile_form(source * ufl.TestFunction(space) * dx)).array

    table, one = log_a(discrete.points.T, np)[:, None], np.ones((1, 1))
    one_mode = Expansion.dense(0.0, len(table), in_blocks(table))
    problem = replace(discrete.problem, system=discrete.problem.system._replace(load=load))
    chosen = choose_solver(solver, problem, discrete.partition, len(s), 1)
    u = fem.Function(space)
    u.x.array[:] = chosen.states(one_mode, one)[2][0, 0]
    return np.sqrt(fem.assemble_scalar(compile_form((u - exact) ** 2 * dx)))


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
