"""What cutting off the Karhunen-Loève expansions does to the estimates, from samples with more terms."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from pdebench.core.errors import InputError, SampleError
from pdebench.core.run import Run
from pdebench.core.samples import Samples, take
from pdebench.driver.ladder import Ladder, MoreTerms
from pdebench.estimators.levels.candidate import SURVEY
from pdebench.estimators.levels.terms import EstimateTerms
from pdebench.parallel.pool import ModelPool


def with_truncation(run: Run, ladder: Ladder, pool: ModelPool) -> Run:
    """The budget stays as it is if the fields are whole, or if more terms cannot be had."""
    from pdebench.pde.level_models import has_more_terms

    if not (ladder.pde and run.budget and run.budget.names and has_more_terms(ladder.pde)):
        return run
    with suppress(InputError, SampleError), pool.other(MoreTerms(run.levels[-1].place)) as longer:
        own, known = take(run.rows, 0, SURVEY), np.isin(longer.inputs.names, run.inputs.names)
        estimates = EstimateTerms.from_run(run, run.config.eigenvalues)
        x, changes = np.empty((len(own), len(known))), -estimates.of(own)
        x[:, known], x[:, ~known] = (
            own.x,
            np.random.default_rng([run.config.seed, 3]).standard_normal((len(own), (~known).sum())),
        )
        # With both signs of the new terms, their first-order effects cancel.
        for points in (x, np.where(known, x, -x)):
            f, gradients = longer.evaluate(points) if run.subspace else (longer.values(points), own.gradients)
            changes += (
                estimates.of(
                    Samples(own.x, f, gradients[..., known] if run.subspace else gradients, own.weights)
                )
                / 2
            )
        changes = changes[:, estimates.judged(run.config.eigenvalues)]
        error = changes.std(axis=0, ddof=1) / np.sqrt(len(own))
        budget = replace(
            run.budget, truncation=changes.mean(axis=0), truncation_error=error, more_inputs=len(known)
        )
        return replace(run, budget=budget)
    return run
