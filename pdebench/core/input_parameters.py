"""From the parameters that a user names, such as a mean and a percentage, to those of an `Input`."""

import math
from collections.abc import Mapping

from pdebench.core.random_input import BOUNDED, GAUSSIAN, SHAPES

_RANGE = "lower and upper, or nominal and percent"
_NEEDS = {
    "uniform": _RANGE,
    "loguniform": _RANGE,
    "normal": "mean and std, or nominal and percent",
    "lognormal": "mu and sigma (of ln x), median and sigma, or mean and std (of x)",
    "truncnormal": "mean and std, with lower or upper or both",
    "triangular": "lower, mode and upper, or nominal and percent",
    "beta": "alpha and beta, or mean and std, with lower and upper unless they are 0 and 1",
    "fixed": "a value",
}
_BOUNDS = {"lower", "upper"}


def implied_distribution(stated: str | None, given: Mapping[str, float]) -> str:
    """The parameters tell the distribution if none is stated, and whether a normal one is cut."""
    keys = set(given)
    if stated is None:
        signs = {"alpha": "beta", "beta": "beta", "mode": "triangular", "mean": "normal"}
        plain = "fixed" if keys == {"value"} else "uniform"
        stated = next((kind for key, kind in signs.items() if key in keys), plain)
    is_cut = stated == "normal" and keys & _BOUNDS and keys & {"mean", "mu"}
    return "truncnormal" if is_cut else stated


def parameters_of(distribution: str, given: Mapping[str, float]) -> tuple[float, ...]:
    """`Input`'s a and b, and then its shape."""
    if distribution == "fixed":
        found = _fixed(given)
    else:
        # A table may list each input's usual value beside its distribution.
        rest = {key: value for key, value in given.items() if key != "value"}
        if "percent" not in rest and distribution not in GAUSSIAN:
            rest.pop("nominal", None)
        found = _shaped(distribution, rest) if distribution in SHAPES else _plain(distribution, rest)
    if found is None:
        has = ", ".join(given) or "none of them"
        raise ValueError(f"a {distribution} input needs {_NEEDS[distribution]}, but has {has}")
    return found


def _fixed(given: Mapping[str, float]) -> tuple[float, ...] | None:
    """A range may stay in a table while its input is held at a value."""
    for key in ("value", "nominal"):
        if key in given:
            return given[key], given[key]
    return (given["lower"], given["upper"]) if set(given) == _BOUNDS else None


def _plain(distribution: str, given: Mapping[str, float]) -> tuple[float, ...] | None:
    keys = set(given)
    if keys == {"nominal", "percent"} and distribution != "lognormal":
        nominal, reach = given["nominal"], abs(given["nominal"]) * given["percent"] / 100
        if not reach > 0:
            raise ValueError("nominal ± percent needs a nominal value other than 0 and a positive percentage")
        return (nominal, reach) if distribution == "normal" else (nominal - reach, nominal + reach)
    if distribution in BOUNDED:
        return (given["lower"], given["upper"]) if keys == _BOUNDS else None
    if keys == {"mu", "sigma"}:
        return given["mu"], given["sigma"]
    if distribution == "normal" and keys in ({"mean", "std"}, {"mean", "sigma"}):
        return given["mean"], given.get("std", given.get("sigma", math.nan))
    if distribution == "lognormal" and keys in ({"median", "sigma"}, {"mean", "std"}):
        if min(given.values()) <= 0:
            raise ValueError(f"{' and '.join(given)} must be positive")
        if "median" in given:
            return math.log(given["median"]), given["sigma"]
        variance = math.log1p((given["std"] / given["mean"]) ** 2)
        return math.log(given["mean"]) - variance / 2, math.sqrt(variance)
    return None


def _shaped(distribution: str, given: Mapping[str, float]) -> tuple[float, ...] | None:
    rest = {key: value for key, value in given.items() if key not in _BOUNDS}
    if distribution == "truncnormal":
        normal = _plain("normal", rest) if len(rest) < len(given) else None
        return normal and (given.get("lower", -math.inf), given.get("upper", math.inf), *normal)
    if distribution == "triangular":
        bounds = _plain("uniform", {key: value for key, value in given.items() if key != "mode"})
        mode = given.get("mode", given.get("nominal"))
        return None if bounds is None or mode is None else (*bounds, mode)
    lower, upper = given.get("lower", 0.0), given.get("upper", 1.0)
    if set(rest) == {"alpha", "beta"}:
        return lower, upper, rest["alpha"], rest["beta"]
    return (lower, upper, *_beta_shapes(lower, upper, **rest)) if set(rest) == {"mean", "std"} else None


def _beta_shapes(lower: float, upper: float, mean: float, std: float) -> tuple[float, float]:
    if not lower < mean < upper:
        raise ValueError(f"the mean {mean:g} must lie between the bounds {lower:g} and {upper:g}")
    widest = math.sqrt((mean - lower) * (upper - mean))
    if not 0 < std < widest:
        raise ValueError(f"with this mean and range, std must be between 0 and {widest:g}, not {std:g}")
    total = ((widest / std) * (widest / std) - 1) / (upper - lower)
    return total * (mean - lower), total * (upper - mean)
