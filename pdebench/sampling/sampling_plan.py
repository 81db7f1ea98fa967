"""What decides each sample, and the task that evaluates a span of them."""

from typing import NamedTuple

from pdebench.core.arrays import Floats
from pdebench.core.calls import call_model
from pdebench.core.errors import SampleError
from pdebench.core.inputs import Inputs
from pdebench.core.model import Model
from pdebench.core.samples import Samples
from pdebench.parallel.tasks import Call, Task
from pdebench.sampling.points import PointStream, Round
from pdebench.sampling.retreat import evaluate_or_retreat, no_answer


class SamplingPlan(NamedTuple):
    """Everything that decides sample i, but for the model."""

    seed: int = 0
    #: "auto" for scrambled Sobol points, or "mc" for independent ones
    method: str = "mc"
    gradients: bool = True
    rounds: tuple[Round, ...] = (Round(0),)


class EvaluateStream(Task):
    def __init__(self, inputs: Inputs, outputs: int = 1, skip_failures: bool = False) -> None:
        self._inputs, self._outputs, self._skips = inputs, outputs, skip_failures
        self._plan = SamplingPlan()
        self._stream = PointStream(inputs, self._plan.seed, self._plan.method)

    def prepare(self, plan: SamplingPlan) -> None:
        # Scrambling Sobol sequences is slow, so a stream lasts through all the rounds.
        if (self._plan.seed, self._plan.method) != (plan.seed, plan.method):
            self._stream = PointStream(self._inputs, plan.seed, plan.method)
        self._stream.use(plan.rounds)
        self._plan = plan

    def call(self, model: Model, x: Floats) -> tuple[Floats, Floats]:
        return call_model(model, x, self._plan.gradients)

    def compute(self, call: Call, start: int, stop: int) -> tuple[Samples | None, SampleError | None]:
        skipped = no_answer(len(self._inputs), self._outputs, self._plan.gradients) if self._skips else None
        return evaluate_or_retreat(call, *self._stream.points(start, stop), start, skipped)
