"""Saddle points on lanes, whose order of elimination must stand in for pivoting."""

import numpy as np
import pytest
import ufl
from scipy import sparse
from ufl import div, dot, exp, grad, inner

import pdebench as pb
from pdebench.linalg.symbolic.constraints import Constraints
from tests.pde.general.plain_dolfinx import points

WALL, LID = ((0, 0), None), ((1, 0), None)
CAVITY = {("left", "right", "bottom"): WALL, "top": LID}


def flow(both, tests, w):
    (u, p), (v, q) = ufl.split(both), ufl.split(tests)
    stress = exp(w.log_mu) * inner(grad(u), grad(v))
    return (stress + w.density * dot(grad(u) * u, v) - p * div(v) - q * div(u)) * w.dx


def make(pressure, dirichlet, solver="auto", **field):
    inputs = {"log_mu": pb.RandomField(length=0.2, terms=8, **field), "density": [0, np.exp(field["mean"])]}
    element = [("P", 2, (2,)), pressure]
    return pb.PDE(flow, 6, element, inputs, dirichlet, (0.31, 0.62), solver=solver)


@pytest.mark.parametrize("field", [{"mean": 0}, {"mean": -25}, {"mean": 45, "variance": 4}], ids=str)
@pytest.mark.parametrize("pressure", [("P", 1), ("DG", 0)], ids=str)
def test_lanes_agree_with_pivoting_in_any_units(pressure, field):
    dirichlet = {("left", "bottom"): WALL, "top": LID}
    lanes, pivoted = (make(pressure, dirichlet, solver, **field) for solver in ("auto", "petsc"))
    x = points(lanes, 3)
    (f, gradients), (expected, slopes) = lanes.evaluate(x), pivoted.evaluate(x)
    assert f == pytest.approx(expected, rel=1e-8)
    assert (np.abs(gradients - slopes).max(axis=2) <= 1e-7 * np.abs(slopes).max(axis=2)).all()
    assert not lanes._engine._idle[False][0].trajectory.linear._jacobian._matrices.rescued.any()


def test_an_enclosed_flow_needs_its_pressure_fixed():
    fixed = make(("P", 1), CAVITY | {(0, 0): (None, 0)}, mean=0)
    x = points(fixed, 1)
    assert fixed.solver_name == "batched" and np.isfinite(fixed.values(x)).all()
    with pytest.raises(pb.SampleError, match="singular"):
        make(("P", 1), CAVITY, mean=0).values(x)


@pytest.mark.parametrize("seed", range(20))
def test_every_leading_block_is_regular_if_constraints_wait_for_all(seed):
    random = np.random.default_rng(seed)
    free, count = 14, 6
    # The identity keeps the constraints independent.
    coupling = np.hstack(
        [np.eye(count), sparse.random_array((count, free - count), density=0.3, rng=random).toarray()]
    )
    matrix = np.block([[np.eye(free), coupling.T], [coupling, np.zeros((count, count))]])
    constraints = Constraints.of(sparse.csr_array(matrix), np.arange(free + count) >= free)
    order = constraints.delayed(given := random.permutation(free + count))
    assert np.array_equal(order[order < free], given[given < free])
    for size in range(1, len(order) + 1):
        assert np.linalg.matrix_rank(matrix[np.ix_(order[:size], order[:size])]) == size
