"""The settings of the estimators."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from pdebench.core.schema import Count, Seed, Settings, Share, seed_setting, setting, to_items

DEFAULT_TOLERANCE = 0.05
#: The linear check's evaluations, unless their number is given
SAMPLES_PER_INPUT = 4
DEFAULT_QUANTILES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)
MOST_QUANTILES = 1000
Method = Literal["auto", "mc", "multilevel"]
SampleCount = Annotated[Count, Field(le=10**9)]


class SamplingSettings(Settings):
    samples: SampleCount | None = setting(
        None, "Evaluations of the model.", shown="as many as the tolerance needs"
    )
    seed: Seed = seed_setting()
    method: Method = setting(
        "auto",
        "How the points are chosen.",
        "NAME",
        meanings={
            "auto": "importance-sampled Sobol points",
            "mc": "plain Monte Carlo",
            "multilevel": "as auto, but mostly on coarser meshes",
        },
    )
    tolerance: Share | None = setting(
        None,
        "Relative reach of the leading eigenvalues' 95% intervals at which to stop.",
        "T",
        shown=f"{DEFAULT_TOLERANCE:.0%}",
    )
    eigenvalues: Count = setting(6, "How many leading eigenvalues the tolerance judges.", "K")
    max_samples: SampleCount = setting(2**17, "Stop here even if the tolerance is not reached.")

    @property
    def goal(self) -> float | None:
        """The tolerance to judge by. A fixed number of samples has none unless the user gives one."""
        return self.tolerance or (None if self.samples else DEFAULT_TOLERANCE)


class KeepSettings(Settings):
    keep: SampleCount | None = setting(
        None, "Store only this many rows. The estimates still rest on all the samples.", shown="all"
    )


class FailureSettings(Settings):
    skip_failures: bool = setting(
        False, "Go on where the model fails, and record it. The estimates are then of where it works."
    )


class CheckSettings(Settings):
    samples: Count | None = setting(
        None, "Evaluations of the model.", shown=f"{SAMPLES_PER_INPUT} for each input"
    )
    seed: Seed = seed_setting()
    log: bool = setting(False, "Fit the logarithm of a positive output.")


class QuantileSettings(Settings):
    quantiles: Annotated[
        tuple[Share, ...], Field(min_length=1, max_length=MOST_QUANTILES), BeforeValidator(to_items)
    ] = setting(DEFAULT_QUANTILES, "Give these quantiles of f.", "P,P")


class StatisticsSettings(Settings):
    samples: Annotated[SampleCount, Field(ge=2)] = 4096
    seed: Seed = seed_setting()
    frames: Count = setting(20, "With --statistics, in time: how many evenly spaced steps get them.")
