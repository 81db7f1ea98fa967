"""The stream of points. Point i depends only on the seed, i and the stage that it falls in."""

import threading
from bisect import bisect_right
from typing import Any, NamedTuple

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.inputs import Inputs
from pdebench.sampling.proposal import Proposal

#: Points take turns among this many independently scrambled Sobol sequences.
REPLICATES = 16
#: Points are made in aligned blocks, so that BLAS rounds them alike however the work is shared out.
_BLOCK = 1024
_SOBOL_BITS = 30
#: Bounded inputs keep this far from their bounds, where a model may be singular.
_EDGE = 1 - 0.5**_SOBOL_BITS


class Stage(NamedTuple):
    """Points from `start` on come from `proposal`, or from the inputs' own density if that is None."""

    start: int
    proposal: Proposal | None = None
    #: Which of the seed's sets of Sobol sequences they are made from, and how far into it the stage begins
    sequence: int = 0
    skipped: int = 0
    #: If given, these are the stage's points instead, with no weight.
    probes: Floats | None = None


def from_gaussian(z: Floats, bounded: np.ndarray) -> Floats:
    """Points of N(0, I) -> points of the inputs' density. Proposals treat every input as a normal one."""
    from scipy.special import erf

    x = z.copy()
    x[:, bounded] = np.clip(erf(z[:, bounded] / np.sqrt(2)), -_EDGE, _EDGE)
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
        self._engines: dict[int, list[Any]] = {}
        self._stages = [Stage(0)]
        self._recent: dict[tuple[int, int], tuple[Floats, Floats]] = {}
        self._lock = threading.Lock()

    def use(self, stages: list[Stage]) -> None:
        self._stages, self._recent = stages, {}

    def points(self, start: int, stop: int) -> tuple[Floats, Floats]:
        """Normalised points (stop - start, m) and their weights. The span lies within one stage."""
        index = bisect_right([stage.start for stage in self._stages], start) - 1
        stage = self._stages[index]
        start, stop = (end - stage.start + stage.skipped for end in (start, stop))
        if stage.probes is not None:
            return stage.probes[start:stop].copy(), np.zeros(stop - start)
        parts = []
        for block in range(start // _BLOCK, (stop - 1) // _BLOCK + 1):
            # Two threads may both make a block, and get the same. Waiting for each other would cost more.
            if (made := self._recent.get((block, index))) is None:
                made = self._make(block, stage)
                self._recent = dict([*list(self._recent.items())[-2:], ((block, index), made)])
            x, weights = made
            rows = slice(max(start - block * _BLOCK, 0), stop - block * _BLOCK)
            parts.append((x[rows], weights[rows]))
        return np.concatenate([x for x, _ in parts]), np.concatenate([weights for _, weights in parts])

    def _make(self, block: int, stage: Stage) -> tuple[Floats, Floats]:
        bounded = self._bounded
        if self._quasi:
            from scipy.special import ndtri

            with self._lock:
                uniform = self._sobol(block, stage.sequence)
            choice, x = uniform[:, 0], ndtri(uniform[:, 1:])
            x[:, bounded] = 2 * uniform[:, 1:][:, bounded] - 1
        else:
            random = np.random.default_rng([block, self._seed])
            x, choice = random.standard_normal((_BLOCK, len(bounded))), random.random(_BLOCK)
            x[:, bounded] = random.uniform(-1, 1, (_BLOCK, bounded.sum()))
        if stage.proposal is None:
            return x, np.ones(_BLOCK)
        z, weights = stage.proposal.draw(choice, to_gaussian(x, bounded))
        return from_gaussian(z, bounded), weights

    def _sobol(self, block: int, sequence: int) -> Floats:
        """(block size, 1 + m) in the open unit cube. The first coordinate chooses a mixture's component."""
        from scipy.stats import qmc

        columns = len(self._bounded) + 1
        if sequence not in self._engines:
            randoms = np.random.default_rng(self._seed).spawn(REPLICATES * (sequence + 1))[-REPLICATES:]
            self._engines[sequence] = [qmc.Sobol(columns, bits=_SOBOL_BITS, rng=rng) for rng in randoms]
        count = _BLOCK // REPLICATES
        uniform = np.empty((count, REPLICATES, columns))
        for replicate, engine in enumerate(self._engines[sequence]):
            if engine.num_generated > block * count:
                engine.reset()
            if skipped := block * count - engine.num_generated:
                engine.fast_forward(skipped)
            uniform[:, replicate] = engine.random(count)
        return uniform.reshape(_BLOCK, -1) + 0.5 ** (_SOBOL_BITS + 1)
