"""A random field at the mesh's points, in the form that costs the solvers least."""

from itertools import pairwise

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.samples import rows_per_chunk, spans
from pdebench.fields.field import KarhunenLoeveField
from pdebench.parallel.resources import require_memory
from pdebench.pde.placed_fields.expansion import BLOCK, Expansion, ProductSum, in_blocks

#: Lines are cut into segments of about this many points. Most are then alike, even if the ends are ragged.
_SEGMENT = 8 * BLOCK


def line_order(points: Floats) -> Integers:
    """Sorts (n, d) points with the first axis fastest, so that those of a grid come line by line."""
    return np.lexsort(_snap(points).T)


def _snap(points: Floats) -> Floats:
    """Coordinates that are equal if they differ only by rounding."""
    lower = np.array([axis.min() for axis in points.T])
    extent = np.array([axis.max() for axis in points.T]) - lower
    return np.rint((points - lower) / np.maximum(extent, 1e-300) * 2.0**42)


def expand(field: KarhunenLoeveField, points: Floats) -> Expansion:
    """`points` (n, d) are in their `line_order`."""
    return _on_grid(field, points) or _dense(field, points)


def _on_grid(field: KarhunenLoeveField, points: Floats) -> Expansion | None:
    snapped = _snap(points)
    line = np.append(0, np.diff(snapped[:, 1:], axis=0).any(axis=1).cumsum())
    place = np.unique(snapped[:, 0], return_inverse=True)[1]
    if 4 * max(line[-1], place.max()) >= len(points):
        return None
    places_per_point = round((place.max() + 1) / np.bincount(line).max())
    stretch = place // (_SEGMENT * places_per_point)
    segment_start = np.flatnonzero(np.r_[True, (np.diff(line) > 0) | (np.diff(stretch) > 0), True])
    segment_block, columns = _columns(place, segment_start)
    if 4 * len(columns) > len(points):
        return None
    factors = field.factors(points[columns, 0], points[np.diff(line, prepend=-1) > 0, 1:])
    if factors is None:
        return None
    column_modes, line_factors, column_mode = factors
    column_modes[columns < 0] = 0.0
    halves = _product_sums(column_modes, line_factors, column_mode)
    return Expansion(
        float(field.mean), field.terms, *halves, segment_start, line[segment_start[:-1]], segment_block
    )


def _dense(field: KarhunenLoeveField, points: Floats) -> Expansion:
    what = f"a field of {field.terms:,} terms on this mesh"
    require_memory(10.0 * len(points) * field.terms, what, "use fewer terms or a coarser mesh")
    modes = np.empty((-(-len(points) // BLOCK), field.terms, BLOCK))
    for start, stop in spans(len(modes), rows_per_chunk(BLOCK * field.terms)):
        modes[start:stop] = in_blocks(field.modes(points[BLOCK * start : BLOCK * stop]))
    return Expansion.dense(field.mean, len(points), modes)


def _columns(place: Integers, segment_start: Integers) -> tuple[Integers, Integers]:
    """Each segment's first block of columns, and a point in each column, or -1 in a block's padding.

    Segments whose points have the same places along the first axis share their columns.
    """
    first_block: dict[bytes, int] = {}
    segment_block, columns = [], list[int]()
    for start, stop in pairwise(segment_start):
        segment_block.append(first_block.setdefault(place[start:stop].tobytes(), len(columns) // BLOCK))
        if segment_block[-1] == len(columns) // BLOCK:
            columns += [*range(start, stop), *[-1] * ((start - stop) % BLOCK)]
    return np.array(segment_block), np.array(columns)


def _product_sums(
    column_modes: Floats, line_factors: Floats, column_mode: Integers
) -> tuple[ProductSum, ProductSum]:
    """Term t is column_modes[:, column_mode[t]] times line_factors[:, t]. Cut for the least ranks."""
    first_term: dict[bytes, int] = {}
    line_mode = np.array(
        [first_term.setdefault(factor.tobytes(), t) for t, factor in enumerate(line_factors.T)]
    )
    cuts = range(column_mode.max() + 2)
    cut = min(cuts, key=lambda cut: cut + 1.5 * len(set(line_mode[column_mode >= cut])))
    return (
        _product_sum(np.flatnonzero(column_mode < cut), line_factors, column_modes, column_mode),
        _product_sum(
            np.flatnonzero(column_mode >= cut), column_modes[:, column_mode], line_factors, line_mode
        ),
    )


def _product_sum(terms: Integers, along: Floats, across: Floats, across_mode: Integers) -> ProductSum:
    terms = terms[np.argsort(across_mode[terms], kind="stable")]
    modes, starts = np.unique(across_mode[terms], return_index=True)
    return ProductSum(
        in_blocks(along[:, terms]), terms, np.append(starts, len(terms)), in_blocks(across[:, modes])
    )
