"""Named random inputs, and the map between their physical and normalised units."""

import math
import numbers
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from pdebench.core.arguments import require_kind
from pdebench.core.arrays import Floats, real_array
from pdebench.core.display import Description, Displayed
from pdebench.core.errors import InputError
from pdebench.core.input_specs import InputsLike, parse_inputs
from pdebench.core.random_input import BOUNDED, GAUSSIAN, LOGARITHMIC, SHAPES, Input, written

if TYPE_CHECKING:
    from pdebench.core.quantile_maps import QuantileMap

_ROUNDING = 1e-8
_MOST_SHOWN = 8


class Inputs(Displayed):
    """The m independent random inputs of a model, and any that are held fixed. Iterating gives the m.

    Models and tables have physical units. Points, gradients and eigenvectors are in normalised ones, where
    uniform and log-uniform inputs are uniform on [-1, 1], and all others are N(0, 1). A fixed input has no
    column in either.

    Args:
        inputs: Text as on the command line, `"a=0:1,b=5+-10%"`; a count, for x1, x2, … on [-1, 1];
            a dict such as `{"a": (0, 1), "b": {"mean": 5, "std": 0.5}}`; or a list of `Input`.
    """

    #: The m names, in order
    names: tuple[str, ...]
    #: (m,) lower bounds in physical units; -inf for an unbounded input
    lower: Floats
    #: (m,) upper bounds in physical units; inf for an unbounded input
    upper: Floats
    #: The value of each fixed input, by its name
    fixed: dict[str, float]
    #: Every input in the order given, the fixed ones too
    listed: tuple[Input, ...]
    #: Their names
    listed_names: tuple[str, ...]

    def __init__(self, inputs: InputsLike) -> None:
        self.listed = tuple(parse_inputs(inputs))
        self.listed_names = tuple(item.name for item in self.listed)
        self.fixed = {item.name: float(item.a) for item in self.listed if item.distribution == "fixed"}
        self._inputs = tuple(item for item in self.listed if item.distribution != "fixed")
        if not self._inputs:
            held = f" that is not fixed, as input {self.listed_names[0]!r} is" if self.fixed else ""
            raise InputError(f"a model needs at least one input{held}")
        self.names = tuple(item.name for item in self._inputs)
        name, count = Counter(self.listed_names).most_common(1)[0]
        if count > 1:
            raise InputError(f"input {name!r} is listed {count} times")
        self.is_random = np.array([item.distribution != "fixed" for item in self.listed])
        # Whether the normalised variable is bounded. That of a transformed input is not, though it is itself.
        self.bounded = np.array([item.distribution in BOUNDED for item in self._inputs])
        self.logarithmic = np.array([item.distribution in LOGARITHMIC for item in self._inputs])
        self.transformed = np.array([item.distribution in SHAPES for item in self._inputs])
        gaussian = np.array([item.distribution in GAUSSIAN for item in self._inputs])
        a, b = np.array([(item.a, item.b) for item in self._inputs], dtype=float).T
        self.lower = np.where(gaussian, -np.inf, a)
        self.upper = np.where(gaussian, np.inf, b)
        a[self.transformed], b[self.transformed] = 0, 1
        log_bounds = self.bounded & self.logarithmic
        a[log_bounds], b[log_bounds] = np.log(a[log_bounds]), np.log(b[log_bounds])
        self._centre = np.where(self.bounded, (a + b) / 2, a)
        self._scale = np.where(self.bounded, (b - a) / 2, b)
        self._maps: list[tuple[list[int], QuantileMap]] = []
        if self.transformed.any():
            from pdebench.core.quantile_maps import quantile_maps  # SciPy takes long to load

            self._maps = quantile_maps(self._inputs)

    @classmethod
    def standard_normal(cls, count: int) -> "Inputs":
        """Independent N(0, 1) inputs, whose physical and normalised units are the same.

        Args:
            count: How many. They are named x1, x2, …
        """
        require_kind(count, numbers.Integral, "count", "a whole number")
        return cls(Input(f"x{k + 1}", "normal", 0.0, 1.0) for k in range(count))

    def __len__(self) -> int:
        return len(self._inputs)

    def __iter__(self) -> Iterator[Input]:
        return iter(self._inputs)

    @property
    def poincare_constants(self) -> Floats:
        """(m,) for each input, the least c such that Var g ≤ c E[g′²] for every g, in normalised units."""
        return np.where(self.bounded, 4 / math.pi**2, 1.0)

    def require_within_bounds(self, z: Floats) -> None:
        """Refuse points that lie out of bounds by more than rounding.

        Args:
            z: (n, m) points in normalised units.
        """
        if self.bounded.any() and (outside := self.bounded & (np.abs(z) > 1 + _ROUNDING)).any():
            row, column = np.argwhere(outside)[0]
            item = self._inputs[column]
            raise InputError(
                f"x[{row}, {column}] is {z[row, column]:.10g}, but points are in normalised units, where "
                f"{item.name} runs from -1 to 1 and not from {item.a:g} to {item.b:g}; "
                "convert physical points with model.inputs.to_normalised(x)"
            )

    def to_physical(self, z: ArrayLike) -> Floats:
        """Convert points to the inputs' own units. Rounding never takes one out of bounds.

        Args:
            z: One point (m,) or many (…, m), in normalised units.

        Returns:
            The points in physical units, in the same shape.
        """
        x = self._centre + self._scale * self._points(z, "z")
        if self.logarithmic.all():
            x = np.exp(x)
        elif self.logarithmic.any():
            x[..., self.logarithmic] = np.exp(x[..., self.logarithmic])
        for columns, quantiles in self._maps:
            x[..., columns] = quantiles.to_physical(x[..., columns])
        return np.clip(x, self.lower, self.upper) if self.bounded.any() else x

    def to_normalised(self, x: ArrayLike) -> Floats:
        """The inverse of `to_physical`. Out of bounds, it gives values outside [-1, 1], or else NaN.

        Args:
            x: One point (m,) or many (…, m), in physical units.

        Returns:
            The points in normalised units, in the same shape.
        """
        z = np.array(self._points(x, "x"))
        z[..., self.logarithmic] = np.log(z[..., self.logarithmic])
        for columns, quantiles in self._maps:
            z[..., columns] = quantiles.to_normalised(z[..., columns])
        z -= self._centre  # in place, as z may be a whole table
        z /= self._scale
        return z

    def stretch(self, x: ArrayLike) -> Floats:
        """dx/dz: multiply a gradient by the physical inputs by this, to get that by the normalised ones.

        Args:
            x: One point (m,) or many (…, m), in physical units.

        Returns:
            The factors, in the same shape.
        """
        points = self._points(x, "x")
        factors = np.where(self.logarithmic, points, 1.0) * self._scale
        for columns, quantiles in self._maps:
            factors[..., columns] = quantiles.stretch(points[..., columns])
        return factors

    def with_fixed(self, x: ArrayLike) -> Floats:
        """Put the values of the fixed inputs in their places, as a function or command gets them.

        Args:
            x: One point (m,) or many (…, m), in physical units.

        Returns:
            The points with a column for each of `listed`.
        """
        points = self._points(x, "x")
        whole = np.empty((*points.shape[:-1], len(self.listed)))
        whole[..., self.is_random], whole[..., ~self.is_random] = points, list(self.fixed.values())
        return whole

    def _points(self, values: ArrayLike, name: str) -> Floats:
        points = np.atleast_1d(real_array(values, name))
        if points.shape[-1] != (m := len(self._inputs)):
            raise InputError(f"{name} must have shape ({m},) or (n, {m}), not {np.shape(values)}")
        return points

    def _description(self) -> Description:
        facts = {item.name: written(item) for item in self.listed[:_MOST_SHOWN]}
        more = f", the first {_MOST_SHOWN} shown" if len(self.listed) > _MOST_SHOWN else ""
        fixed = f" and {len(self.fixed):,} fixed" if self.fixed else ""
        return Description(f"Inputs: {len(self):,}{fixed}{more}", facts)
