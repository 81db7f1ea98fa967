"""Going through a run's several outputs, with few passes over samples that may be on disk."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from pdebench.core.arrays import Floats
from pdebench.core.samples import OutputRows, Rows, Samples
from pdebench.parallel.resources import parallel_map

#: In numbers: what is read at once, the most of one output that is held whole, and what all threads may hold
_SLAB, _WHOLE, _IN_HAND = 2**22, 2**24, 2**25
#: Takes an output's index and rows, which may lack their points
Visitor = Callable[[int, Rows], None]


def visit_outputs(rows: Rows, outputs: range, visitor: Visitor, threads: int = 1) -> Iterator[range]:
    """Neighbouring outputs are read together. Yields those that have been visited, as it goes."""
    count, weights = len(rows), rows.read("weights", 0, len(rows))
    each = count * max(rows.read("gradients", 0, 1, 0).size, 1)
    together = min(_SLAB // each, math.ceil(len(outputs) / threads)) or 1
    threads = min(threads, _IN_HAND // (2 * together * each + _SLAB)) or 1

    def visit(f: Floats, first: int, slab: range) -> None:
        source, offset = rows, 0
        if each <= _WHOLE:
            gradients = rows.read("gradients", 0, count, slice(slab.start, slab.stop))
            own = f[:, slab.start - first : slab.stop - first]
            source, offset = Samples(f[:, :0], own, gradients, weights), slab.start
        for index in slab:
            visitor(index, OutputRows(source, index - offset))

    for block in _parts(outputs, _SLAB // count):
        f = rows.read("f", 0, count, slice(block.start, block.stop))
        for wave in _parts(block, together * threads):
            parallel_map(partial(visit, f, block.start), _parts(wave, together), threads)
            yield wave


def _parts(outputs: range, size: int) -> Sequence[range]:
    size = max(size, 1)
    return [outputs[first : first + size] for first in range(0, len(outputs), size)]
