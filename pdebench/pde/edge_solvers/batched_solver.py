"""The batched solver: shares samples among threads and checks every answer."""

from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.samples import spans
from pdebench.linalg.cholesky.fused_pass import fused_pass
from pdebench.linalg.compiling import kernel
from pdebench.linalg.lanes import LANES, aligned_copy, lane_array, load, store
from pdebench.linalg.one_lane import takes_one_lane
from pdebench.linalg.symbolic.panel_layout import LEFT, MINUS_PRODUCT
from pdebench.linalg.symbolic.plan import Plan, build_plan
from pdebench.linalg.symbolic.supernodes import Supernodes
from pdebench.parallel.resources import parallel_map, usable_threads
from pdebench.pde.edge_solvers.coefficient import (
    arrays_for,
    project_gradients,
    set_coefficient,
    shared_parts,
)
from pdebench.pde.edge_solvers.edge_plan import edge_assembly
from pdebench.pde.edge_solvers.edge_system import EdgeProblem, EdgeSystem
from pdebench.pde.edge_solvers.interface import Checks, DiffusionSolver, check_samples, relative
from pdebench.pde.edge_solvers.sensitivity import set_sensitivities
from pdebench.pde.edge_solvers.weighted_sum import WeightedSum, complete_adjoint, set_functional
from pdebench.pde.engine import States
from pdebench.pde.placed_fields.expansion import Expansion
from pdebench.pde.placed_fields.mode_sums import SumArrays

#: With several outputs, so many adjoints share each reading of the factor, and of the field's modes.
ADJOINTS_AT_ONCE = 8
_NO_WEIGHTS = np.empty((0, 0, LANES))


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
    total: WeightedSum | None,
    r: Floats,
) -> None:
    """Each pass starts one part, of LANES samples, and finishes the one before.

    `results` (parts, 4, LANES) gets the largest |log a|, the two sums of set_sensitivities, and -f.
    With a `total`, whose weights are `r` (parts, q, LANES), the result of complete_adjoint replaces -f.
    """
    coefficients, factor, states = workspace
    count, shared = len(results), len(coefficients[0].a)
    for part in range(count + with_states):
        starting, finishing = part < count, with_states and part > 0
        arrays, slot = coefficients[part // shared % 2], part % shared
        if starting and slot == 0:
            set_coefficient(expansion, arrays, x[LANES * part :])
        if total is not None and starting:
            set_functional(total, r[part], arrays.a[slot])
        fused_pass(plan, arrays.a[slot], factor, states, finishing, starting)
        if starting:
            store(results[part], 0, load(arrays.extreme_log, slot))
            store(results[part], 3, load(factor, MINUS_PRODUCT))
        if finishing:
            arrays, slot = coefficients[(part - 1) // shared % 2], (part - 1) % shared
            a = arrays.a[slot]
            if total is not None:
                complete_adjoint(total, r[part - 1], a, states, results[part - 1, 3:])
            set_sensitivities(system, states, states[1:], a, a, results[part - 1, 1:])
            if gradients.shape[1] and (slot == shared - 1 or not starting):
                project_gradients(expansion, arrays, gradients[LANES * (part - 1 - slot) :])


@kernel
def _copy_state(states: Floats, number: Integers, offset: float, out: Floats) -> None:
    """Set `out` (samples, nodes) from the first of a pair of states, whose nodes are numbered by `number`."""
    for node in range(out.shape[1]):
        for lane in range(len(out)):
            out[lane, node] = states[2 * number[node], lane] + offset


@kernel
def _renumber(ends: Integers, number: Integers, order: Integers) -> None:
    """Number the nodes as `ends` meets them, and then the others. `order` gets the inverse of `number`."""
    count = 0
    for place in range(len(ends) + len(number)):
        node = ends[place] if place < len(ends) else place - len(ends)
        if number[node] < 0:
            number[node], order[count], count = count, node, count + 1
        if place < len(ends):
            ends[place] = number[node]


class BatchedSolver(DiffusionSolver):
    name = "batched"
    batch = LANES

    def __init__(self, problem: EdgeProblem, supernodes: Supernodes, threads: int) -> None:
        self._prepare(problem, problem.of_output(0), supernodes, None, threads)

    def _prepare(
        self,
        problem: EdgeProblem,
        system: EdgeSystem,
        supernodes: Supernodes,
        varying: tuple[Integers, Integers] | None,
        threads: int,
    ) -> None:
        """`varying` is that of `edge_assembly`."""
        plan = build_plan(supernodes, edge_assembly(system, varying), threads)
        self.count, self._offset, self._further_rows = problem.count, problem.joint_offset, 0
        # Numbered as the edges meet them, the nodes' states are read in order, which the processor foresees.
        self._number, ends = (
            np.full(len(system.load) + 2, -1, np.int32),
            aligned_copy(system.edge_nodes, np.int32),
        )
        _renumber(ends.reshape(-1), self._number, order := np.empty(len(self._number), np.int32))
        self.system = EdgeSystem(
            aligned_copy(system.edge_start, np.int32),
            ends,
            system.edge_weight,
            *(
                values[order[:-2]]
                for values in (system.load, system.functional, system.fixed, system.boundary)
            ),
        )
        node_of_unknown = self._number[np.append(~system.fixed, [True, True])]
        self.plan, self.threads = plan._replace(nodes=aligned_copy(node_of_unknown[plan.nodes])), threads
        self._idle = defaultdict[bool, deque[_Workspace]](deque)  # by whether they have one lane
        self._has_negative_edges = bool((system.edge_weight < 0).any())
        # With edges of one sign nothing can cancel in f, so values need no check against u and p.
        self._can_cancel = self._has_negative_edges or bool(system.boundary.any())

    def evaluate(self, expansion: Expansion, x: Floats, gradients: bool) -> tuple[Floats, Floats]:
        states, checks = self._fused(expansion, x, gradients, keep_states=False)
        check_samples(*checks)
        return states.f, states.gradients[:, None]

    def solutions(self, expansion: Expansion, x: Floats) -> Floats:
        states, checks = self._fused(expansion, x, False, keep_states=True)
        check_samples(*checks)
        return states.u

    def _one_adjoint(
        self, expansion: Expansion, x: Floats, r: Floats, keep_states: bool
    ) -> tuple[States, Checks]:
        return self._fused(expansion, x, True, keep_states)

    def _fused(
        self,
        expansion: Expansion,
        x: Floats,
        gradients: bool,
        keep_states: bool,
        total: WeightedSum | None = None,
        r: Floats = _NO_WEIGHTS,
    ) -> tuple[States, Checks]:
        """`keep_states` keeps u, and with `gradients` also p."""
        u, p = (np.empty((len(x), len(self.system.load) * keep_states * kept)) for kept in (True, gradients))
        results = np.empty((-(-len(x) // LANES), 4, LANES))
        slopes = np.empty((len(x), x.shape[1] if gradients else 0))
        with_states = gradients or keep_states or self._can_cancel
        one_lane = not keep_states and takes_one_lane(len(x), self.plan.entries)

        def solve(span: tuple[int, int]) -> None:
            rows, parts = slice(*span), slice(span[0] // LANES, -(-span[1] // LANES))
            with self._workspace(expansion, one_lane) as work:
                wanted = (with_states, results[parts], slopes[rows])
                _solve(self.system, self.plan, expansion, work, x[rows], *wanted, total, r[parts])
                if keep_states:
                    _copy_state(work.states, self._number, self._offset, u[rows])
                    _copy_state(work.states[1:], self._number, 0.0, p[rows])

        step = LANES if keep_states else self._samples_per_call(len(x), shared_parts(expansion))
        parallel_map(solve, spans(len(x), step), self.threads)

        extreme_log, lagrangian, scale, minus_f = results.swapaxes(0, 1).reshape(4, -1)[:, : len(x)]
        finite = np.isfinite(minus_f) & np.isfinite(slopes).all(axis=1)
        with np.errstate(invalid="ignore"):
            error = relative(lagrangian + minus_f, scale) if with_states else np.zeros(len(x))
        return States(-minus_f[:, None], slopes, u, p), (extreme_log, finite, error)

    def _samples_per_call(self, count: int, parts: int, passes: int = 1) -> int:
        """Calls of about 0.2 s balance the threads and let Ctrl-C through, yet overlap their parts."""
        threads = usable_threads(self.threads)
        calls = 4 * threads if threads > 1 else 1
        wanted = min(2**24 // (passes * self.plan.entries), -(-count // (LANES * calls)))
        return LANES * max(1, wanted - wanted % parts, min(parts, count // (LANES * threads)))

    @contextmanager
    def _workspace(self, expansion: Expansion, one_lane: bool) -> Iterator[_Workspace]:
        """Arrays for one thread, kept between calls because touching new memory is slow."""
        spares: tuple[SumArrays | None, ...]
        try:
            spares, factor, states = self._idle[one_lane].pop()
        except IndexError:
            spares, nodes = (None, None), len(self.system.load)
            factor, states = (
                lane_array(rows, one_lane=one_lane) for rows in (self.plan.entries, 2 * nodes + 4)
            )
            states[: 2 * nodes] = self.system.boundary.reshape(-1, 1)
            states[2 * (nodes + LEFT) + 1] = -1.0  # which makes its row the right-hand side of p
        first, second = (
            arrays_for(expansion, shared_parts(expansion), spare, self._further_rows, one_lane)
            for spare in spares
        )
        workspace = _Workspace((first, second), factor, states)
        yield workspace
        self._idle[one_lane].append(workspace)
