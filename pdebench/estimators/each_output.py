"""Going through a run's several outputs, with few passes over samples that may be on disk."""

from collections.abc import Iterator

from pdebench.core.samples import OutputRows, Rows, Samples, spans

#: How many numbers of the gradients are read at once, and the most of one output that are held whole
_SLAB, _WHOLE = 2**23, 2**24


def output_rows(rows: Rows, first: int, stop: int) -> list[Rows]:
    """The rows of each of these outputs, without their points if they are read now."""
    count, selected = len(rows), slice(first, stop)
    if count * rows.read("gradients", 0, 1, first).size > _WHOLE:
        return [OutputRows(rows, index) for index in range(first, stop)]
    f, gradients, weights = (rows.read(name, 0, count, selected) for name in ("f", "gradients", "weights"))
    slab = Samples(f[:, :0], f, gradients, weights)
    return [OutputRows(slab, index) for index in range(stop - first)]


def slabs(rows: Rows) -> Iterator[tuple[int, int]]:
    """The spans of outputs to read together."""
    each = len(rows) * max(rows.read("gradients", 0, 1, 0).size, 1)
    return spans(rows.read("f", 0, 1).shape[1], max(_SLAB // each, 1))
