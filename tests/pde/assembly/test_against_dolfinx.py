"""Forms on lanes give what DOLFINx gives, sample by sample."""

import basix.ufl
import dolfinx
import numpy as np
import pytest
import ufl
from mpi4py import MPI
from ufl import dot, ds, dx, grad, inner

from pdebench.pde.assembly import form_kernel, unrolled_quadrature
from tests.pde.assembly.generated_forms import (
    CELLS,
    FormMaker,
    assert_as_dolfinx,
    by_dolfinx,
    crooked_mesh,
    function_on,
    lane_values,
    on_lanes,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("rank", [0, 1, 2])
@pytest.mark.parametrize("cell", CELLS)
def test_generated_forms(cell, rank, monkeypatch, tmp_path):
    maker = FormMaker(cell, seed=3 * CELLS.index(cell) + rank, highest_degree=2 if cell in CELLS[:2] else 1)
    form = maker.form(rank)
    assert_as_dolfinx(form, maker.values)
    # Again, with the loops that larger elements get.
    monkeypatch.setattr(unrolled_quadrature, "_MOST_OPERATIONS", 0)
    monkeypatch.setattr(form_kernel, "_loaded", {})
    monkeypatch.setattr(form_kernel, "cache_folder", lambda: tmp_path)
    assert_as_dolfinx(form, maker.values)


@pytest.mark.parametrize("rank", [0, 1, 2])
@pytest.mark.parametrize("cell", CELLS)
def test_generated_forms_on_interior_facets(cell, rank):
    maker = FormMaker(cell, 3 * CELLS.index(cell) + rank, 2 if cell in CELLS[:2] else 1, inside=True)
    assert_as_dolfinx(maker.form(rank, integrals=1, depth=2), maker.values)


def test_tangent_of_hyperelasticity_on_quadratic_tetrahedra(rng):
    mesh = crooked_mesh("tetrahedron", rng, size=1)
    u, a = function_on(mesh, ("P", 2, (3,)), rng), function_on(mesh, ("DG", 0), rng)
    strain = ufl.Identity(3) + grad(u) / 100
    energy = 1e4 * ufl.exp(a) * (inner(strain, strain) / 2 - ufl.ln(ufl.det(strain))) * dx(degree=3)
    assert_as_dolfinx(ufl.derivative(ufl.derivative(energy, u), u), lane_values([u, a], rng))


def test_cubic_elements_and_their_second_derivatives(rng):
    mesh = crooked_mesh("quadrilateral", rng)
    u = function_on(mesh, ("P", 3), rng)
    v, normal = ufl.TestFunction(u.function_space), ufl.FacetNormal(mesh)
    form = ufl.div(grad(u)) * v * dx(degree=5) + u * dot(grad(v), normal) * ds(degree=5)
    assert_as_dolfinx(form, lane_values([u], rng))


@pytest.mark.parametrize("cell", CELLS[2:])
def test_every_geometric_quantity(cell, rng):
    mesh = crooked_mesh(cell, rng)
    sizes = [ufl.CellDiameter, ufl.MaxCellEdgeLength, ufl.MinFacetEdgeLength, ufl.JacobianDeterminant]
    sizes += [ufl.Circumradius, ufl.CellVolume, ufl.FacetArea] if cell == "tetrahedron" else []
    all_of_them = ufl.as_vector([*(size(mesh) for size in sizes), *ufl.FacetNormal(mesh)])
    weights = dolfinx.fem.functionspace(mesh, ("DG", 0, all_of_them.ufl_shape))
    assert_as_dolfinx(inner(all_of_them, ufl.TestFunction(weights)) * ds(degree=2), {})


def test_derivative_by_a_vector_of_scalars_with_a_custom_rule_and_element(rng):
    mesh = crooked_mesh("triangle", rng)
    points, weights = basix.make_quadrature(basix.CellType.triangle, 2)
    none = [[np.zeros((0, 2))] * 3] * 2, [[np.zeros((0, 1, 0, 1))] * 3] * 2
    at_points = basix.ufl.custom_element(
        basix.CellType.triangle,
        (),
        np.eye(3),
        [*none[0], [points]],
        [*none[1], [np.eye(3).reshape(3, 1, 3, 1)]],
        0,
        basix.MapType.identity,
        basix.SobolevSpace.L2,
        True,
        1,
        1,
    )
    u, a = function_on(mesh, ("P", 1), rng), function_on(mesh, at_points, rng)
    k, x = function_on(mesh, basix.ufl.real_element("triangle", (3,)), rng), ufl.SpatialCoordinate(mesh)
    rule = {"quadrature_rule": "custom", "quadrature_points": points, "quadrature_weights": weights}
    form = (ufl.exp(a * k[0]) * grad(k[1] * u)[1] + ufl.sin(k[2]) * ufl.cos(3 * x[0]) * u) * dx(metadata=rule)
    assert_as_dolfinx(ufl.derivative(form + k[1] ** 2 * u * ds, k), lane_values([u, a, k], rng))


def test_intervals_with_mesh_tags(rng):
    mesh = dolfinx.mesh.create_unit_interval(MPI.COMM_SELF, 5)
    u = function_on(mesh, ("P", 2), rng)
    tags = dolfinx.mesh.meshtags(mesh, 1, np.arange(4, dtype=np.int32), np.array([1, 2, 2, 1], np.int32))
    form = u**3 * dx(2, subdomain_data=tags) + u.dx(0) * ufl.FacetNormal(mesh)[0] * ds
    assert_as_dolfinx(form, lane_values([u], rng))


def test_a_one_point_rule_beside_another(rng):
    """The terms are compared apart, since together FFCx's C code gives the midpoint's u to both."""
    u = function_on(crooked_mesh("triangle", rng), ("P", 1), rng)
    terms, values = (u**2 * dx(degree=1), u**4 * dx(degree=4)), lane_values([u], rng)
    expected = sum(by_dolfinx(term, values) for term in terms)
    np.testing.assert_allclose(on_lanes(sum(terms), values), expected, rtol=1e-12)


def test_terms_that_cancel_exactly_do_so_whatever_multiplies_them(rng):
    """As in a material of high contrast, or a penalty that is not active."""
    mesh = crooked_mesh("triangle", rng)
    u, x = function_on(mesh, ("P", 1), rng), ufl.SpatialCoordinate(mesh)
    steps = [ufl.conditional(ufl.gt(x[0], edge), 1, 0) for edge in (-1, -2)]
    zeros = [1 - steps[0], steps[0] - steps[1], 1 - ufl.tanh(99 + u), u - ufl.max_value(u, -2)]
    v = ufl.TestFunction(dolfinx.fem.functionspace(mesh, ("P", 1, (len(zeros),))))
    assert not on_lanes(1e30 * dot(ufl.as_vector(zeros), v) * dx(degree=4), lane_values([u], rng)).any()
