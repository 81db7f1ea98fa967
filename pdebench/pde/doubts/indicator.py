"""A cheap bound on the mesh's error, which spares most runs the measurement on a finer mesh."""

import math

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.pde.discrete_problem import DiscreteProblem
from pdebench.pde.discretisation import Discretisation
from pdebench.pde.solvers.interface import ACCURACY


def indicator(problem: DiscreteProblem, x: Floats) -> float:
    """A generous guess of the relative error of f and its gradient at (n, terms) points, on one rank."""
    f, gradients, states = problem.solver.states(problem.expansion, x)
    # The error changes with x as a does, so it can be small beside f and yet large beside f's changes.
    changes = np.linalg.norm(gradients, axis=2) / problem.field.deviation
    sizes = np.maximum(np.minimum(np.abs(f), changes), ACCURACY * np.abs(f) + 1e-300)
    return float(
        (_recovery_bound(problem.mesh, problem.log_a_on_cells(x), states) / sizes).mean(axis=0).max()
    )


def _recovery_bound(mesh: Discretisation, log_a: Floats, states: Floats) -> Floats:
    """(n, q) ∫ a |∇(u - u_h)| |∇(p - p_h)|, which bounds the error in f.

    `log_a` is (n, cells) and `states` is (n, 1 + q, nodes). As in Zienkiewicz and Zhu's estimator, the
    mean of the gradients around a vertex stands for the exact one. Only vertices count, which overstates
    degree 2.
    """
    nodes, dimension = np.ascontiguousarray(mesh.cell_nodes.T), mesh.node_points.shape[1]
    corners = mesh.node_points[mesh.cell_nodes]
    edges = corners[:, 1:] - corners[:, :1]
    inverse = np.ascontiguousarray(np.linalg.inv(edges).transpose(1, 2, 0))
    volumes = np.abs(np.linalg.det(edges)) / math.factorial(dimension)

    def around_vertices(values: Floats) -> Floats:
        return np.sum([np.bincount(corner, values, len(mesh.node_points)) for corner in nodes], axis=0)

    patches = np.maximum(around_vertices(volumes), 1e-300)

    def slope_error(values: Floats) -> Floats:
        rises, squares = values[nodes[1:]] - values[nodes[0]], np.zeros(len(volumes))
        for slope in (inverse * rises).sum(axis=1):
            squares += (((around_vertices(volumes * slope) / patches)[nodes] - slope) ** 2).mean(axis=0)
        return np.sqrt(squares)

    def bounds(log: Floats, u: Floats, *adjoints: Floats) -> list[float]:
        flux_error = slope_error(u) * np.exp(log)
        return [volumes @ (flux_error * slope_error(p)) for p in adjoints]

    return np.array([bounds(log, *state) for log, state in zip(log_a, states, strict=True)])
