"""The samples at which a model failed: as they are recorded, and as a finished run gives them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.display import Description, Displayed
from pdebench.core.errors import SampleError, setup_fault
from pdebench.core.inputs import Inputs

#: A model that fails at each of its first so many samples is taken to fail everywhere.
FIRST_TRIES = 50
ONLY_WHERE_IT_WORKS = "The estimates hold only where the model works"


class FailedSample(NamedTuple):
    sample: int
    #: (m,) in normalised units
    x: Floats
    #: The importance weight with which it was drawn
    weight: float
    cause: str
    #: Whether it lay so far out that no run stops for it. Its row holds a nearer point instead.
    retreated: bool


class FailureLog:
    """Takes failures in any order, and each any number of times."""

    def __init__(self, failed: Iterable[FailedSample] = ()) -> None:
        self._by_sample: dict[int, FailedSample] = {}
        self.add(failed)

    def add(self, failed: Iterable[FailedSample]) -> None:
        self._by_sample.update((each.sample, each) for each in failed)

    def before(self, count: float = np.inf) -> tuple[FailedSample, ...]:
        """Those among the first `count` samples, in order."""
        return tuple(self._by_sample[sample] for sample in sorted(self._by_sample) if sample < count)

    def within(self, spans: Iterable[Sequence[int]]) -> list[FailedSample]:
        """Those of the samples in these spans (start, stop)."""
        numbers = (sample for span in spans for sample in range(*span)) if self._by_sample else ()
        return [self._by_sample[sample] for sample in numbers if sample in self._by_sample]

    def skipped(self) -> list[int]:
        """The samples whose rows hold no answer."""
        return [each.sample for each in self.before() if not each.retreated]

    def require_success(self) -> None:
        """Stop once all of the first samples are known to have failed."""
        if all(sample in self._by_sample for sample in range(FIRST_TRIES)):
            raise nothing_works(self._by_sample[0], f"every one of its first {FIRST_TRIES} samples")


def nothing_works(example: FailedSample, which: str) -> SampleError:
    return setup_fault(
        example.sample,
        f"{example.cause}\nThe model failed at {which}, so skipping failures would leave little or nothing. "
        "Mend the model, or narrow its inputs to where it works",
    )


@dataclass(frozen=True, eq=False)
class Failures(Displayed):
    """The k samples at which a model failed, as in `run.failures`. `len` gives k."""

    #: The inputs' names and distributions
    inputs: Inputs
    #: Internal: one for each failure, in order
    records: tuple[FailedSample, ...] = field(repr=False)
    #: (k,) the weights that they would have beside the run's own; 0 for those that only fitted the sampler
    weights: Floats
    #: How many samples were tried, these among them
    tried: int
    #: The share of the inputs' density at which the model fails: these weights over all weights
    share: float
    #: Its 95% interval
    share_interval: tuple[float, float]
    #: Internal: points that failed and points that worked, drawn alike, to show where they lie
    compared: tuple[Floats, Floats] | None = field(default=None, repr=False)
    #: How many of them have no record, as a run with `keep` records only the first 10,000
    unlisted: int = 0

    def __len__(self) -> int:
        return len(self.records) + self.unlisted

    @property
    def samples(self) -> Integers:
        """(k,) their numbers, which are their rows in a run that holds all its samples."""
        return np.array([each.sample for each in self.records], int)

    @property
    def normalised(self) -> Floats:
        """(k, m) their points in normalised units, as a model takes them."""
        return np.array([each.x for each in self.records]).reshape(len(self.records), len(self.inputs))

    @property
    def x(self) -> Floats:
        """(k, m) their points in physical units."""
        return self.inputs.to_physical(self.normalised)

    @property
    def causes(self) -> tuple[str, ...]:
        """What went wrong at each."""
        return tuple(each.cause for each in self.records)

    def _description(self) -> Description:
        facts = {"failed": len(self), "tried": self.tried, "share": self.share}
        return Description("Failures", facts, list(dict.fromkeys(self.causes)))


def failure_notes(failures: Failures | None) -> list[str]:
    """For the repr of a result."""
    if not failures:
        return []
    return [f"{ONLY_WHERE_IT_WORKS}: it failed at {len(failures):,} samples, which are in `failures`."]
