"""The posterior's density as a function of z, whose prior is N(0, I), with its evaluations counted."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import erf

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import SampleError
from pdebench.core.inputs import Inputs

#: From (n, m) points in normalised units to f (n, q) and the misfit's gradients (n, m)
MisfitFunction = Callable[[Floats], tuple[Floats, Floats]]
_FAILURES_BEFORE_SINGLE_ROWS = 3


class OutOfBudget(Exception):
    """The next call of the model would exceed the budget."""


@dataclass
class Spending:
    evaluations: int = 0
    failures: int = 0
    #: Of the first failure
    cause: str = ""


@dataclass
class Positions:
    """Points with what the model gave there. Where it failed, the misfit is infinite."""

    z: Floats
    f: Floats
    misfit: Floats
    #: The misfit's gradient by z
    slope: Floats

    @property
    def energy(self) -> Floats:
        """Minus the logarithm of the density, up to a constant."""
        return self.misfit + 0.5 * squares(self.z)

    def take(self, rows: Integers) -> "Positions":
        return Positions(self.z[rows], self.f[rows], self.misfit[rows], self.slope[rows])

    def put(self, rows: Integers, other: "Positions") -> None:
        self.z[rows], self.f[rows], self.misfit[rows], self.slope[rows] = vars(other).values()


class Density:
    def __init__(self, inputs: Inputs, data: Floats, precision: Floats, evaluate: MisfitFunction) -> None:
        self.inputs, self.data, self.precision, self._evaluate = inputs, data, precision, evaluate
        self._bounded = np.flatnonzero(inputs.bounded)
        self._scales = np.where(inputs.transformed, 0, inputs.stretch(np.ones(len(inputs))))
        self.spent = Spending()
        #: No call may take the evaluations beyond this.
        self.limit = 0

    @property
    def left(self) -> int:
        return self.limit - self.spent.evaluations

    def normalised(self, z: Floats) -> Floats:
        x = z.copy()
        if len(self._bounded):
            x[..., self._bounded] = erf(z[..., self._bounded] / np.sqrt(2))
        return x

    def physical(self, z: Floats) -> Floats:
        return self.inputs.to_physical(self.normalised(z))

    def stretch(self, z: Floats) -> Floats:
        """The derivative of each normalised input by its z."""
        factors = np.ones_like(z)
        factors[..., self._bounded] = np.sqrt(2 / np.pi) * np.exp(-0.5 * z[..., self._bounded] ** 2)
        return factors

    def log_stretch(self, z: Floats) -> Floats:
        """The derivative by z of each physical input, or of its logarithm if it is given by that.

        It is 0 for a transformed input, which is never tilted.
        """
        return self._scales * self.stretch(z) if len(self._bounded) else self._scales

    def at(self, z: Floats) -> Positions:
        f, slope = self.outputs(self.normalised(z))
        misfit = 0.5 * (f - self.data) ** 2 @ self.precision
        if len(self._bounded):
            slope = slope * self.stretch(z)
        if (lost := ~np.isfinite(misfit + squares(slope))).any():
            misfit[lost], slope = np.inf, np.where(lost[:, None], 0.0, slope)
        return Positions(z, f, misfit, slope)

    def outputs(self, x: Floats) -> tuple[Floats, Floats]:
        """f and the misfit's gradient at normalised points; NaN where the model fails."""
        f, slope = np.full((len(x), len(self.data)), np.nan), np.full(x.shape, np.nan)
        waiting, failures = [(0, len(x))], 0
        while waiting:
            start, stop = waiting.pop()
            if stop - start > self.left:
                raise OutOfBudget
            self.spent.evaluations += stop - start
            try:
                f[start:stop], slope[start:stop] = self._evaluate(x[start:stop])
            except SampleError as error:
                failures += 1
                self.spent.failures += 1
                self.spent.cause = self.spent.cause or error.cause
                bad = start + min(max(error.sample, 0), stop - start - 1)
                # Each failure wastes the rest of its call, so many would cost the square of their number.
                size = stop - start if failures < _FAILURES_BEFORE_SINGLE_ROWS else 1
                waiting += [(row, min(row + size, stop)) for row in range(bad + 1, stop, size)]
                waiting += [(start, bad)] if bad > start else []
        return f, slope


def squares(rows: Floats) -> Floats:
    return np.vecdot(rows, rows)
