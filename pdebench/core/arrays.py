"""Array types, and the check of arrays that users pass in."""

import numbers

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pdebench.core.arguments import described
from pdebench.core.errors import InputError

Floats = NDArray[np.float64]
Integers = NDArray[np.integer]

#: Errors are measured against at least this, since a solution that decays further loses its digits.
NEAR_UNDERFLOW = 1e-290


def real_array(values: ArrayLike, name: str) -> Floats:
    """Return `values` as an array of doubles, of any shape, or say why it is not one."""
    try:
        array = np.asarray(values)
        if array.dtype.kind == "c":
            raise TypeError("it is complex")
        if array.dtype.kind == "U":
            array = array.astype(object)  # so that an error quotes the text plainly
        elif array.dtype.hasobject and not array.ndim and not isinstance(values, numbers.Number):
            raise TypeError(f"it is {described(values)}")
        return np.asarray(array, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from None


def finite_matrix(values: ArrayLike, name: str, columns: int | None = None) -> Floats:
    """Return `values` as a contiguous (n, columns) array of finite doubles, or say why it is not one."""
    matrix = np.asarray(real_array(values, name), order="C")
    if not matrix.flags.writeable:
        matrix = matrix.copy()  # or Numba would compile every kernel again for it
    if matrix.ndim != 2 or columns not in (None, matrix.shape[1]):
        raise InputError(f"{name} must have shape (n, {columns or 'm'}), not {matrix.shape}")
    require_finite(matrix, name)
    return matrix


def require_finite(values: Floats, name: str) -> None:
    if not np.isfinite(values).all():
        place = tuple(np.argwhere(~np.isfinite(values))[0])
        raise InputError(f"{name}[{', '.join(map(str, place))}] is {values[place]}, but must be finite")


def one_or_many(values: ArrayLike, name: str, columns: int) -> tuple[Floats, bool]:
    """One point (columns,) or many as a finite matrix, and whether it was one."""
    array = real_array(values, name)
    if array.ndim > 1:
        return finite_matrix(array, name, columns), False
    if array.size != columns:  # so with one column, a plain number is a point
        raise InputError(
            f"{name} must have shape ({columns},) for one point or (n, {columns}) for many, not {array.shape}"
        )
    return finite_matrix(array.reshape(1, columns), name), True


def one_point(x: ArrayLike, size: int) -> Floats:
    """`x` as a (size,) array of finite numbers."""
    points = finite_matrix(np.atleast_2d(real_array(x, "x")), "x")
    if points.shape not in ((1, size), (size, 1)):
        found = points.size if 1 in points.shape else f"shape {points.shape}"
        raise InputError(f"x must have {size} values, one for each input, not {found}")
    return points.ravel()


def output_weights(r: ArrayLike, points: int, outputs: int) -> Floats:
    """`r` as a finite (points, outputs) array. One row serves every point."""
    weights = real_array(r, "r")
    if outputs == 1 and weights.shape in ((), (points,)):
        weights = weights.reshape(-1, 1)
    if weights.shape not in ((outputs,), (1, outputs), (points, outputs)):
        raise InputError(
            f"r must have one weight for each output, with shape ({outputs},) or ({points}, {outputs}), "
            f"not {weights.shape}"
        )
    return finite_matrix(np.broadcast_to(weights, (points, outputs)), "r")


def largest_entry_positive(vectors: Floats) -> Floats:
    """Sign each column so that its entry of largest magnitude is positive."""
    largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])]
    return vectors * np.where(largest < 0, -1.0, 1.0)
