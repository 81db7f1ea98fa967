"""The batched solver: shares samples among threads and checks every answer."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.samples import spans
from pdebench.linalg.cholesky.fused_pass import fused_pass
from pdebench.linalg.compiling import kernel
from pdebench.linalg.lanes import LANES, aligned_copy, lane_array, load, store
from pdebench.linalg.symbolic.panel_layout import LEFT, MINUS_PRODUCT
from pdebench.linalg.symbolic.plan import Plan, build_plan
from pdebench.linalg.symbolic.supernodes import Supernodes
from pdebench.parallel.resources import parallel_map
from pdebench.pde.inputs.expansion import Expansion
from pdebench.pde.inputs.mode_sums import SumArrays
from pdebench.pde.solvers.coefficient import (
    arrays_for,
    project_gradients,
    set_coefficient,
    shared_parts,
)
from pdebench.pde.solvers.edge_plan import edge_assembly
from pdebench.pde.solvers.edge_system import EdgeSystem
from pdebench.pde.solvers.interface import ACCURACY, LARGEST_LOG, DiffusionSolver, check_sample
from pdebench.pde.solvers.sensitivity import set_sensitivities


class _Workspace(NamedTuple):
    coefficients: tuple[SumArrays, SumArrays]  # one can start while the other finishes
    factor: Floats
    states: Floats  # u and p of each node, then of the ground and the functional


@kernel
def _solve(
    system: EdgeSystem,
    plan: Plan,
    expansion: Expansion,
    workspace: _Workspace,
    x: Floats,
    with_states: bool,
    results: Floats,
    gradients: Floats,
) -> None:
    """Each pass starts one part, of LANES samples, and finishes the one before.

    `results` (parts, 4, LANES) gets -f, the largest |log a|, and the two sums of set_sensitivities.
    """
    coefficients, factor, states = workspace
    count, shared = len(results), len(coefficients[0].a)
    for part in range(count + with_states):
        starting, finishing = part < count, with_states and part > 0
        arrays, slot = coefficients[part // shared % 2], part % shared
        if starting and slot == 0:
            set_coefficient(expansion, arrays, x[LANES * part :])
        fused_pass(plan, arrays.a[slot], factor, states, finishing, starting)
        if starting:
            store(results[part], 0, load(factor, MINUS_PRODUCT))
            store(results[part], 1, load(arrays.extreme_log, slot))
        if finishing:
            arrays, slot = coefficients[(part - 1) // shared % 2], (part - 1) % shared
            set_sensitivities(system, states, arrays.a[slot], results[part - 1, 2:])
            if gradients.shape[1] and (slot == shared - 1 or not starting):
                project_gradients(expansion, arrays, gradients[LANES * (part - 1 - slot) :])


class BatchedSolver(DiffusionSolver):
    name = "batched"
    batch = LANES

    def __init__(self, system: EdgeSystem, supernodes: Supernodes, threads: int) -> None:
        plan = build_plan(supernodes, edge_assembly(system))
        # Numbered as the edges meet them, the nodes' states are read in order, which the processor foresees.
        count, ends = len(system.load), system.edge_nodes.ravel()
        met = np.full(count, len(ends))
        np.minimum.at(met, ends, np.arange(len(ends)))
        order = np.argsort(met, kind="stable")
        self._number = np.argsort(np.append(order, [count, count + 1])).astype(np.int32)
        self.system = EdgeSystem(
            aligned_copy(system.edge_start, np.int32),
            aligned_copy(self._number[system.edge_nodes]),
            aligned_copy(system.edge_weight),
            *(values[order] for values in (system.load, system.functional, system.fixed, system.boundary)),
        )
        node_of_unknown = self._number[np.append(~system.fixed, [True, True])]
        self.plan, self.threads = plan._replace(nodes=aligned_copy(node_of_unknown[plan.nodes])), threads
        self._idle: deque[_Workspace] = deque()
        # With edges of one sign nothing can cancel in f, so values need no check against u and p.
        self._can_cancel = bool((system.edge_weight < 0).any() or system.boundary.any())

    def evaluate(self, expansion: Expansion, x: Floats, gradients: bool) -> tuple[Floats, Floats]:
        return self._evaluate(expansion, x, gradients, keep_states=False)[:2]

    def states(self, expansion: Expansion, x: Floats) -> tuple[Floats, Floats, Floats]:
        f, gradients, states = self._evaluate(expansion, x, True, keep_states=True)
        return f, gradients, states[:, self._number[:-2]]

    def _evaluate(
        self, expansion: Expansion, x: Floats, gradients: bool, keep_states: bool
    ) -> tuple[Floats, Floats, Floats]:
        states = np.empty((len(x), 2 * len(self.system.load) * keep_states))
        results = np.empty((-(-len(x) // LANES), 4, LANES))
        slopes = np.empty((len(x), x.shape[1] if gradients else 0))
        with_states = gradients or self._can_cancel

        def solve(span: tuple[int, int]) -> None:
            rows, parts = slice(*span), results[span[0] // LANES : -(-span[1] // LANES)]
            with self._workspace(expansion) as work:
                _solve(self.system, self.plan, expansion, work, x[rows], with_states, parts, slopes[rows])
                if keep_states:
                    states[rows] = work.states[: states.shape[1], : span[1] - span[0]].T

        step = LANES if keep_states else self._samples_per_call(len(x), shared_parts(expansion))
        parallel_map(solve, spans(len(x), step), self.threads)

        minus_f, extreme_log, lagrangian, scale = results.swapaxes(0, 1).reshape(4, -1)[:, : len(x)]
        f = -minus_f
        finite = np.isfinite(f) & np.isfinite(slopes).all(axis=1)
        with np.errstate(invalid="ignore"):
            error = np.abs(f - lagrangian) / np.maximum(scale, 1e-300) if with_states else np.zeros(len(x))
        for sample in np.flatnonzero(~(finite & (extreme_log < LARGEST_LOG) & (error <= ACCURACY))):
            check_sample(int(sample), extreme_log[sample], finite[sample], error[sample])
        return f, slopes, states.reshape(len(x), states.shape[1] // 2, 2)

    def _samples_per_call(self, count: int, parts: int) -> int:
        """Calls of about 0.2 s balance the threads and let Ctrl-C through, yet overlap their parts."""
        calls = 4 * self.threads if self.threads > 1 else 1
        wanted = min(2**24 // self.plan.entries, -(-count // (LANES * calls)))
        return LANES * max(1, wanted - wanted % parts, min(parts, count // (LANES * self.threads)))

    @contextmanager
    def _workspace(self, expansion: Expansion) -> Iterator[_Workspace]:
        """Arrays for one thread, kept between calls because touching new memory is slow."""
        spares: tuple[SumArrays | None, ...]
        try:
            spares, factor, states = self._idle.pop()
        except IndexError:
            nodes = len(self.system.load)
            spares, factor, states = (None, None), lane_array(self.plan.entries), lane_array(2 * nodes + 4)
            states[: 2 * nodes] = self.system.boundary.reshape(-1, 1)
            states[2 * (nodes + LEFT) + 1] = -1.0  # which makes its row the right-hand side of p
        first, second = (arrays_for(expansion, shared_parts(expansion), spare) for spare in spares)
        workspace = _Workspace((first, second), factor, states)
        yield workspace
        self._idle.append(workspace)
