"""The batched solver on random graphs, which have shapes that no mesh of the suite gives."""

import numpy as np
import pytest

from pdebench.pde.inputs.expansion import Expansion, in_blocks
from pdebench.pde.solvers.batched_solver import BatchedSolver
from pdebench.pde.solvers.edge_plan import edge_supernodes
from pdebench.pde.solvers.edge_system import EdgeSystem


def random_system(random):
    """Sparse ones fall into pieces, and dense ones give the widest panels. All nodes reach a fixed one."""
    nodes = int(random.choice([3, 9, 40, 150]))
    fixed = np.arange(nodes) < max(1, int(nodes * random.uniform(0, 0.4)))
    tree = [(node, random.integers(node)) for node in range(1, nodes)]
    others = [random.choice(nodes, 2, replace=False) for _ in range(int(nodes * random.choice([0, 0.7, 12])))]
    edges = np.array(tree + others, np.int32)
    starts = np.unique(np.r_[0, random.integers(len(edges), size=len(edges) // 2), len(edges)])
    load, functional = random.standard_normal((2, nodes)) * (
        random.random((2, nodes)) < random.random((2, 1))
    )
    boundary = random.standard_normal((nodes, 2)) * fixed[:, None] * random.integers(2, size=2)
    return EdgeSystem(starts, edges, random.uniform(0.1, 2, len(edges)), load, functional, fixed, boundary)


def dense_solution(system, log_a):
    """f, its derivative by log a, and u and p."""
    identity, free = np.eye(len(system.load)), ~system.fixed
    difference = identity[system.edge_nodes[:, 0]] - identity[system.edge_nodes[:, 1]]
    conductance = system.edge_weight * np.exp(log_a)[system.edge_point]
    matrix, states = difference.T * conductance @ difference, system.boundary.copy()
    right = np.column_stack([system.load, system.functional]) - matrix @ states
    states[free] = np.linalg.solve(matrix[free][:, free], right[free])
    u, p = states.T
    slopes = -np.bincount(system.edge_point, conductance * (difference @ u) * (difference @ p))
    return system.functional @ u + p @ (system.load - matrix @ u), slopes, states


@pytest.mark.parametrize("seed", range(60))
def test_agrees_with_dense_algebra(seed):
    random = np.random.default_rng(seed)
    system = random_system(random)
    modes, x = random.standard_normal((system.points, 3)), random.standard_normal((19, 3)) / 2
    solver = BatchedSolver(system, edge_supernodes(system), threads=1)
    expansion = Expansion.dense(0.0, system.points, in_blocks(modes))
    f, gradients = solver.evaluate(expansion, x, gradients=True)
    for row, found in enumerate(solver.states(expansion, x)[2]):
        value, slopes, states = dense_solution(system, modes @ x[row])
        assert f[row] == pytest.approx(value, rel=1e-9, abs=1e-11)
        assert gradients[row] == pytest.approx(slopes @ modes, rel=1e-9, abs=1e-10)
        assert found == pytest.approx(states, rel=1e-9, abs=1e-11)
