"""Cells on which no solution would be right."""

import basix
import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.mesh.node_tables import distinct, distinct_rows, find_rows, place, row_labels
from pdebench.mesh.shapes import CORNERS, SIDE_SHAPES, basis, determinants, entities, is_simplex

#: A cell is degenerate if its height is below this share of its longest edge.
SLIVER = 1e-12


def check_volumes(shape: str, points: Floats, cells: Integers) -> None:
    """Refuse cells that are flat, or that are inside out at some of the points of their quadrature."""
    dimension, order = points.shape[1], 1 if cells.shape[1] == CORNERS[shape] else 2
    edges = points[cells[:, 1:]] - points[cells[:, :1]]
    longest = np.linalg.norm(edges, axis=2).max(axis=1)
    # Far from the origin, rounding alone gives collinear points some height.
    least = (SLIVER * longest + 4 * np.spacing(np.abs(points).max())) * longest ** (dimension - 1)
    if order == 1 and is_simplex(shape):
        low = high = determinants(edges)
    else:
        low, high = np.full(len(cells), np.inf), np.full(len(cells), -np.inf)
        rule = np.asarray(basix.make_quadrature(basix.CellType[shape], 2 * order)[0])
        for slopes in basis(shape, order, rule, slopes=True):
            sizes = determinants(np.tensordot(edges, slopes[:, 1:], (1, 1)))
            low, high = np.minimum(low, sizes), np.maximum(high, sizes)
    for faulty, kind in (
        ((low < -least) & (high > least), "tangled cells, which fold over themselves"),
        ((low <= least) & (high >= -least), f"degenerate cells, of zero {('area', 'volume')[dimension - 2]}"),
    ):
        if faulty.any():
            first = place(points[cells[faulty.argmax()]])
            raise InputError(f"it has {kind}: {faulty.sum()} of {len(cells)}, the first at {first}")


def check_joined(points: Floats, outer_sides: Integers, allow_slits: bool) -> None:
    """Refuse hanging nodes. There two edges of the boundary leave a vertex in one direction, and end apart.

    `outer_sides` (k, corners) are the sides that belong to one cell, with their corners in DOLFINx's order.
    The two faces of a slit may be meshed differently, but no edge of one then has both its ends in the other.
    """
    edges = _edges_of(outer_sides)
    ends = distinct_rows(np.concatenate([edges, edges[:, ::-1]]))
    steps = points[ends[:, 1]] - points[ends[:, 0]]
    lengths = np.linalg.norm(steps, axis=1)
    labels, first = row_labels(np.column_stack([ends[:, 0], _directions(steps)]))
    longest = np.zeros(len(first))
    np.maximum.at(longest, labels, lengths)
    is_short = lengths < 0.9 * longest[labels]
    if allow_slits:
        covers = np.isin(labels, labels[is_short]) & (lengths == longest[labels])
        covers &= covers[find_rows(ends[:, ::-1], ends)]
        is_short &= np.isin(labels, labels[covers])
    if len(hanging := ends[is_short, 1]):
        raise _hanging_at(points[hanging[:1]])
    if points.shape[1] == 3:
        _check_uncovered(points, outer_sides, np.sort(edges, axis=1))


def check_curved_joins(shape: str, points: Floats, cells: Integers, outer_sides: Integers) -> None:
    """Along a curved edge no two directions are alike.

    There a node hangs if it is where the edge has its middle, and has edges of its own to both ends.
    """
    from scipy.spatial import KDTree

    local, vertices = entities(shape, 1), distinct(outer_sides)
    middles = cells[:, CORNERS[shape] :][:, : len(local)].ravel()
    ends = cells[:, local].reshape(-1, 2)
    is_near = np.isin(ends, vertices).all(axis=1)
    ends = ends[is_near]
    distances, nearest = KDTree(points[vertices]).query(points[middles[is_near]])
    is_met = distances < 1e-3 * np.linalg.norm(points[ends[:, 0]] - points[ends[:, 1]], axis=1)
    met, edges = vertices[nearest[is_met]], np.sort(_edges_of(outer_sides))
    first, second = (find_rows(np.sort(np.c_[met, end]), edges) >= 0 for end in ends[is_met].T)
    if len(hanging := met[first & second]):
        raise _hanging_at(points[hanging[:1]])


def _edges_of(sides: Integers) -> Integers:
    return sides[:, entities(SIDE_SHAPES[sides.shape[1]], 1)].reshape(-1, 2)


def _hanging_at(point: Floats) -> InputError:
    return InputError(
        f"it has hanging nodes, the first at {place(point)}, which lie on the edge of a cell but are not its "
        "corners, so nothing would flow there; use a conforming mesh"
    )


def _check_uncovered(points: Floats, sides: Integers, edges: Integers) -> None:
    """A node may also hang inside a side. Then another side leaves each of its `edges` the same way."""
    start, end = points[edges.T]
    centres = np.repeat(points[sides].mean(axis=1), len(edges) // len(sides), axis=0)
    normals = _directions(np.cross(end - start, centres - start))
    labels, _ = row_labels(np.column_stack([edges, normals]))
    if (covered := (np.bincount(labels)[labels] > 1).reshape(len(sides), -1).all(axis=1)).any():
        raise InputError(
            f"it has hanging nodes, the first inside the side at {place(points[sides[covered.argmax()]])}, "
            "so nothing would flow there; use a conforming mesh"
        )


def _directions(vectors: Floats) -> Integers:
    """Rounded, so that equal directions are equal rows."""
    lengths = np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.finfo(float).tiny)
    return np.round(1e5 * vectors / lengths).astype(np.int64)
