"""The lists that a sweep runs over, and the talk's own settings."""

from typing import Annotated, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from pdebench.core.schema import Count, Positive, Settings, Share, setting, to_items
from pdebench.estimators.settings import DEFAULT_TOLERANCE, Method, SampleCount, SamplingSettings
from pdebench.fields.settings import Lengths
from pdebench.report.case_labels import Length, length_name, variance_text

MAX_CASES = 1000
TALK_LENGTHS: dict[str, Length] = {"long": (1.0,), "short": (0.01,)}
TALK_VARIANCES = (1 / 64, 1 / 16, 1 / 4, 1.0, 4.0, 16.0, 64.0)
TALK_FOLDER = "runs/reproduce"
#: The talk fixes the rest of the problem.
TALK_FREE_SETTINGS = ("mesh", "terms", "solver", "threads", "ranks_per_sample")
#: The published protocol is plain Monte Carlo with this many samples.
PROTOCOL_SAMPLES = 300
#: The long and short cases are what the published protocol is judged against, so they are run closer.
BENCHMARK_TOLERANCE = 0.025


class SweepSettings(Settings):
    """Every length is run with every variance."""

    model_config = ConfigDict(populate_by_name=True)

    length: Annotated[tuple[Lengths, ...], BeforeValidator(to_items)] = setting(
        tuple(TALK_LENGTHS.values()),
        "Correlation lengths, with commas or repeated; 1x0.1 is one length for each axis.",
        "L,L",
        shown=",".join(map(length_name, TALK_LENGTHS.values())),
        repeated=True,
        alias="lengths",
    )
    variance: Annotated[tuple[Positive, ...], BeforeValidator(to_items)] = setting(
        TALK_VARIANCES,
        "Variances of log a, with commas or repeated.",
        "V,V",
        shown=",".join(map(variance_text, TALK_VARIANCES)),
        repeated=True,
        alias="variances",
    )

    @model_validator(mode="after")
    def _cases_are_distinct(self) -> Self:
        for name, values in (("length", self.length), ("variance", self.variance)):
            if not values:
                raise ValueError(f"{name} should list at least one value")
            if len(set(values)) < len(values):
                raise ValueError(f"{name} lists the same value twice")
        if (cases := len(self.length) * len(self.variance)) > MAX_CASES:
            raise ValueError(f"a sweep has at most {MAX_CASES:,} cases, not {cases:,}; split it")
        return self


class ReproductionSettings(SamplingSettings):
    """How much is sampled to reproduce the talk."""

    method: Method | None = setting(  # type: ignore[assignment]
        None,
        "How the points of the variance sweep are chosen.",
        "NAME",
        shown="that of the runs in the folder; for a new one multilevel, or auto with --samples",
        meanings={
            "auto": "importance-sampled Sobol points",
            "mc": "plain Monte Carlo",
            "multilevel": "as auto, but mostly on coarser meshes, except at σ² = 1",
        },
    )
    tolerance: Share | None = setting(
        None,
        "Relative reach of the leading 95% intervals at which each case stops.",
        "T",
        shown=f"{DEFAULT_TOLERANCE:.0%}, and {BENCHMARK_TOLERANCE:.1%} at σ² = 1",
    )
    #: Lower than a single run's, so that one hard case cannot take longer than all the rest
    max_samples: SampleCount = setting(2**15, "Stop each case here even if the tolerance is not reached.")
    repeats: Annotated[Count, Field(ge=10, le=10_000)] = setting(
        60, f"How many {PROTOCOL_SAMPLES}-sample runs show the spread of the published protocol."
    )
