"""Gradients of more outputs than there are inputs, by one solve for each input in place of each output.

At each step, A δu = -(∂R/∂input + ∂R/∂previous δu before) gives the derivative δu of the whole solution.
"""

from functools import partial
from typing import Any

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.samples import spans
from pdebench.pde.stepping.adjoint import Adjoint
from pdebench.pde.stepping.compiled_forms import CompiledForms
from pdebench.pde.stepping.vector_kernels import rows_times

#: An adjoint's load is sparse, which makes it a little cheaper than a tangent.
_OUTPUTS_PER_INPUT = 1.5


def prefers_tangents(forms: CompiledForms) -> bool:
    statement = forms.statement
    if forms.integrals or forms.dirichlet.are_random or forms.initial.are_random:
        return False
    return len(statement.outputs.names) > _OUTPUTS_PER_INPUT * len(statement.inputs.inputs)


class Tangents(Adjoint):
    """A pullback still takes one adjoint. Tangents use the adjoints' arrays."""

    def jacobian(self, physical: Floats, f: Floats) -> Floats:
        statement, path = self._statement, self.trajectory
        by_inputs = np.zeros((physical.shape[1], *f.shape))
        for first, stop in spans(len(by_inputs), self.together):
            directions = [
                statement.inputs.direction(column, room)
                for column, room in zip(range(first, stop), self._sensitivities, strict=False)
            ]
            loads, changes, _ = self._vectors[:, : stop - first]
            is_solved = first > 0 and statement.timeline.steps == 1
            for step in [1] if is_solved else path.forward(physical):
                self._measure(step, None if first else f)
                self._advance(step, directions, loads, changes)
                outputs, weights = self._measured(step)
                for own, change in zip(by_inputs[first:stop], changes, strict=True):
                    own[outputs] += weights * rows_times(self._forms.rows, outputs, change)
        return by_inputs.transpose(1, 2, 0)

    def _advance(
        self, step: int, directions: list[tuple[Any, Floats]], loads: Floats, changes: Floats
    ) -> None:
        """Take `changes` from those of the previous state to this step's."""
        forms, path = self._forms, self.trajectory
        path.factor(step)
        loads.fill(0.0)
        for (function, direction), load, change in zip(directions, loads, changes, strict=True):
            forms.add_variation(function, direction, load, path.values)
            if step > 1:
                forms.add_variation(self._statement.previous, change, load, path.values)
        path.linear.solve(loads, changes, path.linear.all)
        np.negative(changes, out=changes)
        for load, change in zip(loads, changes, strict=True):
            path.linear.refine(change, partial(self._set_imbalance, load, change))

    def _set_imbalance(self, load: Floats, change: Floats, out: Floats) -> None:
        np.copyto(out, load)
        self._forms.add_variation(self._statement.u, change, out, self.trajectory.values)
