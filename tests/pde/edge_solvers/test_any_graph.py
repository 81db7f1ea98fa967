"""The solvers on random graphs, which have shapes that no mesh of the suite gives."""

import numpy as np
import pytest
from mpi4py import MPI
from scipy import sparse

from pdebench.linalg.partition import Partition
from pdebench.pde.edge_solvers.choice import choose_solver
from pdebench.pde.edge_solvers.edge_system import EdgeProblem, EdgeSystem
from pdebench.pde.placed_fields.expansion import Expansion, in_blocks


def random_problem(random, outputs):
    """Sparse ones fall into pieces, and dense ones give the widest panels. All nodes reach a fixed one."""
    nodes = int(random.choice([3, 9, 40, 150]))
    fixed = np.arange(nodes) < max(1, int(nodes * random.uniform(0, 0.4)))
    tree = [(node, random.integers(node)) for node in range(1, nodes)]
    others = [random.choice(nodes, 2, replace=False) for _ in range(int(nodes * random.choice([0, 0.7, 12])))]
    edges = np.array(tree + others, np.int32)
    starts = np.unique(np.r_[0, random.integers(len(edges), size=len(edges) // 2), len(edges)])
    load, *functionals = random.standard_normal((1 + outputs, nodes)) * (
        random.random((1 + outputs, nodes)) < random.random((1 + outputs, 1)) ** 2
    )
    u, *shares = (
        random.standard_normal((1 + outputs, nodes)) * fixed * random.integers(2, size=(1 + outputs, 1))
    )
    weights, boundary = random.uniform(0.1, 2, len(edges)), np.column_stack([u, 0 * u])
    if random.integers(2):  # a negative edge beside a stronger one, as an obtuse cell gives
        edges, weights = np.vstack([edges, edges[-1:]]), np.append(weights, -weights[-1] / 2)
        starts[-1] += 1
    if outputs > 1:  # or u might be a constant that an offset leaves, whose flux is rounding error
        load = random.standard_normal(nodes)
    system = EdgeSystem(starts, edges, weights, load, 0 * load, fixed, boundary)
    offsets = random.integers(3, size=outputs) * np.any(shares, axis=1) * (outputs > 1) / 2
    return EdgeProblem(
        system, sparse.csr_array(np.array(functionals)), sparse.csr_array(np.array(shares)), offsets
    )


def dense_solution(problem, log_a):
    """f, its derivatives by log a, and u and each p."""
    system, functionals = problem.system, problem.functionals.toarray()
    identity, free = np.eye(len(system.load)), ~system.fixed
    difference = identity[system.edge_nodes[:, 0]] - identity[system.edge_nodes[:, 1]]
    conductance = system.edge_weight * np.exp(log_a)[system.edge_point]
    matrix = difference.T * conductance @ difference
    states = np.vstack([system.boundary[:, 0], problem.shares.toarray()])
    right = np.vstack([system.load, functionals]) - states @ matrix
    states[:, free] = np.linalg.solve(matrix[free][:, free], right[:, free].T).T
    u, p = states[0], states[1:]
    slopes = [
        -np.bincount(system.edge_point, conductance * (difference @ u) * (difference @ one)) for one in p
    ]
    f = functionals @ u - functionals.sum(axis=1) * problem.offsets + p @ (system.load - matrix @ u)
    return f, np.array(slopes), states


@pytest.mark.parametrize("seed", range(90))
def test_agrees_with_dense_algebra(seed):
    random, outputs = np.random.default_rng(seed), [1, 2, 1, 11, 1, 17][seed % 6]
    problem = random_problem(random, outputs)
    points, nodes = problem.system.points, len(problem.system.load)
    name, count = ("petsc", 2) if seed % 5 == 0 else ("batched", 19)
    solver = choose_solver(name, problem, Partition(MPI.COMM_SELF, nodes, np.arange(nodes)), 2, threads=1)
    modes, x = random.standard_normal((points, 3)), random.standard_normal((count, 3)) / 2
    expansion, r = Expansion.dense(0.0, points, in_blocks(modes)), random.standard_normal((count, outputs))
    f, gradients = solver.evaluate(expansion, x, gradients=True)
    values, pulled = (
        solver.evaluate(expansion, x, gradients=False)[0],
        solver.pull_back(expansion, x, r, True),
    )
    for row in range(count):
        value, slopes, states = dense_solution(problem, modes @ x[row])
        assert f[row] == pytest.approx(value, rel=1e-9, abs=1e-10)
        assert values[row] == pytest.approx(value, rel=1e-9, abs=1e-10)
        assert gradients[row] == pytest.approx(slopes @ modes, rel=1e-9, abs=1e-10)
        assert pulled.gradients[row] == pytest.approx(r[row] @ slopes @ modes, rel=1e-9, abs=1e-9)
        assert pulled.u[row] == pytest.approx(states[0], rel=1e-9, abs=1e-11)
        assert pulled.adjoint[row] == pytest.approx(r[row] @ states[1:], rel=1e-9, abs=1e-11)
