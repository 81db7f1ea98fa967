"""Ridge surrogates f(x) ≈ g(Wᵀx), and their predictions."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pdebench.core.arguments import require_bool, require_kind
from pdebench.core.arrays import Floats, one_or_many
from pdebench.core.display import Description, Displayed
from pdebench.core.errors import InputError
from pdebench.core.inputs import Inputs
from pdebench.core.samples import Samples, rows_per_chunk, spans
from pdebench.surrogates.ridge_function import OutputScale, RidgeFunction
from pdebench.surrogates.unit_guard import UnitGuard

#: Where a fit is this many times as uncertain as at its rows, none are near, even inside their hull.
_UNSUPPORTED = 10.0


class CannotFit(InputError):
    """The rows, rather than the settings, rule a surrogate out."""


@dataclass(frozen=True)
class Prediction(Displayed):
    """A surrogate's f at k points, with the interval that holds 95% of true values.

    Each field is an array (k,), or a number for one point.
    """

    #: The predicted output
    f: Floats
    #: The interval's lower end
    lower: Floats
    #: The interval's upper end
    upper: Floats
    #: Outside the bounds or the sampled range of the active variables, where no error was measured
    extrapolated: NDArray[np.bool_]

    def _first(self) -> "Prediction":
        return Prediction(self.f[0], self.lower[0], self.upper[0], self.extrapolated[0])

    def _description(self) -> Description:
        counts = {"points": np.size(self.f), "extrapolated": int(np.sum(self.extrapolated))}
        return Description("Prediction", {"f": self.f, "lower": self.lower, "upper": self.upper, **counts})


@dataclass(frozen=True)
class HeldOut(Displayed):
    """A surrogate's errors under the inputs' density, each row being predicted by a fit that never saw it."""

    #: The mean of `|error / f|`; None if f changes sign or vanishes
    relative_error: float | None
    #: The root mean square, in the units of f
    rms_error: float
    #: On the fitted scale, where a few large values do not decide it
    r2: float
    #: One for each of the ridge's samples
    predictions: Floats

    def _description(self) -> Description:
        facts = {"relative_error": self.relative_error, "rms_error": self.rms_error, "r2": self.r2}
        return Description("HeldOut", facts)


@dataclass(frozen=True)
class Ridge(Displayed):
    """A surrogate f(x) ≈ g(Wᵀx) of a run, with m inputs and n active variables. `fit_ridge` makes one."""

    #: The run's inputs
    inputs: Inputs
    #: Internal: whether f or its logarithm was fitted
    scale: OutputScale
    #: Internal: the fit of all rows
    function: RidgeFunction
    #: Internal: fit k saw none of the rows in fold k.
    folds: tuple[RidgeFunction, ...]
    #: Internal: the fit without the outermost rows, which shows how far the tails can be trusted
    trimmed: RidgeFunction
    #: The rows that it was fitted on
    samples: Samples
    #: Its errors
    held_out: HeldOut
    #: Half the 95% interval on the fitted scale, where the fit itself is certain
    half_width: float
    #: Refuses points in the wrong units
    _units: UnitGuard
    #: The name of the output that it stands for
    output: str

    @property
    def basis(self) -> Floats:
        """(m, n) directions in normalised units."""
        return self.function.basis

    @property
    def dimension(self) -> int:
        """The number of active variables."""
        return self.basis.shape[1]

    @property
    def log(self) -> bool:
        """Whether the logarithm of f was fitted."""
        return self.scale.log

    def __str__(self) -> str:
        variables = "1 active variable" if self.dimension == 1 else f"{self.dimension} active variables"
        return f"{self.function.profile.description} for {self.scale} in {variables}"

    def predict(self, x: ArrayLike, *, normalised: bool = False) -> Prediction:
        """Predict f, with 95% intervals.

        Args:
            x: One point (m,) or many (k, m), in the inputs' physical units.
            normalised: Whether they are in normalised units instead, as `run.x` is.

        Returns:
            Arrays (k,), or numbers for one point.
        """
        require_bool(normalised, "normalised")
        points, is_one = one_or_many(x, "x", len(self.inputs))
        if not normalised:
            self._units.refuse_own_rows(points)
        active, outside = np.empty((len(points), self.dimension)), np.empty(len(points), dtype=bool)
        for start, stop in spans(len(points), rows_per_chunk(len(self.inputs))):
            z = self._units.normalised(points[start:stop], start, normalised)
            active[start:stop] = z @ self.basis
            outside[start:stop] = ((np.abs(z) > 1 + 1e-9) & self.inputs.bounded).any(axis=1)
        found = self.predict_active(active)
        found = replace(found, extrapolated=found.extrapolated | outside)
        return found._first() if is_one else found

    def predict_active(self, y: ArrayLike) -> Prediction:
        """Predict f from the active variables alone.

        Args:
            y: One value (n,) or many (k, n) of `x @ basis`, for x in normalised units.

        Returns:
            Arrays (k,), or numbers for one value.
        """
        y, is_one = one_or_many(y, "y", self.dimension)
        levels, spread = self.function.levels(y), self.function.spread(y)
        margin = self.half_width * spread
        f, lower, upper = (self.scale.back(levels + side * margin) for side in (0, -1, 1))
        found = Prediction(f, lower, upper, (self.function.distance(y) > 1 + 1e-9) | (spread > _UNSUPPORTED))
        return found._first() if is_one else found

    def _description(self) -> Description:
        return Description(
            f"Ridge: {self}",
            {"held-out R²": self.held_out.r2, "relative error": self.held_out.relative_error},
        )


def require_ridge(value: object) -> None:
    require_kind(value, Ridge, "ridge", "a surrogate, from pb.fit_ridge(run)")
