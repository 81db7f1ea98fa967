"""One mesh from several grids or files, which each have points of their own."""

from dataclasses import replace

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.mesh.files.raw import RawMesh, RawSet
from pdebench.mesh.node_tables import find_rows

#: Points that are nearer than this share of their coordinates differ only by how they were written.
_ROUNDING = 2e-7


def joined(mesh: RawMesh, other: RawMesh) -> RawMesh:
    """Add the elements and sets of `other`, whose points are matched by their coordinates."""
    index: Integers
    if np.array_equal(mesh.points, other.points):
        points, index = mesh.points, np.arange(len(mesh.points))
    else:
        points = np.concatenate([mesh.points, other.points])
        index = find_rows(other.points, points)
        if other.dimension < mesh.dimension:
            _match_rounded(index, points, len(mesh.points))
    count = mesh.element_count
    return RawMesh(
        points,
        mesh.blocks + [block._replace(nodes=index[block.nodes]) for block in other.blocks],
        mesh.element_sets + [each._replace(members=count + each.members) for each in other.element_sets],
        mesh.node_sets + [each._replace(members=index[each.members]) for each in other.node_sets],
        mesh.names | other.names,
    )


def with_facets(mesh: RawMesh, other: RawMesh) -> RawMesh:
    """With the facets of `other` in place of its own."""
    dimension = mesh.dimension
    if not any(other.numbered_blocks(dimension - 1)):
        raise InputError(f"it has no facets, which are {'lines' if dimension == 2 else 'faces'} on this mesh")
    return joined(_only(mesh, dimension), _only(other, dimension - 1))


def _only(mesh: RawMesh, dimension: int) -> RawMesh:
    kept = list(mesh.numbered_blocks(dimension))
    numbers, index = np.concatenate([own for own, _ in kept]), np.full(mesh.element_count, -1)
    index[numbers] = np.arange(len(numbers))

    def renumbered(given: RawSet) -> RawSet:
        members = index[given.members]
        return given._replace(members=members[members >= 0])

    return replace(
        mesh, blocks=[block for _, block in kept], element_sets=list(map(renumbered, mesh.element_sets))
    )


def _match_rounded(index: Integers, points: Floats, own: int) -> None:
    """Point the entries that are not among the first `own` points to one of those, if it is very near."""
    if len(lost := np.flatnonzero(index >= own)) and np.isfinite(points).all():
        from scipy.spatial import KDTree

        reach = _ROUNDING * np.abs(points).max()
        distances, nearest = KDTree(points[:own]).query(points[index[lost]], 2)
        # Far from the origin, single precision cannot tell neighbours apart.
        is_clear = (distances[:, 0] <= reach) & (10 * distances[:, 0] <= distances[:, 1])
        index[lost[is_clear]] = nearest[is_clear, 0]
