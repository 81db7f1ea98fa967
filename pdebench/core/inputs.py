"""Named random inputs, and the map between their physical and normalised units."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError

BOUNDED = ("uniform", "loguniform")
LOGARITHMIC = ("loguniform", "lognormal")
DISTRIBUTIONS = (*BOUNDED, "normal", "lognormal")
MAX_INPUTS = 10_000
_ROUNDING = 1e-8


def check_input_count(count: int) -> None:
    if count > MAX_INPUTS:
        raise InputError(f"{count:,} inputs are more than the limit of {MAX_INPUTS:,}")


@dataclass(frozen=True)
class Input:
    """One input. `a` and `b` are its bounds, or the mean and standard deviation (of ln x, if log-normal)."""

    name: str
    distribution: str
    a: float
    b: float

    def __post_init__(self) -> None:
        if fault := self._fault():
            raise InputError(f"input {self.name!r}: {fault}")

    def _fault(self) -> str | None:
        if self.distribution not in DISTRIBUTIONS:
            return f"unknown distribution {self.distribution!r}; choose from {', '.join(DISTRIBUTIONS)}"
        if not (math.isfinite(self.a) and math.isfinite(self.b)):
            return f"its parameters must be finite, not {self.a} and {self.b}"
        if self.distribution not in BOUNDED:
            return None if self.b > 0 else f"the standard deviation must be positive, not {self.b:g}"
        if self.a >= self.b:
            return f"the lower bound {self.a:g} must be below the upper bound {self.b:g}"
        if self.distribution == "loguniform" and self.a <= 0:
            return f"log-uniform bounds must be positive, not {self.a:g}"
        return None


class Inputs:
    """Independent inputs. In normalised units bounded ones are uniform on [-1, 1] and the rest N(0, 1)."""

    def __init__(self, inputs: Iterable[Input]) -> None:
        self._inputs = tuple(inputs)
        if not self._inputs:
            raise InputError("a model needs at least one input")
        self.names = tuple(item.name for item in self._inputs)
        name, count = Counter(self.names).most_common(1)[0]
        if count > 1:
            raise InputError(f"input {name!r} is listed {count} times")
        self.bounded = np.array([item.distribution in BOUNDED for item in self._inputs])
        self.logarithmic = np.array([item.distribution in LOGARITHMIC for item in self._inputs])
        a, b = np.array([(item.a, item.b) for item in self._inputs], dtype=float).T
        self.lower = np.where(self.bounded, a, -np.inf)
        self.upper = np.where(self.bounded, b, np.inf)
        log_bounds = self.bounded & self.logarithmic
        a[log_bounds], b[log_bounds] = np.log(a[log_bounds]), np.log(b[log_bounds])
        self._centre = np.where(self.bounded, (a + b) / 2, a)
        self._scale = np.where(self.bounded, (b - a) / 2, b)

    @classmethod
    def standard_normal(cls, count: int) -> "Inputs":
        return cls(Input(f"x{k + 1}", "normal", 0.0, 1.0) for k in range(count))

    def __len__(self) -> int:
        return len(self._inputs)

    def __iter__(self) -> Iterator[Input]:
        return iter(self._inputs)

    def require_within_bounds(self, z: Floats) -> None:
        """Refuse (n, m) normalised points that lie out of bounds by more than rounding."""
        if (outside := self.bounded & (np.abs(z) > 1 + _ROUNDING)).any():
            row, column = np.argwhere(outside)[0]
            item = self._inputs[column]
            raise InputError(
                f"x[{row}, {column}] is {z[row, column]:.10g}, but points are in normalised units, where "
                f"{item.name} runs from -1 to 1 and not from {item.a:g} to {item.b:g}; "
                "convert physical points with model.inputs.to_normalised(x)"
            )

    def to_physical(self, z: Floats) -> Floats:
        """(..., m) normalised points in the model's own units. Rounding never takes one out of bounds."""
        x = self._centre + self._scale * z
        x[..., self.logarithmic] = np.exp(x[..., self.logarithmic])
        return np.clip(x, self.lower, self.upper)

    def to_normalised(self, x: Floats) -> Floats:
        """The inverse of `to_physical`. Points out of bounds land outside [-1, 1]."""
        x = np.array(x, dtype=float)
        x[..., self.logarithmic] = np.log(x[..., self.logarithmic])
        return (x - self._centre) / self._scale

    def stretch(self, x: Floats) -> Floats:
        """dx/dz at physical points: the chain-rule factor that normalises a gradient."""
        return np.where(self.logarithmic, x, 1.0) * self._scale
