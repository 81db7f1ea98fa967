"""Outputs, and their gradients by the discrete adjoint.

At each step, from the last, solve Aᵀλ = -∂f/∂u on the free dofs. The derivative of f + λ·residual by an input
is then that step's share of the gradient. Its derivative by the previous state joins ∂f/∂u of the step
before.
"""

from typing import Any

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.pde.backends.backend import Values
from pdebench.pde.statement.problem import Statement
from pdebench.pde.stepping.compiled_forms import CompiledForms
from pdebench.pde.stepping.trajectory import KEPT_BYTES, Trajectory, kept_states
from pdebench.pde.stepping.vector_kernels import add_weighted_rows, rows_times, step_back

#: A steady problem gains nothing from more adjoints at once, and they would leave the cache.
_STEADY_ADJOINTS = 8


def _adjoint_bytes(statement: Statement, lanes: int) -> int:
    return (
        8
        * lanes
        * (3 * statement.unknowns.size + sum(each.x.array.size for each in statement.inputs.columns))
    )


def _adjoints_together(statement: Statement, lanes: int) -> int:
    """In time, as many as fit, since each further lot may solve every step again."""
    most = min(len(statement.outputs.names), max(1, 2 * KEPT_BYTES // _adjoint_bytes(statement, lanes)))
    return min(most, _STEADY_ADJOINTS) if statement.timeline.steps == 1 else most


def vector_bytes(statement: Statement, lanes: int) -> float:
    """What one thread needs, besides its matrix."""
    state = 8 * lanes * statement.unknowns.size
    adjoints = (_adjoints_together(statement, lanes) + 2) * _adjoint_bytes(statement, lanes)
    return adjoints + state * (sum(kept_states(statement.timeline.steps, state)) + 10)


class Adjoint:
    """One thread's outputs and adjoints, on its trajectory. Calls are collective."""

    def __init__(self, forms: CompiledForms) -> None:
        self._forms, self._statement, self._zeros = forms, forms.statement, forms.backend.zeros
        self.trajectory, self._weights = Trajectory(forms), forms.statement.outputs.weights
        dofs, functions = self._statement.unknowns.size, self._statement.inputs.columns
        #: How many adjoints are solved together
        self.together = _adjoints_together(self._statement, forms.backend.lanes)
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

    def solve(self, physical: Floats, measuring: bool = True) -> Floats:
        """Solve at (lanes, m) inputs. Returns the additive (q, lanes) outputs, if `measuring`."""
        f, values = np.zeros((self._weights.shape[1], len(physical))), self.trajectory.values
        for step in self.trajectory.forward(physical):
            outputs, weights = self._measured(step)
            if measuring and len(outputs):
                quantities = rows_times(self._forms.rows, outputs, values[self._statement.u])
                for k, integral in self._integrals(outputs):
                    integral.add_value(quantities[k : k + 1], values)
                f[outputs] += weights * quantities
        return f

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
        sensitivities, in_time = self._sensitivities[:count], statement.timeline.end is not None
        for array in (loads, *(each for own in sensitivities for each in own.values())):
            array.fill(0.0)
        for step in self.trajectory.backward():
            if in_time:
                earlier.fill(0.0)
            targets = [{statement.previous: earlier[k], **sensitivities[k]} for k in range(count)]
            for k in range(count):
                self._add_outputs(step, r[k], {statement.u: loads[k], **targets[k]})
            linear.solve(loads, multipliers, linear.all, transposed=True)
            np.negative(multipliers, out=multipliers)
            for k in range(count):
                self._add_residual(loads[k], multipliers[k], targets[k], sensitivities[k])
            if last_adjoint is not None and step == statement.timeline.steps:
                np.negative(multipliers[0], out=last_adjoint)
            loads, earlier = earlier, loads
        gradients = np.empty((count, r.shape[2], len(statement.inputs.inputs)))
        for k in range(count):
            if in_time and self._forms.initial.are_random:
                self._forms.initial.pull(loads[k], self.trajectory.values, self._scratch, sensitivities[k])
            statement.inputs.pull(sensitivities[k], gradients[k])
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

    def _add_residual(self, load: Floats, multiplier: Floats, targets: Values, sensitivities: Values) -> None:
        """Add the derivatives of λ·residual, and those that come through the Dirichlet values."""
        forms, values = self._forms, {**self.trajectory.values, self._forms.multiplier: multiplier}

        def set_unbalanced(out: Floats) -> None:
            """∂f/∂u + Aᵀλ: an error at the free dofs, and the derivative by u at the fixed ones."""
            np.copyto(out, load)
            forms.residual.add_derivative(self._statement.u, out, values)

        self.trajectory.linear.refine(multiplier, set_unbalanced, transposed=True)
        for function, target in targets.items():
            forms.residual.add_derivative(function, target, values)
        if forms.dirichlet.are_random:
            set_unbalanced(self._unbalanced)
            forms.dirichlet.pull(self._unbalanced, values, self._scratch, sensitivities)
