"""One of a model's several outputs, as a model."""

import numpy as np
from numpy.typing import ArrayLike

from pdebench.core.arrays import Floats
from pdebench.core.model import Model


class OneOutput(Model):
    """Each call still computes all the outputs."""

    def __init__(self, model: Model, index: int) -> None:
        self._model, self._index = model, index
        self.inputs, self.output_names = model.inputs, (model.output_names[index],)
        self.has_gradients, self.batch, self.group = model.has_gradients, model.batch, model.group
        self.threads, self.thread_safe = model.threads, model.thread_safe

    def evaluate(self, x: ArrayLike) -> tuple[Floats, Floats]:
        f, gradients = self._model.evaluate(x)
        return self._own(f), self._own(gradients)

    def values(self, x: ArrayLike) -> Floats:
        return self._own(self._model.values(x))

    def cancel(self) -> None:
        self._model.cancel()

    def _own(self, values: Floats) -> Floats:
        return np.take(values, self._index, axis=1) if len(self._model.output_names) > 1 else values
