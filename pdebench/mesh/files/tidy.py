"""From the contents of a mesh file to a checked mesh."""

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError
from pdebench.mesh.files.data import MeshData, contents_digest
from pdebench.mesh.files.distinct_cells import cells_of, require_supported
from pdebench.mesh.files.groups import CellSides, regions
from pdebench.mesh.files.pieces import check_pieces_apart
from pdebench.mesh.files.raw import RawMesh
from pdebench.mesh.files.soundness import check_curved_joins, check_joined, check_volumes
from pdebench.mesh.files.split_solids import needs_splitting, split_solids

#: A mesh thinner than this share of its extent is flat, and two points that are as near are in one place.
_FLAT = 1e-9
_NO_CELLS_HINT = (
    "Gmsh saves only the elements of physical groups, so add a Physical Surface or Physical Volume"
)


def tidy(raw: RawMesh) -> MeshData:
    if raw.dimension < 2:
        raise InputError(
            f"it has no triangles or tetrahedra, nor quadrilaterals or hexahedra. {_NO_CELLS_HINT}"
        )
    had_boxes = not all(
        block.shape in ("triangle", "tetrahedron") for _, block in raw.numbered_blocks(raw.dimension)
    )
    raw = split_solids(raw) if needs_splitting(raw) else raw
    require_supported([block for _, block in raw.numbered_blocks(raw.dimension)])
    in_file = _coordinates(raw)
    found = cells_of(raw, in_file)
    used = np.flatnonzero(np.bincount(found.corners.ravel()))
    renumbered = np.full(len(raw.points), -1, dtype=np.int64)
    renumbered[used] = np.arange(len(used))
    points, corners = in_file[used], renumbered[found.corners]
    # Cells of second order that are straight are the same as those of first order, which are faster.
    points, cells = (
        found.bends.applied(found.shape, points, corners, used)
        if found.bends.are_visible
        else (points, corners)
    )
    check_volumes(found.shape, points, cells)
    sides = CellSides(raw, found.shape, points, corners, renumbered)
    check_joined(points, sides.outer, allow_slits=not had_boxes)
    if found.bends.are_visible:
        check_curved_joins(found.shape, points, cells, sides.outer)
    check_pieces_apart(points[: len(used)], corners, _FLAT * np.ptp(points, axis=0).max())
    boundaries, parts = sides.boundaries(), regions(raw, found.of_element)
    digest = contents_digest((points, cells), [each for each in boundaries + parts if not each.may_be_filler])
    return MeshData(found.shape, points, cells, boundaries, parts, digest, raw.questions)


def _coordinates(raw: RawMesh) -> Floats:
    """All the file's points, without the constant coordinate of a flat mesh."""
    is_used = np.zeros(len(raw.points), bool)
    for _, block in raw.numbered_blocks(raw.dimension):
        is_used[block.nodes] = True
    if not np.isfinite(points := raw.points[is_used]).all():
        raise InputError("a node has a coordinate that is not finite")
    if raw.dimension == 3:
        return raw.points
    extents = np.ptp(points, axis=0)
    constant = np.flatnonzero(extents <= _FLAT * extents.max() + 4 * np.spacing(np.abs(points).max(axis=0)))
    if not constant.size:
        raise InputError(
            "it is a surface in space: its cells are not flat in a coordinate plane, and it has none of "
            f"three dimensions. Mesh the volume, or rotate a flat mesh. {_NO_CELLS_HINT}"
        )
    return np.delete(raw.points, constant[-1], axis=1)
