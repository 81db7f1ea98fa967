"""Linear solves with the Jacobian, refined where its factor alone would lose digits."""

from collections.abc import Callable

import numpy as np

from pdebench.core.arrays import NEAR_UNDERFLOW, Floats
from pdebench.core.errors import SampleError
from pdebench.pde.backends.backend import Backend, Mask, Values
from pdebench.pde.statement.unknowns import Unknowns
from pdebench.pde.stepping.vector_kernels import largest_by_component, step_back

#: A solution has converged once a correction is this small beside it. The correction is still applied.
TOLERANCE = 1e-10
#: Where rounding stops that, this is the largest relative error that is accepted.
ACCURACY = 1e-8
#: Solves with a larger estimated error are refined.
_REFINED = 1e-11
_MAX_REFINEMENTS = 20

SINGULAR = (
    "the problem is singular, or so nearly that rounding would decide u. Is a Dirichlet condition missing, "
    "is a rigid motion or the level of a pressure left free, or does a coefficient vanish?"
)
NOT_FINITE = (
    "a form or its derivative is not finite; look for an overflow, a division by zero, or a root or "
    "logarithm of a number that is not positive"
)


def fail(lanes: Mask, cause: str) -> None:
    """Raise for the first of `lanes`, if there is one. The engine turns its number into a sample's."""
    if lanes.any():
        raise SampleError(int(lanes.argmax()), cause)


class Linearised:
    """One thread's factor. Every call is collective."""

    def __init__(self, backend: Backend, unknowns: Unknowns) -> None:
        self._jacobian, self._unknowns = backend.jacobian(), unknowns
        self.all = np.ones(backend.lanes, bool)
        #: The lanes whose solves need refining
        self.doubtful, self._has_doubts = ~self.all, False
        self._residual, self._correction = backend.zeros(2, 1, unknowns.size)

    @property
    def asymmetric(self) -> Mask:
        return self._jacobian.asymmetric

    def try_factor(self, values: Values, wanted: Mask) -> tuple[Mask, Mask]:
        """Returns the wanted lanes whose matrix is singular, and those where it is not finite."""
        errors = self._jacobian.factor(values, wanted)
        self.doubtful = wanted & (errors > _REFINED)
        self._has_doubts = bool(self.doubtful.any())
        return wanted & (errors >= 1), wanted & np.isnan(errors)

    def factor(self, values: Values) -> None:
        singular, not_finite = self.try_factor(values, self.all)
        fail(not_finite, NOT_FINITE)
        fail(singular, SINGULAR)

    def try_solve(self, b: Floats, x: Floats, wanted: Mask) -> Mask:
        """For a correction (dofs, lanes), which needs few digits. Returns the wanted lanes that have none."""
        return self._jacobian.solve(b[None], x[None], False, wanted, rough=True) & wanted

    def solve(self, b: Floats, x: Floats, wanted: Mask, transposed: bool = False) -> None:
        """For (count, dofs, lanes) arrays."""
        if (failed := self._jacobian.solve(b, x, transposed, wanted) & wanted).any():
            not_finite = self._unknowns.comm.allreduce((~np.isfinite(b)).sum(axis=(0, 1))) > 0
            fail(failed & not_finite, NOT_FINITE)
            fail(failed, SINGULAR)

    def sizes(self, vector: Floats) -> Floats:
        """(components, lanes) the largest size of a consistent vector's entries, in each component of u."""
        unknowns = self._unknowns
        return self.largest_of_ranks(
            largest_by_component(vector, unknowns.component_of, len(unknowns.components))
        )

    def largest_of_ranks(self, own: np.ndarray) -> np.ndarray:
        """Entry by entry. A single rank makes no MPI call, as its threads may be here at once."""
        comm = self._unknowns.comm
        return own if comm.size == 1 else np.max(comm.allgather(own), axis=0)

    def refine(self, x: Floats, set_residual: Callable[[Floats], None], transposed: bool = False) -> None:
        """Improve the doubtful lanes of x, with residuals from the form itself.

        The form takes differences of u before it multiplies by a coefficient, and so keeps digits that the
        matrix's rounded entries have lost.
        """
        if not self._has_doubts:
            return
        active, last = self.doubtful.copy(), np.full(len(self.all), np.inf)
        for _ in range(_MAX_REFINEMENTS):
            if not active.any():
                return
            set_residual(self._residual[0])
            self.solve(self._residual, self._correction, active, transposed)
            step_back(x, self._correction[0], active.astype(float), x)
            size, change = (self.sizes(each).max(axis=0) for each in (x, self._correction[0]))
            size += NEAR_UNDERFLOW
            stalled = change > last / 2
            fail(active & stalled & ~(change <= ACCURACY * size), SINGULAR)
            active &= ~(stalled | (change <= TOLERANCE * size))
            last = change
        fail(active, SINGULAR)
