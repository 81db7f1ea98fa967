"""The eigenpairs of C = E[∇f ∇fᵀ], from gradients that are streamed twice."""

from dataclasses import replace

import numpy as np

from pdebench.core.arrays import Floats, largest_entry_positive
from pdebench.core.failures import Failures
from pdebench.core.random_input import check_input_count
from pdebench.core.results import LEADING, ZERO, Subspace
from pdebench.core.samples import Rows, rows_per_chunk, spans
from pdebench.estimators.conditioning import with_conditional_sizes
from pdebench.estimators.eigenpairs import refined
from pdebench.estimators.gradient_sums import GradientSums, Totals
from pdebench.estimators.intervals import (
    BOOTSTRAP_REPLICATES,
    bootstrap,
    cross_validated,
    diagonal_errors,
    jackknife,
    student_factor,
    widened,
)
from pdebench.estimators.rotated_sums import LARGEST_DIMENSION, RotatedSums, second_pass
from pdebench.estimators.tails import LEAST_UNSEEN, Tail
from pdebench.estimators.verdict import eigenvalue_warnings
from pdebench.parallel.resources import serial_blas
from pdebench.sampling.constant import is_constant


def estimate_subspace(
    rows: Rows,
    replicates: int,
    seed: int = 0,
    searched: bool = False,
    textbook: bool = False,
    totals: Totals | None = None,
    resamples: int = BOOTSTRAP_REPLICATES,
    failures: Failures | None = None,
) -> Subspace:
    """Intervals come from the jackknife over `replicates`, or from the bootstrap if that is 0.

    `textbook` leaves them as resampling gives them, which misses the truth far more often than 1 time in 20.
    `totals` spares the first pass over the rows.
    """
    check_input_count(rows.read("gradients", 0, 1).shape[1])
    covariance, squares = totals or first_pass(rows)
    sums = with_conditional_sizes(second_pass(rows, covariance, replicates), rows, failures)
    trace = Tail.of(squares[rows.read("weights", 0, len(rows)) > 0])
    space, tails = subspace_from(sums, trace, seed, textbook, resamples)
    constant = has_constant_output(rows, squares)
    return replace(space, warnings=eigenvalue_warnings(trace, tails, constant, searched))


def subspace_from(
    sums: RotatedSums,
    trace: Tail,
    seed: int,
    textbook: bool = False,
    resamples: int = BOOTSTRAP_REPLICATES,
    further: Floats | float = 0.0,
    resolved: int | None = None,
) -> tuple[Subspace, list[Tail]]:
    """The subspace, not yet judged, and the tails of its leading eigenvalues' terms.

    `further` (k, 2) are more standard errors that resampling cannot see, below and above. Beyond the first
    `resolved`, eigenvalues are only said to lie below those.
    """
    count, replicates, basis = round(sums.groups.sizes.sum()), sums.replicates, sums.basis
    inputs, spanned = len(basis), len(sums.ranges)
    with serial_blas():
        eigenvalues = refined(sums.folds.sum(axis=0) / count, basis)
        eigenvalues[sums.rank :] = 0.0
        depth = min(inputs - 1, LARGEST_DIMENSION)
        spread = (
            jackknife(sums.groups, eigenvalues, depth)
            if replicates
            else bootstrap(sums.groups, eigenvalues, depth, seed, resamples)
        )
        nonzero = eigenvalues[:LEADING] > ZERO * eigenvalues[0]
        tails = [sums.tail(k) for k in np.flatnonzero(nonzero)]
        if textbook:
            intervals = np.pad(spread.intervals, ((0, inputs - spanned), (0, 0)))
        else:
            unseen = np.hypot(unseen_errors(sums.ranges / count, tails, replicates), further)
            least = student_factor(len(sums.groups.sizes), replicates) * diagonal_errors(sums.groups)
            held_out = cross_validated(sums.folds, spanned < inputs)[:resolved] / count
            intervals = widened(spread.intervals, eigenvalues, least, unseen, held_out, inputs)
    for start, stop in spans(inputs, rows_per_chunk(inputs)):  # whole, it would take two more copies
        basis[:, start:stop] = largest_entry_positive(basis[:, start:stop])
    space = Subspace(
        covariance=sums.covariance,
        eigenvalues=np.pad(eigenvalues, (0, inputs - spanned)),
        eigenvectors=basis,
        intervals=intervals,
        distances=spread.distances.mean(axis=0),
        distance_intervals=np.percentile(spread.distances, [2.5, 97.5], axis=0).reshape(2, -1).T,
        dimension=widest_gap(eigenvalues[: min(depth + 1, sums.rank)]),
        effective_samples=trace.effective,
        warnings=(),
    )
    return space, tails


def has_constant_output(rows: Rows, squares: Floats) -> bool:
    """`squares` are those of `Totals`."""
    return is_constant(rows.read("f", 0, len(rows)), np.sqrt(squares), rows.read("weights", 0, len(rows)))


def first_pass(rows: Rows) -> Totals:
    sums = GradientSums(rows.read("gradients", 0, 1).shape[1])
    sums.add(0, rows)
    return sums.totals(len(rows))


def unseen_errors(ranges: Floats, tails: list[Tail], replicates: int) -> Floats:
    """(m, 2) standard errors from undrawn terms, below and above. Only Sobol points can miss a jump down."""
    above = np.full(len(ranges), LEAST_UNSEEN)
    above[: len(tails)] = [tail.unseen for tail in tails]
    return np.column_stack([ranges * (LEAST_UNSEEN if replicates else 0), ranges * above])


def widest_gap(eigenvalues: Floats) -> int:
    if len(eigenvalues) < 2 or eigenvalues[0] == 0:
        return 1
    return int(np.argmin(np.diff(np.log(np.maximum(eigenvalues / eigenvalues[0], ZERO))))) + 1
