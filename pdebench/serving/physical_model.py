"""Answering several queries with one call of a model, in physical units."""

import itertools
import logging
import re
from collections.abc import Sequence

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.calls import call_model
from pdebench.core.errors import Interrupted, SampleError
from pdebench.core.model import Model
from pdebench.models.pointwise import Pointwise
from pdebench.models.python_file import FileModel
from pdebench.serving.flat_ends import as_seen, physical_differences
from pdebench.serving.queries import ErrorReply, Operation, Query, model_failure

#: A chain may fail thousands of times, which should not fill a log.
_MOST_LOGGED = 10
#: What a cause says of the server's own files, and its lead-in to a program's last words
_PRIVATE = re.compile(r" \((?:[^()]|\([^()]*\))*, line \d+\)$|, after printing:$")
_LONGEST_CAUSE = 400

log = logging.getLogger("pdebench.serving")


def physical_answers(model: Model, queries: Sequence[Query]) -> Floats:
    """One row for each query, all of one operation. Raises whatever the model does."""
    inputs, operation = model.inputs, queries[0].operation
    points = np.array([query.point for query in queries])
    with np.errstate(all="ignore"):
        x = inputs.to_normalised(points)
    if not (finite := np.isfinite(x).all(axis=1)).all():
        raise SampleError(int(finite.argmin()), "the point overflows in normalised units")
    np.clip(x, -1, 1, out=x, where=inputs.bounded)  # which only rounding takes it beyond
    if inputs.transformed.any():
        points = as_seen(inputs, points, x)
    if operation is Operation.EVALUATE:
        return call_model(model, x, gradients=False)[0].reshape(len(x), -1)
    vectors = np.array([query.vector for query in queries])
    if inputs.transformed.any() and isinstance(inner := unwrapped(model), Pointwise) and inner.differences:
        product = "nqm,nq->nm" if operation is Operation.GRADIENT else "nqm,nm->nq"
        return _finite(np.einsum(product, physical_differences(model, inner.step, points, x), vectors))
    if operation is Operation.APPLY_JACOBIAN:
        slopes = call_model(model, x, gradients=True)[1].reshape(len(x), -1, len(inputs))
    elif (slopes := np.asarray(model.pullback(x, vectors), float)).shape != x.shape:
        raise SampleError(0, f"its pullback returned shape {slopes.shape}, not {x.shape}")
    with np.errstate(all="ignore"):
        stretch = inputs.stretch(points)
        answers = slopes / stretch if slopes.ndim == 2 else np.einsum("nqm,nm->nq", slopes, vectors / stretch)
    return _finite(answers)


def _finite(answers: Floats) -> Floats:
    if not (finite := np.isfinite(answers).all(axis=1)).all():
        raise SampleError(int(finite.argmin()), "the derivative is not finite")
    return answers


def unwrapped(model: Model) -> Model:
    return model.model if isinstance(model, FileModel) else model


def cause_of(error: BaseException) -> str:
    return error.cause if isinstance(error, SampleError) else f"{type(error).__name__}: {error}"


class PhysicalModel:
    """Several threads may call it at once, if the model allows that."""

    def __init__(self, model: Model) -> None:
        self._model, self._failures = model, itertools.count(1)
        #: Calls then fail because they were cancelled, which is no reason to repeat or log them.
        self._cancelled = False

    def answer(self, queries: Sequence[Query]) -> list[Floats | ErrorReply]:
        """A query gets an error only if it fails alone, since a model may blame the wrong row, or none."""
        try:
            return list(physical_answers(self._model, queries))
        except Interrupted:
            raise
        except BaseException as error:  # such as a model's call of sys.exit
            if len(queries) == 1 or self._cancelled:
                return [self._failure(cause_of(error))] * len(queries)
            suspect = error.sample if isinstance(error, SampleError) else -1
        if suspect not in range(len(queries)):
            return self.answer(queries[: len(queries) // 2]) + self.answer(queries[len(queries) // 2 :])
        row = int(suspect)
        others = self.answer([*queries[:row], *queries[row + 1 :]])
        return [*others[:row], *self.answer([queries[row]]), *others[row:]]

    def cancel(self) -> None:
        self._cancelled = True
        self._model.cancel()

    def _failure(self, cause: str) -> ErrorReply:
        """The client gets the first line, and the server's log gets it all."""
        cause = str(cause)
        if not self._cancelled and (count := next(self._failures)) <= _MOST_LOGGED:
            last = "\nFurther failures are told only to their clients." if count == _MOST_LOGGED else ""
            log.warning("A request failed: %.2000s%s", cause, last)
        first_line = cause.partition("\n")[0].partition("Traceback (most recent")[0]
        return model_failure(_PRIVATE.sub("", first_line)[:_LONGEST_CAUSE])
