"""Rounds of samples that find the proposal: on a coarse model if there is one, or as the run's first rows."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from pdebench.core.errors import SampleError
from pdebench.core.inputs import Inputs
from pdebench.core.model import Model
from pdebench.core.samples import Samples
from pdebench.sampling.points import PointStream, Stage
from pdebench.sampling.proposal import Proposal
from pdebench.sampling.tilting import can_tilt, evenness, fit_proposal, log_importance, with_defence

#: Each round's samples, and the Gaussians that are fitted to them. The pilot ends once a round is even.
_COARSE_ROUNDS = [(256, 1), (1024, 1), (1024, 1), *[(4096, 16)] * 4, (8192, 32), (8192, 32)]
_PAID_ROUNDS = [(64, 1), (64, 1), (64, 1), (64, 1), (128, 2), (128, 4)]
_EVEN = 0.5
#: Where |∇f|² is at least this even without a tilt, fitting one is not worth the model's own evaluations.
_EVEN_WITHOUT_TILT = 0.4


def pilot_rounds(inputs: Inputs, paid: bool) -> Generator[tuple[int, list[Stage]], Samples, list[Stage]]:
    """Yield where each round ends and the stages so far; be sent its samples; return all the stages."""
    normal, stages, stop = ~inputs.bounded, [Stage(0, None)], 0
    rounds = _PAID_ROUNDS if paid else _COARSE_ROUNDS
    for count, clusters in rounds if normal.any() else []:
        stop += count
        samples = yield stop, stages
        samples = replace(samples, x=samples.x[:, normal], gradients=samples.gradients[:, normal])
        if not can_tilt(samples) or (paid and len(stages) == 1 and _even_gradients(samples)):
            break
        settled = len(stages) > 1 and evenness(log_importance(samples)) > _EVEN
        stages = [*stages, Stage(stop, fit_proposal(samples, clusters))]
        if settled:
            break
    start, last = stages[-1]
    if last is None:
        return stages
    return [*stages[: None if start < stop else -1], Stage(stop, with_defence(last))]


def _even_gradients(samples: Samples) -> bool:
    with np.errstate(divide="ignore"):
        return evenness(2 * np.log(np.hypot.reduce(np.abs(samples.gradients), axis=1))) > _EVEN_WITHOUT_TILT


def fit_on_coarse_model(coarse: Model, seed: int) -> tuple[Proposal | None, int]:
    """The proposal, and the evaluations that it took."""
    stream = PointStream(coarse.inputs, seed + 2**64, "mc")
    rounds = pilot_rounds(coarse.inputs, paid=False)
    stop, stages = next(rounds)
    while True:
        stream.use(stages)
        x, weights = stream.points(stages[-1].start, stop)
        try:
            stop, stages = rounds.send(Samples(x, *coarse.evaluate(x), weights))
        except StopIteration as end:
            return end.value[-1].proposal, stop
        except SampleError as error:
            raise SampleError(stages[-1].start + error.sample, f"in the pilot run, {error.cause}") from None
