"""The eigenpairs of the joint C = Σ_j C_j / Var f_j, with intervals that allow for the variances' noise."""

from dataclasses import replace

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.failures import Failures
from pdebench.core.results import LEADING, ZERO, Moments, Subspace
from pdebench.core.samples import Rows, rows_per_chunk, spans
from pdebench.estimators.conditioning import with_conditional_sizes
from pdebench.estimators.intervals import Groups
from pdebench.estimators.rotated_sums import RotatedSums, second_pass
from pdebench.estimators.subspace import subspace_from, unseen_errors
from pdebench.estimators.tails import Tail
from pdebench.estimators.verdict import eigenvalue_warnings
from pdebench.parallel.resources import serial_blas

ALL_CONSTANT = "no output varies among the samples but by rounding error, so no direction is active"


class JointSums:
    """Takes the outputs' own C one by one, in any order. An output that is never added is left out."""

    def __init__(self, rows: Rows, failures: Failures | None = None, is_corrected: bool = False) -> None:
        """`is_corrected` is as for `second_pass`."""
        self._failures, self._is_corrected = failures, is_corrected
        _, outputs, self._inputs = rows.read("gradients", 0, 1).shape
        self._rows, self._means, self._scales = rows, np.zeros(outputs), np.zeros(outputs)
        self._covariances: dict[int, Floats] = {}

    def add(self, index: int, moments: Moments, covariance: Floats) -> None:
        self._means[index], self._scales[index] = moments.mean, 1 / moments.std
        self._covariances[index] = covariance

    def subspace(self, replicates: int, seed: int, searched: bool) -> Subspace:
        covariance = np.zeros((self._inputs, self._inputs))
        for index in sorted(self._covariances):
            covariance += self._scaled(index)
        sums, trace = self._rotated(covariance, replicates)
        with serial_blas():
            groups, further = self._with_variances(sums)
        space, tails = self._eigenpairs(sums._replace(groups=groups), trace, seed, further)
        warnings = (
            eigenvalue_warnings(trace, tails, False, searched) if self._covariances else (ALL_CONSTANT,)
        )
        return replace(space, warnings=warnings)

    def _eigenpairs(
        self, sums: RotatedSums, trace: Tail, seed: int, further: Floats
    ) -> tuple[Subspace, list[Tail]]:
        return subspace_from(sums, trace, seed, further=further)

    def _scaled(self, index: int) -> Floats:
        scale = self._scales[index]  # whose square may overflow
        return self._covariances[index] * scale * scale

    def _rotated(self, covariance: Floats, replicates: int) -> tuple[RotatedSums, Tail]:
        """With the tail of the trace."""
        sums = second_pass(self._rows, covariance, replicates, self._scales, is_corrected=self._is_corrected)
        return with_conditional_sizes(sums, self._rows, self._failures), Tail.of(sums.traces)

    def _with_variances(self, sums: RotatedSums) -> tuple[Groups, Floats]:
        """The groups' sums with their effect through the variances, and the errors from undrawn values of f.

        To first order, a group that raises Var f_j by some share takes that share off C_j / Var f_j.
        """
        sizes, blocks, tails = sums.groups
        window, size = blocks.shape[1], len(sums.ranges)
        # The outputs' own matrices hold only rounding error along the directions that count as zero.
        diagonal = np.append(np.diag(blocks.sum(axis=0)), tails.sum(axis=0))
        basis = sums.basis[:, :size] * (diagonal > ZERO * diagonal.max())
        corners = np.zeros((len(self._scales), window, window))
        diagonals = np.zeros((len(self._scales), size))
        for index in self._covariances:
            image = self._scaled(index) @ basis
            corners[index] = basis[:, :window].T @ image[:, :window]
            diagonals[index] = np.maximum(np.einsum("ik,ik->k", basis, image), 0)
        excess, leading, ranges = self._variance_terms(len(sizes), diagonals)
        groups = Groups(
            sizes, blocks - np.tensordot(excess, corners, 1), tails - excess @ diagonals[:, window:]
        )
        unseen = unseen_errors(ranges, leading, sums.replicates)
        return groups, unseen[:, ::-1]  # a larger variance makes a smaller eigenvalue

    def _variance_terms(self, groups: int, diagonals: Floats) -> tuple[Floats, list[Tail], Floats]:
        """n times each group's relative excess in each variance (groups, q); and what single rows take off
        the diagonal: the tails for its leading entries, and the largest for every entry (k,).
        """
        weights = self._rows.read("weights", 0, len(self._rows))
        count, shares = len(weights), weights / weights.sum()
        excess, largest, leading = np.zeros((groups, len(diagonals))), np.zeros(diagonals.shape[1]), []
        for start, stop in spans(count, rows_per_chunk(max(diagonals.shape))):
            kept = start + np.flatnonzero(weights[start:stop])
            terms = self._variance_shares(self._rows.read("f", start, stop)[kept - start], shares[kept])
            np.add.at(excess, kept % groups, count * (terms - shares[kept, None]))
            terms = terms @ diagonals
            largest = np.maximum(largest, terms.max(axis=0, initial=0))
            leading.append(terms[:, :LEADING].copy())
        return excess, [Tail.of(terms) for terms in np.concatenate(leading).T], largest

    def _variance_shares(self, f: Floats, shares: Floats) -> Floats:
        """(n, q) of rows that have these `shares` of the weight."""
        return np.square((f - self._means) * self._scales * np.sqrt(shares[:, None]))
