"""Trying a model before any client does, which compiles it and shows whether it has gradients."""

from collections.abc import Iterator

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError
from pdebench.core.model import Model, is_built_in
from pdebench.models.pointwise import Pointwise
from pdebench.pde.solution_model import ONLY_FOR_RUNS
from pdebench.serving.physical_model import cause_of, log, physical_answers, unwrapped
from pdebench.serving.queries import Operation, Query
from pdebench.verify.mesh_error import is_continuous

_VALUES = (Operation.EVALUATE,)
_ALL = (*_VALUES, Operation.GRADIENT, Operation.APPLY_JACOBIAN)
#: For a model that takes arrays of points, but names no `batch`
_LARGEST_CALL = 32


def warm_up(model: Model) -> tuple[Operation, ...]:
    """The operations that the model supports. One that fails here may work elsewhere, and is served."""
    if is_continuous(model):
        raise InputError(ONLY_FOR_RUNS)
    if not isinstance(inner := unwrapped(model), Pointwise):
        declared = _ALL if model.has_gradients else _VALUES
        return tuple(operation for operation in declared if _is_supported(model, operation))
    # It may be slow, and one run tells all.
    trial = Operation.EVALUATE if inner.differences else Operation.APPLY_JACOBIAN
    return _ALL if _is_supported(model, trial) else _VALUES


def largest_call(model: Model) -> int:
    """How many queries may share a call. Where points are solved in turn, that would only delay the first."""
    inner = unwrapped(model)
    if model.batch > 1 or isinstance(inner, Pointwise) or is_built_in(inner):
        return model.batch
    return _LARGEST_CALL


def _is_supported(model: Model, operation: Operation) -> bool:
    size = len(model.output_names if operation is Operation.GRADIENT else model.inputs)
    for point in _trial_points(model):
        try:
            for count in {1, min(2, model.batch)}:  # one point may have kernels of its own
                physical_answers(model, [Query(operation, point, np.ones(size))] * count)
            return True
        except (Exception, SystemExit) as error:
            if isinstance(error, InputError | NotImplementedError) and operation is not Operation.EVALUATE:
                return False
            cause = cause_of(error)
    log.warning("warning: the model failed at every trial point, and at the last with: %s", cause)
    return True


def _trial_points(model: Model) -> Iterator[Floats]:
    """Near the centre, and then on each side of it. The centre itself is often a special case."""
    rng = np.random.default_rng(0)
    for middle in (0.0, 0.5, -0.5):
        yield model.inputs.to_physical(middle + rng.uniform(-0.1, 0.1, len(model.inputs)))
