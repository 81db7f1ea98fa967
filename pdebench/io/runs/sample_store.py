"""Samples as they arrive, in any order, in memory."""

from pdebench.core.failures import FailureLog
from pdebench.core.run import Run
from pdebench.core.wording import option
from pdebench.estimators.blocks import Blocks
from pdebench.estimators.sketches.kept_rows import FRAME_ROWS
from pdebench.estimators.sketches.sketch import Sketch
from pdebench.parallel.resources import require_memory


class SampleStore(Blocks):
    """Keeps samples in memory."""

    #: The finished run that this one continues, if any
    earlier: Run | None = None
    #: If given, later rows than about so many are only added to the sketch.
    keep: int | None = None
    sketch: Sketch | None = None

    def __init__(self) -> None:
        super().__init__()
        self.failures = FailureLog()

    @property
    def is_in_memory(self) -> bool:
        return True

    def require_room(self, count: int, inputs: int, outputs: int, gradients: bool) -> None:
        count = self.rows_among(count)
        needed = 2.5 * count * row_bytes(inputs, outputs, gradients)
        require_memory(needed, f"a run of {count:,} samples", f"give it a file with {option('out')}")

    def rows_among(self, count: int) -> int:
        """About how many of `count` samples it will hold as rows."""
        return min(count, max(self.keep, FRAME_ROWS)) if self.keep else count

    def count_missing(self, count: int) -> int:
        return sum(stop - start for start, stop in self.missing(count))

    def save(self, only_if_due: bool = False) -> None:
        """Make the samples so far safe from a kill."""


def row_bytes(inputs: int, outputs: int, gradients: bool) -> float:
    return 8.0 * (inputs + 1 + outputs + inputs * (outputs if gradients else 1))
