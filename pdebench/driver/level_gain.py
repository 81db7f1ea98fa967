"""How much faster a plain run would have been with levels, from a few of its samples on coarser meshes."""

from contextlib import suppress

from pdebench.core.errors import PdebenchError
from pdebench.core.model import Model
from pdebench.core.run import Run
from pdebench.core.samples import Samples, take
from pdebench.driver.ladder import Ladder
from pdebench.estimators.levels.candidate import SURVEY
from pdebench.estimators.levels.survey import Aim, LevelSurvey
from pdebench.estimators.levels.terms import EstimateTerms
from pdebench.verify.mesh_error import pde_in

#: A smaller gain is not worth a word.
LEAST_GAIN = 5
#: In the cost model's seconds, what any process takes to start, fit its proposal and end
_START_SECONDS = 1.0


def multilevel_gain(model: Model, run: Run) -> float | None:
    """By the cost model, for the whole process on one core. None if it is small. No other rank takes part."""
    if not (
        pde_in(model)
        and run.subspace
        and run.replicates
        and run.config.coarse_evaluations
        and not run.failures
    ):
        return None
    ladder, count = Ladder(model, None, gradients=True), run.sample_count
    *cheaper, own = ladder.candidates
    fixed = _START_SECONDS + own.setup_seconds
    plain = fixed + count * own.seconds
    if not cheaper or plain < LEAST_GAIN * (fixed + SURVEY * own.seconds + count * cheaper[0].seconds):
        return None
    rows = take(run.rows, 0, SURVEY)
    estimates = EstimateTerms.from_run(run, run.config.eigenvalues)
    judged = estimates.judged(run.config.eigenvalues)
    survey = LevelSurvey(own, estimates.of(rows)[:, judged], Aim(None, count, count))
    with suppress(PdebenchError):
        while candidate := survey.next_to_try(cheaper):
            again = Samples(rows.x, *ladder.alone(candidate.place).evaluate(rows.x), rows.weights)
            survey.add(candidate, estimates.of(again)[:, judged])
            fixed += candidate.setup_seconds + SURVEY * candidate.seconds
    gain = plain / (fixed + survey.best().seconds.sum())
    return float(gain) if gain >= LEAST_GAIN else None
