"""Matrices on a grid, and how they get into lanes."""

import numpy as np
import pytest
from scipy import sparse

from pdebench.linalg.lane_system import LaneAnalysis, LaneSystem
from pdebench.linalg.lanes import LANES

ALL = np.ones(LANES, bool)
either_method = pytest.mark.parametrize("symmetric", [True, False])


class Grid:
    """The nodes of a rectangle of triangles, and the edges between them."""

    def __init__(self, across, up):
        number = np.arange(across * up).reshape(across, up)
        pairs = (number[1:], number[:-1]), (number[:, 1:], number[:, :-1]), (number[1:, 1:], number[:-1, :-1])
        self.i, self.j = (np.concatenate([pair[end].ravel() for pair in pairs]) for end in (0, 1))
        self.points = np.column_stack(np.divmod(number.ravel(), up)).astype(float)
        self.steps, self.size = self.points[self.i] - self.points[self.j], number.size
        self.off_the_left = self.points[:, 0] > 0

    def transport(self, conductance, velocity=(0.0, 0.0)):
        """Diffusion and advection. Every row adds up to zero."""
        drift = self.steps @ velocity
        places = np.r_[self.i, self.j], np.r_[self.j, self.i]
        edges = sparse.csr_array((np.r_[conductance + drift, conductance - drift], places))
        return sparse.diags_array(edges.sum(axis=1)) - edges

    def stretches(self):
        """How far each edge lengthens, as a bar of a truss with two dofs at each node."""
        rows = np.repeat(np.arange(len(self.i)), 4)
        columns = np.column_stack([2 * self.i, 2 * self.i + 1, 2 * self.j, 2 * self.j + 1]).ravel()
        return sparse.csr_array((np.hstack([self.steps, -self.steps]).ravel(), (rows, columns)))

    def truss(self, stiffness):
        return self.stretches().T @ sparse.diags_array(stiffness) @ self.stretches()


def assembled(each, free, symmetric, points=None):
    """A workspace that holds one of the matrices in each lane."""
    coupling = sum(sparse.csr_array(matrix).astype(bool) for matrix in each)
    system = LaneSystem(LaneAnalysis(coupling, free, symmetric, *(() if points is None else (2, "every"))))
    return fill(system, system.matrices(), each)


def fill(system, matrices, each):
    matrices.values[:] = 0
    for lane, matrix in enumerate(map(sparse.coo_array, each)):
        matrix.eliminate_zeros()
        np.add.at(matrices.values[:, lane], system.slot_of(matrix.row, matrix.col), matrix.data)
    return matrices


def solved(matrices, b, transposed=False, wanted=ALL):
    x, given = np.full(b.shape, np.nan), b.copy()
    assert not matrices.solve(b, x, transposed, wanted).any()
    assert np.array_equal(b, given, equal_nan=True)
    return x


def conductances(grid, random, spread=0.5):
    return random.lognormal(0, spread, (LANES, len(grid.i)))
