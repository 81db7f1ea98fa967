"""The gradient check of several outputs. Each is judged in its own units, on evaluations that all share."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from pdebench.core.arrays import Floats, Integers
from pdebench.core.calls import call_model
from pdebench.core.errors import SampleError
from pdebench.core.model import Model
from pdebench.core.one_output import OneOutput
from pdebench.core.results import warnings_by_name
from pdebench.core.run import Run
from pdebench.core.samples import OutputRows, Samples, rows_per_chunk, take
from pdebench.estimators.outputs_summary import with_output_warnings
from pdebench.verify.gradient_check import GradientCheck, heaviness, ordinary_samples
from pdebench.verify.jumps import suspicion

#: Points at which every output is checked. No line can go uphill for all of them, so it takes more.
_ORDINARY, _HEAVIEST = 6, 16
#: Each search for a jump takes evaluations of its own, so only the likeliest outputs get one.
_SEARCHED_FOR_JUMPS = 8
_FEWEST_ROWS = 32


class OutputsCheck:
    """As `GradientCheck`, at a cost that does not grow with the number of outputs."""

    def __init__(self, model: Model, step: float | None) -> None:
        self._model, self._step, shared = model, step, _Remembering(model)
        self._checks = [
            GradientCheck(OneOutput(shared, index), step, len(model.output_names))
            for index in range(len(model.output_names))
        ]
        self._ordinary = cache(lambda seed: ordinary_samples(model, seed, _ORDINARY))

    def before(self, seed: int) -> None:
        """An output that does not change at all may be rounding error, which only the run can tell."""
        self._at_ordinary_points(seed, range(len(self._checks)), if_flat=False)

    def after(self, run: Run, checked: Run | None) -> Run:
        """The run with any doubts, which are sought again when it is extended."""
        varying = [index for index, own in enumerate(run.by_output) if not own.constant]
        self._at_ordinary_points(run.config.seed, varying, if_flat=True)
        inputs, doubts = len(run.inputs), [list[str]() for _ in self._checks]
        count = min(rows_per_chunk(4 * inputs), max(rows_per_chunk(inputs * len(doubts) // 2), _FEWEST_ROWS))
        rows = take(run.rows, max(len(run) - count, 0), len(run))
        rows = rows[np.flatnonzero(rows.weights)]
        if varying and len(rows) > 1:
            for index, found in self._doubts(run, rows, varying):
                doubts[index] += [doubt] if (doubt := next(found, None)) else []
        config = replace(run.config, gradient_doubts=warnings_by_name(run.output_names, doubts))
        return with_output_warnings(replace(run, config=config), doubts)

    def _at_ordinary_points(self, seed: int, outputs: range | list[int], if_flat: bool) -> None:
        if not self._step:
            with suppress(SampleError):
                for index in outputs:
                    self._checks[index].require_right(_own(self._ordinary(seed), index), if_flat)

    def _doubts(self, run: Run, rows: Samples, varying: list[int]) -> Iterator[tuple[int, Iterator[str]]]:
        each = {index: _own(rows, index) for index in varying}
        heavy = _heaviest(np.array([heaviness(own) for own in each.values()]))
        light = np.setdiff1d(np.arange(len(rows)), heavy)
        least = {k: self._checks[k].least_jump(own, run.by_output[k].moments.std) for k, own in each.items()}
        suspects = sorted(varying, key=lambda index: -suspicion(each[index], least[index]))
        for place, index in enumerate(suspects):
            own = each[index]
            order = heavy[np.argsort(-heaviness(own[heavy]))]
            jump = least[index] if place < _SEARCHED_FOR_JUMPS else None
            yield index, self._checks[index].doubts(own, np.r_[order, light], jump, run)


def _own(rows: Samples, index: int) -> Samples:
    return take(OutputRows(rows, index), 0, len(rows))


def _heaviest(sizes: Floats) -> Integers:
    """Of `sizes` (outputs, rows): each output's two largest rows, or those that stand out most."""
    shares = sizes / np.maximum(np.hypot.reduce(sizes, axis=1, keepdims=True), np.finfo(float).tiny)
    leading = np.unique(np.argsort(-shares, axis=1)[:, :2])
    return leading[np.argsort(-shares.max(axis=0)[leading])[:_HEAVIEST]]


class _Remembering(Model):
    """Finds the values at each point once."""

    def __init__(self, model: Model) -> None:
        self.inputs, self.output_names, self._model = model.inputs, model.output_names, model
        self._known: dict[bytes, Floats] = {}
        self._failed: dict[bytes, SampleError] = {}

    def evaluate(self, x: ArrayLike) -> tuple[Floats, Floats]:
        return self._model.evaluate(x)

    def values(self, x: ArrayLike) -> Floats:
        points = np.asarray(x, float)
        keys = [point.tobytes() for point in points]
        if new := [row for row, key in enumerate(keys) if key not in self._known]:
            if (asked := points[new].tobytes()) in self._failed:
                raise self._failed[asked]
            try:
                f = call_model(self._model, points[new], gradients=False)[0]
            except SampleError as error:
                self._failed[asked] = error
                raise
            self._known.update(zip((keys[row] for row in new), f, strict=True))
        return np.array([self._known[key] for key in keys])
