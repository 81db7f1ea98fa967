"""A problem that is not well stated is refused in the user's terms, before any solve."""

import gc
import math
import subprocess
import sys
from functools import reduce

import dolfinx
import numpy as np
import pytest
import ufl
from mpi4py import MPI

import pdebench as pb
from tests.pde.general.plain_dolfinx import INPUTS, stiffness

GOOD = {
    "residual": lambda u, v, w: (stiffness(u, v) - w.s * v) * w.dx,
    "mesh": 2,
    "inputs": INPUTS,
    "dirichlet": {"left": 0},
    "outputs": {"total": "domain"},
}
IN_TIME = {"residual": lambda u, v, w: (u - w.previous) * v * w.dx, "steps": 4, "end": 1}
STOKES = {"residual": lambda u, v, w: ufl.inner(u, v) * w.dx, "element": [("P", 2, (2,)), ("P", 1)]}


def elsewhere():
    other = dolfinx.mesh.create_unit_square(MPI.COMM_SELF, 2, 2)
    return dolfinx.fem.Function(dolfinx.fem.functionspace(other, ("P", 1)))


@pytest.mark.parametrize(
    ("residual", "message"),
    [
        (lambda u, v, w: w.logk * u * v * w.dx, "no 'logk' .did you mean 'log_k'.*inputs are log_k, s"),
        (lambda u, v, w: u * v * w.ds("tpo"), "no boundary 'tpo'; its boundaries are left"),
        (lambda u, v, w: u * v * w.dx("clay"), "no regions"),
        (lambda u, v, w: u * v * w.dS("top"), "must lie inside"),
        (lambda u, v, w: u * v * v * w.dx, "not linear in v"),
        (lambda u, v, w: u * ufl.exp(v) * w.dx, "not linear in v"),
        (lambda u, v, w: (u * v - 1) * w.dx, "not linear in v"),
        (lambda u, v, w: u * v * w.dx - 1 * w.ds, "not linear in v"),
        (lambda u, v, w: u * w.dx, "not linear in v"),
        (lambda u, v, w: u * v, "multiply each term by a measure"),
        (lambda u, v, w: u * v * w.dx == v * w.dx, "a - L"),
        (lambda u, v, w: None, "should return a UFL form"),
        (lambda u, v: u * v * ufl.dx, "takes 2 positional arguments"),
        (lambda u, v, w: ufl.grad(u) * v * w.dx, r"failed at line \d+ of test_mistakes.py.*scalar"),
        (lambda u, v, w: math.exp(w.log_k) * u * v * w.dx, "such as ufl.exp"),
        (lambda u, v, w: np.exp(w.log_k) * u * v * w.dx, "such as ufl.exp"),
        (lambda u, v, w: u((0.5, 0.5)) * v * w.dx, r"w.at\(point\)"),
        (lambda u, v, w: v * w.dx, "does not depend on u"),
        (lambda u, v, w: w.previous * v * w.dx, "only in a problem in time"),
        (lambda u, v, w: ufl.TrialFunction(u.function_space) * v * w.dx, "trial or test function of its own"),
        (lambda u, v, w: u * v * ufl.ds(1), "measure of its own"),
        (lambda u, v, w: w.n[0] * u * v * w.dx, "outside an integral over w.ds"),
        (lambda u, v, w: u * v * w.dS, "needs a side"),
        (lambda u, v, w: (u + w.log_k.dx(0)) * v * w.dx, "'log_k' drops out"),
        (lambda u, v, w: (u + elsewhere()) * v * w.dx, "another mesh"),
        (lambda u, v, w: ufl.bessel_J(0.5, u) * v * w.dx, "not a whole number"),
        (lambda u, v, w: u * v * w.dx(degree=500), "from 0 to 30"),
        (lambda u, v, w: u * v * w.at((2, 0)), "outside the mesh"),
        (lambda u, v, w: ufl.cell_avg(u) * v * w.dx, "uses cell_avg"),
        (lambda u, v, w: ufl.bessel_K(0, u) * v * w.dx, "uses bessel_K"),
        (lambda u, v, w: u * v * w.dx(scheme="GLL"), "scheme 'GLL'.*each triangle"),
        (lambda u, v, w: u * v * w.ds(scheme="canonical"), "scheme 'canonical'.*each interval"),
        (lambda u, v, w: max(u, 0) * v * w.dx, "use ufl.conditional"),
        (lambda u, v, w: u * v * w.dx / 2, "put the rest inside"),
        (lambda u, v, w: reduce(lambda each, _: ufl.sin(each), range(300), u) * v * w.dx, "nest so deeply"),
        (3, "residual should be a function"),
    ],
)
def test_residuals(residual, message):
    with pytest.raises(pb.InputError, match=message):
        pb.PDE(**GOOD | {"residual": residual})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"element": "P1"}, "a family and a degree"),
        ({"element": ("RT", 1)}, "Lagrange"),
        ({"element": ("P", 50)}, "limited to 6"),
        ({"element": ("DG", 1)}, "fixes nothing"),
        ({"inputs": None}, "inputs should be"),
        ({"inputs": {"s": 3}}, "input 's'"),
        ({"inputs": {"s": [1, 2], "x": [0, 1]}}, "'x' needs another name"),
        ({"outputs": None}, "outputs should be"),
        ({"outputs": {"a": 3}}, "output 'a' should be"),
        ({"outputs": {"a": (2, 2)}}, "output 'a'.*outside the mesh"),
        ({"outputs": {"a": lambda u, w: u}}, "output 'a' should return a UFL form"),
        ({"outputs": {"a": "flux:top"}}, "needs a Dirichlet boundary"),
        ({"outputs": {"a": pb.Output("domain", component=1)}}, "u has 1"),
        ({"outputs": {"a": pb.Output("domain", time=1)}}, "is steady"),
        ({"outputs": {"a": [(0, 0), (1, 1)], "a_1": "domain"}}, "a_1"),
        ({"outputs": {"s": "domain", "t": (1, 1)}}, "'s'"),
        ({"dirichlet": {"lft": 0}}, "no boundary 'lft'"),
        ({"dirichlet": ["left"]}, "dirichlet should be a dict"),
        ({"dirichlet": {"left": (0, 0)}}, "should have a scalar"),
        ({"dirichlet": {"left": "level"}}, "no 'level'"),
        ({"dirichlet": {"left": lambda x: 1 / x[0]}}, r"not finite at \(0, "),
        ({"dirichlet": {"left": lambda x: ufl.sin(x[0])}}, "named w gets w"),
        ({"dirichlet": {(0.4, 0): 0}}, r"nearest is \(0.5, 0\)"),
        (STOKES | {"dirichlet": {"left": 0}}, "each of the 2 parts"),
        (STOKES | {"dirichlet": {"left": (0, 0)}}, "2 components"),
        ({"steps": 3}, "both steps and end"),
        ({"steps": 3, "end": 1}, "does not use w.previous"),
        (IN_TIME | {"steps": 10**9}, "steps"),
        (IN_TIME | {"outputs": pb.Output("domain", time=0.3)}, "the nearest is 0.25"),
        (IN_TIME | {"initial": lambda w: w.previous}, "cannot use w.previous"),
        (
            STOKES
            | {
                "residual": lambda u, v, w: (u[0] * v[0] + u[1] * v[1]) * w.dx,
                "dirichlet": {},
                "solver": "batched",
            },
            "needs pivoting",
        ),
        (
            {"mesh": "quad:2", "outputs": lambda u, w: ufl.CellVolume(w.mesh) * u * w.dx},
            "output 'f' uses CellVolume.*CellDiameter",
        ),
        ({"mesh": 10**6}, "GB of memory"),
    ],
)
def test_other_arguments(changes, message):
    with pytest.raises(pb.InputError, match=message):
        pb.PDE(**GOOD | changes)


@pytest.mark.parametrize("keywords", [{"time": "last"}, {"time": []}, {"component": -1}, {"component": 0.5}])
def test_outputs(keywords):
    with pytest.raises(pb.InputError, match=next(iter(keywords))):
        pb.Output((0, 0), **keywords)


def test_points_in_physical_units_are_refused():
    with pytest.raises(pb.InputError, match="to_normalised"):
        pb.PDE(**GOOD).values([0, 0, 0, 0, 2.5])


def test_running_out_of_communicators_is_an_error():
    from pdebench.pde.runtime import _has_spare_communicators

    taken = []
    gc.collect()
    try:
        while _has_spare_communicators() and len(taken) < 5000:
            taken += [MPI.COMM_SELF.Dup() for _ in range(64)]
        if len(taken) >= 5000:
            pytest.skip("this MPI has communicators to spare")
        with pytest.raises(pb.InputError, match="too many models"):
            pb.PDE(**GOOD)
    finally:
        for comm in taken:
            comm.Free()


def test_a_misspelt_keyword_beside_a_model_with_no_name_does_not_hang():
    script = """
import pdebench as pb, ufl
residual = lambda u, v, w: (ufl.exp(w.k) * ufl.dot(ufl.grad(u), ufl.grad(v)) - v) * w.dx
given = {"inputs": {"k": pb.RandomField(terms=2)}, "dirichlet": {"left": 0}, "outputs": "domain"}
pb.sample(pb.PDE(residual, 4, **given), sample=3)
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert "unexpected keyword" in ended.stderr and "mpi4py" not in ended.stderr
