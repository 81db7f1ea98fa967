"""Prisms, pyramids and mixed solids as tetrahedra.

Each quadrilateral is cut from its corner of lowest index, so neighbours agree. Each solid is then the cone
from its own such corner over its sides, which needs no new points.
"""

from dataclasses import replace

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.mesh.files.raw import Elements, RawMesh
from pdebench.mesh.node_tables import find_rows, place, ranges
from pdebench.mesh.shapes import determinants

#: The sides of each solid, all turning the same way. A triangle repeats a corner.
_SIDES = {
    "tetrahedron": [[0, 2, 1, 1], [0, 1, 3, 3], [1, 2, 3, 3], [2, 0, 3, 3]],
    "pyramid": [[0, 3, 2, 1], [0, 1, 4, 4], [1, 2, 4, 4], [2, 3, 4, 4], [3, 0, 4, 4]],
    "prism": [[0, 2, 1, 1], [3, 4, 5, 5], [0, 1, 4, 3], [1, 2, 5, 4], [2, 0, 3, 5]],
    "hexahedron": [[0, 3, 2, 1], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]],
}
_HALVES = [[0, 1, 2], [0, 2, 3]]


def needs_splitting(raw: RawMesh) -> bool:
    """Some programs write a prism or a tetrahedron as a hexahedron that repeats a node."""
    blocks = [block for _, block in raw.numbered_blocks(3)]
    if (shapes := {block.shape for block in blocks}) == {"hexahedron"}:
        return not all(_are_distinct(block.nodes[:, :8]).all() for block in blocks)
    return bool(shapes - {"tetrahedron"}) and shapes <= _SIDES.keys()


def split_solids(raw: RawMesh) -> RawMesh:
    """The pieces of an element are in all its sets."""
    blocks, counts, sides = [], [], []
    for _, block in raw.numbered_blocks():
        if block.dimension == 3:
            sides.append(_sides_of(block))
            shape, pieces = "tetrahedron", _cones(block.nodes.min(axis=1), sides[-1])
        elif block.shape == "quadrilateral":
            shape, pieces = "triangle", _lowest_first(block.nodes[:, :4])[:, _HALVES]
        else:
            shape, pieces = block.shape, block.nodes[:, None]
        is_kept = _are_distinct(pieces)
        is_kept[:, 0] |= ~is_kept.any(axis=1)  # a cell with no volume stays, to be refused
        if block.dimension == 3:
            _check_turns(raw.points, block, pieces, is_kept)
        blocks.append(Elements(shape, pieces[is_kept]))
        counts.append(is_kept.sum(axis=1))
    _check_diagonals(raw.points, np.concatenate([own.reshape(-1, 4) for own in sides]))
    sizes = np.concatenate(counts)
    starts = np.cumsum(sizes) - sizes
    sets = [
        each._replace(members=ranges(starts[each.members], sizes[each.members])) for each in raw.element_sets
    ]
    return replace(raw, blocks=blocks, element_sets=sets)


def _are_distinct(nodes: Integers) -> np.ndarray:
    return np.asarray(np.diff(np.sort(nodes)).all(axis=-1))


def _lowest_first(rings: Integers) -> Integers:
    return np.take_along_axis(rings, (rings.argmin(axis=-1)[..., None] + np.arange(4)) % 4, axis=-1)


def _sides_of(block: Elements) -> Integers:
    """(k, sides, 4)"""
    local = np.array(_SIDES[block.shape])
    if block.nodes.shape[1] > local.max() + 1:
        raise InputError(
            "unsupported cell type: it has prisms, pyramids or mixed solids of second or higher order; mesh "
            "at first order, or with only tetrahedra or only hexahedra"
        )
    return _lowest_first(block.nodes[:, local])


def _cones(tips: Integers, sides: Integers) -> Integers:
    """(k, pieces, 4). Those over a side that has the tip repeat a corner."""
    bases = sides[..., _HALVES].reshape(len(tips), -1, 3)
    return np.insert(bases, 0, tips[:, None], axis=2)


def _check_turns(points: Floats, block: Elements, pieces: Integers, is_kept: np.ndarray) -> None:
    """Pieces that turn opposite ways overlap."""
    volumes, kept = np.zeros(is_kept.shape), pieces[is_kept]
    volumes[is_kept] = determinants(points[kept[:, 1:]] - points[kept[:, :1]])
    if len(bad := np.flatnonzero((volumes.min(axis=1) < 0) & (volumes.max(axis=1) > 0))):
        raise InputError(
            f"the {block.shape} at {place(points[block.nodes[bad[0]]])} is too distorted to be split into "
            "tetrahedra; mesh with those"
        )


def _check_diagonals(points: Floats, sides: Integers) -> None:
    """Triangles that face a quadrilateral may cut it the other way, which would leave a crack."""
    is_whole = _are_distinct(sides)
    triangles = sides[~is_whole][:, _HALVES].reshape(-1, 3)
    others = np.sort(sides[is_whole][:, [0, 1, 3]])
    if (clash := find_rows(others, np.sort(triangles[_are_distinct(triangles)])) >= 0).any():
        raise InputError(
            f"a quadrilateral side meets triangular ones at {place(points[others[clash.argmax()]])}; put "
            "pyramids between them, or mesh with tetrahedra"
        )
