"""Upper bounds on total Sobol' indices, from the gradients by Poincaré's inequality."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.display import Description, Displayed
from pdebench.core.errors import InputError
from pdebench.core.level_results import Level
from pdebench.core.output_choice import first_level, narrowed
from pdebench.core.results import unreliable, warnings_by_name
from pdebench.core.run import Run
from pdebench.core.samples import spans, take
from pdebench.estimators.gradient_sums import scaled_gradients
from pdebench.estimators.intervals import student_factor
from pdebench.estimators.levels.terms import combined, reach_of
from pdebench.estimators.tails import Tail
from pdebench.estimators.verdict import CONSTANT_OUTPUT
from pdebench.sampling.constant import ROUNDING

#: So many gradients' entries are read at once. They stay in the cache through several passes.
_CHUNK = 2**18
_TOO_SMALL = (
    "the bounds add up to less than 1, as no total indices do, so some are false: f has noise, a jump or a "
    "steep step that no sample met, or the gradients are wrong"
)


@dataclass(frozen=True)
class SobolBounds(Displayed):
    """For each input, the most that its total Sobol' index can be. From `sobol_bounds`.

    That index is the share of the variance of f in which the input has a part, so a bound of 1 or more says
    nothing. With q outputs the arrays are (q, m). An output with no variance has no indices, and gets NaN.
    """

    #: (m,) Poincaré's constant of each input × E[(∂f/∂xᵢ)²] / Var f
    bounds: Floats
    #: (m,) their standard errors: ± 1.96 of them is a 95% interval
    errors: Floats
    #: Why they cannot be trusted, with the run's own reasons; empty if they can
    warnings: tuple[str, ...] = ()

    @property
    def reliable(self) -> bool:
        """Whether there are no `warnings`."""
        return not self.warnings

    def _description(self) -> Description:
        facts = {"bounds": self.bounds, "errors": self.errors}
        notes = ["A bound of 1 or more says nothing."] * bool((self.bounds >= 1).any())
        return Description("SobolBounds", facts, notes + unreliable(self.warnings))


def sobol_bounds(run: Run, *, output: str | None = None) -> SobolBounds:
    """Each input's upper bound on its total Sobol' index, for a continuous f of independent inputs.

    Args:
        run: From `sample`, `load` or `load_table`.
        output: The name of one of several outputs. By default, each of them.

    Raises:
        InputError: The run has no gradients, or is a table whose inputs' density is unknown or does not hold.
    """
    run = narrowed(run, output)
    if cause := why_no_bounds(run):
        raise InputError(f"the total Sobol' indices cannot be bounded, since {cause}")
    each = [_bounds_of(run, index) for index in range(len(run.output_names))]
    bounds, errors = np.stack(each, axis=1)
    # Errors are added as they are, since all the bounds share that of the variance.
    too_small = (bounds + 3 * errors).sum(axis=1) < 1 - 1e-3
    if len(each) == 1:
        return SobolBounds(bounds[0], errors[0], (*run.warnings, *[_TOO_SMALL] * int(too_small[0])))
    own = warnings_by_name(run.output_names, [[_TOO_SMALL] * int(small) for small in too_small])
    return SobolBounds(bounds, errors, (*run.warnings, *own))


def why_no_bounds(run: Run) -> str | None:
    if run.subspace is None:
        return "that takes gradients"
    if run.working_share < 1:
        return "that takes all of the inputs' density, and the model fails on part of it"
    if run.config.details.get("ranges") == "data":
        return "no bounds state the inputs' density"
    if run.config.details.get("departures"):
        return "the rows do not follow the stated density of independent inputs"
    return None


def _bounds_of(run: Run, index: int) -> Floats:
    """(2, m) the bounds of one output and their errors, by the delta method as for the moments."""
    own = run.output(index)
    constant = run.by_output[index].constant if run.by_output else CONSTANT_OUTPUT in run.warnings
    if constant or own.std <= ROUNDING * abs(own.mean):
        return np.full((2, len(run.inputs)), np.nan)
    if len(run.levels) > 1:
        return _bounds_of_levels(own)
    # The whole run's columns are read from its file only once.
    roots = np.sqrt(run.weights / run.weights.sum()) / own.std
    variance_terms = (roots * (run.f.reshape(len(run), -1)[:, index] - own.mean)) ** 2
    # With `keep`, C and the variance rest on all the samples, and only the errors on the kept ones.
    mean_weight = 1.0 if run.config.all_samples else run.weights.mean()
    ratios = own.space.covariance.diagonal() / mean_weight / own.std / own.std
    groups = run.replicates

    sums = np.zeros((max(groups, 1), len(ratios)))
    (least, largest), totals = np.zeros((2, len(ratios))), np.empty(len(run))
    for start, stop in spans(len(run), max(_CHUNK // len(ratios), 4 * groups, 1)):
        terms = scaled_gradients(own.rows, start, stop, roots[start:stop])
        np.square(terms, out=terms)
        totals[start:stop] = terms.sum(axis=1)
        terms -= np.outer(variance_terms[start:stop], ratios)
        least, largest = np.minimum(least, terms.min(axis=0)), np.maximum(largest, terms.max(axis=0))
        for offset in range(groups):
            sums[(start + offset) % groups] += terms[offset::groups].sum(axis=0)
        if not groups:
            sums += np.einsum("ij,ij->j", terms, terms)

    counted = run.weights > 0
    count = min(groups or len(run), int(counted.sum()))
    sampling = np.sqrt((np.sum(sums**2, axis=0) if groups else sums[0]) * count / max(count - 1, 1))
    unseen = max(Tail.of(terms[counted]).unseen for terms in (totals, variance_terms))
    errors = np.hypot(sampling, unseen * (largest - least)) * student_factor(count, groups) / 1.96
    return run.inputs.poincare_constants * np.array([ratios, errors])


def _bounds_of_levels(own: Run) -> Floats:
    """The first level's errors, and those of each later one's change in the terms."""
    ratios = own.space.covariance.diagonal() / own.std / own.std

    def terms(level: Level, count: int) -> Floats:
        rows = take(level.rows, 0, count)
        squares = (rows.gradients / own.std) ** 2 - np.outer(((rows.f - own.mean) / own.std) ** 2, ratios)
        return own.inputs.poincare_constants * rows.weights[:, None] * squares

    errors = [_bounds_of(first_level(own), 0)[1]]
    for coarse, fine in pairwise(own.levels):
        errors.append(reach_of(terms(fine, len(fine.rows)) - terms(coarse, len(fine.rows))) / 1.96)
    error = combined(np.array(errors), [len(level.rows) for level in own.levels])
    return np.array([own.inputs.poincare_constants * ratios, error])
