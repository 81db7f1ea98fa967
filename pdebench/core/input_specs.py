"""The ways in which users describe inputs, in TOML, Python, flags and tables of bounds."""

import numbers
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, TypeAlias, cast

from pdebench.core.arguments import refuse
from pdebench.core.errors import InputError
from pdebench.core.input_parameters import implied_distribution, parameters_of
from pdebench.core.random_input import DISTRIBUTIONS, WRITTEN_ORDER, Distribution, Input, check_input_count
from pdebench.core.schema import to_number, unknown_setting

#: A count, text such as "a=0:1,b=5±10%", {name: description}, or one description or Input after another
InputsLike: TypeAlias = int | str | Mapping[str, object] | Iterable[object]

TEXT_FORM = "a=0:1,b=5+-10%"
_SYNONYMS = {
    "name": "name input parameter param variable column",
    "lower": "lower low lo min minimum lowerbound lb",
    "upper": "upper high hi max maximum upperbound ub",
    "distribution": "distribution dist scale type prior",
    "nominal": "nominal",
    "percent": "percent percentage pct",
    "mean": "mean",
    "std": "std sd stdev",
    "mu": "mu",
    "sigma": "sigma",
    "median": "median",
    "mode": "mode",
    "alpha": "alpha",
    "beta": "beta",
    "value": "value",
}
_KEYS = {word: key for key, words in _SYNONYMS.items() for word in words.split()}
_DISTRIBUTIONS = {
    word: distribution
    for distribution, words in {
        "uniform": "linear lin unif",
        "loguniform": "log logunif",
        "normal": "gaussian norm",
        "lognormal": "lognorm",
        "truncnormal": "truncnorm truncatednormal truncatedgaussian",
        "triangular": "triang triangle",
        "fixed": "constant const",
    }.items()
    for word in words.split()
}
#: A distribution with its parameters, as in triangular(0, 0.3, 1)
_CALL = r"\s*([A-Za-z][A-Za-z _-]*)\(([^()]*)\)\s*"


def _letters(text: object) -> str:
    return re.sub("[^a-z]", "", str(text).lower())


def spec_key(word: str) -> str | None:
    """The parameter that a key or column heading stands for."""
    return _KEYS.get(_letters(word))


def _distribution_named(word: object) -> str:
    """A word that is not known, in whatever script, is kept for the message. A dash names none."""
    if (known := _DISTRIBUTIONS.get(_letters(word), _letters(word))) in DISTRIBUTIONS:
        return known
    return str(word).strip() if any(map(str.isalpha, str(word))) else ""


def _fields_of(spec: Any) -> Mapping[str, Any]:
    """Spell out the short forms: [lower, upper], "lower:upper", "nominal ± percent%", calls and numbers."""
    if isinstance(spec, Mapping):
        return spec
    with suppress(ValueError):
        if isinstance(spec, numbers.Real | str) or getattr(spec, "shape", None) == ():
            return {"value": to_number(spec)}
    if isinstance(spec, str):
        if call := re.fullmatch(_CALL, spec):
            return _fields_of_call(_distribution_named(call[1]), call[2])
        if around := re.fullmatch(r"(.+?)(?:±|\+/?-)(.+)%\s*", spec):
            return {"nominal": around[1], "percent": around[2]}
        spec = spec.split(":")
    if hasattr(spec, "__len__") and getattr(spec, "shape", None) != () and len(spec) in (2, 3):
        return dict(zip(("lower", "upper", "distribution"), spec, strict=False))
    raise ValueError(
        'should be [lower, upper] or "lower:upper", "nominal ± percent%", a distribution such as '
        '"triangular(0, 0.3, 1)", a table of parameters, or a number to hold it at'
    )


def _fields_of_call(distribution: str, arguments: str) -> dict[str, str]:
    fields = {"distribution": distribution}
    if (order := WRITTEN_ORDER.get(distribution)) is None:
        return fields
    for k, argument in enumerate(arguments.split(",")):
        word, _, value = argument.rpartition("=")
        word = word.strip() or (order[k] if k < len(order) else "")
        if not word or word in fields:
            raise ValueError(f"write {distribution}({', '.join(order)}), with each parameter once")
        fields[word] = value.strip()
    return fields


def input_from_spec(name: str, spec: Any) -> Input:
    given: dict[str, float] = {}
    distribution = None
    try:
        for word, value in _fields_of(spec).items():
            key = spec_key(word)
            if key is None:
                raise ValueError(unknown_setting(str(word), _SYNONYMS))
            if key == "distribution":
                distribution = _distribution_named(value)
            elif key != "name":
                given[key] = _number(key, value)
        distribution = implied_distribution(distribution or None, given)
        is_known = distribution in DISTRIBUTIONS  # if not, Input names the choices
        a, b, *shape = parameters_of(distribution, given) if is_known else (0.0, 1.0)
    except ValueError as error:
        raise InputError(f"input {name!r}: {error}") from None
    return Input(name, cast(Distribution, distribution), a, b, tuple(shape))


def _number(key: str, value: Any) -> float:
    try:
        return to_number(value.removesuffix("%") if key == "percent" and isinstance(value, str) else value)
    except ValueError:
        raise ValueError(f"{key} should be a number, not {value!r}") from None


def parse_inputs(spec: InputsLike, name: str = "inputs") -> list[Input]:
    """The inputs that `spec` describes. `name` is the keyword that it was given for."""
    if isinstance(spec, numbers.Integral | str) and str(spec).isdecimal():
        check_input_count(int(spec))
        spec = [(-1, 1)] * int(spec)
    if isinstance(spec, str):
        parts = (match[0] for match in re.finditer(f"[^,=]*={_CALL}(?=,|$)|[^,]+", spec))
        return [_input_from_text(part) for part in parts if part.strip()]
    if isinstance(spec, Mapping):
        return [input_from_spec(str(key), item) for key, item in spec.items()]
    if not isinstance(spec, Iterable) or isinstance(spec, set | bytes) or getattr(spec, "shape", None) == ():
        refuse(spec, name, f"a count, text such as {TEXT_FORM!r}, or a table of names and ranges")
    items = getattr(spec, "listed", spec)  # to iterate over Inputs would leave out the fixed ones
    return [_listed_input(item, f"x{k + 1}") for k, item in enumerate(items)]


def _input_from_text(text: str) -> Input:
    name, _, description = text.partition("=")
    if not (name.strip() and description):
        raise InputError(
            f"inputs are written with a name and a range, as in {TEXT_FORM}, not as {text!r:.80}"
        )
    return input_from_spec(name.strip(), description)


def _listed_input(item: object, default_name: str) -> Input:
    if isinstance(item, Input):
        return item
    if isinstance(item, str) and "=" in item and not re.fullmatch(_CALL, item):
        return _input_from_text(item)
    name = item.get("name") if isinstance(item, Mapping) else None
    return input_from_spec(str(name or default_name), item)
