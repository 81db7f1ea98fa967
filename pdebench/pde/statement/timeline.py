"""The steps of a problem in time, and the weight that an output gives to each."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError

#: A time may miss the end of a step by this share of the step, so that 0.333333 is a third.
_NEAR = 1e-4


@dataclass(frozen=True)
class Timeline:
    """Steps are numbered from 1. A steady problem has one step, and no end."""

    steps: int = 1
    end: float | None = None

    def time(self, step: int) -> float:
        return (self.end or 0.0) * step / self.steps

    def moments(self, time: Any, what: str) -> dict[str, tuple[Integers, Floats]]:
        """For an `Output`'s time: the ending of each output's name, and the steps that it weighs."""
        if time is None:
            return {"": (np.array([self.steps]), np.ones(1))}
        if self.end is None:
            raise InputError(f"{what} has a time, but the problem is steady; give `steps` and `end`")
        if isinstance(time, str):
            weight = (self.end if time == "integral" else 1.0) / self.steps
            return {"": (np.arange(1, self.steps + 1), np.full(self.steps, weight))}
        steps = [self._step_at(float(each), what) for each in np.atleast_1d(time)]
        endings = [f"@{self.time(step):.10g}" for step in steps] if np.ndim(time) else [""]
        if len(set(steps)) < len(steps):
            raise InputError(f"{what} lists a time twice")
        return {end: (np.array([step]), np.ones(1)) for end, step in zip(endings, steps, strict=True)}

    def _step_at(self, time: float, what: str) -> int:
        place = time / self.time(1)
        step = int(np.clip(np.rint(np.nan_to_num(place)), 1, self.steps))
        if not abs(place - step) <= _NEAR:
            raise InputError(
                f"{what} is taken at time {time:g}, where no step ends; the nearest is {self.time(step):.10g}"
            )
        return step
