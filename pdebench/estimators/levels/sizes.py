"""How many samples each level has, and which one should have more."""

from collections.abc import Container, Mapping, Sequence
from itertools import pairwise

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.estimators.levels.candidate import FEWEST_AFTER_MODEL, Candidate
from pdebench.estimators.levels.level_samples import LevelSamples
from pdebench.estimators.levels.terms import beyond_first, combined, reach_of
from pdebench.sampling.points import REPLICATES

#: If the first level cannot grow, the others may add this much to its error.
_BESIDE_FIRST = 1.15


class LevelSizes:
    """They fall from level to level, and grow by doubling, since Sobol points are best in powers of two."""

    def __init__(
        self,
        levels: Sequence[Candidate],
        least: Mapping[int, int],
        kept: Container[int],
        fewest: int,
        most: int,
    ) -> None:
        """`least` has sizes by place, and the `kept` places stay. The first has `fewest` to `most`."""
        self.levels, self._most, self._kept = list(levels), most, kept
        floors = [fewest, *(each.fewest_after for each in levels[:-1])]
        sizes = [max(floor, least.get(each.place, 0)) for floor, each in zip(floors, levels, strict=True)]
        self.sizes = self._nested([sizes[0], *(size + -size % REPLICATES for size in sizes[1:])])

    def _nested(self, sizes: list[int]) -> list[int]:
        first, *later = (max(sizes[index:]) for index in range(len(sizes)))
        return [min(first, self._most), *(min(size, self._most - self._most % REPLICATES) for size in later)]

    def errors(self, samples: LevelSamples) -> Floats:
        """(levels, k) how far each level's samples make the judged intervals reach, as shares."""
        terms = [samples.terms(*level) for level in zip(self.levels, self.sizes, strict=True)]
        changes = [fine - coarse[: len(fine)] for coarse, fine in pairwise(terms)]
        parts = [terms[0], *changes]
        # The terms' own scale may come from a few samples.
        is_eigenvalue = np.array([column.estimate >= 0 for column in samples.judged_columns], bool)
        values = np.maximum(sum(part.mean(axis=0) for part in parts), terms[-1].mean(axis=0) / 4)
        reaches = np.array([reach_of(part) for part in parts])
        for index in self.unproven:
            reaches[index + 1] += beyond_first(terms[index], self.sizes[index + 1])
        return reaches / np.where(is_eigenvalue, values, 1.0)

    @property
    def unproven(self) -> list[int]:
        """The levels that are no meshes. Their rare large terms may be false, until the next has met some."""
        return [index for index, level in enumerate(self.levels[:-1]) if not level.cell_size]

    def total(self, errors: Floats) -> Floats:
        return combined(errors, self.sizes)

    def grow(self, errors: Floats, goals: Floats | None) -> bool:
        """Double the level that does most for its cost, unless the goals (k,) are met or cannot be."""
        if goals is None or (self.sizes[0] == self._most and (errors[0] > 0.95 * goals).any()):
            goals = np.full(errors.shape[1], _BESIDE_FIRST * errors[0].max(initial=0.0))
        misses = self.total(errors) / np.maximum(goals, 1e-300)
        if misses.max(initial=0.0) <= 1:
            return False
        worst, seconds = errors[:, misses.argmax()] ** 2, np.array([each.seconds for each in self.levels])
        options = [(self._doubled(index), share) for index, share in enumerate(worst)]
        # Beside a level that cannot grow, one that hardly adds to the error is not worth doubling.
        gains = [
            (share / (np.subtract(sizes, self.sizes) @ seconds), sizes)
            for sizes, share in options
            if sizes != self.sizes and share > 0.01 * worst.sum()
        ]
        self.sizes = max(gains, default=(0, self.sizes))[1]
        # A level with no more samples than the next cancels out, unless it has yet to grow.
        for index in range(len(self.sizes) - 2, -1, -1) if gains else ():
            is_caught_up = self.sizes[index] == self.sizes[index + 1] > FEWEST_AFTER_MODEL
            if is_caught_up and self.levels[index].place not in self._kept:
                del self.sizes[index], self.levels[index]
        return bool(gains)

    def grow_first(self) -> bool:
        before, self.sizes = self.sizes, self._doubled(0)
        return self.sizes != before

    def _doubled(self, index: int) -> list[int]:
        return self._nested(
            [2 ** size.bit_length() if k == index else size for k, size in enumerate(self.sizes)]
        )
