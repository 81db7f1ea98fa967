"""Finding the proposal that a run draws from: on a coarse model, or from the run's own first rows."""

from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from pdebench.core.config import RunConfig
from pdebench.core.errors import InputError
from pdebench.core.model import Model
from pdebench.core.outputs import named_outputs
from pdebench.core.results import FEWEST_SAMPLES
from pdebench.core.samples import take
from pdebench.estimators.blocks import Blocks, RowRange
from pdebench.estimators.estimator import Request
from pdebench.sampling.outputs_pilot import OutputsPilot
from pdebench.sampling.pilot import Pilot, run_on_coarse_model
from pdebench.sampling.points import PointStream, Round
from pdebench.sampling.sampling_plan import SamplingPlan


class ProposalSearch:
    """Once all its `requests` have been met, the last of its `rounds` is the one to stay with."""

    def __init__(self, model: Model, config: RunConfig, blocks: Blocks, limit: int) -> None:
        """`blocks` receives the model's rows, of which there may be `limit`."""
        self._model, self._blocks, self._limit = model, blocks, limit
        #: With what the search has found
        self.config = config
        self.rounds = [Round(0)]
        #: Whether f is constant, and whether the rows ran out before a tilt that is needed was fitted
        self.constant = self.lacks_tilt = False

    def requests(self, coarse: Model | None) -> Iterator[Request]:
        """There are none if the pilot can run on `coarse`."""
        pilot, names = self._pilot(coarse is not None), self._model.output_names
        if coarse:
            if len(coarse.output_names) != len(names):
                raise InputError(
                    f"the coarse model must have the model's {named_outputs(names)}, "
                    f"not {named_outputs(coarse.output_names)}"
                )
            evaluations = run_on_coarse_model(
                pilot, coarse, self.config.seed, bool(self.config.skip_failures)
            )
            self.config = replace(self.config, coarse_evaluations=evaluations)
            self.rounds = [Round(0, pilot.rounds[-1].proposal)]
        else:
            needed = yield from self._run_as_first_rows(pilot)
            self.rounds, self.lacks_tilt = pilot.rounds, pilot.needs_tilt and needed > self._limit
        unsearched = [names[k] for k in pilot.unsearched] or None
        self.config = replace(self.config, searched=pilot.searched, unsearched_outputs=unsearched)
        self.constant = pilot.constant

    def _pilot(self, coarse: bool) -> Pilot:
        inputs, names, seed = self._model.inputs, self._model.output_names, self.config.seed
        if len(names) == 1:
            return Pilot(inputs, seed, coarse)
        noisy = [names.index(name) for name in self.config.noisy_outputs or ()]
        return OutputsPilot(inputs, seed, coarse, len(names), noisy)

    def _run_as_first_rows(self, pilot: Pilot) -> Generator[Request, None, int]:
        """They are shared out, saved and resumed like the rest. Gives the rows needed to get any further."""
        stream, steps = PointStream(self._model.inputs, self.config.seed, "auto"), pilot.steps()
        stop = next(steps)
        while stop <= self._limit:
            plan = SamplingPlan(self.config.seed, "auto", True, tuple(pilot.rounds))
            yield Request(stop, plan, self.config.samples)
            start = pilot.rounds[-1].start
            stream.use(pilot.rounds)
            # A finished run keeps no weights for its pilot. A point that had to retreat has none.
            samples = take(RowRange(self._blocks, 0, stop), start, stop)
            x, weights = stream.points(start, stop)
            weights *= np.isclose(samples.x, x, 0, 1e-3).all(axis=1)
            try:
                stop = steps.send(replace(samples, weights=weights))
            except StopIteration:
                return stop + FEWEST_SAMPLES
        return stop
