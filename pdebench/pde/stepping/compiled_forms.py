"""A statement's forms and their derivatives, each compiled when it is first needed."""

import copy
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import dolfinx
import numpy as np
import ufl

from pdebench.core.arrays import Floats
from pdebench.pde.assembly.dof_maps import coupling
from pdebench.pde.assembly.form_kernel import USING_UFL
from pdebench.pde.backends.backend import Assembler, Backend, Values
from pdebench.pde.statement.checked_forms import derivative
from pdebench.pde.statement.nodal_values import NodalValues
from pdebench.pde.statement.problem import Statement
from pdebench.pde.stepping.vector_kernels import set_rows


class Differentiable:
    """A form that is a number, or a vector, whose product with `multiplier` is then differentiated."""

    def __init__(self, form: Any, compile_form: Callable[[Any], Assembler], multiplier: Any = None) -> None:
        self._form, self._compile, self._multiplier = form, compile_form, multiplier
        self._assemblers: dict[Any, Assembler | None] = {}
        self.functions = frozenset(form.coefficients())

    def add_value(self, out: Floats, values: Values) -> None:
        if assemble := self._assembler(None):
            assemble(out, values)

    def add_derivative(self, function: Any, out: Floats, values: Values) -> None:
        if function in self.functions and (assemble := self._assembler(function)):
            assemble(out, values)

    def _assembler(self, function: Any) -> Assembler | None:
        if function not in self._assemblers:
            with USING_UFL:
                if function not in self._assemblers:
                    form = self._form if function is None else derivative(self._number(), function)
                    self._assemblers[function] = None if form.empty() else self._compile(form)
        return self._assemblers[function]

    def _number(self) -> Any:
        return ufl.replace(self._form, dict.fromkeys(self._form.arguments(), self._multiplier))


def _repeats(statement: Statement) -> bool:
    if statement.timeline.steps == 1 or not statement.is_linear or statement.carry is None:
        return False
    forms = (statement.residual, *(formula.form for formula in statement.dirichlet.values.formulas))
    return not any(statement.time in form.coefficients() for form in forms)


class Guide(NamedTuple):
    """The same problem on a coarser mesh, whose solution is where Newton's method starts."""

    forms: "CompiledForms"
    #: (dofs, its dofs) sparse
    interpolation: Any


class CompiledForms:
    """Shared by all threads. Making this is collective."""

    def __init__(self, statement: Statement, backend: Backend, guide: Guide | None = None) -> None:
        self.statement, self.backend, self.guide = statement, backend, guide
        #: Takes the place of v in every derivative
        self.multiplier = dolfinx.fem.Function(statement.unknowns.space, name="multiplier")
        self._varying = [*statement.varying, self.multiplier]
        self._variations: dict[Any, tuple[Any, Differentiable]] = {}
        self.residual = self.differentiable(statement.residual)
        self.dirichlet, self.initial = (
            CompiledValues(self, values) for values in (statement.dirichlet.values, statement.initial)
        )
        #: If only `previous` changes a linear problem's load between steps, its share of the residual
        self.carried = self._applied(statement.carry, statement.previous) if _repeats(statement) else None
        #: The outputs that are a fixed row times u, and by their numbers the others
        self.rows, others = statement.outputs.linear_rows(statement.varying, self._vector)
        quantities = statement.outputs.each
        shared = {id(quantities[j]): self.differentiable(quantities[j].form) for j in others}
        self.integrals = {j: shared[id(quantities[j])] for j in others}

    def on_one_lane(self) -> "CompiledForms":
        other = copy.copy(self)
        other.backend = self.backend.on_one_lane()
        other.guide = self.guide and self.guide._replace(forms=self.guide.forms.on_one_lane())
        return other

    def new_values(self) -> dict[Any, Floats]:
        """Room for the inputs and the time."""
        functions = (self.statement.time, *self.statement.inputs.columns)
        return {function: self.backend.zeros(function.x.array.size) for function in functions}

    def begin(self, physical: Floats, values: Values, start: Floats, scratch: Floats) -> None:
        """Set `values` from (lanes, m) inputs at the time 0, and `start` to the initial u."""
        self.statement.inputs.fill(physical, values)
        values[self.statement.time].fill(0.0)
        self.initial.put(start, values, scratch)

    def set_residual(self, u: Floats, values: Values, out: Floats) -> None:
        out.fill(0.0)
        self.residual.add_value(out, {**values, self.statement.u: u})

    def add_variation(self, function: Any, direction: Floats, out: Floats, values: Values) -> None:
        """Add the residual's derivative by a Function, in a direction that is shaped as its values are."""
        if function not in self._variations:
            with USING_UFL:
                self._varying.append(symbol := dolfinx.fem.Function(function.function_space))
                matrix = derivative(self.statement.residual, function)
                self._variations.setdefault(function, (symbol, self._applied(matrix, symbol)))
        symbol, form = self._variations[function]
        form.add_value(out, {**values, symbol: direction})

    @cached_property
    def neighbours(self) -> Any:
        """(dofs, dofs) sparse: 1 where two dofs of one component share a cell."""
        unknowns = self.statement.unknowns
        pairs, component_of = coupling(unknowns.space), unknowns.component_of
        pairs.data *= component_of[pairs.indices] == component_of.repeat(np.diff(pairs.indptr))
        pairs.eliminate_zeros()
        return pairs

    def _applied(self, matrix: Any, function: Any) -> Differentiable:
        return self.differentiable(ufl.replace(matrix, dict.fromkeys(matrix.arguments()[1:], function)))

    def differentiable(self, form: Any) -> Differentiable:
        return Differentiable(form, lambda each: self.backend.assembler(each, self._varying), self.multiplier)

    def _vector(self, form: Any) -> Floats:
        vector = self.backend.zeros(self.statement.unknowns.size)
        self.differentiable(form).add_value(vector, {})
        return vector[:, 0].copy()


class CompiledValues:
    """Sets nodal values, and carries sensitivities back from them to the inputs."""

    def __init__(self, forms: CompiledForms, values: NodalValues) -> None:
        self._unknowns, self._multiplier = forms.statement.unknowns, forms.multiplier
        self._formulas = [
            (forms.differentiable(form), dofs, weights) for form, dofs, weights in values.formulas
        ]
        self._places = np.flatnonzero(values.constant).astype(np.int32)
        self._constants = values.constant[self._places]
        self.given = np.flatnonzero(values.given)
        inputs = forms.statement.inputs.columns
        self.are_random = any(not form.functions.isdisjoint(inputs) for form, _, _ in self._formulas)

    def put(self, u: Floats, values: Values, scratch: Floats) -> None:
        """Set u to the given values, and to 0 elsewhere."""
        set_rows(u, self._places, self._constants)
        for form, dofs, weights in self._formulas:
            scratch.fill(0.0)
            form.add_value(scratch, values)
            u[dofs] = weights * self._unknowns.summed(scratch)[dofs]

    def pull(self, load: Floats, values: Values, scratch: Floats, sensitivities: Values) -> None:
        """`load` is the additive derivative of an output by u."""
        load, values = self._unknowns.summed(load), {**values, self._multiplier: scratch}
        for form, dofs, weights in self._formulas:
            scratch.fill(0.0)
            scratch[dofs] = weights * load[dofs]
            for function, sensitivity in sensitivities.items():
                form.add_derivative(function, sensitivity, values)
