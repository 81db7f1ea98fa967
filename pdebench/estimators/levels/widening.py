"""Adding errors that sampling cannot show to a run's intervals."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.results import OutputEstimates, Subspace, stacked_moments
from pdebench.core.run import Run
from pdebench.estimators.levels.terms import JOINT, MEAN, STD, Column


def with_errors(run: Run, columns: Sequence[Column], errors: Floats) -> Run:
    """`errors` are in the units of the columns' terms."""
    found: dict[int, dict[int, float]] = {}
    for column, error in zip(columns, errors.tolist(), strict=True):
        found.setdefault(column.output, {})[column.estimate] = error
    if not run.by_output:
        own = _widened(OutputEstimates(run.moments, run.subspace), found.get(0, {}))
        return replace(run, moments=own.moments, subspace=own.subspace)
    outputs = tuple(_widened(own, found.get(index, {})) for index, own in enumerate(run.by_output))
    space = run.subspace and _widened_space(run.subspace, found.get(JOINT, {}))
    return replace(run, moments=stacked_moments(outputs), subspace=space, by_output=outputs)


def _widened(own: OutputEstimates, errors: dict[int, float]) -> OutputEstimates:
    moments = own.moments
    mean, std = (errors.get(estimate, 0.0) * moments.std / 1.96 for estimate in (MEAN, STD))
    moments = replace(moments, mean_error=moments.mean_error + mean, std_error=moments.std_error + std)
    return replace(own, moments=moments, subspace=own.subspace and _widened_space(own.subspace, errors))


def _widened_space(space: Subspace, errors: dict[int, float]) -> Subspace:
    shifts = space.eigenvalues * [errors.get(k, 0.0) for k in range(len(space.eigenvalues))]
    low, high = np.maximum(space.intervals[:, 0] - shifts, 0), space.intervals[:, 1] + shifts
    return replace(space, intervals=np.column_stack([low, high]))
