"""Random forms, and DOLFINx's assembly of them to compare with."""

import basix.ufl
import dolfinx.fem.petsc
import numpy as np
import ufl
from mpi4py import MPI

from pdebench.linalg.compiling import LANES
from pdebench.pde.assembly.dof_maps import dof_count
from pdebench.pde.assembly.lane_form import LaneForm
from pdebench.pde.forms import compile_form

CELLS = ("triangle", "quadrilateral", "tetrahedron", "hexahedron")


def crooked_mesh(cell, rng, size=2):
    """No two cells are alike, and quadrilaterals and hexahedra are not affine."""
    kind = getattr(dolfinx.mesh.CellType, cell)
    if cell in CELLS[:2]:
        mesh = dolfinx.mesh.create_unit_square(MPI.COMM_SELF, size + 1, size, kind)
    else:
        mesh = dolfinx.mesh.create_unit_cube(MPI.COMM_SELF, size, size, 1, kind)
    points = mesh.geometry.x[:, : mesh.geometry.dim]
    points += rng.uniform(-0.1, 0.1, points.shape) / size
    return mesh


def shuffled(mesh, rng):
    """With its nodes numbered at random, and its cells mirrored, so that cells meet in every way."""
    cells, order = mesh.geometry.dofmaps[0], rng.permutation(len(mesh.geometry.x))
    corners = np.arange(cells.shape[1])
    turns = [
        rng.permutation(corners) if mesh.ufl_cell().is_simplex else corners ^ rng.choice(corners)
        for _ in cells
    ]
    cells = np.argsort(order)[np.take_along_axis(cells, np.array(turns), axis=1)]
    element = ufl.Mesh(mesh.ufl_domain().ufl_coordinate_element())
    return dolfinx.mesh.create_mesh(
        MPI.COMM_SELF, cells, element, mesh.geometry.x[order, : mesh.geometry.dim]
    )


def function_on(mesh, element, rng):
    function = dolfinx.fem.Function(dolfinx.fem.functionspace(mesh, element))
    function.x.array[:] = rng.uniform(-1, 1, function.x.array.size)
    return function


def lane_values(functions, rng):
    return {each: rng.uniform(-1, 1, (each.x.array.size, LANES)) for each in functions}


def on_lanes(form, values, lanes=LANES):
    """A matrix comes row by row."""
    sizes = [dof_count(argument.ufl_function_space()) for argument in form.arguments()]
    out = np.zeros((int(np.prod(sizes)), lanes))
    LaneForm(form, values, lambda rows, columns: rows * sizes[1] + columns).add_to(out, values)
    return out


def by_dolfinx(form, values):
    compiled, lanes = compile_form(form), []
    for lane in range(LANES):
        for function, array in values.items():
            function.x.array[:] = array[:, lane]
        if compiled.rank == 2:
            matrix = dolfinx.fem.petsc.assemble_matrix(compiled)
            matrix.assemble()
            lanes.append(matrix.convert("dense").getDenseArray().flatten())
            matrix.destroy()
        elif compiled.rank == 1:
            lanes.append(dolfinx.fem.assemble_vector(compiled).array.copy())
        else:
            lanes.append([dolfinx.fem.assemble_scalar(compiled)])
    return np.transpose(lanes)


def assert_as_dolfinx(form, values):
    found, expected = on_lanes(form, values), by_dolfinx(form, values)
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12 * max(1, np.abs(expected).max()))
    second = {function: array[:, 1:2].copy() for function, array in values.items()}
    assert np.array_equal(on_lanes(form, second, lanes=1), found[:, 1:2])


class FormMaker:
    """Integrands stay of moderate size and slope, so that rounding is not amplified."""

    def __init__(self, cell, seed, highest_degree=2, inside=False):
        """With `inside`, the integrals are over interior facets."""
        self.rng = rng = np.random.default_rng(seed)
        self.cell, self.highest_degree, self.inside = cell, highest_degree, inside
        self.mesh = mesh = shuffled(crooked_mesh(cell, rng), rng) if inside else crooked_mesh(cell, rng)
        self.functions = [function_on(mesh, self.element(), rng) for _ in range(4)]
        self.values = lane_values(self.functions[:3], rng)
        self.constant = dolfinx.fem.Constant(mesh, rng.uniform(-1, 1, (2, 2)))
        dimension = mesh.topology.dim
        mesh.topology.create_connectivity(dimension - 1, dimension)
        facets = dolfinx.mesh.exterior_facet_indices(mesh.topology)
        pairs = dolfinx.fem.compute_integration_domains(
            dolfinx.fem.IntegralType.exterior_facet, mesh.topology, facets
        ).reshape(-1, 2)
        between = np.setdiff1d(np.arange(mesh.topology.index_map(dimension - 1).size_local), facets)
        twins = dolfinx.fem.compute_integration_domains(
            dolfinx.fem.IntegralType.interior_facet, mesh.topology, between.astype(np.int32)
        ).reshape(-1, 4)
        cells = np.arange(mesh.topology.index_map(dimension).size_local, dtype=np.int32)
        self.groups = {
            kind: [(k, rows[rng.random(len(rows)) < share].ravel()) for k, share in enumerate((0.7, 0.5, 0))]
            for kind, rows in (("dx", cells), ("ds", pairs), ("dS", twins))[: 2 + inside]
        }

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def element(self):
        def lagrange(shape=None, symmetry=None):
            degree = int(self.rng.integers(1, self.highest_degree + 1))
            return basix.ufl.element("Lagrange", self.cell, degree, shape=shape, symmetry=symmetry)

        return self.pick(
            lagrange,
            lagrange,
            lambda: lagrange((self.mesh.geometry.dim,)),
            lambda: lagrange((2, 2), self.pick(None, True)),
            lambda: basix.ufl.mixed_element([lagrange((2,)), lagrange()]),
            lambda: basix.ufl.element("DG", self.cell, self.pick(0, 0, 1)),
            lambda: basix.ufl.real_element(self.cell, self.pick((), (3,))),
        )()

    def component(self, tensor):
        tensor = tensor(self.pick("+", "-")) if self.inside else tensor
        return tensor[tuple(int(self.rng.integers(size)) for size in tensor.ufl_shape)]

    def derived(self, function):
        is_constant = function.ufl_element().is_cellwise_constant()
        for _ in range(0 if is_constant else self.pick(0, 0, 0, 1, 1, 1, 2)):
            function = ufl.grad(function) / 8
        return self.component(function)

    def leaf(self, kind):
        if self.rng.random() < 0.7:
            return self.derived(self.pick(*self.functions))
        geometry = [ufl.SpatialCoordinate, ufl.CellDiameter, ufl.MinCellEdgeLength]
        geometry += [ufl.FacetNormal] * (kind != "dx")
        geometry += [ufl.MaxFacetEdgeLength] * (kind != "dx" and self.mesh.topology.dim == 3)
        if self.mesh.ufl_cell().is_simplex:
            geometry += [ufl.Circumradius, ufl.CellVolume] + [ufl.FacetArea] * (kind != "dx")
        return self.component(self.pick(self.constant, *(quantity(self.mesh) for quantity in geometry)))

    def condition(self, x, y):
        first = self.pick(ufl.lt, ufl.le, ufl.gt, ufl.ge, ufl.eq, ufl.ne)(x, y + self.rng.uniform(-0.3, 0.3))
        second = ufl.gt(y, self.rng.uniform(-0.3, 0.3))
        return self.pick(first, ufl.Not(first), ufl.And(first, second), ufl.Or(first, second))

    def expression(self, kind, depth):
        if depth == 0:
            return self.leaf(kind) + self.pick(0, self.rng.uniform(-0.5, 0.5))
        x, y = self.expression(kind, depth - 1), self.expression(kind, int(self.rng.integers(depth)))
        small, positive = x / (1 + x * x), 0.5 + y**2 / (1 + y**2)
        of_any = (ufl.sin, ufl.cos, ufl.tanh, ufl.atan, ufl.erf, abs)
        of_small = (ufl.exp, ufl.exp, ufl.tan, ufl.sinh, ufl.cosh, ufl.asin, ufl.acos)
        return self.pick(
            lambda: x + y,
            lambda: x - self.rng.uniform(-2, 2) * y,
            lambda: x * y,
            lambda: x * y,
            lambda: x / positive,
            lambda: self.pick(*of_any)(x),
            lambda: self.pick(*of_small)(small),
            lambda: self.pick(ufl.ln, ufl.sqrt)(positive),
            lambda: positive ** self.pick(3, -2, 0.5, -1.5, 0.37, small),
            lambda: self.pick(ufl.min_value, ufl.max_value, ufl.atan2)(x, positive - 0.4),
            lambda: self.pick(ufl.bessel_J, ufl.bessel_Y)(self.pick(0, 1, 2), 1 + positive),
            lambda: ufl.sign(x + 0.123) * y,
            lambda: ufl.conditional(self.condition(x, y), x, self.pick(y, 0, 2)),
        )()

    def form(self, rank, integrals=3, depth=3):
        spaces = [dolfinx.fem.functionspace(self.mesh, self.element()) for _ in range(rank)]
        arguments = [ufl.Argument(space, number) for number, space in enumerate(spaces)]
        degree, form = self.pick(1, 2, 3, 5), 0
        for number in range(integrals):
            kind = "dS" if self.inside else self.pick("dx", "dx", "ds")
            # FFCx's C code confuses a one-point rule's values with those of another rule in the same domain.
            metadata = {"quadrature_degree": degree + (degree > 1) * self.pick(0, 0, 2)}
            measure = ufl.Measure(kind, self.mesh, subdomain_data=self.groups[kind], metadata=metadata)
            integrand = self.expression(kind, int(self.rng.integers(depth + 1)))
            for argument in arguments:
                plain = self.component(argument) * (number == 0)
                integrand *= plain + self.derived(argument) + self.leaf(kind) * self.derived(argument)
            form += integrand * self.pick(measure, measure, measure(0), measure((0, 1)), measure((1, 2)))
        return form
