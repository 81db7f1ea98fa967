"""One thread's matrices. Each lane goes to the first method that solves it: Cholesky, LU or PETSc's LU."""

import threading

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.linalg.checked.accuracy import BACKWARD_TOLERANCE, forward_errors, refine
from pdebench.linalg.checked.lane_values import LaneValues
from pdebench.linalg.checked.methods import LaneMethod, PanelMethod, PivotingMethod
from pdebench.linalg.numeric.by_rows import RowSlots
from pdebench.linalg.symbolic.plan import Plan


class LaneMatrices:
    """Masks of lanes are boolean, (lanes,). What a lane gets never depends on the others, to the bit."""

    def __init__(self, plan: Plan, slots: RowSlots, noise: Floats, symmetric: bool, lanes: int) -> None:
        self._matrices, self._noise = LaneValues(slots, lanes), noise
        #: (slots, lanes). Zero and assemble them, and then leave them alone until the next `factor`.
        self.values = self._matrices.values
        kinds = (True, False) if symmetric else (False,)
        batched = [PanelMethod(self._matrices, plan, noise, kind) for kind in kinds]
        #: The method that is tried first
        self.preferred = batched[0]
        self._methods: list[LaneMethod] = [*batched, PivotingMethod(self._matrices)]
        #: For each lane, the place in `_methods` from which its solves start
        self._first = np.zeros(lanes, int)
        #: The batched method that solves all lanes first, and the lanes that it serves
        self._leader, self._led = 0, np.ones(lanes, bool)
        self._rescuing = threading.Lock()

    @property
    def rescued(self) -> np.ndarray:
        """The lanes that the last `factor`, or a solve since, gave to PETSc."""
        return self._methods[-1].tried.copy()

    def factor(self, wanted: np.ndarray) -> Floats:
        """Returns the estimated relative error of a solve in each wanted lane.

        It is 0 if the pivots show no cancellation, and at least 1 if the matrix is singular or not finite.
        """
        self._matrices.changed()
        for method in self._methods:
            method.tried[:] = False
        self._first[:], self._leader, errors = 0, 0, np.zeros(len(wanted))
        if (wanted & ~self.preferred.factor(wanted)[1]).any():
            with np.errstate(all="ignore"):
                errors = self._choose_methods(wanted)
            if (least := self._first[wanted].min()) < len(self._methods) - 1:
                self._leader = least
        self._led = self._first == self._leader
        return errors

    def _choose_methods(self, wanted: np.ndarray) -> Floats:
        errors, waiting = np.where(wanted, np.inf, 0.0), wanted.copy()
        self._first[wanted] = len(self._methods)
        for place, method in enumerate(self._methods):
            usable, trusted = method.factor(waiting)
            estimates = np.where(trusted, 0.0, np.nan)
            if (suspect := waiting & usable & ~trusted).any():
                estimates[suspect] = forward_errors(method, self._noise, suspect)[suspect]
            served = waiting & ~np.isnan(estimates)
            errors[served], self._first[served] = estimates[served], place
            waiting &= ~served
            if not (waiting.any() and (waiting := waiting & self._matrices.finite()).any()):
                break
        return errors

    def solve(
        self,
        b: Floats,
        x: Floats,
        transposed: bool,
        wanted: np.ndarray,
        tolerance: float = BACKWARD_TOLERANCE,
    ) -> np.ndarray:
        """Solve A x = b, or Aᵀ x = b. Returns the wanted lanes whose backward error stays above `tolerance`.

        b and x are different C-contiguous arrays, (sides, dofs, lanes). b is read at the free dofs, and x
        gets 0 at the fixed ones. A side that is not solved gets NaN.
        """
        shape = (len(b), len(self._noise), self._matrices.lanes)
        if not (b.shape == x.shape == shape and b.flags.c_contiguous and x.flags.c_contiguous):
            raise ValueError(f"b and x should be C-contiguous, with shape {shape}")
        leader = self._methods[self._leader]
        leader.solve(b, x, transposed, wanted)
        unsolved = wanted & ~(self._led & leader.check(b, x, transposed, tolerance))
        if unsolved.any():
            with self._rescuing, np.errstate(all="ignore"):
                for side in np.flatnonzero(unsolved.any(axis=1)):
                    unsolved[side] &= ~self._persevere(
                        b[side][None], x[side][None], transposed, unsolved[side], tolerance
                    )
        return unsolved.any(axis=0)

    def _persevere(
        self, b: Floats, x: Floats, transposed: bool, lanes: np.ndarray, tolerance: float
    ) -> np.ndarray:
        """Refine one side, by one method after another. Returns the `lanes` that are solved."""
        solved, trial = np.zeros_like(lanes), np.empty_like(x)
        free = np.diff(self._matrices.slots.start) > 0
        finite = lanes & np.isfinite(b[0]).all(axis=0, where=free[:, None])
        for place, method in enumerate(self._methods):
            if (trying := finite & ~solved & (self._first <= place)).any():
                trying &= method.factor(trying)[0]
                if place == self._leader:
                    trial[:] = x
                else:
                    method.solve(b, trial, transposed, trying)
                solved |= (found := refine(method, b, trial, transposed, trying, tolerance))
                np.copyto(x, trial, where=found)
        np.copyto(x, np.nan, where=lanes & ~solved & free[:, None])
        return solved
