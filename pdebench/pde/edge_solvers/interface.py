"""What every solver of the diffusion problem does, and the check of its answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import SampleError
from pdebench.core.samples import rows_per_chunk, spans
from pdebench.pde.engine import States
from pdebench.pde.placed_fields.expansion import Expansion

#: The largest estimated relative error that a solve may have.
ACCURACY = 1e-8
#: exp overflows a little beyond this.
LARGEST_LOG = 700.0
#: For each sample: the largest |log a|, whether its results are finite, and their estimated relative error
Checks = tuple[Floats, np.ndarray, Floats]


class DiffusionSolver(ABC):
    """Solves one EdgeProblem for any number of samples. A failed or inaccurate one raises SampleError."""

    name: str
    #: How many outputs there are
    count: int
    #: How many calls may run at once
    threads = 1
    batch = 1

    @abstractmethod
    def evaluate(self, expansion: Expansion, x: Floats, gradients: bool) -> tuple[Floats, Floats]:
        """(n, terms) -> f (n, q) and its gradients, (n, q, terms), or (n, q, 0) if they are not wanted."""

    @abstractmethod
    def solutions(self, expansion: Expansion, x: Floats) -> Floats:
        """u (n, nodes)"""

    def pull_back(self, expansion: Expansion, x: Floats, r: Floats, keep_states: bool) -> States:
        """For weights r (n, q). Without `keep_states`, only the gradients mean anything."""
        if self.count == 1:
            states, checks = self._one_adjoint(expansion, x, np.ones_like(r), keep_states)
            check_samples(*checks)
            return states._replace(gradients=r * states.gradients, adjoint=r * states.adjoint)
        states, checks = self._one_adjoint(expansion, x, r, keep_states)
        self._mend(expansion, x, r, states.gradients, checks)
        return states._replace(f=self.evaluate(expansion, x, False)[0]) if keep_states else states

    def misfit(
        self, expansion: Expansion, x: Floats, data: Floats, precision: Floats
    ) -> tuple[Floats, Floats]:
        """f (n, q), and its pullback with the weights precision × (f - data)."""
        f, gradients, checks = self._misfit_adjoint(expansion, x, data, precision)
        if not is_sound(*checks).all():
            with np.errstate(all="ignore"):
                self._mend(expansion, x, precision * (f - data), gradients, checks)
        return f, gradients

    def _misfit_adjoint(
        self, expansion: Expansion, x: Floats, data: Floats, precision: Floats
    ) -> tuple[Floats, Floats, Checks]:
        """The same, unchecked. Only solvers of several outputs are asked."""
        raise NotImplementedError

    def _mend(self, expansion: Expansion, x: Floats, r: Floats, gradients: Floats, checks: Checks) -> None:
        """One u cannot be zero at two fluxes' boundaries, which matters only at extreme contrasts."""
        for rows, each in self._one_by_one(expansion, x, ~is_sound(*checks)):
            gradients[rows] = (r[rows, :, None] * each).sum(axis=1)

    @abstractmethod
    def _one_adjoint(
        self, expansion: Expansion, x: Floats, r: Floats, keep_states: bool
    ) -> tuple[States, Checks]:
        """From one solve for Σ r_j f_j, unchecked. f is right only if there is one output."""

    def _by_adjoints(self, expansion: Expansion, x: Floats) -> tuple[Floats, Floats]:
        """`evaluate`, with an adjoint for each output."""
        return self.evaluate(expansion, x, True)

    def _one_by_one(
        self, expansion: Expansion, x: Floats, doubtful: np.ndarray
    ) -> Iterator[tuple[Integers, Floats]]:
        """Some of the doubtful rows at a time, with each output's own gradient, which is checked."""
        rows = np.flatnonzero(doubtful)
        for span in spans(len(rows), rows_per_chunk(self.count * x.shape[1])):
            some = rows[slice(*span)]
            try:
                yield some, self._by_adjoints(expansion, x[some])[1]
            except SampleError as error:
                raise SampleError(int(some[error.sample]), error.cause) from None


def is_sound(extreme_log: Floats, finite: np.ndarray, error: Floats) -> np.ndarray:
    return finite & (extreme_log < LARGEST_LOG) & (error <= ACCURACY)


def check_samples(extreme_log: Floats, finite: np.ndarray, error: Floats) -> None:
    for sample in np.flatnonzero(~is_sound(extreme_log, finite, error)):
        check_sample(int(sample), extreme_log[sample], finite[sample], error[sample])


def relative(error: Floats, scale: Floats) -> Floats:
    with np.errstate(invalid="ignore", over="ignore"):
        return np.abs(error) / np.maximum(scale, 1e-300)


def check_sample(sample: int, extreme_log: float, finite: bool = True, error: float = 0.0) -> None:
    """Raise unless the coefficient and the results are in range and the estimated error is small."""
    if not extreme_log < LARGEST_LOG:
        cause = f"the coefficient overflows, with |log a| up to {extreme_log:.3g}"
    elif not finite:
        cause = f"the solve overflowed or lost a pivot, with |log a| up to {extreme_log:.3g}"
    elif not error <= ACCURACY:
        cause = f"the solve is inaccurate (relative error {error:.1e}), with |log a| up to {extreme_log:.3g}"
    else:
        return
    raise SampleError(sample, cause)
