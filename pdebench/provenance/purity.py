"""Whether functions only compute, so that a copy of the process may call them in place of this one.

Their code may reach nothing but plain data, functions of the same kind, and the mathematics listed here.
That rules out files, printing, clocks and random numbers. No reading of code can tell which lists and arrays
it changes, so those are watched.
"""

import builtins
import dis
import re
import sys
from collections.abc import Iterable
from functools import cache, partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from pdebench.provenance.code_parts import nested_code

#: By module, the names that only compute. None stands for all but those of `_ACTING`.
_MATHEMATICS = {
    "builtins": "abs all any bool complex dict divmod enumerate filter float int isinstance len list map max "
    "min pow range reversed round slice sorted str sum tuple zip",
    **dict.fromkeys(["cmath", "math", "numpy", "numpy.fft", "numpy.linalg", "scipy.special"]),
    "scipy.integrate": "cumulative_trapezoid quad simpson solve_ivp trapezoid",
    "scipy.linalg": "cho_factor cho_solve cholesky det eig eigh inv lstsq lu_factor lu_solve norm solve "
    "solve_banded solve_triangular solveh_banded",
    "scipy.optimize": "bisect brentq fsolve newton",
}
#: NumPy's and SciPy's names for files, printing, clocks, settings and raw memory
_ACTING = re.compile(
    r"_.*|(save|load|set_|seterr|show_).*|.*from(file|txt|regex)|base|ctypes|datetime64|dump|info|memmap"
    r"|printoptions|setbufsize|test|tofile"
)
_CONSTANTS = (type(None), bool, int, float, complex, str, bytes, range)
_ATTRIBUTE_STEPS = ("LOAD_ATTR", "LOAD_METHOD")
#: More data than this would take too long to watch.
_MOST_BYTES, _BYTES_PER_ITEM = 2**25, 256


class _MayAct(Exception):
    pass


class WatchedData:
    """The lists, dicts and arrays that pure functions can reach."""

    def __init__(self, functions: Iterable[object]) -> None:
        self._mathematics = _mathematics(len(sys.modules))
        self._reached: dict[int, object] = {}  # held, so that no other object takes an id
        self._mutable: list[Any] = []
        self._bytes = 0
        todo = list(functions)
        while todo:
            if id(value := todo.pop()) not in self._reached:
                self._reached[id(value)] = value
                todo += self._parts_of(value)
        self._at_first = self._contents()

    def is_unchanged(self) -> bool:
        return self._contents() == self._at_first

    def _contents(self) -> list[object]:
        return [
            (each.shape, each.tobytes()) if type(each) is np.ndarray else [*map(id, _items_of(each))]
            for each in self._mutable
        ]

    def _parts_of(self, value: Any) -> list[object]:
        kind = type(value)
        if kind in _CONSTANTS or issubclass(kind, np.number | np.bool_) or id(value) in self._mathematics:
            return []
        if kind is FunctionType:
            defaults = [value.__defaults__, value.__kwdefaults__, vars(value)]
            return defaults + [part for code in nested_code(value.__code__) for part in _used_by(code, value)]
        if kind is partial:
            return [value.func, value.args, value.keywords]
        if kind is np.ndarray and not value.dtype.hasobject and _is_private(value):
            self._watch(value, value.nbytes)
            return []
        if kind in (tuple, list, dict):
            self._watch(value, _BYTES_PER_ITEM * len(value))
            return _items_of(value)
        raise _MayAct

    def _watch(self, value: object, size: int) -> None:
        self._mutable.append(value)
        self._bytes += size
        if self._bytes > _MOST_BYTES:
            raise _MayAct


def data_if_pure(*functions: object) -> WatchedData | None:
    """None if they might do more than compute and change that data."""
    try:
        return WatchedData(functions)
    except _MayAct:
        return None


def _items_of(container: Any) -> list[object]:
    return [*container, *container.values()] if type(container) is dict else list(container)


def _is_private(array: Any) -> bool:
    """Whether its memory is this process's own, and not a file's or shared."""
    while type(array) is np.ndarray and array.base is not None:
        array = array.base
    return type(array) is bytes or (type(array) is np.ndarray and array.flags.owndata)


def _used_by(code: CodeType, function: FunctionType) -> list[object]:
    """What `code`, which is the function's or lies within it, takes from outside the function."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    scope, used = function.__globals__, list[object]()
    for step in (step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"):
        name = step.argval
        try:
            if used and type(used[-1]) is ModuleType:  # which is never passed on, so all its uses show
                if step.opname not in _ATTRIBUTE_STEPS:
                    raise _MayAct
                used[-1] = vars(used[-1])[name]
            elif step.opname == "LOAD_GLOBAL":
                used.append(scope[name] if name in scope else vars(builtins)[name])
            elif step.opname.endswith("_DEREF") and name in cells:
                if step.opname != "LOAD_DEREF":
                    raise _MayAct
                used.append(cells[name].cell_contents)
            # All else that has a name imports, or sets a global or an attribute.
            elif step.opcode in dis.hasname and (
                step.opname not in _ATTRIBUTE_STEPS or _ACTING.fullmatch(name)
            ):
                raise _MayAct
        except (KeyError, ValueError):  # it is not defined yet
            raise _MayAct from None
    return used


@cache
def _mathematics(_modules_loaded: int) -> dict[int, object]:
    """By their ids. Exceptions may be raised and caught too."""
    found = [item for item in vars(builtins).values() if type(item) is type and issubclass(item, Exception)]
    for module in _MATHEMATICS.keys() & sys.modules.keys():
        members, names = vars(sys.modules[module]), _MATHEMATICS[module]
        wanted = names.split() if names else [name for name in members if not _ACTING.fullmatch(name)]
        found += [members[name] for name in wanted if callable(members.get(name))]
    # One that the user has replaced, as by a wrapper that counts its calls, is read like any other.
    return {id(item): item for item in found if _package_of(item) in ("builtins", "numpy", "scipy")}


def _package_of(item: object) -> str:
    module = item.__globals__.get("__name__") if type(item) is FunctionType else type(item).__module__
    return str(module).partition(".")[0]
