"""Turn evaluated samples into a Run."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from pdebench.core.config import RunConfig
from pdebench.core.inputs import Inputs
from pdebench.core.outputs import UNNAMED, check_output_count
from pdebench.core.results import OutputEstimates, Subspace, stacked_moments, warned, warnings_by_name
from pdebench.core.run import Run
from pdebench.core.samples import Rows
from pdebench.estimators.constant_outputs import without_variance
from pdebench.estimators.each_output import output_rows, slabs
from pdebench.estimators.gradient_sums import Totals
from pdebench.estimators.joint import JointSums
from pdebench.estimators.moments import estimate_moments
from pdebench.estimators.subspace import estimate_subspace, first_pass
from pdebench.estimators.verdict import jump_warnings, moment_warnings

#: Further reasons not to trust a subspace
Judge = Callable[[Subspace], Sequence[str]]


def summarise(
    rows: Rows,
    inputs: Inputs,
    config: RunConfig,
    replicates: int = 0,
    totals: Totals | None = None,
    output_names: tuple[str, ...] = UNNAMED,
) -> Run:
    if len(output_names) > 1:
        return OutputsSummary(rows, inputs, config, replicates, output_names).run()
    own = estimate_output(rows, inputs, replicates, config.seed, config.searched, totals)
    return Run(
        rows, inputs, config, replicates, own.moments, own.subspace, None, None, own.warnings, output_names
    )


def estimate_output(
    rows: Rows, inputs: Inputs | None, replicates: int, seed: int, searched: bool, totals: Totals | None
) -> OutputEstimates:
    """Of rows with one output. Without `inputs`, the gradients cannot be held against the variance."""
    moments, variance = estimate_moments(
        rows.read("f", 0, len(rows)), rows.read("weights", 0, len(rows)), replicates
    )
    has_gradients = rows.read("gradients", 0, 1).size > 0
    space = estimate_subspace(rows, replicates, seed, searched, totals=totals) if has_gradients else None
    warnings = (space and space.warnings) or moment_warnings(moments, variance, searched)
    if space and inputs and not warnings:
        warnings = jump_warnings(moments, space, inputs)
    return warned(OutputEstimates(moments, space), warnings)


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
    ) -> None:
        """Unless it `knows_density`, `inputs` only says how many there are."""
        self._rows, self._inputs, self._config, self._replicates = rows, inputs, config, replicates
        self._names, self._judge, self._density = names, judge, inputs if knows_density else None
        has_gradients = rows.read("gradients", 0, 1).size > 0
        check_output_count(len(names), len(inputs) * has_gradients)
        self._joint = JointSums(rows) if has_gradients else None
        self._found: dict[int, OutputEstimates] = {}

    def first_unreliable(self, suspect: int) -> int | None:
        """An output that more samples might help, if there is one. The `suspect` is tried first."""
        for first, stop in [(suspect, suspect + 1), *slabs(self._rows)]:
            for index, rows in enumerate(output_rows(self._rows, first, stop), first):
                own = self._estimates(index, rows)
                if own.warnings and not own.constant:
                    return index
        return None

    def run(self) -> Run:
        config, replicates = self._config, self._replicates
        for first, stop in slabs(self._rows):
            if not all(index in self._found for index in range(first, stop)):
                for index, rows in enumerate(output_rows(self._rows, first, stop), first):
                    self._estimates(index, rows)
        outputs = [self._found[index] for index in range(len(self._names))]
        space = self._joint.subspace(replicates, config.seed, config.searched) if self._joint else None
        run = Run(self._rows, self._inputs, config, replicates, stacked_moments(outputs), space)
        if space:
            run = run.with_warnings(*(f"joint C: {each}" for each in (*space.warnings, *self._judge(space))))
        run = replace(run, output_names=self._names, by_output=tuple(outputs))
        return with_output_warnings(run, [own.warnings for own in outputs])

    def _estimates(self, index: int, rows: Rows) -> OutputEstimates:
        if index not in self._found:
            self._found[index] = self._estimate(index, rows)
        return self._found[index]

    def _estimate(self, index: int, rows: Rows) -> OutputEstimates:
        config, name = self._config, self._names[index]
        searched = config.searched and name not in (config.unsearched_outputs or ())
        totals = first_pass(rows) if self._joint else None
        own = estimate_output(rows, self._density, self._replicates, config.seed, searched, totals)
        is_noise = name in (config.noisy_outputs or ())
        if left_out := without_variance(own, rows, totals, self._inputs, is_noise):
            return left_out
        if self._joint and totals and own.subspace:
            self._joint.add(index, own.moments, totals)
            return warned(own, self._judge(own.subspace))
        return own
