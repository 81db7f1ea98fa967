"""All the estimates of one output, and their verdict."""

from pdebench.core.failures import Failures
from pdebench.core.inputs import Inputs
from pdebench.core.results import Moments, OutputEstimates, Subspace, warned
from pdebench.core.samples import Rows
from pdebench.estimators.gradient_sums import Totals
from pdebench.estimators.intervals import BOOTSTRAP_REPLICATES
from pdebench.estimators.moments import estimate_moments
from pdebench.estimators.subspace import estimate_subspace
from pdebench.estimators.tails import Tail
from pdebench.estimators.verdict import jump_warnings, moment_warnings


def estimate_output(
    rows: Rows,
    inputs: Inputs | None,
    replicates: int,
    seed: int,
    searched: bool,
    totals: Totals | None,
    resamples: int = BOOTSTRAP_REPLICATES,
    failures: Failures | None = None,
) -> OutputEstimates:
    """Of rows with one output. Without `inputs`, the gradients cannot be held against the variance."""
    moments, variance = estimate_moments(
        rows.read("f", 0, len(rows)), rows.read("weights", 0, len(rows)), replicates
    )
    space = None
    if rows.read("gradients", 0, 1).size:
        space = estimate_subspace(
            rows, replicates, seed, searched, totals=totals, resamples=resamples, failures=failures
        )
    # Poincaré's inequality needs the whole density: f may differ freely across a gap where the model fails.
    return judged_output(moments, variance, space, None if failures else inputs, searched)


def judged_output(
    moments: Moments, variance: Tail, space: Subspace | None, inputs: Inputs | None, searched: bool
) -> OutputEstimates:
    warnings = (space and space.warnings) or moment_warnings(moments, variance, searched)
    if space and inputs and not warnings:
        warnings = jump_warnings(moments, space, inputs)
    return warned(OutputEstimates(moments, space), warnings)
