"""Saddle points without pivoting.

A constraint, such as a pressure, has no diagonal entry to speak of. It gains one as the unknowns that it
constrains are eliminated, so it waits for them. Waiting for all is safe if the constraints are
independent. Waiting for some often is too, and keeps the factor far sparser.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from pdebench.core.arrays import Integers

#: A smaller share of a constraint's coupling is rounding, where the exact entry is zero.
_NEGLIGIBLE = 1e-20


class Constraints(NamedTuple):
    unknowns: Integers
    #: (constraints, all unknowns) sparse: each one's share in the pivot of each constraint
    shares: Any
    #: The share of its pivot that a constraint waits for
    patience: float = 1.0

    @classmethod
    def of(cls, matrix: Any, is_constraint: np.ndarray) -> "Constraints | None":
        """From a sparse matrix of typical values. None if one of them constrains nothing."""
        unknowns = np.flatnonzero(is_constraint)
        inverse = sparse.diags_array(~is_constraint / np.where(is_constraint, 1, abs(matrix.diagonal())))
        gains = abs(matrix[unknowns] @ inverse) * abs(matrix.T.tocsr()[unknowns])
        if not ((totals := gains.sum(axis=1)) > 0).all():
            return None
        shares = sparse.csr_array(sparse.diags_array(1 / totals) @ gains)
        shares.data[shares.data < _NEGLIGIBLE] = 0.0
        shares.eliminate_zeros()
        return cls(unknowns, shares)

    def delayed(self, order: Integers) -> Integers:
        """This order of elimination, with each constraint moved as far back as it needs."""
        position, counts = np.argsort(order).astype(float), np.diff(self.shares.indptr)
        rows, met = np.repeat(np.arange(len(counts)), counts), position[self.shares.indices]
        in_turn, last = np.lexsort((met, rows)), self.shares.indptr[1:] - 1
        if self.patience < 1:  # each row's shares add up to 1
            last = np.searchsorted(self.shares.data[in_turn].cumsum(), np.arange(len(counts)) + self.patience)
        position[self.unknowns] = np.maximum(position[self.unknowns], met[in_turn[last]] + 0.5)
        return np.argsort(position, kind="stable")
