"""A random field at the mesh's points, in the form that costs the solvers least."""

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.resources import require_memory
from pdebench.pde.discretisation import snap
from pdebench.pde.fields import RandomField
from pdebench.solvers.interface import Arm, Expansion


def expand(field: RandomField, points: Floats) -> Expansion:
    """`points` (n, d) are sorted with the first axis fastest, so those of a grid come line by line."""
    snapped = snap(points)
    starts = np.flatnonzero(np.append(True, np.diff(snapped[:, 1:], axis=0).any(axis=1)))
    _, first, column = np.unique(snapped[:, 0], return_index=True, return_inverse=True)
    on_grid = 4 * max(len(starts), len(first)) <= len(points)
    if on_grid and (factors := field.factors(points[first, 0], points[starts, 1:])):
        arms = _arms(*factors)
        return Expansion(float(field.mean), field.terms, *arms, np.append(starts, len(points)), column)
    what = f"a field of {field.terms:,} terms on this mesh"
    require_memory(10.0 * len(points) * field.terms, what, "use fewer terms or a coarser mesh")
    return Expansion.dense(field.mean, field.modes(points))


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
    return Arm(along.take(terms, axis=1), terms, np.append(starts, len(terms)), across.take(modes, axis=1))
