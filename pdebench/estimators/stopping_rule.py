"""The sizes at which a run may stop, and what it must own up to if it stops there."""

from dataclasses import dataclass

from pdebench.core.config import RunConfig
from pdebench.core.results import Subspace
from pdebench.core.run import Run
from pdebench.estimators.settings import SamplingSettings
from pdebench.estimators.verdict import CONSTANT_OUTPUT, failure_warnings, missed_tolerance, more_samples
from pdebench.sampling.points import Round


def origin_of(last: Round) -> int:
    """The sample from which the last round's Sobol points are counted."""
    return last.start - last.skipped


def next_size(count: int, last: Round, limit: int) -> int:
    """Sobol points are at their best in powers of two."""
    return min(origin_of(last) + 2 ** (count - origin_of(last)).bit_length(), limit)


@dataclass(frozen=True)
class StoppingRule:
    """For a run of `count` samples."""

    settings: SamplingSettings
    config: RunConfig
    count: int
    #: Whether the samples ran out before a tilt that is needed was fitted
    lacks_tilt: bool = False

    @property
    def failure_warnings(self) -> list[str]:
        return failure_warnings(self.config.failed_rows, self.count - self.config.pilot_rows)

    @property
    def fails(self) -> bool:
        return bool(self.failure_warnings)

    def missed_tolerance(self, space: Subspace) -> list[str]:
        return [] if self.fails else missed_tolerance(space, self.settings, self.count)

    def judged(self, run: Run) -> tuple[Run, bool]:
        """With the sampler's warnings, and whether more samples would be of no use.

        Several outputs must each have been held against `missed_tolerance` already.
        """
        constant = [own.constant for own in run.by_output] or [CONSTANT_OUTPUT in run.warnings]
        if all(constant) or run.subspace is None:
            return run, True
        missed = [] if run.by_output else self.missed_tolerance(run.subspace)
        remedy = more_samples(self.settings)
        ran_out = f"the samples ran out before the importance sampler was fitted; {remedy}"
        run = run.with_warnings(*(self.failure_warnings or [ran_out] * self.lacks_tilt), *missed)
        return run, run.reliable or self.fails
