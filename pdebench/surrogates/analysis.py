"""Everything that a run's subspace is used for, in one call."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from pdebench.core.arrays import Floats, one_or_many
from pdebench.core.display import Description, Displayed
from pdebench.core.errors import SampleError
from pdebench.core.model import Model
from pdebench.core.output_choice import narrowed, require_one_output
from pdebench.core.results import unreliable
from pdebench.core.run import Run
from pdebench.estimators.linear_check import CLEAR, IN_LOG, LinearCheck, linear_check
from pdebench.estimators.output_checks import OutputChecks, check_each
from pdebench.estimators.quantiles import Quantiles
from pdebench.estimators.quantiles import quantiles as estimate_quantiles
from pdebench.estimators.sensitivity_bounds import SobolBounds, sobol_bounds, why_no_bounds
from pdebench.estimators.settings import DEFAULT_QUANTILES, CheckSettings, QuantileSettings
from pdebench.surrogates.activity import activity_scores, scored_dimension
from pdebench.surrogates.control_variate import SurrogateMean, surrogate_mean
from pdebench.surrogates.design import Design, NanWhereItFails, require_same_inputs, require_same_values
from pdebench.surrogates.directions import SlopeDirection, checked_dimension, default_dimensions
from pdebench.surrogates.extremes import Extremes, extremes
from pdebench.surrogates.fit_rows import weighted_rows
from pdebench.surrogates.matching import matching_inputs
from pdebench.surrogates.ridge import CannotFit, Prediction, Ridge
from pdebench.surrogates.ridge_fit import fit_ridge
from pdebench.surrogates.ridge_function import OutputScale
from pdebench.surrogates.settings import AnalysisSettings, RidgeSettings, SurrogateKind

#: Below this held-out R² the subspace misses too much of f to choose inputs by.
POOR_R2 = 0.5
_FIT, _SEARCH = RidgeSettings.defaults(), AnalysisSettings.defaults()


@dataclass(frozen=True)
class Analysis(Displayed):
    """The results of `analyze`. Parts that could not be computed are None, and `warnings` says why."""

    #: What was analysed
    run: Run
    #: The number of the surrogate's active variables
    dimension: int
    #: (m,) how much each input matters
    activity_scores: Floats | None
    #: For a run without gradients, in place of its eigenpairs
    check: LinearCheck | None
    #: What is missing or doubtful
    warnings: tuple[str, ...]
    #: The surrogate
    ridge: Ridge | None = None
    #: The mean of f
    mean: SurrogateMean | None = None
    #: The inputs likely to give the largest and smallest f
    extremes: Extremes | None = None
    #: The value of f that was to be matched
    measurement: float | None = None
    #: Inputs that give it
    matches: tuple[Design, ...] = ()
    #: (k, m) or (m,), as given for `predict`, in physical units
    points: Floats | None = None
    #: The surrogate's values there
    prediction: Prediction | None = None
    #: How many eigenpairs the activity scores sum over; None for all
    scored_dimension: int | None = None
    #: In place of `check`, for a run with several outputs
    checks: OutputChecks | None = None
    #: On each input's total Sobol' index; None without gradients, or if the inputs' density is in doubt
    sobol_bounds: SobolBounds | None = None
    #: Those of f, with their errors
    quantiles: Quantiles | None = None

    def _description(self) -> Description:
        scores, ridge, ends = self.activity_scores, self.ridge, self.extremes
        leading = None if scores is None else [self.run.inputs.names[k] for k in np.argsort(-scores)]
        facts = {
            "leading inputs": leading,
            "surrogate": ridge and str(ridge),
            "held-out R²": ridge and ridge.held_out.r2,
            "mean": self.mean and f"{self.mean.mean:.6g} ± {self.mean.error:.2g}",
            "extremes": ends and [ends.smallest.predicted, ends.largest.predicted],
            "matches": len(self.matches) or None,
        }
        return Description("Analysis", facts, [*unreliable(self.run.warnings), *self.warnings])


def analyze(
    run: Run,
    model: Model | None = None,
    *,
    output: str | None = None,
    dimension: int | None = None,
    surrogate: SurrogateKind = _FIT.surrogate,
    degree: int | None = None,
    log: bool | None = None,
    predict: ArrayLike | None = None,
    match: float | None = None,
    matches: int = _SEARCH.matches,
    seed: int = _SEARCH.seed,
    quantiles: ArrayLike = DEFAULT_QUANTILES,
) -> Analysis:
    """Sensitivities, quantiles, a surrogate, the mean and the extremes; on request predictions and matches.

    Collective over the model's `group`, if it has one.

    Args:
        run: From `sample`, `load` or `load_table`.
        model: The run's model, to confirm the extremes and matches. Without it nothing is evaluated.
        output: The name of one of several outputs. Without it they are analysed together, which gives
            sensitivities and quantiles, but no surrogate.
        dimension: The number of active variables. By default at an early gap, or by held-out error.
        surrogate: The kind of function of the active variables.
        degree: The polynomial's degree. By default, by held-out error.
        log: Whether to fit log f. By default, by held-out error.
        predict: One point (m,) or many (k, m) at which to predict f, in physical units.
        match: A measured f, for which to find inputs.
        matches: How many such inputs to find.
        seed: Decides the search for them.
        quantiles: The probabilities, between 0 and 1, of the quantiles of f to give.

    Returns:
        All the results, which `write_report` turns into a page.
    """
    run = narrowed(run, output)
    settings = RidgeSettings.checked(dimension=dimension, surrogate=surrogate, degree=degree, log=log)
    wanted = AnalysisSettings.checked(match=match, matches=matches, seed=seed)
    probabilities = QuantileSettings.checked(quantiles=quantiles).quantiles
    points = None
    if predict is not None:
        matrix, is_one = one_or_many(predict, "predict", len(run.inputs))
        points = matrix[0] if is_one else matrix
    asked = settings.dimension and checked_dimension(run, settings.dimension)
    require_same_inputs(model, run.inputs)
    questions = (model, points, wanted.match, settings.degree, settings.log)
    if any(item is not None for item in questions) or settings.surrogate != _FIT.surrogate:
        require_one_output(run.output_names, "a surrogate")
    several = len(run.output_names) > 1
    found = _together(run, asked) if several else _alone(run, model, asked, settings, wanted, points)
    bounds = None if why_no_bounds(run) else sobol_bounds(run)
    return replace(found, sobol_bounds=bounds, quantiles=estimate_quantiles(run, probabilities))


def _alone(
    run: Run,
    model: Model | None,
    asked: int | None,
    settings: RidgeSettings,
    wanted: AnalysisSettings,
    points: Floats | None,
) -> Analysis:
    check = None if run.subspace else _linear_check(run, bool(settings.log))
    scores, scored = None, scored_dimension(run, asked)
    try:
        scores = _linear_scores(run, check) if check else activity_scores(run, asked)
        ridge = fit_ridge(run, **settings.model_dump())
    except CannotFit as cause:
        if wanted.match is not None or points is not None:
            raise
        reasons = (f"no surrogate was fitted: {cause}",)
        return Analysis(
            run, asked or default_dimensions(run)[0], scores, check, reasons, scored_dimension=scored
        )

    prediction = None if points is None else ridge.predict(points)
    if model is not None:
        require_same_values(model, run)
    found = []
    if wanted.match is not None:
        searched = NanWhereItFails(model) if model and run.skipped_failures else model
        found = matching_inputs(ridge, wanted.match, searched, wanted.matches, wanted.seed)
    mean = surrogate_mean(run, ridge)
    warnings = [*_fit_warnings(ridge, prediction), *mean.warnings]
    if run.skipped_failures:
        warnings.append(
            "the surrogate knows nothing of failures, so the model may fail at the inputs it chooses"
        )
    try:
        ends = extremes(ridge, model)
    except SampleError as failure:
        ends = extremes(ridge)
        warnings.append(f"the extremes are unconfirmed, since the model failed at one: {failure.cause}")
    if ends.confirmed is False:
        warnings.append("the model does not confirm the extremes: over 1% of the samples go beyond one")
    if wanted.match is not None and len(found) < wanted.matches:
        warnings.append(f"only {len(found)} of {wanted.matches} searches met the measurement")
    return Analysis(
        run,
        ridge.dimension,
        scores,
        check,
        tuple(warnings),
        ridge,
        mean,
        ends,
        wanted.match,
        tuple(found),
        points,
        prediction,
        scored,
    )


def _together(run: Run, asked: int | None) -> Analysis:
    checks = None
    if run.subspace is None:
        rows = run.typical(gradients=False)
        checks = check_each(rows.x, rows.f, run.inputs.names, run.output_names, CheckSettings.defaults())
    ranks = all(check.verdict == CLEAR for check in (checks or {}).values())
    scores, scored = activity_scores(run, asked) if ranks else None, scored_dimension(run, asked)
    dimension = asked or default_dimensions(run)[0]
    return Analysis(run, dimension, scores, None, (), scored_dimension=scored, checks=checks)


def _linear_check(run: Run, log: bool) -> LinearCheck:
    rows = run.typical(gradients=False)
    return linear_check(rows.x, rows.f, run.inputs.names, log and bool(run.f[weighted_rows(run)].min() > 0))


def _linear_scores(run: Run, check: LinearCheck) -> Floats | None:
    """Slopes rank the inputs only if they explain the output: that of x₁² + x₂/10 is all along x₂."""
    if not check.verdict.startswith(CLEAR):
        return None
    log = check.verdict.endswith(IN_LOG) and bool(run.f[weighted_rows(run)].min() > 0)
    return SlopeDirection(run, OutputScale(log)).slope ** 2


def _fit_warnings(ridge: Ridge, prediction: Prediction | None) -> list[str]:
    warnings = []
    if ridge.held_out.r2 < POOR_R2:
        warnings.append(
            f"the surrogate explains little of f (held-out R² {ridge.held_out.r2:.2f}), so its extremes and "
            "matches are guesses; try more active variables or more samples"
        )
    if prediction is not None and prediction.extrapolated.any():
        warnings.append(
            f"{prediction.extrapolated.sum():,} of {np.size(prediction.f):,} points lie outside the bounds "
            "or the sampled range of the active variables, where the error was not measured"
        )
    return warnings
