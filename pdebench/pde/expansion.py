"""A random field at the mesh's points, in the form that costs the solvers least."""

from itertools import pairwise

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.resources import require_memory
from pdebench.core.samples import rows_per_chunk, spans
from pdebench.pde.discretisation import snap
from pdebench.pde.fields import RandomField
from pdebench.solvers.expansion import BLOCK, Arm, Expansion, in_blocks


def expand(field: RandomField, points: Floats) -> Expansion:
    """`points` (n, d) are sorted with the first axis fastest, so those of a grid come line by line."""
    snapped = snap(points)
    line_start = np.flatnonzero(np.r_[True, np.diff(snapped[:, 1:], axis=0).any(axis=1), True])
    if 4 * len(line_start) <= len(points):
        line_block, columns = _columns(snapped[:, 0], line_start)
        if 4 * len(columns) <= len(points) and (
            factors := field.factors(points[columns, 0], points[line_start[:-1], 1:])
        ):
            column_modes, line_factors, column_mode = factors
            column_modes[columns < 0] = 0.0
            arms = _arms(column_modes, line_factors, column_mode)
            return Expansion(float(field.mean), field.terms, *arms, line_start, line_block)
    what = f"a field of {field.terms:,} terms on this mesh"
    require_memory(10.0 * len(points) * field.terms, what, "use fewer terms or a coarser mesh")
    modes = np.empty((-(-len(points) // BLOCK), field.terms, BLOCK))
    for start, stop in spans(len(modes), rows_per_chunk(BLOCK * field.terms)):
        modes[start:stop] = in_blocks(field.modes(points[BLOCK * start : BLOCK * stop]))
    return Expansion.dense(field.mean, len(points), modes)


def _columns(first_axis: Floats, line_start: Integers) -> tuple[Integers, Integers]:
    """Each line's first block of columns, and a point in each column, or -1 in a block's padding.

    Lines whose points have the same first coordinates share their columns.
    """
    first_block: dict[bytes, int] = {}
    line_block, columns = [], list[int]()
    for start, stop in pairwise(line_start):
        line_block.append(first_block.setdefault(first_axis[start:stop].tobytes(), len(columns) // BLOCK))
        if line_block[-1] == len(columns) // BLOCK:
            columns += [*range(start, stop), *[-1] * ((start - stop) % BLOCK)]
    return np.array(line_block), np.array(columns)


def _arms(column_modes: Floats, line_factors: Floats, column_mode: Integers) -> tuple[Arm, Arm]:
    """Term t is column_modes[:, column_mode[t]] times line_factors[:, t]. Cut for the narrowest arms."""
    first_term: dict[bytes, int] = {}
    line_mode = np.array(
        [first_term.setdefault(factor.tobytes(), t) for t, factor in enumerate(line_factors.T)]
    )
    cuts = range(column_mode.max() + 2)
    cut = min(cuts, key=lambda cut: cut + 1.5 * len(set(line_mode[column_mode >= cut])))
    return (
        _arm(np.flatnonzero(column_mode < cut), line_factors, column_modes, column_mode),
        _arm(np.flatnonzero(column_mode >= cut), column_modes[:, column_mode], line_factors, line_mode),
    )


def _arm(terms: Integers, along: Floats, across: Floats, across_mode: Integers) -> Arm:
    terms = terms[np.argsort(across_mode[terms], kind="stable")]
    modes, starts = np.unique(across_mode[terms], return_index=True)
    return Arm(in_blocks(along[:, terms]), terms, np.append(starts, len(terms)), in_blocks(across[:, modes]))
