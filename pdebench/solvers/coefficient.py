"""From x to the coefficient, and from u and p back to the gradient, for LANES samples at once."""

import math
from typing import Any, NamedTuple

from pdebench.core.arrays import Floats, Integers
from pdebench.solvers.interface import Arm, Expansion, System
from pdebench.solvers.lanes import (
    LANES,
    at,
    fma,
    fnma,
    inlined,
    kernel,
    lane_array,
    larger,
    load,
    magnitude,
    scale_by_power_of_two,
    splat,
    store,
)

#: Rows of Batch.results
VALUE, EXTREME_LOG, LAGRANGIAN, SCALE = range(4)
#: All the parts of a batch use the modes at this many points while those are in the cache.
_STRETCH = 128
_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it rounds to a whole number, and biases that as an exponent
_LN2_HIGH, _LN2_LOW = math.log(2), 2.3190468138462996e-17
_TAYLOR = tuple(1 / math.factorial(k) for k in range(14))


class Batch(NamedTuple):
    """Working arrays for a few parts of LANES samples each, shaped (parts, count, LANES)."""

    x: Floats  # terms: the inputs, then their gradients
    line_sums: Floats  # the sums of each arm of the expansion
    column_sums: Floats
    a: Floats  # points, and a last row of ones; then ∂f/∂(log a)
    results: Floats
    #: (count, LANES) for one part at a time: u and p of each node, and of a last that stays zero
    states: Floats


def _field_counts(expansion: Expansion) -> tuple[int, ...]:
    arms = (expansion.by_line, expansion.by_column)
    return expansion.terms, *(len(arm.along) * arm.across.shape[1] for arm in arms)


def batch_for(system: System, expansion: Expansion, parts: int = 1, spare: Batch | None = None) -> Batch:
    """The `spare` batch if it has the right shapes, or else a new one."""
    shapes = [(parts, count) for count in (*_field_counts(expansion), system.points + 1, 4)]
    if spare and shapes == [array.shape[:2] for array in spare[:-1]]:
        return spare
    arrays = [lane_array(*shape) for shape in (*shapes, (2 * len(system.load) + 2,))]
    batch = Batch(*arrays)
    batch.a[:, -1] = 1.0
    batch.states[:-2] = system.boundary.reshape(-1, 1)
    return batch


@inlined
def parts_used(batch: Batch, samples: int) -> int:
    return min(len(batch.a), (samples + LANES - 1) // LANES)


@inlined
def _exp(x: Any) -> Any:
    """LLVM would call the C library once for each lane."""
    biased = fma(x, splat(1 / _LN2_HIGH), splat(_ROUNDER))
    k = biased - splat(_ROUNDER)
    r = fnma(k, splat(_LN2_LOW), fnma(k, splat(_LN2_HIGH), x))
    square = r * r
    even, odd = splat(_TAYLOR[12]), splat(_TAYLOR[13])
    for power in range(10, 0, -2):
        even, odd = fma(even, square, splat(_TAYLOR[power])), fma(odd, square, splat(_TAYLOR[power + 1]))
    return scale_by_power_of_two(fma(fma(odd, r, even), square, r) + splat(1.0), biased)


@kernel
def _sum_along(arm: Arm, x: Floats, sums: Floats) -> None:
    rank = arm.across.shape[1]
    for position in range(len(arm.along)):
        for r in range(rank):
            total = splat(0.0)
            for t in range(at(arm.term_start, r), at(arm.term_start, r + 1)):
                total = fma(
                    splat(at(arm.along, position * len(arm.term) + t)), load(x, at(arm.term, t)), total
                )
            store(sums, position * rank + r, total)


@kernel
def _spread_along(arm: Arm, sums: Floats, x: Floats) -> None:
    """The transpose of _sum_along."""
    rank = arm.across.shape[1]
    for r in range(rank):
        for t in range(at(arm.term_start, r), at(arm.term_start, r + 1)):
            store(x, at(arm.term, t), splat(0.0))
    for position in range(len(arm.along)):
        for r in range(rank):
            total = load(sums, position * rank + r)
            for t in range(at(arm.term_start, r), at(arm.term_start, r + 1)):
                weight, term = splat(at(arm.along, position * len(arm.term) + t)), at(arm.term, t)
                store(x, term, fma(weight, total, load(x, term)))


@inlined
def _four_points(point: int, last: int) -> Any:
    """Those past the end of the line repeat its last."""
    return min(point, last), min(point + 1, last), min(point + 2, last), min(point + 3, last)


@inlined
def _origins(column: Integers, points: Any, rank: int) -> Any:
    """Where the points' columns start in an array with `rank` entries for each."""
    return (
        at(column, points[0]) * rank,
        at(column, points[1]) * rank,
        at(column, points[2]) * rank,
        at(column, points[3]) * rank,
    )


@inlined
def _numbers(table: Floats, origins: Any, r: int) -> Any:
    return (
        splat(at(table, origins[0] + r)),
        splat(at(table, origins[1] + r)),
        splat(at(table, origins[2] + r)),
        splat(at(table, origins[3] + r)),
    )


@inlined
def _load_four(array: Floats, rows: Any, r: int) -> Any:
    return (
        load(array, rows[0] + r),
        load(array, rows[1] + r),
        load(array, rows[2] + r),
        load(array, rows[3] + r),
    )


@inlined
def _fma_four(x: Any, y: Any, z: Any) -> Any:
    return fma(x[0], y, z[0]), fma(x[1], y, z[1]), fma(x[2], y, z[2]), fma(x[3], y, z[3])


@inlined
def _expand_stretch(expansion: Expansion, batch: Batch, part: int, line: int, start: int, last: int) -> None:
    by_line, by_column, a, results = (
        expansion.by_line,
        expansion.by_column,
        batch.a[part],
        batch.results[part],
    )
    line_rank, column_rank = by_line.across.shape[1], by_column.across.shape[1]
    line_sums, column_sums, mean = batch.line_sums[part], batch.column_sums[part], splat(expansion.mean)
    for point in range(start, last + 1, 4):
        points, logs = _four_points(point, last), (mean, mean, mean, mean)
        origins = _origins(expansion.column, points, line_rank)
        for r in range(line_rank):
            logs = _fma_four(
                _numbers(by_line.across, origins, r), load(line_sums, line * line_rank + r), logs
            )
        origins = _origins(expansion.column, points, column_rank)
        for r in range(column_rank):
            mode = splat(at(by_column.across, line * column_rank + r))
            logs = _fma_four(_load_four(column_sums, origins, r), mode, logs)
        store(a, points[0], logs[0])
        store(a, points[1], logs[1])
        store(a, points[2], logs[2])
        store(a, points[3], logs[3])
    extreme = load(results, EXTREME_LOG)
    for point in range(start, last + 1):
        extreme = larger(magnitude(load(a, point)), extreme)
        store(a, point, _exp(load(a, point)))
    store(results, EXTREME_LOG, extreme)


@kernel
def set_coefficient(expansion: Expansion, batch: Batch, x: Floats) -> None:
    """Fill batch.a from the first rows of x. Spare lanes repeat the last row."""
    parts = parts_used(batch, len(x))
    for part in range(parts):
        for lane in range(LANES):
            for k in range(expansion.terms):
                batch.x[part, k, lane] = x[min(part * LANES + lane, len(x) - 1), k]
        _sum_along(expansion.by_line, batch.x[part], batch.line_sums[part])
        _sum_along(expansion.by_column, batch.x[part], batch.column_sums[part])
        store(batch.results[part], EXTREME_LOG, splat(0.0))
    for line in range(len(expansion.by_line.along)):
        stop = expansion.line_start[line + 1]
        for start in range(expansion.line_start[line], stop, _STRETCH):
            for part in range(parts):
                _expand_stretch(expansion, batch, part, line, start, min(start + _STRETCH, stop) - 1)


@kernel
def set_sensitivities(system: System, batch: Batch, part: int) -> None:
    """Turn batch.a[part] into ∂f/∂(log a). Also sum f anew from u and p, and the size of its terms."""
    coefficient, states, zero = batch.a[part], batch.states, splat(0.0)
    total = scale = zero
    for point in range(len(system.link_start) - 1):
        a, sensitivity = load(coefficient, point), zero
        for link in range(at(system.link_start, point), at(system.link_start, point + 1)):
            i, j = 2 * at(system.link_nodes, 2 * link), 2 * at(system.link_nodes, 2 * link + 1)
            # u and p grow as a shrinks, so a comes between them, or their product could overflow.
            flow = splat(at(system.link_weight, link)) * a * (load(states, i) - load(states, j))
            sensitivity = fnma(flow, load(states, i + 1) - load(states, j + 1), sensitivity)
        store(coefficient, point, sensitivity)
        total, scale = total + sensitivity, scale + magnitude(sensitivity)
    for node in range(len(system.load)):
        term = splat(at(system.functional, node)) * load(states, 2 * node)
        term = fma(splat(at(system.load, node)), load(states, 2 * node + 1), term)
        total, scale = total + term, scale + magnitude(term)
    store(batch.results[part], LAGRANGIAN, total)
    store(batch.results[part], SCALE, scale)


@inlined
def _add_product(array: Floats, row: int, x: Any, y: Any) -> None:
    store(array, row, fma(x, y, load(array, row)))


@inlined
def _project_stretch(expansion: Expansion, batch: Batch, part: int, line: int, start: int, last: int) -> None:
    by_line, by_column, zero = expansion.by_line, expansion.by_column, splat(0.0)
    line_rank, column_rank = by_line.across.shape[1], by_column.across.shape[1]
    line_sums, column_sums, sensitivities = batch.line_sums[part], batch.column_sums[part], batch.a[part]
    for point in range(start, last + 1, 4):
        points = _four_points(point, last)
        s0, s1, s2, s3 = _load_four(sensitivities, points, 0)
        if point + 3 > last:
            s1, s2, s3 = s1 if point + 1 <= last else zero, s2 if point + 2 <= last else zero, zero
        origins = _origins(expansion.column, points, line_rank)
        for r in range(line_rank):
            modes, row = _numbers(by_line.across, origins, r), line * line_rank + r
            total = fma(modes[3], s3, fma(modes[2], s2, fma(modes[1], s1, modes[0] * s0)))
            store(line_sums, row, load(line_sums, row) + total)
        origins = _origins(expansion.column, points, column_rank)
        for r in range(column_rank):
            mode = splat(at(by_column.across, line * column_rank + r))
            _add_product(column_sums, origins[0] + r, mode, s0)
            _add_product(column_sums, origins[1] + r, mode, s1)
            _add_product(column_sums, origins[2] + r, mode, s2)
            _add_product(column_sums, origins[3] + r, mode, s3)


@kernel
def project_gradients(expansion: Expansion, batch: Batch, gradients: Floats) -> None:
    """Apply the transposed expansion to the sensitivities, and write the first rows of `gradients`."""
    parts = parts_used(batch, len(gradients))
    for sums in (batch.line_sums, batch.column_sums):
        for row in range(parts * sums.shape[1]):
            store(sums, row, splat(0.0))
    for line in range(len(expansion.by_line.along)):
        stop = expansion.line_start[line + 1]
        for start in range(expansion.line_start[line], stop, _STRETCH):
            for part in range(parts):
                _project_stretch(expansion, batch, part, line, start, min(start + _STRETCH, stop) - 1)
    for part in range(parts):
        _spread_along(expansion.by_line, batch.line_sums[part], batch.x[part])
        _spread_along(expansion.by_column, batch.column_sums[part], batch.x[part])
        for lane in range(min(LANES, len(gradients) - part * LANES)):
            for k in range(expansion.terms):
                gradients[part * LANES + lane, k] = batch.x[part, k, lane]
