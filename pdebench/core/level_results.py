"""What a multilevel run has besides its estimates: its levels, and the budget of its errors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.display import Description, Displayed
from pdebench.core.samples import Rows, Samples, take


@dataclass(frozen=True, eq=False)
class Level(Displayed):
    """One of the models of a multilevel run. Its points are the first of those of the level before."""

    #: Such as "mesh 32"
    name: str
    #: Internal: reads the samples in pieces, wherever they are
    rows: Rows
    #: How many samples it evaluated. With `keep`, it may hold fewer.
    count: int
    #: The cost of one, in samples of the finest level. It comes from the cost model, not from the clock.
    cost: float
    #: The largest relative error that its samples put into a judged estimate, as the reach of an interval
    error: float
    #: Internal: its place among the models that the run could choose from
    place: int

    @property
    def samples(self) -> Samples:
        """Its own weighted samples, which are those of a cheaper model unless it is the last level."""
        return take(self.rows, 0, len(self.rows))

    def _description(self) -> Description:
        return Description("Level", {"name": self.name, "samples": self.count, "cost of each": self.cost})


def level_pairs(levels: Sequence[Level]) -> list[tuple[Samples, Samples]]:
    """For each level but the first: the values of f on the level before, and its own, at its points."""
    return [
        (_values(coarse, len(fine.rows)), _values(fine, len(fine.rows))) for coarse, fine in pairwise(levels)
    ]


def telescoped(levels: Sequence[Level], statistic: Callable[[Floats, Floats], Floats]) -> Floats:
    """A statistic of f and the weights on the first level, plus its change from each level to the next."""
    first = _values(levels[0], len(levels[0].rows))
    changes = (statistic(b.f, b.weights) - statistic(a.f, a.weights) for a, b in level_pairs(levels))
    return sum(changes, statistic(first.f, first.weights))


def _values(level: Level, count: int) -> Samples:
    f, weights = (level.rows.read(column, 0, count) for column in ("f", "weights"))
    return Samples(np.empty((count, 0)), f, np.empty((count, 0)), weights)


@dataclass(frozen=True)
class ErrorBudget(Displayed):
    """How far the k estimates that the tolerance judges may be from the continuous problem's, as shares."""

    #: (k,) what they are, such as "λ₁"
    names: tuple[str, ...]
    #: (k,) the reach of the 95% interval from sampling alone
    sampling: Floats
    #: (k,) the most that the finest mesh is taken to be off
    mesh: Floats
    #: (k,) the measured power of the cell size with which that error falls
    rate: Floats
    #: (k,) the change that more Karhunen-Loève terms make. The tolerance does not judge it.
    truncation: Floats
    #: (k,) its standard error
    truncation_error: Floats
    #: The inputs that it was measured with; 0 if the model has no random field that could have more
    more_inputs: int

    def _description(self) -> Description:
        facts = {"of": self.names, "sampling": self.sampling, "mesh": self.mesh, "rate": self.rate}
        return Description("ErrorBudget", facts | {"truncation": self.truncation})
