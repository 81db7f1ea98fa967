"""`w`: all that a user's form may use."""

import difflib
import re
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NoReturn

from pdebench.core.errors import InputError, PdebenchError
from pdebench.core.wording import listed

IN_TIME = ("previous", "t", "dt")
TOO_DEEP = "UFL cannot nest so deeply; add a long sum in groups, or use a field for many inputs"
#: By a pattern in the error that a user's function raised
_HINTS = {
    "RecursionError": TOO_DEEP,
    "__float__|ufunc": "use UFL's functions, such as ufl.exp, and not those of math or NumPy",
    "evaluated as bool": "use ufl.conditional, ufl.max_value or ufl.min_value in place of if, max or min",
    "operand.*'Form'": "integrals can only be added and subtracted; put the rest inside, as in u / 2 * w.dx",
}


class UnknownName(InputError, AttributeError):
    """Also an AttributeError, so that `hasattr` works."""


class Namespace:
    """The inputs and the mesh's quantities, as `w.name` or `w["name"]`."""

    def __init__(self, inputs: Mapping[str, Any], provided: Mapping[str, Any], read: set[str]) -> None:
        """`read` collects the names of the inputs that are asked for."""
        for name in inputs.keys() & provided.keys():
            raise InputError(f"input {name!r} needs another name, since w.{name} already has a meaning")
        self.__inputs, self.__provided = inputs, list(provided)
        self.__read = read
        vars(self).update(provided)

    def __getitem__(self, name: str) -> Any:
        if not isinstance(name, str):
            raise InputError(f"w[{name!r}] is not a name; the position is w.x, as in w.x[0]")
        return getattr(self, name)

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("__", "_Namespace")):
            raise AttributeError(name)
        if name in self.__inputs:
            self.__read.add(name)
            return self.__inputs[name]
        if name in IN_TIME:
            raise UnknownName(f"w.{name} exists only in a problem in time; give `steps` and `end`")
        close = difflib.get_close_matches(name, [*self.__inputs, *self.__provided], n=1)
        raise UnknownName(
            f"w has no {name!r}{f' (did you mean {close[0]!r}?)' if close else ''}; "
            f"the inputs are {listed(self.__inputs)}, and it also has {listed(self.__provided)}"
        )


def refuse_value(*_: object) -> NoReturn:
    """Replaces a Function's `evaluate`, with which math.exp(u) or u(point) would recurse without end."""
    raise ValueError(
        "u and the inputs are symbols, which have no values yet; for a point, use u * w.at(point)"
    )


def call_user(function: Callable[..., Any], what: str, *arguments: object, hint: str = "") -> Any:
    """Call a function that states part of the problem. If it fails, say which one, and at which line."""
    try:
        return function(*arguments)
    except PdebenchError:
        raise
    except Exception as error:
        inside = traceback.extract_tb(error.__traceback__)[1:]
        where = f" at line {inside[0].lineno} of {Path(inside[0].filename).name}" if inside else ""
        cause = f"{type(error).__name__}: {error!s:.300}"
        hint = hint or next((text for sign, text in _HINTS.items() if re.search(sign, cause)), "")
        raise InputError(f"{what} failed{where}, with {cause}{'; ' if hint else ''}{hint}") from error
