"""What a sweep returns."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pdebench.core.arguments import refuse
from pdebench.core.display import Description, Displayed
from pdebench.core.results import ZERO
from pdebench.core.run import Run
from pdebench.core.wording import listed
from pdebench.experiments.small_variance import GapCurve
from pdebench.fields.settings import FieldSettings
from pdebench.pde.diffusion import LengthLike
from pdebench.report.case_labels import Length, case_label, case_name, length_name, variance_text


@dataclass(frozen=True)
class SweepCase(Displayed):
    """One length and variance of a sweep, and its run."""

    #: The correlation length ℓ: one number, or one for each axis
    length: Length
    #: The variance σ² of log a
    variance: float
    #: Its samples and estimates
    run: Run

    @property
    def name(self) -> str:
        """The stem of its files' names."""
        return case_name(self.length, self.variance)

    @property
    def has_gap(self) -> bool:
        """Whether there is a λ₂ above rounding error."""
        values = self.run.space.eigenvalues
        return len(values) > 1 and values[1] > ZERO * values[0]

    def _description(self) -> Description:
        facts = {"samples": len(self.run), "eigenvalues": self.run.space.eigenvalues}
        return Description(f"SweepCase at {case_label(self.length, self.variance)}", facts, self.run.warnings)


@dataclass(frozen=True)
class Sweep(Displayed):
    """The runs of one problem at several lengths and variances."""

    #: By length, and within each by rising variance
    cases: tuple[SweepCase, ...]
    #: The small-variance constant κ of each length; None if there is no law, or just one variance
    kappa: dict[Length, float | None]
    #: report.html, if there was a folder to write it to
    report: Path | None = None

    @property
    def reliable(self) -> bool:
        """Whether every case can be trusted."""
        return all(case.run.reliable for case in self.cases)

    def at(self, length: LengthLike) -> list[SweepCase]:
        """The cases of one length, by rising variance.

        Args:
            length: One of the sweep's lengths: a number, or one for each axis.
        """
        wanted = FieldSettings.checked(length=length).length
        if wanted not in self.kappa:
            refuse(length_name(wanted), "length", f"one of {listed(map(length_name, self.kappa))}")
        return [case for case in self.cases if case.length == wanted]

    def run(self, length: LengthLike, variance: float | str) -> Run:
        """The run of one case.

        Args:
            length: One of the sweep's lengths: a number, or one for each axis.
            variance: One of its variances.
        """
        runs = {case.variance: case.run for case in self.at(length)}
        wanted = FieldSettings.checked(variance=variance).variance
        if wanted not in runs:
            refuse(variance, "variance", f"one of {listed(map(variance_text, runs))}")
        return runs[wanted]

    def curve(self, length: LengthLike) -> GapCurve:
        """λ₁/λ₂ against σ², for the cases that have a λ₂.

        Args:
            length: One of the sweep's lengths: a number, or one for each axis.
        """
        every = self.at(length)
        cases = [case for case in every if case.has_gap]
        values = np.array([case.run.space.eigenvalues[:2] for case in cases]).reshape(-1, 2)
        bounds = np.array([case.run.space.intervals[:2] for case in cases]).reshape(-1, 2, 2)
        with np.errstate(divide="ignore"):
            intervals = bounds[:, 0] / bounds[:, 1, ::-1].clip(0)
        return GapCurve(
            variances=np.array([case.variance for case in cases]),
            ratios=values[:, 0] / values[:, 1],
            intervals=intervals.clip(1),
            reliable=np.array([case.run.reliable for case in cases], dtype=bool),
            kappa=self.kappa[every[0].length],
        )

    def _description(self) -> Description:
        facts = {
            "lengths": list(map(length_name, self.kappa)),
            "variances": list(dict.fromkeys(variance_text(case.variance) for case in self.cases)),
            "samples": sum(case.run.sample_count for case in self.cases),
            "reliable": f"{sum(case.run.reliable for case in self.cases)} of {len(self.cases)} cases",
            "report": self.report,
        }
        return Description("Sweep", facts)
