"""Which solvers suit a problem's matrix, judged from its values at a typical state."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from pdebench.core.arrays import Floats
from pdebench.pde.statement.problem import Statement

_ASYMMETRY = 1e-13
#: Without pivoting, a pivot that grows this much would cost half the digits.
_GROWTH = 1e8


class MatrixTraits(NamedTuple):
    """These only choose a solver. Each solve is checked, so a wrong guess costs time and nothing else."""

    is_symmetric: bool
    #: Symmetric with a positive diagonal, so that Cholesky's method may work
    may_be_definite: bool
    #: With zeros on the diagonal, or nearly, so that elimination needs pivoting
    is_saddle: bool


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
    with np.errstate(all="ignore"):
        scaled = sparse.diags_array(1 / diagonal) @ inner
        weak = (diagonal == 0).any() or (np.abs((scaled * scaled.T).data) > _GROWTH).any()
    faults = np.array([not symmetric, not (diagonal > 0).all(), weak], int)
    skewed, negative, saddle = unknowns.comm.allreduce(faults)
    return MatrixTraits(not skewed, not (skewed or negative), bool(saddle))
