"""The operations and geometric quantities of UFL that kernels know, once UFL has lowered a form."""

from collections.abc import Callable
from typing import Any

import basix
import numpy as np

from pdebench.core.arrays import Floats

_SAME_IN_C = ("exp", "sin", "cos", "tan", "sinh", "cosh", "tanh", "asin", "acos", "atan", "atan2", "erf")

#: UFL's name for an operator, and the node's operation and detail. Powers and quotients need more thought.
OPERATIONS: dict[str, tuple[str, str | None]] = {
    "sum": ("add", None),
    "product": ("multiply", None),
    "conditional": ("select", None),
    "and_condition": ("logic", "and"),
    "or_condition": ("logic", "or"),
    "not_condition": ("not", None),
    "ne": ("compare", "une"),
    **{name: ("compare", f"o{name}") for name in ("eq", "lt", "le", "gt", "ge")},
    "abs": ("intrinsic", "fabs"),
    "sqrt": ("intrinsic", "sqrt"),
    "min_value": ("intrinsic", "minnum"),
    "max_value": ("intrinsic", "maxnum"),
    "ln": ("library", "log"),
    "bessel_j": ("library", "jn"),
    "bessel_y": ("library", "yn"),
    **{name: ("library", name) for name in _SAME_IN_C},
}


def _vertices(cell: basix.CellType) -> Floats:
    return np.eye(len(basix.topology(cell)[0]))


def _edges(cell: basix.CellType, vertices: Floats) -> Floats:
    """Each edge's first vertex less its second, as FFCx has it."""
    first, second = np.transpose(basix.topology(cell)[1])
    return vertices[first] - vertices[second]


def _facet_edges(cell: basix.CellType) -> Floats:
    facets = zip(basix.cell.subentity_types(cell)[-2], basix.topology(cell)[-2], strict=True)
    return np.array([_edges(kind, _vertices(cell)[vertices]) for kind, vertices in facets])


#: Numbers of the reference cell, shaped (facets or 1, *the quantity's shape).
REFERENCE_GEOMETRY: dict[str, Callable[[basix.CellType], Any]] = {
    "ReferenceCellVolume": lambda cell: [basix.cell.volume(cell)],
    "ReferenceFacetVolume": basix.cell.facet_reference_volumes,
    "ReferenceNormal": basix.cell.facet_outward_normals,
    "CellFacetJacobian": basix.cell.facet_jacobians,
    "CellOrientation": lambda _: [1],
}

#: Vectors as weights of the cell's vertices, shaped (facets or 1, vectors, vertices).
CELL_VECTORS: dict[str, Callable[[basix.CellType], Floats]] = {
    "CellVertices": lambda cell: _vertices(cell)[None],
    "CellEdgeVectors": lambda cell: _edges(cell, _vertices(cell))[None],
    "FacetEdgeVectors": _facet_edges,
}
