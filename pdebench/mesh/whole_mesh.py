"""A mesh by its vertices and cells, gathered from the ranks that share it."""

from typing import Any

import numpy as np

from pdebench.core.arrays import Floats, Integers


class WholeMesh:
    """Making one, and every call, is collective. `global_index` numbers this rank's nodes in the whole."""

    def __init__(self, comm: Any, global_index: Integers, cell_nodes: Integers, node_points: Floats) -> None:
        self._comm = comm
        self._vertex_nodes = np.flatnonzero(np.bincount(cell_nodes.ravel()))
        numbers = self._joined(global_index[self._vertex_nodes])
        numbers, self._first_copy = np.unique(numbers, return_index=True)
        #: (vertices, d)
        self.points = self._joined(node_points[self._vertex_nodes])[self._first_copy]
        #: (cells, corners)
        self.cells = np.searchsorted(numbers, self._joined(global_index[cell_nodes]))

    def on_vertices(self, values: Floats) -> Floats:
        """Each rank's (n, nodes) values -> (n, vertices)."""
        return self._joined(values.take(self._vertex_nodes, axis=1), axis=1).take(self._first_copy, axis=1)

    def on_cells(self, values: Floats) -> Floats:
        """Each rank's (n, cells) values -> those of all cells."""
        return self._joined(values, axis=1)

    def _joined(self, part: np.ndarray, axis: int = 0) -> np.ndarray:
        return part if self._comm.size == 1 else np.concatenate(self._comm.allgather(part), axis=axis)
