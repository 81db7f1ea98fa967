"""Going on after a model has failed.

It may fail far out, where its inputs' own density would never have gone, and that must not end a run.
Any other failure does end it, unless failures are skipped.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.calls import NotFinite
from pdebench.core.errors import SampleError, bare_cause, may_skip, renumbered
from pdebench.core.failures import FailedSample
from pdebench.core.outputs import output_axis
from pdebench.core.samples import Samples, join
from pdebench.parallel.tasks import Call, until_failure

#: A point of less weight than this is far out.
_FAR_OUT = 0.01
#: The shares of the way from an ordinary point at which a far one that failed is tried instead
_RETREATS = (1 / 2, 1 / 8, 0.0)
#: f and its gradients
Answers = tuple[Floats, Floats]


def no_answer(inputs: int, outputs: int, gradients: bool) -> Answers:
    """What the row of a skipped failure holds."""
    f = np.full((1, *output_axis(outputs)), np.nan)
    return f, np.zeros((*f.shape, inputs) if gradients else (1, 0))


def evaluate_or_retreat(
    evaluate: Call, x: Floats, weights: Floats, first: int = 0, skipped: Answers | None = None
) -> tuple[Samples | None, SampleError | None]:
    """The samples at `x`, which are numbered from `first`; or those before a failure, and its error.

    A far point that fails is moved toward the centre instead. Any other gets the answers `skipped`, if they
    are given. Both lose their weight, and are listed in `failed`.
    """
    reaches_far = weights.min() < _FAR_OUT
    if not (reaches_far or skipped):
        return until_failure(evaluate, x, weights)
    parts, failed, fatal, row = list[Samples](), list[FailedSample](), None, 0
    with np.errstate(all="ignore" if reaches_far else None):
        for outcome in _outcomes(evaluate, x):
            if isinstance(outcome, SampleError):
                point = x[row : row + 1]
                nearer = _retreat(evaluate, point) if weights[row] < _FAR_OUT else None
                if nearer:
                    parts.append(nearer)
                elif skipped and may_skip(outcome):
                    parts.append(Samples(point, *skipped, np.zeros(1)))
                else:
                    fatal = renumbered(outcome, row)
                    break
                weight, cause = float(weights[row]), bare_cause(outcome)
                failed.append(FailedSample(first + row, x[row].copy(), weight, cause, bool(nearer)))
                row += 1
            elif count := len(outcome[0]):
                parts.append(Samples(x[row : row + count], *outcome, weights[row : row + count]))
                row += count
    if not parts:
        return None, fatal
    return replace(parts[0] if len(parts) == 1 else join(parts), failed=tuple(failed)), fatal


def _outcomes(evaluate: Call, x: Floats) -> Iterator[Answers | SampleError]:
    """In order: the answers of each stretch of points that work, and the error of each point that fails."""
    todo = [x]
    while todo:
        if not len(points := todo.pop()):
            continue
        try:
            answers = evaluate(points)
        except NotFinite as error:
            yield from _around_gaps(error)
        except SampleError as error:
            row = min(max(error.sample, 0), len(points) - 1)
            if len(points) == 1:
                yield error
            elif error.finished:
                yield error.finished
                yield error
                todo += np.array_split(points[row + 1 :], 2)[::-1]  # or each call would convert all the rest
            else:
                # The point that is blamed is tried alone, since an exception may not say which it was.
                # The rest is halved, or a call that is lost whole would make the work quadratic.
                halves = np.array_split(points[row + 1 :], 2)
                todo += [*halves[::-1], points[row : row + 1], points[:row]]
        else:
            yield answers


def _around_gaps(error: NotFinite) -> Iterator[Answers | SampleError]:
    (f, gradients), start = error.answers, 0
    for row, cause in error.causes.items():
        yield f[start:row], gradients[start:row]
        yield SampleError(row, cause)
        start = row + 1
    yield f[start:], gradients[start:]


def _retreat(evaluate: Call, x: Floats) -> Samples | None:
    # Not the centre itself, which is a singular point of many functions.
    ordinary = np.random.default_rng(0).uniform(-0.5, 0.5, x.shape)
    for share in _RETREATS:
        nearer = ordinary + share * (x - ordinary)
        with suppress(SampleError):
            f, gradients = evaluate(nearer)
            return Samples(nearer, f, gradients, np.zeros(1))
    return None
