"""Eigenpairs of graded matrices, whose eigenvalues may span far more than the 16 digits of a double.

SciPy may load a BLAS of its own, so `serial_blas` is entered again after each import of it.
"""

from contextlib import suppress

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.singular_values import svd
from pdebench.parallel.resources import serial_blas

#: Beyond this many rows, a second decomposition costs far more than a careful first one.
_SMALL = 256
#: Beyond this many, a few eigenpairs are found sooner by iteration.
_LANCZOS = 1000
#: An entry off the diagonal is negligible below this share of the geometric mean of the two on it.
_UNCOUPLED = 1e-10
#: The error of any gradient's component, as a share of the largest
_ROUNDING = 1e-15


def falling_eigenvectors(matrix: Floats) -> Floats:
    """In columns. Those of eigenvalues below 1e-16 of the largest may be mixed, until they are `refined`.

    Only the lower triangle of `matrix` is read.
    """
    if len(matrix) <= _SMALL:
        return np.linalg.eigh(matrix)[1][:, ::-1].copy()
    from scipy.linalg import eigh

    with serial_blas():
        # Where the entries fall from the top left, this driver leaves few of them mixed.
        return eigh(matrix, driver="evr")[1][:, ::-1].copy()


def leading_eigenpairs(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """At most `count` of the largest, in rising order. The trace of `matrix` should be about 1."""
    from scipy.linalg import eigh
    from scipy.sparse.linalg import ArpackError, eigsh

    size = len(matrix)
    with serial_blas():
        if size > max(_LANCZOS, 50 * count):
            with suppress(ArpackError):
                start = np.random.default_rng(0).standard_normal(size)
                return eigsh(matrix, count, which="LA", v0=start, maxiter=20, tol=1e-10)
        return eigh(matrix, subset_by_index=(max(size - count, 0), size - 1))


def thin_basis(gradients: Floats) -> tuple[Floats, Floats]:
    """For fewer gradients (n, m) than inputs: rough eigenvectors (m, m), and the gradients along the first n.

    With gradientsᵀ = QR, the eigenproblem is only that of RRᵀ, and the rest of Q spans the null space.
    `gradients` are overwritten.
    """
    from scipy.linalg import blas, lapack

    count, inputs = gradients.shape
    with serial_blas():
        # In one block, Q = I - Y T Yᵀ. Applied so, it spares the products with zeros that LAPACK would make.
        reflectors, weights, _ = lapack.dgeqrt(count, gradients.T, overwrite_a=True)
        top, rest = np.asfortranarray(reflectors[:count]), reflectors[count:]
        turn = falling_eigenvectors(lapack.dlauum(top)[0].T)
        along = blas.dtrmm(1.0, top, turn, trans_a=True)
        # Q diag(turn, I) = diag(turn, I) + Y change
        change = np.empty((count, inputs), order="F")
        change[:, :count] = blas.dtrmm(1.0, top, turn, lower=True, trans_a=True, diag=True)
        change[:, count:] = rest.T
        change = blas.dtrmm(-1.0, weights, change, overwrite_b=True)
        basis = np.empty((inputs, inputs))
        np.matmul(rest, change, out=basis[count:])
        basis[:count] = blas.dtrmm(1.0, top, change, lower=True, diag=True, overwrite_b=True)
    basis[:count, :count] += turn
    basis[range(count, inputs), range(count, inputs)] += 1
    return basis, along


def refined(matrix: Floats, basis: Floats) -> Floats:
    """The falling eigenvalues of a nearly diagonal `matrix` (k, k), with negative ones as 0.

    It is given along the first k columns of `basis`, which are turned in place into the eigenvectors.
    """
    values = np.maximum(np.diag(matrix), 0)  # a sum of levels may be indefinite
    if len(mixed := _coupled(matrix)):
        values[mixed], rotation = _graded_eigenpairs(matrix[np.ix_(mixed, mixed)])
        basis[:, mixed] = basis[:, mixed] @ rotation
    order = np.argsort(-values, kind="stable")
    moved = np.flatnonzero(order != np.arange(len(order)))
    basis[:, moved] = basis[:, order[moved]]
    return values[order]


def _coupled(matrix: Floats) -> Integers:
    """The rows that have an entry off the diagonal that matters."""
    scale = np.sqrt(np.abs(np.diag(matrix)))
    is_large = np.abs(matrix) > np.outer(scale, _UNCOUPLED * scale + _ROUNDING * scale.max())
    np.fill_diagonal(is_large, False)
    return np.flatnonzero((is_large & is_large.T).any(axis=1))


def _graded_eigenpairs(matrix: Floats) -> tuple[Floats, Floats]:
    """The SVD of a square root resolves eigenvalues to 1e-32 of the largest, and eigh only to 1e-16."""
    scale = np.sqrt(np.abs(np.diag(matrix)))
    divisor = np.where(scale > 0, scale, 1.0)
    values, vectors = np.linalg.eigh(matrix / divisor / divisor[:, None])
    _, singular, right = svd((vectors * np.sqrt(np.maximum(values, 0))).T * scale)
    return singular**2, right.T


def leading_of_low_rank(matrix: Floats, count: int) -> Floats:
    """(m, count) eigenvectors of a semidefinite `matrix`, from an eigenproblem the size of its rank."""
    from scipy.linalg import lapack

    with serial_blas():
        factor, pivots, rank, _ = lapack.dpstrf(matrix.T, tol=_ROUNDING**2 * np.diag(matrix).max())
        root = np.triu(factor[:rank])[:, np.argsort(pivots)]
        vectors = np.zeros((len(matrix), count))
        vectors[:, :rank] = root.T @ falling_eigenvectors(root @ root.T)[:, :count]
    # Merely scaled, a short one would keep the rounding error that it has from the long ones.
    return np.linalg.qr(vectors)[0]
