"""A random field at the mesh's points, in the form that costs the solvers least."""

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.resources import require_memory
from pdebench.pde.discretisation import snap
from pdebench.pde.fields import RandomField
from pdebench.solvers.interface import Expansion


def expand(field: RandomField, points: Floats) -> Expansion:
    """`points` (n, d) are sorted with the first axis fastest, so each line of a grid is one group."""
    snapped = snap(points)
    starts = np.flatnonzero(np.append(True, np.diff(snapped[:, 1:], axis=0).any(axis=1)))
    _, first, row = np.unique(snapped[:, 0], return_index=True, return_inverse=True)
    on_grid = 4 * max(len(starts), len(first)) <= len(points)
    if on_grid and (factors := field.factors(points[first, 0], points[starts, 1:])):
        table, group_table, slot = factors
    else:
        what = f"a field of {field.terms:,} terms on this mesh"
        require_memory(10.0 * len(points) * field.terms, what, "use fewer terms or a coarser mesh")
        table, group_table, slot = field.modes(points), np.ones((1, field.terms)), np.arange(field.terms)
        row, starts = np.arange(len(points)), starts[:1]
    return Expansion(
        mean=float(field.mean),
        table=np.ascontiguousarray(table),
        row=row.astype(np.int64),
        slot=slot.astype(np.int64),
        group_table=np.ascontiguousarray(group_table),
        group_start=np.append(starts, len(points)),
    )
