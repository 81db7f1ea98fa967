"""A pb.PDE's problem in plain DOLFINx. Only the mesh, the modes and the inputs' scales come from pdebench."""

import importlib
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import basix.ufl
import numpy as np
import ufl
from dolfinx import fem, geometry, mesh
from mpi4py import MPI
from scipy import sparse

import pdebench as pb
from pdebench.fields.build import build_field
from pdebench.mesh.domain import SIDES
from pdebench.mesh.domains import open_domain


def example_arguments(name: str) -> dict[str, Any]:
    """What examples/NAME.py gives to pb.PDE."""
    model = importlib.import_module(f"examples.{name}").model
    given = {key: value for key, value in vars(model._equation).items() if key != "timeline"}
    return given | model.settings.model_dump(include={"mesh", "steps", "end"})


def typical_points(model: pb.Model, count: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    draws = {"normal": rng.standard_normal, "uniform": lambda count: rng.uniform(-1, 1, count)}
    return np.column_stack([draws[each.distribution](count) for each in model.inputs])


class PlainProblem:
    """From pb.PDE's arguments: on the unit square or cube, with RandomFields and then any uniform scalars."""

    def __init__(self, arguments: dict[str, Any]) -> None:
        self.given = given = SimpleNamespace(**arguments)
        self.domain = open_domain(given.mesh).build(MPI.COMM_SELF)
        self.dimension, cell = self.domain.topology.dim, self.domain.basix_cell()
        parts = given.element if isinstance(given.element, list) else [given.element]
        elements = [basix.ufl.element(part[0], cell, part[1], shape=(*part, None)[2]) for part in parts]
        element = basix.ufl.mixed_element(elements) if len(elements) > 1 else elements[0]
        self.space, self.steps = fem.functionspace(self.domain, element), given.steps or 1
        self._facets = {
            name: mesh.locate_entities_boundary(
                self.domain, self.dimension - 1, lambda s, k=k, at=at: np.isclose(s[k], at)
            )
            for name, (k, at) in list(SIDES.items())[: 2 * self.dimension]
        }
        #: (dofs,) the Dirichlet values, and NaN where u is free
        self.boundary_values = np.full(fem.Function(self.space).x.array.size, np.nan)
        for name, value in given.dirichlet.items():
            self._fix(self.space, self._facets[name], value)
        self._place_inputs(max(part[1] for part in parts))

    def _fix(self, space: fem.FunctionSpace, facets: np.ndarray, value: Any) -> None:
        if isinstance(value, tuple):
            for k, each in enumerate(value):
                self._fix(space.sub(k), facets, each)
        elif value is not None:
            alone = space.collapse()[0] if space.component() else space
            dofs, own = fem.locate_dofs_topological((space, alone), self.dimension - 1, facets)
            nodes = alone.tabulate_dof_coordinates()[own].T
            self.boundary_values[dofs] = value(nodes) if callable(value) else value

    def _place_inputs(self, degree: int) -> None:
        self.fields = {
            name: own for name, own in self.given.inputs.items() if isinstance(own, pb.RandomField)
        }
        scalars = {name: own for name, own in self.given.inputs.items() if name not in self.fields}
        self.scalar_names = list(scalars)
        ranges = np.array([(each.a, each.b) for each in (pb.Inputs(scalars) if scalars else ())])
        self._centres, self.reaches = (ranges.reshape(-1, 2) @ [[0.5, -0.5], [0.5, 0.5]]).T
        # A field lies at the centroids, or beside quadratic elements at the points of a rule.
        self._rule = {"degree": 4 if self.dimension == 2 else 2} if degree == 2 else {}
        cell = self.domain.basix_cell()
        element = basix.ufl.quadrature_element(cell, **self._rule) if self._rule else ("DG", 0)
        self.field_space = fem.functionspace(self.domain, element)
        places = self.field_space.tabulate_dof_coordinates()[:, : self.dimension]
        box = np.zeros(self.dimension), np.ones(self.dimension)
        self.modes = [build_field(field.settings, *box).modes(places) for field in self.fields.values()]

    def physical(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (n, fields, places) values of the fields, and the (n, scalars) values of the scalars."""
        *terms, scalars = np.hsplit(x, np.cumsum([modes.shape[1] for modes in self.modes]))
        fields = np.empty((len(x), len(terms), len(self.modes[0])))
        for k, field in enumerate(self.fields.values()):
            np.matmul(terms[k], self.modes[k].T, out=fields[:, k])
            fields[:, k] += field.settings.mean
        return fields, self._centres + self.reaches * scalars

    def gradients(self, by_fields: np.ndarray, by_scalars: np.ndarray) -> np.ndarray:
        """The chain rule through `physical`."""
        by_terms = [by_fields[:, k] @ modes for k, modes in enumerate(self.modes)]
        return np.hstack([*by_terms, by_scalars * self.reaches])

    def forms(
        self, u: Any, previous: Any, fields: list[Any], scalars: list[Any]
    ) -> tuple[ufl.Form, Callable]:
        """The residual, and a function that makes the first output's form from a solution."""
        numbers = {name: k + 1 for k, name in enumerate(self._facets)}
        facets = np.concatenate(list(self._facets.values()))
        marks = np.repeat(list(numbers.values()), [len(own) for own in self._facets.values()])
        order = np.argsort(facets)
        tags = mesh.meshtags(self.domain, self.dimension - 1, facets[order], marks[order].astype(np.int32))
        ds = ufl.Measure("ds", self.domain, subdomain_data=tags)
        w = SimpleNamespace(
            **dict(zip([*self.fields, *self.scalar_names], [*fields, *scalars], strict=True)),
            x=ufl.SpatialCoordinate(self.domain),
            n=ufl.FacetNormal(self.domain),
            mesh=self.domain,
            dx=ufl.Measure("dx", self.domain)(**self._rule),
            ds=lambda name: ds(numbers[name]),
            dS=ufl.Measure("dS", self.domain),
            previous=previous,
            dt=(self.given.end or 0) / self.steps,
        )
        output = next(iter(self.given.outputs.values()))
        return self.given.residual(u, ufl.TestFunction(self.space), w), lambda solution: output(solution, w)

    def rigid_modes(self, dofs: np.ndarray) -> np.ndarray | None:
        """(6, dofs) if u is a displacement in 3D."""
        if self.space.dofmap.bs != 3:
            return None
        places, shifts = self.space.tabulate_dof_coordinates()[dofs // 3], np.eye(3)[dofs % 3]
        return np.hstack([shifts, np.cross(places, shifts)]).T

    def rows_at_points(self) -> sparse.csr_array | None:
        """If the first output is a list of points, the (points, dofs) rows that give a scalar u there."""
        if callable(given := next(iter(self.given.outputs.values()))):
            return None
        points, nodes = np.pad(given, ((0, 0), (0, 3 - self.dimension))), self.domain.geometry
        near = geometry.compute_collisions_points(geometry.bb_tree(self.domain, self.dimension), points)
        inside = geometry.compute_colliding_cells(self.domain, near, points)
        rows = sparse.lil_array((len(points), len(self.boundary_values)))
        for k, cell in enumerate(inside.array[inside.offsets[:-1]]):
            corners = nodes.x[nodes.dofmaps[0][cell], : self.dimension]
            reference = nodes.cmaps[0].pull_back(points[k : k + 1, : self.dimension], corners)
            rows[k, self.space.dofmap.list[cell]] = self.space.element.basix_element.tabulate(
                0, reference
            ).ravel()
        return rows.tocsr()
