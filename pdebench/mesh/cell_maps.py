"""The map from the reference cell to each cell of a DOLFINx mesh. It need not be affine."""

from typing import Any

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.mesh.shapes import CORNERS, basis, determinants, is_simplex, lagrange

#: Newton's method needs five or so, but slows down at a corner where the map is singular.
_MOST_STEPS = 60
#: An iterate stays this near the reference cell, outside which the map may fold.
_MARGIN = 0.25


def _kind(mesh: Any) -> tuple[str, int]:
    """The cells' shape and order."""
    shape = mesh.topology.cell_name()
    return shape, 1 if mesh.geometry.dofmaps[0].shape[1] == CORNERS[shape] else 2


def in_every_cell(mesh: Any, reference: Floats) -> Floats:
    """(k, d) reference points -> (cells, k, d), in this rank's cells and its ghosts.

    The affine part comes first, so that points which are level in a box are so to the bit.
    """
    (shape, order), dimension, nodes = _kind(mesh), mesh.topology.dim, mesh.geometry.dofmaps[0]
    own = lagrange(shape, order).points
    frame = [int((own == unit).all(axis=1).argmax()) for unit in np.eye(dimension)]
    points = np.empty((len(nodes), len(reference), dimension))
    for axis, levels in enumerate(np.ascontiguousarray(mesh.geometry.x.T[:dimension])):
        places = levels[nodes]
        steps = places[:, frame] - places[:, :1]
        points[..., axis] = places[:, :1] + steps @ reference.T
        if len(own) > dimension + 1:
            rest = places - places[:, :1] - steps @ own.T
            points[..., axis] += rest @ basis(shape, order, reference).T
    return points


def centroids_of(mesh: Any) -> Floats:
    """(cells, d) where the centre of the reference cell lies, in this rank's cells and its ghosts."""
    shape, order = _kind(mesh)
    if order == 2:
        return in_every_cell(mesh, lagrange(shape, 1).points.mean(axis=0)[None])[:, 0]
    return np.asarray(mesh.geometry.x[:, : mesh.topology.dim][mesh.geometry.dofmaps[0].T].mean(axis=0))


def bulge(mesh: Any) -> float:
    """The farthest that a node of this rank lies from where it would be if its cell were straight."""
    (shape, order), nodes = _kind(mesh), mesh.geometry.dofmaps[0]
    if order == 1:
        return 0.0
    straight = basis(shape, 1, lagrange(shape, 2).points)
    along = (levels[nodes] for levels in mesh.geometry.x.T)
    return max(
        float(np.abs(each - each[:, : CORNERS[shape]] @ straight.T).max(initial=1e-300)) for each in along
    )


def reference_points(mesh: Any, cells: Integers, points: Floats) -> tuple[Floats, Floats]:
    """For (k,) cells and (k, d) points: the reference points, and (k,) how fast they move with the points.

    One that is far outside its cell may be given as NaN.
    """
    (shape, order), dimension = _kind(mesh), mesh.topology.dim
    places = mesh.geometry.x[:, :dimension][mesh.geometry.dofmaps[0][cells]]
    places, targets = places - places[:, :1], points - places[:, 0]
    if order == 1 and is_simplex(shape):
        axes = places[:, 1:]
        return np.linalg.solve(axes.mT, targets[..., None])[..., 0], np.abs(np.linalg.inv(axes)).sum(
            axis=(1, 2)
        )
    if not len(cells):
        return targets, np.zeros(0)
    starts = lagrange(shape, 2).points
    starts = np.vstack([starts.mean(axis=0), 0.8 * starts + 0.2 * starts.mean(axis=0)])
    stretch = np.abs(np.linalg.inv(basis(shape, order, starts[:1], slopes=True) @ places)).sum(axis=(1, 2))
    nearest = np.square(basis(shape, order, starts) @ places - targets[:, None]).sum(axis=2).argmin(axis=1)
    reference, active = starts[nearest], np.arange(len(cells))
    sizes = np.abs(places).max(axis=(1, 2))
    for _ in range(_MOST_STEPS):
        misses = targets[active] - (basis(shape, order, reference[active])[:, None] @ places[active])[:, 0]
        is_far = np.abs(misses).max(axis=1) > 1e-14 * sizes[active]
        if not len(active := active[is_far]):
            break
        axes = basis(shape, order, reference[active], slopes=True) @ places[active]
        axes[determinants(axes) == 0] = np.eye(dimension)
        steps = np.linalg.solve(axes.mT, misses[is_far, :, None])[..., 0]
        moved = (reference[active] + steps).clip(-_MARGIN, 1 + _MARGIN)
        is_stuck = np.abs(moved - reference[active]).max(axis=1) < 1e-3 * np.abs(steps).max(axis=1) - 1e-9
        reference[active] = np.where(is_stuck[:, None], np.nan, moved)
        if not len(active := active[~is_stuck]):
            break
    reference[active] = np.nan
    return reference, stretch
