from pathlib import Path

import numpy as np
import pytest
import ufl

import pdebench as pb


@pytest.mark.parametrize(
    ("settings", "other", "fine"),
    [
        ({"mesh": 32, "terms": 5}, 16, 64),
        ({"mesh": 15, "terms": 10, "length": 0.01}, 30, 64),
        ({"mesh": "cube:6", "terms": 4}, "cube:12", "cube:8"),
    ],
)
def test_the_estimate_is_near_the_true_error(settings, other, fine):
    model = pb.Diffusion(**settings)
    run = pb.sample(model, samples=32, method="mc")
    estimate = pb.discretisation_error(model, run)
    f, gradients = pb.Diffusion(**settings | {"mesh": fine, "degree": 2}).evaluate(run.x)
    assert estimate.other_mesh == other
    assert estimate.mean_f == pytest.approx(run.f.sum() / f.sum() - 1, rel=0.1)
    assert estimate.f == pytest.approx(np.linalg.norm(run.f - f) / np.linalg.norm(f), rel=0.1)
    true_error = (np.linalg.norm(run.gradients, 2) / np.linalg.norm(gradients, 2)) ** 2 - 1
    assert estimate.first_eigenvalue == pytest.approx(true_error, rel=0.1)


def test_refusals():
    run = pb.sample(pb.Diffusion(mesh=4, terms=3), samples=32, method="mc")
    with pytest.raises(pb.InputError, match="another model"):
        pb.discretisation_error(pb.Diffusion(mesh=5, terms=3), run)
    with pytest.raises(pb.InputError, match="built-in mesh"):
        pb.discretisation_error(pb.Diffusion(mesh=Path(__file__).parents[2] / "meshes/square.msh"), run)


def reaction(mesh, degree=1, k=(1, 30)):
    def residual(u, v, w):
        return (ufl.dot(ufl.grad(u), ufl.grad(v)) + w.k * u * v - w.load * v) * w.dx

    inputs = {"k": k, "load": [1, 2]}
    outputs = {"mean": "domain", "wall": "boundary:left", "square": lambda u, w: u**2 * w.dx}
    return pb.PDE(residual, mesh, ("P", degree), inputs, {"left": 0, "top": 0}, outputs)


@pytest.mark.parametrize(("mesh", "other"), [("quad:12", "quad:24"), (32, 16)])
def test_each_output_of_a_users_pde(mesh, other):
    model = reaction(mesh)
    run = pb.sample(model, samples=32, method="mc")
    estimate = pb.discretisation_error(model, run)
    f, gradients = reaction("quad:24", 2).evaluate(run.x)
    assert (estimate.other_mesh, estimate.order, list(estimate.by_output)) == (other, 2, ["mean", "square"])
    for j, name in ((0, "mean"), (2, "square")):
        own, size = estimate.by_output[name], np.linalg.norm(run.gradients[:, j], 2)
        assert own.mean_f == pytest.approx(run.f[:, j].sum() / f[:, j].sum() - 1, rel=0.1)
        assert own.first_eigenvalue == pytest.approx(
            (size / np.linalg.norm(gradients[:, j], 2)) ** 2 - 1, rel=0.1
        )
        assert f"{name}: λ₁" in estimate.text
    assert pb.discretisation_error(model, run.output("square")) == estimate.by_output["square"]
    assert estimate.f == max(own.f for own in estimate.by_output.values())
    scaled = gradients[:, ::2] / f[:, ::2].std(axis=0)[:, None]
    exact = np.linalg.eigvalsh(np.einsum("nqi,nqj->ij", scaled, scaled) / len(f))[-1]
    assert estimate.first_eigenvalue == pytest.approx(run.subspace.eigenvalues[0] / exact - 1, rel=0.1)


def test_the_second_mesh_keeps_the_blocks_whole():
    model = reaction("quad:20", 2, pb.BlockField([1, 30], (4, 1)))
    estimate = pb.discretisation_error(model, pb.sample(model, samples=32, method="mc"))
    assert (estimate.other_mesh, estimate.order) == ("quad:40", 3)


def half_held(mesh, degree):
    """Where the left side stops being held, u goes as the root of the distance, and f converges as h."""

    def residual(u, v, w):
        held = 1e8 * ufl.conditional(w.x[1] < 0.5, u * v, 0) * w.ds("left")
        return (w.k * ufl.dot(ufl.grad(u), ufl.grad(v)) - v) * w.dx + held

    return pb.PDE(residual, mesh, ("P", degree), {"k": [1, 2]}, outputs="domain")


def test_a_singular_point_lowers_the_order():
    model = half_held("quad:16", 2)
    run = pb.sample(model, samples=8, method="mc")
    estimate = pb.discretisation_error(model, run)
    exact = 2 * half_held("quad:48", 2).values(run.x) - half_held("quad:24", 2).values(run.x)
    assert estimate.order == pytest.approx(1, abs=0.1)
    assert estimate.mean_f == pytest.approx(run.f.sum() / exact.sum() - 1, rel=0.1)


def test_samples_at_which_the_model_failed_are_left_out():
    def residual(u, v, w):
        return (ufl.dot(ufl.grad(u), ufl.grad(v)) - ufl.sqrt(w.k) * v) * w.dx

    model = pb.PDE(residual, 16, ("P", 1), {"k": [-1, 3]}, {"all": 0}, "domain")
    run = pb.sample(model, samples=64, method="mc", skip_failures=True)
    estimate, worked = pb.discretisation_error(model, run), run.weights > 0
    exact = 0.0351442537 * np.sqrt(run.inputs.to_physical(run.x[worked]))  # the square's torsion problem
    assert estimate.samples == worked.sum() < 64
    assert estimate.mean_f == pytest.approx(run.f[worked].sum() / exact.sum() - 1, rel=0.1)
