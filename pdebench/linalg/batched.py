"""The sparse solvers that put users' matrices and vectors into lanes, and take the solutions out."""

from collections import deque

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.samples import spans
from pdebench.linalg.checked.accuracy import SINGULAR_ERROR
from pdebench.linalg.compiling import kernel
from pdebench.linalg.factors import SparseSolver
from pdebench.linalg.lane_system import LaneAnalysis, LaneMatrices, LaneSystem
from pdebench.linalg.lanes import LANES, lane_array
from pdebench.linalg.numeric.triangular import SIDES_AT_ONCE
from pdebench.linalg.pattern import Pattern
from pdebench.parallel.resources import require_memory


class BatchedLu(SparseSolver):
    name = "batched-lu"
    batch = LANES
    _symmetric = False

    def __init__(self, pattern: Pattern) -> None:
        super().__init__(pattern)
        # With every unknown free, the slots are the pattern's entries.
        analysis = LaneAnalysis(pattern, np.ones(pattern.size, bool), self._symmetric)
        self._store_bytes = analysis.workspace_bytes
        needed = analysis.shared_bytes + self._store_bytes
        require_memory(needed, "the batched solver for this pattern", "use the petsc solver")
        self._system = LaneSystem(analysis)
        #: Room for right-hand sides and solutions, kept between calls because new memory is slow to touch
        self._idle_vectors: deque[Floats] = deque()

    def _allocate(self, count: int) -> list[LaneMatrices]:
        require_memory(
            count * self._store_bytes, f"factoring {count * LANES:,} matrices", "factor fewer at a time"
        )
        return [self._system.matrices() for _ in range(count)]

    def _factor(self, store: LaneMatrices, values: Floats) -> dict[int, str]:
        _into_lanes(values[..., None], store.values[None, :-1])
        errors = store.factor(np.arange(LANES) < len(values))
        return dict.fromkeys(
            np.flatnonzero(errors > SINGULAR_ERROR).tolist(), "is singular to within rounding"
        )

    def _solve(self, store: LaneMatrices, b: Floats, x: Floats, transposed: bool) -> None:
        wanted = np.arange(LANES) < len(b)
        try:
            vectors = self._idle_vectors.pop()
        except IndexError:
            vectors = lane_array(2, SIDES_AT_ONCE, b.shape[1])
        sides, found = vectors
        for start, stop in spans(b.shape[2], SIDES_AT_ONCE):
            _into_lanes(b[..., start:stop], sides)
            store.solve(sides[: stop - start], found[: stop - start], transposed, wanted)
            _out_of_lanes(found, x[..., start:stop])
        self._idle_vectors.append(vectors)


class BatchedCholesky(BatchedLu):
    """Refuses what Cholesky cannot take, so that nobody pays for both factorisations unawares."""

    name = "batched"
    _symmetric = True

    def _factor(self, store: LaneMatrices, values: Floats) -> dict[int, str]:
        singular, cholesky, causes = super()._factor(store, values), store.preferred, {}
        for lane in range(len(values)):
            if cholesky.asymmetric[lane]:
                causes[lane] = "is not symmetric; give both of its triangles, or use solver='batched-lu'"
            elif lane in singular or not cholesky.usable[lane]:
                causes[lane] = "is not positive definite: it is indefinite, or singular to within rounding"
        return causes


@kernel
def _into_lanes(b: Floats, vectors: Floats) -> None:
    for i in range(b.shape[1]):
        for side in range(b.shape[2]):
            for lane in range(len(b)):
                vectors[side, i, lane] = b[lane, i, side]


@kernel
def _out_of_lanes(vectors: Floats, x: Floats) -> None:
    for i in range(x.shape[1]):
        for side in range(x.shape[2]):
            for lane in range(len(x)):
                x[lane, i, side] = vectors[side, i, lane]
