"""The examples against exact solutions in a uniform medium, and against plain DOLFINx in a random one."""

import tomllib
from pathlib import Path

import basix.ufl
import meshio
import numpy as np
import pytest
import ufl
from dolfinx import fem, geometry, mesh
from mpi4py import MPI
from scipy.sparse.linalg import spsolve

import pdebench as pb
from benchmarks.plain_problem import PlainProblem, example_arguments, typical_points

ROOT = Path(__file__).parents[2]
#: Of the modes on [0, 1] that are fixed at one end and insulated at the other
WAVENUMBERS = (np.arange(2000) + 0.5) * np.pi


def at_zero(model):
    return model.values(np.zeros((1, len(model.inputs))))[0]


def test_nonlinear_diffusion_follows_kirchhoffs_transform(example):
    def temperature(s1, s2):
        k = WAVENUMBERS[:, None]
        cosh_over_sinh = (np.exp(k * (s2 - 1)) + np.exp(-k * (s2 + 1))) / (1 - np.exp(-2 * k))
        linear = 10 * (s1 - s1**2 / 2)[:, None] + np.sin(k * s1).T @ (2 / k**2 * cosh_over_sinh)
        return 2 * np.sinh(np.arcsinh(1.5 * linear) / 3)  # the root of u + u³/3 = linear

    nodes, weights = np.polynomial.legendre.leggauss(40)
    average = weights @ temperature(*[(nodes + 1) / 2] * 2) @ weights / 4
    centre = temperature(*np.full((2, 1), 0.5)).item()
    assert at_zero(example("nonlinear_diffusion")) == pytest.approx([average, centre], abs=5e-4)


def test_heat_follows_its_fourier_series(example):
    k, heating, dt = 0.07, 2, 0.2
    early, late = (2 / WAVENUMBERS**2 * (1 + k * WAVENUMBERS**2 * dt) ** -steps for steps in (10, 50))
    shortfalls = np.array([late @ (np.sin(WAVENUMBERS) / WAVENUMBERS), early.sum(), late.sum()])
    assert at_zero(example("heat")) == pytest.approx(10 + heating / k * ([0.5, 1, 1] - shortfalls), abs=0.01)


def test_elasticity_is_near_timoshenkos_beam(example):
    modulus, poisson = 30_000, 0.2
    bending, shear = 4 * (1 - poisson**2) / modulus, 1.2 * 2 * (1 + poisson) / modulus
    assert at_zero(example("elasticity")) == pytest.approx(1e6 * (bending + shear), rel=0.02)


def test_stokes_is_poiseuilles_flow(example):
    assert at_zero(example("stokes")) == pytest.approx([8, 1], rel=1e-9)


def cell_of(domain, point):
    place = np.array([[*point, 0.0]])
    near = geometry.compute_collisions_points(geometry.bb_tree(domain, 2, padding=1e-9), place)
    return geometry.compute_colliding_cells(domain, near, place).array[0]


def value_at(u, point):
    return u.eval([*point, 0], [cell_of(u.function_space.mesh, point)]).item()


def newton(u, residual, jacobian, free, added=0):
    for _ in range(30):
        matrix = fem.assemble_matrix(jacobian).to_scipy().tocsr()[free][:, free]
        step = spsolve(matrix, (fem.assemble_vector(residual).array - added)[free])
        u.x.array[free] -= step
        if np.abs(step).max() <= 1e-11 * np.abs(u.x.array).max():
            return
    raise AssertionError("Newton's method did not converge")


#: The outputs after the first, from the solution of each step
OTHER_OUTPUTS = {
    "advection_diffusion": lambda states: [],
    "nonlinear_diffusion": lambda states: [value_at(states[0], (0.5, 0.5))],
    "elasticity": lambda states: [],
    "heat": lambda states: [value_at(states[step - 1], (0, 0.5)) for step in (10, 50)],
    "stokes": lambda states: [value_at(states[0].sub(0).sub(0).collapse(), (0.5, 0.5))],
}


@pytest.mark.parametrize("name", OTHER_OUTPUTS)
def test_values_are_those_of_plain_dolfinx(name, example):
    model, problem = example(name), PlainProblem(example_arguments(name))
    u, previous, field = map(fem.Function, (problem.space, problem.space, problem.field_space))
    ((field.x.array[:],),), (scalars,) = problem.physical(x := typical_points(model, 1))
    residual, output = problem.forms(u, previous, [field], [fem.Constant(problem.domain, s) for s in scalars])
    forms, free = fem.form([residual, ufl.derivative(residual, u)]), np.isnan(problem.boundary_values)
    u.x.array[:], states = np.where(free, problem.given.initial, problem.boundary_values), []
    for _ in range(problem.steps):
        previous.x.array[:] = u.x.array
        newton(u, *forms, free)
        states.append(u.copy())
    expected = [fem.assemble_scalar(fem.form(output(u))), *OTHER_OUTPUTS[name](states)]
    np.testing.assert_allclose(model.values(x).ravel(), expected, rtol=1e-9)


def test_the_aquifers_heads_are_those_of_plain_dolfinx(example):
    model, stored = example("aquifer"), meshio.read(ROOT / "meshes" / "aquifer.msh", file_format="gmsh")
    nodes, cells, tags = (
        stored.points[:, :2].copy(),
        stored.cells_dict,
        stored.cell_data_dict["gmsh:physical"],
    )
    shape = ufl.Mesh(basix.ufl.element("P", "triangle", 1, shape=(2,)))
    domain = mesh.create_mesh(MPI.COMM_SELF, cells["triangle"].astype(np.int64), shape, nodes)
    u, a = (fem.Function(fem.functionspace(domain, element)) for element in (("P", 1), ("DG", 0)))
    dof_of = np.argsort(domain.geometry.input_global_indices)

    def group(kind, name):
        return tags[kind] == stored.field_data[name][0]

    x, centroids = typical_points(model, 1), nodes[cells["triangle"]].mean(axis=1)
    means = {"sand": 5.3, "gravel": 6.9, "clay": 2.3}
    log_a = model.field.modes(centroids) @ x[0] + sum(
        m * group("triangle", name) for name, m in means.items()
    )
    a.x.array[:], u.x.array[:] = np.exp(log_a)[domain.topology.original_cell_index], 20
    added, hills = np.zeros(len(nodes)), cells["line"][group("line", "hills")]
    np.add.at(added, dof_of[hills], 0.3 / 2 * np.linalg.norm(np.diff(nodes[hills], axis=1), axis=2))
    for *well, rate in ((1500, 1050, -900), (2100, 1550, -400)):  # the mesh has a node at each
        added[dof_of[(nodes == well).all(axis=1)]] += rate
    free = ~np.isin(np.arange(len(nodes)), dof_of[cells["line"][group("line", "river")]])
    v = ufl.TestFunction(u.function_space)
    residual = (a * ufl.dot(ufl.grad(u), ufl.grad(v)) - 3e-4 * v) * ufl.dx
    newton(u, *fem.form([residual, ufl.derivative(residual, u)]), free, added)
    expected = [value_at(u, point) for point in ((1100, 1750), (1750, 950), (1000, 480))]
    np.testing.assert_allclose(model.values(x)[0], expected, rtol=1e-9)


def test_the_aquifer_is_that_of_the_config_file(example):
    settings = tomllib.loads((ROOT / "runs" / "aquifer.toml").read_text(encoding="utf-8"))
    del settings["out"]
    model, whole = example("aquifer"), pb.Diffusion(**settings | {"mesh": ROOT / settings["mesh"]})
    x, heads = typical_points(model, 2), map(whole.output_names.index, ("north_2", "channel_3", "lens"))
    np.testing.assert_allclose(model.values(x), whole.values(x)[:, list(heads)], rtol=1e-9)
