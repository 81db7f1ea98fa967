"""An example's problem in plain DOLFINx. Only the field's modes and the inputs' scales come from pdebench."""

import importlib
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import basix.ufl
import numpy as np
import ufl
from dolfinx import fem, mesh
from mpi4py import MPI

import pdebench as pb
from pdebench.fields.build import build_field

#: The axis and the level of each side of the unit square
SIDES = {"left": (0, 0), "right": (0, 1), "bottom": (1, 0), "top": (1, 1)}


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
    """From pb.PDE's arguments: on the unit square, with one RandomField and then any uniform scalars."""

    def __init__(self, arguments: dict[str, Any]) -> None:
        self.given = given = SimpleNamespace(**arguments)
        self.domain = mesh.create_unit_square(MPI.COMM_SELF, given.mesh, given.mesh)
        parts = given.element if isinstance(given.element, list) else [given.element]
        elements = [basix.ufl.element(part[0], "triangle", part[1], shape=(*part, None)[2]) for part in parts]
        element = basix.ufl.mixed_element(elements) if len(elements) > 1 else elements[0]
        self.space, self.steps = fem.functionspace(self.domain, element), given.steps or 1
        self._facets = {
            name: mesh.locate_entities_boundary(self.domain, 1, lambda s, k=k, at=at: np.isclose(s[k], at))
            for name, (k, at) in SIDES.items()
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
            dofs, own = fem.locate_dofs_topological((space, alone), 1, facets)
            nodes = alone.tabulate_dof_coordinates()[own].T
            self.boundary_values[dofs] = value(nodes) if callable(value) else value

    def _place_inputs(self, degree: int) -> None:
        (self._field_name, field), *scalars = self.given.inputs.items()
        self.scalar_names = [name for name, _ in scalars]
        ranges = np.array([(each.a, each.b) for each in (pb.Inputs(dict(scalars)) if scalars else ())])
        self._centres, self._reaches = (ranges.reshape(-1, 2) @ [[0.5, -0.5], [0.5, 0.5]]).T
        # The field lies at the centroids, or beside quadratic elements at the points of a rule.
        self._rule = {"degree": 4} if degree == 2 else {}
        element = basix.ufl.quadrature_element("triangle", **self._rule) if self._rule else ("DG", 0)
        self.field_space = fem.functionspace(self.domain, element)
        places = self.field_space.tabulate_dof_coordinates()[:, :2]
        self._modes = build_field(field.settings, np.zeros(2), np.ones(2)).modes(places)
        self._mean = field.settings.mean

    def physical(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (n, places) values of the field, and the (n, scalars) values of the scalars."""
        terms, scalars = np.hsplit(x, [self._modes.shape[1]])
        return terms @ self._modes.T + self._mean, self._centres + self._reaches * scalars

    def gradients(self, by_field: np.ndarray, by_scalars: np.ndarray) -> np.ndarray:
        """The chain rule through `physical`."""
        return np.hstack([by_field @ self._modes, by_scalars * self._reaches])

    def forms(self, u: Any, previous: Any, field: Any, scalars: list[Any]) -> tuple[ufl.Form, Callable]:
        """The residual, and a function that makes the first output's form from a solution."""
        numbers = {name: k + 1 for k, name in enumerate(SIDES)}
        facets = np.concatenate(list(self._facets.values()))
        marks = np.repeat(list(numbers.values()), [len(own) for own in self._facets.values()])
        order = np.argsort(facets)
        tags = mesh.meshtags(self.domain, 1, facets[order], marks[order].astype(np.int32))
        ds = ufl.Measure("ds", self.domain, subdomain_data=tags)
        w = SimpleNamespace(
            **{self._field_name: field},
            **dict(zip(self.scalar_names, scalars, strict=True)),
            x=ufl.SpatialCoordinate(self.domain),
            dx=ufl.Measure("dx", self.domain)(**self._rule),
            ds=lambda name: ds(numbers[name]),
            previous=previous,
            dt=(self.given.end or 0) / self.steps,
        )
        output = next(iter(self.given.outputs.values()))
        return self.given.residual(u, ufl.TestFunction(self.space), w), lambda solution: output(solution, w)
