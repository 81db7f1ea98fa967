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
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from pdebench.core.arrays import Floats
from pdebench.core.calls import call_misfit
from pdebench.core.errors import InputError
from pdebench.core.field_map import FieldMap
from pdebench.core.inputs import Inputs
from pdebench.core.model import Model, is_pointwise, require_model
from pdebench.core.paths import user_path
from pdebench.core.run import Picture, Run
from pdebench.core.wording import listed, option
from pdebench.models.function import Function, describe
from pdebench.parallel.fork_safety import MayBePure, PureModel
from pdebench.provenance.code_parts import MPI_PACKAGES, CodeParts
from pdebench.provenance.file_watch import FileWatch
from pdebench.provenance.user_files import files_digest, is_own

_C_LIBRARY = ctypes.CDLL(None)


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
        _C_LIBRARY.fflush(None)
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


prints_to_stderr = _PrintsToStderr()


class FileDependencies(NamedTuple):
    """What running a model's file drew on."""

    #: The file, and the modules beside it
    sources: list[Path]
    #: Data, and modules from anywhere else
    opened: list[Path]
    packages: set[str]


class FileModel(Model, MayBePure):
    """The model that a file defines. Its fingerprint covers the modules loaded from beside it too."""

    defined_by_files = True
    incidental = (*Model.incidental, "_dependencies", "_notes")

    def __init__(
        self, model: Model, reference: str, dependencies: FileDependencies, notes: tuple[str, ...] = ()
    ) -> None:
        self.model, self.reference, self._dependencies, self._notes = model, reference, dependencies, notes
        self.inputs, self.has_gradients = model.inputs, model.has_gradients
        self.output_names = model.output_names
        self.threads, self.batch, self.group = model.threads, model.batch, model.group
        self.thread_safe, self.check_gradients = model.thread_safe, model.check_gradients
        self._is_pointwise = is_pointwise(model)
        self._digest = files_digest(dependencies.sources)

    def evaluate(self, x: ArrayLike) -> tuple[Floats, Floats]:
        with prints_to_stderr:
            return self.model.evaluate(x)

    def values(self, x: ArrayLike) -> Floats:
        with prints_to_stderr:
            return self.model.values(x)

    def _pull_back(self, x: Floats, r: Floats) -> Floats:
        with prints_to_stderr:
            return self.model.pullback(x, r)

    def _fused_misfit(self, x: Floats, data: Floats, precision: Floats) -> tuple[Floats, Floats]:
        with prints_to_stderr:
            return call_misfit(self.model, x, data, precision)

    def identity(self) -> dict[str, Any]:
        return {**self.model.identity(), "model": self.reference}

    def details(self) -> dict[str, Any]:
        details = self.model.details()
        return details | {"notes": [*details.get("notes", []), *self._notes]}

    def fingerprint(self) -> str:
        return self._digest + (self.model.fingerprint() or "")

    def source_files(self) -> list[Path]:
        return [*self._dependencies.opened, *self.model.source_files()]

    def doubts(self, run: Run) -> tuple[str, ...]:
        with prints_to_stderr:
            return self.model.doubts(run)

    def coarse(self) -> Model | None:
        with prints_to_stderr:
            coarse = self.model.coarse()
        return coarse and FileModel(coarse, self.reference, FileDependencies([], [], set()))

    def picture(self, direction: Floats) -> Picture | None:
        return self.model.picture(direction)

    def _field_maps(self) -> list[FieldMap]:
        return self.model._field_maps()

    def cancel(self) -> None:
        self.model.cancel()

    def _as_pure(self) -> PureModel | None:
        return self.model._as_pure() if isinstance(self.model, MayBePure) else None  # which prints nothing


def import_file(path: Path) -> tuple[ModuleType, FileDependencies]:
    """Run the file as Python would run a script's import."""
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
        with prints_to_stderr, FileWatch() as watch:
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {path}: {describe(error)}") from error
    loaded = sorted(set(sys.modules) - before)
    files = (getattr(sys.modules[name], "__file__", None) for name in loaded)
    beside = [Path(file) for file in files if file and Path(file).is_relative_to(folder) and is_own(file)]
    return module, FileDependencies(
        [path, *beside], watch.unwritten(), {name.partition(".")[0] for name in loaded}
    )


def _allow_threads(model: Model, threads: int, dependencies: FileDependencies) -> tuple[str, ...]:
    """Give the model these threads if that is safe, and otherwise return a note of why it has one."""
    if threads == 1 or model.thread_safe or model.threads > 1:
        why = ""
    elif not isinstance(model, Function):
        why = "it has not set thread_safe = True"
    else:
        unsafe = sorted(MPI_PACKAGES & (dependencies.packages | CodeParts(model).packages))
        why = f"it uses {unsafe[0]}, which is not safe on several; use mpiexec" if unsafe else ""
        model.threads = 1  # or it would be free to take a process on every core
    if why:
        return (f"The model ran on one thread, not {threads}, because {why}.",)
    model.threads = threads
    return ()


def missing_inputs(subject: str, hint: str = "") -> InputError:
    ways = f"{option('bounds', 'FILE')}, {option('inputs')}, or [inputs] in a config file"
    return InputError(f"{subject} needs its inputs: give {ways}{hint}")


def split_reference(reference: str, setting: str) -> tuple[str, str]:
    """The file and the name, of the file.py:name that was given for `setting`."""
    file, _, name = reference.rpartition(":")
    if not (file and name):
        raise InputError(f"{setting} should be file.py:name, not {reference!r}")
    return file, name


def defined_in(module: ModuleType) -> list[str]:
    """The names of its own functions and classes."""
    return [key for key, item in vars(module).items() if getattr(item, "__module__", "") == module.__name__]


def model_from_file(reference: str, inputs: Inputs | None = None, **options: Any) -> Model:
    """`name` is a function or a Model. A function's inputs default to the file's own variable `inputs`."""
    file, name = split_reference(reference, "model")
    path = user_path(file)
    (module, dependencies), threads = import_file(path), options.pop("threads", None)
    found: Model | Callable[..., Any] | None = getattr(module, name, None)
    models = [key for key, item in vars(module).items() if isinstance(item, Model)]
    if isinstance(found, Model):
        require_model(found)
        other_inputs = inputs is not None and inputs.listed != found.inputs.listed
        if other_inputs or options.get("differences") or options.get("step"):
            raise InputError(f"{reference} is a Model, which sets its own inputs and gradients")
        if options.get("outputs") not in (None, tuple(found.output_names)):
            raise InputError(
                f"{reference} is a Model, which names its own outputs: {listed(found.output_names)}"
            )
    elif callable(found):
        inputs = inputs or getattr(module, "inputs", None)
        if inputs is None:
            raise missing_inputs(reference, f"; or did you mean {file}:{models[0]}?" if models else "")
        found = Function(found, inputs, **options)
    else:
        defined = ", ".join(dict.fromkeys(models + defined_in(module))) or "none"
        raise InputError(f"{path} has no function or model {name!r}; it defines {defined}")
    notes = _allow_threads(found, threads, dependencies) if threads else ()
    return FileModel(found, f"{path.name}:{name}", dependencies, notes)
