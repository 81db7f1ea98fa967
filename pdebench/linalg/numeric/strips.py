"""Factoring one panel of factors that have no border, a few columns at a time, and watching its pivots.

A pivot may be ruined by one cancellation, or by many small ones before it. So a random vector, the probe,
is solved with each factor while its entries are in registers. The product of the two solutions at an unknown
is about how many times the rounding errors of the whole subtree are magnified in its pivot.
"""

from numba import int64

from pdebench.core.arrays import Floats, Integers
from pdebench.linalg.compiling import inlined
from pdebench.linalg.lanes import (
    at,
    fma,
    fnma,
    keep_rolled,
    larger,
    load,
    magnitude,
    registers,
    splat,
    sqrt,
    store,
)
from pdebench.linalg.numeric.tiles import divide_row, update_strip
from pdebench.linalg.symbolic.plan import BELOW, NODES, OFFSET, Plan

#: The rows of `signs`: the largest |diagonal entry / pivot|, minus the least, and the largest magnification.
#: The last is NaN if a pivot is not finite, or in Cholesky not positive.
SHRINKAGE, MINUS_LEAST_SHRINKAGE, MAGNIFICATION = range(3)


@inlined
def _factor_square(lower: Floats, upper: Floats, start: int, width: int, count: int, symmetric: bool) -> None:
    """Factor the block at the top of a strip. In LU, L gets the unit diagonal."""
    for i in range(count):
        keep_rolled()
        row = start + i * width
        pivot = load(lower, row + i)
        for j in range(i):
            keep_rolled()
            above, left, right = start + j * width, load(lower, row + j), load(upper, row + j)
            for k in range(j):
                keep_rolled()
                left = fnma(load(lower, row + k), load(upper, above + k), left)
                right = fnma(load(upper, row + k), load(lower, above + k), right)
            left, right = left * load(upper, above + j), right * load(lower, above + j)
            store(lower, row + j, left)
            store(upper, row + j, right)
            pivot = fnma(left, right, pivot)
        inverse = splat(1.0) / pivot
        store(lower, row + i, splat(1.0))
        store(upper, row + i, sqrt(pivot) * inverse if symmetric else inverse)


@inlined
def _finish_strip(
    factor: Floats, other: Floats, probe: Floats, nodes: Integers, start: int, width: int, count: int
) -> None:
    """`nodes` are those of the strip's rows."""
    block, row, known = registers(), registers(), registers()
    for i in range(count):
        total = load(probe, at(nodes, i))
        for j in range(i):
            total = fnma(load(factor, start + i * width + j), load(known, j), total)
        store(known, i, total * load(factor, start + i * width + i))
        store(probe, at(nodes, i), load(known, i))
        for j in range(i + 1):
            store(block, i * count + j, load(other, start + i * width + j))
    for i in range(count, len(nodes)):
        keep_rolled()
        divide_row(factor, start + i * width, block, row, count)
        total = load(probe, at(nodes, i))
        for j in range(count):
            total = fnma(load(row, j), load(known, j), total)
        store(probe, at(nodes, i), total)


@inlined
def factor_panel(factors: Floats, probes: Floats, plan: Plan, panel: int, width: int, head: int) -> None:
    offset, listed = int64(at(plan.panels, panel + OFFSET)), int64(at(plan.panels, panel + NODES))
    left, count, last, height = int64(0), head, len(factors) - 1, width + at(plan.panels, panel + BELOW)
    while left < width:
        start, nodes = offset + left * width + left, plan.nodes[listed + left : listed + height]
        for half in range(len(factors) if left else 0):
            update_strip(factors[half], factors[last - half], offset, width, left, left, height)
        _factor_square(factors[0], factors[last], start, width, count, last == 0)
        for half in range(len(factors)):
            factor, other, probe = factors[half], factors[last - half], probes[half]
            if count == 3:
                _finish_strip(factor, other, probe, nodes, start, width, 3)
            elif count == 1:
                _finish_strip(factor, other, probe, nodes, start, width, 1)
            elif count == 2:
                _finish_strip(factor, other, probe, nodes, start, width, 2)
            elif count == 4:
                _finish_strip(factor, other, probe, nodes, start, width, 4)
            else:
                _finish_strip(factor, other, probe, nodes, start, width, 5)
        left, count = left + count, 3


@inlined
def watch_pivots(
    factors: Floats, plan: Plan, panel: int, width: int, roots: Floats, probes: Floats, signs: Floats
) -> None:
    last = len(factors) - 1
    most, least, worst = (
        load(signs, SHRINKAGE),
        load(signs, MINUS_LEAST_SHRINKAGE),
        load(signs, MAGNIFICATION),
    )
    for j in range(width):
        keep_rolled()
        node, pivot = (
            at(plan.nodes, at(plan.panels, panel + NODES) + j),
            at(plan.panels, panel + OFFSET) + j * (width + 1),
        )
        root = load(roots, node)
        shrinkage = magnitude(root * load(factors[0], pivot) * root * load(factors[last], pivot))
        most, least = larger(shrinkage, most), larger(splat(0.0) - shrinkage, least)
        magnification = magnitude(load(probes[0], node) * load(probes[last], node))
        worst = fma(
            magnification, splat(0.0), larger(magnification, worst)
        )  # `larger` alone would drop a NaN
    store(signs, SHRINKAGE, most)
    store(signs, MINUS_LEAST_SHRINKAGE, least)
    store(signs, MAGNIFICATION, worst)
