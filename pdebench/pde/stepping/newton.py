"""Damped Newton iteration, in which each lane goes its own way to its own convergence.

Progress is measured by corrections and not by residuals, as in Deuflhard's natural monotonicity test, so the
units of the equations do not matter. A trial point's correction uses the factor at hand. While those shrink
fast, they serve as steps too, which saves factorisations.

Where u is tiny beside its largest value, a correction can pass for small while it still changes u's first
digit. Such places are then measured by themselves, and the iteration goes on.
"""

import numpy as np

from pdebench.core.arrays import NEAR_UNDERFLOW, Floats
from pdebench.pde.backends.backend import Mask, Values
from pdebench.pde.stepping.compiled_forms import CompiledForms
from pdebench.pde.stepping.linearised import ACCURACY, TOLERANCE, Linearised
from pdebench.pde.stepping.vector_kernels import copy_lanes, rows_times, step_back

MAX_ITERATIONS = 100
#: How often the iteration goes on for ever smaller parts of u. One that tends to zero would never end it.
_LOCAL_ROUNDS = 8
#: Each time, it asks after so many iterations whether the form has run out of digits there.
_LOCAL_STAGES = (1, 3, 10, MAX_ITERATIONS)
_LEAST_DAMPING = 1e-10
#: An old factor's correction is taken untried if it is under this share of the one before.
_TRUSTED = 0.1
#: A factor is kept if so many more steps with it should be enough.
_CHEAP_STEPS = 7
#: A solution that tends to zero is measured against this share of its start.
_LEAST_SIZE = 1e-6


class Newton:
    """One thread's arrays. Calls are collective.

    The sizes of u and of its corrections are (components, lanes), since each may have its own units.
    """

    def __init__(self, forms: CompiledForms, linear: Linearised) -> None:
        self._forms, self._linear, dofs = forms, linear, forms.statement.unknowns.size
        self._trial, self._residual, self._step, self._next, self._last = forms.backend.zeros(5, dofs)
        #: (dofs, lanes) the entries of u that are also measured by themselves, in further rows of the sizes
        self._watched: Mask | None = None
        #: The lanes that `iterate` could not even start, by the cause
        self.singular_start = self.not_finite_start = ~linear.all
        self._jitter = 1 + 1e-15 * np.random.default_rng(0).standard_normal((dofs, 1))

    def iterate(self, u: Floats, values: Values, lanes: Mask, damped: bool) -> Mask:
        """Improve u, which is in `values` and has its Dirichlet values. Returns the lanes that failed."""
        self._u, self._values, self._watched = u, values, None
        going = self._converge(lanes, damped, MAX_ITERATIONS)
        failed = lanes & ~going
        for _ in range(_LOCAL_ROUNDS):
            self._watched = self._unsettled(going)
            if not (left := self._lanes_with(self._watched)).any():
                break
            going = np.zeros_like(lanes)
            for iterations in _LOCAL_STAGES:
                going |= self._converge(left, damped, iterations)
                left &= ~going
                if not (left := left & ~self._lacks_digits(left)).any():
                    break
            failed |= left
        return failed

    def _lacks_digits(self, lanes: Mask) -> Mask:
        """Whether the form is at its rounding in the watched places, as exp(u) - 1 is at u = 1e-20.

        A whole step then gains little although the Jacobian stays the same, which nonlinearity cannot cause.
        """
        if not lanes.any():
            return lanes
        linear, size = self._linear, self._size()
        lanes = lanes & ~np.logical_or(*linear.try_factor(self._values, lanes))
        step = self._correction(self._u, self._step, lanes)
        step_back(self._u, self._step, lanes.astype(float), self._trial)
        with_old = self._correction(self._trial, self._next, lanes)
        moved = {**self._values, self._forms.statement.u: self._trial}
        lanes &= ~np.logical_or(*linear.try_factor(moved, lanes))
        with_new = self._correction(self._trial, self._next, lanes)
        stalled = (with_old > _TRUSTED * step) & (abs(with_new - with_old) < 1e-3 * with_old)
        watched_rows = (stalled | (step <= TOLERANCE * size))[len(step) // 2 :]
        return lanes & watched_rows.all(axis=0) & (step.max(axis=0) <= ACCURACY * size.max(axis=0))

    def _unsettled(self, lanes: Mask) -> Mask:
        """(dofs, lanes) where the last correction was not small beside u, nor beside u's neighbours."""
        excess = (np.abs(self._last) - NEAR_UNDERFLOW) / ACCURACY
        sizes = np.abs(self._u)
        if (unsettled := (excess > sizes) & lanes).any():
            dofs = np.flatnonzero(unsettled.any(axis=1)).astype(np.int32)
            unsettled[dofs] &= excess[dofs] > rows_times(self._forms.neighbours, dofs, sizes)
        return unsettled

    def _lanes_with(self, entries: Mask) -> Mask:
        """The lanes that have any of these entries, on any rank."""
        return self._linear.largest_of_ranks(entries.any(axis=0) if entries.any() else ~self._linear.all)

    def _converge(self, lanes: Mask, damped: bool, iterations: int) -> Mask:
        """Returns the lanes that converged."""
        u, values = self._u, self._values
        self._floor = _LEAST_SIZE * self._sizes(u) + NEAR_UNDERFLOW
        active, self._converged = lanes.copy(), np.zeros_like(lanes)
        for iteration in range(iterations):
            singular, not_finite = self._linear.try_factor(values, active)
            active &= ~(singular | not_finite)
            step = self._correction(u, self._step, active)
            not_finite |= active & ~np.isfinite(step).all(axis=0)
            if iteration == 0 and self._watched is None:
                self.singular_start, self.not_finite_start = singular, not_finite
            active &= ~not_finite
            self._finish(last := active & self._is_last(step), self._step)
            if (whole := last if damped else active).any():
                step_back(self._u, self._step, whole.astype(float), self._u)
            if damped and (active & ~whole).any():
                moved, following = self._take_damped_step(step, active & ~whole)
                self._keep_factor(step, following, moved)
                active &= moved
            if not (active := active & ~self._converged).any():
                break
        return self._converged

    def _finish(self, lanes: Mask, correction: Floats) -> None:
        if lanes.any():
            self._converged |= lanes
            copy_lanes(correction, lanes, self._last)

    def _sizes(self, vector: Floats) -> Floats:
        sizes = self._linear.sizes
        if self._watched is None:
            return sizes(vector)
        return np.vstack([sizes(vector), sizes(np.where(self._watched, vector, 0.0))])

    def _correction(self, u: Floats, out: Floats, wanted: Mask) -> Floats:
        """Returns its sizes, which are infinite where it failed."""
        self._forms.set_residual(u, self._values, self._residual)
        failed = self._linear.try_solve(self._residual, out, wanted)
        return np.where(failed, np.inf, self._sizes(out))

    def _size(self) -> Floats:
        return np.maximum(self._sizes(self._u), self._floor)

    def _is_last(self, step: Floats) -> Mask:
        return (step <= TOLERANCE * self._size()).all(axis=0)

    def _shrinkage(self, step: Floats, following: Floats) -> Floats:
        """Components that have converged are left out, as their corrections may be pure rounding."""
        counted = step > TOLERANCE * self._size()
        ratio = np.where(counted, following, 0).max(axis=0) / np.where(counted, step, 0).max(axis=0)
        return np.where(np.isfinite(following).all(axis=0), ratio, np.inf)

    def _take_damped_step(self, step: Floats, lanes: Mask) -> tuple[Mask, Floats]:
        """Returns the lanes that moved, and the sizes of their next corrections."""
        lanes, lengths = lanes.copy(), np.ones(len(lanes))
        small = lanes & (step.max(axis=0) <= ACCURACY * self._size().max(axis=0))
        while True:
            step_back(self._u, self._step, lengths, self._trial)
            following = self._correction(self._trial, self._next, lanes)
            ratio = self._shrinkage(step, following)
            refused = lanes & ~(ratio <= 1 - lengths / 4)
            if not refused.any():
                break
            if (noisy := self._is_rounding(step, refused & small)).any():
                self._finish(noisy, self._without_rounding(step))
            # The correction's excess grows as the square of the length, which suggests the next.
            shorter = lengths * np.clip(lengths / (2 * ratio), 0.1, 0.5)
            lengths, small = np.where(refused, shorter, lengths), small & ~refused
            lanes &= ~noisy & (lengths >= _LEAST_DAMPING)
        copy_lanes(self._trial, lanes, self._u)
        return lanes, following

    def _is_rounding(self, step: Floats, lanes: Mask) -> Mask:
        """Whether the step changes as much with u's last digits. So it is in one that should be 0."""
        if not lanes.any():
            return lanes
        np.multiply(self._u, self._jitter, out=self._trial)
        self._correction(self._trial, self._next, lanes)
        self._next -= self._step
        allowed = np.maximum(30 * self._sizes(self._next), TOLERANCE * self._size())
        return lanes & (step <= allowed).all(axis=0)

    def _without_rounding(self, step: Floats) -> Floats:
        """The step, with zeros in the parts that only rounding keeps above the tolerance."""
        unknowns, above = self._forms.statement.unknowns, step > TOLERANCE * self._size()
        noise = above[unknowns.component_of]
        if self._watched is not None:
            noise |= self._watched & above[len(unknowns.components) + unknowns.component_of]
        return np.where(noise, 0.0, self._step)

    def _keep_factor(self, last: Floats, step: Floats, lanes: Mask) -> None:
        """Go on with the old factor's corrections, while that is quicker than a new factor."""
        while True:
            ratio = self._shrinkage(last, step)
            lanes = lanes & (ratio <= _TRUSTED)
            step_back(self._u, self._next, lanes.astype(float), self._u)
            self._finish(lanes & self._is_last(step), self._next)
            if not (lanes := lanes & ~self._converged & self._is_last(step * ratio**_CHEAP_STEPS)).any():
                return
            last, step = step, self._correction(self._u, self._next, lanes)
