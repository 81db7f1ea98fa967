"""Which rows a run with `keep` holds while it goes on, and which it keeps in the end."""

from collections.abc import Sequence

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.inputs import Inputs
from pdebench.estimators.outputs_estimator import STANDS_ALONE
from pdebench.parallel.tasks import Span
from pdebench.sampling.points import PointStream, Round, counted_rows, drawn_rounds

#: This many rows of the last round frame the sketch. They also serve the model's doubts, whatever is kept.
FRAME_ROWS = 1024


def kept_spans(rounds: Sequence[Round], count: int, used: int, keep: int) -> list[Span]:
    """The first `keep` of the `used` rows that count. Row i of them is still in replicate i % 16."""
    drawn, spans = drawn_rounds(rounds, count), list[Span]()
    unused = sum(size for _, size in drawn) - used
    for each, size in drawn:
        if unused > 0:
            unused -= size
        elif taken := min(size, keep):
            spans.append((each.start, each.start + taken))
            keep -= taken
    return spans


def held_rows(rounds: Sequence[Round], count: int, keep: int) -> int:
    """How many of the first `count` samples rank 0 needs as rows."""
    if count <= (framed := rounds[-1].start + FRAME_ROWS):
        return count
    return max(framed, kept_spans(rounds, count, counted_rows(rounds, count).used, keep)[-1][1])


def unpooled(weights: Floats, rounds: Sequence[Round], inputs: Inputs, seed: int) -> Floats:
    """A small run of several outputs has stored pooled `weights`. These are the ones that were drawn."""
    if len(weights) >= rounds[-1].start + STANDS_ALONE:
        return weights
    stream, drawn = PointStream(inputs, seed, "auto"), np.zeros(len(weights))
    stream.use(rounds)
    for each, size in drawn_rounds(rounds, len(weights)):
        drawn[each.start : each.start + size] = stream.points(each.start, each.start + size)[1]
    return drawn * (weights > 0)
