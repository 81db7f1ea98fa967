"""Outputs, and their gradients by the discrete adjoint.

At each step, from the last, solve Aᵀλ = -∂f/∂u on the free dofs. The derivative of f + λ·residual by an input
is then that step's share of the gradient. Its derivative by the previous state joins ∂f/∂u of the step
before.
"""

from functools import partial
from typing import Any

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.samples import spans
from pdebench.pde.backends.backend import Values
from pdebench.pde.statement.problem import Statement
from pdebench.pde.stepping.compiled_forms import CompiledForms
from pdebench.pde.stepping.trajectory import KEPT_BYTES, Trajectory, kept_states
from pdebench.pde.stepping.vector_kernels import add_weighted_rows, rows_times, step_back

#: A steady problem gains nothing from more adjoints at once, and they would leave the cache.
_STEADY_ADJOINTS = 8


def _adjoint_bytes(statement: Statement, lanes: int) -> int:
    fields = sum(function.x.array.size for function in statement.inputs.columns)
    return 8 * lanes * (3 * statement.unknowns.size + fields)


def adjoints_together(statement: Statement, lanes: int) -> int:
    """In time, as many as fit, since each further lot may solve every step again."""
    most = min(len(statement.outputs.names), max(1, 2 * KEPT_BYTES // _adjoint_bytes(statement, lanes)))
    return min(most, _STEADY_ADJOINTS) if statement.timeline.steps == 1 else most


def vector_bytes(statement: Statement, lanes: int) -> float:
    """What one thread needs, besides its matrix."""
    state = 8 * lanes * statement.unknowns.size
    adjoints = (adjoints_together(statement, lanes) + 2) * _adjoint_bytes(statement, lanes)
    return adjoints + state * (2 * sum(kept_states(statement.timeline.steps, state)) + 12)


class Adjoint:
    """One thread's outputs and adjoints, on its trajectory. Calls are collective."""

    def __init__(self, forms: CompiledForms, companions: int = 0) -> None:
        self._forms, self._statement, self._zeros = forms, forms.statement, forms.backend.zeros
        self.trajectory, self._weights = Trajectory(forms, companions), forms.statement.outputs.weights
        dofs, functions = self._statement.unknowns.size, self._statement.inputs.columns
        self.lanes = forms.backend.lanes
        #: How many adjoints are solved together
        self.together = adjoints_together(self._statement, self.lanes)
        self._vectors = self._zeros(3, self.together, dofs)
        self._sensitivities = [
            {each: self._zeros(each.x.array.size) for each in functions} for _ in range(self.together)
        ]
        self._scratch, self._unbalanced = self._zeros(2, dofs)
        self._unweighted: dict[Any, Floats] = {}

    def _measured(self, step: int) -> tuple[Integers, Floats]:
        """The outputs that count this step, and their (outputs, 1) weights."""
        span = slice(*self._weights.indptr[step : step + 2])
        return self._weights.indices[span], self._weights.data[span, None]

    def solve(self, physical: Floats) -> Floats:
        """Solve at (lanes, m) inputs. Returns the additive (q, lanes) outputs."""
        f = np.zeros((self._weights.shape[1], len(physical)))
        for step in self.trajectory.forward(physical):
            self._measure(step, f)
        return f

    def jacobian(self, physical: Floats, f: Floats) -> Floats:
        """Solve, and add the outputs to `f`. Returns each one's additive gradient, (q, lanes, m)."""
        gradients = np.empty((*f.shape, physical.shape[1]))
        for first, stop in spans(len(f), self.together):
            r = np.eye(stop - first, len(f), first)[:, :, None].repeat(self.lanes, axis=2)
            gradients[first:stop] = self.gradients(r) if first else self.solve_with_gradients(physical, r, f)
        return gradients

    def solve_with_gradients(self, physical: Floats, r: Floats, f: Floats | None) -> Floats:
        """`solve` and then `gradients`. The outputs are added to `f`, if it is given."""
        for step in self.trajectory.forward(physical):
            self._measure(step, f)
        return self.gradients(r)

    def _measure(self, step: int, f: Floats | None) -> None:
        (outputs, weights), values = self._measured(step), self.trajectory.values
        if f is not None and len(outputs):
            quantities = rows_times(self._forms.rows, outputs, values[self._statement.u])
            for k, integral in self._integrals(outputs):
                integral.add_value(quantities[k : k + 1], values)
            f[outputs] += weights * quantities

    def _integrals(self, outputs: Integers) -> list[tuple[int, Any]]:
        if not (integrals := self._forms.integrals):
            return []
        return [(k, integrals[j]) for k, j in enumerate(outputs.tolist()) if j in integrals]

    def gradients(self, r: Floats, last_adjoint: Floats | None = None) -> Floats:
        """For weights r (count, q, lanes), the additive (count, lanes, m) gradients of Σ r_j f_j.

        They are by the inputs in physical units. `last_adjoint` (dofs, lanes) gets -λ of the last step.
        """
        statement, linear, count = self._statement, self.trajectory.linear, len(r)
        loads, earlier, multipliers = self._vectors[:, :count]
        sensitivities, in_time = self._cleared_sensitivities(count), statement.timeline.end is not None
        loads.fill(0.0)
        for step in self.trajectory.backward():
            if in_time:
                earlier.fill(0.0)
            targets = [{statement.previous: earlier[k], **sensitivities[k]} for k in range(count)]
            for k in range(count):
                self._add_outputs(step, r[k], {statement.u: loads[k], **targets[k]})
            linear.solve(loads, multipliers, linear.all, transposed=True)
            np.negative(multipliers, out=multipliers)
            for k in range(count):
                self._refine(loads[k], multipliers[k])
                self._add_residual(multipliers[k], targets[k])
                if (dirichlet := self._forms.dirichlet).are_random:
                    self._set_unbalanced(loads[k], multipliers[k], self._unbalanced)
                    dirichlet.pull(self._unbalanced, self.trajectory.values, self._scratch, sensitivities[k])
            if last_adjoint is not None and step == statement.timeline.steps:
                np.negative(multipliers[0], out=last_adjoint)
            loads, earlier = earlier, loads
        return self._by_inputs(loads, sensitivities)

    def _cleared_sensitivities(self, count: int) -> list[dict[Any, Floats]]:
        for own in self._sensitivities[:count]:
            for array in own.values():
                array.fill(0.0)
        return self._sensitivities[:count]

    def _by_inputs(self, loads: Floats, sensitivities: list[dict[Any, Floats]]) -> Floats:
        """The gradients, given the derivatives by the initial state and by the inputs' Functions."""
        statement, initial = self._statement, self._forms.initial
        gradients = np.empty((len(loads), loads.shape[2], len(statement.inputs.inputs)))
        for load, own, gradient in zip(loads, sensitivities, gradients, strict=True):
            if statement.timeline.end is not None and initial.are_random:
                initial.pull(load, self.trajectory.values, self._scratch, own)
            statement.inputs.pull(own, gradient)
        return gradients

    def _add_outputs(self, step: int, r: Floats, targets: Values) -> None:
        """Add the derivatives of this step's share of Σ r_j f_j, by each Function of `targets`."""
        outputs, weights = self._measured(step)
        if not len(outputs):
            return
        weights = weights * r[outputs]
        outputs, weights = outputs[counted := weights.any(axis=1)], weights[counted]
        add_weighted_rows(self._forms.rows, outputs, weights, targets[self._statement.u])
        for k, integral in self._integrals(outputs):
            for function in integral.functions.intersection(targets):
                if function not in self._unweighted:
                    self._unweighted[function] = self._zeros(len(targets[function]))
                (unweighted := self._unweighted[function]).fill(0.0)
                integral.add_derivative(function, unweighted, self.trajectory.values)
                step_back(targets[function], unweighted, -weights[k], targets[function])

    def _refine(self, load: Floats, multiplier: Floats) -> None:
        self.trajectory.linear.refine(
            multiplier, partial(self._set_unbalanced, load, multiplier), transposed=True
        )

    def _set_unbalanced(self, load: Floats, multiplier: Floats, out: Floats) -> None:
        """∂f/∂u + Aᵀλ: an error at the free dofs, and the derivative by u at the fixed ones."""
        np.copyto(out, load)
        self._add_residual(multiplier, {self._statement.u: out})

    def _add_residual(self, multiplier: Floats, targets: Values) -> None:
        """Add the derivatives of λ·residual, by each Function of `targets`."""
        values = {**self.trajectory.values, self._forms.multiplier: multiplier}
        for function, target in targets.items():
            self._forms.residual.add_derivative(function, target, values)
