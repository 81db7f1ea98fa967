"""Models named as file.py:name, whose prints go to standard error so that results stay machine-readable."""

import ctypes
import importlib.util
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

from numpy.typing import ArrayLike

from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError
from pdebench.core.inputs import Inputs
from pdebench.core.model import Model
from pdebench.core.run import Picture
from pdebench.models.digest import digest_of
from pdebench.models.function import Function, describe


@contextmanager
def _redirected() -> Iterator[None]:
    """Both Python's prints and those of compiled code and child processes."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        ctypes.CDLL(None).fflush(None)
        os.dup2(saved, 1)
        os.close(saved)


class _PrintsToStderr:
    """The redirection is process-wide, so the first thread in begins it and the last one out ends it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._stack = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._stack.enter_context(_redirected())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._stack.close()


_prints_to_stderr = _PrintsToStderr()


class FileModel(Model):
    """The model that a file defines. Its fingerprint covers the modules loaded from beside it too."""

    def __init__(self, model: Model, reference: str, sources: list[Path]) -> None:
        self.model, self.reference = model, reference
        self.inputs, self.has_gradients = model.inputs, model.has_gradients
        self.threads, self.batch, self.group = model.threads, model.batch, model.group
        self.thread_safe = model.thread_safe
        self._digest = digest_of(sources)

    def evaluate(self, x: ArrayLike) -> tuple[Floats, Floats]:
        with _prints_to_stderr:
            return self.model.evaluate(x)

    def values(self, x: ArrayLike) -> Floats:
        with _prints_to_stderr:
            return self.model.values(x)

    def identity(self) -> dict[str, Any]:
        return {**self.model.identity(), "model": self.reference}

    def details(self) -> dict[str, Any]:
        return self.model.details()

    def fingerprint(self) -> str:
        return self._digest + (self.model.fingerprint() or "")

    def coarse(self) -> Model | None:
        coarse = self.model.coarse()
        return coarse and FileModel(coarse, self.reference, [])

    def picture(self, direction: Floats) -> Picture | None:
        return self.model.picture(direction)

    def cancel(self) -> None:
        self.model.cancel()


def _import(path: Path) -> tuple[ModuleType, list[Path]]:
    """Run the file as Python would run a script's import, and list the sources that it drew on."""
    folder = path.resolve().parent
    spec = importlib.util.spec_from_file_location(f"pdebench_model_{path.stem}", path.resolve())
    if spec is None or not path.is_file():
        raise InputError(f"there is no Python file {path}")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    before = set(sys.modules)
    try:
        # Compiled afresh: cached bytecode misses an edit made within the same second.
        with _prints_to_stderr:
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {path}: {describe(error)}") from error
    files = (getattr(sys.modules[name], "__file__", None) for name in sorted(set(sys.modules) - before))
    beside = [Path(file) for file in files if file and Path(file).is_relative_to(folder)]
    return module, [path, *(file for file in beside if "site-packages" not in file.parts)]


def model_from_file(reference: str, inputs: Inputs | None = None, **options: Any) -> Model:
    """`name` is a function or a Model. A function's inputs default to the file's own variable `inputs`."""
    file, _, name = reference.rpartition(":")
    if not (file and name):
        raise InputError(f"model should be file.py:name, not {reference!r}")
    path = Path(file).expanduser()
    module, sources = _import(path)
    found: Model | Callable[..., Any] | None = getattr(module, name, None)
    if isinstance(found, Model):
        other_inputs = inputs is not None and tuple(inputs) != tuple(found.inputs)
        if other_inputs or options.get("differences") or options.get("step"):
            raise InputError(f"{reference} is a Model, which sets its own inputs and gradients")
        found.threads = options.get("threads") or found.threads
    elif callable(found):
        inputs = inputs or getattr(module, "inputs", None)
        if inputs is None:
            raise InputError(
                f"{reference} needs its inputs: give --bounds FILE, --inputs, or [inputs] in a config file"
            )
        found = Function(found, inputs, **options)
    else:
        own = [
            key for key, item in vars(module).items() if getattr(item, "__module__", "") == module.__name__
        ]
        raise InputError(f"{path} has no function {name!r}; it defines {', '.join(own) or 'none'}")
    return FileModel(found, f"{path.name}:{name}", sources)
