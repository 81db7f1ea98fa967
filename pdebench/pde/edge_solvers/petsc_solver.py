"""One sample at a time through PETSc: sparse Cholesky, or preconditioned conjugate gradients."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from pdebench.core.arrays import Floats
from pdebench.core.errors import SampleError
from pdebench.linalg.lanes import LANES
from pdebench.linalg.partition import Partition
from pdebench.linalg.petsc.distributed import DistributedMatrix, Method, SolveFailed
from pdebench.pde.edge_solvers.coefficient import arrays_for, project_gradients, set_coefficient
from pdebench.pde.edge_solvers.edge_system import EdgeProblem, EdgeSystem
from pdebench.pde.edge_solvers.interface import Checks, DiffusionSolver, check_sample
from pdebench.pde.edge_solvers.sensitivity import set_sensitivities
from pdebench.pde.engine import States
from pdebench.pde.placed_fields.expansion import Expansion

_REFINED = 1e-12
_MAX_REFINEMENTS = 8
_SAFE_LOG_CONTRAST = np.log(1e8)
#: On one rank, the sizes up to which each method beats multigrid
_DIRECT_NODES = {2: 150_000, 3: 3_000}
_INCOMPLETE_CHOLESKY_NODES = 300_000


class _Sample(NamedTuple):
    """The sample whose matrix is set."""

    number: int
    extreme_log: float
    a: Floats  # (points + 1,)
    conductance: Floats  # (edges,)


class PetscSolver(DiffusionSolver):
    """Builds its PETSc objects once. On a partition of several ranks, every call is collective."""

    name = "petsc"

    def __init__(self, problem: EdgeProblem, partition: Partition, dimension: int) -> None:
        self.problem, self.system, self.comm = problem, problem.system, partition.comm
        self.count, self._edge_point = problem.count, self.system.edge_point
        self._difference = self.system.difference
        self._assembly, rows, columns = _assembly_map(self.system)
        self._matrix = DistributedMatrix(rows, columns, partition, _method(partition, dimension))
        self._is_flux = self._sum(problem.shares.count_nonzero(axis=1)) > 0
        # A fixed factor of the coefficient, such as a region's mean, is part of the weights.
        sizes = np.bincount(self._edge_point, np.abs(self.system.edge_weight), self.system.points)
        self._weight_sizes = np.where(sizes > 0, sizes, sizes.max(initial=1e-300))
        self._arrays: Any = None

    def evaluate(self, expansion: Expansion, x: Floats, gradients: bool) -> tuple[Floats, Floats]:
        f, slopes = np.empty((len(x), self.count)), np.empty((len(x), self.count, x.shape[1] * gradients))
        for number in range(len(x)):
            self._measure(expansion, self._set_matrix(expansion, x, number), f[number], slopes[number])
        return f, slopes

    def solutions(self, expansion: Expansion, x: Floats) -> Floats:
        u = np.empty((len(x), len(self.system.load)))
        for number in range(len(x)):
            sample = self._set_matrix(expansion, x, number)
            _, (u[number],), error = self._solve(self.system, sample, False)
            check_sample(number, sample.extreme_log, not self._sum(not np.isfinite(u[number]).all()), error)
        return u

    def _measure(
        self, expansion: Expansion, sample: _Sample, f: Floats, slopes: Floats
    ) -> dict[float, Floats]:
        """Fill f (q,), and `slopes` unless it is empty. Returns u less each offset."""
        problem, with_adjoint = self.problem, self._is_flux | bool(slopes.size)
        solutions: dict[float, Floats] = {}
        for output in np.flatnonzero(with_adjoint).tolist():
            system, offset = problem.of_output(output), problem.offsets[output]
            f[output], states, error = self._solve(system, sample, True, solutions.get(offset))
            check_sample(sample.number, sample.extreme_log, np.isfinite(f[output]), error)
            solutions[offset] = states[0]
            if slopes.size:
                slopes[output] = self._gradient(expansion, sample, states)
        if not with_adjoint.all():
            _, (solutions[0.0],), error = self._solve(self.system, sample, False, solutions.get(0.0))
            f[~with_adjoint] = self._sum(problem.functionals @ solutions[0.0])[~with_adjoint]
            check_sample(sample.number, sample.extreme_log, bool(np.isfinite(f).all()), error)
        return solutions

    def _misfit_adjoint(
        self, expansion: Expansion, x: Floats, data: Floats, precision: Floats
    ) -> tuple[Floats, Floats, Checks]:
        f, gradients = np.empty((len(x), self.count)), np.empty(x.shape)
        (extreme_log, error), offset = np.empty((2, len(x))), self.problem.joint_offset
        for number in range(len(x)):
            sample = self._set_matrix(expansion, x, number)
            u = self._measure(expansion, sample, f[number], np.empty(0))[offset]
            system = self.problem.weighted(precision * (f[number] - data), offset)
            _, states, error[number] = self._solve(system, sample, True, u)
            gradients[number] = self._gradient(expansion, sample, states)
            extreme_log[number] = sample.extreme_log
        return f, gradients, (extreme_log, np.isfinite(gradients).all(axis=1), error)

    def _one_adjoint(
        self, expansion: Expansion, x: Floats, r: Floats, keep_states: bool
    ) -> tuple[States, Checks]:
        (f, extreme_log, error), gradients = np.empty((3, len(x))), np.empty(x.shape)
        u, p = np.empty((2, len(x), len(self.system.load) * keep_states))
        offset = self.problem.joint_offset
        for number in range(len(x)):
            sample, system = self._set_matrix(expansion, x, number), self.problem.weighted(r[number], offset)
            f[number], states, error[number] = self._solve(system, sample, True)
            gradients[number] = self._gradient(expansion, sample, states)
            extreme_log[number] = sample.extreme_log
            if keep_states:
                u[number], p[number] = states[0] + offset, states[1]
        return States(f[:, None], gradients, u, p), (extreme_log, np.isfinite(f), error)

    def _gradient(self, expansion: Expansion, sample: _Sample, states: Floats) -> Floats:
        """(terms,) from u and p."""
        in_lanes, a = np.repeat(states.T.reshape(-1, 1), LANES, axis=1), self._arrays.a[0]
        a[: len(sample.a)] = sample.a[:, None]
        set_sensitivities(self.system, in_lanes, in_lanes[1:], a, a, np.empty((2, LANES)))
        gradient = np.empty((1, expansion.terms))
        project_gradients(expansion, self._arrays, gradient)
        return self._sum(gradient[0])

    def _sum(self, value: Any) -> Any:
        return self.comm.allreduce(value)

    def _set_matrix(self, expansion: Expansion, x: Floats, number: int) -> _Sample:
        self._arrays = arrays_for(expansion, spare=self._arrays)
        set_coefficient(expansion, self._arrays, x[number : number + 1])
        extreme_log = max(self.comm.allgather(self._arrays.extreme_log[0, 0, 0]))
        check_sample(number, extreme_log)
        a = self._arrays.a[0, : self.system.points + 1, 0].copy()
        self._matrix.set_values(self._assembly @ a)
        conductance = self.system.edge_weight * a[self._edge_point]
        low, high = np.transpose(
            self.comm.allgather(((sizes := a[:-1] * self._weight_sizes).min(), sizes.max()))
        )
        if self.problem.points_are_pieces or np.log(high.max()) - np.log(low.min()) > _SAFE_LOG_CONTRAST:
            check_sample(number, extreme_log, self._keeps_constants(conductance, number))
        return _Sample(number, extreme_log, a, conductance)

    def _solve(
        self, system: EdgeSystem, sample: _Sample, with_adjoint: bool, u: Floats | None = None
    ) -> tuple[float, Floats, float]:
        """f, u with or without p, and the relative error. `u` is the solution if it is known."""
        loads = [system.load, system.functional][: 1 + with_adjoint]
        states, solved = system.boundary.T[: len(loads)].copy(), int(u is not None)
        if u is not None:
            states[0] = u
        flows = [sample.conductance * (self._difference @ state) for state in states]
        # Residuals from the edges are free of the assembled diagonal's rounding, so refinement removes it.
        with np.errstate(all="ignore"):
            for _ in range(_MAX_REFINEMENTS):
                for k in range(solved, len(loads)):
                    states[k] += self._correction(loads[k] - self._difference.T @ flows[k], sample.number)
                flows, solved = [sample.conductance * (self._difference @ state) for state in states], 0
                error = np.max([self._error(*pair) for pair in zip(loads, flows, states[::-1], strict=True)])
                if not error > _REFINED:
                    break
            f = system.functional @ states[0]
            if with_adjoint:
                f += system.load @ states[1] - flows[0] @ (self._difference @ states[1])
        return self._sum(f), states, error

    def _keeps_constants(self, conductance: Floats, sample: int) -> bool:
        """Whether u = 1 on the boundary gives 1 inside.

        Rounding in the diagonal can pin a stiff island to zero. The residual weighted by u and p then
        looks small, because both are wrong in the same place.
        """
        fixed = self.system.fixed.astype(float)
        inside = self._correction(-self._difference.T @ (conductance * (self._difference @ fixed)), sample)
        return not self._sum(not np.abs(fixed + inside - 1).max() < 0.1)

    def _correction(self, residual: Floats, sample: int) -> Floats:
        try:
            step = self._matrix.solve(np.where(self.system.fixed, 0.0, residual))
        except SolveFailed as failure:
            raise SampleError(sample, str(failure)) from None
        return np.where(self.system.fixed, 0.0, step)

    def _error(self, load: Floats, flow: Floats, weight: Floats) -> float:
        """The residual weighted by the other state, which is the error in f, over the size of its terms."""
        free = np.where(self.system.fixed, 0.0, weight)
        work = flow * (self._difference @ free)
        residual, scale = self._sum(np.array([load @ free - work.sum(), np.abs(work).sum()]))
        return abs(residual) / max(scale, 1e-300)


def _assembly_map(system: EdgeSystem) -> tuple[Any, Any, Any]:
    """The matrix that takes (a, 1) to K's entries, with ones for fixed nodes; and their rows and columns."""
    i, j = system.edge_nodes.T.astype(np.int64)
    nodes, point, weight = len(system.load), system.edge_point, system.edge_weight
    fixed = np.flatnonzero(system.fixed)
    keys, points, weights = [fixed * (nodes + 1)], [np.full(len(fixed), system.points)], [np.ones(len(fixed))]
    for row, column, sign in ((i, i, 1), (j, j, 1), (i, j, -1), (j, i, -1)):
        free = ~(system.fixed[row] | system.fixed[column])
        keys.append((row * nodes + column)[free])
        points.append(point[free])
        weights.append(sign * weight[free])
    unique, entry = np.unique(np.concatenate(keys), return_inverse=True)
    shape = (len(unique), system.points + 1)
    assembly = sparse.csr_array((np.concatenate(weights), (entry, np.concatenate(points))), shape)
    return assembly, *np.divmod(unique, nodes)


def _method(partition: Partition, dimension: int) -> Method:
    nodes = partition.owned if partition.comm.size == 1 else np.inf
    if nodes <= _DIRECT_NODES[dimension]:
        return "cholesky"
    return "incomplete-cholesky" if dimension == 3 and nodes <= _INCOMPLETE_CHOLESKY_NODES else "multigrid"
