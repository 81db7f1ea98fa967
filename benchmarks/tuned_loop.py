"""The loop that an expert would write in DOLFINx for any of the examples, with its adjoint.

Forms are compiled once, and matrices and symbolic factors are reused. Whatever holds no input is assembled
once, so a linear step in time is one product with the mass matrix and one solve. The adjoint uses the forward
factor. The outputs must be linear in u, and a problem in time must be linear, with no w.t.
"""

import copy
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import ufl
from dolfinx import fem
from scipy import sparse
from ufl.algorithms import expand_derivatives

from benchmarks.baseline_solvers import PRECONDITIONERS, ConjugateGradients
from benchmarks.baselines import compiled
from benchmarks.direct_solvers import Factor, Umfpack, direct_solvers
from benchmarks.harness import interleaved
from benchmarks.plain_problem import PlainProblem

#: Newton stops at a correction below this share of u, in the maximum norm, as pdebench's does.
TOLERANCE = 1e-10
#: The choices for `TunedLoop.keep_below`
KEEP_BELOW = (0.0, 0.05, 0.2, 0.5)


def vector_of(form: ufl.Form, size: int) -> Callable[[], np.ndarray]:
    """Assembles into an array that is reused, and only once if nothing in the form can change."""
    out, form = np.zeros(size), expand_derivatives(form)
    if form.empty():
        return lambda: out
    kernel = compiled(form)

    def assemble() -> np.ndarray:
        out.fill(0.0)
        fem.assemble_vector(out, kernel)
        return out

    assemble()
    return assemble if form.coefficients() or form.constants() else lambda: out


class TunedLoop:
    #: Newton keeps its factor while each correction is under this share of the last. 0 is the plain method.
    keep_below = 0.0
    factor: Factor

    def __init__(self, problem: PlainProblem) -> None:
        self._problem, space = problem, problem.space
        self._u, previous, self._adjoint = u, _, adjoint = [fem.Function(space) for _ in range(3)]
        self._fields = [fem.Function(problem.field_space) for _ in problem.fields]
        self._scalars = [fem.Constant(problem.domain, 1.0) for _ in problem.scalar_names]
        variables, size = [ufl.variable(each) for each in self._scalars], u.x.array.size
        residual, output = problem.forms(u, previous, self._fields, variables)
        (test,), jacobian = residual.arguments(), expand_derivatives(ufl.derivative(residual, u))
        self.is_linear = u not in jacobian.coefficients()
        self._free = np.flatnonzero(np.isnan(problem.boundary_values))
        self._lift = np.nan_to_num(problem.boundary_values)
        if (rows := problem.rows_at_points()) is None:
            rows = vector_of(output(test), size)()[None]
        self._outputs = rows
        self._free_outputs = sparse.csr_array(rows)[:, self._free]
        self._loads = -self._free_outputs.toarray()
        if len(self._loads) > 1:
            self._direction = fem.Function(problem.field_space)
            self._along_field = vector_of(ufl.derivative(residual, self._fields[0], self._direction), size)
        self._by_scalars = [vector_of(ufl.diff(residual, each), size) for each in variables]
        self._by_fields = [
            vector_of(ufl.derivative(ufl.action(residual, adjoint), field), field.x.array.size)
            for field in self._fields
        ]
        if self.is_linear:
            zeros = dict.fromkeys((u, previous), ufl.zero(*u.ufl_shape))
            self._residual = vector_of(ufl.replace(expand_derivatives(residual), zeros), size)
        else:
            self._residual = vector_of(residual, size)
        self._make_matrix(jacobian)
        self._mass = None
        if problem.given.steps:
            whole = fem.assemble_matrix(compiled(-ufl.derivative(residual, previous))).to_scipy()
            self._mass = whole[self._free]
            self._mass_transposed = self._mass[:, self._free].T.tocsr()
        self._states = np.tile(self._lift, (problem.steps, 1))
        self._initial = np.full(size, float(problem.given.initial))

    def _make_matrix(self, jacobian: ufl.Form) -> None:
        """The solvers get the free rows and columns alone, whose entries are picked from DOLFINx's matrix."""
        self._jacobian = compiled(jacobian)
        self._stored = stored = fem.create_matrix(self._jacobian)
        block = stored.block_size[0]
        places = np.arange(1.0, stored.data.size + 1).reshape(-1, block, block)
        rows = sparse.bsr_array((places, stored.indices, stored.indptr)).tocsr()[self._free]
        self._picks = []
        for columns in (self._free, np.flatnonzero(self._lift)):
            part = rows[:, columns].sorted_indices()
            part.indices, part.indptr = part.indices.astype(np.int32), part.indptr.astype(np.int32)
            self._picks.append((part, part.data.astype(np.intp) - 1))
        (self.matrix, _), (self._to_fixed, _) = self._picks
        self._fixed_values = self._lift[self._lift != 0]
        self._assemble()

    def _assemble(self) -> None:
        self._stored.data[:] = 0
        fem.assemble_matrix(self._stored, self._jacobian)
        for part, places in self._picks:
            self._stored.data.take(places, out=part.data, mode="clip")  # which needs no buffer

    def _refactor(self) -> None:
        self._assemble()
        self.factor.update()

    def evaluate(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (fields, scalars), q = self._problem.physical(x), len(self._loads)
        f, gradients = np.empty((len(x), q)), np.empty((len(x), q, x.shape[1]))
        by_fields, by_scalars = np.empty((q, *fields.shape[1:])), np.empty((q, scalars.shape[1]))
        for row, (places, own) in enumerate(zip(fields, scalars, strict=True)):
            for function, values in zip(self._fields, places, strict=True):
                function.x.array[:] = values
            for constant, value in zip(self._scalars, own, strict=True):
                constant.value = value
            self._solve_linear() if self.is_linear else self._solve_by_newton()
            f[row] = self._outputs @ self._states[-1]
            if q == 1:  # then all samples share one product with the modes
                self._differentiate(self._loads[0], places, own)
                continue
            if q > x.shape[1]:
                gradients[row] = self._by_tangents()
                continue
            for arguments in zip(self._loads, by_fields, by_scalars, strict=True):
                self._differentiate(*arguments)
            gradients[row] = self._problem.gradients(by_fields, by_scalars)
        return (f[:, 0], self._problem.gradients(fields, scalars)) if q == 1 else (f, gradients)

    def _solve_linear(self) -> None:
        self._refactor()
        load = -self._residual()[self._free] - self._to_fixed @ self._fixed_values
        previous = self._initial
        for state in self._states:
            state[self._free] = self.factor.solve(
                load if self._mass is None else load + self._mass @ previous
            )
            previous = state

    def _solve_by_newton(self) -> None:
        u, free = self._u.x.array, self._free
        u[:] = self._lift
        u[free], last = self._initial[free], 0.0
        for _ in range(200):
            residual, small = self._residual()[free], TOLERANCE * np.abs(u).max()
            step = self.factor.solve(residual) if last else None
            if step is None or np.abs(step).max() > max(self.keep_below * last, small):
                self._refactor()
                step = self.factor.solve(residual)
            u[free] -= step
            if (last := np.abs(step).max()) <= small:
                self._states[0] = u
                return self._refactor()  # the adjoint needs the Jacobian at the solution
        raise ArithmeticError("Newton's method did not converge")

    def _differentiate(self, load: np.ndarray, by_fields: np.ndarray, by_scalars: np.ndarray) -> None:
        by_fields[:], by_scalars[:], adjoint = 0, 0, self._adjoint.x.array
        for state in self._states[::-1]:
            self._u.x.array[:] = state
            adjoint[self._free] = own = self.factor.solve(load, transposed=True)
            for total, vector in zip(by_fields, self._by_fields, strict=True):
                total += vector()
            by_scalars += [vector() @ adjoint for vector in self._by_scalars]
            if self._mass is not None:
                load = self._mass_transposed @ own

    def _by_tangents(self) -> np.ndarray:
        """(q, m) from one solve for each input, in a steady problem with one field."""
        self._u.x.array[:], loads = self._states[-1], []
        for mode in self._problem.modes[0].T:
            self._direction.x.array[:] = mode
            loads.append(self._along_field()[self._free])
        for vector, reach in zip(self._by_scalars, self._problem.reaches, strict=True):
            loads.append(reach * vector()[self._free])
        return self._free_outputs @ -np.column_stack([self.factor.solve(load) for load in loads])

    def tune(self, x: np.ndarray) -> None:
        """Try each solver on a matrix of these points, and each way of keeping Newton's factors."""
        self.factor = Umfpack(matrix := self.matrix, "metis")
        self.evaluate(x[:1])
        symmetric = abs(matrix - matrix.T).max() <= 1e-12 * abs(matrix).max()
        definite, is_large = symmetric and matrix.diagonal().min() > 0, self._problem.dimension == 3
        makers = dict(direct_solvers(symmetric, definite, is_large or matrix.shape[0] > 100_000))
        for name, options in PRECONDITIONERS.items() if definite and is_large else ():
            modes = self._problem.rigid_modes(self._free)
            makers[f"CG with {name}"] = partial(ConjugateGradients, options=options, rigid_modes=modes)
        self.solver_name = min(makers, key=lambda name: self._trial(makers[name](matrix)))
        self.factor = makers[self.solver_name](matrix)
        if not self.is_linear:
            works = [partial(self.keeping(share), x) for share in KEEP_BELOW]
            self.keep_below = KEEP_BELOW[np.argmin(interleaved(*works, rounds=1, clock=time.process_time))]

    def _trial(self, factor: Factor) -> float:
        """The time of one factor and the solves that go with it."""
        b, pairs = self.matrix @ np.ones(len(self._free)), self._problem.steps if self.is_linear else 2
        factor.update()
        if not np.abs(factor.solve(b) - 1).max() < 1e-7:  # without pivoting, a saddle point may fail
            return np.inf
        works = factor.update, lambda: (factor.solve(b), factor.solve(b, transposed=self.is_linear))
        factoring, solving = interleaved(*works, clock=time.process_time)
        return factoring + pairs * solving

    def keeping(self, share: float) -> Callable:
        """`evaluate` with another `keep_below`."""
        other = copy.copy(self)
        other.keep_below = share
        return other.evaluate
