"""From a file's elements of the highest dimension to distinct cells of one shape."""

from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.mesh.files.curved import Bends
from pdebench.mesh.files.node_orders import NODE_COUNTS, corners_of, middles_of
from pdebench.mesh.files.raw import Elements, RawMesh
from pdebench.mesh.files.soundness import SLIVER
from pdebench.mesh.node_tables import place, row_labels
from pdebench.mesh.shapes import determinants

#: The two triangles on either diagonal of a quadrilateral, and those diagonals
_HALVES = np.array([[[0, 1, 3], [0, 3, 2]], [[0, 1, 2], [1, 3, 2]]])
_DIAGONALS = np.array([[0, 3], [1, 2]])


class Cells(NamedTuple):
    shape: str
    #: (c, corners) in DOLFINx's order, as indices of the file's points
    corners: Integers
    #: (elements, 2) the cells that each element became: twice the same unless it was split, or -1 for none
    of_element: Integers
    bends: Bends


def require_supported(blocks: list[Elements]) -> None:
    for shape, count in dict.fromkeys((block.shape, block.nodes.shape[1]) for block in blocks):
        if shape not in NODE_COUNTS:
            raise InputError("unsupported cell type: it has polygons or polyhedra; mesh with other cells")
        if count not in NODE_COUNTS[shape]:
            raise InputError(
                f"unsupported cell type: it has a {shape} of {count} nodes; mesh with cells of first or "
                f"second order, which have {' or '.join(map(str, NODE_COUNTS[shape]))}"
            )


def cells_of(raw: RawMesh, points: Floats) -> Cells:
    """`points` are the file's, in the mesh's own dimension."""
    numbers, blocks = zip(*raw.numbered_blocks(points.shape[1]), strict=True)
    shapes = {block.shape for block in blocks}
    shape = "quadrilateral" if len(shapes) > 1 else blocks[0].shape
    # Among quadrilaterals, a triangle is one that repeats a corner, as some programs write it anyway.
    listed = np.concatenate(
        [corners_of(each, points)[:, slice(None) if each.shape == shape else [0, 1, 2, 2]] for each in blocks]
    )
    keys = np.sort(listed, axis=1)
    repeats = keys[:, 1:] == keys[:, :-1]
    if is_collapsed := repeats.any():
        keys[:, 1:][repeats] = -1
        keys.sort(axis=1)
    # MSH 2.2 repeats a cell for each group that it is in.
    labels, first = row_labels(keys)
    kept = np.sort(first)
    corners = listed[kept]
    halves: Integers = np.arange(len(kept))[:, None]
    bends = Bends(points, [middles for block in _gathered(blocks) for middles in middles_of(block, points)])
    if shape == "quadrilateral" and ((merits := _merits(points, corners)).min() < -SLIVER or is_collapsed):
        shape, (corners, halves) = "triangle", _split(points, corners, merits, bends)
    of_element = np.full((raw.element_count, 2), -1)
    of_element[np.concatenate(numbers)] = halves[np.searchsorted(kept, first[labels])]
    return Cells(shape, corners, of_element, bends)


def _gathered(blocks: tuple[Elements, ...]) -> list[Elements]:
    """One block for each kind of element, whose order of nodes is then judged once."""
    kinds: dict[tuple[str, int], list[Integers]] = {}
    for block in blocks:
        if block.nodes.shape[1] > NODE_COUNTS[block.shape][0]:
            kinds.setdefault((block.shape, block.nodes.shape[1]), []).append(block.nodes)
    return [Elements(shape, np.concatenate(nodes)) for (shape, _), nodes in kinds.items()]


def _merits(points: Floats, quadrilaterals: Integers) -> Floats:
    """(c, 2) how fat the thinner triangle on either diagonal is. One that is outside the cell is negative."""
    places = points[quadrilaterals[:, _HALVES]]
    areas = determinants((places[..., 1:, :] - places[..., :1, :]).reshape(-1, 2, 2)).reshape(-1, 2, 2)
    areas *= np.copysign(1, areas[:, 0].sum(axis=1))[:, None, None]
    squares = np.square(np.diff(points[quadrilaterals[:, _DIAGONALS]], axis=2)).sum(axis=(2, 3))
    return areas.min(axis=2) / np.maximum(squares, np.finfo(float).tiny)


def _split(
    points: Floats, quadrilaterals: Integers, merits: Floats, bends: Bends
) -> tuple[Integers, Integers]:
    """Triangles, and the (c, 2) of them that each quadrilateral became."""
    if len(twisted := np.flatnonzero(merits.max(axis=1) < -SLIVER)):
        raise InputError(
            f"it has twisted quadrilaterals, whose edges cross: {len(twisted):,} of {len(merits):,}, the "
            f"first at {place(points[quadrilaterals[twisted[0]]])}; list the corners in order round each"
        )
    choice, rows = merits.argmax(axis=1), np.arange(len(merits))[:, None]
    if bends.are_visible:
        bends.add_diagonals(quadrilaterals, quadrilaterals[rows, _DIAGONALS[choice]])
    triangles = quadrilaterals[rows[..., None], _HALVES[choice]]
    is_kept = (triangles != np.roll(triangles, 1, axis=2)).all(axis=2)
    is_kept[:, 0] |= ~is_kept[:, 1]  # a cell with no area stays, to be refused
    last = np.cumsum(is_kept.sum(axis=1)) - 1
    return triangles[is_kept], np.column_stack([last - is_kept.all(axis=1), last])
