"""One input: its name and its distribution."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from pdebench.core.arguments import described, require_kind
from pdebench.core.errors import InputError

Distribution = Literal[
    "uniform", "loguniform", "normal", "lognormal", "truncnormal", "triangular", "beta", "fixed"
]
DISTRIBUTIONS = get_args(Distribution)
#: Those whose normalised variable is bounded: it is uniform on [-1, 1]. That of the others is N(0, 1).
BOUNDED = ("uniform", "loguniform")
LOGARITHMIC = ("loguniform", "lognormal")
#: Those whose a and b are a mean and a standard deviation, and not bounds
GAUSSIAN = ("normal", "lognormal")
#: Those that are the quantile of their normalised variable, with what their `shape` holds
SHAPES = {"truncnormal": ("mean", "std"), "triangular": ("mode",), "beta": ("alpha", "beta")}
#: The parameters of each, as they are written in triangular(0, 0.3, 1)
WRITTEN_ORDER = {
    "uniform": ("lower", "upper"),
    "loguniform": ("lower", "upper"),
    "normal": ("mean", "std"),
    "lognormal": ("mu", "sigma"),
    "truncnormal": ("mean", "std", "lower", "upper"),
    "triangular": ("lower", "mode", "upper"),
    "beta": ("alpha", "beta", "lower", "upper"),
    "fixed": ("value",),
}
MAX_INPUTS = 10_000
#: Within these limits, points and their slopes keep five digits or more.
_FARTHEST_TRUNCATION, _BETA_SHAPES = 1000, (0.01, 1e6)


def check_input_count(count: int) -> None:
    if count > MAX_INPUTS:
        raise InputError(f"{count:,} inputs are more than the limit of {MAX_INPUTS:,}")


@dataclass(frozen=True, repr=False)
class Input:
    """One input, in its own physical units.

    Args:
        name: What tables, plots and functions' parameters call it.
        distribution: "uniform", "loguniform", "normal", "lognormal", "truncnormal", "triangular", "beta"
            or "fixed".
        a: The lower bound. Of a normal input, the mean; of a log-normal one, that of ln x.
        b: The upper bound. Of a normal input, the standard deviation; of a log-normal one, that of ln x.
            One bound of a truncated normal may be infinite. Both of a fixed input are its value.
        shape: `(mean, std)` of a truncated normal before it is cut, `(mode,)` of a triangular input, or
            `(alpha, beta)` of a beta.
    """

    #: What tables, plots and functions' parameters call it
    name: str
    #: The kind of distribution
    distribution: Distribution
    #: The lower bound, or the mean
    a: float
    #: The upper bound, or the standard deviation
    b: float
    #: The further parameters of a truncated normal, triangular or beta input
    shape: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        require_kind(self.name, str, "name", "text")
        if fault := self._fault_of_kinds() or self._fault_of_values() or self._fault_of_shape():
            raise InputError(f"input {self.name!r}: {fault}")
        object.__setattr__(self, "shape", tuple(map(float, self.shape)))

    def __repr__(self) -> str:
        """Default output names are digests of this, so an empty shape must not show."""
        fields = (f"{key}={value!r}" for key, value in vars(self).items() if key != "shape" or value)
        return f"Input({', '.join(fields)})"

    def _fault_of_kinds(self) -> str | None:
        if not isinstance(self.distribution, str) or self.distribution not in DISTRIBUTIONS:
            return (
                f"unknown distribution {described(self.distribution)}; choose from {', '.join(DISTRIBUTIONS)}"
            )
        if not (isinstance(self.a, numbers.Real) and isinstance(self.b, numbers.Real)):
            return f"a and b should be numbers, not {described(self.a)} and {described(self.b)}"
        needed = SHAPES.get(self.distribution, ())
        if not (
            isinstance(self.shape, tuple | list)
            and len(self.shape) == len(needed)
            and all(isinstance(value, numbers.Real) and math.isfinite(value) for value in self.shape)
        ):
            wanted = f"a finite {' and '.join(needed)}" if needed else "nothing"
            return f"the shape of a {self.distribution} input should hold {wanted}, not {self.shape!r:.80}"
        return None

    def _fault_of_values(self) -> str | None:
        a, b = self.a, self.b
        if self.distribution == "fixed":
            if not math.isfinite(a):
                return f"its value must be finite, not {a}"
            return None if a == b else f"a fixed input has one value, not {a:g} and {b:g}"
        if self.distribution == "truncnormal" and not (math.isnan(a) or math.isnan(b)):
            if a == -math.inf and b == math.inf:
                return "a truncated normal needs a finite lower or upper bound"
        elif not (math.isfinite(a) and math.isfinite(b)):
            return f"its parameters must be finite, not {a} and {b}"
        if self.distribution in GAUSSIAN:
            return _fault_of_std(b)
        if a >= b:
            hint = "; to hold an input fixed, give its value alone" if a == b else ""
            return f"the lower bound {a:g} must be below the upper bound {b:g}{hint}"
        if self.distribution == "loguniform" and a <= 0:
            return f"log-uniform bounds must be positive, not {a:g}"
        if self.shape and math.isfinite(a) and math.isfinite(b):
            least, most = max(1e-12 * abs(a), 1e-200), 1e300
            if not least < b - a < most:
                return f"its bounds must be from {least:g} to {most:g} apart, not {b - a:g}"
        return None

    def _fault_of_shape(self) -> str | None:
        if self.distribution == "triangular" and not self.a <= self.shape[0] <= self.b:
            return f"the mode {self.shape[0]:g} must lie between the bounds {self.a:g} and {self.b:g}"
        least, most = _BETA_SHAPES
        if self.distribution == "beta" and not all(least <= value <= most for value in self.shape):
            alpha, beta = self.shape
            return f"alpha and beta must be positive, from {least:g} to {most:g}, not {alpha:g} and {beta:g}"
        if self.distribution != "truncnormal":
            return None
        mean, std = self.shape
        if std > 0 and (distance := max(self.a - mean, mean - self.b) / std) > _FARTHEST_TRUNCATION:
            return (
                f"its bounds lie {distance:,.0f} standard deviations from the mean, "
                f"but the limit is {_FARTHEST_TRUNCATION:,}"
            )
        return _fault_of_std(std)


def _fault_of_std(std: float) -> str | None:
    return None if std > 0 else f"the standard deviation must be positive, not {std:g}"


def written(item: Input) -> str:
    """Its distribution as text that describes an input, such as triangular(0, 0.3, 1)."""
    order = WRITTEN_ORDER[item.distribution]
    values = [item.a, item.b][: len(order)]
    if item.shape:
        named = dict(zip(("lower", "upper", *SHAPES[item.distribution]), (*values, *item.shape), strict=True))
        values = [named[key] for key in order]
    return f"{item.distribution}({', '.join(f'{value:.6g}' for value in values)})"


def input_as_json(item: Input) -> list[Any]:
    """Always four entries, so that a reader that lacks the distribution says so. JSON has no infinity."""
    if not item.shape:
        return [item.name, item.distribution, float(item.a), float(item.b)]
    bounds = [float(bound) if math.isfinite(bound) else None for bound in (item.a, item.b)]
    return [item.name, item.distribution, bounds, list(item.shape)]


def input_from_json(entries: Sequence[Any]) -> Input:
    name, distribution, first, second = entries
    if distribution not in SHAPES:
        return Input(name, distribution, first, second)
    a, b = first
    return Input(name, distribution, -math.inf if a is None else a, math.inf if b is None else b, second)
