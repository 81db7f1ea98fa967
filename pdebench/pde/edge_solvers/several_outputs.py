"""The batched solver for several outputs, which share each sample's factor."""

from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import numpy as np
from scipy import sparse

from pdebench.core.arrays import Floats, Integers
from pdebench.core.samples import spans
from pdebench.linalg.lanes import LANES, lane_array
from pdebench.linalg.one_lane import takes_one_lane
from pdebench.linalg.symbolic.supernodes import Supernodes
from pdebench.parallel.resources import parallel_map
from pdebench.pde.edge_solvers.batched_solver import ADJOINTS_AT_ONCE, BatchedSolver
from pdebench.pde.edge_solvers.coefficient import arrays_for, shared_parts
from pdebench.pde.edge_solvers.edge_plan import unknowns_of
from pdebench.pde.edge_solvers.edge_system import EdgeProblem
from pdebench.pde.edge_solvers.edge_tangents import solve_tangents
from pdebench.pde.edge_solvers.interface import ACCURACY, Checks, check_samples, is_sound, relative
from pdebench.pde.edge_solvers.kept_factor import (
    ERROR,
    SolveArrays,
    Solves,
    estimate_errors,
    solve_adjoints,
    solve_misfits,
    solve_part,
)
from pdebench.pde.edge_solvers.sides import SparseRows, sides_of, touched_nodes
from pdebench.pde.edge_solvers.weighted_sum import WeightedSum
from pdebench.pde.engine import States
from pdebench.pde.placed_fields.expansion import BLOCK, Expansion

#: With more outputs than so many for each term, it is quicker to solve for each term's tangent.
_OUTPUTS_PER_TERM = 3


class SeveralOutputsSolver(BatchedSolver):
    """A pullback takes the fused pass, with the weighted sum as its one output. All else keeps the factor."""

    def __init__(self, problem: EdgeProblem, supernodes: Supernodes, threads: int) -> None:
        bare = problem.weighted(np.zeros(problem.count), problem.joint_offset)
        output, node = touched_nodes(sides_of(bare, problem.functionals, problem.shares), bare)
        touched, first_row = np.unique(node), bare.points + BLOCK
        rows = first_row + np.arange(len(touched))
        self._prepare(problem, bare, supernodes, (touched, rows), threads)
        self._further_rows = len(touched) + 1
        row_of = np.full(len(bare.load), first_row + len(touched), np.int32)
        row_of[self._number[touched]] = rows

        system, order = self.system, np.argsort(self._number[:-2])
        offsets, offset_of = np.unique(problem.offsets, return_inverse=True)
        levels = (problem.system.boundary[order, 0] - offsets[:, None]) * system.fixed
        loads = sides_of(
            system, sparse.csr_array(np.tile(system.load, (len(offsets), 1))), sparse.csr_array(levels)
        )
        outputs = sides_of(system, problem.functionals[:, order], problem.shares[:, order])
        total = WeightedSum(outputs, problem.shares @ bare.load, row_of, first_row)
        paths = _paths(supernodes, output // 2, unknowns_of(bare)[node], (problem.count + 1) // 2)
        state_rows = 2 * np.arange(len(order), dtype=np.int32)
        joint = int(np.searchsorted(offsets, problem.joint_offset))
        self._solves = Solves(system, self.plan, loads, total, offset_of, joint, paths, state_rows)
        self._idle_arrays = defaultdict[bool, deque[SolveArrays]](deque)

    def evaluate(self, expansion: Expansion, x: Floats, gradients: bool) -> tuple[Floats, Floats]:
        by_tangents = gradients and self.count > _OUTPUTS_PER_TERM * x.shape[1]
        if gradients and not by_tangents:
            return self._by_adjoints(expansion, x)
        f, slopes, checks = self._solve_all(expansion, x, "tangents" if by_tangents else None)
        sound = is_sound(*checks) & (not by_tangents or self._agree_with_an_adjoint(expansion, x, f, slopes))
        # An output whose own terms are tiny is judged more fairly beside those of its adjoint.
        for rows, checked in self._one_by_one(expansion, x, ~sound):
            slopes[rows] = checked[:, :, : slopes.shape[2]]
        return f, slopes

    def _by_adjoints(self, expansion: Expansion, x: Floats) -> tuple[Floats, Floats]:
        f, slopes, checks = self._solve_all(expansion, x, "adjoints")
        check_samples(*checks)
        return f, slopes

    def _agree_with_an_adjoint(
        self, expansion: Expansion, x: Floats, f: Floats, slopes: Floats
    ) -> np.ndarray:
        """Tangents have no check of their own. So try a sum of the outputs, in which each counts alike."""
        with np.errstate(all="ignore"):
            sizes = np.abs(slopes).max(axis=2) + 1e-4 * np.abs(f)
            r = np.where(sizes > 0, np.cos(np.arange(self.count) ** 2) / sizes, 0.0)
            states, checks = self._one_adjoint(expansion, x, r, False)
            misses = np.abs((r[:, None] @ slopes)[:, 0] - states.gradients).max(axis=1)
        return is_sound(*checks) & (misses <= ACCURACY)

    def solutions(self, expansion: Expansion, x: Floats) -> Floats:
        first = np.zeros((-(-len(x) // LANES), self.count, LANES))
        first[:, 0] = 1  # the fused pass checks u against an adjoint
        states, checks = self._fused(expansion, x, False, True, self._solves.total, first)
        for _ in self._one_by_one(expansion, x, ~is_sound(*checks)):
            pass
        return states.u

    def _one_adjoint(
        self, expansion: Expansion, x: Floats, r: Floats, keep_states: bool
    ) -> tuple[States, Checks]:
        weights = np.pad(r, ((0, -len(r) % LANES), (0, 0))).reshape(-1, LANES, r.shape[1]).mT.copy()
        return self._fused(expansion, x, True, keep_states, self._solves.total, weights)

    def _misfit_adjoint(
        self, expansion: Expansion, x: Floats, data: Floats, precision: Floats
    ) -> tuple[Floats, Floats, Checks]:
        f, gradients = np.empty((len(x), self.count)), np.empty(x.shape)
        results, target = np.empty((-(-len(x) // LANES), 4, LANES)), np.array([data, precision], float)

        def solve(span: tuple[int, int]) -> None:
            rows, parts = slice(*span), slice(span[0] // LANES, -(-span[1] // LANES))
            with self._arrays(expansion) as arrays:
                wanted = (f[rows], results[parts], gradients[rows])
                solve_misfits(self._solves, expansion, arrays, x[rows], target, *wanted)

        parallel_map(
            solve, spans(len(x), self._samples_per_call(len(x), shared_parts(expansion))), self.threads
        )
        _, error, scale, extreme_log = results.swapaxes(0, 1).reshape(4, -1)[:, : len(x)]
        finite = np.isfinite(f).all(axis=1) & np.isfinite(gradients).all(axis=1)
        return f, gradients, (extreme_log, finite, relative(error, scale))

    def _solve_all(
        self, expansion: Expansion, x: Floats, gradients: Literal["adjoints", "tangents"] | None
    ) -> tuple[Floats, Floats, Checks]:
        solves, count = self._solves, self.count
        results = np.empty((-(-len(x) // LANES), count, 4, LANES))
        slopes = np.empty((len(x), count, x.shape[1] if gradients else 0))
        one_lane = takes_one_lane(len(x), self.plan.entries)

        def solve(span: tuple[int, int]) -> None:
            in_lanes = np.empty((count * LANES, slopes.shape[2]))
            with self._arrays(expansion, one_lane) as arrays:
                for part, start in enumerate(range(*span, LANES)):
                    own, stop = results[start // LANES], min(start + LANES, span[1])
                    solve_part(solves, expansion, arrays, x[slice(*span)], part, own)
                    if gradients == "tangents":
                        slopes[start:stop] = self._tangents(expansion, arrays, part).T[: stop - start]
                    if gradients == "adjoints":
                        for first in range(0, count, ADJOINTS_AT_ONCE):
                            solve_adjoints(solves, expansion, arrays, part, first, own, in_lanes)
                        slopes[start:stop] = in_lanes.reshape(count, LANES, -1).swapaxes(0, 1)[: stop - start]
                    elif self._has_negative_edges:
                        estimate_errors(solves, arrays, part, own)
                    else:
                        own[:, ERROR] = 0.0  # with edges of one sign, u is exact to rounding

        passes = 1 + min(count, slopes.shape[2] * _OUTPUTS_PER_TERM) // ADJOINTS_AT_ONCE
        step = self._samples_per_call(len(x), shared_parts(expansion), passes)
        parallel_map(solve, spans(len(x), step), self.threads)
        f, error, scale, extreme_log = results.transpose(2, 0, 3, 1).reshape(4, -1, count)[:, : len(x)]
        finite = np.isfinite(f).all(axis=1) & np.isfinite(slopes).all(axis=(1, 2))
        return f.copy(), slopes, (extreme_log[:, 0], finite, relative(error, scale).max(axis=1))

    def _tangents(self, expansion: Expansion, arrays: SolveArrays, part: int) -> Floats:
        """(terms, q, LANES)"""
        modes, gradients = expansion._replace(mean=0.0), np.empty((expansion.terms, self.count, LANES))
        for first, stop in spans(expansion.terms, ADJOINTS_AT_ONCE):
            units = np.eye(stop - first, expansion.terms, first).repeat(LANES, axis=0)
            solve_tangents(self._solves, modes, arrays, part, units, gradients[first:stop])
        return gradients

    @contextmanager
    def _arrays(self, expansion: Expansion, one_lane: bool = False) -> Iterator[SolveArrays]:
        with self._workspace(expansion, one_lane) as work:
            try:
                *_, solutions, adjoints, spare, results = self._idle_arrays[one_lane].pop()
            except IndexError:
                pairs, spare = self._solves.offset_of.max() // 2 + 1, None
                solutions = lane_array(pairs, len(work.states), one_lane=one_lane)
                adjoints = lane_array(max(pairs, ADJOINTS_AT_ONCE // 2), len(work.states), one_lane=one_lane)
                results = lane_array(self.count, 4)
            sensitivities = arrays_for(expansion, ADJOINTS_AT_ONCE, spare, one_lane=one_lane)
            arrays = SolveArrays(
                work.coefficients[0], work.factor, solutions, adjoints, sensitivities, results
            )
            yield arrays
            self._idle_arrays[one_lane].append(arrays)


def _paths(supernodes: Supernodes, pair: Integers, unknown: Integers, pairs: int) -> SparseRows:
    """For each pair, the groups on the ways from its unknowns to the root. Elsewhere it stays zero."""
    panels, groups = len(supernodes.width), len(supernodes.group_start) - 1
    panel: Integers = np.repeat(np.arange(panels), supernodes.width)[np.argsort(supernodes.nodes)[unknown]]
    group_of = np.repeat(np.arange(groups), np.diff(supernodes.group_start))
    reached = [np.arange(0)]
    while len(panel):
        pair, panel = np.divmod(np.unique(pair * panels + panel), panels)
        reached.append(np.unique(pair * groups + group_of[panel]))
        panel = supernodes.parent[panel]
        pair, panel = pair[panel >= 0], panel[panel >= 0]
    pair, group = np.divmod(np.unique(np.concatenate(reached)), groups)
    return SparseRows(np.searchsorted(pair, np.arange(pairs + 1)), group.astype(np.int32), np.empty(0))
