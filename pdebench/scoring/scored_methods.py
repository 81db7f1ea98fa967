"""The methods to score: users' functions, from Python or from files, and the baselines."""

import inspect
import os
import traceback
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, count
from typing import Any

from pdebench.core.arguments import refuse, require_kind
from pdebench.core.errors import InputError, PdebenchError, SampleError, renumbered
from pdebench.core.model import Model
from pdebench.core.paths import user_path
from pdebench.core.wording import listed, option
from pdebench.models.python_file import defined_in, import_file, prints_to_stderr, split_reference
from pdebench.scoring.baselines import BASELINES, RUN_QUANTITIES, baseline

_PARAMETERS = ("model", "budget", "seed")


@dataclass(frozen=True)
class ScoredMethod:
    name: str
    function: Callable[..., object]
    #: The file.py:name that it was loaded from, if any
    source: str | None = None
    is_baseline: bool = False

    def __call__(self, model: Model, budget: int, seed: int) -> object:
        given = dict(zip(_PARAMETERS, (model, budget, seed), strict=True))
        try:
            with prints_to_stderr if self.source else nullcontext():
                return self.function(**given) if self._takes_names() else self.function(*given.values())
        except (Exception, SystemExit) as error:
            own = renumbered(error, error.sample) if isinstance(error, SampleError) else error  # no advice
            cause = str(own) if isinstance(error, PdebenchError) else f"{type(error).__name__}: {error}"
            raise PdebenchError(
                f"{self.located(error)} failed with budget {budget} and seed {seed}: {cause}"
            ) from error

    def located(self, error: BaseException | None = None) -> str:
        """Its name, file and line: the last of that file which `error` passed, or else its first."""
        if self.is_baseline or (code := _code_of(self.function)) is None:
            return f"the {'baseline' if self.is_baseline else 'method'} {self.name}"
        frames = traceback.walk_tb(error.__traceback__ if error else None)
        lines = [line for frame, line in frames if frame.f_code.co_filename == code.co_filename]
        return f"the method {self.name} ({code.co_filename}, line {(lines or [code.co_firstlineno])[-1]})"

    def require_signature(self) -> None:
        if (signature := _signature(self.function)) and not self._takes_names():
            try:
                signature.bind(*_PARAMETERS)
            except TypeError:
                raise InputError(
                    f"{self.located()} takes ({listed(signature.parameters)}), "
                    f"but must take ({listed(_PARAMETERS)})"
                ) from None

    def _takes_names(self) -> bool:
        """If so, their order does not matter."""
        if (signature := _signature(self.function)) is None or {*_PARAMETERS} - {*signature.parameters}:
            return False
        try:
            signature.bind(**dict.fromkeys(_PARAMETERS))
        except TypeError:
            return False
        return True


def _signature(function: Callable[..., object]) -> inspect.Signature | None:
    try:
        return inspect.signature(function, follow_wrapped=False)
    except (TypeError, ValueError):  # compiled functions may have none
        return None


def _unwrapped(function: Any) -> Any:
    function = inspect.unwrap(function)
    return _unwrapped(function.func) if isinstance(function, partial) else function


def _code_of(function: Any) -> Any:
    function = _unwrapped(function)
    return getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)


def methods_to_score(estimator: object, quantity: str, baselines: bool) -> list[ScoredMethod]:
    """The user's come first, so that their faults show at once. No two have the same name."""
    named: list[tuple[str | None, object]]
    if isinstance(estimator, Mapping):
        for name in estimator:
            require_kind(name, str, "each key of estimator", "a name")
        named = list(estimator.items())
    else:
        items = [] if estimator is None else estimator if isinstance(estimator, list | tuple) else [estimator]
        named = [(None, item) for item in items]
    if baselines and quantity in RUN_QUANTITIES:
        named += [(None, name) for name in BASELINES]
    load, methods = cache(lambda file: import_file(user_path(file))[0]), list[ScoredMethod]()
    for index, (name, item) in enumerate(named):
        if (name, item) not in named[:index]:
            method = _method(item, quantity, load)
            methods.append(replace(method, name=name) if name else method)
            methods[-1].require_signature()
    if not methods:
        why = f"the baselines do not estimate {quantity}" if baselines else "the baselines are turned off"
        raise InputError(f"there is nothing to score: {why}, so give {option('estimator')}")
    return _named_apart(methods)


def _method(item: object, quantity: str, load: Callable[[str], Any]) -> ScoredMethod:
    if isinstance(item, str | os.PathLike):
        if (text := os.fspath(item)) in BASELINES:
            return ScoredMethod(text, baseline(text, quantity), is_baseline=True)
        file, name = split_reference(text, "estimator")
        if not callable(function := getattr(module := load(file), name, None)):
            defined = listed(defined_in(module)) or "none"
            raise InputError(f"{file} has no function {name!r}; it defines {defined}")
        return ScoredMethod(name, function, text)
    if not callable(item):
        refuse(item, "estimator", "a function of (model, budget, seed), or file.py:name")
    inner = _unwrapped(item)
    return ScoredMethod(getattr(inner, "__name__", type(inner).__name__).strip("<>"), item)


def _named_apart(methods: list[ScoredMethod]) -> list[ScoredMethod]:
    """Methods that share a name go by their files, or else by numbers. The baselines keep theirs."""
    uses = Counter(method.name for method in methods)
    names: dict[str, int] = {}
    for index, method in sorted(enumerate(methods), key=lambda item: not item[1].is_baseline):
        stem = method.source if uses[method.name] > 1 and method.source else method.name
        choices = chain([stem], (f"{stem} ({number})" for number in count(2)))
        names[next(name for name in choices if name not in names)] = index
    return [replace(methods[names[name]], name=name) for name in sorted(names, key=names.__getitem__)]
