"""Reading the diffusion problem's settings, as Python, TOML and the command line each write them."""

import math
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

from pdebench.core.schema import to_number
from pdebench.pde.named_outputs import OUTPUT_KINDS, NamedOutput

#: exp of a region's mean multiplies the field's, and both must stay far from overflow.
_LARGEST_REGIONAL_MEAN = 300
_WELLS = "a position and a rate for each well, as in [(300, 400, -50)] or 300,400=-50"


def _text(value: Any, expected: str) -> str:
    """A mesh's groups may also be known by number."""
    if isinstance(value, bool) or not isinstance(value, str | Integral):
        raise ValueError(f"should be {expected}")
    return str(value)


def _finite(value: Any) -> float:
    if not math.isfinite(number := to_number(value)):
        raise ValueError("should be a finite number")
    return number


def _is_list(value: Any) -> bool:
    """A set has no order, and so would give another problem in each process."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | set | frozenset)


def _in_order(value: Any) -> list[Any]:
    if not _is_list(value):
        raise ValueError
    return list(value)


def _by_group(value: Any, group: str, example: str, unstated: str | None = None) -> dict[str, float]:
    if isinstance(value, Mapping):
        return {str(name): _finite(level) for name, level in value.items()}
    first, _, level = example.partition(",")[0].partition("=")
    expected = f"{group} names and their values, as in {{{first!r}: {level}}} or {example!r}"
    items = value if isinstance(value, list | tuple) else _text(value, expected).split(",")
    parts = [_text(item, expected).partition("=") for item in items]
    levels = {name.strip(): level if equals else unstated for name, equals, level in parts}
    if len(levels) < len(parts) or "" in levels or any("=" in (level or "") for level in levels.values()):
        raise ValueError(f"should name each {group} once, with commas between, as in {example}")
    if None in levels.values():
        raise ValueError(f"should give a value for each {group}, as in {example}")
    return {name: _finite(level) for name, level in levels.items()}


def read_dirichlet(value: Any) -> dict[str, float]:
    return _by_group(value, "boundary", "left=1,right=0", unstated="0")


def read_inflow(value: Any) -> dict[str, float] | None:
    return None if value is None else _by_group(value, "boundary", "left=0.5,top=-1") or None


def read_mean(value: Any) -> float | dict[str, float]:
    is_list = isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)
    if not (is_list or isinstance(value, Mapping) or (isinstance(value, str) and "=" in value)):
        return _finite(value)
    means = _by_group(value, "region", "clay=-3,sand=1")
    if not means:
        raise ValueError("should be a number, or one for each region, as in clay=-3,sand=1")
    if max(map(abs, means.values())) > _LARGEST_REGIONAL_MEAN:
        raise ValueError(f"is that of log a, so should be within ±{_LARGEST_REGIONAL_MEAN} in each region")
    return means


def read_wells(value: Any) -> tuple[tuple[float, ...], ...] | None:
    """Each well's coordinates, and then its rate."""
    if value is None:
        return None
    try:
        if isinstance(value, Mapping):
            value = [(*_in_order(position), rate) for position, rate in value.items()]
        wells = tuple(map(_well, [value] if isinstance(value, str) else _in_order(value)))
    except (TypeError, ValueError):
        raise ValueError(f"should be {_WELLS}") from None
    if len({len(well) for well in wells}) > 1:
        raise ValueError("should all have the same number of coordinates")
    return wells or None


def _well(given: Any) -> tuple[float, ...]:
    if isinstance(given, str):
        position, rate = given.split("=")
        given = [*position.split(","), rate]
    if len(well := tuple(map(_finite, _in_order(given)))) not in (3, 4):
        raise ValueError
    return well


def read_outputs(value: Any) -> str | dict[str, str]:
    """One output that has no name, or outputs by name. One without is called by its own text."""
    if isinstance(value, Mapping):
        pairs: list[tuple[Any, Any]] = [(str(name).strip(), text) for name, text in value.items()]
    elif _is_list(value):
        pairs = [_name_and_text(item) for item in value]
    else:
        pairs = [_name_and_text(value)]
    outputs: dict[str, str] = {}
    for name, given in pairs:
        if name is not None and _is_list(given):
            given = "point:" + ",".join(repr(_finite(coordinate)) for coordinate in given)
        text = _text(given, f"text: {OUTPUT_KINDS}")
        try:
            NamedOutput.parse(text)
        except ValueError as error:
            raise ValueError(f"{text!r} {error}" if len(pairs) > 1 else str(error)) from None
        if name == "":
            raise ValueError("should have a name before each =, as in well=point:0.5,0.5")
        if (name := name or text.strip()) in outputs:
            raise ValueError(f"should list {name!r} once")
        outputs[name] = text
    if not outputs:
        raise ValueError(f"should be at least one of {OUTPUT_KINDS}")
    return text if len(pairs) == 1 and pairs[0][0] is None else outputs


def _name_and_text(item: Any) -> tuple[str | None, Any]:
    if isinstance(item, str) and "=" in item.partition(":")[0]:
        name, _, text = item.partition("=")
        return name.strip(), text.strip()
    return None, item
