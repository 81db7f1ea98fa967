"""The stream of points. Point i depends only on the seed, i and the proposal in force there."""

import threading
from bisect import bisect_right
from typing import Any, NamedTuple

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.inputs import Inputs
from pdebench.sampling.proposal import Proposal

#: Point i belongs to independently scrambled Sobol sequence i % REPLICATES.
REPLICATES = 16
#: Points are made in aligned blocks, so that BLAS rounds them alike however the work is shared out.
_BLOCK = 1024
_SOBOL_BITS = 30


class Stage(NamedTuple):
    """Points from `start` on come from `proposal`, or from the inputs' own density if that is None."""

    start: int
    proposal: Proposal | None


class PointStream:
    """Safe to use from several threads."""

    def __init__(self, inputs: Inputs, seed: int, method: str) -> None:
        self._bounded, self._seed, self._quasi = inputs.bounded, seed, method == "auto"
        self._engines: list[Any] = []
        self._stages = [Stage(0, None)]
        self._recent: dict[tuple[int, int], tuple[Floats, Floats]] = {}
        self._lock = threading.Lock()

    def use(self, stages: list[Stage]) -> None:
        self._stages, self._recent = stages, {}

    def points(self, start: int, stop: int) -> tuple[Floats, Floats]:
        """Normalised points (stop - start, m) and their weights. The span lies within one stage."""
        stage = bisect_right([stage.start for stage in self._stages], start) - 1
        parts = []
        for block in range(start // _BLOCK, (stop - 1) // _BLOCK + 1):
            # Two threads may both make a block, and get the same. Waiting for each other would cost more.
            if (made := self._recent.get((block, stage))) is None:
                made = self._make(block, self._stages[stage].proposal)
                self._recent = dict([*list(self._recent.items())[-2:], ((block, stage), made)])
            x, weights = made
            rows = slice(max(start - block * _BLOCK, 0), stop - block * _BLOCK)
            parts.append((x[rows], weights[rows]))
        return np.concatenate([x for x, _ in parts]), np.concatenate([weights for _, weights in parts])

    def _make(self, block: int, proposal: Proposal | None) -> tuple[Floats, Floats]:
        bounded, weights = self._bounded, np.ones(_BLOCK)
        if self._quasi:
            from scipy.special import ndtri

            with self._lock:
                uniform = self._sobol(block)
            choice, x = uniform[:, 0], ndtri(uniform[:, 1:])
            x[:, bounded] = 2 * uniform[:, 1:][:, bounded] - 1
        else:
            random = np.random.default_rng([block, self._seed])
            x, choice = random.standard_normal((_BLOCK, len(bounded))), random.random(_BLOCK)
            x[:, bounded] = random.uniform(-1, 1, (_BLOCK, bounded.sum()))
        if proposal:
            x[:, ~bounded], weights = proposal.draw(choice, x[:, ~bounded])
        return x, weights

    def _sobol(self, block: int) -> Floats:
        """(block size, 1 + m) in the open unit cube. The first coordinate chooses a mixture's component."""
        from scipy.stats import qmc

        if not self._engines:
            randoms = np.random.default_rng(self._seed).spawn(REPLICATES)
            self._engines = [qmc.Sobol(len(self._bounded) + 1, bits=_SOBOL_BITS, rng=rng) for rng in randoms]
        count = _BLOCK // REPLICATES
        uniform = np.empty((count, REPLICATES, len(self._bounded) + 1))
        for replicate, engine in enumerate(self._engines):
            if engine.num_generated > block * count:
                engine.reset()
            if skipped := block * count - engine.num_generated:
                engine.fast_forward(skipped)
            uniform[:, replicate] = engine.random(count)
        return uniform.reshape(_BLOCK, -1) + 0.5 ** (_SOBOL_BITS + 1)
