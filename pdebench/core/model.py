"""What the sampler needs from a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import wraps
from inspect import getattr_static
from pathlib import Path
from types import FunctionType
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from pdebench.core.arguments import refuse
from pdebench.core.arrays import Floats, one_or_many, output_weights, real_array
from pdebench.core.communicator import Comm
from pdebench.core.display import Description, Displayed
from pdebench.core.errors import InputError
from pdebench.core.field_map import FieldMap
from pdebench.core.inputs import Inputs
from pdebench.core.outputs import UNNAMED, checked_output_names
from pdebench.core.results import Picture
from pdebench.core.run import Run


class Model(Displayed, ABC):
    """A function f of m random inputs, with one output or q. Points and gradients are in normalised units.

    For a plain function use `Function`. Subclass this to evaluate many points at once, or to keep a solver
    between calls. Set `inputs` and write `evaluate` for an (n, m) array; all else is optional::

        class Bowl(pb.Model):
            inputs = pb.Inputs("a=0:1,b=5+-10%")

            def evaluate(self, x):
                p = self.inputs.to_physical(x)
                return (p**2).sum(axis=1), 2 * p * self.inputs.stretch(p)

    Callers may pass one point, with shape (m,), to `evaluate`, `values` or the model itself. Your methods
    still get (1, m), and the caller gets the result without that axis.
    """

    #: The inputs' names and distributions. Every subclass sets this, in its body or its `__init__`.
    inputs: Inputs
    #: The names of the q outputs. With more than one, f and its gradients have an axis for them.
    output_names: tuple[str, ...] = UNNAMED
    #: If False, write `values` too: runs call only that, so `evaluate` may simply raise.
    has_gradients: bool = True
    #: Whether a run checks the gradients against the values, which takes a few further evaluations
    check_gradients: bool = True
    #: How many calls may run at once, each on its own thread
    threads: int = 1
    #: Whether calls may run on any thread, and several at once. Under MPI they then leave the main one free.
    thread_safe: bool = False
    #: A run passes multiples of this many points where it can.
    batch: int = 1
    #: About how long a point takes. Only a multilevel run uses it, to share out its samples.
    seconds_per_point: float | None = None
    #: The MPI communicator whose ranks must all make every call together, if there is one
    group: Comm | None = None
    #: Whether its fingerprint and files cover all its code, so that only the arrays it holds count besides.
    #: Its other values can then differ only by the environment, as a rank or a number of cores does.
    defined_by_files: bool = False
    #: The attributes that decide how f is computed but not what it is, and so may differ when a run resumes
    incidental: tuple[str, ...] = ("inputs", "threads", "thread_safe", "batch", "group", "solver_name")
    #: Of the package's own PDE, whose gradients are exact: whether a conditional might make f jump
    _may_jump = False
    #: Whether each point is evaluated by itself, so that no bit of its answer depends on the others in a call
    _is_pointwise = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name in ("evaluate", "values"):
            method = getattr_static(cls, name)  # which may come from a mixin that is no Model
            is_new = method is not vars(Model)[name] and not hasattr(method, "takes_one_point")
            if isinstance(method, FunctionType) and (is_new or name in vars(cls)):
                setattr(cls, name, _taking_one_point(method, paired=name == "evaluate"))

    @abstractmethod
    def evaluate(self, x: ArrayLike) -> tuple[Floats, Floats]:
        """Compute f and its gradient. Collective over `group`, if the model has one.

        Args:
            x: (n, m) points, or one point (m,), in normalised units.

        Returns:
            f (n,), and its gradients (n, m) by the normalised inputs; with several outputs, (n, q) and
            (n, q, m). For one point, they lack the first axis.

        Raises:
            SampleError: The model failed at a point. A subclass raises `SampleError(row, cause)`.
        """

    def values(self, x: ArrayLike) -> Floats:
        """Compute f alone. Override this where it costs less than `evaluate`.

        Args:
            x: (n, m) points, or one point (m,), in normalised units.

        Returns:
            f (n,), or (n, q) with several outputs. For one point, it lacks the first axis.
        """
        return self.evaluate(x)[0]

    def pullback(self, x: ArrayLike, r: ArrayLike) -> Floats:
        """Compute the gradient of Σ_j r_j f_j. A PDE does so with one adjoint solve, whatever q is.

        Args:
            x: (n, m) points, or one point (m,), in normalised units.
            r: (n, q) weights for each point, or (q,) for all of them.

        Returns:
            (n, m) gradients by the normalised inputs, or (m,) for one point.
        """
        require_model(self)
        points, is_one = one_or_many(x, "x", len(self.inputs))
        gradients = self._pull_back(points, output_weights(r, len(points), len(self.output_names)))
        return gradients[0] if is_one else gradients

    def _pull_back(self, x: Floats, r: Floats) -> Floats:
        """(n, m), (n, q) -> (n, m)"""
        return np.einsum("nq,nqm->nm", r, np.reshape(self.evaluate(x)[1], (*r.shape, x.shape[1])))

    def _fused_misfit(self, x: Floats, data: Floats, precision: Floats) -> tuple[Floats, Floats] | None:
        """What `call_misfit` returns, if this model can get it from one solve and one adjoint."""
        return None

    @overload
    def __call__(self, x: float | Sequence[float]) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, x: ArrayLike) -> Floats: ...
    def __call__(self, x: ArrayLike) -> float | Floats:
        """f as a plain function, as in `scipy.optimize.minimize(model, x0)`.

        Args:
            x: One point (m,), or (n, m) points, in normalised units.

        Returns:
            A float, or f (n,) for many points. Several outputs add a last axis.
        """
        require_model(self)
        points, is_one = one_or_many(x, "x", len(self.inputs))
        f = np.asarray(self.values(points), dtype=float)
        return f if not is_one else float(f[0]) if f.ndim == 1 else f[0]

    def identity(self) -> dict[str, Any]:
        """The settings that decide f, as JSON data. A run resumes only if they and the inputs match."""
        return {"kind": type(self).__name__}

    def details(self) -> dict[str, Any]:
        """Further JSON data for the run file. The summary prints the list under "notes"."""
        return {}

    def fingerprint(self) -> str | None:
        """A digest or version of what decides f, beyond the Python code and data that the model can reach."""
        return None

    def source_files(self) -> list[Path]:
        """Files that may decide f, beyond those that Python opens while the model runs."""
        return []

    def coarse(self) -> "Model | None":
        """A much cheaper approximation with the same inputs, on which to fit the importance sampler."""
        return None

    def doubts(self, run: Run) -> tuple[str, ...]:
        """Reasons of the model's own not to trust a run. They join its warnings. Called on rank 0 alone.

        Args:
            run: A finished run of this model.
        """
        return ()

    def picture(self, direction: Floats) -> Picture | None:
        """Show a direction among the inputs as a field on the model's domain, if it has one.

        Args:
            direction: (m,) a unit vector in normalised units, such as the first eigenvector.
        """
        return None

    def _field_maps(self) -> list[FieldMap]:
        """The fields that the inputs make. Any rank may call this alone."""
        return []

    def cancel(self) -> None:
        """End the calls that are running on other threads, because the job is stopping."""

    def _description(self) -> Description:
        inputs = getattr(self, "inputs", None)
        names = inputs.names if isinstance(inputs, Inputs) else None
        facts = {
            "inputs": names and len(names),
            "names": names,
            "outputs": None if self.output_names == UNNAMED else self.output_names,
            "gradients": self.has_gradients,
        }
        return Description(type(self).__name__, facts)


def _taking_one_point(method: Callable[..., Any], paired: bool) -> Callable[..., Any]:
    """Extend a method that was written for (n, m) arrays. It returns f, or (f, gradients) if `paired`."""

    @wraps(method)
    def extended(self: Model, *arguments: Any, **keywords: Any) -> Any:
        if not arguments and "x" not in keywords:  # its author gave the points another name
            return method(self, **keywords)
        x, *others = arguments or [keywords.pop("x")]
        # Widths are not checked here, since a subclass may pass only some columns on to its parent.
        if getattr(x, "ndim", 0) == 2 or (x := real_array(x, "x")).ndim == 2:
            return method(self, x, *others, **keywords)
        require_model(self)
        result = method(self, one_or_many(x, "x", len(self.inputs))[0], *others, **keywords)
        return (
            tuple(np.asarray(part, float)[0] for part in result) if paired else np.asarray(result, float)[0]
        )

    vars(extended)["takes_one_point"] = True
    return extended


def require_model(value: object, name: str = "model") -> None:
    """Refuse anything but a Model that has its inputs, and usable names for its outputs."""
    if not isinstance(value, Model):
        hint = ""
        if isinstance(value, type):
            hint = f"make one with {value.__name__}(…)" if issubclass(value, Model) else ""
        elif callable(value):
            hint = "wrap it as pb.Function(function, inputs)"
        refuse(value, name, "a model, such as pb.Diffusion(…) or pb.Function(…)", hint)
    if not isinstance(getattr(value, "inputs", None), Inputs):
        raise InputError(
            f"{type(value).__name__} must set self.inputs to a pb.Inputs, "
            'such as pb.Inputs("a=0:1,b=5±10%") or pb.Inputs.standard_normal(10)'
        )
    if value.output_names is not UNNAMED:
        checked_output_names(value.output_names, value.inputs.names)


def needs_gradient_check(model: Model) -> bool:
    return model.check_gradients and (model._may_jump or not is_built_in(model))


def is_pointwise(model: Model) -> bool:
    return model._is_pointwise or is_built_in(model)


def is_built_in(model: Model) -> bool:
    """Whether this is the package's own PDE, which its settings describe fully. A user's subclass is not."""
    return type(model).__module__.startswith("pdebench.pde.")
