"""An output of a PDE that needs a component or a time."""

import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pdebench.core.arguments import refuse
from pdebench.core.display import Description, Displayed

#: A function of (u, w) that returns a UFL integral; a point or several; or text such as "boundary:right"
Measurement: TypeAlias = Callable[..., object] | str | ArrayLike


@dataclass(frozen=True, eq=False)
class Output(Displayed):
    """An output of a `PDE`, for one component of u or at other times than the last.

    Args:
        what: Anything else that `outputs` takes: a function of (u, w), points, or text such as `"domain"`.
        component: For points and text, the component of u, from 0, counting through all parts of a mixed
            space. By default each component is an output.
        time: The time at the end of a step; a list of them, for one output each; or `"mean"` or
            `"integral"` over all steps. By default, the end.
    """

    #: What is measured
    what: Measurement
    #: The component of u, or None for all
    component: int | None = None
    #: When it is measured, or None for the end
    time: float | Sequence[float] | Literal["mean", "integral"] | None = None

    def __post_init__(self) -> None:
        component, time = self.component, self.time
        require_measurement(self.what, "what")
        if component is not None and (isinstance(component, bool) or not _is_index(component)):
            refuse(component, "component", "a whole number, counted from 0")
        if component is not None and callable(self.what):
            refuse(component, "component", "left out for a function", "write u[0] in the function itself")
        if not (
            time is None or (time in ("mean", "integral") if isinstance(time, str) else _are_times(time))
        ):
            refuse(time, "time", "a number, a list of numbers, 'mean' or 'integral'")

    def _description(self) -> Description:
        what = getattr(self.what, "__name__", self.what)
        return Description("Output", {"what": what, "component": self.component, "time": self.time})


def require_measurement(value: object, name: str) -> None:
    if not (callable(value) or isinstance(value, str | Sequence | np.ndarray)):
        refuse(value, name, "a function of (u, w), a point, or text such as 'domain'")


def _is_index(value: object) -> bool:
    return isinstance(value, numbers.Integral) and int(value) >= 0


def _are_times(value: object) -> bool:
    times = np.array(value, dtype=object, ndmin=1)
    return len(times) > 0 and all(isinstance(time, numbers.Real) for time in times)
