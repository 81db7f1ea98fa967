"""What the planning knows about a model that may become a level."""

from typing import NamedTuple

#: The points on which every level is tried. No level has fewer.
SURVEY = 64
#: A coarser mesh errs a little everywhere. Another model may err only in a small region, which takes more.
FEWEST_AFTER_MODEL = 256


class Candidate(NamedTuple):
    """Times are those of a cost model, on one core. They are the same on every machine and rank count."""

    #: Under this number its samples are stored. The run's own model has 0.
    place: int
    name: str
    #: For one sample, with making and analysing its point
    seconds: float
    setup_seconds: float = 0.0
    #: None unless it is the run's own problem on some mesh
    cell_size: float | None = None

    @property
    def fewest_after(self) -> int:
        """The least size of the level that corrects this one."""
        return SURVEY if self.cell_size else FEWEST_AFTER_MODEL


def point_seconds(inputs: int, outputs: int) -> float:
    """For making, storing and analysing one sample."""
    return 4e-8 * inputs * (1 + outputs)
