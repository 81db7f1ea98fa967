"""All that the analysis needs of any number of samples, in a fixed size."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pdebench.core.arrays import Integers
from pdebench.core.samples import Samples, join
from pdebench.estimators.blocks import gaps
from pdebench.estimators.constant_outputs import SOLVER_ROUNDING
from pdebench.estimators.rotated_sums import BOOTSTRAP_GROUPS
from pdebench.estimators.sketches.failure_sums import FailureSums
from pdebench.estimators.sketches.group_factors import GroupFactors
from pdebench.estimators.sketches.heaviest_rows import HeaviestRows
from pdebench.estimators.sketches.joint_tails import JointTails
from pdebench.estimators.sketches.slope_tails import SlopeTails
from pdebench.estimators.sketches.value_sums import ValueSums
from pdebench.sampling.constant import takes_few_values

#: The bootstrap's groups are pooled into fewer if their matrices would hold more numbers than this.
_MOST_GROUPED = 2**23
#: Each is a multiple of every number of folds, so that those stay the same.
_FEWER_GROUPS = (256, 128, 64, 32, 16)
#: Rows are added at least this many at a time, and this many for each group, unless they are very long.
_BLOCK_ROWS, _ROWS_PER_GROUP, _BLOCK_NUMBERS = 2048, 16, 2**23


def sketch_groups(replicates: int, inputs: int, outputs: int) -> int:
    """`inputs` is 0 without gradients."""
    fitting = (
        each for each in (BOOTSTRAP_GROUPS, *_FEWER_GROUPS) if each * outputs * inputs**2 <= _MOST_GROUPED
    )
    return replicates or next(fitting, _FEWER_GROUPS[-1])


def sketch_bytes(replicates: int, inputs: int, outputs: int) -> float:
    """About the most that one takes."""
    extremes = 1600 * inputs * (1 + (outputs > 1)) + 3000
    return 8.0 * outputs * ((sketch_groups(replicates, inputs, outputs) / 2 + 1) * inputs**2 + extremes)


@dataclass(frozen=True)
class Sketch:
    """Weights are as drawn. In any order of adding and merging, it is the same but for rounding."""

    #: 0 if the samples are independent
    replicates: int
    #: The samples before this one only fitted the sampler.
    first: int
    #: (k, 2) the starts and stops of the samples that it stands for
    spans: Integers
    #: How many of those have weight
    weighted: int
    failures: FailureSums
    #: One for each output; the last two only if there are gradients
    values: tuple[ValueSums, ...]
    factors: tuple[GroupFactors, ...] = ()
    slopes: tuple[SlopeTails, ...] = ()
    #: One if there are gradients; of the second, only if there are several outputs
    heaviest: tuple[HeaviestRows, ...] = ()
    joint: tuple[JointTails, ...] = ()

    @classmethod
    def framed(cls, rows: Samples, first: int, replicates: int, noisy: Collection[int] = ()) -> "Sketch":
        """With no samples yet. `rows` have weight, and decide which samples count as extreme."""
        rows = _with_output_axis(rows)
        _, outputs, inputs = rows.gradients.shape
        groups = sketch_groups(replicates, inputs, outputs)
        with np.errstate(all="ignore"):
            values = tuple(ValueSums.framed(f, rows.weights, groups) for f in rows.f.T)
            sketch = cls(replicates, first, np.zeros((0, 2), int), 0, FailureSums(np.zeros(groups)), values)
            if not inputs:
                return sketch
            rooted = rows.gradients * np.sqrt(rows.weights)[:, None, None]
            slopes = tuple(SlopeTails.framed(rooted[:, [j]], np.ones(1)) for j in range(outputs))
            varying = [j not in noisy and _varies(rows, j) for j in range(outputs)]
            return replace(
                sketch,
                factors=(GroupFactors.empty(groups, inputs),) * outputs,
                slopes=slopes,
                heaviest=(HeaviestRows.empty(np.concatenate([each.sizes for each in slopes]), inputs),),
                joint=(JointTails.framed(rooted, values, np.array(varying)),) if outputs > 1 else (),
            )

    def __len__(self) -> int:
        return int(np.diff(self.spans).sum())

    @property
    def reached(self) -> int:
        """The number after that of its last sample."""
        return int(self.spans.max(initial=0))

    @property
    def groups(self) -> int:
        return len(self.failures.lost)

    @property
    def block_rows(self) -> int:
        numbers = len(self.values) * (1 + sum(each.inputs for each in self.factors[:1]))
        return min(max(_BLOCK_ROWS, _ROWS_PER_GROUP * self.groups), _BLOCK_NUMBERS // numbers + 1)

    def missing(self, count: int) -> list[tuple[int, int]]:
        return gaps(self.spans.tolist(), count)

    def groups_of(self, numbers: Integers) -> Integers:
        return numbers % (self.replicates or BOOTSTRAP_GROUPS) % self.groups

    def group_sizes(self, count: int) -> Integers:
        """How many of the first `count` samples are in each group."""
        cycle = np.arange(self.replicates or BOOTSTRAP_GROUPS)
        return np.bincount(self.groups_of(cycle), (count - 1 - cycle) // len(cycle) + 1).astype(int)

    def emptied(self) -> "Sketch":
        """One that ranks samples alike, and so can be merged with this."""
        return Sketch(
            self.replicates,
            self.first,
            self.spans[:0],
            0,
            FailureSums(np.zeros(self.groups)),
            tuple(each.emptied() for each in self.values),
            tuple(GroupFactors.empty(self.groups, each.inputs) for each in self.factors),
            tuple(each.emptied() for each in self.slopes),
            tuple(each.emptied() for each in self.heaviest),
            tuple(each.emptied() for each in self.joint),
        )

    def with_blocks(self, blocks: Sequence[tuple[int, Samples]]) -> "Sketch":
        """With these samples too: the number of each block's first, and the block."""
        blocks = sorted(blocks, key=lambda block: block[0])
        spans = [(start, start + len(block)) for start, block in blocks]
        numbers = np.concatenate([np.arange(*span) for span in spans])
        rows = _with_output_axis(join([block for _, block in blocks]))
        failed = [each for _, block in blocks for each in block.failed]
        places = np.array([each.sample for each in failed], int)
        lost = np.array([each.weight for each in failed]) * (places >= self.first)
        sketch = replace(
            self,
            spans=_joined([*self.spans.tolist(), *spans]),
            failures=self.failures.with_failures(failed, self.groups_of(places), lost),
            values=tuple(each.reaching(f) for each, f in zip(self.values, rows.f.T, strict=True)),
        )
        if not (counts := (rows.weights > 0) & (numbers >= self.first)).all():
            numbers, rows = numbers[counts], rows[np.flatnonzero(counts)]
        with np.errstate(all="ignore"):  # an overflow is reported by the analysis
            return sketch._with_weighted(numbers, rows) if len(rows) else sketch

    def merged(self, other: "Sketch") -> "Sketch":
        """Of the samples of both, which share none."""
        with np.errstate(all="ignore"):
            parts = {
                name: tuple(
                    mine.merged(theirs)
                    for mine, theirs in zip(getattr(self, name), getattr(other, name), strict=True)
                )
                for name in ("values", "factors", "slopes", "heaviest", "joint")
            }
        return Sketch(
            self.replicates,
            self.first,
            _joined([*self.spans.tolist(), *other.spans.tolist()]),
            self.weighted + other.weighted,
            self.failures.merged(other.failures),
            **parts,
        )

    def _with_weighted(self, numbers: Integers, rows: Samples) -> "Sketch":
        groups, sloping = self.groups_of(numbers), rows.gradients.any(axis=2)
        rooted = rows.gradients * np.sqrt(rows.weights)[:, None, None]
        return replace(
            self,
            weighted=self.weighted + len(rows),
            values=tuple(
                each.with_rows(numbers, groups, rows.f[:, j], rows.weights, sloping[:, j])
                for j, each in enumerate(self.values)
            ),
            factors=tuple(each.with_rows(groups, rooted[:, j]) for j, each in enumerate(self.factors)),
            slopes=tuple(each.with_rows(numbers, rooted[:, j : j + 1]) for j, each in enumerate(self.slopes)),
            heaviest=tuple(each.with_rows(numbers, rows) for each in self.heaviest),
            joint=tuple(each.with_rows(numbers, rows.f, rows.weights, rooted) for each in self.joint),
        )


def _with_output_axis(rows: Samples) -> Samples:
    f = rows.f.reshape(len(rows), -1)
    return Samples(rows.x, f, rows.gradients.reshape(*f.shape, rows.gradients.shape[-1]), rows.weights)


def _varies(rows: Samples, output: int) -> bool:
    f = rows.f[:, output]
    is_level = np.ptp(f) <= SOLVER_ROUNDING * np.abs(f).max()
    return not (is_level or takes_few_values(f, np.abs(rows.gradients[:, output]).sum(axis=1)))


def _joined(spans: Iterable[Sequence[int]]) -> Integers:
    whole: list[list[int]] = []
    for start, stop in sorted(map(tuple, spans)):
        assert not whole or whole[-1][1] <= start, "a sample would be counted twice"
        if whole and whole[-1][1] == start:
            whole[-1][1] = stop
        else:
            whole.append([start, stop])
    return np.array(whole, int).reshape(-1, 2)
