"""Calling a model, with its answers checked."""

import numpy as np

from pdebench.core.arguments import described
from pdebench.core.arrays import Floats
from pdebench.core.errors import SampleError
from pdebench.core.model import Model
from pdebench.core.outputs import output_axis


def call_model(model: Model, x: Floats, gradients: bool) -> tuple[Floats, Floats]:
    """f and its gradients, shaped (n, 0) if they are not wanted, with their shapes and values checked."""
    try:
        answer = model.evaluate(x) if gradients else (model.values(x), None)
    except SampleError as error:
        if error.finished and error.sample:
            error.finished = _checked(model, x[: error.sample], error.finished, gradients)
        raise
    return _checked(model, x, answer, gradients)


def _checked(model: Model, x: Floats, answer: object, gradients: bool) -> tuple[Floats, Floats]:
    names = model.output_names
    shape = (len(x), *output_axis(len(names)))
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        found = f"{len(answer)} items" if isinstance(answer, tuple | list) else described(answer)
        raise SampleError(0, f"the model returned {found}, not f and its gradients; {_rule(names)}")
    f, slopes = np.asarray(answer[0], float), np.asarray(answer[1], float) if gradients else x[:, :0]
    if f.shape != shape or (gradients and slopes.shape != (*shape, x.shape[1])):
        found = f"shapes {f.shape} and {slopes.shape}" if gradients else f"shape {f.shape}"
        wanted = f"{shape} and {(*shape, x.shape[1])}" if gradients else str(shape)
        raise SampleError(
            0, f"the model returned {found} for x of shape {x.shape}, not {wanted}; {_rule(names)}"
        )
    finite = np.isfinite(f) & np.isfinite(slopes).all(axis=-1) if gradients else np.isfinite(f)
    if not finite.all():
        row, *output = np.argwhere(~finite)[0]
        which = f" for output {names[output[0]]}" if output else ""
        raise SampleError(int(row), f"the model returned a value or gradient that is not finite{which}")
    return f, slopes


def _rule(names: tuple[str, ...]) -> str:
    if len(names) > 1:
        return f"its `output_names` has {len(names):,} names, and must have one for each column of f"
    return "if it has several outputs, set its `output_names`, and return (n, q) and (n, q, m)"
