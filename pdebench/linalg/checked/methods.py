"""The ways to factor the lanes' matrices. Each does its work, and takes its memory, when first asked."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.linalg.checked.lane_values import LaneValues
from pdebench.linalg.lanes import zeros_in_lanes
from pdebench.linalg.numeric.by_rows import copy_free, find_asymmetry, find_roots
from pdebench.linalg.numeric.factorisation import factor_panels
from pdebench.linalg.numeric.strips import MAGNIFICATION, MINUS_LEAST_SHRINKAGE, SHRINKAGE
from pdebench.linalg.numeric.triangular import SIDES_AT_ONCE, solve_in_place
from pdebench.linalg.one_lane import for_kernels
from pdebench.linalg.petsc.lu import PivotedFactors
from pdebench.linalg.symbolic.plan import Plan

#: An entry may differ from its mirror image by this share of √|A_ii A_jj|. Solves refine the difference away.
_SYMMETRY_TOLERANCE = 1e-12
#: A pivot is suspect if it is this many times smaller or larger than its diagonal entry,
_SUSPECT_RATIO = 1e4
#: or if it magnifies rounding errors so much. A sound problem in 2D magnifies them by a few for each unknown.
_SUSPECT_MAGNIFICATION, _SUSPECT_FOR_EACH_DOF = 4e6, 100
#: A pivot that is so many times smaller than its diagonal entry may be nothing but rounding.
_LOST_RATIO = 1e10


class LaneMethod(ABC):
    """Masks of lanes are boolean, (lanes,)."""

    def __init__(self, matrices: LaneValues) -> None:
        self.matrices = matrices
        #: The lanes whose present values it has tried to factor
        self.tried = np.zeros(matrices.lanes, bool)

    @abstractmethod
    def factor(self, lanes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Factor at least these, unless it has. Returns those that it can solve, and those that it trusts."""

    @abstractmethod
    def solve(self, b: Floats, x: Floats, transposed: bool, lanes: np.ndarray) -> None:
        """Write all of x, (sides, dofs, lanes), with no check. Only `lanes` need be right."""

    def check(self, b: Floats, x: Floats, transposed: bool, tolerance: float) -> np.ndarray:
        """(sides, lanes) whether a solution straight from `solve` needs no refinement."""
        return self.matrices.backward_errors(b, x, transposed, x[0])[0] <= tolerance


class PanelMethod(LaneMethod):
    """Cholesky if `symmetric`, or else LU without pivoting. Either takes all lanes at once."""

    def __init__(self, matrices: LaneValues, plan: Plan, noise: Floats, symmetric: bool) -> None:
        super().__init__(matrices)
        self._plan, self._noise, self._halves = plan, noise, 1 if symmetric else 2
        self._most_magnification = max(_SUSPECT_MAGNIFICATION, _SUSPECT_FOR_EACH_DOF * len(noise))
        self._signs, self._asymmetry = np.zeros((3, matrices.lanes)), np.zeros(matrices.lanes)
        #: The lanes whose factors are finite, and those that Cholesky refused as not symmetric
        self.usable, self.asymmetric = np.zeros((2, matrices.lanes), bool)

    @cached_property
    def _factors(self) -> Floats:
        return for_kernels(zeros_in_lanes(self.matrices.lanes, self._halves, self._plan.entries))

    @cached_property
    def _vectors(self) -> Floats:
        return zeros_in_lanes(self.matrices.lanes, 1 + self._halves, len(self._noise))

    def factor(self, lanes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not self.tried[0]:
            self._factor()
            self.tried[:] = True
        return self.usable, self._trusted

    def loses_a_pivot(self) -> bool:
        """Factor the present values, and say whether a pivot cancels in some lane, or is not finite."""
        self._factor()
        return not (self.usable & (self._signs[SHRINKAGE] < _LOST_RATIO)).all()

    def _factor(self) -> None:
        slots, values, signs = self.matrices.slots, for_kernels(self.matrices.values), self._signs
        roots, probes = for_kernels(self._vectors[0]), for_kernels(self._vectors[1:])
        find_roots(slots, values, roots)
        factor_panels(self._plan, values, self._noise, self._factors, roots, probes, for_kernels(signs))
        if self._halves == 1:
            find_asymmetry(slots, values, roots, for_kernels(self._asymmetry))
            self.asymmetric = self._asymmetry > _SYMMETRY_TOLERANCE
        self.usable = (self._asymmetry <= _SYMMETRY_TOLERANCE) & np.isfinite(signs[MAGNIFICATION])
        self._stable = self.usable & (signs[MINUS_LEAST_SHRINKAGE] < -1 / _SUSPECT_RATIO)
        self._trusted = (
            self._stable
            & (signs[SHRINKAGE] < _SUSPECT_RATIO)
            & (signs[MAGNIFICATION] < self._most_magnification)
        )

    def solve(self, b: Floats, x: Floats, transposed: bool, lanes: np.ndarray) -> None:
        first, second = self._factors[-1 if transposed else 0], self._factors[0 if transposed else -1]
        b, x = for_kernels(b), for_kernels(x)
        for start in range(0, len(b), SIDES_AT_ONCE):
            sides = slice(start, start + SIDES_AT_ONCE)
            copy_free(self.matrices.slots, b[sides], x[sides])
            solve_in_place(self._plan, first, second, x[sides])

    def check(self, b: Floats, x: Floats, transposed: bool, tolerance: float) -> np.ndarray:
        """Where x is tiny, even stable factors leave residuals that are large beside those rows' terms.

        Then it is enough that they are small beside the largest row's, with the diagonal scaled to 1.
        """
        small = self.matrices.backward_errors(b, x, transposed, self._vectors[0]) <= tolerance
        return small[0] | (small[1] & self._stable)


class PivotingMethod(LaneMethod):
    """PETSc's LU, lane by lane. It gets the equilibrated matrix, or its pivots would follow the units."""

    def __init__(self, matrices: LaneValues) -> None:
        super().__init__(matrices)
        self._factors: dict[int, PivotedFactors] = {}

    @cached_property
    def _places(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The free dofs, and each slot's row and column among them."""
        counts = np.diff(self.matrices.slots.start)
        free = np.flatnonzero(counts)
        rows = np.repeat(np.arange(len(free)), counts[free])
        return free, rows, rows[self.matrices.slots.mirror]

    def factor(self, lanes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        free, rows, columns = self._places
        for lane in np.flatnonzero(lanes & ~self.tried).tolist():
            if lane not in self._factors:
                self._factors[lane] = PivotedFactors(len(free), rows, columns)
            left, right = (scales[0, free, lane] for scales in self.matrices.scales())
            self._factors[lane].set_values(left[rows] * self.matrices.values[:-1, lane] * right[columns])
            self.tried[lane] = True
        return self.tried, np.zeros_like(lanes)

    def solve(self, b: Floats, x: Floats, transposed: bool, lanes: np.ndarray) -> None:
        free, x[:] = self._places[0], 0.0
        for lane in np.flatnonzero(lanes).tolist():
            left, right = (scales[0, free, lane] for scales in self.matrices.scales(transposed))
            for side in range(len(b)):
                x[side, free, lane] = right * self._factors[lane].solve(
                    left * b[side, free, lane], transposed
                )
