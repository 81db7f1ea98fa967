"""Which solvers suit a problem's matrix, judged from its values at a typical state."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from pdebench.core.arrays import Floats, Integers
from pdebench.pde.statement.problem import Statement

_ASYMMETRY = 1e-13
#: Without pivoting, a pivot that grows this much would cost half the digits.
_GROWTH = 1e8


class MatrixTraits(NamedTuple):
    """These only choose a solver. Each solve is checked, so a wrong guess costs time and nothing else."""

    is_symmetric: bool
    #: Symmetric with a positive diagonal, so that Cholesky's method may work
    may_be_definite: bool


def typical_values(statement: Statement, lanes: int) -> dict[Any, Floats]:
    """No input is at its centre and u is not flat, since terms may vanish there."""
    random, unknowns, inputs = np.random.default_rng(0), statement.unknowns, statement.inputs
    values = {function: np.empty((function.x.array.size, lanes)) for function in statement.varying}
    x = random.uniform(0.2, 0.6, len(inputs.inputs)) * random.choice([-1, 1], len(inputs.inputs))
    inputs.fill(np.tile(inputs.inputs.to_physical(x), (lanes, 1)), values)
    lower, upper = statement.domain.bounds()
    # Slopes stay small whatever the mesh's units, so that a deformed cell is not turned inside out.
    waves = np.sin((unknowns.points - lower) / (upper - lower) @ [2.0, 3.0, 1.0][: len(lower)])
    u = 0.5 + 0.05 * min(1.0, (upper - lower).min()) * waves * (1 + unknowns.component_of % 3) / 3
    values[statement.u][:] = values[statement.previous][:] = u[:, None]
    values[statement.time][:] = statement.timeline.time(1)
    return values


def matrix_traits(matrix: Any, statement: Statement) -> MatrixTraits:
    """Collective. `matrix` is this rank's additive share, (dofs, dofs) and sparse."""
    unknowns, free = statement.unknowns, ~statement.dirichlet.values.given
    diagonal = unknowns.summed(matrix.diagonal())[free]
    inner = sparse.csr_array(matrix)[free][:, free]
    skew, roots = sparse.coo_array(inner - inner.T), np.sqrt(abs(inner).sum(axis=1))
    symmetric = (np.abs(skew.data) <= _ASYMMETRY * roots[skew.row] * roots[skew.col]).all()
    skewed, negative = unknowns.comm.allreduce(np.array([not symmetric, not (diagonal > 0).all()], int))
    return MatrixTraits(not skewed, not (skewed or negative))


def weak_unknowns(inner: Any, parts: Integers) -> np.ndarray | None:
    """Those whose diagonal entries in the free dofs' matrix are zero or nearly. None if that is unclear.

    Of two entries that are tiny beside their coupling, the smaller part's is blamed, as a pressure's is.
    """
    is_weak = (diagonal := inner.diagonal()) == 0
    scaled = sparse.diags_array(~is_weak / np.where(is_weak, 1, diagonal)) @ inner
    growth = sparse.coo_array(scaled * scaled.T)
    i, j = (ends[np.abs(growth.data) > _GROWTH] for ends in growth.coords)
    if (parts[i] == parts[j]).any():
        return None
    rank = np.argsort(np.argsort(np.bincount(parts)))[parts]
    is_weak[np.where(rank[i] < rank[j], i, j)] = True
    return is_weak
