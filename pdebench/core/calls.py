"""Calling a model, with its answers checked."""

import numpy as np

from pdebench.core.arguments import described
from pdebench.core.arrays import Floats
from pdebench.core.errors import SampleError, setup_fault
from pdebench.core.model import Model
from pdebench.core.outputs import output_axis


class NotFinite(SampleError):
    """The model answered at every point, but some of its numbers are not finite."""

    #: f and the gradients of all the rows
    answers: tuple[Floats, Floats]
    #: Of each row that failed, in order
    causes: dict[int, str]


def call_model(model: Model, x: Floats, gradients: bool) -> tuple[Floats, Floats]:
    """f and its gradients, shaped (n, 0) if they are not wanted, with their shapes and values checked."""
    try:
        answer = model.evaluate(x) if gradients else (model.values(x), None)
    except NotFinite as error:  # from a model inside this one, whose rows may be others
        raise SampleError(error.sample, error.cause) from None
    except SampleError as error:
        if error.finished and error.sample:
            error.finished = _finished(model, x[: error.sample], error.finished, gradients)
        raise
    return _checked(model, x, answer, gradients)


def _finished(model: Model, x: Floats, answer: object, gradients: bool) -> tuple[Floats, Floats]:
    try:
        return _checked(model, x, answer, gradients)
    except NotFinite as error:  # it knows nothing of the rows after these
        raise SampleError(error.sample, error.cause) from None


def call_misfit(model: Model, x: Floats, data: Floats, precision: Floats) -> tuple[Floats, Floats]:
    """f (n, q), and the gradients (n, m) of ½ Σ_j precision_j (f_j - data_j)², at the cost of one pullback.

    `data` and `precision` are (q,). An output with no datum has the precision 0, and any finite datum.
    """
    if (fused := model._fused_misfit(x, data, precision)) is not None:
        return fused
    shape, has_adjoint = (len(x), len(data)), _has_own_pullback(model)
    try:
        f, slopes = call_model(model, x, gradients=not has_adjoint)
    except SampleError as error:
        error.finished = None  # they are not the misfit's
        raise
    f = f.reshape(shape)
    r = precision * (f - data)
    if not has_adjoint:
        return f, np.einsum("nq,nqm->nm", r, slopes.reshape(*shape, -1))
    if (gradients := np.asarray(model.pullback(x, r), float)).shape != x.shape:
        raise SampleError(0, f"the model's pullback returned shape {gradients.shape}, not {x.shape}")
    if not (finite := np.isfinite(gradients).all(axis=1)).all():
        raise SampleError(int(finite.argmin()), "the model's pullback returned a gradient that is not finite")
    return f, gradients


def _has_own_pullback(model: Model) -> bool:
    """If not, a pullback would only call `evaluate` a second time."""
    return getattr(model.pullback, "__func__", None) is not Model.pullback


def _checked(model: Model, x: Floats, answer: object, gradients: bool) -> tuple[Floats, Floats]:
    names = model.output_names
    shape = (len(x), *output_axis(len(names)))
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        found = f"{len(answer)} items" if isinstance(answer, tuple | list) else described(answer)
        raise setup_fault(0, f"the model returned {found}, not f and its gradients; {_rule(names)}")
    f, slopes = np.asarray(answer[0], float), np.asarray(answer[1], float) if gradients else x[:, :0]
    if f.shape != shape or (gradients and slopes.shape != (*shape, x.shape[1])):
        found = f"shapes {f.shape} and {slopes.shape}" if gradients else f"shape {f.shape}"
        wanted = f"{shape} and {(*shape, x.shape[1])}" if gradients else str(shape)
        raise setup_fault(
            0, f"the model returned {found} for x of shape {x.shape}, not {wanted}; {_rule(names)}"
        )
    finite = np.isfinite(f) & np.isfinite(slopes).all(axis=-1) if gradients else np.isfinite(f)
    if not finite.all():
        raise _not_finite(finite.reshape(len(x), -1), names, (f, slopes))
    return f, slopes


def _not_finite(finite: np.ndarray, names: tuple[str, ...], answers: tuple[Floats, Floats]) -> NotFinite:
    cause = "the model returned a value or gradient that is not finite"
    causes = {
        row: cause + f" for output {names[finite[row].argmin()]}" * (len(names) > 1)
        for row in np.flatnonzero(~finite.all(axis=1)).tolist()
    }
    error = NotFinite(*next(iter(causes.items())))
    error.answers, error.causes = answers, causes
    return error


def _rule(names: tuple[str, ...]) -> str:
    if len(names) > 1:
        return f"its `output_names` has {len(names):,} names, and must have one for each column of f"
    return "if it has several outputs, set its `output_names`, and return (n, q) and (n, q, m)"
