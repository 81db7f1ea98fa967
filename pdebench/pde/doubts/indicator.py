"""A cheap bound on the mesh's error, which spares most runs the measurement on a finer mesh."""

import math
from collections.abc import Callable

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.samples import rows_per_chunk, spans
from pdebench.pde.edge_solvers.coefficient import log_coefficient
from pdebench.pde.edge_solvers.interface import ACCURACY
from pdebench.pde.fast_case.edge_engine import ModesEngine
from pdebench.pde.fast_case.reduction import Simplices


def indicator(engine: ModesEngine, mesh: Simplices, x: Floats) -> float:
    """A generous guess of the relative error of any output and its gradient, at (n, terms) points."""
    outputs, bound = engine.solver.count, _recovery_bound(mesh)
    counts = np.bincount(mesh.cell_of_point)
    a = [
        np.exp(np.bincount(mesh.cell_of_point, log) / counts).repeat(len(mesh.nodes) // len(counts))
        for log in log_coefficient(engine.expansion, x)
    ]
    errors = np.empty((len(x), outputs))
    for span in spans(errors.size, rows_per_chunk(len(mesh.node_points))):
        samples, chosen = np.divmod(np.arange(*span), outputs)
        r = 1.0 * np.equal.outer(chosen, np.arange(outputs))
        states = engine.states(x[samples], r)
        f = np.abs(states.f[r > 0])
        # The error changes with x as a does, so it can be small beside f and yet large beside f's changes.
        changes = np.linalg.norm(states.gradients, axis=1) / engine.field.deviation
        bounds = [
            bound(a[sample], u, p) for sample, u, p in zip(samples, states.u, states.adjoint, strict=True)
        ]
        errors[samples, chosen] = bounds / np.maximum(np.minimum(f, changes), ACCURACY * f + 1e-300)
    return float(errors.mean(axis=0).max())


def _recovery_bound(mesh: Simplices) -> Callable[[Floats, Floats, Floats], float]:
    """From a on the simplices, u and p to ∫ a |∇(u - u_h)| |∇(p - p_h)|, which bounds the error in f.

    As in Zienkiewicz and Zhu's estimator, the mean of the gradients around a vertex stands for the exact one.
    Only vertices count, so degree 2 is overstated.
    """
    nodes, dimension = np.ascontiguousarray(mesh.nodes.T), mesh.node_points.shape[1]
    corners = mesh.node_points[mesh.nodes]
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

    # The volumes, times the size of whatever else multiplies a
    weights = mesh.conductances * (volumes * math.factorial(dimension)) ** (2 / dimension)
    return lambda a, u, p: float((slope_error(u) * a) @ (weights * slope_error(p)))
