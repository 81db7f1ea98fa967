"""Damped Newton iteration, in which each lane goes its own way to its own convergence.

Progress is measured by corrections and not by residuals, as in Deuflhard's natural monotonicity test, so the
units of the equations do not matter. A trial point's correction uses the factor at hand. While those shrink
fast, they serve as steps too, which saves factorisations.
"""

from collections.abc import Callable

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.pde.backends.backend import Backend, Mask, Values
from pdebench.pde.stepping.linearised import ACCURACY, NOT_FINITE, SINGULAR, TOLERANCE, Linearised, fail
from pdebench.pde.stepping.vector_kernels import copy_lanes, step_back

MAX_ITERATIONS = 100
_LEAST_DAMPING = 1e-10
#: A factor is kept while each correction is under this share of the last.
_FAST = 0.05
#: A solution that tends to zero is measured against this share of its start.
_LEAST_SIZE = 1e-6
_ADVICE = "the problem may have no solution at these inputs, or need an `initial` nearer to it"


class Newton:
    """One thread's arrays. `set_residual(u, out)` assembles the residual at u. Calls are collective."""

    def __init__(
        self, backend: Backend, linear: Linearised, dofs: int, set_residual: Callable[[Floats, Floats], None]
    ) -> None:
        self._linear, self._set_residual = linear, set_residual
        self._start, self._trial, self._residual, self._step, self._next = backend.zeros(5, dofs)
        self._jitter = 1 + 1e-15 * np.sin(np.arange(dofs, dtype=float) ** 2)[:, None]

    def solve(self, u: Floats, values: Values) -> None:
        """Improve u until it solves the problem. It has its Dirichlet values, and is the one in `values`."""
        np.copyto(self._start, u)
        self._floor = _LEAST_SIZE * self._linear.sizes(u)
        if (failed := self._iterate(u, values, self._linear.all, damped=True)).any():
            # Damping can stall at a kink, which full steps pass.
            copy_lanes(self._start, failed, u)
            failed = self._iterate(u, values, failed, damped=False)
            fail(failed, f"Newton's method did not converge, with damping or without; {_ADVICE}")

    def _iterate(self, u: Floats, values: Values, lanes: Mask, damped: bool) -> Mask:
        """Returns the lanes that did not converge."""
        active, converged = lanes.copy(), np.zeros_like(lanes)
        for iteration in range(MAX_ITERATIONS):
            singular, not_finite = self._linear.try_factor(values, active)
            active &= ~(singular | not_finite)
            step = self._correction(u, self._step, active)
            unsolved = active & ~np.isfinite(step).all(axis=0)
            if iteration == 0:
                fail(not_finite | unsolved, f"where Newton's method starts, {NOT_FINITE}, or give `initial`")
                fail(singular, f"where Newton's method starts, {SINGULAR} If only there, give `initial`")
            done, stuck = self._use_factor(u, step, active & ~unsolved, damped)
            converged |= done
            active &= ~(done | stuck | unsolved)
            if not active.any():
                break
        return lanes & ~converged

    def _correction(self, u: Floats, out: Floats, wanted: Mask) -> Floats:
        """Returns its (parts, lanes) sizes, which are infinite where it failed."""
        self._set_residual(u, self._residual)
        failed = self._linear.try_solve(self._residual[None], out[None], wanted)
        return np.where(failed, np.inf, self._linear.sizes(out))

    def _use_factor(self, u: Floats, step: Floats, lanes: Mask, damped: bool) -> tuple[Mask, Mask]:
        """Take Newton's step and any further ones. Returns the lanes that converged, and the stuck ones."""
        converged, stuck, is_newton = np.zeros_like(lanes), np.zeros_like(lanes), lanes.copy()
        moving, lengths = lanes.copy(), np.ones(len(lanes))
        while True:
            size = np.maximum(self._linear.sizes(u), self._floor)
            unsettled = step > TOLERANCE * size
            if (arrived := moving & ~unsettled.any(axis=0)).any():
                step_back(u, self._step, arrived.astype(float), u)
                converged, moving = converged | arrived, moving & ~arrived
            if not moving.any():
                return converged, stuck
            step_back(u, self._step, lengths * moving, self._trial)
            following = self._correction(self._trial, self._next, moving)
            # Parts that have settled are left out, as their corrections may be pure rounding.
            ratio = np.where(unsettled, following, 0).max(axis=0) / np.where(unsettled, step, 0).max(axis=0)
            ratio[~np.isfinite(following).all(axis=0)] = np.inf
            shrinks = ratio <= 1 - lengths / 4
            taken = moving & (shrinks | (is_newton & np.isfinite(ratio) & (not damped)))
            fast = taken & (lengths == 1) & (ratio <= _FAST)
            copy_lanes(self._trial, taken, u)
            copy_lanes(self._next, fast, self._step)
            step = np.where(fast, following, step)

            retried = moving & ~taken & is_newton
            small = retried & (lengths == 1) & (step.max(axis=0) <= ACCURACY * size.max(axis=0))
            if small.any():
                noisy = small & ~(unsettled & (step > 30 * self._rounding(u, small))).any(axis=0)
                converged, retried = converged | noisy, retried & ~noisy
            # The correction's excess grows as the square of the length, which suggests the next.
            lengths = np.where(retried, lengths * np.clip(lengths / (2 * ratio), 0.1, 0.5), lengths)
            stuck |= retried & (lengths < _LEAST_DAMPING)
            moving, is_newton = (fast | retried) & ~stuck, is_newton & ~taken

    def _rounding(self, u: Floats, lanes: Mask) -> Floats:
        """(parts, lanes) how the step changes with u's last digits. In a part that is 0, that is all."""
        np.multiply(u, self._jitter, out=self._trial)
        self._correction(self._trial, self._next, lanes)
        self._next -= self._step
        return self._linear.sizes(self._next)
