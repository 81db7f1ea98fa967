"""Sparse systems with one matrix in each lane, for callers that assemble on lanes.

A `LaneAnalysis` says what they would cost. A `LaneSystem` is the plan, which threads share. Each thread takes
its own `LaneMatrices` from it, to assemble, factor and solve.
"""

import numpy as np

from pdebench.core.arrays import Integers
from pdebench.linalg.checked.lane_matrices import LaneMatrices
from pdebench.linalg.lanes import LANES, aligned_copy
from pdebench.linalg.numeric.by_rows import RowSlots
from pdebench.linalg.pattern import Pattern, SparseMatrix
from pdebench.linalg.symbolic.constraints import Constraints
from pdebench.linalg.symbolic.ordering import Orders
from pdebench.linalg.symbolic.plan import build_plain_plan, plan_bytes
from pdebench.linalg.symbolic.supernodes import find_supernodes

__all__ = ["LaneAnalysis", "LaneMatrices", "LaneSystem"]

#: The plan's tables take about so many bytes for each entry of the matrix, beside its tiles.
_TABLE_BYTES = 64
#: A workspace holds up to so many vectors, while it estimates errors.
_VECTORS = 16


class LaneAnalysis:
    """The order of elimination, and what follows from it."""

    def __init__(
        self,
        coupling: SparseMatrix | Pattern,
        free: np.ndarray,
        symmetric: bool,
        dimension: int | None = None,
        orders: Orders = "likeliest",
        constraints: Constraints | None = None,
    ) -> None:
        """`coupling` says which dofs meet, `free` which are unknown, and `dimension` is their space's.

        `symmetric` says which method to try first. Either way, both triangles are assembled. `constraints`
        are numbered among the free dofs.
        """
        self.pattern = coupling if isinstance(coupling, Pattern) else Pattern(coupling)
        self.symmetric, self.free_dofs = symmetric, np.flatnonzero(free)
        #: The pattern's entry in each slot, and its row and column among the free dofs
        self.entries = np.flatnonzero(free[self.pattern.rows] & free[self.pattern.columns])
        unknown = np.cumsum(free, dtype=np.int32) - 1
        self.rows, self.columns = (
            unknown[dofs[self.entries]] for dofs in (self.pattern.rows, self.pattern.columns)
        )
        edges = np.column_stack([self.rows, self.columns])[self.rows > self.columns]
        self.supernodes = find_supernodes(
            len(self.free_dofs), edges, dimension, orders, constraints=constraints
        )
        self.constraint_dofs = self.free_dofs[constraints.unknowns if constraints else slice(0)]
        halves, (tiles, factor) = 1 if symmetric else 2, plan_bytes(self.supernodes, bordered=False)
        #: The memory of the `LaneSystem`
        self.shared_bytes = tiles + _TABLE_BYTES * len(self.entries)
        #: That of each `LaneMatrices`. It nearly triples if symmetric matrices turn out to need LU.
        self.workspace_bytes = halves * factor + 8.0 * LANES * (len(self.entries) + _VECTORS * len(free))
        #: Those of one matrix's factorisation
        self.multiplications = halves * self.supernodes.multiplications


class LaneSystem:
    """Every address that the kernels use. It never changes."""

    def __init__(self, analysis: LaneAnalysis) -> None:
        self._pattern, self._symmetric = analysis.pattern, analysis.symmetric
        dofs, count, free_dofs = self._pattern.size, len(analysis.entries), analysis.free_dofs
        self._slot_of_entry = np.full(len(self._pattern.rows), count, np.int32)
        self._slot_of_entry[analysis.entries] = np.arange(count)
        rows, columns, every = free_dofs[analysis.rows], free_dofs[analysis.columns], np.arange(dofs)
        tables = (
            np.searchsorted(rows, np.arange(dofs + 1)),
            columns,
            self.slot_of(columns, rows),
            self.slot_of(every, every),
            np.isin(every, analysis.constraint_dofs),
        )
        self._slots = RowSlots(*(aligned_copy(table, np.int32) for table in tables))
        plan = build_plain_plan(analysis.supernodes, analysis.rows, analysis.columns, self._slots.mirror)
        # With dofs for its nodes, the plan solves in the caller's own vectors.
        self._plan = plan._replace(nodes=aligned_copy(np.append(free_dofs, 0)[plan.nodes], np.int32))
        #: Those of one triangular factor
        self.entries = plan.entries
        self._noise = np.random.default_rng(0).standard_normal(dofs)

    def slot_of(self, rows: Integers, columns: Integers) -> Integers:
        """Where these entries go in `LaneMatrices.values`. Fixed rows and columns go to an ignored slot."""
        entries = self._pattern.find(rows, columns)
        if (entries < 0).any():
            raise ValueError("an entry lies outside the coupling that was analysed")
        return self._slot_of_entry[entries]

    def matrices(self, lanes: int = LANES) -> LaneMatrices:
        """With one lane, a matrix gets the same bits as with all."""
        return LaneMatrices(self._plan, self._slots, self._noise, self._symmetric, lanes)
