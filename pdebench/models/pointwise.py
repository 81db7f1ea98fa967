"""What users' functions and commands share: physical units, the chain rule and finite differences."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pdebench.core.arrays import Floats, finite_matrix
from pdebench.core.display import Description
from pdebench.core.errors import AT_INPUTS, InputError, SampleError, setup_fault
from pdebench.core.input_specs import InputsLike
from pdebench.core.model import Model
from pdebench.core.outputs import UNNAMED, checked_output_names, output_axis
from pdebench.core.paths import PathLike
from pdebench.core.samples import spans
from pdebench.core.wording import advice, option
from pdebench.io.tables.bounds import inputs_from
from pdebench.models.settings import PointwiseSettings

#: f, and its gradient (m,) by the physical inputs if the model gave one; (q,) and (q, m) for several outputs
Answer = tuple[float | Floats, Floats | None]
#: How many scattered points show how much the outputs vary, and how many are tried if some fail
_FAR_VALUES, _FAR_TRIES = 3, 8
#: The steps of so many points are found at once, as NumPy takes longer over one than a cheap function does.
_STEPS_TOGETHER = 64


class _Steps(NamedTuple):
    """The finite differences at one point."""

    #: (m, 2) the physical values that each input takes in turn
    moved: Floats
    #: (m,) twice each step, with its sign
    widths: Floats
    at_bound: np.ndarray
    is_round: bool


class PointFailure(Exception):
    """One evaluation failed; the message says how."""


class SetupFault(PointFailure):
    """The model is not set up as it was described, so other points would fare no better."""


def miscounted(numbers: ArrayLike) -> type[PointFailure]:
    """What too many or too few numbers are. None at all, or a NaN, is how a model may say that it failed."""
    return SetupFault if np.size(numbers) and np.isfinite(numbers).all() else PointFailure


class Pointwise(Model):
    """A model that takes one point at a time, in physical units."""

    #: The step of finite differences, in normalised units, unless another is given
    default_step: float
    incidental = (*Model.incidental, "_far_values")
    _is_pointwise = True

    def __init__(self, inputs: InputsLike | PathLike, settings: PointwiseSettings) -> None:
        self.inputs = inputs_from(inputs)
        #: The outputs' names, if the user gave them
        self._declared = (
            None
            if settings.outputs is None
            else checked_output_names(settings.outputs, self.inputs.listed_names, "outputs")
        )
        self.output_names = self._declared or UNNAMED
        self.differences = settings.differences or settings.step is not None
        self.step = settings.step or self.default_step

    @abstractmethod
    def _answer(self, x: Floats, with_gradient: bool) -> Answer:
        """Evaluate at one physical point, which must be left as it is, or raise PointFailure.

        It has a value for every listed input, the fixed ones too. So may the gradient.
        """

    def identity(self) -> dict[str, Any]:
        outputs = {"outputs": list(self._declared)} if self._declared else {}
        return outputs | ({"differences": self.step} if self.differences else {})

    def details(self) -> dict[str, Any]:
        note = f"Gradients, where used, are finite differences with step {self.step:g} in normalised units."
        return {"notes": [note] if self.differences else []}

    def _description(self) -> Description:
        facts = {"inputs": len(self.inputs), "names": self.inputs.names, "outputs": self._declared}
        step = self.step if self.differences else None
        return Description(type(self).__name__, facts | {"step of differences": step})

    def values(self, x: ArrayLike) -> Floats:
        return self._each(x, with_gradients=False)[0]

    def evaluate(self, x: ArrayLike) -> tuple[Floats, Floats]:
        return self._each(x, with_gradients=True)

    def _each(self, x: ArrayLike, with_gradients: bool) -> tuple[Floats, Floats]:
        points = finite_matrix(x, "x", len(self.inputs))
        self.inputs.require_within_bounds(points)
        f = np.empty((len(points), *output_axis(len(self.output_names))))
        gradients = np.empty((*f.shape, points.shape[1] if with_gradients else 0))
        physical = self.inputs.to_physical(points)
        stretch, steps = self.inputs.stretch(physical), self._steps(points)
        for row, point in enumerate(physical):
            try:
                f[row], gradient = self._checked(row, point, with_gradients and not self.differences)
                if with_gradients and self.differences:
                    gradient = self._differences(row, point, f[row], next(steps))
                elif gradient is not None:
                    gradient = gradient * stretch[row]
            except SampleError as error:
                error.finished = f[:row], gradients[:row]
                raise
            if gradient is not None:
                gradients[row] = gradient
            elif with_gradients:
                raise InputError(
                    "the model gives a value but no gradient; ask for finite differences "
                    f"({option('differences', True)}), or use the gradient-free check "
                    f"({advice('pb.check', 'pdebench check')})"
                )
        return f, gradients

    def _checked(self, row: int, x: Floats, with_gradient: bool) -> Answer:
        """The answer at a physical point, if it is finite and of the right shape."""
        try:
            f, gradient = self._answer(self.inputs.with_fixed(x) if self.inputs.fixed else x, with_gradient)
            if not (math.isfinite(f) if isinstance(f, float) else np.isfinite(f).all()):
                output = int(np.isfinite(f).argmin())
                raise PointFailure(f"the model gave {np.ravel(f)[output]}{self._for(output)}")
            if gradient is None or not with_gradient:
                return f, None
            if self.inputs.fixed and gradient.shape[-1:] == self.inputs.is_random.shape:
                gradient = gradient[..., self.inputs.is_random]
            shape = x.shape if isinstance(f, float) else f.shape + x.shape
            if gradient.shape != shape or np.count_nonzero(np.isfinite(gradient)) < gradient.size:
                raise miscounted(gradient)(self._fault_of(gradient))
        except PointFailure as failure:
            raise self._error(row, x, failure) from failure.__cause__
        return f, gradient

    def _fault_of(self, gradient: Floats) -> str:
        outputs, inputs = len(self.output_names), len(self.inputs)
        fixed = f" and {len(self.inputs.fixed)} fixed" if self.inputs.fixed else ""
        if outputs == 1 and gradient.shape != (inputs,):
            return (
                f"the gradient has shape {gradient.shape}, but there are {inputs} inputs{fixed}; "
                f"if it is another output, name them all with {option('outputs')}"
            )
        if outputs > 1 and gradient.shape != (outputs, inputs):
            return (
                f"the gradients have shape {gradient.shape}, but should have ({outputs}, {inputs}): "
                "a row for each output, and a column for each input"
            )
        bad = int(np.isfinite(gradient).argmin())
        output, column = divmod(bad, inputs)
        return f"the derivative by {self.inputs.names[column]} is {gradient.flat[bad]}{self._for(output)}"

    def _for(self, output: int) -> str:
        return f" for {self.output_names[output]!r}" if len(self.output_names) > 1 else ""

    def _error(self, row: int, x: Floats, failure: PointFailure) -> SampleError:
        point = ", ".join(
            f"{name}={value!r}" for name, value in zip(self.inputs.names, x.tolist(), strict=True)
        )
        kind = setup_fault if isinstance(failure, SetupFault) else SampleError
        return kind(row, f"{failure}{AT_INPUTS}{point}")

    def _steps(self, z: Floats) -> Iterator[_Steps]:
        """Central differences, or one-sided and inward within a step of a bound."""
        for start, stop in spans(len(z), _STEPS_TOGETHER):
            some = z[start:stop]
            at_bound = self.inputs.bounded & (np.abs(some) + self.step > 1)
            step = np.where(at_bound, -np.sign(some), 1.0) * self.step
            moved = self.inputs.to_physical(some + np.array([step, np.where(at_bound, 2 * step, -step)]))
            is_round = (some == some.round(6)).all(axis=1)
            yield from map(_Steps, moved.transpose(1, 2, 0), 2 * step, at_bound, is_round)

    def _differences(self, row: int, x: Floats, f: float | Floats, steps: _Steps) -> Floats:
        """Of second order."""
        values, point = [], x.copy()
        try:
            for k, pair in enumerate(steps.moved.tolist()):
                for point[k] in pair:
                    values.append(self._checked(row, point, False)[0])
                point[k] = x[k]
        except SampleError as error:
            error.cause = f"at a step of the finite differences, {error.cause}"
            raise
        seen = np.array([*values, f])
        if not steps.is_round:  # where an exact answer can be round too
            self._require_digits(row, x, seen.reshape(len(seen), -1))
        first, second = seen[:-1:2].T, seen[1::2].T
        change = first - second
        if np.count_nonzero(steps.at_bound):
            centre = f if isinstance(f, float) else f[:, None]
            change = np.where(steps.at_bound, 4 * (first - centre) - (second - centre), change)
        return change / steps.widths

    def _require_digits(self, row: int, x: Floats, seen: Floats) -> None:
        """`seen` (k, q) holds the outputs around the point x, and last at x itself."""
        for output, values in enumerate(seen.T.tolist()):
            if self._is_too_coarse(values, output):
                larger = option("step", float(f"{min(10 * self.step, 0.5):g}"))
                fault = SetupFault(
                    f"the output ({values[-1]!r}{self._for(output)}) has too few digits for finite "
                    f"differences with step {self.step:g}; give more digits, or try {larger}"
                )
                raise self._error(row, x, fault)

    def _is_too_coarse(self, seen: list[float], output: int) -> bool:
        """Whether f changes too little over a step for its digits, and not just because it is flat here."""
        if not _too_few_digits(seen, spread := max(seen) - min(seen)):
            return False
        values = seen + self._far_values[:, output].tolist()
        return _too_few_digits(values, max(spread, 2 * self.step * (max(values) - min(values))))

    @cached_property
    def _far_values(self) -> Floats:
        """(k, q) the outputs at a few scattered points, to show how much they vary."""
        found = []
        for point in np.random.default_rng(0).uniform(-1, 1, (_FAR_TRIES, len(self.inputs))):
            with suppress(SampleError):
                found.append(self.values(point))
            if len(found) == _FAR_VALUES:
                break
        return np.reshape(found, (-1, len(self.output_names)))


def _too_few_digits(values: list[float], spread: float) -> bool:
    """Whether a spread is above 0, but under 50 units of the last decimal digit that any value uses."""
    places = (int(Decimal(repr(value)).normalize().as_tuple().exponent) for value in values)
    return spread > 0 and all(spread < 50 * 10.0**place for place in places)
