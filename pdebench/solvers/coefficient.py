"""From x to the coefficient, and from u and p back to the gradient, for LANES samples at once."""

import math
from typing import Any, NamedTuple

from pdebench.core.arrays import Floats
from pdebench.solvers.interface import Expansion, System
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
_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it rounds to a whole number, and biases that as an exponent
_LN2_HIGH, _LN2_LOW = math.log(2), 2.3190468138462996e-17
_TAYLOR = tuple(1 / math.factorial(k) for k in range(14))


class Batch(NamedTuple):
    """Working arrays of LANES samples. Each is shaped (count, LANES)."""

    x: Floats  # terms: the inputs, then their gradients
    slots: Floats  # the rank of the expansion, which is at most its terms
    a: Floats  # points, and a last row of ones; then ∂f/∂(log a)
    states: Floats  # u and p of each node in turn, and of a last node that stays zero
    results: Floats


def new_batch(system: System, terms: int) -> Batch:
    counts = (terms, terms, system.points + 1, 2 * len(system.load) + 2, 4)
    batch = Batch(*map(lane_array, counts))
    batch.a[-1] = 1.0
    batch.states[:-2] = system.boundary.reshape(-1, 1)
    return batch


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


@inlined
def _table_rows(expansion: Expansion, point: int, last: int) -> Any:
    """Where four points start in the table. Those past the group's end repeat its last."""
    row, rank = expansion.row, expansion.table.shape[1]
    return (
        at(row, min(point, last)) * rank,
        at(row, min(point + 1, last)) * rank,
        at(row, min(point + 2, last)) * rank,
        at(row, min(point + 3, last)) * rank,
    )


@inlined
def _add_slot(table: Floats, rows: Any, slot: int, factor: Any, sums: Any) -> Any:
    return (
        fma(splat(at(table, rows[0] + slot)), factor, sums[0]),
        fma(splat(at(table, rows[1] + slot)), factor, sums[1]),
        fma(splat(at(table, rows[2] + slot)), factor, sums[2]),
        fma(splat(at(table, rows[3] + slot)), factor, sums[3]),
    )


@inlined
def _store_points(a: Floats, point: int, last: int, values: Any) -> None:
    store(a, min(point, last), values[0])
    store(a, min(point + 1, last), values[1])
    store(a, min(point + 2, last), values[2])
    store(a, min(point + 3, last), values[3])


@kernel
def set_coefficient(expansion: Expansion, batch: Batch, x: Floats, first: int) -> None:
    """Fill batch.a from the rows of x from `first` on. Spare lanes repeat the last row."""
    terms, rank = x.shape[1], expansion.table.shape[1]
    table, slots, a = expansion.table, batch.slots, batch.a
    for lane in range(LANES):
        for k in range(terms):
            batch.x[k, lane] = x[min(first + lane, len(x) - 1), k]
    mean, extreme = splat(expansion.mean), splat(0.0)
    for group in range(len(expansion.group_table)):
        for slot in range(rank):
            store(slots, slot, splat(0.0))
        for k in range(terms):
            slot, factor = at(expansion.slot, k), splat(at(expansion.group_table, group * terms + k))
            store(slots, slot, fma(factor, load(batch.x, k), load(slots, slot)))
        start, last = at(expansion.group_start, group), at(expansion.group_start, group + 1) - 1
        for point in range(start, last + 1, 8):
            low_rows, high_rows = _table_rows(expansion, point, last), _table_rows(expansion, point + 4, last)
            low = high = (mean, mean, mean, mean)
            for slot in range(rank):
                low = _add_slot(table, low_rows, slot, load(slots, slot), low)
                high = _add_slot(table, high_rows, slot, load(slots, slot), high)
            _store_points(a, point, last, low)
            _store_points(a, point + 4, last, high)
        for point in range(start, last + 1):
            extreme = larger(magnitude(load(a, point)), extreme)
            store(a, point, _exp(load(a, point)))
    store(batch.results, EXTREME_LOG, extreme)


@kernel
def set_sensitivities(system: System, batch: Batch) -> None:
    """Turn batch.a into ∂f/∂(log a). Also sum f anew from u and p, and the size of its terms."""
    states, zero = batch.states, splat(0.0)
    total = scale = zero
    for point in range(len(system.link_start) - 1):
        energy = zero
        for link in range(at(system.link_start, point), at(system.link_start, point + 1)):
            i, j = 2 * at(system.link_nodes, 2 * link), 2 * at(system.link_nodes, 2 * link + 1)
            flow = splat(at(system.link_weight, link)) * (load(states, i) - load(states, j))
            energy = fnma(flow, load(states, i + 1) - load(states, j + 1), energy)
        sensitivity = energy * load(batch.a, point)
        store(batch.a, point, sensitivity)
        total, scale = total + sensitivity, scale + magnitude(sensitivity)
    for node in range(len(system.load)):
        term = splat(at(system.functional, node)) * load(states, 2 * node)
        term = fma(splat(at(system.load, node)), load(states, 2 * node + 1), term)
        total, scale = total + term, scale + magnitude(term)
    store(batch.results, LAGRANGIAN, total)
    store(batch.results, SCALE, scale)


@inlined
def _load_points(a: Floats, point: int, last: int) -> Any:
    zero = splat(0.0)
    return (
        load(a, point) if point <= last else zero,
        load(a, point + 1) if point + 1 <= last else zero,
        load(a, point + 2) if point + 2 <= last else zero,
        load(a, point + 3) if point + 3 <= last else zero,
    )


@inlined
def _add_points(table: Floats, rows: Any, slot: int, values: Any, total: Any) -> Any:
    total = fma(splat(at(table, rows[0] + slot)), values[0], total)
    total = fma(splat(at(table, rows[1] + slot)), values[1], total)
    total = fma(splat(at(table, rows[2] + slot)), values[2], total)
    return fma(splat(at(table, rows[3] + slot)), values[3], total)


@kernel
def project_gradients(expansion: Expansion, batch: Batch, gradients: Floats, first: int) -> None:
    """Apply the transposed expansion to the sensitivities, and write the rows from `first` on."""
    terms, rank = gradients.shape[1], expansion.table.shape[1]
    table, slots = expansion.table, batch.slots
    for k in range(terms):
        store(batch.x, k, splat(0.0))
    for group in range(len(expansion.group_table)):
        for slot in range(rank):
            store(slots, slot, splat(0.0))
        start, last = at(expansion.group_start, group), at(expansion.group_start, group + 1) - 1
        for point in range(start, last + 1, 8):
            low_rows, high_rows = _table_rows(expansion, point, last), _table_rows(expansion, point + 4, last)
            low, high = _load_points(batch.a, point, last), _load_points(batch.a, point + 4, last)
            for slot in range(rank):
                total = _add_points(table, low_rows, slot, low, load(slots, slot))
                store(slots, slot, _add_points(table, high_rows, slot, high, total))
        for k in range(terms):
            factor = splat(at(expansion.group_table, group * terms + k))
            store(batch.x, k, fma(factor, load(slots, at(expansion.slot, k)), load(batch.x, k)))
    for lane in range(min(LANES, len(gradients) - first)):
        for k in range(terms):
            gradients[first + lane, k] = batch.x[k, lane]
