"""What rank 0 may tell the other ranks of a pool to do next."""

from typing import Any, NamedTuple

from pdebench.core.arrays import Floats
from pdebench.parallel.reducing_scheduler import Reduction


class CoarseCall(NamedTuple):
    """Make the coarse model, or evaluate it at `x`."""

    x: Floats | None = None


class PullbackCall(NamedTuple):
    x: Floats
    r: Floats


class Detour(NamedTuple):
    """Serve another model for a while."""

    key: Any


class TaskPlan(NamedTuple):
    plan: Any
    reduction: Reduction | None = None
