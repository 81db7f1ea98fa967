"""Kernels that read the matrices themselves, row by row."""

from typing import NamedTuple

from pdebench.core.arrays import Floats, Integers
from pdebench.linalg.compiling import kernel
from pdebench.linalg.lanes import at, fma, keep_rolled, larger, load, magnitude, splat, store

#: Sums below this have lost digits to underflow, so no residual beside them is held against a solution.
_UNDERFLOW = 1e-290


class RowSlots(NamedTuple):
    """Where each row's entries lie among the values. A fixed row has none."""

    start: Integers  # (dofs + 1,)
    columns: Integers  # (slots,) ascending in each row, which has its diagonal entry
    mirror: Integers  # (slots,) the slot of each entry's mirror image
    diagonal: Integers  # (dofs,) that of each diagonal entry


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
    slots: RowSlots, values: Floats, b: Floats, x: Floats, transposed: bool, errors: Floats, kept: Floats
) -> None:
    """`errors` (sides, LANES) gets the largest |b - A x| / (|b| + |A||x|) of any row, or NaN.

    Unless `kept` is empty, it is (2, dofs, LANES), and gets the last side's b - A x and |b| + |A||x|.
    """
    dofs = b.shape[1]
    for side in range(len(b)):
        worst = lost = splat(0.0)
        for i in range(dofs):
            first, stop = at(slots.start, i), at(slots.start, i + 1)
            residual = load(b, side * dofs + i) if stop > first else splat(0.0)
            size = magnitude(residual)
            for slot in range(first, stop):
                keep_rolled()
                entry = load(values, at(slots.mirror, slot) if transposed else slot)
                term = entry * load(x, side * dofs + at(slots.columns, slot))
                residual, size = residual - term, size + magnitude(term)
            error = magnitude(residual) / (size + splat(_UNDERFLOW))
            worst, lost = larger(error, worst), lost + error
            if len(kept):
                store(kept, i, residual)
                store(kept, dofs + i, size)
        store(errors, side, fma(lost, splat(0.0), worst))
