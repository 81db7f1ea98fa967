"""From x to the coefficient, and from its sensitivities back to the gradient, for LANES samples at once."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import boolean

from pdebench.core.arrays import Floats
from pdebench.core.samples import spans
from pdebench.solvers.compiling import inlined, kernel
from pdebench.solvers.expansion import BLOCK, Arm, Expansion
from pdebench.solvers.lanes import (
    LANES,
    at,
    fma,
    fnma,
    keep_rolled,
    lane_array,
    larger,
    load,
    magnitude,
    registers,
    scale_by_power_of_two,
    splat,
    store,
)

_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it rounds to a whole number, and biases that as an exponent
_LN2_HIGH, _LN2_LOW = math.log(2), 2.3190468138462996e-17
_TAYLOR = np.array([1 / math.factorial(k) for k in range(14)])


class Batch(NamedTuple):
    """Working arrays for a few parts of LANES samples each, shaped (parts, count, LANES)."""

    x: Floats  # the inputs, in the order of the arms' terms; then their gradients
    line_sums: Floats  # (lines, rank)
    column_sums: Floats  # (blocks, rank, BLOCK)
    a: Floats  # the points, a row of ones, and room for a last block; then ∂f/∂(log a)
    extreme_log: Floats  # one row: the largest |log a|


def shared_parts(expansion: Expansion) -> int:
    """A table of modes that outgrows the cache is read once for 32 samples."""
    return 32 // LANES if expansion.by_line.across.nbytes > 2**21 else 1


def batch_for(expansion: Expansion, parts: int = 1, spare: Batch | None = None) -> Batch:
    """The `spare` batch if it has the right shapes, or else a new one."""
    sums = (BLOCK * len(arm.along) * arm.across.shape[1] for arm in (expansion.by_line, expansion.by_column))
    shapes = [(parts, count) for count in (expansion.terms, *sums, expansion.run_start[-1] + BLOCK, 1)]
    if spare and shapes == [array.shape[:2] for array in spare]:
        return spare
    return Batch(*(lane_array(*shape) for shape in shapes))


@inlined
def _exp(a: Floats, start: int, extreme: Any) -> Any:
    """Exponentiate four rows in step, which hides each step's wait. Returns the largest |log a| so far.

    LLVM would call the C library once for each lane.
    """
    biased, rest, series = registers(), registers(), registers()
    for i in range(4):
        log = load(a, start + i)
        extreme = larger(magnitude(log), extreme)
        store(biased, i, fma(log, splat(1 / _LN2_HIGH), splat(_ROUNDER)))
        power = load(biased, i) - splat(_ROUNDER)
        store(rest, i, fnma(power, splat(_LN2_LOW), fnma(power, splat(_LN2_HIGH), log)))
        store(series, i, splat(at(_TAYLOR, 13)))
    for step in range(13):
        for i in range(4):
            store(series, i, fma(load(series, i), load(rest, i), splat(at(_TAYLOR, 12 - step))))
    for i in range(4):
        store(a, start + i, scale_by_power_of_two(load(series, i), load(biased, i)))
    return extreme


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
def _sum_along(arm: Arm, x: Floats, sums: Floats, by_line: bool) -> None:
    block, rank = registers(), arm.across.shape[1]
    for number in range(len(arm.along)):
        for r in range(rank):
            start, stop = at(arm.term_start, r), at(arm.term_start, r + 1)
            for i in range(BLOCK):
                store(block, i, splat(0.0))
            _gather(block, arm.along, number * len(arm.term) + start, x, start, stop - start)
            for i in range(BLOCK):
                store(sums, _sum_place(number, i, r, rank, by_line), load(block, i))


@kernel
def _spread_along(arm: Arm, x: Floats, sums: Floats, by_line: bool) -> None:
    """Add the transpose of _sum_along to x."""
    block, rank = registers(), arm.across.shape[1]
    for number in range(len(arm.along)):
        for r in range(rank):
            start, stop = at(arm.term_start, r), at(arm.term_start, r + 1)
            for i in range(BLOCK):
                store(block, i, load(sums, _sum_place(number, i, r, rank, by_line)))
            _spread(block, arm.along, number * len(arm.term) + start, x, start, stop - start)


@inlined
def _arms(expansion: Expansion, batch: Batch, part: int) -> Any:
    """The arguments of _sum_along for each arm."""
    x, split = batch.x[part], len(expansion.by_line.term)
    return (
        (expansion.by_line, x[:split], batch.line_sums[part], boolean(True)),
        (expansion.by_column, x[split:], batch.column_sums[part], boolean(False)),
    )


@inlined
def _across(expansion: Expansion, batch: Batch, parts: int, run: int, transposed: bool) -> None:
    """Turn the arms' sums into log a at a run's points, or if `transposed` add batch.a into those sums.

    The last block may reach into the next run. What it writes there is overwritten later, and what it
    reads there meets only the tables' padding.
    """
    block, by_line, by_column = registers(), expansion.by_line.across, expansion.by_column.across
    line_rank, column_rank = by_line.shape[1], by_column.shape[1]
    line, number = at(expansion.run_line, run), at(expansion.run_block, run)
    line_modes = (line - line % BLOCK) * column_rank + line % BLOCK
    for point in range(at(expansion.run_start, run), at(expansion.run_start, run + 1), BLOCK):
        for part in range(parts):
            points = part * batch.a.shape[1] + point
            for i in range(BLOCK):
                store(block, i, load(batch.a, points + i) if transposed else splat(expansion.mean))
            start = part * batch.line_sums.shape[1] + line * line_rank
            if transposed:
                _spread(block, by_line, number * line_rank, batch.line_sums, start, line_rank)
            else:
                _gather(block, by_line, number * line_rank, batch.line_sums, start, line_rank)
            start = part * batch.column_sums.shape[1] + BLOCK * number * column_rank
            for r in range(column_rank):
                keep_rolled()
                mode, row = splat(at(by_column, line_modes + BLOCK * r)), start + BLOCK * r
                if transposed:
                    _add_multiple(batch.column_sums, row, mode, block, 0)
                else:
                    _add_multiple(block, 0, mode, batch.column_sums, row)
            if not transposed:
                for i in range(BLOCK):
                    store(batch.a, points + i, load(block, i))
        number += 1


@inlined
def _term(expansion: Expansion, row: int) -> int:
    split = len(expansion.by_line.term)
    return at(expansion.by_line.term, row) if row < split else at(expansion.by_column.term, row - split)


@inlined
def _parts_used(batch: Batch, samples: int) -> int:
    return min(len(batch.a), (samples + LANES - 1) // LANES)


@kernel
def set_coefficient(expansion: Expansion, batch: Batch, x: Floats) -> None:
    """Fill batch.a from the first rows of x. Spare lanes repeat the last row."""
    parts = _parts_used(batch, len(x))
    for part in range(parts):
        for row in range(expansion.terms):
            for lane in range(LANES):
                batch.x[part, row, lane] = x[min(part * LANES + lane, len(x) - 1), _term(expansion, row)]
        for arm in _arms(expansion, batch, part):
            _sum_along(*arm)
        store(batch.extreme_log, part, splat(0.0))
    for run in range(len(expansion.run_line)):
        _across(expansion, batch, parts, run, False)
        for part in range(parts):
            extreme = load(batch.extreme_log, part)
            for point in range(at(expansion.run_start, run), at(expansion.run_start, run + 1), 4):
                extreme = _exp(batch.a[part], point, extreme)
            store(batch.extreme_log, part, extreme)
    for part in range(parts):
        store(batch.a[part], expansion.run_start[-1], splat(1.0))


def log_coefficient(expansion: Expansion, x: Floats) -> Floats:
    """(n, terms) -> (n, points)"""
    batch, points = batch_for(expansion, shared_parts(expansion)), expansion.run_start[-1]
    logs = np.empty((len(x), points))
    for start, stop in spans(len(x), LANES * len(batch.a)):
        set_coefficient(expansion, batch, x[start:])
        np.log(batch.a[:, :points].mT.reshape(-1, points)[: stop - start], out=logs[start:stop])
    return logs


@kernel
def project_gradients(expansion: Expansion, batch: Batch, gradients: Floats) -> None:
    """Apply the transposed expansion to the sensitivities, and write the first rows of `gradients`."""
    parts = _parts_used(batch, len(gradients))
    for sums in (batch.x, batch.line_sums, batch.column_sums):
        for row in range(parts * sums.shape[1]):
            store(sums, row, splat(0.0))
    for run in range(len(expansion.run_line)):
        _across(expansion, batch, parts, run, True)
    for part in range(parts):
        for arm in _arms(expansion, batch, part):
            _spread_along(*arm)
        for row in range(expansion.terms):
            for lane in range(min(LANES, len(gradients) - part * LANES)):
                gradients[part * LANES + lane, _term(expansion, row)] = batch.x[part, row, lane]
