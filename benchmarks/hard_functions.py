"""Functions chosen to fool an estimator, with C and the moments of f known exactly.

Each is a sum of terms, and each term a product of functions of one input. Every mean is then a sum of
products of one-dimensional integrals, which a fine Gauss rule gives to rounding error.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

import pdebench as pb


class Factor(NamedTuple):
    value: Callable
    slope: Callable
    #: Where the quadrature must break
    kinks: tuple[float, ...] = ()


def exp(rate):
    return Factor(lambda x: np.exp(rate * x), lambda x: rate * np.exp(rate * x))


def power(degree):
    return Factor(lambda x: x**degree, lambda x: degree * x ** max(degree - 1, 0))


def sine(rate):
    return Factor(lambda x: np.sin(rate * x), lambda x: rate * np.cos(rate * x))


def cosine(rate):
    return Factor(lambda x: np.cos(rate * x), lambda x: -rate * np.sin(rate * x))


def bell(rate, centre=0.0):
    def value(x):
        return np.exp(rate * (x - centre) ** 2)

    width = abs(rate) ** -0.5
    return Factor(
        value, lambda x: 2 * rate * (x - centre) * value(x), tuple(centre + width * np.arange(-8, 9))
    )


def hinge(start):
    return Factor(lambda x: np.maximum(x - start, 0), lambda x: 1.0 * (x > start), (start,))


def ramp(start, stop):
    return Factor(
        lambda x: np.clip(x, start, stop) - start, lambda x: 1.0 * ((start < x) & (x < stop)), (start, stop)
    )


def pole(place):
    kinks = tuple(1 - (place - 1) * 2.0 ** np.arange(8))
    return Factor(lambda x: 1 / (place - x), lambda x: 1 / (place - x) ** 2, kinks)


ONE, LINE = power(0), power(1)


class Truth(NamedTuple):
    eigenvalues: np.ndarray  # the first two
    mean: float
    std: float
    covariance: np.ndarray | None = None


@dataclass(frozen=True)
class Case:
    #: (coefficient, a factor for each of the first inputs)
    terms: list[tuple]
    #: Smooth cases must be solved. The others may be flagged instead.
    smooth: bool = True
    bounded: bool = False

    @cached_property
    def inputs(self) -> int:
        return max(map(len, self.terms)) - 1

    @cached_property
    def _rows(self) -> list[tuple[float, list[Factor]]]:
        return [(scale, [*factors, *[ONE] * (self.inputs - len(factors))]) for scale, *factors in self.terms]

    def evaluate(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        f, gradients = np.zeros(len(x)), np.zeros(x.shape)
        for scale, factors in self._rows:
            values = {k: factor.value(x[:, k]) for k, factor in enumerate(factors) if factor is not ONE}
            f += scale * np.prod(list(values.values()), axis=0)
            for k in values:
                others = np.prod([value for j, value in values.items() if j != k], axis=0)
                gradients[:, k] += scale * factors[k].slope(x[:, k]) * others
        return f, gradients

    @cached_property
    def truth(self) -> Truth:
        x, weights = self._rule()
        scales = np.array([scale for scale, _ in self._rows], float)
        # (term, input, value or slope, node)
        table = np.array([[(one.value(x), one.slope(x)) for one in factors] for _, factors in self._rows])
        pairs = np.einsum("sian,tibn,n->stiab", table, table, weights, optimize=True)
        means, each = (table[:, :, 0] @ weights).prod(axis=1), np.arange(self.inputs)
        covariance = np.empty((self.inputs, self.inputs))
        for i, j in product(each, each):
            covariance[i, j] = (
                scales @ pairs[:, :, each, 1 * (each == i), 1 * (each == j)].prod(axis=2) @ scales
            )
        variance = scales @ (pairs[..., 0, 0].prod(axis=2) - np.outer(means, means)) @ scales
        eigenvalues = np.append(np.linalg.eigvalsh(covariance)[::-1], 0)[:2]
        return Truth(eigenvalues, scales @ means, np.sqrt(variance), covariance)

    def _rule(self) -> tuple[np.ndarray, np.ndarray]:
        end = 1 if self.bounded else 24
        kinks = [kink for _, factors in self._rows for factor in factors for kink in factor.kinks]
        breaks = np.unique(np.clip([*np.linspace(-end, end, 97), *kinks], -end, end))
        nodes, weights = np.polynomial.legendre.leggauss(16)
        x = np.concatenate([(a + b) / 2 + (b - a) / 2 * nodes for a, b in pairwise(breaks)])
        weights = np.concatenate([(b - a) / 2 * weights for a, b in pairwise(breaks)])
        return x, weights * (0.5 if self.bounded else np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi))


class Hard(pb.Model):
    """A case in `inputs` inputs. Normal ones are turned at random, and bounded ones shuffled."""

    batch = 64
    check_gradients = False  # the tests do, once

    def __init__(self, case: Case, inputs: int | None = None) -> None:
        self.case, self.basis, count = case, np.eye(case.inputs), inputs or case.inputs
        if inputs:
            random = np.random.default_rng(inputs)
            turned = (
                random.permutation(np.eye(inputs))
                if case.bounded
                else random.standard_normal((inputs, inputs))
            )
            self.basis = np.linalg.qr(turned)[0][:, : case.inputs]
        kind = ("uniform", -1, 1) if case.bounded else ("normal", 0, 1)
        self.inputs = pb.Inputs(pb.Input(f"x{k + 1}", *kind) for k in range(count))

    def evaluate(self, x):
        f, gradients = self.case.evaluate(x @ self.basis)
        return f, gradients @ self.basis.T


def each_alone(scale, factors):
    return [(scale, *[ONE] * k, factor) for k, factor in enumerate(factors)]


CASES = {
    "cosh 4a": Case([(0.5, exp(4)), (0.5, exp(-4))]),
    "sinh 3a": Case([(0.5, exp(3)), (-0.5, exp(-3))]),
    "e^3a + 0.01 e^-4a": Case([(1, exp(3)), (0.01, exp(-4))]),
    "e^3a + 0.01 e^4b": Case([(1, exp(3)), (0.01, ONE, exp(4))]),
    "e^a + 1e-4 e^3b": Case([(1, exp(1)), (1e-4, ONE, exp(3))]),
    "e^a": Case([(1, exp(1))]),
    "300 + e^a": Case([(300, ONE), (1, exp(1))]),
    "e^a - 2": Case([(1, exp(1)), (-2, ONE)]),
    "e^2a + e^b": Case([(1, exp(2)), (1, ONE, exp(1))]),
    "a + 1e-9 e^5a": Case([(1, LINE), (1e-9, exp(5))]),
    "1000 b + e^3a": Case([(1000, ONE, LINE), (1, exp(3))]),
    "e^5a + 1e4 e^-3a": Case([(1, exp(5)), (1e4, exp(-3))]),
    "e^(2a + b) - e^(a - 2b)": Case([(1, exp(2), exp(1)), (-1, exp(1), exp(-2))]),
    "sum of ten e^2x": Case(each_alone(1, [exp(2)] * 10)),
    "b e^2a": Case([(1, exp(2), LINE)]),
    "e^2a sin 3b": Case([(1, exp(2), sine(3))]),
    "e^(a²/8)": Case([(1, bell(1 / 8))]),
    "a⁶ + b³": Case([(1, power(6)), (1, ONE, power(3))]),
    "abc": Case([(1, LINE, LINE, LINE)]),
    "sum of twenty x²": Case(each_alone(1, [power(2)] * 20)),
    "a + 0.05 e^1.5a": Case([(1, LINE), (0.05 / 1.5, exp(1.5))]),
    "peak at (3, -2)": Case([(1, bell(-1, 3), bell(-1, -2))]),
    "a + 100 max(b - 3, 0)": Case([(1, LINE), (100, ONE, hinge(3))], smooth=False),
    "a + 5 max(b - 2.8, 0)": Case([(1, LINE), (5, ONE, hinge(2.8))], smooth=False),
    "max(a - 0.503, 0)": Case([(1, hinge(0.503))], smooth=False),
    "c + 100 max(a - 1.7, 0) max(b - 1.7, 0)": Case(
        [(1, ONE, ONE, LINE), (100, hinge(1.7), hinge(1.7))], smooth=False
    ),
    "Ishigami, bounded": Case(
        [
            (1, sine(np.pi)),
            (3.5, ONE),
            (-3.5, ONE, cosine(2 * np.pi)),
            (0.1 * np.pi**4, sine(np.pi), ONE, power(4)),
        ],
        bounded=True,
    ),
    "e^(4a + 4b + 4c + 4d), bounded": Case([(1, *[exp(4)] * 4)], bounded=True),
    "b + 1/(1.01 - a), bounded": Case([(1, ONE, LINE), (1, pole(1.01))], bounded=True),
    "a + 100 max(b - 0.995, 0), bounded": Case([(1, LINE), (100, ONE, hinge(0.995))], False, True),
    "max(a - 0.503, 0), bounded": Case([(1, hinge(0.503))], False, True),
    "a + steep ramp in b, bounded": Case([(1, LINE), (100, ONE, ramp(0.3, 0.305))], False, True),
}
