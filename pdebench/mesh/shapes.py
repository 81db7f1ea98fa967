"""Reference cells, with their corners and the nodes of second order numbered as in DOLFINx."""

from functools import cache
from typing import Any

import basix
import numpy as np

from pdebench.core.arrays import Floats, Integers

#: Of every shape that a file may hold
DIMENSIONS = {
    "point": 0,
    "interval": 1,
    **dict.fromkeys(("triangle", "quadrilateral", "polygon"), 2),
    **dict.fromkeys(("tetrahedron", "hexahedron", "prism", "pyramid", "polyhedron"), 3),
}
#: Of those that can be cells or facets
CORNERS = {"interval": 2, "triangle": 3, "quadrilateral": 4, "tetrahedron": 4, "hexahedron": 8}
#: By the number of corners
SIDE_SHAPES = {2: "interval", 3: "triangle", 4: "quadrilateral"}
#: Each cell as simplices, on its own corners
SIMPLICES = {
    "triangle": [[0, 1, 2]],
    "quadrilateral": [[0, 1, 3], [0, 3, 2]],
    "tetrahedron": [[0, 1, 2, 3]],
    "hexahedron": [[0, 1, 3, 7], [0, 3, 2, 7], [0, 2, 6, 7], [0, 6, 4, 7], [0, 4, 5, 7], [0, 5, 1, 7]],
}


def is_simplex(shape: str) -> bool:
    return CORNERS[shape] == DIMENSIONS[shape] + 1


@cache
def entities(shape: str, dimension: int) -> Integers:
    """(k, corners) the corners of each edge, face or side, or of the cell itself."""
    return np.array(basix.topology(basix.CellType[shape])[dimension])


def sides(shape: str) -> Integers:
    return entities(shape, DIMENSIONS[shape] - 1)


def bent_entities(shape: str) -> list[Integers]:
    """The `entities` that have a node in their middle at second order, in the order of those nodes."""
    return [entities(shape, k) for k in range(1, 2 if is_simplex(shape) else DIMENSIONS[shape] + 1)]


@cache
def lagrange(shape: str, order: int) -> Any:
    """Basix's element for the map from the reference cell. Its `points` are the nodes."""
    variant = basix.LagrangeVariant.equispaced
    return basix.create_element(basix.ElementFamily.P, basix.CellType[shape], order, variant)


def basis(shape: str, order: int, reference: Floats, slopes: bool = False) -> Floats:
    """At (k, d) reference points, the (k, nodes) weights of the nodes, or their (k, d, nodes) slopes."""
    table = lagrange(shape, order).tabulate(int(slopes), np.ascontiguousarray(reference))[..., 0]
    return np.asarray(table[1:].transpose(1, 0, 2) if slopes else table[0])


def determinants(matrices: Floats) -> Floats:
    """Of (k, d, d) matrices, for d of 2 or 3. LAPACK is several times slower on such small ones."""
    if matrices.shape[1] == 2:
        return matrices[:, 0, 0] * matrices[:, 1, 1] - matrices[:, 0, 1] * matrices[:, 1, 0]
    return np.asarray(np.einsum("kd,kd->k", matrices[:, 0], np.cross(matrices[:, 1], matrices[:, 2])))
