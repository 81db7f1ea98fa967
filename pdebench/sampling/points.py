"""The stream of points. Point i depends only on the seed, i and the round that it falls in."""

import threading
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.inputs import Inputs
from pdebench.core.results import FEWEST_SAMPLES
from pdebench.sampling.proposal import Proposal
from pdebench.sampling.sobol import BITS, SobolSequences

#: Points take turns among this many independently scrambled Sobol sequences.
REPLICATES = 16
#: Points are made in aligned blocks, so that BLAS rounds them alike however the work is shared out.
#: Independent points have a generator for each block, so another size would give a seed other points.
_SOBOL_BLOCK, _INDEPENDENT_BLOCK = 256, 1024
#: Bounded inputs keep this far from their bounds, where a model may be singular.
_EDGE = 1 - 0.5**BITS


class Round(NamedTuple):
    """Points from `start` on come from `proposal`, or from the inputs' own density if that is None."""

    start: int
    proposal: Proposal | None = None
    #: Which of the seed's sets of Sobol sequences they are made from, and how far into it the round begins
    sequence: int = 0
    skipped: int = 0
    #: If given, these are the round's points instead, with no weight.
    probes: Floats | None = None


class CountedRows(NamedTuple):
    #: Earlier rows come from worse proposals, and would only add noise.
    first: int
    #: How many rows from there on were drawn, and are not probes
    used: int
    tilted: bool


def drawn_rounds(rounds: Sequence[Round], count: int) -> list[tuple[Round, int]]:
    """The rounds among the first `count` rows that are not probes, each with its size."""
    begun = [each for each in rounds if each.start < count]
    sizes = np.diff([*(each.start for each in begun), count])
    return [(each, int(size)) for each, size in zip(begun, sizes, strict=True) if each.probes is None]


def counted_rows(rounds: Sequence[Round], count: int) -> CountedRows:
    """Which of the first `count` rows make up the estimates."""
    drawn = drawn_rounds(rounds, count)
    *_, last = (each for each, size in drawn if size >= FEWEST_SAMPLES or not each.start)
    first = last.start if last.proposal else 0
    return CountedRows(first, sum(size for each, size in drawn if each.start >= first), bool(last.proposal))


def replicates_of(method: str) -> int:
    """0 if the method's points are independent."""
    return REPLICATES if method == "auto" else 0


def from_gaussian(z: Floats, bounded: np.ndarray, edge: float = _EDGE) -> Floats:
    """Points of N(0, I) -> points of the inputs' density. Proposals treat every input as a normal one."""
    from scipy.special import erf

    x = z.copy()
    x[:, bounded] = np.clip(erf(z[:, bounded] / np.sqrt(2)), -edge, edge)
    return x


def to_gaussian(x: Floats, bounded: np.ndarray) -> Floats:
    from scipy.special import erfinv

    z = x.copy()
    z[:, bounded] = np.sqrt(2) * erfinv(np.clip(x[:, bounded], -_EDGE, _EDGE))
    return z


class PointStream:
    """Safe to use from several threads."""

    def __init__(self, inputs: Inputs, seed: int, method: str) -> None:
        self._bounded, self._seed, self._quasi = inputs.bounded, seed, method == "auto"
        self._block = _SOBOL_BLOCK if self._quasi else _INDEPENDENT_BLOCK
        self._sequences: dict[int, SobolSequences] = {}
        self._rounds: Sequence[Round] = [Round(0)]
        self._recent: dict[tuple[int, int], tuple[Floats, Floats]] = {}
        self._scrambling = threading.Lock()

    def use(self, rounds: Sequence[Round]) -> None:
        self._rounds, self._recent = rounds, {}

    def points(self, start: int, stop: int) -> tuple[Floats, Floats]:
        """Normalised points (stop - start, m) and their weights. The span lies within one round."""
        index = bisect_right([each.start for each in self._rounds], start) - 1
        current = self._rounds[index]
        start, stop = (end - current.start + current.skipped for end in (start, stop))
        if current.probes is not None:
            return current.probes[start:stop].copy(), np.zeros(stop - start)
        parts, size = [], self._block
        for block in range(start // size, (stop - 1) // size + 1):
            # Two threads may both make a block, and get the same. Waiting for each other would cost more.
            if (made := self._recent.get((block, index))) is None:
                made = self._make(block, current)
                self._recent = dict([*list(self._recent.items())[-2:], ((block, index), made)])
            x, weights = made
            rows = slice(max(start - block * size, 0), stop - block * size)
            parts.append((x[rows], weights[rows]))
        return np.concatenate([x for x, _ in parts]), np.concatenate([weights for _, weights in parts])

    def _make(self, block: int, current: Round) -> tuple[Floats, Floats]:
        bounded, size = self._bounded, self._block
        if self._quasi:
            from scipy.special import ndtri

            uniform = self._sobol(block, current.sequence)
            choice, x = uniform[:, 0], ndtri(uniform[:, 1:])
            x[:, bounded] = 2 * uniform[:, 1:][:, bounded] - 1
        else:
            random = np.random.default_rng([block, self._seed])
            x, choice = random.standard_normal((size, len(bounded))), random.random(size)
            x[:, bounded] = random.uniform(-1, 1, (size, bounded.sum()))
        if current.proposal is None:
            return x, np.ones(size)
        if not bounded.any():
            return current.proposal.draw(choice, x)
        z, weights = current.proposal.draw(choice, to_gaussian(x, bounded))
        return from_gaussian(z, bounded), weights

    def _sobol(self, block: int, sequence: int) -> Floats:
        """(block size, 1 + m) in the open unit cube. The first coordinate chooses a mixture's component."""
        if sequence not in self._sequences:
            self._scramble(sequence)
        return self._sequences[sequence].block(block).reshape(_SOBOL_BLOCK, -1) + 0.5 ** (BITS + 1)

    def _scramble(self, sequence: int) -> None:
        """Threads that need a new set of sequences at the same time leave the work to the first."""
        with self._scrambling:
            if sequence not in self._sequences:
                numbers = range(sequence * REPLICATES, (sequence + 1) * REPLICATES)
                # The first child of each child of the seed, which is what SciPy's engine would draw from
                seeds = [np.random.SeedSequence(self._seed, spawn_key=(number, 0)) for number in numbers]
                length = _SOBOL_BLOCK // REPLICATES
                self._sequences[sequence] = SobolSequences(len(self._bounded) + 1, seeds, length)
