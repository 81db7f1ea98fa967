"""The sum of a field's modes at its points, and the transpose of that, for LANES samples at once."""

from typing import Any, NamedTuple

from numba import boolean

from pdebench.core.arrays import Floats
from pdebench.linalg.compiling import inlined, kernel
from pdebench.linalg.lanes import (
    LANES,
    at,
    fma,
    keep_rolled,
    lane_array,
    load,
    registers,
    splat,
    store,
)
from pdebench.pde.placed_fields.expansion import BLOCK, Expansion, ProductSum


class SumArrays(NamedTuple):
    """Working arrays for a few parts of LANES samples each, shaped (parts, count, LANES)."""

    x: Floats  # the inputs, in the order of by_line's terms and by_column's; then their gradients
    line_sums: Floats  # (lines, rank)
    column_sums: Floats  # (blocks, rank, BLOCK)
    a: Floats  # the field at points, and room for a last block; then the derivatives by those values
    extreme_log: Floats  # one row, for those who take exp of the field: its largest magnitude


def sum_arrays(
    expansion: Expansion, points: int, parts: int = 1, spare: SumArrays | None = None
) -> SumArrays:
    """With room for the field at `points` points: the `spare` arrays if they fit, or else new ones."""
    sums = (
        BLOCK * len(products.along) * products.across.shape[1]
        for products in (expansion.by_line, expansion.by_column)
    )
    shapes = [(parts, count) for count in (expansion.terms, *sums, points + BLOCK, 1)]
    if spare and shapes == [array.shape[:2] for array in spare]:
        return spare
    return SumArrays(*(lane_array(*shape) for shape in shapes))


@inlined
def _gather(block: Any, table: Floats, first: int, values: Floats, start: int, count: int) -> None:
    """block += the sum over r < count of table's row first + r times values[start + r]."""
    for r in range(count):
        keep_rolled()
        value = load(values, start + r)
        for i in range(BLOCK):
            store(block, i, fma(splat(at(table, BLOCK * (first + r) + i)), value, load(block, i)))


@inlined
def _spread(block: Any, table: Floats, first: int, values: Floats, start: int, count: int) -> None:
    """The transpose of _gather."""
    for r in range(count):
        keep_rolled()
        row = BLOCK * (first + r)
        even, odd = splat(at(table, row)) * load(block, 0), splat(at(table, row + 1)) * load(block, 1)
        for i in range(2, BLOCK, 2):
            even = fma(splat(at(table, row + i)), load(block, i), even)
            odd = fma(splat(at(table, row + i + 1)), load(block, i + 1), odd)
        store(values, start + r, load(values, start + r) + (even + odd))


@inlined
def _add_multiple(target: Any, to: int, factor: Any, source: Any, start: int) -> None:
    for i in range(BLOCK):
        store(target, to + i, fma(factor, load(source, start + i), load(target, to + i)))


@inlined
def _sum_place(number: int, i: int, r: int, rank: int, by_line: bool) -> int:
    """Where sum r of position i in block `number` lies. A line's sums are together, and a block's columns."""
    return BLOCK * number * rank + (i * rank + r if by_line else r * BLOCK + i)


@kernel
def _sum_along(products: ProductSum, x: Floats, sums: Floats, by_line: bool) -> None:
    block, rank = registers(), products.across.shape[1]
    for number in range(len(products.along)):
        for r in range(rank):
            start, stop = at(products.term_start, r), at(products.term_start, r + 1)
            for i in range(BLOCK):
                store(block, i, splat(0.0))
            _gather(block, products.along, number * len(products.term) + start, x, start, stop - start)
            for i in range(BLOCK):
                store(sums, _sum_place(number, i, r, rank, by_line), load(block, i))


@kernel
def _spread_along(products: ProductSum, x: Floats, sums: Floats, by_line: bool) -> None:
    """Add the transpose of _sum_along to x."""
    block, rank = registers(), products.across.shape[1]
    for number in range(len(products.along)):
        for r in range(rank):
            start, stop = at(products.term_start, r), at(products.term_start, r + 1)
            for i in range(BLOCK):
                store(block, i, load(sums, _sum_place(number, i, r, rank, by_line)))
            _spread(block, products.along, number * len(products.term) + start, x, start, stop - start)


@inlined
def _product_sums(expansion: Expansion, arrays: SumArrays, part: int) -> Any:
    """The arguments of _sum_along for each ProductSum."""
    x, split = arrays.x[part], len(expansion.by_line.term)
    return (
        (expansion.by_line, x[:split], arrays.line_sums[part], boolean(True)),
        (expansion.by_column, x[split:], arrays.column_sums[part], boolean(False)),
    )


@inlined
def sum_across(
    expansion: Expansion, arrays: SumArrays, parts: int, segment: int, origin: int, transposed: bool
) -> None:
    """Turn the sums into the field at a segment's points, or if `transposed` add arrays.a into the sums.

    Row 0 of arrays.a is the point `origin`. The last block may reach past the segment. What it writes there
    means nothing, and what it reads there meets only the tables' padding.
    """
    block, by_line, by_column = registers(), expansion.by_line.across, expansion.by_column.across
    line_rank, column_rank = by_line.shape[1], by_column.shape[1]
    line, number = at(expansion.segment_line, segment), at(expansion.segment_block, segment)
    line_modes = (line - line % BLOCK) * column_rank + line % BLOCK
    for point in range(at(expansion.segment_start, segment), at(expansion.segment_start, segment + 1), BLOCK):
        for part in range(parts):
            points = part * arrays.a.shape[1] + point - origin
            for i in range(BLOCK):
                store(block, i, load(arrays.a, points + i) if transposed else splat(expansion.mean))
            start = part * arrays.line_sums.shape[1] + line * line_rank
            if transposed:
                _spread(block, by_line, number * line_rank, arrays.line_sums, start, line_rank)
            else:
                _gather(block, by_line, number * line_rank, arrays.line_sums, start, line_rank)
            start = part * arrays.column_sums.shape[1] + BLOCK * number * column_rank
            for r in range(column_rank):
                keep_rolled()
                mode, row = splat(at(by_column, line_modes + BLOCK * r)), start + BLOCK * r
                if transposed:
                    _add_multiple(arrays.column_sums, row, mode, block, 0)
                else:
                    _add_multiple(block, 0, mode, arrays.column_sums, row)
            if not transposed:
                for i in range(BLOCK):
                    store(arrays.a, points + i, load(block, i))
        number += 1


@inlined
def _term(expansion: Expansion, row: int) -> int:
    split = len(expansion.by_line.term)
    return at(expansion.by_line.term, row) if row < split else at(expansion.by_column.term, row - split)


@inlined
def _parts_used(arrays: SumArrays, samples: int) -> int:
    return min(len(arrays.a), (samples + LANES - 1) // LANES)


@inlined
def start_sums(expansion: Expansion, arrays: SumArrays, x: Floats) -> int:
    """Prepare for `sum_across` from the first rows of x, and count the parts. Spare lanes repeat the last."""
    parts = _parts_used(arrays, len(x))
    for part in range(parts):
        for row in range(expansion.terms):
            for lane in range(LANES):
                arrays.x[part, row, lane] = x[min(part * LANES + lane, len(x) - 1), _term(expansion, row)]
        for products in _product_sums(expansion, arrays, part):
            _sum_along(*products)
    return parts


@inlined
def start_gradients(arrays: SumArrays, samples: int) -> int:
    """Prepare for the transposed `sum_across`, and count the parts."""
    parts = _parts_used(arrays, samples)
    for sums in (arrays.x, arrays.line_sums, arrays.column_sums):
        for row in range(parts * sums.shape[1]):
            store(sums, row, splat(0.0))
    return parts


@inlined
def finish_gradients(expansion: Expansion, arrays: SumArrays, parts: int, gradients: Floats) -> None:
    """The transpose of `start_sums`, which writes the first rows of `gradients`."""
    for part in range(parts):
        for products in _product_sums(expansion, arrays, part):
            _spread_along(*products)
        for row in range(expansion.terms):
            for lane in range(min(LANES, len(gradients) - part * LANES)):
                gradients[part * LANES + lane, _term(expansion, row)] = arrays.x[part, row, lane]
