"""A problem as the user described it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pdebench.pde.statement.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Equation:
    """The arguments of `PDE` that hold on any mesh."""

    residual: Callable[..., Any]
    element: Any
    inputs: Any
    dirichlet: Any
    outputs: Any
    timeline: Timeline
    initial: Any
