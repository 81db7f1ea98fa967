"""The discrete diffusion problem, whose matrix is the Laplacian of a graph with weighted edges."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pdebench.core.arrays import Floats, Integers


class EdgeSystem(NamedTuple):
    """K(a) u = load and K(a) p = functional on the free nodes, with f = functional·u + p·(load - K u).

    The last term is zero unless p is non-zero on fixed nodes, where it weights their outward fluxes.
    K is a sum over edges, K(a) = Σ weight * a[point] * (e_i - e_j)(e_i - e_j)ᵀ. That form gives pivots
    and gradients from differences and sums of one sign, where the assembled diagonal would cancel.
    """

    edge_start: Integers  # (points + 1,) the edges of each coefficient point
    edge_nodes: Integers  # (edges, 2)
    edge_weight: Floats  # (edges,)
    load: Floats  # (nodes,) on a shared mesh, the ranks' loads and functionals add up
    functional: Floats  # (nodes,)
    fixed: np.ndarray  # (nodes,) bool
    boundary: Floats  # (nodes, 2) u and p on fixed nodes; zero elsewhere

    @property
    def points(self) -> int:
        return len(self.edge_start) - 1

    @property
    def edge_point(self) -> Integers:
        return np.repeat(np.arange(self.points, dtype=np.int32), np.diff(self.edge_start))

    @property
    def difference(self) -> sparse.csr_array:
        """(edges, nodes) takes a state to its step along each edge."""
        edges = len(self.edge_weight)
        arrays = (np.tile([1.0, -1.0], edges), self.edge_nodes.ravel(), 2 * np.arange(edges + 1))
        return sparse.csr_array(arrays, (edges, len(self.load)))


@dataclass(frozen=True, eq=False)
class EdgeProblem:
    """An EdgeSystem with q outputs. Output j has row j of `functionals`, and of `shares` as p's boundary."""

    system: EdgeSystem  # with no output: its functional is zero, and so is p
    functionals: sparse.csr_array  # (q, nodes)
    shares: sparse.csr_array  # (q, nodes), on fixed nodes only
    #: (q,) A flux does not see a constant in u, and loses no digits if u is zero where it is measured. So
    #: each output is taken of u less its offset, which is zero unless it is a flux.
    offsets: Floats
    #: Whether many cells share a point, whose weights may then hide a contrast
    points_are_pieces: bool = False
    #: Whether its mesh is a built-in grid in 2D
    is_square: bool = False

    @property
    def count(self) -> int:
        return len(self.offsets)

    @property
    def joint_offset(self) -> float:
        """That of a sum of the outputs, whose gradient sees no constant in u."""
        return float(self.offsets[np.abs(self.offsets).argmax()])

    def weighted(self, r: Floats, offset: float) -> EdgeSystem:
        """The system for u less `offset`, whose f is Σ r_j f_j."""
        u = np.where(self.system.fixed, self.system.boundary[:, 0] - offset, 0.0)
        boundary = np.column_stack([u, self.shares.T @ r])
        return self.system._replace(functional=self.functionals.T @ r, boundary=boundary)

    def of_output(self, output: int) -> EdgeSystem:
        return self.weighted(1.0 * (np.arange(self.count) == output), self.offsets[output])
