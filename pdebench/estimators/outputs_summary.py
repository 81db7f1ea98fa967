"""Turn the samples of several outputs into a Run: each one's own estimates, and then the joint C."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import get_args

from pdebench.core.config import RunConfig
from pdebench.core.failures import Failures
from pdebench.core.inputs import Inputs
from pdebench.core.outputs import check_output_count
from pdebench.core.results import OutputEstimates, Subspace, stacked_moments, warned, warnings_by_name
from pdebench.core.run import Run
from pdebench.core.samples import Rows
from pdebench.estimators.conditioning import condition_of
from pdebench.estimators.constant_outputs import is_rounded_noise, without_variance
from pdebench.estimators.each_output import visit_outputs
from pdebench.estimators.gradient_sums import Totals
from pdebench.estimators.intervals import BOOTSTRAP_REPLICATES
from pdebench.estimators.joint import JointSums
from pdebench.estimators.settings import Method
from pdebench.estimators.single_output import estimate_output
from pdebench.estimators.subspace import first_pass
from pdebench.sampling.constant import takes_few_values

#: Further reasons not to trust a subspace
Judge = Callable[[Subspace], Sequence[str]]
#: The bootstrap is most of the cost, so more outputs than this share its resamples, down to this many each.
_FULLY_RESAMPLED, _FEWEST_RESAMPLES = 8, 200


def with_output_warnings(run: Run, warnings: Sequence[Sequence[str]]) -> Run:
    """With more `warnings` for each of its several outputs. Those of a constant stay its own."""
    counted = [() if own.constant else more for own, more in zip(run.by_output, warnings, strict=True)]
    whole = replace(run, by_output=()).with_warnings(*warnings_by_name(run.output_names, counted))
    return replace(whole, by_output=tuple(map(warned, run.by_output, warnings)))


class OutputsSummary:
    """The analysis of several outputs, which may be given up as soon as one of them falls short."""

    def __init__(
        self,
        rows: Rows,
        inputs: Inputs,
        config: RunConfig,
        replicates: int,
        names: tuple[str, ...],
        judge: Judge = lambda space: (),
        knows_density: bool = True,
        threads: int = 1,
        failures: Failures | None = None,
    ) -> None:
        """Unless it `knows_density`, `inputs` only says how many there are."""
        self._rows, self._inputs, self._config, self._replicates = rows, inputs, config, replicates
        self._names, self._judge, self._density = names, judge, inputs if knows_density else None
        has_gradients = rows.read("gradients", 0, 1).size > 0
        check_output_count(len(names), len(inputs) * has_gradients)
        self._failures, self._condition = failures, condition_of(failures, config)
        self._joint = JointSums(rows, self._condition) if has_gradients else None
        self._found: dict[int, OutputEstimates] = {}
        self._threads = threads
        shared = BOOTSTRAP_REPLICATES * _FULLY_RESAMPLED // len(names)
        self._resamples = min(max(shared, _FEWEST_RESAMPLES), BOOTSTRAP_REPLICATES)

    def first_unreliable(self, suspect: int) -> int | None:
        """An output that more samples might help, if there is one. The `suspect` is tried first."""
        for index in chain(self._analysed(range(suspect, suspect + 1)), self._analysed()):
            if self._found[index].warnings and not self._found[index].constant:
                return index
        return None

    def run(self) -> Run:
        config, replicates = self._config, self._replicates
        if len(self._found) < len(self._names):
            list(self._analysed())
        outputs = [self._found[index] for index in range(len(self._names))]
        space = self._joint.subspace(replicates, config.seed, config.searched) if self._joint else None
        run = Run(self._rows, self._inputs, config, replicates, stacked_moments(outputs), space)
        if space:
            run = run.with_warnings(*(f"joint C: {each}" for each in (*space.warnings, *self._judge(space))))
        run = replace(run, output_names=self._names, by_output=tuple(outputs), failures=self._failures)
        return with_output_warnings(run, [own.warnings for own in outputs])

    def _analysed(self, outputs: range | None = None) -> Iterator[int]:
        """The indices of these outputs, or of all, as their estimates are found."""

        def analyse(index: int, rows: Rows) -> None:
            if index not in self._found:
                self._found[index] = self._estimate(index, rows)

        for done in visit_outputs(self._rows, outputs or range(len(self._names)), analyse, self._threads):
            yield from done

    def _estimate(self, index: int, rows: Rows) -> OutputEstimates:
        searched = self._is_searched(index)
        totals = first_pass(rows) if self._joint else None
        own = self._estimate_alone(index, rows, searched, totals)
        few_values = totals is not None and takes_few_values(rows.read("f", 0, len(rows)), totals.squares)
        return self._counted(index, own, rows, few_values)

    def _is_searched(self, index: int) -> bool:
        return self._config.searched and self._names[index] not in (self._config.unsearched_outputs or ())

    def _counted(self, index: int, own: OutputEstimates, rows: Rows, few_values: bool) -> OutputEstimates:
        """Give an output its part in the joint C, if it varies. `rows` include its least and largest f."""
        is_noise = self._names[index] in (self._config.noisy_outputs or ())
        if self._config.method in get_args(Method):
            is_noise |= is_rounded_noise(own, few_values, self._inputs)
        if left_out := without_variance(own, rows, is_noise):
            return left_out
        if self._joint and own.subspace:
            self._joint.add(index, own.moments, own.subspace.covariance)
            return warned(own, self._judge(own.subspace))
        return own

    def _estimate_alone(
        self, index: int, rows: Rows, searched: bool, totals: Totals | None
    ) -> OutputEstimates:
        settings = (self._density, self._replicates, self._config.seed, searched)
        return estimate_output(rows, *settings, totals, self._resamples, self._condition)
