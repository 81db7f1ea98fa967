"""The batched solver: shares samples among threads and checks every answer."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.resources import parallel_map
from pdebench.core.samples import spans
from pdebench.solvers.batched.cholesky import factorise, substitute_back
from pdebench.solvers.batched.plan import Plan
from pdebench.solvers.coefficient import (
    Batch,
    batch_for,
    parts_used,
    project_gradients,
    set_coefficient,
    set_sensitivities,
)
from pdebench.solvers.interface import ACCURACY, LARGEST_LOG, Expansion, Solver, System, check_sample
from pdebench.solvers.lanes import LANES, kernel, lane_array, on_huge_pages

_SHARING_PARTS = 32 // LANES


@kernel
def _solve(
    system: System,
    plan: Plan,
    expansion: Expansion,
    batch: Batch,
    factor: Floats,
    x: Floats,
    with_states: bool,
    results: Floats,
    gradients: Floats,
) -> None:
    for first in range(0, len(x), LANES * len(batch.a)):
        set_coefficient(expansion, batch, x[first:])
        for part in range(parts_used(batch, len(x) - first)):
            factorise(plan, batch, part, factor)
            if with_states:
                substitute_back(plan, batch, factor)
                set_sensitivities(system, batch, part)
            for lane in range(min(LANES, len(x) - first - part * LANES)):
                for k in range(results.shape[1]):
                    results[first + part * LANES + lane, k] = batch.results[part, k, lane]
        if gradients.shape[1]:
            project_gradients(expansion, batch, gradients[first:])


def _parts(expansion: Expansion) -> int:
    """A table of modes that outgrows the cache is read once for several parts."""
    return _SHARING_PARTS if expansion.by_line.across.nbytes > 2**21 else 1


class BatchedSolver(Solver):
    name = "batched"
    batch = LANES

    def __init__(self, system: System, plan: Plan, threads: int) -> None:
        # Numbered as the links meet them, the nodes' states are read in order, which the processor foresees.
        met = np.unique(np.append(system.link_nodes, np.arange(len(system.load))), return_index=True)[1]
        order = np.argsort(met)
        self._number = np.argsort(np.append(order, len(order))).astype(np.int32)
        self.system = System(
            on_huge_pages(system.link_start, np.int32),
            on_huge_pages(self._number[system.link_nodes]),
            on_huge_pages(system.link_weight),
            *(values[order] for values in (system.load, system.functional, system.fixed, system.boundary)),
        )
        self.plan, self.threads = plan._replace(nodes=self._number[plan.nodes]), threads
        self._idle: deque[tuple[Batch, Floats]] = deque()
        # With links of one sign nothing can cancel in f, so values need no check against u and p.
        self._can_cancel = bool((system.link_weight < 0).any() or system.boundary.any())

    def evaluate(self, expansion: Expansion, x: Floats, gradients: bool) -> tuple[Floats, Floats]:
        return self._evaluate(expansion, x, gradients, keep_states=False)[:2]

    def states(self, expansion: Expansion, x: Floats) -> tuple[Floats, Floats, Floats]:
        f, gradients, states = self._evaluate(expansion, x, True, keep_states=True)
        return f, gradients, states[:, self._number[:-1]]

    def _evaluate(
        self, expansion: Expansion, x: Floats, gradients: bool, keep_states: bool
    ) -> tuple[Floats, Floats, Floats]:
        states = np.empty((len(x), 2 * len(self.system.load) * keep_states))
        results, slopes = np.empty((len(x), 4)), np.empty((len(x), x.shape[1] if gradients else 0))
        with_states = gradients or self._can_cancel

        def solve(span: tuple[int, int]) -> None:
            rows = slice(*span)
            with self._workspace(expansion) as workspace:
                _solve(
                    self.system,
                    self.plan,
                    expansion,
                    *workspace,
                    x[rows],
                    with_states,
                    results[rows],
                    slopes[rows],
                )
                if keep_states:
                    states[rows] = workspace[0].states[:-2, : span[1] - span[0]].T

        step = LANES if keep_states else self._samples_per_call(len(x), _parts(expansion))
        parallel_map(solve, spans(len(x), step), self.threads)

        f, extreme_log, lagrangian, scale = results.T
        finite = np.isfinite(f) & np.isfinite(slopes).all(axis=1)
        with np.errstate(invalid="ignore"):
            error = np.abs(f - lagrangian) / np.maximum(scale, 1e-300) if with_states else np.zeros(len(x))
        for sample in np.flatnonzero(~(finite & (extreme_log < LARGEST_LOG) & (error <= ACCURACY))):
            check_sample(int(sample), extreme_log[sample], finite[sample], error[sample])
        return f.copy(), slopes, states.reshape(len(x), states.shape[1] // 2, 2)

    def _samples_per_call(self, count: int, parts: int) -> int:
        """Calls of some tens of milliseconds balance the threads and let Ctrl-C through."""
        calls = 8 * self.threads if self.threads > 1 else 1
        batches = min(2**22 // self.plan.entries, -(-count // (LANES * calls)))
        return LANES * max(1, batches - batches % parts, min(parts, count // (LANES * self.threads)))

    @contextmanager
    def _workspace(self, expansion: Expansion) -> Iterator[tuple[Batch, Floats]]:
        """Arrays for one thread, kept between calls because touching new memory is slow."""
        try:
            spare, factor = self._idle.pop()
        except IndexError:
            spare, factor = None, lane_array(self.plan.entries)
        batch = batch_for(self.system, expansion, _parts(expansion), spare)
        yield batch, factor
        self._idle.append((batch, factor))
