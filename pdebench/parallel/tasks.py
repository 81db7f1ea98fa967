"""The kinds of work that the scheduler shares out: numbered rows, each of which needs the model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.calls import call_model
from pdebench.core.errors import PdebenchError, SampleError
from pdebench.core.model import Model
from pdebench.core.samples import Samples, rows_per_chunk

#: Rows [start, stop)
Span = tuple[int, int]
#: `Task.call`, with the model's whole group taking part
Call = Callable[[Floats], Any]


class Task(ABC):
    """It exists on every rank. Before each list of spans, every rank is given rank 0's plan for them."""

    @abstractmethod
    def prepare(self, plan: Any) -> None: ...

    @abstractmethod
    def call(self, model: Model, x: Floats) -> Any:
        """One call of the model. If ranks share its solves, each of them makes it."""

    @abstractmethod
    def compute(self, call: Call, start: int, stop: int) -> tuple[Any, SampleError | None]:
        """The span's rows, as anything with a length; or those before a failure, if any, and its error.

        Several threads may be in here at once. The error counts rows from `start`.
        """

    def longest_span(self, model: Model) -> int:
        """Its rows should make a message of a few megabytes."""
        return rows_per_chunk(4 * len(model.inputs) * len(model.output_names))


class Points(NamedTuple):
    x: Floats
    gradients: bool


class EvaluatePoints(Task):
    """Samples at the plan's own points."""

    def prepare(self, plan: Points) -> None:
        self._points = plan

    def call(self, model: Model, x: Floats) -> tuple[Floats, Floats]:
        return call_model(model, x, self._points.gradients)

    def compute(self, call: Call, start: int, stop: int) -> tuple[Samples | None, SampleError | None]:
        return until_failure(call, self._points.x[start:stop], np.ones(stop - start))


def until_failure(call: Call, x: Floats, weights: Floats) -> tuple[Samples | None, SampleError | None]:
    """The samples at `x`, or those that the model finished before a failure, and its error."""
    try:
        f, gradients = call(x)
    except SampleError as error:
        if not (error.finished and error.sample):
            return None, error
        return Samples(x[: error.sample], *error.finished, weights[: error.sample]), error
    return Samples(x, f, gradients, weights), None


def contained(call: Call) -> Call:
    """`call`, with the model's own exceptions as failures of its first row."""

    def guarded(x: Floats) -> Any:
        try:
            return call(x)
        except PdebenchError:
            raise
        except Exception as error:
            raise SampleError(0, f"{type(error).__name__}: {error}") from error

    return guarded
