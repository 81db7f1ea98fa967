"""Truncated normal, triangular, beta and fixed inputs of a PDE, whose solution is known."""

import numpy as np
import pytest
import ufl

import pdebench as pb


def test_scalars_around_a_field_keep_their_columns():
    def residual(u, v, w):
        return (w.k * ufl.dot(ufl.grad(u), ufl.grad(v)) + w.nothing * u * v - w.heat * w.source * v) * w.dx

    inputs = {
        "heat": 3,
        "k": "triangular(1, 2, 4)",
        "nothing": 0,
        "source": pb.BlockField("beta(0.5, 2)", (1, 1)),
        "wall": {"mean": 0, "std": 1, "lower": 5},
    }
    dirichlet = {"left": lambda w: w.wall * w.heat}
    model = pb.PDE(
        residual, mesh=4, element=("P", 2), inputs=inputs, dirichlet=dirichlet, outputs={"end": (1, 0.5)}
    )
    assert model.inputs.names == ("k", "source_1", "wall") and model.inputs.fixed == {"heat": 3, "nothing": 0}
    z = np.random.default_rng(0).standard_normal((5, 3))
    k, source, wall = (x := model.inputs.to_physical(z)).T
    f, gradients = model.evaluate(z)
    assert np.allclose(f, 3 * wall + 1.5 * source / k)
    exact = np.column_stack([-1.5 * source / k**2, 1.5 / k, np.full(5, 3)])
    assert np.allclose(gradients, exact * model.inputs.stretch(x))


def test_the_fast_case_takes_a_coefficient_that_is_cut_at_zero():
    def residual(u, v, w):
        return (w.k * ufl.dot(ufl.grad(u), ufl.grad(v)) - w.heat * v) * w.dx

    inputs = {"k": pb.BlockField("truncnormal(1, 1, 0)", (1, 1)), "heat": 2}
    model = pb.PDE(
        residual, mesh=4, element=("P", 2), inputs=inputs, dirichlet={"left": 0}, outputs={"end": (1, 0.5)}
    )
    assert type(model._engine).__module__.endswith("edge_engine")
    z = np.array([[-3.0], [0.5]])
    assert np.allclose(model.values(z), 1 / model.inputs.to_physical(z)[:, 0])
    assert pb.taylor_test(model).verdict == "correct"


def test_a_field_needs_a_distribution_unless_only_some_regions_are_fixed():
    assert pb.RegionField({"clay": "fixed(2)", "sand": "beta(2, 3)"}).each["clay"] == 2
    with pytest.raises(pb.InputError, match="not the one value 2"):
        pb.BlockField(2, 4)
