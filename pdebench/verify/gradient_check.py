"""The check of a user's gradient against the model's values, before a run and on its samples."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.calls import call_model
from pdebench.core.errors import InputError, SampleError
from pdebench.core.model import Model
from pdebench.core.run import Run
from pdebench.core.samples import Samples, rows_per_chunk, take
from pdebench.core.wording import advice, option
from pdebench.verify.jumps import find_jump, hidden_inputs
from pdebench.verify.slopes import SlopeTolerance, mismatches

_ORDINARY, _HEAVIEST = 3, 2
#: Noise in differences enters C only by its square.
_GIVEN_ACCURACY, _DIFFERENCED_ACCURACY = SlopeTolerance(0.01, 0.001), SlopeTolerance(0.07, 0.07)
#: The least jump that matters, as a share of the spread of f. Differences magnify smaller ones.
_LEAST_JUMP, _LEAST_JUMP_IN_STEPS = 0.05, 10
#: Rounding, as a share of f. Beside a given gradient, f may have only six digits.
_SIX_DIGITS, _ALL_DIGITS = 2e-5, 1e-13
#: For each test of a model that is known to fail in places
_TRIES = 8
Found = TypeVar("Found")


class GradientCheck:
    """A given gradient that the values contradict is refused. Other faults make a run unreliable.

    A model that fails at a point of the check is not judged there: the run's own samples report failures.
    """

    def __init__(self, model: Model, step: float | None, among: int = 1) -> None:
        """`step` is that of the finite differences, or None if the model gives its gradient.

        The model's one output may be `among` several, whose checks then all use the same points.
        """
        self._model, self._step, self._among = model, step, among

    def before(self, seed: int) -> None:
        if not self._step:
            with suppress(SampleError):
                self.require_right(ordinary_samples(self._model, seed, _ORDINARY))

    def after(self, run: Run, checked: Run | None) -> Run:
        """The run with any doubts. Those of the `checked` run that it extends stand, unless C has moved."""
        doubts = checked.config.gradient_doubts if checked else None
        if checked is None or doubts is None or _trace(run) > 2 * _trace(checked):
            rows = take(run.rows, max(0, len(run) - rows_per_chunk(4 * len(run.inputs))), len(run))
            rows, doubts = rows[np.flatnonzero(rows.weights)], []
            if len(rows) > 1:
                found = self.doubts(rows, np.argsort(-heaviness(rows)), self.least_jump(rows, run.std), run)
                doubts += [doubt] if (doubt := next(found, None)) else []
        return replace(run, config=replace(run.config, gradient_doubts=doubts)).with_warnings(*doubts)

    def least_jump(self, rows: Samples, std: float) -> float:
        """The least one that matters."""
        of_spread = min(_LEAST_JUMP, _LEAST_JUMP_IN_STEPS * (self._step or 1))
        of_size = _ALL_DIGITS if self._step else _SIX_DIGITS
        return float(of_spread * std + of_size * np.median(np.abs(rows.f)) + np.finfo(float).tiny)

    def doubts(self, rows: Samples, order: Integers, least: float | None, run: Run) -> Iterator[str]:
        """`order` starts with the heaviest rows. Jumps are sought only if a `least` one is given."""
        tried = partial(_until_it_works, order, _TRIES if run.skipped_failures else 1)
        is_drowned = tried(partial(self._drowned, rows))
        if is_drowned is None and run.skipped_failures:
            yield "the gradients could not be checked against f, as the model fails near every sample tried"
        if is_drowned:
            yield (
                f"finite differences with step {self._step:g} do not match those with other steps, so they "
                "measure noise or jumps in f and not its slope; make f smoother or try another "
                f"{option('step')}, or use the gradient-free check"
            )
        if least is None:
            return
        source = "finite differences" if self._step else "the gradients"
        remedy = "so C leaves that change out; make f continuous, or use the gradient-free check"
        if names := tried(lambda some: hidden_inputs(self._model, rows[np.sort(some)], least)):
            listed = ", ".join(names)
            yield f"{source} miss how f changes with {listed}: they are zero at every sample, {remedy}"
        if jump := tried(lambda some: find_jump(self._model, rows[np.sort(some)], least)):
            point, size = jump
            yield f"{source} miss a step or noise of {size:.3g} in f at {self._at(point)}, {remedy}"

    def _drowned(self, rows: Samples, order: Integers) -> bool:
        """Whether noise drowns the differences. A given gradient is instead refused if it is wrong."""
        if not self._step:
            self.require_right(rows[order[:_HEAVIEST]])
            return False
        # One sample may straddle a kink, which does no harm unless it is the heaviest.
        rows = rows[np.r_[order[:_HEAVIEST], np.sort(order[_HEAVIEST:])[:_ORDINARY]]]
        found = mismatches(self._model, rows, _DIFFERENCED_ACCURACY, shared=self._among > 1)
        return any(count > 0 or mismatch.row == 0 for count, mismatch in enumerate(found))

    def require_right(self, rows: Samples, if_flat: bool = True) -> None:
        """Unless `if_flat`, a line along which f does not change at all is not judged."""
        for row, claimed, measured in mismatches(self._model, rows, _GIVEN_ACCURACY, shared=self._among > 1):
            if measured is not None and (measured or if_flat):
                which = f" of output {self._model.output_names[0]}" * (self._among > 1)
                raise InputError(
                    f"the model's gradient{which} does not match its values: along a line through "
                    f"{self._at(rows.x[row])} it gives a slope of {claimed:.4g}, but f has {measured:.4g}. "
                    f"{self._likely_cause()} its sign, order and units, "
                    f"with `{advice('pb.taylor_test', 'pdebench verify')}`"
                )

    def _likely_cause(self) -> str:
        if self._among == 1:
            return (
                "If the numbers after f are other outputs and no gradient, name them all with "
                f"{option('outputs', 'lift,drag')}, and ask for {option('differences', True)}. "
                "Otherwise check"
            )
        is_square = self._among == len(self._model.inputs)
        return "Each row of the gradients must be one output's. Also check" if is_square else "Check"

    def _at(self, z: Floats) -> str:
        inputs = self._model.inputs
        parts = [f"{name}={x:.6g}" for name, x in zip(inputs.names, inputs.to_physical(z), strict=True)]
        return ", ".join(parts[:8] + ["…"] * (len(parts) > 8))


def _until_it_works(order: Integers, tries: int, test: Callable[[Integers], Found]) -> Found | None:
    """The test's finding on the rows in `order`; or, if the model fails near those, on some of them."""
    random, some = np.random.default_rng(0), order
    for _ in range(tries):
        with suppress(SampleError):
            return test(some)
        some = order[np.sort(random.choice(len(order), max(len(order) // 4, 2), replace=False))]
    return None


def ordinary_samples(model: Model, seed: int, count: int) -> Samples:
    random, bounded = np.random.default_rng([seed, 1]), model.inputs.bounded
    shape = (count, len(bounded))
    x = np.where(bounded, random.uniform(-0.9, 0.9, shape), random.standard_normal(shape))
    return Samples(x, *call_model(model, x, True), np.ones(count))


def heaviness(rows: Samples) -> Floats:
    """The root of each row's term in the trace of C."""
    return np.sqrt(rows.weights) * np.hypot.reduce(np.abs(rows.gradients), axis=1)


def _trace(run: Run) -> float:
    return float(run.space.eigenvalues.sum())
