"""Kernels that read the matrices themselves, row by row."""

from typing import NamedTuple

from pdebench.core.arrays import NEAR_UNDERFLOW, Floats, Integers
from pdebench.linalg.compiling import kernel
from pdebench.linalg.lanes import at, fma, keep_rolled, larger, load, magnitude, splat, sqrt, store


class RowSlots(NamedTuple):
    """Where each row's entries lie among the values. A fixed row has none."""

    start: Integers  # (dofs + 1,)
    columns: Integers  # (slots,) ascending in each row, which has its diagonal entry
    mirror: Integers  # (slots,) the slot of each entry's mirror image
    diagonal: Integers  # (dofs,) that of each diagonal entry
    is_constraint: Integers  # (dofs,)


@kernel
def find_roots(slots: RowSlots, values: Floats, roots: Floats) -> None:
    """√|A_ii|. A constraint adds what its diagonal would gain from each neighbour by itself."""
    for i in range(len(roots)):
        if at(slots.start, i + 1) == at(slots.start, i):
            continue
        size = magnitude(load(values, at(slots.diagonal, i)))
        for slot in range(at(slots.start, i), at(slots.start, i + 1) * at(slots.is_constraint, i)):
            keep_rolled()
            j = at(slots.columns, slot)
            if not at(slots.is_constraint, j):
                ratio = load(values, slot) / load(values, at(slots.diagonal, j))
                size = size + magnitude(ratio * load(values, at(slots.mirror, slot)))
        store(roots, i, sqrt(size))


@kernel
def copy_free(slots: RowSlots, b: Floats, x: Floats) -> None:
    """Both are (sides, dofs, LANES). The fixed dofs get 0."""
    dofs = b.shape[1]
    for side in range(len(b)):
        for i in range(dofs):
            keep_rolled()
            free = at(slots.start, i + 1) > at(slots.start, i)
            store(x, side * dofs + i, load(b, side * dofs + i) if free else splat(0.0))


@kernel
def find_asymmetry(slots: RowSlots, values: Floats, roots: Floats, asymmetry: Floats) -> None:
    """The largest |A_ij - A_ji| / √|A_ii A_jj|, or NaN."""
    worst = lost = splat(0.0)
    for i in range(len(roots)):
        for slot in range(at(slots.start, i), min(at(slots.diagonal, i), at(slots.start, i + 1))):
            keep_rolled()
            gap = magnitude(load(values, slot) - load(values, at(slots.mirror, slot)))
            gap = gap / (load(roots, i) * load(roots, at(slots.columns, slot)))
            worst, lost = larger(gap, worst), lost + gap
    store(asymmetry, 0, fma(lost, splat(0.0), worst))


@kernel
def find_residuals(
    slots: RowSlots,
    transposed: bool,
    values: Floats,
    b: Floats,
    x: Floats,
    units: Floats,
    errors: Floats,
    kept: Floats,
) -> None:
    """Compare each row's residual b - A x with its size |b| + |A||x|.

    `errors` is (2, sides, LANES). It gets the largest ratio in any row, and then the largest residual over
    the largest size, both in the rows' `units`. Either is NaN if a number is not finite.
    Unless `kept` is empty, it is (2, dofs, LANES), and gets the last side's residuals and sizes.
    """
    dofs = b.shape[1]
    for side in range(len(b)):
        worst = lost = largest_residual = splat(0.0)
        largest_size = splat(NEAR_UNDERFLOW)
        for i in range(dofs):
            first, stop = at(slots.start, i), at(slots.start, i + 1)
            residual = load(b, side * dofs + i) if stop > first else splat(0.0)
            size = magnitude(residual)
            for slot in range(first, stop):
                keep_rolled()
                entry = load(values, at(slots.mirror, slot) if transposed else slot)
                term = entry * load(x, side * dofs + at(slots.columns, slot))
                residual, size = residual - term, size + magnitude(term)
            if len(kept):
                store(kept, i, residual)
                store(kept, dofs + i, size)
            error, scale = magnitude(residual) / (size + splat(NEAR_UNDERFLOW)), splat(1.0) / load(units, i)
            worst, lost = larger(error, worst), lost + error
            largest_residual = larger(magnitude(residual) * scale, largest_residual)
            largest_size = larger(size * scale, largest_size)
        store(errors, side, fma(lost, splat(0.0), worst))
        store(errors, len(b) + side, fma(lost + largest_size, splat(0.0), largest_residual / largest_size))
