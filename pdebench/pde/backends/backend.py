"""What Newton's method and the adjoint need from the code that assembles and solves.

Arrays are C-contiguous, with one sample in each place of the last axis, which is a *lane*.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pdebench.core.arrays import Floats

#: The (dofs, lanes) values of each Function that varies
Values: TypeAlias = Mapping[Any, Floats]
#: (lanes,) which lanes are meant
Mask: TypeAlias = NDArray[np.bool_]
#: Adds a form's additive vector, or its number, to the first argument
Assembler: TypeAlias = Callable[[Floats, Values], None]


class Jacobian(ABC):
    """The matrix of the free dofs, and its factor. It serves one thread."""

    #: If the back end `is_symmetric`, the lanes whose latest matrix was not so after all
    asymmetric: Mask

    @abstractmethod
    def factor(self, values: Values, wanted: Mask) -> Floats:
        """Assemble and factor. Returns each lane's estimate of a solve's relative error.

        That is at least 1 if the matrix is singular, and NaN if its entries are not finite.
        """

    @abstractmethod
    def solve(self, b: Floats, x: Floats, transposed: bool, wanted: Mask, rough: bool = False) -> Mask:
        """From additive b to consistent x, each (count, dofs, lanes). Returns the lanes that failed.

        A `rough` solve may leave a larger residual, since an iteration goes on from it.
        """


class Backend(ABC):
    name: str
    lanes: int
    threads = 1
    #: Whether the matrix looks symmetric, and several solves at once cost little more than one
    is_symmetric = False
    #: Those of each factor, if it is on lanes
    entries = 0
    #: Sentences for a run's summary
    notes: tuple[str, ...] = ()

    def on_one_lane(self) -> "Backend":
        """For one sample at a time, with the same assemblers and the same results to the bit."""
        return self

    @abstractmethod
    def zeros(self, *shape: int) -> Floats:
        """Shaped (*shape, lanes)."""

    @abstractmethod
    def assembler(self, form: Any, varying: list[Any]) -> Assembler:
        """Compile a form with one argument or none."""

    @abstractmethod
    def jacobian(self) -> Jacobian: ...
