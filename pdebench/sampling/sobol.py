"""Scrambled Sobol sequences, of which any block costs the same as the first.

The points are those of `scipy.stats.qmc.Sobol`, to the bit. That engine reaches a point only by stepping
through all before it, serves one thread at a time, and takes longer to import than a small run takes to
sample.
"""

from collections.abc import Sequence
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError

BITS = 30
#: Binary fractions of `BITS` digits, each as one integer
Fractions = NDArray[np.uint32]
#: The value of each digit, from the leading one on
_DIGITS = (2 ** np.arange(BITS)[::-1]).astype(np.uint32)


class SobolSequences:
    """One sequence for each seed, in blocks of `length` points, a power of two. Threads may share it."""

    def __init__(self, dimension: int, seeds: Sequence[np.random.SeedSequence], length: int) -> None:
        plain = _direction_numbers(dimension)
        shifts, matrices = zip(*(_scrambling(dimension, seed) for seed in seeds), strict=True)
        self._directions = np.zeros((BITS, len(seeds), dimension), np.uint32)
        for digit, column in zip(_DIGITS, np.stack(matrices, axis=1), strict=True):
            self._directions ^= (plain & digit > 0)[:, None] * column
        self._first_block = np.array([self._offset(index) for index in range(length)]) ^ np.array(shifts)

    def block(self, number: int) -> Floats:
        """(length, seeds, dimension) points of [0, 1), which are multiples of 2⁻³⁰."""
        start = number * len(self._first_block)
        if start >= 2**BITS:
            raise InputError(f"a Sobol sequence has only {2**BITS:,} points")
        # An index within the block shares no bit with `start`, so their Gray codes add without carry.
        return (self._first_block ^ self._offset(start)) * 0.5**BITS

    def _offset(self, index: int) -> Fractions:
        """The point before its shift: the exclusive or of the directions in its index's Gray code."""
        code = index ^ (index >> 1)
        return np.bitwise_xor.reduce(self._directions[code & _DIGITS[::-1] > 0])


def _direction_numbers(dimension: int) -> Fractions:
    """(BITS, dimension), by Sobol's recurrence from Joe and Kuo's polynomials and first numbers."""
    # Naming the package `scipy.stats` here would import it.
    with files("scipy").joinpath("stats/_sobol_direction_numbers.npz").open("rb") as file:
        table = np.load(file)
        polynomials, given = table["poly"], table["vinit"][:dimension]
    if dimension > len(polynomials):
        raise InputError(
            f"Sobol points serve at most {len(polynomials) - 1:,} inputs, and the model has {dimension - 1:,}"
        )
    polynomials = polynomials[:dimension]
    degrees = np.frexp(polynomials)[1] - 1
    numbers = np.zeros((BITS, dimension), np.int64)
    numbers[: given.shape[1]] = given.T
    for bit in range(1, BITS):
        (later,) = np.nonzero(degrees <= bit)
        degree, lags = degrees[later], np.arange(1, bit + 1)[:, None]
        coefficients = (polynomials[later] << lags >> degree) & (lags <= degree)
        terms = coefficients * numbers[bit - lags, later] << lags
        numbers[bit, later] = numbers[bit - degree, later] ^ np.bitwise_xor.reduce(terms)
    numbers[:, 0] = 1  # the first coordinate has no polynomial: it is van der Corput's sequence
    return numbers.astype(np.uint32) * _DIGITS[:, None]


def _scrambling(dimension: int, seed: np.random.SeedSequence) -> tuple[Fractions, Fractions]:
    """Each coordinate's digital shift, and the columns (BITS, dimension) of its unit lower triangle.

    Stored runs go on with these points, so the random bits must be drawn in just this order.
    """
    random = np.random.default_rng(seed)
    shift = random.integers(2, size=(dimension, BITS), dtype=np.uint32) @ _DIGITS[::-1]
    square = random.integers(2, size=(dimension, BITS, BITS), dtype=np.uint32)
    columns = np.einsum("drc,r->dc", square, _DIGITS)
    return shift, (columns & (_DIGITS - 1) | _DIGITS).T
