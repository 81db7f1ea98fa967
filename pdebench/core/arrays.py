"""Array types, and the check of arrays that users pass in."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pdebench.core.errors import InputError

Floats = NDArray[np.float64]
Integers = NDArray[np.integer]


def finite_matrix(values: ArrayLike, name: str, columns: int | None = None) -> Floats:
    """Return `values` as a contiguous (n, columns) array of finite doubles, or say why it is not one."""
    try:
        matrix = np.asarray(values)
        if matrix.dtype.kind == "c":
            raise TypeError("it is complex")
        matrix = np.asarray(matrix, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from None
    if not matrix.flags.writeable:
        matrix = matrix.copy()  # or Numba would compile every kernel again for it
    if matrix.ndim != 2 or columns not in (None, matrix.shape[1]):
        raise InputError(f"{name} must have shape (n, {columns or 'm'}), not {matrix.shape}")
    if not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0]
        raise InputError(f"{name}[{row}, {column}] is {matrix[row, column]}, but must be finite")
    return matrix


def largest_entry_positive(vectors: Floats) -> Floats:
    """Sign each column so that its entry of largest magnitude is positive."""
    largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])]
    return vectors * np.where(largest < 0, -1.0, 1.0)
