"""The discrete problem, and what every solver does with it."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import SampleError
from pdebench.solvers.expansion import Expansion

#: The largest estimated relative error that a solve may have.
ACCURACY = 1e-8
#: exp overflows a little beyond this.
LARGEST_LOG = 700.0


class System(NamedTuple):
    """K(a) u = load and K(a) p = functional on the free nodes, with f = functional·u + p·(load - K u).

    The last term is zero unless p is non-zero on fixed nodes, where it weights their outward fluxes.
    K is a sum of links, K(a) = Σ weight * a[point] * (e_i - e_j)(e_i - e_j)ᵀ. That form gives pivots
    and gradients from differences and sums of one sign, where the assembled diagonal would cancel.
    """

    link_start: Integers  # (points + 1,) the links of each coefficient point
    link_nodes: Integers  # (links, 2)
    link_weight: Floats  # (links,)
    load: Floats  # (nodes,)
    functional: Floats  # (nodes,)
    fixed: np.ndarray  # (nodes,) bool
    boundary: Floats  # (nodes, 2) u and p on fixed nodes; zero elsewhere

    @property
    def points(self) -> int:
        return len(self.link_start) - 1

    @property
    def link_point(self) -> Integers:
        return np.repeat(np.arange(self.points, dtype=np.int32), np.diff(self.link_start))


class Partition(NamedTuple):
    """Where one rank's part of a System lies in the whole. Loads are shares that add up over the ranks."""

    comm: Any
    owned: int  # the first nodes are this rank's own; the rest are ghosts
    global_index: Integers  # (nodes,)


class Solver(ABC):
    """Solves one System for any number of samples. A failed or inaccurate one raises SampleError."""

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
