"""One sample at a time through PETSc: sparse Cholesky, or preconditioned conjugate gradients."""

from typing import Any

import numpy as np
from scipy import sparse

from pdebench.core.arrays import Floats
from pdebench.core.errors import SampleError
from pdebench.linalg.lanes import LANES
from pdebench.linalg.partition import Partition
from pdebench.linalg.petsc.distributed import DistributedMatrix, Method, SolveFailed
from pdebench.pde.inputs.expansion import Expansion
from pdebench.pde.solvers.coefficient import arrays_for, project_gradients, set_coefficient
from pdebench.pde.solvers.edge_system import EdgeSystem
from pdebench.pde.solvers.interface import DiffusionSolver, check_sample
from pdebench.pde.solvers.sensitivity import set_sensitivities

_REFINED = 1e-12
_MAX_REFINEMENTS = 8
_SAFE_LOG_CONTRAST = np.log(1e8)
#: On one rank, the sizes up to which each method beats multigrid
_DIRECT_NODES = {2: 150_000, 3: 3_000}
_INCOMPLETE_CHOLESKY_NODES = 300_000


class PetscSolver(DiffusionSolver):
    """Builds its PETSc objects once. On a partition of several ranks, every call is collective."""

    name = "petsc"

    def __init__(self, system: EdgeSystem, partition: Partition, dimension: int) -> None:
        self.system, self.comm = system, partition.comm
        self._edge_point = system.edge_point
        edges, nodes = len(system.edge_weight), len(system.load)
        self._difference = sparse.csr_array(
            (np.tile([1.0, -1.0], edges), system.edge_nodes.ravel(), 2 * np.arange(edges + 1)), (edges, nodes)
        )
        self._assembly, rows, columns = _assembly_map(system)
        self._matrix = DistributedMatrix(rows, columns, partition, _method(partition, dimension))
        self._arrays: Any = None

    def evaluate(self, expansion: Expansion, x: Floats, gradients: bool) -> tuple[Floats, Floats]:
        f, slopes = np.empty(len(x)), np.empty((len(x), x.shape[1] if gradients else 0))
        with_adjoint = gradients or self._sum(self.system.boundary[:, 1].sum()) > 0
        for sample in range(len(x)):
            f[sample], states = self._solve(expansion, x, sample, with_adjoint)
            if gradients:
                slopes[sample] = self._gradient(expansion, states)
        return f, slopes

    def states(self, expansion: Expansion, x: Floats) -> tuple[Floats, Floats, Floats]:
        f, slopes, states = np.empty(len(x)), np.empty(x.shape), np.empty((len(x), len(self.system.load), 2))
        for sample in range(len(x)):
            f[sample], states[sample] = self._solve(expansion, x, sample, True)
            slopes[sample] = self._gradient(expansion, states[sample])
        return f, slopes, states

    def _gradient(self, expansion: Expansion, states: Floats) -> Floats:
        """(terms,) from u and p of the sample that was solved last."""
        in_lanes = np.repeat(states.reshape(-1, 1), LANES, axis=1)
        set_sensitivities(self.system, in_lanes, self._arrays.a[0], np.empty((2, LANES)))
        gradient = np.empty((1, expansion.terms))
        project_gradients(expansion, self._arrays, gradient)
        return self._sum(gradient[0])

    def _sum(self, value: Any) -> Any:
        return self.comm.allreduce(value)

    def _solve(
        self, expansion: Expansion, x: Floats, sample: int, with_adjoint: bool
    ) -> tuple[float, Floats]:
        system = self.system
        self._arrays = arrays_for(expansion, spare=self._arrays)
        set_coefficient(expansion, self._arrays, x[sample : sample + 1])
        extreme_log = max(self.comm.allgather(self._arrays.extreme_log[0, 0, 0]))
        check_sample(sample, extreme_log)
        a = self._arrays.a[0, : system.points + 1, 0].copy()
        self._matrix.set_values(self._assembly @ a)
        conductance = system.edge_weight * a[self._edge_point]
        low, high = np.transpose(self.comm.allgather((a[:-1].min(), a[:-1].max())))
        if np.log(high.max()) - np.log(low.min()) > _SAFE_LOG_CONTRAST:
            check_sample(sample, extreme_log, self._keeps_constants(conductance, sample))

        loads = [system.load, system.functional][: 1 + with_adjoint]
        states = system.boundary.T[: len(loads)].copy()
        flows = [conductance * (self._difference @ state) for state in states]
        # Residuals from the edges are free of the assembled diagonal's rounding, so refinement removes it.
        with np.errstate(all="ignore"):
            for _ in range(_MAX_REFINEMENTS):
                for state, load, flow in zip(states, loads, flows, strict=True):
                    state += self._correction(load - self._difference.T @ flow, sample)
                flows = [conductance * (self._difference @ state) for state in states]
                error = np.max([self._error(*pair) for pair in zip(loads, flows, states[::-1], strict=True)])
                if not error > _REFINED:
                    break
            f = system.functional @ states[0]
            if with_adjoint:
                f += system.load @ states[1] - flows[0] @ (self._difference @ states[1])
        f = self._sum(f)
        check_sample(sample, extreme_log, np.isfinite(f), error)
        return f, states.T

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
            raise SampleError(sample, f"{failure}; lower the variance") from None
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
    return sparse.csr_array((np.concatenate(weights), (entry, np.concatenate(points))), shape), *np.divmod(
        unique, nodes
    )


def _method(partition: Partition, dimension: int) -> Method:
    nodes = partition.owned if partition.comm.size == 1 else np.inf
    if nodes <= _DIRECT_NODES[dimension]:
        return "cholesky"
    return "incomplete-cholesky" if dimension == 3 and nodes <= _INCOMPLETE_CHOLESKY_NODES else "multigrid"
