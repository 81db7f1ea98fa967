"""A problem as checked forms on a mesh."""

from functools import cached_property
from typing import Any

import dolfinx
import numpy as np
import ufl

from pdebench.core.errors import InputError
from pdebench.core.outputs import checked_output_names
from pdebench.core.wording import option
from pdebench.mesh.domain import Domain
from pdebench.parallel.resources import require_memory
from pdebench.pde.runtime import require_communicators
from pdebench.pde.solution_mesh import SolutionMesh
from pdebench.pde.statement.checked_forms import FormChecker, derivative, switches_on
from pdebench.pde.statement.dirichlet import Dirichlet
from pdebench.pde.statement.equation_parts import Equation
from pdebench.pde.statement.measures import MEASURES, MeshGroups, PointMeasure
from pdebench.pde.statement.namespace import TOO_DEEP, Namespace, call_user, refuse_value
from pdebench.pde.statement.nodal_values import NodalValues
from pdebench.pde.statement.placed_inputs import PlacedInputs, read_inputs, real_function
from pdebench.pde.statement.quantities import Context, Quantities
from pdebench.pde.statement.unknowns import Unknowns, read_element


def building_bytes(domain: Domain, element: Any) -> float:
    """Peak memory while a problem is set up, before any factor: the mesh, and each cell's matrix."""
    return float(min(domain.cell_count, 10**30)) * (600 + 60 * element.dim**2)


class Statement:
    """Forms that hold `u`, the Functions of `inputs`, and in time `previous` and `time`.

    Those Functions are only symbols: engines keep the values. Making a statement is collective on `comm`.
    """

    def __init__(
        self, equation: Equation, domain: Domain, comm: Any, ghosts: bool = False, mesh: Any = None
    ) -> None:
        """`mesh` is the domain's, if it is built already."""
        self.equation, self.domain, self.timeline, self.comm = equation, domain, equation.timeline, comm
        element, inputs = read_element(equation.element, domain.cell_type), read_inputs(equation.inputs)
        require_communicators()
        require_memory(
            building_bytes(domain, element) / comm.size,
            f"a mesh of {domain.cell_count:,} cells",
            f"use a coarser mesh, or share it with {option('ranks_per_sample')}",
        )
        self.mesh = mesh or domain.build(comm, ghosts)
        self.unknowns, self.groups = Unknowns(self.mesh, element), MeshGroups(domain, self.mesh)
        self.inputs = PlacedInputs(inputs, domain, self.mesh, self.unknowns.degree)
        self.u = dolfinx.fem.Function(self.unknowns.space, name="u")
        self.previous = dolfinx.fem.Function(self.unknowns.space, name="previous")
        self.time = real_function(self.mesh)
        #: Every Function whose values differ between samples or steps
        self.varying = [self.u, self.previous, self.time, *self.inputs.columns]

        for function in self.varying:
            function.evaluate = refuse_value
        read: set[str] = set()
        w, checker = self._namespace(read), FormChecker(self.groups, self.inputs, self.varying)
        test = ufl.TestFunction(self.unknowns.space)
        given = call_user(equation.residual, "the residual", self.u, test, w)
        self.residual = checker.checked(given, "the residual", test)
        if self.residual.empty() or self.jacobian.empty():
            raise InputError("the residual does not depend on u, so the problem is singular")
        if self.timeline.end is not None and self.previous not in self.residual.coefficients():
            raise InputError("the problem has steps, but its residual does not use w.previous")

        fixed, self.initial = (NodalValues(self.unknowns, self.groups, checker, w) for _ in range(2))
        self.dirichlet = Dirichlet(equation.dirichlet, fixed, self.unknowns, self.groups)
        self.initial.assign(np.arange(self.unknowns.size), equation.initial, "initial", everywhere=True)
        if any(self.previous in formula.form.coefficients() for formula in self.formulas):
            raise InputError("Dirichlet and initial values cannot use w.previous")
        context = Context(self.u, w, self.residual, self.unknowns, self.groups, checker, self.dirichlet)
        self.outputs = Quantities(equation.outputs, context, self.timeline)
        checked_output_names(self.outputs.names, self.inputs.inputs.names, "outputs")
        for name, field in self.inputs.fields.items():
            if name in read and not any(field.function in form.coefficients() for form in self.forms):
                raise InputError(
                    f"input {name!r} drops out of every form; a field that is constant on each cell has no "
                    "derivatives, so use its values"
                )

    def _namespace(self, read: set[str]) -> Namespace:
        mesh, groups = self.mesh, self.groups
        provided = {"x": ufl.SpatialCoordinate(mesh), "n": ufl.FacetNormal(mesh), "mesh": mesh}
        provided |= {name: groups.measure(kind) for kind, name in MEASURES.items()}
        provided["at"] = lambda points, weights=1.0: PointMeasure(groups, points, weights)
        if self.timeline.end is not None:
            dt = dolfinx.fem.Constant(mesh, self.timeline.time(1))
            provided |= {"previous": self.previous, "t": self.time, "dt": dt}
        return Namespace(self.inputs.symbols, provided, read)

    @cached_property
    def jacobian(self) -> Any:
        return derivative(self.residual, self.u)

    @cached_property
    def is_linear(self) -> bool:
        return self.u not in {*self.jacobian.coefficients(), *switches_on(self.residual)}

    @property
    def has_switches(self) -> bool:
        """Whether a form has a condition that differs between samples."""
        random = {self.u, self.previous, *self.inputs.columns}
        return any(switches_on(form) & random for form in self.forms)

    @cached_property
    def has_constant_matrix(self) -> bool:
        """Whether one factor serves every iteration and every step of a sample."""
        return {self.u, self.previous, self.time}.isdisjoint(self.jacobian.coefficients())

    @cached_property
    def carry(self) -> Any:
        """The derivative by `previous`, if the residual is linear in that with a constant matrix; or None."""
        form = derivative(self.residual, self.previous)
        is_constant = {self.u, self.previous, self.time}.isdisjoint(form.coefficients())
        return form if is_constant and self.previous not in switches_on(self.residual) else None

    @cached_property
    def solution_mesh(self) -> SolutionMesh:
        """Collective."""
        return SolutionMesh(self.unknowns)

    @property
    def formulas(self) -> list[Any]:
        return [*self.dirichlet.values.formulas, *self.initial.formulas]

    @cached_property
    def forms(self) -> list[Any]:
        """All that the user stated. The engines' others are derivatives of these."""
        outputs = {id(each): each.form for each in self.outputs.each if each.form is not None}
        return [self.residual, *(formula.form for formula in self.formulas), *outputs.values()]


def state(equation: Equation, domain: Domain, comm: Any) -> Statement:
    """Collective. Ranks hold each other's cells only if an integral needs both sides of a facet."""
    try:
        statement = Statement(equation, domain, comm)
    except RecursionError:
        raise InputError(f"a form is too long: {TOO_DEEP}") from None
    if comm.size > 1 and any(form.integrals_by_type("interior_facet") for form in statement.forms):
        return Statement(equation, domain, comm, ghosts=True)
    return statement
