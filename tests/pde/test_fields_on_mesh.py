"""Whole solutions of users' PDEs, against solutions that the elements hold exactly."""

import numpy as np
import pytest
import ufl

import pdebench as pb


def projection(u, v, w):
    """u = c (s₁ + 1, 2 s₂, s₁ - s₂), in whatever space holds three components."""
    exact = w.c * ufl.as_vector([w.x[0] + 1, 2 * w.x[1], w.x[0] - w.x[1]])
    return ufl.inner(u - exact, v) * w.dx


@pytest.mark.parametrize(
    ("mesh", "element"),
    [
        (3, [("P", 2, (2,)), ("P", 1)]),
        ("quad:3", [("DG", 1), ("P", 2, (2,))]),
        ("cube:2", ("P", 1, (3,))),
        ("hex:2", ("DG", 1, (3,))),
    ],
)
def test_u_and_each_outputs_adjoint_at_the_vertices(mesh, element):
    outputs = {"a": lambda u, w: u[0] * w.dx, "b": lambda u, w: w.x[1] * u[2] * w.dx}
    model = pb.PDE(projection, mesh, element, {"c": [1, 5]}, outputs=outputs)
    x = np.linspace(-1, 1, 5)[:, None]
    many, c = model.many_fields(x), 3 + 2 * x[:, 0]
    (s1, s2), zero = many.points.T[:2], np.zeros(len(many.points))
    assert many.u == pytest.approx(np.multiply.outer(c, np.c_[s1 + 1, 2 * s2, s1 - s2]), abs=1e-10)
    adjoints = np.array([np.c_[zero + 1, zero, zero], np.c_[zero, zero, s2]])
    assert many.adjoint == pytest.approx(np.array([adjoints] * 5), abs=1e-10)
    assert many.f == pytest.approx(np.outer(c, [1.5, -1 / 12]))
    assert many.gradient[:, :, 0] == pytest.approx(np.array([[3, -1 / 6]] * 5))
    one = model.fields(x[3])
    assert np.array_equal(one.u, many.u[3])
    assert np.array_equal(np.column_stack(one.parts), one.u)
    assert [part.shape[1:] for part in one.parts] == list(one.shapes)
    assert "samples: 5" in repr(many) and "samples" not in repr(one)
    assert model.many_fields(x[:0]).adjoint.shape == (0, *one.adjoint.shape)


@pytest.mark.parametrize(("mesh", "degree"), [("quad:4", 1), (4, 2)])
def test_each_field_input_is_given_at_the_centroids(mesh, degree):
    inputs = {"c": [1, 2], "k": pb.BlockField([2, 4], (2, 1)), "g": pb.RandomField(terms=3, mean=1)}
    model = pb.PDE(
        lambda u, v, w: (w.k * u - w.c * w.g) * v * w.dx, mesh, ("P", degree), inputs, outputs="domain"
    )
    x = np.random.default_rng(0).uniform(-1, 1, (11, 6))
    fields = model.many_fields(x)
    centroids = fields.points[fields.cells].mean(axis=1)
    assert list(fields.inputs) == ["k", "g"]
    assert fields.inputs["k"] == pytest.approx(3 + x[:, 1 + (centroids[:, 0] > 0.5)])
    modes = pb.Diffusion(2, terms=3).field.modes(centroids)
    assert fields.inputs["g"] == pytest.approx(1 + x[:, 3:] @ modes.T)
    assert not hasattr(fields, "log_a")
    with pytest.raises(pb.InputError, match="normalised units"):
        model.fields(x[0] + 5)
