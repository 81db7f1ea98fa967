"""The eigenpairs of C = E[∇f ∇fᵀ], from gradients that are streamed twice."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from pdebench.analysis.intervals import Groups, bootstrap, jackknife
from pdebench.core.arrays import Floats, finite_matrix, largest_entry_positive
from pdebench.core.errors import InputError
from pdebench.core.inputs import check_input_count
from pdebench.core.resources import serial_blas
from pdebench.core.results import ZERO, Subspace
from pdebench.core.run import Run
from pdebench.core.samples import Rows, Samples, rows_per_chunk, spans

#: Independent rows are resampled in this many interleaved groups: a prime, to miss any design's period.
_BOOTSTRAP_GROUPS = 509
#: Resampling mixes this many leading directions. The rest keep theirs, and only their eigenvalues vary.
_BOOTSTRAP_WINDOW, _JACKKNIFE_WINDOW = 40, 100
_LARGEST_DIMENSION = 10
#: With fewer effective samples, the next heavy one is likely to move the sum beyond its interval.
_ENOUGH_SAMPLES = 50
#: Gradients this small beside f are rounding error.
_ROUNDING = 1e-13
CONSTANT_OUTPUT = (
    "f is constant but for rounding error, so its gradients are noise and no direction is active"
)


def active_subspace(source: Run | ArrayLike, seed: int = 0) -> Subspace:
    """The active subspace of a run, or of an (n, m) array of gradients at independent samples."""
    if isinstance(source, Run):
        return source.space
    gradients = finite_matrix(source, "gradients")
    if not gradients.size:
        raise InputError(f"gradients must have at least one row and one column, not shape {gradients.shape}")
    f, weights = np.zeros(len(gradients)), np.ones(len(gradients))
    return estimate_subspace(Samples(gradients, f, gradients, weights), replicates=0, seed=seed)


def estimate_subspace(rows: Rows, replicates: int, seed: int = 0) -> Subspace:
    """Intervals come from the jackknife over `replicates`, or from the bootstrap if that is 0."""
    count, inputs = len(rows), rows.read("gradients", 0, 1).shape[1]
    check_input_count(inputs)
    with serial_blas():
        covariance, effective = _first_pass(rows, inputs)
        basis = _rough_eigenvectors(rows, covariance)
        spanned = min(inputs, max(count, _LARGEST_DIMENSION + 1))  # the other eigenvalues are zero
        window = min(spanned, _JACKKNIFE_WINDOW if replicates else _BOOTSTRAP_WINDOW)
        group_count = min(count, replicates or _BOOTSTRAP_GROUPS)
        graded, groups = _second_pass(rows, basis[:, :spanned], group_count, window)
        eigenvalues, rotation = _graded_eigenpairs(graded / count)
        eigenvalues[count:] = 0.0
        depth = min(inputs - 1, _LARGEST_DIMENSION)
        spread = (
            jackknife(groups, eigenvalues, depth)
            if replicates
            else bootstrap(groups, eigenvalues, depth, seed)
        )
        basis[:, :spanned] = basis[:, :spanned] @ rotation
    return Subspace(
        covariance=covariance,
        eigenvalues=np.pad(eigenvalues, (0, inputs - spanned)),
        eigenvectors=largest_entry_positive(basis),
        intervals=np.pad(spread.intervals, ((0, inputs - spanned), (0, 0))),
        distances=spread.distances.mean(axis=0),
        distance_intervals=np.percentile(spread.distances, [2.5, 97.5], axis=0).reshape(2, -1).T,
        dimension=_widest_gap(eigenvalues[: min(depth + 1, count)]),
        effective_samples=effective,
        warnings=_warnings(rows, eigenvalues, effective),
    )


def _weighted_gradients(rows: Rows, step: int) -> Iterator[Floats]:
    for start, stop in spans(len(rows), step):
        yield rows.read("gradients", start, stop) * np.sqrt(rows.read("weights", start, stop))[:, None]


def _first_pass(rows: Rows, inputs: int) -> tuple[Floats, float]:
    """C, and the effective number of samples in its trace."""
    total, terms = np.zeros((inputs, inputs)), []
    with np.errstate(over="ignore", invalid="ignore"):
        for chunk in _weighted_gradients(rows, rows_per_chunk(inputs)):
            total += chunk.T @ chunk
            terms.append(np.einsum("ij,ij->i", chunk, chunk))
    if not np.isfinite(np.trace(total)):
        raise InputError("the squares of the gradients overflow; rescale the output")
    shares = np.concatenate(terms) / (np.trace(total) or 1.0)
    return total / len(rows), float(1 / (shares @ shares)) if shares.any() else 0.0


def _rough_eigenvectors(rows: Rows, covariance: Floats) -> Floats:
    """With fewer samples than inputs, the SVD of the samples costs far less than the eigenpairs of C."""
    count = len(rows)
    if count >= len(covariance):
        return np.linalg.eigh(covariance)[1][:, ::-1].copy()
    from scipy.linalg import lapack

    gradients = next(_weighted_gradients(rows, count))
    # A complete QR in blocked form: np.linalg.qr takes ten times as long to fill in the null space.
    with serial_blas():  # again, as SciPy may have just loaded a BLAS of its own
        reflectors, blocks, _ = lapack.dgeqrt(min(count, 128), gradients.T)
        basis, _ = lapack.dgemqrt(reflectors, blocks, np.eye(len(covariance), order="F"), overwrite_c=True)
    basis[:, :count] = basis[:, :count] @ np.linalg.svd(np.triu(reflectors[:count]))[0]
    return basis


def _second_pass(rows: Rows, basis: Floats, count: int, window: int) -> tuple[Floats, Groups]:
    """Σ g gᵀ in a basis that nearly diagonalises it, where small entries keep their digits; and by group."""
    inputs = basis.shape[1]
    total, blocks, diagonals = (
        np.zeros((inputs, inputs)),
        np.zeros((count, window, window)),
        np.zeros((count, inputs)),
    )
    for chunk in _weighted_gradients(rows, count * max(1, rows_per_chunk(len(basis)) // count)):
        rotated = np.zeros((-(-len(chunk) // count) * count, inputs))
        np.matmul(chunk, basis, out=rotated[: len(chunk)])
        grouped = rotated.reshape(-1, count, inputs).swapaxes(0, 1)
        blocks += grouped[..., :window].mT @ grouped[..., :window]
        if window < inputs:
            total += rotated.T @ rotated
            diagonals += np.einsum("gij,gij->gj", grouped, grouped)
    sizes = np.bincount(np.arange(len(rows)) % count)
    return total if window < inputs else blocks.sum(axis=0), Groups(sizes, blocks, diagonals[:, window:])


def _graded_eigenpairs(matrix: Floats) -> tuple[Floats, Floats]:
    """The SVD of a square root resolves eigenvalues to 1e-32 of the largest, and eigh only to 1e-16."""
    scale = np.sqrt(np.diag(matrix))
    divisor = np.where(scale > 0, scale, 1.0)
    values, vectors = np.linalg.eigh(matrix / divisor / divisor[:, None])
    _, singular, right = np.linalg.svd((vectors * np.sqrt(np.maximum(values, 0))).T * scale)
    return singular**2, right.T


def _widest_gap(eigenvalues: Floats) -> int:
    if len(eigenvalues) < 2 or eigenvalues[0] == 0:
        return 1
    return int(np.argmin(np.diff(np.log(np.maximum(eigenvalues / eigenvalues[0], ZERO))))) + 1


def _warnings(rows: Rows, eigenvalues: Floats, effective: float) -> tuple[str, ...]:
    count = len(rows)
    if effective == 0:
        return ("every gradient is zero, so no direction is active",)
    size = np.average(np.abs(rows.read("f", 0, count)), weights=rows.read("weights", 0, count))
    if np.sqrt(eigenvalues.sum()) < _ROUNDING * size:
        return (CONSTANT_OUTPUT,)
    if count < 16:
        return (f"{count} sample{'s are' if count > 1 else ' is'} too few to give intervals",)
    if effective < min(_ENOUGH_SAMPLES, count / 4):
        return (
            f"a few samples carry the sum (in effect {effective:.1f} of {count:,}), "
            "so the eigenvalues and their intervals may be far too small",
        )
    return ()
