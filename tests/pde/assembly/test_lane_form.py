"""What a LaneForm promises besides its numbers."""

import gc
from concurrent.futures import ThreadPoolExecutor

import basix.ufl
import dolfinx
import numpy as np
import pytest
import ufl
from ufl import dot, ds, dx, grad

from pdebench.linalg.compiling import LANES
from pdebench.pde.assembly import form_kernel
from pdebench.pde.assembly.dof_maps import coupling, dof_count
from pdebench.pde.assembly.lane_faults import fault_on_lanes
from pdebench.pde.assembly.lane_form import LaneForm
from tests.pde.assembly.generated_forms import crooked_mesh, function_on, lane_values, on_lanes


class Problem:
    def __init__(self, cell="triangle", degree=1, size=2):
        self.rng = rng = np.random.default_rng(size)
        self.mesh = crooked_mesh(cell, rng, size)
        self.u = u = function_on(self.mesh, ("P", degree), rng)
        self.a, self.v = function_on(self.mesh, ("DG", 0), rng), ufl.TestFunction(u.function_space)
        self.residual = (ufl.exp(self.a) * dot(grad(u), grad(self.v)) + ufl.sin(u) * self.v) * dx(degree=6)
        self.values = lane_values([u, self.a], rng)
        self.out = np.zeros((u.x.array.size, LANES))


@pytest.fixture
def p():
    return Problem()


@pytest.fixture
def compiled(monkeypatch, tmp_path):
    """Empty caches, and the list of the forms that have had to be compiled."""
    forms, source = [], form_kernel.kernel_source
    monkeypatch.setattr(form_kernel, "kernel_source", lambda *given: forms.append(given[0]) or source(*given))
    monkeypatch.setattr(form_kernel, "_loaded", {})
    monkeypatch.setattr(form_kernel, "cache_folder", lambda: tmp_path)
    return forms


@pytest.mark.parametrize("degree", [1, 3])
@pytest.mark.parametrize("spoilt", [np.nan, np.inf, 1e300])
def test_a_lane_depends_on_no_other_nor_on_its_place(degree, spoilt):
    p = Problem(degree=degree)
    for form in (p.residual, ufl.derivative(p.residual, p.u), ufl.action(p.residual, p.u)):
        moved = {function: np.roll(array, 1, axis=1) for function, array in p.values.items()}
        for array in moved.values():
            array[1, 0] = spoilt
        found = on_lanes(form, moved)
        np.testing.assert_array_equal(found[:, 1:], on_lanes(form, p.values)[:, :-1])
        assert not np.isfinite(found[:, 0]).all()


def test_threads_may_compile_and_assemble_at_once(compiled):
    p = Problem(degree=3, size=6)
    jacobian = ufl.derivative(p.residual, p.u)
    samples = [lane_values(p.values, p.rng) for _ in range(8)]
    size = len(p.out)

    def assemble(form, values):
        out = np.zeros((size**2, LANES))
        form.add_to(out, values)
        return out

    with ThreadPoolExecutor(4) as pool:
        forms = list(pool.map(lambda _: LaneForm(jacobian, p.values, lambda i, j: i * size + j), range(4)))
        found = list(pool.map(assemble, [forms[0]] * 8, samples))
    assert len(compiled) == 1
    for out, values in zip(found, samples, strict=True):
        np.testing.assert_array_equal(out, assemble(forms[1], values))


@pytest.mark.parametrize("degree", [1, 4])
def test_it_adds_and_keeps_what_was_fixed_when_it_was_made(degree):
    p = Problem(degree=degree)
    c = dolfinx.fem.Constant(p.mesh, 2.0)
    form, values = c * p.residual, {p.a: p.values[p.a]}
    expected, on_its_own = on_lanes(form, values), LaneForm(form, values)
    c.value, p.u.x.array[:], p.mesh.geometry.x[:] = 5, 0, 0
    gc.collect()
    p.out += 1
    on_its_own.add_to(p.out, p.values)
    np.testing.assert_allclose(p.out, 1 + expected, rtol=0, atol=1e-12)


def test_forms_that_come_to_nothing_add_nothing(p):
    nowhere = dx(1, subdomain_data=[(1, np.zeros(0, np.int32))])
    unrelated = ufl.derivative(p.a**2 * dx, p.u)
    nothings = [
        0,
        ufl.Form([]),
        ufl.ZeroBaseForm((p.v,)),
        unrelated,
        ufl.algorithms.expand_derivatives(unrelated),
    ]
    for form in [*nothings, p.u * p.v * nowhere, p.v * p.u.dx(0).dx(0) * dx]:
        assert fault_on_lanes(form) is None
        LaneForm(form, p.values).add_to(p.out, {})
    assert not p.out.any()


def test_arrays_that_it_could_overrun_are_refused(p):
    form, good = LaneForm(p.residual, p.values), p.values[p.u]
    for bad in (good[1:], good[:, 1:], good.ravel(), np.asfortranarray(good), good.astype(np.float32)):
        with pytest.raises(ValueError, match="contiguous doubles shaped"):
            form.add_to(bad, p.values)
        with pytest.raises(ValueError, match="contiguous doubles shaped"):
            form.add_to(p.out, p.values | {p.u: bad})
    with pytest.raises(ValueError, match="shares memory"):
        form.add_to(good, p.values)
    p.out.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        form.add_to(p.out, p.values)


def test_slots_and_cells_out_of_range_are_refused(p):
    jacobian = ufl.derivative(p.residual, p.u)
    with pytest.raises(ValueError, match="contiguous doubles shaped"):
        LaneForm(jacobian, p.values, lambda rows, _: rows + 1).add_to(p.out, p.values)
    with pytest.raises(ValueError, match="slots must lie"):
        LaneForm(jacobian, p.values, lambda rows, _: rows - 1)
    for measure, entities in ((dx, [12]), (dx, [-1]), (ds, [0, 3])):
        with pytest.raises(ValueError, match="does not have"):
            LaneForm(p.u * measure(1, subdomain_data=[(1, np.array(entities))]), [])


def test_a_kernel_serves_other_meshes_functions_and_subdomains(compiled):
    for p in (Problem(size=2), Problem(size=3)):
        groups = [(k, np.array([k], np.int32)) for k in range(3)]
        other = function_on(p.mesh, ("P", 1), p.rng)
        LaneForm(p.u**2 * dx((0, 1), subdomain_data=groups) + other**2 * dx(2, subdomain_data=groups), [])
    assert len(compiled) == 1
    LaneForm(p.u**2 * dx, [p.u])
    assert len(compiled) == 2


def test_rules_that_print_alike_get_their_own_kernels(p):
    def at(x):
        rule = {"quadrature_points": np.array([[x, 0.25]]), "quadrature_weights": np.ones(1)}
        return on_lanes(p.u * dx(metadata={"quadrature_rule": "custom", **rule}), p.values)

    np.testing.assert_allclose((at(0.25 + 1e-9) - at(0.25)) * 2.5e8, at(0.5) - at(0.25), atol=1e-5)


def test_the_cache_is_used_unless_it_is_damaged(p, compiled, tmp_path):
    expected = on_lanes(p.residual, p.values)
    (file,) = tmp_path.glob("*/*")
    whole = file.read_bytes()
    for count, content in enumerate((whole, whole[:-100], b"", whole[:-1] + b"?"), start=1):
        file.write_bytes(content)
        form_kernel._loaded.clear()
        np.testing.assert_array_equal(on_lanes(p.residual, p.values), expected)
        assert len(compiled) == count and file.read_bytes() == whole


def test_a_cache_that_cannot_be_written_is_done_without(p, compiled, tmp_path):
    (tmp_path / "integrals").touch()
    assert on_lanes(p.residual, p.values).any()


FAULTS = {
    "each vertex": lambda p: p.u * ufl.dP,
    "orientation": lambda p: function_on(p.mesh, ("N1curl", 2), p.rng)[0] * dx,
    "more than one mesh": lambda p: p.u * Problem().u * dx(p.mesh),
    "BesselK": lambda p: ufl.bessel_K(1, p.u) * dx,
    "not whole": lambda p: ufl.bessel_J(0.5, p.u) * dx,
    "CellAvg": lambda p: ufl.cell_avg(p.u) * dx,
    "ComplexValue": lambda p: 1j * p.u * dx,
    "Circumradius": lambda p: ufl.Circumradius(p.mesh) * dx,
    "without values": lambda p: ufl.Coefficient(p.u.function_space) * dx,
    "float32": lambda p: dolfinx.fem.Constant(p.mesh, np.float32(1)) * dx,
}


@pytest.mark.parametrize("words", FAULTS)
def test_what_lanes_cannot_do_is_named(words, compiled):
    form = FAULTS[words](Problem("quadrilateral"))
    assert words in fault_on_lanes(form)
    with pytest.raises(ValueError, match=words):
        LaneForm(form, [])
    assert not compiled


def test_coupling_joins_the_dofs_of_each_cell(p):
    vector = basix.ufl.element("P", "triangle", 2, shape=(2,))
    for element in (vector, basix.ufl.mixed_element([vector, p.u.ufl_element()])):
        space = dolfinx.fem.functionspace(p.mesh, element)
        expected, size = np.zeros((dof_count(space),) * 2), space.dofmap.bs
        for cell in range(12):
            dofs = [size * block + k for block in space.dofmap.cell_dofs(cell) for k in range(size)]
            expected[np.ix_(dofs, dofs)] = 1
        np.testing.assert_array_equal(coupling(space).toarray(), expected)
