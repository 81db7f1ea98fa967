"""The estimates of the last level, as those of the first plus the mean change from each level to the next."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.config import RunConfig
from pdebench.core.inputs import Inputs
from pdebench.core.results import Moments, OutputEstimates, Subspace
from pdebench.core.run import Run
from pdebench.core.samples import OutputRows, Rows
from pdebench.estimators.blocks import RowRange
from pdebench.estimators.gradient_sums import Totals
from pdebench.estimators.joint import JointSums
from pdebench.estimators.levels.corrected_sums import Pair, corrected_subspace
from pdebench.estimators.levels.terms import combined, reach_of
from pdebench.estimators.moments import estimate_moments
from pdebench.estimators.outputs_summary import OutputsSummary
from pdebench.estimators.rotated_sums import RotatedSums, second_pass
from pdebench.estimators.single_output import judged_output
from pdebench.estimators.subspace import first_pass, has_constant_output
from pdebench.estimators.tails import Tail
from pdebench.estimators.verdict import eigenvalue_warnings
from pdebench.sampling.points import REPLICATES


def summarise_levels(
    levels: Sequence[Rows], inputs: Inputs, config: RunConfig, names: tuple[str, ...], threads: int = 1
) -> Run:
    """Each level's points are the first of the one before. The run's rows are the last level's."""
    if len(names) > 1:
        return replace(_SeveralOutputs(levels, inputs, config, names, threads).run(), rows=levels[-1])
    totals = first_pass(levels[0]) if levels[0].read("gradients", 0, 1).size else None
    own = _one_output(levels, totals, inputs, config.searched)
    return Run(
        levels[-1], inputs, config, REPLICATES, own.moments, own.subspace, None, None, own.warnings, names
    )


def pairs_of(levels: Sequence[Rows]) -> list[Pair]:
    return [Pair(RowRange(coarse, 0, len(fine)), fine) for coarse, fine in pairwise(levels)]


def _one_output(
    levels: Sequence[Rows], totals: Totals | None, inputs: Inputs, searched: bool
) -> OutputEstimates:
    """`totals` are those of the first level, whose many samples also show the tails."""
    base, pairs, space = levels[0], pairs_of(levels), None
    weights = base.read("weights", 0, len(base))
    moments, variance = estimate_moments(base.read("f", 0, len(base)), weights, REPLICATES)
    if totals:
        changes = (first_pass(pair.fine).covariance - first_pass(pair.coarse).covariance for pair in pairs)
        sums = second_pass(base, sum(changes, totals.covariance), REPLICATES, is_corrected=bool(pairs))
        trace = Tail.of(totals.squares[weights > 0])
        space, tails = corrected_subspace(sums, pairs, trace)
        constant = has_constant_output(base, totals.squares)
        space = replace(space, warnings=eigenvalue_warnings(trace, tails, constant, searched))
    return judged_output(_corrected_moments(moments, len(base), pairs), variance, space, inputs, searched)


def _corrected_moments(first: Moments, count: int, pairs: Sequence[Pair]) -> Moments:
    unit = first.std or 1.0  # keeps the squares in range
    mean, variance = 0.0, (first.std / unit) ** 2
    errors = [np.array([first.mean_error, 2 * first.std_error * first.std / unit]) / unit]
    for pair in pairs:
        weights = np.array([rows.read("weights", 0, len(rows)) for rows in pair])
        f = (np.array([rows.read("f", 0, len(rows)) for rows in pair]) - first.mean) / unit - mean
        shifts = np.diff(weights * f, axis=0)[0]
        f[1] -= shifts.mean()
        growth = np.diff(weights * f * f, axis=0)[0]
        mean, variance = mean + shifts.mean(), variance + growth.mean()
        errors.append(reach_of(np.column_stack([shifts, growth])) / 1.96)
    mean_error, variance_error = combined(np.array(errors), [count, *(len(pair.fine) for pair in pairs)])
    std = np.sqrt(max(variance, 0.0))
    std_error = min(variance_error / (2 * std), np.sqrt(variance_error)) if std else np.sqrt(variance_error)
    scaled = (float(unit * each) for each in (mean_error, std, max(std_error, first.std_error / unit)))
    return Moments(float(first.mean + unit * mean), *scaled)


class _SeveralOutputs(OutputsSummary):
    def __init__(
        self, levels: Sequence[Rows], inputs: Inputs, config: RunConfig, names: tuple[str, ...], threads: int
    ) -> None:
        super().__init__(levels[0], inputs, config, REPLICATES, names, threads=threads)
        self._finer = levels[1:]
        self._joint = self._joint and _JointOfLevels(levels)

    def _estimate_alone(
        self, index: int, rows: Rows, searched: bool, totals: Totals | None
    ) -> OutputEstimates:
        levels = [rows, *(OutputRows(finer, index) for finer in self._finer)]
        return _one_output(levels, totals, self._inputs, searched)


class _JointOfLevels(JointSums):
    def __init__(self, levels: Sequence[Rows]) -> None:
        super().__init__(levels[0], is_corrected=len(levels) > 1)
        self._pairs = pairs_of(levels)

    def _eigenpairs(
        self, sums: RotatedSums, trace: Tail, seed: int, further: Floats
    ) -> tuple[Subspace, list[Tail]]:
        return corrected_subspace(sums, self._pairs, trace, self._scales, further)
