"""Solve for one batch of samples, step by step, and give the states back in reverse for the adjoint."""

import math
from collections.abc import Iterator

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.errors import SampleError
from pdebench.pde.stepping.compiled_forms import CompiledForms
from pdebench.pde.stepping.linearised import Linearised
from pdebench.pde.stepping.nonlinear_solver import NonlinearSolver

#: States up to this many bytes are all kept. Beyond it they are computed twice.
KEPT_BYTES = 2**26


def kept_states(steps: int, state_bytes: int) -> tuple[int, int]:
    """The steps in a stretch, and the number of stretches. A long run keeps about 2√steps states."""
    length = min(steps, max(KEPT_BYTES // state_bytes, math.isqrt(steps - 1) + 1))
    return length, -(-steps // length)


class Trajectory:
    """One thread's states. `values` holds those of the current step. Calls are collective.

    The steps are cut into stretches. The first state of each is kept, and all states of the latest.
    """

    def __init__(self, forms: CompiledForms, companions: int = 0) -> None:
        """There is room for `companions` further right-hand sides in each linear solve."""
        self._forms, self._statement, backend = forms, forms.statement, forms.backend
        dofs, self._steps = self._statement.unknowns.size, self._statement.timeline.steps
        self.linear = Linearised(backend, self._statement.unknowns)
        self.values = forms.new_values()
        self._length, stretches = kept_states(self._steps, 8 * backend.lanes * dofs)
        self._states, self._starts = backend.zeros(self._length, dofs), backend.zeros(stretches, dofs)
        #: Those of a linear solve. The first is the step's own.
        self.right_sides, self.solutions = backend.zeros(2, 1 + companions, dofs)
        self._residual, self._step, self._sides = self.right_sides[0], self.solutions[0], 1
        self._steady_load = backend.zeros(dofs)
        self._nonlinear = None if self._statement.is_linear else NonlinearSolver(forms, self.linear)
        #: The stretch whose states are at hand, and the step at whose solution the matrix is factored
        self._stretch, self._factored = -1, 0

    def forward(self, physical: Floats, companions: int = 0) -> Iterator[int]:
        """Solve at (lanes, m) inputs, yielding each step's number once it is solved."""
        self._forms.begin(physical, self.values, self._starts[0], self._step)
        self._factored, self._sides = 0, 1 + companions
        if self._nonlinear:
            self._nonlinear.physical = physical
        for stretch in range(len(self._starts)):
            if stretch:
                np.copyto(self._starts[stretch], self._states[-1])
            yield from self._solve_stretch(stretch)

    @property
    def start(self) -> Floats:
        """u at the time 0."""
        return self._starts[0]

    def backward(self) -> Iterator[int]:
        """Visit the steps from the last, with the matrix factored at each. Ends at the time 0."""
        self._sides = 1
        for step in range(self._steps, 0, -1):
            if (stretch := (step - 1) // self._length) != self._stretch:
                for _ in self._solve_stretch(stretch):
                    pass
            self._go_to(step)
            self.factor(step)
            yield step
        self.values[self._statement.time].fill(0.0)

    def _solve_stretch(self, stretch: int) -> Iterator[int]:
        self._stretch, timeline = stretch, self._statement.timeline
        for step in range(stretch * self._length + 1, min((stretch + 1) * self._length, self._steps) + 1):
            try:
                self._solve(step)
            except SampleError as error:
                if timeline.end is None:
                    raise
                cause = f"in step {step}, to t = {timeline.time(step):g}, {error.cause}"
                raise SampleError(error.sample, cause) from None
            yield step

    def _go_to(self, step: int) -> Floats:
        statement, (stretch, place) = self._statement, divmod(step - 1, self._length)
        u, previous = self._states[place], self._states[place - 1] if place else self._starts[stretch]
        self.values[statement.u], self.values[statement.previous] = u, previous
        self.values[statement.time].fill(statement.timeline.time(step))
        return u

    def factor(self, step: int) -> None:
        """Make sure that `linear` holds the matrix at the present `values`, which are this step's."""
        if self._factored != step and not (self._factored and self._statement.has_constant_matrix):
            self.linear.factor(self.values)
            self._factored = step

    def _solve(self, step: int) -> None:
        u = self._go_to(step)
        if self._nonlinear:
            self._factored = 0
            self._nonlinear.solve(self.values)
            return
        self._forms.dirichlet.put(u, self.values, self._step)
        self.factor(step)
        self._set_load(step, u)
        self.linear.solve(self.right_sides[: self._sides], self.solutions[: self._sides], self.linear.all)
        u -= self._step
        self.linear.refine(u, lambda out: self._forms.set_residual(u, self.values, out))

    def _set_load(self, step: int, u: Floats) -> None:
        """The residual at u, which holds only its Dirichlet values."""
        if self._forms.carried is None:
            return self._forms.set_residual(u, self.values, self._residual)
        if step == 1:
            self._step.fill(0.0)
            self._forms.set_residual(
                u, {**self.values, self._statement.previous: self._step}, self._steady_load
            )
        np.copyto(self._residual, self._steady_load)
        self._forms.carried.add_value(self._residual, self.values)
