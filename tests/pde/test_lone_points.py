"""Calls with one point, on arrays of one lane."""

import numpy as np
import pytest

import pdebench as pb
from pdebench.linalg import one_lane
from tests.pde.general import test_adjoint
from tests.pde.general.plain_dolfinx import INPUTS, points
from tests.pde.general.test_against_dolfinx import CASES


@pytest.fixture
def always(monkeypatch):
    monkeypatch.setattr(one_lane, "_FEWEST_ENTRIES", 0)


def assert_same_bits(model, x):
    r = np.random.default_rng(1).normal(size=(len(x), len(model.output_names)))
    together = (model.values(x), *model.evaluate(x), model.pullback(x, r))
    for k, point in enumerate(x):
        alone = (model.values(point), *model.evaluate(point), model.pullback(point, r[k]))
        assert all(np.array_equal(one, many[k]) for one, many in zip(alone, together, strict=True))


@pytest.mark.parametrize(
    "output", ["flux:left", ["flux:left", "domain", "point:0.3,0.6"]], ids=["one", "several"]
)
def test_diffusion_has_the_same_bits_alone_as_in_a_batch(always, output):
    model = pb.Diffusion(mesh=61, terms=9, dirichlet="left=1,right=0", output=output, solver="batched")
    with pytest.raises(pb.SampleError, match="overflows"):  # which must leave nothing behind
        model.evaluate(np.full(9, 1e6))
    assert_same_bits(model, np.random.default_rng(0).normal(size=(3, 9)))
    assert model._engine.solver._idle[True]


# The meshes have panels that are wider and taller than a block of tiles.
@pytest.mark.parametrize(("case", "mesh"), [("nonlinear", 60), ("elasticity", "cube:5"), ("stokes", 12)])
def test_any_pde_has_the_same_bits_alone_as_in_a_batch(always, case, mesh):
    residual, _, element, dirichlet, _ = CASES[case]
    model = pb.PDE(residual, mesh, element, INPUTS, dirichlet, ["domain"])
    assert_same_bits(model, points(model, 2))
    assert model._engine._idle[True]


def test_steps_in_time_have_the_same_bits(always):
    model = test_adjoint.make(test_adjoint.nonlinear_in_time)
    assert_same_bits(model, points(model, 2))
