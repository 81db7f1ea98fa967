"""Each sample's part in each estimate, to first order. The errors of levels and meshes follow from them."""

from typing import NamedTuple, Self

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.results import ZERO, Subspace
from pdebench.core.run import Run
from pdebench.core.samples import Rows, rows_per_chunk, spans, take
from pdebench.core.singular_values import svd
from pdebench.estimators.intervals import student_factor
from pdebench.estimators.tails import Tail
from pdebench.parallel.resources import serial_blas
from pdebench.sampling.constant import ROUNDING, is_constant
from pdebench.sampling.points import REPLICATES

#: In place of an output's index
JOINT = -1
#: In place of an eigenvalue's
MEAN, STD = -1, -2


class Column(NamedTuple):
    output: int
    #: Which eigenvalue, from 0 on; or MEAN or STD
    estimate: int


class _Frame(NamedTuple):
    """Rough estimates of one output."""

    mean: float
    std: float
    vectors: Floats  # (m, k)
    values: Floats  # (k,)


class EstimateTerms:
    """The mean of an eigenvalue's terms is about 1. Those of the moments are in units of the deviation."""

    def __init__(self, frames: dict[int, _Frame], joint: tuple[Floats, Floats] | None = None) -> None:
        """`joint` has the joint C's scaled eigenvectors (m, k), and each output's share in each (q, k)."""
        self._frames, self._joint = frames, joint
        self.columns = [
            Column(output, estimate)
            for output, frame in frames.items()
            for estimate in (*range(len(frame.values)), MEAN, STD)
        ]
        self.columns += [Column(JOINT, k) for k in range(joint[0].shape[1] if joint else 0)]

    @classmethod
    def from_rows(cls, rows: Rows, eigenvalues: int) -> Self:
        """For a few rows. Outputs that are constant have no terms."""
        samples, frames = take(rows, 0, len(rows)), {}
        f, weights = samples.f.reshape(len(rows), -1), samples.weights
        gradients = samples.gradients.reshape(*f.shape, -1 if samples.gradients.size else 0)
        for output, (values, slopes) in enumerate(zip(f.T, gradients.swapaxes(0, 1), strict=True)):
            mean, roots = np.average(values, weights=weights), np.sqrt(weights / len(rows))
            std = np.hypot.reduce(roots * (values - mean))
            sizes = np.hypot.reduce(roots[:, None] * slopes, axis=1, initial=0.0) * np.sqrt(len(rows))
            if std <= ROUNDING * abs(mean) or (slopes.size and is_constant(values, sizes, weights)):
                continue
            with serial_blas():
                _, singular, right = svd(roots[:, None] * slopes)
            frames[output] = _Frame(mean, std, *_nonzero(right.T, singular**2, eigenvalues))
        return cls(frames)

    @classmethod
    def from_run(cls, run: Run, eigenvalues: int) -> Self:
        def eigenpairs(space: Subspace | None) -> tuple[Floats, Floats]:
            pairs = (space.eigenvectors, space.eigenvalues) if space else (np.empty((0, 0)), np.empty(0))
            return _nonzero(*pairs, eigenvalues)

        outputs = {
            index: own
            for index, own in enumerate(map(run.output, range(len(run.output_names))))
            if own.std > ROUNDING * abs(own.mean) and not (run.by_output and run.by_output[index].constant)
        }
        frames = {
            index: _Frame(own.mean, own.std, *eigenpairs(own.subspace)) for index, own in outputs.items()
        }
        if not (run.by_output and run.subspace and frames):
            return cls(frames)
        vectors, values = eigenpairs(run.subspace)
        vectors = vectors / np.sqrt(values)
        shares = [
            np.sum(vectors * (own.space.covariance @ vectors), 0) / own.std**2 for own in outputs.values()
        ]
        return cls(frames, (vectors, np.array(shares)))

    def judged(self, eigenvalues: int) -> np.ndarray:
        """Which columns the tolerance judges. Without gradients, those are the moments."""
        estimates = np.array([column.estimate for column in self.columns], int)
        return (estimates >= 0) & (estimates < eigenvalues) if (estimates >= 0).any() else estimates < 0

    def of(self, rows: Rows) -> Floats:
        """(n, columns)"""
        terms = np.empty((len(rows), len(self.columns)))
        step = rows_per_chunk(rows.read("gradients", 0, 1).size)
        with serial_blas():
            for start, stop in spans(len(rows) if self.columns else 0, step):
                f = rows.read("f", start, stop).reshape(stop - start, -1)
                gradients = rows.read("gradients", start, stop)
                own = self._unweighted(f, gradients.reshape(*f.shape, gradients.shape[-1]))
                terms[start:stop] = rows.read("weights", start, stop)[:, None] * own
        return terms

    def _unweighted(self, f: Floats, gradients: Floats) -> Floats:
        parts, joint = [], np.zeros((len(f), self._joint[0].shape[1] if self._joint else 0))
        for place, (output, frame) in enumerate(self._frames.items()):
            deviations, slopes = (f[:, output, None] - frame.mean) / frame.std, gradients[:, output]
            parts += [(slopes @ (frame.vectors / np.sqrt(frame.values))) ** 2, deviations, deviations**2 / 2]
            if self._joint:  # a larger variance makes a smaller joint C
                joint += (slopes @ self._joint[0] / frame.std) ** 2 - self._joint[1][place] * (
                    deviations**2 - 1
                )
        return np.hstack([*parts, joint])


def _nonzero(vectors: Floats, values: Floats, most: int) -> tuple[Floats, Floats]:
    count = np.count_nonzero(values[:most] > ZERO * values.max(initial=0.0))
    return vectors[:, :count], values[:count]


def replicate_errors(terms: Floats) -> Floats:
    """The standard error of the mean of each column of `terms` (n, k), from the replicates' scatter alone."""
    whole = terms[: len(terms) - len(terms) % REPLICATES].reshape(-1, REPLICATES, terms.shape[1])
    return np.std(whole.mean(axis=0), axis=0, ddof=1) / np.sqrt(REPLICATES)


def reach_of(terms: Floats) -> Floats:
    """How far a 95% interval for the mean of each column reaches, allowing for terms that were not drawn."""
    unseen = np.array([Tail.of(np.abs(column)).unseen for column in terms.T]) * np.ptp(terms, axis=0)
    return np.hypot(student_factor(REPLICATES, REPLICATES) * replicate_errors(terms), 2 * unseen / len(terms))


def beyond_first(terms: Floats, count: int) -> Floats:
    """How much of each column's mean lies beyond the range of its first `count` terms."""
    ends, total = (terms[:count].min(axis=0), terms[:count].max(axis=0)), np.zeros(terms.shape[1])
    for start, stop in spans(len(terms), rows_per_chunk(terms.shape[1])):
        total += np.abs(terms[start:stop] - terms[start:stop].clip(*ends)).sum(axis=0)
    return total / len(terms)


def combined(errors: Floats, sizes: list[int]) -> Floats:
    """The error of a sum of levels, from each one's (levels, k). Their shared points correlate them."""
    shared = np.sqrt(np.minimum.outer(sizes, sizes) / np.maximum.outer(sizes, sizes))
    return np.sqrt(np.einsum("ik,ij,jk->k", errors, shared, errors))
