"""A Python function as a model."""

import inspect
import traceback
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pdebench.core.arguments import require_callable
from pdebench.core.arrays import Floats
from pdebench.core.display import Description
from pdebench.core.errors import InputError
from pdebench.core.input_specs import InputsLike
from pdebench.core.model import Model
from pdebench.core.paths import PathLike
from pdebench.models.pointwise import Answer, PointFailure, Pointwise
from pdebench.models.returned import read_gradients, read_values, split_result
from pdebench.models.settings import PointwiseSettings
from pdebench.parallel.fork_safety import MayBePure, PureModel
from pdebench.provenance.purity import data_if_pure

_DEFAULT = PointwiseSettings.defaults()


def describe(error: BaseException) -> str:
    """An exception in users' code, with the line that raised it."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [
        frame for frame in frames if not {"site-packages", "pdebench"} & {*Path(frame.filename).parts[-4:-1]}
    ]
    own = [frame for frame in own if not frame.filename.startswith("<frozen")]
    where = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{where}"


def _caller(function: Callable[..., Any], names: tuple[str, ...]) -> Callable[[Floats], Any]:
    """Pass the inputs by name if the function's parameters are their names, and otherwise as one array."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):  # compiled functions may have no signature
        return function

    def accepts(*arguments: Any, **keywords: Any) -> bool:
        try:
            signature.bind(*arguments, **keywords)
        except TypeError:
            return False
        return True

    named = set(names) <= set(signature.parameters) and names != ("x",)
    if (named or not accepts(None)) and accepts(**dict.fromkeys(names)):
        code = function.__code__ if inspect.isfunction(function) else None
        if code and code.co_varnames[: code.co_argcount] == names:
            return lambda x: function(*x.tolist())  # the same, in a fraction of the time
        return lambda x: function(**dict(zip(names, x.tolist(), strict=True)))
    if accepts(None):
        return function
    if accepts(*names) and set(names).isdisjoint(signature.parameters):
        return lambda x: function(*x.tolist())
    raise InputError(
        f"the function takes {signature}, but must take one array or the inputs by name: {', '.join(names)}"
    )


def _require_function(value: object, name: str) -> None:
    require_callable(value, name)
    # It would take physical points for normalised ones.
    if isinstance(value, Model) and type(value).__call__ is Model.__call__:
        raise InputError(f"{name} is already a model, so use it as it is, without pb.Function")


class Function(Pointwise, MayBePure):
    """A Python function of one point as a model.

    Args:
        function: Takes the physical inputs, by their names or as one array (m,). Returns f, or
            `(f, gradient)` with the gradient (m,) by the physical inputs.
        inputs: Text as on the command line, `"a=0:1,b=5+-10%"`; a count, for x1, x2, … on [-1, 1]; a dict
            such as `{"a": (0, 1)}`; a file of bounds; or `Inputs`.
        gradient: A second function of the same arguments, which returns the gradient.
        differences: Whether to get gradients by finite differences, at 2m further calls for each point.
        step: Their step in normalised units, 1e-4 by default. Giving it turns them on.
        threads: How many calls may run at once. By default, one on each core if the function does nothing
            but compute, and otherwise one.
        outputs: The names of its q outputs, as a list or as `"lift,drag"`; or a count, for f1, f2, …. In
            place of f it then returns their q values, in this order or as a dict by name. In place of the
            gradient it returns one for each output: (q, m), or a dict by the outputs' names.
    """

    default_step = 1e-4
    incidental = (*Pointwise.incidental, "_threads")
    _threads: int | None = None

    def __init__(
        self,
        function: Callable[..., object],
        inputs: InputsLike | PathLike,
        gradient: Callable[..., object] | None = None,
        differences: bool = _DEFAULT.differences,
        step: float | None = _DEFAULT.step,
        threads: int | None = _DEFAULT.threads,
        *,
        outputs: str | Sequence[str] | int | None = _DEFAULT.outputs,
    ) -> None:
        settings = PointwiseSettings.checked_among(locals())
        _require_function(function, "function")
        if gradient is not None:
            _require_function(gradient, "gradient")
        super().__init__(inputs, settings)
        self.function = function
        self.name: str = getattr(function, "__qualname__", type(function).__name__)
        self.threads = settings.threads or 1
        self._threads = settings.threads  # None leaves the number of processes open
        self._value = _caller(function, self.inputs.listed_names)
        self._gradient = _caller(gradient, self.inputs.listed_names) if gradient else None

    @property
    def threads(self) -> int:
        """How many calls may run at once on threads. Setting it limits processes too."""
        return self._threads or 1

    @threads.setter
    def threads(self, count: int) -> None:
        self._threads = count

    def _as_pure(self) -> PureModel | None:
        # A subclass, or a method that was replaced on this object, may do anything.
        if type(self) is not Function or any(callable(getattr(Function, name, None)) for name in vars(self)):
            return None
        data = data_if_pure(self._value, self._gradient)
        return PureModel(self, data, self._threads) if data else None

    def identity(self) -> dict[str, Any]:
        return {"kind": "function", "function": self.name, **super().identity()}

    def _description(self) -> Description:
        return replace(super()._description(), title=f"Function {self.name}")

    def _answer(self, x: Floats, with_gradient: bool) -> Answer:
        try:
            result = self._value(x.copy())
            if isinstance(result, float) and not (self._declared or with_gradient):
                return result, None  # which spares a cheap function much of its time
            values, gradients = split_result(result, self._declared)
            if with_gradient and self._gradient:
                gradients = self._gradient(x.copy())
        except (Exception, SystemExit) as error:
            raise PointFailure(describe(error)) from error
        f = read_values(values, self._declared)
        return f, None if gradients is None else read_gradients(gradients, self._declared, self.inputs.names)
