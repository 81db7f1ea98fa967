"""Where Newton's method starts, and what is tried next when it fails."""

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.pde.backends.backend import Mask, Values
from pdebench.pde.stepping.compiled_forms import CompiledForms, Guide
from pdebench.pde.stepping.linearised import NOT_FINITE, SINGULAR, Linearised, fail
from pdebench.pde.stepping.newton import Newton
from pdebench.pde.stepping.vector_kernels import copy_lanes, rows_times, step_back

_AT_START = "where Newton's method starts, "
_DIVERGED = (
    "Newton's method did not converge, with damping or without; the problem may have no solution at these "
    "inputs, or need an `initial` nearer to it"
)


class NonlinearSolver:
    """One thread's arrays. Calls are collective."""

    #: (lanes, m) the present inputs, which a guide needs
    physical: Floats

    def __init__(self, forms: CompiledForms, linear: Linearised) -> None:
        self._forms, self._linear, self._newton = forms, linear, Newton(forms, linear)
        zeros, dofs = forms.backend.zeros, forms.statement.unknowns.size
        self._boundary, self._start, self._change, self._scratch = zeros(4, dofs)
        self._guess = _CoarseGuess(forms.guide) if forms.guide else None

    def solve(self, values: Values) -> None:
        """Set u in `values`, starting from the previous state there."""
        if not (failed := self.try_damped(values)).any():
            return
        newton, u, fixed = self._newton, values[self._forms.statement.u], self._forms.dirichlet.given
        not_finite, singular = newton.not_finite_start, newton.singular_start
        copy_lanes(self._start, failed, u)
        failed = newton.iterate(
            u, values, failed, damped=False
        )  # whole steps pass a kink, where damping stalls
        if (again := failed & self._moved).any():
            copy_lanes(values[self._forms.statement.previous], again, u)
            u[fixed] = self._boundary[fixed]
            failed = (failed & ~again) | newton.iterate(u, values, again, damped=True)
        if (stuck := failed & (not_finite | singular)).any():
            copy_lanes(self._level_start(), stuck, u)
            failed = (failed & ~stuck) | newton.iterate(u, values, stuck, damped=True)
        fail(failed & not_finite, f"{_AT_START}{NOT_FINITE}, or give `initial`")
        fail(failed & singular, f"{_AT_START}{SINGULAR} If it is so only there, give `initial`.")
        fail(failed, _DIVERGED)

    def _level_start(self) -> Floats:
        """Each component midway between its Dirichlet values: a head, or kelvins, may mean nothing at 0."""
        unknowns, fixed, start = self._forms.statement.unknowns, self._forms.dirichlet.given, self._start
        for component in range(len(unknowns.components)):
            own = self._boundary[fixed[unknowns.component_of[fixed] == component]]
            ends = np.array([own.max(axis=0, initial=-np.inf), (-own).max(axis=0, initial=-np.inf)])
            ends = self._linear.largest_of_ranks(ends)
            if np.isfinite(ends).any():
                start[unknowns.component_of == component] = (ends[0] - ends[1]) / 2
        start[fixed] = self._boundary[fixed]
        return start

    def try_damped(self, values: Values) -> Mask:
        """Returns the lanes that failed."""
        u, fixed, unsolved = values[self._forms.statement.u], self._forms.dirichlet.given, self._linear.all
        self._forms.dirichlet.put(self._boundary, values, self._scratch)
        if self._guess and (guessed := self._guess.put(self.physical, u)).any():
            u[fixed] = self._boundary[fixed]
            unsolved = ~guessed | self._newton.iterate(u, values, guessed, damped=True)
        if not unsolved.any():
            return unsolved
        self._find_start(values, unsolved)
        copy_lanes(self._start, unsolved, u)
        return self._newton.iterate(u, values, unsolved, damped=True)

    def _find_start(self, values: Values, lanes: Mask) -> None:
        """The previous state, moved with its Dirichlet values as the linearised problem would move it.

        Moving the boundary alone would leave a steep layer, which can turn a solid's cells inside out.
        """
        forms, start, change, fixed = self._forms, self._start, self._change, self._forms.dirichlet.given
        np.copyto(start, values[forms.statement.previous])
        change.fill(0.0)
        change[fixed] = self._boundary[fixed] - start[fixed]
        if (moved := lanes & self._linear.sizes(change).any(axis=0)).any():
            values = {**values, forms.statement.u: start}
            moved &= ~np.logical_or(*self._linear.try_factor(values, moved))
            self._scratch.fill(0.0)
            forms.add_variation(forms.statement.u, change, self._scratch, values)
            moved &= ~self._linear.try_solve(self._scratch, change, moved)
            step_back(start, change, moved.astype(float), start)
        start[fixed], self._moved = self._boundary[fixed], moved


class _CoarseGuess:
    def __init__(self, guide: Guide) -> None:
        self._forms, self._interpolation = forms, _ = guide
        statement = forms.statement
        self._solver = NonlinearSolver(forms, Linearised(forms.backend, statement.unknowns))
        self._u, self._start, self._scratch = forms.backend.zeros(3, statement.unknowns.size)
        self._values = {**forms.new_values(), statement.u: self._u, statement.previous: self._start}
        self._dofs = np.arange(self._interpolation.shape[0], dtype=np.int32)

    def put(self, physical: Floats, u: Floats) -> Mask:
        """Set u to the coarse mesh's solution. Returns the lanes that have one."""
        self._forms.begin(physical, self._values, self._start, self._scratch)
        self._solver.physical = physical
        solved = ~self._solver.try_damped(self._values)
        np.copyto(u, rows_times(self._interpolation, self._dofs, self._u))
        return solved
