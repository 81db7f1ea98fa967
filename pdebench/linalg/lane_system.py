"""Sparse systems with one matrix in each lane, for callers that assemble on lanes."""

import threading

import numpy as np
from scipy import sparse

from pdebench.core.arrays import Floats, Integers
from pdebench.linalg import Factors, analyse
from pdebench.linalg.lanes import LANES, lane_array
from pdebench.linalg.pattern import Pattern, SparseMatrix
from pdebench.linalg.symbolic.plan import plan_bytes
from pdebench.linalg.symbolic.supernodes import find_supernodes

_PETSC = threading.Lock()


class LaneAnalysis:
    """The order of elimination, and what it would cost."""

    def __init__(self, coupling: SparseMatrix, free: np.ndarray, symmetric: bool, points: Floats) -> None:
        self.free, self.symmetric = free, symmetric
        self.pattern = Pattern(sparse.csr_array(coupling)[free][:, free])
        edges = np.column_stack([self.pattern.rows, self.pattern.columns])
        supernodes = find_supernodes(self.pattern.size, edges[edges[:, 0] > edges[:, 1]])
        self.shared_bytes, self.workspace_bytes = plan_bytes(supernodes)
        self.multiplications = supernodes.multiplications


class LaneSystem:
    """The plan, which threads share."""

    def __init__(self, analysis: LaneAnalysis) -> None:
        self.free, self.pattern = analysis.free, analysis.pattern
        shape = sparse.coo_array((np.ones(len(self.pattern.rows)), (self.pattern.rows, self.pattern.columns)))
        self.cholesky = analyse(shape) if analysis.symmetric else None
        self.lu = analyse(shape, "petsc")

    def slot_of(self, rows: Integers, columns: Integers) -> Integers:
        unknown = np.maximum(np.cumsum(self.free) - 1, 0)
        slots = self.pattern.find(unknown[rows], unknown[columns])
        return np.where(self.free[rows] & self.free[columns], slots, len(self.pattern.rows))

    def matrices(self) -> "LaneMatrices":
        return LaneMatrices(self)


class LaneMatrices:
    """One thread's matrices and their factors."""

    def __init__(self, system: LaneSystem) -> None:
        self._system = system
        self.values = lane_array(len(system.pattern.rows) + 1)
        self.rescued = np.zeros(LANES, bool)
        self._rescues: dict[int, Factors] = {}

    def factor(self, wanted: np.ndarray) -> Floats:
        values, errors = self.values[:-1].T, np.zeros(LANES)
        self.rescued = wanted.copy()
        if self._system.cholesky:
            self._factors = self._system.cholesky.factor(values, check=False)
            self.rescued &= np.isin(np.arange(LANES), list(self._factors.failures))
        with _PETSC:
            self._rescues = {}
            for lane in np.flatnonzero(self.rescued).tolist():
                self._rescues[lane] = self._system.lu.factor(values[lane], check=False)
                errors[lane] = np.inf if self._rescues[lane].failures else 0.0
        return errors

    def solve(self, b: Floats, x: Floats, transposed: bool, wanted: np.ndarray) -> np.ndarray:
        free = self._system.free
        sides = b[:, free].T
        found = self._factors.solve(sides) if self._system.cholesky else np.zeros(sides.shape)
        with _PETSC:
            for lane, factors in self._rescues.items():
                found[lane] = factors.solve(sides[lane], transposed=transposed)
        x[:] = 0.0
        x[:, free] = found.T
        return wanted & ~np.isfinite(found).all(axis=(1, 2))
