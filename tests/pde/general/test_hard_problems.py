"""Problems that are nearly singular, singular, or hard for Newton's method."""

import numpy as np
import pytest
import ufl
from ufl import div, exp, grad

import pdebench as pb
from tests.pde.general.plain_dolfinx import INPUTS, points, stiffness

S = {"s": [1, 3]}
SOLVERS = pytest.mark.parametrize("solver", ["batched", "petsc"])
TAYLOR_HOOD = [("P", 2, (2,)), ("P", 1)]


def flow(both, tests, w):
    (u, p), (v, q) = ufl.split(both), ufl.split(tests)
    return (stiffness(u, v) + ufl.dot(grad(u) * u, v) - p * div(v) - q * div(u) + w.s * v[1]) * w.dx


def solid(u, v, w):
    return w.s * ufl.inner(ufl.sym(grad(u)), grad(v)) * w.dx + v[0] * w.ds("right")


SINGULAR = {
    "no Dirichlet value": (lambda u, v, w: (w.s * stiffness(u, v) - v) * w.dx, ("P", 1), {}),
    "a load that balances": (
        lambda u, v, w: (w.s * stiffness(u, v) - (w.x[0] - 0.5) * v) * w.dx,
        ("P", 1),
        {},
    ),
    "no load": (lambda u, v, w: (stiffness(u, v) + w.s * u.dx(0) * v) * w.dx, ("P", 1), {}),
    "nonlinear": (lambda u, v, w: ((1 + u**2) * stiffness(u, v) - (w.x[0] - 0.5) * v) * w.dx, ("P", 1), {}),
    "a free slide": (solid, ("P", 1, (2,)), {"left": (0, None)}),
    "a free pressure": (flow, TAYLOR_HOOD, {"all": ((0, 0), None)}),
}


@pytest.mark.parametrize("case", SINGULAR)
@pytest.mark.parametrize("solver", ["auto", "petsc"])
def test_a_singular_problem_gives_no_number(case, solver):
    residual, element, dirichlet = SINGULAR[case]
    for mesh in (2, 7, 12):
        model = pb.PDE(residual, mesh, element, S, dirichlet, (0.5, 0.5), solver=solver)
        for x in points(model, 3, seed=mesh):
            with pytest.raises(pb.SampleError, match="singular"):
                model.values(x)


@SOLVERS
def test_a_floating_layer_of_high_contrast_keeps_its_digits(solver):
    """Three layers in series. The matrix's own rounding would cost ten digits."""

    def residual(u, v, w):
        return ufl.conditional(abs(w.x[0] - 0.5) < 0.25, 1e10, w.s) * stiffness(u, v) * w.dx - v * w.ds(
            "right"
        )

    model = pb.PDE(residual, 8, inputs=S, dirichlet={"left": 0}, outputs="right", solver=solver)
    f, gradient = model.evaluate([0.3])
    assert (f, gradient[0]) == pytest.approx((0.5 / 2.3 + 0.5e-10, -0.5 / 2.3**2), rel=1e-9)


@SOLVERS
@pytest.mark.parametrize("sign", [1, -1])
def test_an_indefinite_matrix_is_solved(solver, sign):
    """-u'' - k² u = 0, with u(0) = 1 and u'(1) = 0."""

    def residual(u, v, w):
        return sign * (stiffness(u, v) - w.k**2 * u * v) * w.dx

    model = pb.PDE(residual, 12, ("P", 3), {"k": [0.5, 3.5]}, {"left": 1}, "right", solver=solver)
    assert model.values([[-1], [1]]) == pytest.approx(1 / np.cos([0.5, 3.5]), rel=1e-6)


@SOLVERS
def test_newton_is_damped_where_whole_steps_overflow(solver):
    def residual(u, v, w):
        return (stiffness(u, v) + (ufl.sinh(u) - 1e4 * w.s) * v) * w.dx

    f, gradient = pb.PDE(residual, 3, inputs=S, outputs="domain", solver=solver).evaluate([0.0])
    assert (f, gradient[0]) == pytest.approx((np.arcsinh(2e4), 1e4 / np.hypot(1, 2e4)), rel=1e-9)


def test_a_large_displacement_of_the_boundary_inverts_no_cell():
    def residual(u, v, w):
        stretch = ufl.variable(ufl.Identity(2) + grad(u))
        energy = ufl.inner(stretch, stretch) / 2 - ufl.ln(ufl.det(stretch))
        return ufl.inner(ufl.diff(energy, stretch), grad(v)) * w.dx(degree=2)

    dirichlet = {"left": (0, None), "bottom": (None, 0), "right": (lambda w: -0.2 * w.s, None)}
    model = pb.PDE(residual, 12, ("P", 1, (2,)), S, dirichlet, (0.5, 0.5))
    assert model.values([0.0]) == pytest.approx([-0.2, 0], abs=1e-10)


def test_a_switch_on_u_alone_makes_a_problem_nonlinear():
    """Its Jacobian does not show it."""

    def residual(u, v, w):
        return (u - ufl.conditional(u > 0.5, 4, w.s)) * v * w.dx

    assert pb.PDE(residual, 2, inputs=S, outputs="domain")([0.0]) == pytest.approx(4)


def test_an_obstacle_is_passed():
    def residual(u, v, w):
        return (stiffness(u, v) + (1e6 * ufl.max_value(u - 0.05, 0) - w.s) * v) * w.dx

    model = pb.PDE(residual, 8, inputs=S, dirichlet={"all": 0}, outputs=(0.5, 0.5))
    assert model([0.0]) == pytest.approx(0.05, abs=1e-4)


def test_a_part_that_is_zero_converges():
    model = pb.PDE(flow, 4, TAYLOR_HOOD, S, {"all": ((0, 0), None), (0, 0): (None, 0)}, (0.5, 0.5))
    assert model.values([0.0]) == pytest.approx([0, 0, -1], abs=1e-10)


@pytest.mark.parametrize("element", [[("P", 1), ("P", 1)], ("P", 1, (2,))])
def test_a_part_in_tiny_units_converges_too(element):
    def residual(both, tests, w):
        (a, b), (c, d) = ufl.split(both), ufl.split(tests)
        return ((a - 1e12 * w.s) * c + (b + 1e24 * b**3 - 1e-11) * d) * w.dx

    model = pb.PDE(residual, 2, element, S, outputs=(0.5, 0.5))
    assert model.values([0.0]) == pytest.approx([2e12, 2e-12], rel=1e-9, abs=0)


@SOLVERS
def test_a_solution_that_decays_until_it_underflows(solver):
    def residual(u, v, w):
        return ((u - w.previous + 500 * w.s * u + u**3) * v + stiffness(u, v)) * w.dx

    model = pb.PDE(residual, 3, inputs=S, outputs="domain", steps=110, end=1, initial=1, solver=solver)
    assert model.evaluate([0.0])[0] == pytest.approx(0, abs=1e-280)


@SOLVERS
def test_the_sample_that_fails_is_named(solver):
    """Bratu's problem has no solution beyond 6.8."""

    def residual(u, v, w):
        return (stiffness(u, v) - w.rate * exp(u) * v) * w.dx

    model = pb.PDE(residual, 4, ("P", 1), {"rate": [0, 20]}, {"all": 0}, "domain", solver=solver)
    x = np.full((12, 1), -0.8)
    good = model.values(x)
    x[10] = 0.9
    with pytest.raises(pb.SampleError, match="sample 10 failed: Newton's method did not converge"):
        model.evaluate(x)
    assert np.array_equal(model.values(x[:10]), good[:10])


@pytest.mark.parametrize(
    ("residual", "output", "message"),
    [
        (lambda u, v, w: (ufl.sqrt(w.s - 2) * u - 1) * v * w.dx, "domain", "is not finite"),
        (lambda u, v, w: (u - ufl.sqrt(w.s - 2)) * v * w.dx, "domain", "is not finite"),
        (lambda u, v, w: (ufl.ln(u) - w.s) * v * w.dx, "domain", "starts, .* not finite.* give `initial`"),
        (
            lambda u, v, w: (u**3 - w.s) * v * w.dx,
            "domain",
            "starts, the problem is singular.* give `initial`",
        ),
        (lambda u, v, w: (u - w.s) * v * w.dx, lambda u, w: ufl.ln(u - 2) * w.dx, "output 'f' is nan"),
        (lambda u, v, w: (u - ufl.sqrt(w.s - 1)) * v * w.dx, "domain", "derivative by s is not finite"),
    ],
)
def test_what_is_not_finite_is_an_error(residual, output, message):
    with pytest.raises(pb.SampleError, match=message):
        pb.PDE(residual, 2, inputs=S, outputs=output).evaluate([-1.0])


def test_the_size_of_a_gradient_that_starts_at_zero():
    """(1 + |u'|) u' = s, so u is linear."""

    def residual(u, v, w):
        return (1 + ufl.sqrt(stiffness(u, u))) * stiffness(u, v) * w.dx - w.s * v * w.ds("right")

    f, gradients = pb.PDE(residual, 2, inputs=S, dirichlet={"left": 0}, outputs=(1, 0.5)).evaluate([0.0])
    assert [f, gradients[0]] == pytest.approx([1, 1 / 3], rel=1e-9)


def test_a_random_exponent_and_a_clipped_root():
    def profile(w):
        return w.x[1] ** w.s

    outputs = {"middle": (0, 0.5), "clipped": lambda u, w: ufl.max_value(u - 2, 0) ** 0.5 * w.dx}
    model = pb.PDE(lambda u, v, w: stiffness(u, v) * w.dx, 2, ("P", 1), S, {"left": profile}, outputs)
    assert model.evaluate([0.0])[1].ravel() == pytest.approx([0.25 * np.log(0.5), 0])


def test_sums_of_hundreds_of_terms():
    def residual(u, v, w):
        return sum((k * w.s * v * w.dx for k in range(1, 301)), -sum(k * u for k in range(1, 301)) * v * w.dx)

    f, gradient = pb.PDE(residual, 2, inputs=S, outputs="domain").evaluate([0.0])
    assert [f, gradient[0]] == pytest.approx([2, 1])


def test_a_failure_in_time_names_its_step():
    def residual(u, v, w):
        return (u - w.previous - ufl.sqrt(w.s - w.t)) * v * w.dx

    with pytest.raises(pb.SampleError, match="in step 3, to t = 3, "):
        pb.PDE(residual, 2, inputs=S, outputs="domain", steps=4, end=4).values([0.5])


@pytest.mark.parametrize(("power", "middle"), [(1, 250000**0.5 / 2**0.5), (-1, 120000**0.5)])
def test_a_coefficient_that_means_nothing_at_zero(power, middle):
    """An unconfined aquifer, in which u² is linear, and a crystal in kelvins, in which ln u is."""

    def residual(u, v, w):
        return w.s * u**power * stiffness(u, v) * w.dx

    model = pb.PDE(residual, 8, inputs=S, dirichlet={"left": 300, "right": 400}, outputs=(0.5, 0.5))
    assert model([0.0]) == pytest.approx(middle, rel=1e-4)


def test_initial_chooses_among_solutions():
    def make(initial):
        return pb.PDE(
            lambda u, v, w: (u**2 - w.s) * v * w.dx, 56, inputs=S, outputs="domain", initial=initial
        )

    assert [make(initial)([0.0]) for initial in (-5, 0.1)] == pytest.approx([-(2**0.5), 2**0.5], rel=1e-10)


@pytest.mark.parametrize("speed", [0, 3])
def test_a_mesh_too_large_goes_to_multigrid_and_says_so(speed, monkeypatch):
    from pdebench.pde.backends import backend_choice, dolfinx_backend

    def make(dirichlet):
        return pb.PDE(
            lambda u, v, w: (exp(w.log_k) * stiffness(u, v) + (speed * u.dx(0) - w.s) * v) * w.dx,
            "cube:5",
            ("P", 1),
            INPUTS,
            dirichlet,
            "domain",
        )

    lanes = make({"left": 0})
    monkeypatch.setattr(backend_choice, "memory_per_rank", lambda: 1e4)
    monkeypatch.setitem(dolfinx_backend._DIRECT_DOFS, 3, 0)
    large, x = make({"left": 0}), points(lanes, 2)
    assert "too large" in large.details()["notes"][0]
    assert large.evaluate(x)[1] == pytest.approx(lanes.evaluate(x)[1], rel=1e-8)
    assert all(
        "multigrid" in method for method, _ in large._engine._forms.backend.jacobian()._solver._matrices
    )
    with pytest.raises(pb.SampleError, match="singular"):
        make({}).values(x)


def test_a_penalised_saddle_point_needs_no_pivoting():
    def residual(both, tests, w):
        return flow(both, tests, w) - 1e-11 * both[2] * tests[2] * w.dx

    model = pb.PDE(residual, 3, TAYLOR_HOOD, S, {("left", "right", "bottom"): ((0, 0), None)}, (0.5, 0.5))
    assert model.solver_name == "batched"
    assert model.values([0.0]) == pytest.approx([0, 0, 1], abs=1e-9)


def test_a_narrow_initial_chooses_on_a_fine_mesh_too():
    def residual(u, v, w):
        return (1e-5 * stiffness(u, v) + w.s * (u**3 - u) * v) * w.dx

    def stripe(s):
        return np.where(abs(s[0] - 0.53) < 0.025, 1.0, -1.0)

    assert pb.PDE(residual, 64, inputs=S, outputs=(0.53, 0.5), initial=stripe)([0.0]) > 0.5


@SOLVERS
def test_regions_of_tiny_values_converge_too(solver):
    """y + k y³ = s in each strip, for y = u / scale. The smaller ones are more nonlinear, so they lag."""
    scales, cubics = np.array([1, 1e-9, 1e-14, 1e-40]), np.array([0, 1, 30, 1000])

    def residual(u, v, w):
        scale, cubic = (
            sum(
                value * ufl.conditional(abs(4 * w.x[0] - j - 0.5) < 0.5, 1, 0) for j, value in enumerate(each)
            )
            for each in (scales, cubics)
        )
        return (u / scale + cubic * (u / scale) ** 3 - w.s) * v * w.dx

    outputs = {f"strip{j}": (j / 4 + 0.1, 0.3) for j in range(4)}
    model, x = (
        pb.PDE(residual, 4, ("DG", 0), S, outputs=outputs, solver=solver),
        np.linspace(-1, 1, 5)[:, None],
    )
    f, gradients = model.evaluate(x)
    y = f / scales
    assert y + cubics * y**3 == pytest.approx(np.tile(2 + x, 4), rel=1e-8)
    assert gradients[..., 0] / scales == pytest.approx(1 / (1 + 3 * cubics * y**2), rel=1e-8)
    assert np.array_equal(model.values(x[3]), f[3])


@SOLVERS
def test_a_conductor_of_high_contrast_keeps_its_nonlinearity(solver):
    """In the left layer, y = 1e12 u has (1 + y²) y' = s, so y + y³/3 = s/4 in its middle."""

    def residual(u, v, w):
        conductivity = ufl.conditional(w.x[0] < 0.5, 1e12 * (1 + (1e12 * u) ** 2), 1)
        return conductivity * stiffness(u, v) * w.dx - w.s * v * w.ds("right")

    model = pb.PDE(residual, "quad:8", inputs=S, dirichlet={"left": 0}, outputs=(0.25, 0.5), solver=solver)
    f, gradient = model.evaluate([1.0])
    y = 1e12 * f
    assert (y + y**3 / 3, 1e12 * gradient[0]) == pytest.approx((3 / 4, 1 / 4 / (1 + y**2)), rel=1e-8)


def test_a_tail_below_the_forms_rounding_is_no_failure():
    """exp(u) - 1 is 0 where u has decayed under 1e-16, while its series keeps its digits."""

    def value(reaction):
        def residual(u, v, w):
            return (stiffness(u, v) + 1500 * w.s * reaction(u) * v) * w.dx

        return pb.PDE(residual, 48, inputs=S, dirichlet={"left": 1e-3}, outputs=(0.05, 0.5)).values([0.5])

    series = value(lambda u: u + u**2 / 2 + u**3 / 6)
    assert value(lambda u: exp(u) - 1) == pytest.approx(series, rel=1e-8, abs=0)


def test_a_tiny_region_with_no_solution_gives_no_number():
    def residual(u, v, w):
        y = 1e14 * u
        return ufl.conditional(w.x[0] < 0.5, u - w.s, y**2 + y + w.s) * v * w.dx

    model = pb.PDE(residual, 2, ("DG", 0), S, outputs=(0.9, 0.3))
    for x in points(model, 5):
        with pytest.raises(pb.SampleError, match="did not converge"):
            model.values(x)


def test_samples_with_no_solution_may_be_skipped():
    def residual(u, v, w):
        return (stiffness(u, v) - w.rate * exp(u) * v) * w.dx

    model = pb.PDE(residual, 4, ("P", 1), {"rate": [0, 20]}, {"all": 0}, "domain")
    run = pb.sample(model, 24, method="mc", skip_failures=True)
    worked = run.weights > 0
    assert run.inputs.to_physical(run.x[worked]).max() < run.failures.x.min()
    assert all("did not converge" in cause for cause in run.failures.causes)
    assert np.allclose(run.gradients[worked], model.evaluate(run.x[worked])[1], rtol=1e-9)
