"""A pilot's coarse model, whose calls go to all ranks if they would keep those waiting."""

import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

import numpy as np
from numpy.typing import ArrayLike

from pdebench.core.arrays import Floats, finite_matrix
from pdebench.core.calls import call_model
from pdebench.core.model import Model, is_pointwise

#: What sharing out one call costs, for each doubling of the ranks
_SECONDS_TO_SHARE = 0.01
#: So many points show whether a model's rounding depends on the other points in its call.
_TRIED = 16


class SharedCoarse(Model):
    """Calls are cut up only where that changes no bit, so the proposal is the same on any number of ranks."""

    def __init__(self, coarse: Model, ranks: int, pool: Callable[[], AbstractContextManager[Model]]) -> None:
        """`pool` gives the same model on all `ranks`."""
        self.inputs, self.output_names = coarse.inputs, coarse.output_names
        self._coarse, self._pool = coarse, pool
        self._worth_sharing = _SECONDS_TO_SHARE * math.log2(2 * ranks)
        self._may_cut: bool | None = None
        self._seconds_per_row = 0.0

    def evaluate(self, x: ArrayLike) -> tuple[Floats, Floats]:
        x, batch = finite_matrix(x, "x"), self._coarse.batch
        if self._may_cut is None and len(x) > max(batch, _TRIED):
            self._may_cut = self._try_cutting(x)
        if self._may_cut and len(x) > batch and len(x) * self._seconds_per_row > self._worth_sharing:
            with self._pool() as pool:
                return pool.evaluate(x)
        return self._timed(x)

    def _try_cutting(self, x: Floats) -> bool:
        """The first call may include compiling, so the second is the one that is timed."""
        batch, is_safe = self._coarse.batch, is_pointwise(self._coarse)
        among_more = self._timed(x[: batch if is_safe else max(2 * batch, _TRIED)])
        alone = self._timed(x[:batch])
        return is_safe or all(map(np.array_equal, alone, (part[:batch] for part in among_more)))

    def _timed(self, x: Floats) -> tuple[Floats, Floats]:
        began = time.perf_counter()
        answer = call_model(self._coarse, x, True)
        self._seconds_per_row = (time.perf_counter() - began) / max(len(x), self._coarse.batch)
        return answer
