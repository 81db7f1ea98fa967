"""The engine for any statement: it cuts points into batches, and shares those among threads."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.errors import SampleError
from pdebench.core.samples import spans
from pdebench.linalg.compiling import LANES
from pdebench.linalg.one_lane import takes_one_lane
from pdebench.parallel.resources import parallel_map
from pdebench.pde.backends.backend_choice import choose_backend
from pdebench.pde.engine import Engine, States
from pdebench.pde.statement.problem import Statement
from pdebench.pde.stepping.adjoint import Adjoint, vector_bytes
from pdebench.pde.stepping.compiled_forms import CompiledForms
from pdebench.pde.stepping.guides import find_guide
from pdebench.pde.stepping.paired_adjoint import PairedAdjoint, can_pair
from pdebench.pde.stepping.tangents import Tangents, prefers_tangents


class SteppingEngine(Engine):
    def __init__(self, statement: Statement, solver: str, threads: int) -> None:
        """Collective."""
        backend = choose_backend(statement, solver, threads, vector_bytes(statement, LANES))
        self.name, self.notes = backend.name, backend.notes
        self.threads, self.batch = backend.threads, backend.lanes
        self._statement = statement
        self._forms = CompiledForms(statement, backend, find_guide(statement, backend.name))
        self._kind: type[Adjoint] = PairedAdjoint if can_pair(self._forms) else Adjoint
        if prefers_tangents(self._forms):
            self._kind = Tangents
        self._inputs, self._names = statement.inputs.inputs, statement.outputs.names
        self._idle = defaultdict[bool, deque[Adjoint]](deque)  # by whether they have one lane

    def values(self, x: Floats) -> Floats:
        f = np.empty((len(x), len(self._names)))

        def solve(work: Adjoint, rows: slice) -> None:
            f[rows] = self._outputs(work.solve(self._physical(x[rows], work)), x[rows])

        self._in_batches(solve, len(x))
        return f

    def evaluate(self, x: Floats) -> tuple[Floats, Floats]:
        q = len(self._names)
        f, gradients = np.empty((len(x), q)), np.empty((len(x), q, x.shape[1]))

        def solve(work: Adjoint, rows: slice) -> None:
            found = work.jacobian(self._physical(x[rows], work), measured := np.zeros((q, work.lanes)))
            f[rows] = self._outputs(measured, x[rows])
            gradients[rows] = self._gradients(found, x[rows]).swapaxes(0, 1)

        self._in_batches(solve, len(x))
        return f, gradients

    def pull_back(self, x: Floats, r: Floats) -> Floats:
        gradients = np.empty(x.shape)

        def solve(work: Adjoint, rows: slice) -> None:
            found = work.solve_with_gradients(
                self._physical(x[rows], work), _filled(r[rows], work).T[None], None
            )
            gradients[rows] = self._gradients(found, x[rows])[0]

        self._in_batches(solve, len(x))
        return gradients

    def misfit(self, x: Floats, data: Floats, precision: Floats) -> tuple[Floats, Floats]:
        f, gradients = np.empty((len(x), len(data))), np.empty(x.shape)

        def solve(work: Adjoint, rows: slice) -> None:
            f[rows] = self._outputs(work.solve(self._physical(x[rows], work)), x[rows])
            found = work.gradients(_filled(precision * (f[rows] - data), work).T[None])
            gradients[rows] = self._gradients(found, x[rows])[0]

        self._in_batches(solve, len(x))
        return f, gradients

    def states(self, x: Floats, r: Floats) -> States:
        dofs = self._statement.unknowns.size
        states = States(np.empty(r.shape), np.empty(x.shape), *np.empty((2, len(x), dofs)))

        def solve(work: Adjoint, rows: slice) -> None:
            count, adjoint = rows.stop - rows.start, np.empty((dofs, work.lanes))
            states.f[rows] = self._outputs(work.solve(self._physical(x[rows], work)), x[rows])
            states.u[rows] = work.trajectory.values[self._statement.u].T[:count]
            found = work.gradients(_filled(r[rows], work).T[None], adjoint)
            states.gradients[rows] = self._gradients(found, x[rows])[0]
            states.adjoint[rows] = adjoint.T[:count]

        self._in_batches(solve, len(x))
        outputs = self._statement.outputs
        for weights, quantity in zip((r * outputs.weights[-1:].toarray()).T, outputs.each, strict=True):
            if quantity.shares is not None:  # the adjoint of a flux has these for its Dirichlet values
                states.adjoint[:] += np.outer(weights, quantity.shares.x.array)
        return states

    def solutions(self, x: Floats, steps: Sequence[int]) -> Floats:
        u = np.empty((len(x), len(steps), self._statement.unknowns.size))
        place_of = {step: place for place, step in enumerate(steps)}

        def solve(work: Adjoint, rows: slice) -> None:
            path, count = work.trajectory, rows.stop - rows.start
            for step in path.forward(self._physical(x[rows], work)):
                if step in place_of:
                    u[rows, place_of[step]] = path.values[self._statement.u].T[:count]
            if 0 in place_of:
                u[rows, place_of[0]] = path.start.T[:count]

        self._in_batches(solve, len(x))
        return u

    def history(self, x: Floats) -> Iterator[tuple[float, Floats]]:
        if (timeline := self._statement.timeline).end is None:
            return
        with self._workspace(False) as work:
            for step in work.trajectory.forward(self._physical(x[None], work)):
                if step == 1:
                    yield 0.0, work.trajectory.start[:, 0].copy()
                yield timeline.time(step), work.trajectory.values[self._statement.u][:, 0].copy()

    def _physical(self, x: Floats, work: Adjoint) -> Floats:
        return self._inputs.to_physical(_filled(x, work))

    def _total(self, additive: Floats) -> Floats:
        comm = self._statement.comm
        return additive if comm.size == 1 else np.sum(comm.allgather(additive), axis=0)

    def _outputs(self, additive: Floats, x: Floats) -> Floats:
        f = self._total(additive).T[: len(x)]
        if not np.isfinite(f).all():
            lane, output = np.argwhere(~np.isfinite(f))[0]
            raise SampleError(int(lane), f"output {self._names[output]!r} is {f[lane, output]}")
        return f

    def _gradients(self, additive: Floats, x: Floats) -> Floats:
        """(count, n, m), in normalised units."""
        gradients = self._total(additive)[:, : len(x)]
        gradients *= self._inputs.stretch(self._inputs.to_physical(x))
        if not np.isfinite(gradients).all():
            _, lane, column = np.argwhere(~np.isfinite(gradients))[0]
            raise SampleError(int(lane), f"the derivative by {self._inputs.names[column]} is not finite")
        return gradients

    def _in_batches(self, solve: Callable[[Adjoint, slice], None], count: int) -> None:
        one_lane = takes_one_lane(count, self._forms.backend.entries)

        def one(span: tuple[int, int]) -> None:
            # What overflows in a lane is found, and reported as its sample's failure.
            with self._workspace(one_lane) as work, np.errstate(all="ignore"):
                try:
                    solve(work, slice(*span))
                except SampleError as error:
                    raise SampleError(min(span[0] + error.sample, span[1] - 1), error.cause) from None

        parallel_map(one, spans(count, self.batch), self.threads)

    @contextmanager
    def _workspace(self, one_lane: bool) -> Iterator[Adjoint]:
        """Arrays for one thread, kept between calls because touching new memory is slow."""
        try:
            work = self._idle[one_lane].pop()
        except IndexError:
            work = self._kind(self._forms.on_one_lane() if one_lane else self._forms)
        try:
            yield work
        finally:
            self._idle[one_lane].append(work)


def _filled(rows: Floats, work: Adjoint) -> Floats:
    """Spare lanes repeat the last row."""
    return rows if len(rows) == work.lanes else rows[np.minimum(np.arange(work.lanes), len(rows) - 1)]
