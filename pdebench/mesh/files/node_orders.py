"""Which node of an element is which.

Formats list the nodes of second order differently, and converters often copy one format's order into another.
So the order is not taken from the format: it is the known one that puts the nodes nearest to their places.
"""

from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.mesh.files.raw import Elements
from pdebench.mesh.shapes import CORNERS, bent_entities, is_simplex

#: Files go round the corners of a face, and DOLFINx zigzags. The same exchange leads back.
_ZIGZAG = [0, 1, 3, 2, 4, 5, 7, 6]
_HEXAHEDRON = "0 1 2 3 4 5 6 7"
#: Each word is a node, by the corners in whose middle it lies. Serendipity cells stop before the faces.
_ORDERS = {
    "interval": ("0 1 01", "0 01 1"),  # the second is Abaqus's
    "triangle": ("0 1 2 01 12 20",),
    "quadrilateral": ("0 1 2 3 01 12 23 30 0123",),
    "tetrahedron": ("0 1 2 3 01 12 20 03 13 23", "0 1 2 3 01 12 20 03 23 13"),  # most formats; Gmsh
    "hexahedron": (
        # VTK and XDMF; older VTK for its Lagrange cells; Abaqus; MED; Gmsh; Exodus; CGNS and Kratos
        f"{_HEXAHEDRON} 01 12 23 30 45 56 67 74 04 15 26 37 0374 1265 0154 2376 0123 4567 01234567",
        f"{_HEXAHEDRON} 01 12 23 30 45 56 67 74 04 15 37 26 0374 1265 0154 2376 0123 4567 01234567",
        f"{_HEXAHEDRON} 01 12 23 30 45 56 67 74 04 15 26 37 01234567 0123 4567 0154 1265 2376 0374",
        f"{_HEXAHEDRON} 01 12 23 30 45 56 67 74 04 15 26 37 0123 0154 1265 2376 0374 4567 01234567",
        f"{_HEXAHEDRON} 01 03 04 12 15 23 26 37 45 47 56 67 0123 0154 0374 1265 2376 4567 01234567",
        f"{_HEXAHEDRON} 01 12 23 30 04 15 26 37 45 56 67 74 01234567 0123 4567 0374 1265 0154 2376",
        f"{_HEXAHEDRON} 01 12 23 30 04 15 26 37 45 56 67 74 0123 0154 1265 2376 0374 4567 01234567",
    ),
}
#: The numbers of nodes of a cell of first or second order
NODE_COUNTS = {
    "triangle": (3, 6),
    "quadrilateral": (4, 8, 9),
    "tetrahedron": (4, 10),
    "hexahedron": (8, 20, 27),
}
_ELEMENTS_TRIED = 1000


class Middles(NamedTuple):
    """Nodes in the middle of edges, of faces or of cells."""

    corners: Integers  # (k, 2, 4 or 8)
    nodes: Integers  # (k,)


def corners_of(block: Elements, points: Floats) -> Integers:
    """(k, corners) in DOLFINx's order."""
    count = CORNERS[block.shape]
    if block.shape == "interval" and block.nodes.shape[1] == 3:
        words = _order(block, points)
        return block.nodes[:, [words.index("0"), words.index("1")]]
    return block.nodes[:, :count] if is_simplex(block.shape) else block.nodes[:, _ZIGZAG[:count]]


def as_in_files(shape: str, nodes: Integers) -> Integers:
    """From DOLFINx's order of the nodes to the first known one. Cells of a higher order stay as they are."""
    corners = list(range(CORNERS[shape])) if is_simplex(shape) else _ZIGZAG[: CORNERS[shape]]
    own = [{k} for k in corners] + [
        {corners[k] for k in each} for alike in bent_entities(shape) for each in alike
    ]
    if nodes.shape[1] not in (len(corners), len(own)):
        return nodes
    return nodes[:, [own.index(set(map(int, word))) for word in _ORDERS[shape][0].split()[: nodes.shape[1]]]]


def middles_of(block: Elements, points: Floats) -> list[Middles]:
    """Of a block of cells."""
    if block.nodes.shape[1] == CORNERS[block.shape]:
        return []
    return [
        Middles(block.nodes[:, list(map(int, word))], block.nodes[:, column])
        for column, word in enumerate(_order(block, points))
        if len(word) > 1
    ]


def _order(block: Elements, points: Floats) -> list[str]:
    places = points[block.nodes[:: 1 + len(block.nodes) // _ELEMENTS_TRIED]]

    def distance(words: list[str]) -> float:
        means = [places[:, [words.index(corner) for corner in word]].mean(axis=1) for word in words]
        return float(np.square(places - np.stack(means, axis=1)).sum())

    return min((order.split()[: block.nodes.shape[1]] for order in _ORDERS[block.shape]), key=distance)
