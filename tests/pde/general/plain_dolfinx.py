"""The same problems solved the long way, with DOLFINx's assembly and SciPy's LU, and none of pdebench's."""

from types import SimpleNamespace

import basix.ufl
import numpy as np
import ufl
from dolfinx import fem, geometry, mesh
from mpi4py import MPI
from scipy.sparse.linalg import spsolve

import pdebench as pb

SIDES = {"left": (0, 0), "right": (0, 1), "bottom": (1, 0), "top": (1, 1)}
CELLS = {"": "triangle", "quad": "quadrilateral", "cube": "tetrahedron", "hex": "hexahedron"}
FIELD = {"length": 0.4, "variance": 0.5, "terms": 4}
#: A field and a scalar. Of x, only the last column is not in physical units.
INPUTS = {"log_k": pb.RandomField(**FIELD), "s": [1, 3]}


class Plain:
    def __init__(self, name, element, x):
        kind, _, size = str(name).rpartition(":")
        d = 3 if kind in ("cube", "hex") else 2
        create = mesh.create_unit_square if d == 2 else mesh.create_unit_cube
        self.mesh = domain = create(MPI.COMM_SELF, *[int(size)] * d, mesh.CellType[CELLS[kind]])
        if isinstance(element, list):
            parts = [
                basix.ufl.element(family, CELLS[kind], degree, shape=shape[0] if shape else None)
                for family, degree, *shape in element
            ]
            element = basix.ufl.mixed_element(parts)
        self.space = fem.functionspace(domain, element)
        self.u, self.previous = fem.Function(self.space), fem.Function(self.space)
        log_k = fem.Function(fem.functionspace(domain, ("DG", 0)))
        modes = pb.Diffusion(2 if d == 2 else "cube:2", **FIELD).field.modes
        log_k.x.array[:] = modes(log_k.function_space.tabulate_dof_coordinates()[:, :d]) @ x[:-1]
        self.facets = {
            side: mesh.locate_entities_boundary(domain, d - 1, lambda s, a=axis, b=level: np.isclose(s[a], b))
            for side, (axis, level) in SIDES.items()
        }
        every = np.concatenate(list(self.facets.values()))
        numbers = np.repeat(np.arange(4, dtype=np.int32), [len(each) for each in self.facets.values()])
        tags = mesh.meshtags(domain, d - 1, np.sort(every), numbers[np.argsort(every)])
        ds = ufl.Measure("ds", domain, subdomain_data=tags)
        self.w = SimpleNamespace(
            log_k=log_k,
            s=fem.Constant(domain, 2 + x[-1]),
            x=ufl.SpatialCoordinate(domain),
            n=ufl.FacetNormal(domain),
            mesh=domain,
            dx=ufl.Measure("dx", domain),
            dS=ufl.Measure("dS", domain),
            ds=lambda side, **rule: ds(list(SIDES).index(side), **rule),
            previous=self.previous,
            t=fem.Constant(domain, 0.0),
            dt=fem.Constant(domain, 0.0),
        )
        self.fixed = np.zeros(self.u.x.array.size, bool)

    def fix(self, side, value, *path):
        """`path` picks a scalar subspace, and `value` is a function of the position."""
        sub = self.space
        for index in path:
            sub = sub.sub(index)
        own = sub.collapse()[0] if path else sub
        (values := fem.Function(own)).interpolate(lambda s: value(s) + 0 * s[0])
        dofs, own_dofs = fem.locate_dofs_topological(
            (sub, own), self.mesh.topology.dim - 1, self.facets[side]
        )
        self.u.x.array[dofs], self.fixed[dofs] = values.x.array[own_dofs], True

    def solve(self, residual):
        form = residual(self.u, ufl.TestFunction(self.space), self.w)
        vector, matrix, free = fem.form(form), fem.form(ufl.derivative(form, self.u)), ~self.fixed
        for _ in range(30):
            jacobian = fem.assemble_matrix(matrix).to_scipy().tocsr()[free][:, free]
            step = spsolve(jacobian, fem.assemble_vector(vector).array[free])
            self.u.x.array[free] -= step
            if np.abs(step).max() < 1e-12:
                return
        raise AssertionError("plain Newton did not converge")

    def integral(self, output):
        return fem.assemble_scalar(fem.form(output(self.u, self.w)))

    def at(self, point):
        point = np.pad(point, (0, 3 - len(point)))[None]
        near = geometry.compute_collisions_points(geometry.bb_tree(self.mesh, self.mesh.topology.dim), point)
        cell = geometry.compute_colliding_cells(self.mesh, near, point).array[:1]
        is_mixed = self.space.ufl_element().is_mixed
        parts = [part.collapse() for part in self.u.split()] if is_mixed else [self.u]
        return np.concatenate([np.ravel(part.eval(point, cell)) for part in parts])


def points(model, count, seed=0):
    return np.random.default_rng(seed).uniform(-0.9, 0.9, (count, len(model.inputs)))


def stiffness(u, v):
    return ufl.inner(ufl.grad(u), ufl.grad(v))
