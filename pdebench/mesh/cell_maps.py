"""The affine map from the reference cell to each cell of a DOLFINx mesh."""

from typing import Any

import numpy as np

from pdebench.core.arrays import Floats, Integers

#: The vertex at the origin of each reference cell, then those at the ends of its axes
_FRAMES = {
    "triangle": [0, 1, 2],
    "quadrilateral": [0, 1, 2],
    "tetrahedron": [0, 1, 2, 3],
    "hexahedron": [0, 1, 2, 4],
}


def cell_maps(mesh: Any, cells: Integers | slice = slice(None)) -> tuple[Floats, Floats]:
    """Origins (cells, 1, d) and axes (cells, d, d): a reference point p lies at origin + p @ axes."""
    vertices = mesh.geometry.dofmaps[0][cells][:, _FRAMES[mesh.topology.cell_name()]]
    corners = mesh.geometry.x[:, : mesh.topology.dim][vertices]
    return corners[:, :1], corners[:, 1:] - corners[:, :1]


def in_every_cell(mesh: Any, reference: Floats) -> Floats:
    """(k, d) reference points -> (cells, k, d), in this rank's cells and its ghosts."""
    origins, axes = cell_maps(mesh)
    return origins + reference @ axes


def centroids_of(mesh: Any) -> Floats:
    """(cells, d), of this rank's cells and its ghosts."""
    return np.asarray(mesh.geometry.x[:, : mesh.topology.dim][mesh.geometry.dofmaps[0].T].mean(axis=0))
