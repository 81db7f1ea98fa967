"""Adjoints that are solved along with the states.

In a linear problem with linear outputs, the adjoint does not depend on u. If one symmetric matrix serves all
steps, each step's solve can take one of the adjoint's with it. Solves wait on the memory, so that is nearly
free.
"""

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.pde.stepping import trajectory
from pdebench.pde.stepping.adjoint import Adjoint, adjoints_together
from pdebench.pde.stepping.compiled_forms import CompiledForms
from pdebench.pde.stepping.vector_kernels import copy_lanes


def can_pair(forms: CompiledForms) -> bool:
    statement, lanes = forms.statement, forms.backend.lanes
    if not (forms.backend.is_symmetric and statement.is_linear and statement.has_constant_matrix):
        return False
    if forms.integrals or forms.dirichlet.are_random or statement.carry is None:
        return False
    kept = statement.timeline.steps * adjoints_together(statement, lanes) * statement.unknowns.size
    return statement.timeline.steps == 1 or 8 * lanes * kept <= trajectory.KEPT_BYTES


class PairedAdjoint(Adjoint):
    def __init__(self, forms: CompiledForms) -> None:
        statement = forms.statement
        super().__init__(forms, adjoints_together(statement, forms.backend.lanes))
        self._kept = self._zeros(statement.timeline.steps, self.together, statement.unknowns.size)

    def solve_with_gradients(self, physical: Floats, r: Floats, f: Floats | None) -> Floats:
        statement, path, count = self._statement, self.trajectory, len(r)
        loads, solutions = path.right_sides[1 : 1 + count], path.solutions[1 : 1 + count]
        forward, earlier = path.forward(physical, count), self._vectors[0, :count]
        loads.fill(0.0)
        for step in range(statement.timeline.steps, 0, -1):
            for load, weights in zip(loads, r, strict=True):
                self._add_outputs(step, weights, {statement.u: load})
            self._measure(next(forward), f)
            if path.linear.asymmetric.any():
                path.linear.solve(loads, earlier, path.linear.asymmetric, transposed=True)
                for transposed, solution in zip(earlier, solutions, strict=True):
                    copy_lanes(transposed, path.linear.asymmetric, solution)
            multipliers = np.negative(solutions, out=self._kept[step - 1, :count])
            for load, multiplier in zip(loads, multipliers, strict=True):
                self._refine(load, multiplier)
                load.fill(0.0)
                self._add_residual(multiplier, {statement.previous: load})
        sensitivities = self._cleared_sensitivities(count)
        for step in path.backward():
            for multiplier, own in zip(self._kept[step - 1], sensitivities, strict=False):
                self._add_residual(multiplier, own)
        return self._by_inputs(loads, sensitivities)
