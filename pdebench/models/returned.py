"""Reading the outputs, and their gradients, from what a Python function returned."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.wording import listed, option
from pdebench.models.pointwise import PointFailure, SetupFault, miscounted


def split_result(result: Any, outputs: tuple[str, ...] | None) -> tuple[Any, Any]:
    """The values, and the gradients or None. `outputs` are the names that were declared, if any."""
    if not (isinstance(result, tuple | list) and len(result) == 2):
        return result, None
    if outputs is None:
        return result[0], result[1]
    # Two numbers are two outputs: in a pair, the first part holds all the values.
    is_pair = _by_name(result, outputs) is None and (len(outputs) == 1 or _holds_several(result[0]))
    return (result[0], result[1]) if is_pair else (result, None)


def read_values(values: Any, outputs: tuple[str, ...] | None) -> float | Floats:
    """One number, or (q,) for several outputs."""
    if outputs is None:
        return values if isinstance(values, float) else _only_value(values)  # spares a cheap function a lot
    values = _in_order(values, outputs, "the function's result")
    if isinstance(values, tuple | list) and len(values) == len(outputs):
        values = [_one_number(value, name) for value, name in zip(values, outputs, strict=True)]
    numbers = _real(values, "each output")
    if numbers.size != len(outputs) or numbers.squeeze().ndim > 1:
        raise miscounted(numbers)(
            f"the function should return one number for each of {listed(outputs, 6)}, or the pair "
            f"(values, gradients), not shape {numbers.shape}"
        )
    return numbers.item() if len(outputs) == 1 else numbers.ravel()


def read_gradients(gradients: Any, outputs: tuple[str, ...] | None, inputs: tuple[str, ...]) -> Floats:
    """(m,), or one such row for each of several outputs. The caller checks the shape."""
    if outputs is None or (len(outputs) == 1 and _by_name(gradients, outputs) is None):
        return _real(_in_order(gradients, inputs, "the gradient"), "the gradient").ravel()
    rows = _in_order(gradients, outputs, "the gradient, which goes by output,")
    if isinstance(rows, tuple | list):
        rows = [_in_order(row, inputs, "an output's gradient") for row in rows]
    matrix = _real(rows, "each derivative")
    return matrix.ravel() if len(outputs) == 1 else matrix


def _holds_several(value: Any) -> bool:
    return hasattr(value, "keys") or isinstance(value, tuple | list) or np.size(value) > 1


def _by_name(value: Any, names: tuple[str, ...]) -> dict[Any, Any] | None:
    """A dict, a pandas Series or a named tuple as a dict, if it uses any of these names."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    items = dict(value) if hasattr(value, "keys") else {}
    return None if items.keys().isdisjoint(names) else items


def _in_order(value: Any, names: tuple[str, ...], what: str) -> Any:
    """Items that have names, in the order of `names`. Anything else is taken to be in that order already."""
    if type(value) in (np.ndarray, list, tuple):
        return value
    items = value if isinstance(value, Mapping) else _by_name(value, names)
    if items is None:
        return value
    if missing := [repr(name) for name in names if name not in items]:
        raise (SetupFault if items else PointFailure)(
            f"{what} has no {listed(missing, 6)}; it has {listed(map(repr, items), 6)}"
        )
    return [items[name] for name in names]


def _one_number(value: Any, name: str) -> float:
    if not isinstance(value, float):
        value = _real(value, f"output {name!r}")
        if value.size != 1:
            raise miscounted(value)(f"output {name!r} should be one number, not shape {value.shape}")
        value = value.item()
    return value


def _only_value(value: Any) -> float:
    hint = f"; if it has several outputs, name them with {option('outputs')}"
    if isinstance(value, Mapping):
        raise SetupFault(f"the function should return f or (f, gradient), not a dict{hint}")
    number = _real(value, "the value")
    if number.size != 1:
        raise miscounted(number)(
            f"the function should return f or (f, gradient), not shape {number.shape}{hint}"
        )
    return number.item()


def _real(value: Any, what: str) -> Floats:
    try:
        if (array := np.asarray(value)).dtype.kind in "biuf":
            return array.astype(float)
    except (TypeError, ValueError):  # `suppress` would take as long as a cheap function
        pass
    raise PointFailure(f"{what} should be real, not {value!r:.200}")
