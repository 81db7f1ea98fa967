"""What every solver of the diffusion problem does, and the check of its answers."""

from abc import ABC, abstractmethod

from pdebench.core.arrays import Floats
from pdebench.core.errors import SampleError
from pdebench.pde.inputs.expansion import Expansion

#: The largest estimated relative error that a solve may have.
ACCURACY = 1e-8
#: exp overflows a little beyond this.
LARGEST_LOG = 700.0


class DiffusionSolver(ABC):
    """Solves one EdgeSystem for any number of samples. A failed or inaccurate one raises SampleError."""

    name: str
    #: How many calls may run at once
    threads = 1
    batch = 1

    @abstractmethod
    def evaluate(self, expansion: Expansion, x: Floats, gradients: bool) -> tuple[Floats, Floats]:
        """(n, terms) -> f (n,) and its gradients, shaped (n, terms), or (n, 0) if they are not wanted."""

    @abstractmethod
    def states(self, expansion: Expansion, x: Floats) -> tuple[Floats, Floats, Floats]:
        """(n, terms) -> f, its gradients, and u and p, shaped (n, nodes, 2)."""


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
    raise SampleError(sample, f"{cause}; lower the variance")
