"""The run of a given number of samples from the inputs' own density."""

from typing import Self

import numpy as np

from pdebench.core.config import RunConfig
from pdebench.core.failures import FailureLog
from pdebench.core.inputs import Inputs
from pdebench.core.outputs import UNNAMED
from pdebench.core.run import Run
from pdebench.core.samples import Rows
from pdebench.estimators.blocks import Blocks, RowRange
from pdebench.estimators.conditioning import conditioned
from pdebench.estimators.estimator import Estimator, Request
from pdebench.estimators.summarise import summarise
from pdebench.sampling.points import replicates_of
from pdebench.sampling.sampling_plan import SamplingPlan


class MomentsEstimator(Estimator[Run]):
    """The mean and standard deviation of f from `config.samples` values, with no gradients."""

    def __init__(
        self,
        inputs: Inputs,
        config: RunConfig,
        output_names: tuple[str, ...] = UNNAMED,
        failures: FailureLog | None = None,
    ) -> None:
        assert config.samples and config.method
        method = "mc" if config.method == "mc" else "auto"
        self._inputs, self.config, self._output_names = inputs, config, output_names
        self._request = Request(config.samples, SamplingPlan(config.seed, method, gradients=False))
        self._blocks, self._log = Blocks(), failures or FailureLog()

    def needs(self) -> Request | None:
        return self._request if self._blocks.missing(self._request.stop) else None

    def add(self, start: int, block: Rows) -> None:
        self._blocks.add(start, block)

    def merge(self, other: Self) -> None:
        self._blocks.placed += other._blocks.placed

    def result(self) -> Run:
        rows: Rows = RowRange(self._blocks, 0, self._request.stop)
        replicates = replicates_of(self._request.plan.method)
        failed, skip = self._log.before(len(rows)), bool(self.config.skip_failures)
        rows, failures = conditioned(rows, self._inputs, failed, np.ones(len(failed)), replicates, skip)
        return summarise(rows, self._inputs, self.config, replicates, None, self._output_names, failures)
