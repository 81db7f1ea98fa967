"""Models that fail on part of their inputs' range, with exact integrals over the rest."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.integrate import quad

import pdebench as pb


@dataclass(frozen=True)
class FailingCase:
    """f = g(x₁) + x₂²/2, which is NaN unless x₁ lies in one of the intervals `works`."""

    g: Callable[[np.ndarray], np.ndarray]
    slope: Callable[[np.ndarray], np.ndarray]
    works: tuple[tuple[float, float], ...]
    normal: bool = True

    def mean_of(self, h: Callable[[np.ndarray], np.ndarray]) -> float:
        """E[h(x₁) | the model works]"""
        return self._integral(h) / (1 - self.share)

    @property
    def share(self) -> float:
        return 1 - self._integral(np.ones_like)

    @property
    def eigenvalues(self) -> list[float]:
        return sorted([self.mean_of(lambda a: self.slope(a) ** 2), self._second_moment], reverse=True)

    @property
    def mean(self) -> float:
        return self.mean_of(self.g) + self._second_moment / 2

    @property
    def std(self) -> float:
        centre = self.mean_of(self.g)
        return math.sqrt(
            self.mean_of(lambda a: (self.g(a) - centre) ** 2) + (1 / 2 if self.normal else 1 / 45)
        )

    @property
    def _second_moment(self) -> float:
        return 1 if self.normal else 1 / 3

    def _integral(self, h: Callable[[np.ndarray], np.ndarray]) -> float:
        def weighted(a: float) -> float:
            return float(h(np.array(a))) * (
                math.exp(-a * a / 2) / math.sqrt(2 * math.pi) if self.normal else 0.5
            )

        return sum(quad(weighted, *ends, epsabs=0, epsrel=1e-11, limit=200)[0] for ends in self.works)


class FailingModel(pb.Model):
    """With two outputs, the second is x₂."""

    def __init__(self, case: FailingCase, outputs: int = 1) -> None:
        self.case, self.inputs = case, pb.Inputs.standard_normal(2) if case.normal else pb.Inputs(2)
        self.output_names = ("f", "other")[:outputs]

    def evaluate(self, x):
        a, b = x.T
        works = np.any([(low < a) & (a < high) for low, high in self.case.works], axis=0)
        f, gradients = np.where(works, self.case.g(a) + b * b / 2, np.nan), np.c_[self.case.slope(a), b]
        if len(self.output_names) == 1:
            return f, gradients
        return np.c_[f, b], np.stack([gradients, np.broadcast_to([0.0, 1.0], x.shape)], axis=1)


def _growth(rate: float, *works: tuple[float, float]) -> FailingCase:
    return FailingCase(lambda a: np.exp(rate * a), lambda a: rate * np.exp(rate * a), works)


def _line(*works: tuple[float, float]) -> FailingCase:
    return FailingCase(lambda a: 3 * a, lambda a: 3 + 0 * a, works, normal=False)


CASES = {
    "edge": _line((-1, 0.8)),
    "gap": _line((-1, -0.6), (0.7, 1)),
    "most": _line((0.63, 1)),
    "rare": _line((-0.997, 1)),
    "bulk fails": _growth(2, (0.3, 20)),
    "light tail fails": _growth(2, (-1, 20)),
    "hump is cut": _growth(1, (-20, 2.2)),
    "hump is lost": _growth(3, (-20, 1.5)),
    "only far out": _growth(2, (-20, 4.2)),
    "gap before the hump": _growth(1.5, (-20, 0.5), (2, 20)),
}
