"""Which cell holds each of many points."""

from typing import Any

import dolfinx
import numpy as np
from mpi4py import MPI
from numpy.typing import ArrayLike

from pdebench.core.arrays import Floats, Integers, real_array
from pdebench.core.errors import InputError
from pdebench.mesh.cell_maps import bulge, reference_points

#: A point is in a cell if it lies outside by less than this share of the cell's height.
_SLACK = 1e-9
#: A curved boundary follows the true one so closely that a point on that is meant to be on it.
_CURVED_SLACK = 1e-3


def locate_points(mesh: Any, points: ArrayLike, what: str) -> tuple[Integers, Integers, Floats]:
    """Collective: the rows of (k, d) `points` that this rank has, their cells, and their reference points.

    Each point goes to one owned cell of one rank: that in which it lies deepest. `what` starts each error.
    """
    places = _checked(points, mesh.topology.dim, what)
    # Far from the origin, rounding alone moves a point across a facet.
    rounding = 4 * np.spacing(np.abs(mesh.geometry.x).max())
    reach = bulge(mesh)
    slack = _CURVED_SLACK if reach else _SLACK
    which, cells = _candidates(mesh, places, rounding + reach)
    if reach:  # which is that of the most bent cell, and may span many small ones
        nodes = mesh.geometry.x[mesh.geometry.dofmaps[0][cells].T, : mesh.topology.dim]
        lower, upper = nodes.min(axis=0), nodes.max(axis=0)
        is_near = (np.abs(places[which] - (lower + upper) / 2) <= upper - lower + rounding).all(axis=1)
        which, cells = which[is_near], cells[is_near]
    reference, stretch = reference_points(mesh, cells, places[which])
    farthest = reference.sum(axis=1) if mesh.ufl_cell().is_simplex else reference.max(axis=1)
    depth = np.minimum(reference.min(axis=1), 1 - farthest)
    inside = np.flatnonzero(depth > -slack - rounding * stretch)

    # Ties go by the cell's number in the whole mesh, which does not depend on the ranks.
    for merit in (depth, -mesh.topology.original_cell_index[cells].astype(float)):
        best = np.full(len(places), -np.inf)
        np.maximum.at(best, which[inside], merit[inside])
        mesh.comm.Allreduce(MPI.IN_PLACE, best, MPI.MAX)
        inside = inside[merit[inside] == best[which[inside]]]
    if len(outside := np.flatnonzero(np.isinf(best))):
        more = f" (the first of {len(outside):,} that do)" if len(outside) > 1 else ""
        raise InputError(f"{what} {_shown(places[outside[0]])} lies outside the mesh{more}")
    return which[inside], cells[inside], reference[inside]


def _checked(points: ArrayLike, dimension: int, what: str) -> Floats:
    places = np.atleast_2d(real_array(points, what))
    if places.ndim > 2:
        raise InputError(f"{what} must have shape ({dimension},) or (k, {dimension}), not {places.shape}")
    if places.shape[1] != dimension:
        raise InputError(f"{what} needs {dimension} coordinates, not {places.shape[1]}")
    if len(bad := places[~np.isfinite(places).all(axis=1)]):
        raise InputError(f"{what} {_shown(bad[0])} is not finite")
    return places


def _candidates(mesh: Any, places: Floats, margin: float) -> tuple[Integers, Integers]:
    """Each pair of a point and an owned cell whose bounding box holds it, in the order of the points."""
    dimension, x = mesh.topology.dim, mesh.geometry.x
    near = np.arange(mesh.topology.index_map(dimension).size_local, dtype=np.int32)
    padding = 4 * (_SLACK * np.ptp(x, axis=0).max() + margin)
    # A tree is slow to build, and most cells are level with no point along some axis.
    for axis, levels in enumerate(np.sort(places.T)):
        corners = mesh.geometry.dofmaps[0][near].T
        below, above = (np.searchsorted(levels, x[:, axis] + shift)[corners] for shift in (-padding, padding))
        near = near[below.min(axis=0) < above.max(axis=0)]
    if not len(near):
        return near, near
    tree = dolfinx.geometry.bb_tree(mesh, dimension, padding=padding, entities=near)
    found = dolfinx.geometry.compute_collisions_points(tree, np.pad(places, ((0, 0), (0, 3 - dimension))))
    return np.repeat(np.arange(len(places)), np.diff(found.offsets)), found.array.copy()


def _shown(point: Floats) -> str:
    return f"({', '.join(f'{s:.12g}' for s in point)})"
