"""An example in dolfinx-adjoint: recorded once, and then replayed for each sample by a ReducedFunctional.

A replay starts Newton's method at the solution of the sample before, so it takes fewer steps than pdebench.
"""

import dolfinx_adjoint
import numpy as np
import pyadjoint
import ufl
from dolfinx import fem
from ufl.algorithms import expand_derivatives

from benchmarks.baselines import JIT_OPTIONS
from benchmarks.plain_problem import PlainProblem
from benchmarks.tuned_loop import TOLERANCE

DIRECT = {"ksp_type": "preonly", "pc_type": "lu", "pc_factor_mat_solver_type": "mumps"}
NEWTON = {
    "snes_linesearch_type": "none",
    "snes_stol": TOLERANCE,
    "snes_rtol": TOLERANCE,
    "snes_atol": 0,
    "snes_error_if_not_converged": True,
}


class TapedLoop:
    def __init__(self, problem: PlainProblem) -> None:
        self._problem, space = problem, problem.space
        pyadjoint.set_working_tape(pyadjoint.Tape())
        u, previous = dolfinx_adjoint.Function(space), dolfinx_adjoint.Function(space)
        u.x.array[:] = previous.x.array[:] = problem.given.initial
        self._values = self._inputs()
        field, *scalars = controls = self._inputs()
        residual, output = problem.forms(u, previous, [field], scalars)
        options = {"bcs": [self._dirichlet()], "jit_options": JIT_OPTIONS, "adjoint_petsc_options": DIRECT}
        if u in expand_derivatives(ufl.derivative(residual, u)).coefficients():
            solver = dolfinx_adjoint.NonlinearProblem(residual, u, petsc_options=DIRECT | NEWTON, **options)
        else:
            a, load = ufl.system(ufl.replace(residual, {u: ufl.TrialFunction(space)}))
            if not isinstance(load, ufl.Form) or load.empty():
                load = fem.Constant(problem.domain, 0.0) * residual.arguments()[0] * ufl.dx
            solver = dolfinx_adjoint.LinearProblem(a, load, u=u, petsc_options=DIRECT, **options)
        for step in range(problem.steps):
            if step:
                dolfinx_adjoint.assign(u, previous)
            solver.solve()
        f = dolfinx_adjoint.assemble_scalar(output(u), jit_options=JIT_OPTIONS)
        self._solver = solver  # if it were dropped, the tape would have to build it again
        self._functional = pyadjoint.ReducedFunctional(f, [pyadjoint.Control(each) for each in controls])

    def _inputs(self) -> list[fem.Function]:
        scalars = [dolfinx_adjoint.Constant(self._problem.domain, 1.0) for _ in self._problem.scalar_names]
        return [dolfinx_adjoint.Function(self._problem.field_space), *scalars]

    def _dirichlet(self) -> fem.DirichletBC:
        """All components of a node must be fixed together."""
        space, given = self._problem.space, self._problem.boundary_values
        values = dolfinx_adjoint.Function(space)
        values.x.array[:] = np.nan_to_num(given)
        nodes = np.flatnonzero(~np.isnan(given[:: space.dofmap.bs])).astype(np.int32)
        return fem.dirichletbc(values, nodes)

    def evaluate(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        f, (fields, scalars) = np.empty(len(x)), self._problem.physical(x)
        for row, (field, own) in enumerate(zip(fields[:, 0], scalars, strict=True)):
            for function, value in zip(self._values, (field, *own), strict=True):
                function.x.array[:] = value
            f[row] = self._functional(self._values)
            field[:], *by_scalars = (each.x.array for each in self._functional.derivative())
            own[:] = np.ravel(by_scalars)
        return f, self._problem.gradients(fields, scalars)
