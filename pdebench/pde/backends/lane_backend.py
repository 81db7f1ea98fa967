"""The fast back end: forms and factors with one sample in each SIMD lane."""

import copy
from typing import Any

import numpy as np
from scipy import sparse

from pdebench.core.arrays import Floats
from pdebench.linalg.checked.accuracy import BACKWARD_TOLERANCE
from pdebench.linalg.lane_system import LaneAnalysis, LaneMatrices, LaneSystem
from pdebench.linalg.lanes import LANES, lane_array, zeros_in_lanes
from pdebench.linalg.pattern import Pattern
from pdebench.pde.assembly.lane_form import LaneForm
from pdebench.pde.backends.backend import Assembler, Backend, Jacobian, Mask, Values
from pdebench.pde.backends.traits import typical_values
from pdebench.pde.statement.problem import Statement

_ROUGH = 1e-9


def typical_matrix(statement: Statement, pattern: Pattern) -> sparse.csr_array:
    entries = lane_array(len(pattern.rows))
    form = LaneForm(statement.jacobian, statement.varying, pattern.find)
    form.add_to(entries, typical_values(statement, LANES))
    return sparse.csr_array((entries[:, 0], (pattern.rows, pattern.columns)))


class LaneBackend(Backend):
    name = "batched"
    lanes = LANES

    def __init__(self, statement: Statement, analysis: LaneAnalysis, threads: int) -> None:
        self.threads, self._system = threads, LaneSystem(analysis)
        self.is_symmetric, self.entries = analysis.symmetric, self._system.entries
        self._form = LaneForm(statement.jacobian, statement.varying, self._system.slot_of)

    def needs_pivoting(self, statement: Statement) -> bool:
        """Whether the order of elimination meets a pivot of zero, at typical values."""
        matrices = self._system.matrices()
        self._form.add_to(matrices.values, typical_values(statement, LANES))
        return matrices.preferred.loses_a_pivot()

    def on_one_lane(self) -> Backend:
        other = copy.copy(self)
        other.lanes = 1
        return other

    def zeros(self, *shape: int) -> Floats:
        return zeros_in_lanes(self.lanes, *shape)

    def assembler(self, form: Any, varying: list[Any]) -> Assembler:
        return LaneForm(form, varying).add_to

    def jacobian(self) -> Jacobian:
        return _LaneJacobian(self._form, self._system.matrices(self.lanes))


class _LaneJacobian(Jacobian):
    def __init__(self, form: LaneForm, matrices: LaneMatrices) -> None:
        self._form, self._matrices = form, matrices

    def factor(self, values: Values, wanted: Mask) -> Floats:
        entries = self._matrices.values
        entries.fill(0.0)
        self._form.add_to(entries, values)
        errors, self.asymmetric = self._matrices.factor(wanted), self._matrices.preferred.asymmetric
        for lane in np.flatnonzero(wanted & ~np.isfinite(errors)):
            errors[lane] = np.inf if np.isfinite(entries[:, lane]).all() else np.nan
        return errors

    def solve(self, b: Floats, x: Floats, transposed: bool, wanted: Mask, rough: bool = False) -> Mask:
        return self._matrices.solve(b, x, transposed, wanted, _ROUGH if rough else BACKWARD_TOLERANCE)
