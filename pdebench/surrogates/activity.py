"""Activity scores: how much each input matters (Constantine and Diaz, 2017)."""

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.output_choice import narrowed
from pdebench.core.results import Subspace
from pdebench.core.run import Run
from pdebench.surrogates.directions import SlopeDirection, checked_dimension
from pdebench.surrogates.ridge_function import OutputScale

#: Scores may leave out the later eigenpairs if no input loses more than this share of the largest score.
_SLIGHT_LOSS = 0.05


def activity_scores(run: Run, dimension: int | None = None, *, output: str | None = None) -> Floats:
    """How much each input matters: Σ λ_j W_ij² over the first `dimension` eigenpairs.

    The sum over all of them is E[(∂f/∂x_i)²]. Without gradients, the scores are the squared linear slopes.

    Args:
        run: From `sample`, `load` or `load_table`.
        dimension: How many eigenpairs to sum over. By default all, unless little is left after a gap.
        output: The name of one of several outputs. By default they count together, each over its variance.

    Returns:
        (m,) scores by the normalised inputs, in the units of f²; for several outputs together, with no unit.
    """
    run = narrowed(run, output)
    dimension = scored_dimension(run, dimension)
    if run.subspace is not None:
        return _scores(run.subspace, dimension)
    if len(run.output_names) == 1:
        return SlopeDirection(run, OutputScale()).slope ** 2
    scores = np.zeros(len(run.inputs))
    for index, own in enumerate(run.by_output):
        if not own.constant:
            scores += (SlopeDirection(run.output(index), OutputScale()).slope / own.moments.std) ** 2
    return scores


def scored_dimension(run: Run, asked: int | None) -> int | None:
    """How many eigenpairs the scores sum over; None for all.

    A gap is not enough: if many inputs share the first eigenvector, the main one may lie along the second.
    """
    if asked is not None:
        return checked_dimension(run, asked)
    if (space := run.subspace) is None or not space.has_gap:
        return None
    whole = _scores(space, None)
    return (
        space.dimension
        if (whole - _scores(space, space.dimension)).max() <= _SLIGHT_LOSS * whole.max()
        else None
    )


def _scores(space: Subspace, dimension: int | None) -> Floats:
    if dimension is None:
        return space.covariance.diagonal().copy()
    return space.eigenvectors[:, :dimension] ** 2 @ space.eigenvalues[:dimension]
