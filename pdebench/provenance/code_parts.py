"""Digests of the user's Python code and values that an object can reach, the same in every process."""

import dis
import hashlib
import importlib.util
import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from pdebench.core.model import Model, is_built_in
from pdebench.provenance.user_files import files_digest, is_own

MPI_PACKAGES = {"mpi4py", "petsc4py", "slepc4py", "dolfinx", "dolfin", "fenics", "firedrake"}
_PLAIN = {type(None), bool, int, float, complex, bytes, range, slice, type(...)}
#: Their objects hold plain data. Those of other packages hold handles and addresses, which never repeat.
_DATA_PACKAGES = {"argparse", "fractions", "numpy", "scipy", "types"}
#: Where methods, properties, decorators and compilers keep the function that they wrap
_WRAPPED = ("__func__", "__wrapped__", "fget", "func", "py_func", "pyfunc")
_DEEPEST, _MOST_LISTED, _YEAR = 40, 32, 3e7


def _hash(data: Any) -> str:
    return hashlib.sha256(data if isinstance(data, np.ndarray) else repr(data).encode()).hexdigest()[:16]


def nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def _constant(value: Any) -> Any:
    """Without the addresses of code, or the order of a set, which differ between processes."""
    if isinstance(value, frozenset | set):
        return sorted(repr(item) for item in value if type(item) in {*_PLAIN, str, tuple})
    return None if isinstance(value, CodeType) else value


class CodeParts:
    """Follows functions to their globals, closures and defaults, and objects to their attributes.

    Comments, line numbers and code that the object cannot reach play no part. Nor do installed packages.
    """

    def __init__(self, root: Any) -> None:
        #: By the path of names that leads to each part
        self.digests: dict[str, str] = {}
        #: Modules that the code imports while it runs, and files that it names
        self.files: set[Path] = set()
        #: The installed packages that it uses
        self.packages: set[str] = set()
        self._seen: dict[Any, tuple[str, Any]] = {}
        self._data_only = getattr(root, "defined_by_files", False)
        self._visit("model", root, 0)
        if self._data_only:
            self.digests = {label: digest for label, digest in self.digests.items() if digest != _hash(None)}

    def _visit(self, label: str, value: Any, depth: int, names: tuple[str, ...] = ()) -> None:
        """`names` are those that the function in hand uses, and so all that it can take from a module."""
        if depth > _DEEPEST:
            return
        key = id(value), names if isinstance(value, ModuleType) else ()
        if key in self._seen:
            self.digests[label] = _hash(None if self._data_only else self._seen[key][0])
            return
        if isinstance(value, FunctionType):
            names = tuple(name for code in nested_code(value.__code__) for name in code.co_names)
        try:
            content, children = self._open(value, names)
        except Exception:  # proxies and lazy objects may raise anything when they are looked at
            content, children = None, {}
        if children and not isinstance(value, tuple):
            self._seen[key] = label, value  # held, so that no other object takes its id
        is_data = isinstance(value, np.ndarray | PurePath) or (
            isinstance(value, str) and os.path.isabs(value)
        )
        self.digests[label] = _hash(content if is_data or not self._data_only else None)
        known = len(self.digests)
        for name, child in children.items():
            self._visit(f"{label}.{name}", child, depth + 1, names)
        if len(children) > _MOST_LISTED and isinstance(value, list | tuple | dict):
            items = [self.digests.popitem()[1] for _ in range(len(self.digests) - known)]
            if items := [digest for digest in items if digest != _hash(None)]:
                self.digests[label] = _hash([self.digests[label], items])

    def _open(self, value: Any, names: tuple[str, ...]) -> tuple[Any, dict[Any, Any]]:
        """What the value itself consists of, and the values that it holds."""
        if type(value) is float and abs(value - time.time()) < _YEAR:
            return "a reading of the clock", {}
        if type(value) in _PLAIN or isinstance(value, np.generic | set | frozenset):
            return _constant(value), {}
        if isinstance(value, str | PurePath):
            return self._text(str(value)), {}
        if isinstance(value, list | tuple):
            return (
                (list(value), {}) if {*map(type, value)} <= _PLAIN else (len(value), dict(enumerate(value)))
            )
        if isinstance(value, dict):
            items: dict[Any, Any] = {
                repr(key) if type(key) in {*_PLAIN, str, tuple} else index: item
                for index, (key, item) in enumerate(list(value.items()))
            }
            return sorted(map(str, items)), dict(sorted(items.items(), key=lambda item: str(item[0])))
        if isinstance(value, np.memmap):  # may be too large to read
            return self._text(str(value.filename)), {}
        if isinstance(value, np.ndarray):
            if value.dtype.hasobject:
                return value.shape, {"items": value.ravel().tolist()}
            return (value.dtype.str, value.shape, _hash(np.ascontiguousarray(value).ravel().view("B"))), {}
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, ModuleType):
            items = _members(value) if self._is_own_module(value.__name__) else {}
            return value.__name__, {name: item for name, item in items.items() if name in names or not names}
        if isinstance(value, type):
            own_classes = [base for base in value.__mro__[::-1] if self._is_own_module(base.__module__)]
            items = {f"{base.__name__}.{k}": v for base in own_classes for k, v in _members(base).items()}
            return value.__name__, items
        return self._instance(value)

    def _text(self, text: str) -> str:
        """A full path counts by its file's content, since projects move and temporary folders vary."""
        if os.path.isabs(text):
            return files_digest([Path(text)]) if os.path.isfile(text) and is_own(text) else "a path"
        self._note_file(text)
        return text

    def _note_file(self, name: str, folder: str = "") -> None:
        for path in (name, os.path.join(folder, name)):
            if os.path.isfile(path):
                self.files.add(Path(path))

    def _is_own_module(self, name: Any) -> bool:
        package = str(name).partition(".")[0]
        file = getattr(sys.modules.get(name), "__file__", None) or getattr(
            sys.modules.get(package), "__file__", None
        )
        if name == "__main__" or (is_own(file) if file else package not in sys.stdlib_module_names):
            return True
        self.packages.add(package)
        return False

    def _function(self, function: FunctionType) -> tuple[Any, dict[str, Any]]:
        children = {}
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # not assigned yet
                children[name] = cell.cell_contents
        scope = function.__globals__
        if not self._is_own_module(scope.get("__name__")):
            return function.__qualname__, {name: item for name, item in children.items() if callable(item)}
        codes = list(nested_code(function.__code__))
        for step in (step for code in codes for step in dis.get_instructions(code)):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in scope:
                children[step.argval] = scope[step.argval]
            elif step.opname == "IMPORT_NAME":
                self._note_import(step.argval)
            elif step.opname == "LOAD_CONST" and isinstance(step.argval, str):
                self._note_file(step.argval, os.path.dirname(scope.get("__file__") or ""))
        children |= {"defaults": function.__defaults__, "keywords": function.__kwdefaults__}
        content = [(code.co_code, code.co_names, [*map(_constant, code.co_consts)]) for code in codes]
        return content, children | vars(function)

    def _note_import(self, name: str) -> None:
        package = name.partition(".")[0]
        self.packages.add(package)
        with suppress(ImportError, ValueError):
            spec = importlib.util.find_spec(name if name in sys.modules else package)
            self._note_file((spec and spec.origin) or "")

    def _instance(self, value: Any) -> tuple[Any, dict[str, Any]]:
        kind = type(value)
        package = str(kind.__module__).partition(".")[0]
        if isinstance(value, MethodType):
            return "method", {"function": value.__func__, "self": value.__self__}
        if isinstance(value, partial):
            return "partial", {"function": value.func, "arguments": value.args, "keywords": value.keywords}
        if package == "pandas" and hasattr(kind, "to_numpy"):
            return "table", {"values": value.to_numpy()}
        attributes = dict(getattr(value, "__dict__", {}))
        if isinstance(value, Model):
            attributes = {name: item for name, item in attributes.items() if name not in value.incidental}
            if is_built_in(value):
                return None, {"settings": value.identity()}
        if self._is_own_module(kind.__module__) or package in _DATA_PACKAGES or isinstance(value, Model):
            slots = (name for base in kind.__mro__ for name in getattr(base, "__slots__", ()))
            attributes |= {name: getattr(value, name, None) for name in slots if not name.startswith("__")}
            return kind.__name__, {"class": kind, **attributes}
        wrapped = {name: attributes.get(name) for name in _WRAPPED}
        wrapped |= {name: getattr(value, name, None) for name in _WRAPPED if hasattr(kind, name)}
        name = getattr(value, "__name__", None) if callable(value) else None
        return name if isinstance(name, str) else None, {k: v for k, v in wrapped.items() if callable(v)}


def _members(owner: type | ModuleType) -> dict[str, Any]:
    return {
        name: item
        for name, item in list(vars(owner).items())
        if isinstance(item, FunctionType) or not name.startswith("__")
    }
