"""A model may fail far out, where its inputs' own density would never have gone. That must not end a run."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.errors import PdebenchError, SampleError
from pdebench.core.samples import Samples, join

Evaluate = Callable[[Floats], tuple[Floats, Floats]]

#: A point of less weight than this is far out.
_FAR_OUT = 0.01
#: The shares of the way from an ordinary point at which a far one that failed is tried instead
_RETREATS = (1 / 2, 1 / 8, 0.0)


def contained(evaluate: Evaluate) -> Evaluate:
    """`evaluate`, with the model's own exceptions as failures of its first row."""

    def call(x: Floats) -> tuple[Floats, Floats]:
        try:
            return evaluate(x)
        except PdebenchError:
            raise
        except Exception as error:
            raise SampleError(0, f"{type(error).__name__}: {error}") from error

    return call


def evaluate_or_retreat(
    evaluate: Evaluate, x: Floats, weights: Floats
) -> tuple[Samples | None, SampleError | None]:
    """The samples at `x`, or those before a failure and its error.

    A far point that fails is moved toward the centre instead, and loses its weight.
    """
    try:
        with np.errstate(all="ignore" if weights.min() < _FAR_OUT else None):
            return Samples(x, *evaluate(x), weights), None
    except SampleError as error:
        failure, done = error, error.sample if error.finished else 0
    if len(x) == 1:
        return _retreat(evaluate, x, failure) if weights[0] < _FAR_OUT else (None, failure)
    parts = [Samples(x[:done], *failure.finished, weights[:done])] if failure.finished and done else []
    if weights.min() >= _FAR_OUT:
        return parts[0] if parts else None, failure
    for row in range(done, len(x)):
        part, fault = evaluate_or_retreat(evaluate, x[row : row + 1], weights[row : row + 1])
        if fault:
            return join(parts) if parts else None, SampleError(row, fault.cause)
        parts += [part] if part else []
    return join(parts), None


def _retreat(
    evaluate: Evaluate, x: Floats, failure: SampleError
) -> tuple[Samples | None, SampleError | None]:
    # Not the centre itself, which is a singular point of many functions.
    ordinary = np.random.default_rng(0).uniform(-0.5, 0.5, x.shape)
    for share in _RETREATS:
        nearer = ordinary + share * (x - ordinary)
        with suppress(SampleError), np.errstate(all="ignore"):
            return Samples(nearer, *evaluate(nearer), np.zeros(1)), None
    return None, failure
