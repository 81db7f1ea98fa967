"""Choosing the levels of a run, from each candidate's terms at the same few points."""

from collections.abc import Collection, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.estimators.levels.candidate import SURVEY, Candidate

#: n points give an interval that reaches about `_REACH` times the terms' deviation over n^`_RATE`. That fits
#: weighted Sobol points on diffusion problems from n = 64 on, and is only used to choose among levels.
_REACH, _RATE = 9.0, 0.75
#: A candidate is tried if it might save this many times what the trial costs.
_WORTH_TRYING = 3
#: A further level must save this share, since the costs are rough.
_LEAST_SAVING = 0.1


class Aim(NamedTuple):
    #: The relative reach of the intervals; None for what `most` points give
    goal: float | None
    #: The range of the cheapest level's size
    fewest: int
    most: int


class Choice(NamedTuple):
    #: Cheapest first
    levels: tuple[Candidate, ...]
    #: What the samples of each are expected to cost
    seconds: Floats


class LevelSurvey:
    def __init__(self, finest: Candidate, terms: Floats, aim: Aim) -> None:
        """`terms` (SURVEY, k) are those of the judged estimates on the finest level."""
        self.finest, self._terms, self._aim = finest, {finest: terms}, aim
        #: As given, or as expected of the points
        self.goal = aim.goal or _REACH * _deviation(terms) / aim.most**_RATE

    def add(self, candidate: Candidate, terms: Floats) -> None:
        self._terms[candidate] = terms

    def next_to_try(self, candidates: Sequence[Candidate]) -> Candidate | None:
        """At best, a new level takes over nearly all the work of the next dearer one."""
        choice = self.best()

        def promise(candidate: Candidate) -> float:
            level, seconds = next(
                (pair for pair in zip(*choice, strict=True) if pair[0].seconds > candidate.seconds),
                (self.finest, 0.0),
            )
            saving = (seconds - SURVEY * level.seconds) * (1 - candidate.seconds / level.seconds)
            return saving / (candidate.setup_seconds + SURVEY * candidate.seconds)

        best = max((each for each in candidates if each not in self._terms), key=promise, default=None)
        return best if best and promise(best) > _WORTH_TRYING else None

    def best(self, including: Collection[Candidate] = ()) -> Choice:
        """The cheapest way to the goal with the candidates that have been tried."""
        optional = [each for each in self._terms if each != self.finest and each not in including]
        choices = (
            self._expected(sorted({*more, *including, self.finest}, key=lambda each: each.seconds))
            for count in range(len(optional) + 1)
            for more in combinations(optional, count)
        )
        return min(
            choices, key=lambda choice: choice.seconds.sum() / (1 - _LEAST_SAVING) ** len(choice.levels)
        )

    def _expected(self, levels: list[Candidate]) -> Choice:
        """The sizes that reach the goal at the least cost, by a Lagrange multiplier (Giles, 2008)."""
        terms, seconds = [self._terms[each] for each in levels], np.array([each.seconds for each in levels])
        deviations = np.array([_deviation(terms[0]), *(_deviation(b - a) for a, b in pairwise(terms))])
        shares = (deviations**2 / seconds) ** (1 / (1 + 2 * _RATE))
        sizes = shares * (_REACH * np.sqrt(shares @ seconds) / self.goal) ** (1 / _RATE)
        sizes = np.maximum(sizes, [self._aim.fewest, *(each.fewest_after for each in levels[:-1])])
        sizes = np.maximum.accumulate(sizes[::-1])[::-1]
        if len(levels) > 1 and sizes[0] > self._aim.most:
            # Noisy levels may not have the points that they need, which would cost accuracy instead of time.
            alone = max((_REACH * _deviation(terms[-1]) / self.goal) ** (1 / _RATE), self._aim.most)
            sizes[-1] = self._aim.most if sizes[0] > 2 * alone else sizes[-1]
        return Choice(tuple(levels), np.minimum(sizes, self._aim.most) * seconds)


def _deviation(terms: Floats) -> float:
    return max(float(terms.std(axis=0).max(initial=0.0)), 1e-12)
