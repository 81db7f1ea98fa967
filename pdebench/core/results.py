"""The estimates that a run carries."""

import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.display import Description, Displayed
from pdebench.core.outputs import named_outputs

#: How many eigenvalues summaries show, and the tolerance judges by default.
LEADING = 6
#: Below this share of the largest, an eigenvalue is zero but for the gradients' own error.
ZERO = 1e-14
#: A smaller ratio of neighbouring eigenvalues is no gap.
GAP = 4.0
#: Fewer samples give no intervals that can be trusted.
FEWEST_SAMPLES = 32


def unreliable(warnings: tuple[str, ...]) -> list[str]:
    """Warnings as the notes of a repr."""
    return [f"Not reliable: {warning}" for warning in warnings]


@dataclass(frozen=True)
class Subspace(Displayed):
    """The eigenpairs of C = E[∇f ∇fᵀ], with 95% intervals. Gradients are by the m normalised inputs."""

    #: (m, m) the estimate of C
    covariance: Floats
    #: (m,) falling, in the units of f²
    eigenvalues: Floats
    #: (m, m) unit vectors, in columns
    eigenvectors: Floats
    #: (m, 2) the lower and upper end for each eigenvalue
    intervals: Floats
    #: (k,) the subspace errors for dimensions 1 to k: the mean sine of the largest angle to a resampled one
    distances: Floats
    #: (k, 2) the lower and upper end for each subspace error
    distance_intervals: Floats
    #: Where the widest gap in log λ lies
    dimension: int
    #: How many equal terms would carry the trace of C as evenly as these samples do
    effective_samples: float
    #: Why the estimate cannot be trusted; empty if it can
    warnings: tuple[str, ...]

    @property
    def reliable(self) -> bool:
        """Whether there are no `warnings`."""
        return not self.warnings

    @property
    def has_gap(self) -> bool:
        """Whether the eigenvalues fall after `dimension` by a factor of 4, and beyond their noise."""
        k = self.dimension
        if k >= len(self.eigenvalues):
            return False
        falls = self.eigenvalues[k - 1] > GAP * self.eigenvalues[k]
        return bool(falls and self.intervals[k - 1, 0] > self.intervals[k, 1])

    @property
    def relative_error(self) -> float:
        """The farthest that a leading interval reaches from its eigenvalue, as a share of it."""
        return float(self.reaches(LEADING).max(initial=0.0))

    def reaches(self, count: int) -> Floats:
        """How far the first intervals reach from their eigenvalues, as shares of them.

        Args:
            count: How many to give. Those of eigenvalues that are zero are left out.
        """
        resolved = np.flatnonzero(self.eigenvalues[:count] > ZERO * self.eigenvalues[0])
        return np.abs(self.intervals[resolved] / self.eigenvalues[resolved, None] - 1).max(axis=1)

    def _description(self) -> Description:
        facts = {
            "inputs": len(self.eigenvalues),
            "dimension": f"{self.dimension}{'' if self.has_gap else ' (no clear gap)'}",
            "eigenvalues": self.eigenvalues,
            "leading intervals": f"within {self.relative_error:.1%}",
            "first eigenvector": self.eigenvectors[:, 0],
        }
        return Description("Subspace", facts, unreliable(self.warnings))


@dataclass(frozen=True)
class Moments(Displayed):
    """The mean and standard deviation of f under the inputs' density, in the units of f.

    Those of a run with several outputs are (q,) arrays.
    """

    #: The weighted mean
    mean: float
    #: Its standard error: ± 1.96 of them is a 95% interval
    mean_error: float
    #: The weighted standard deviation
    std: float
    #: Its standard error
    std_error: float

    def _description(self) -> Description:
        return Description("Moments", vars(self))


@dataclass(frozen=True)
class Picture(Displayed):
    """The first eigenvector as a field on a 2D domain, so that it can be drawn with no solver."""

    #: (vertices, 2) coordinates
    points: Floats
    #: (cells, 3) the vertices of each triangle
    cells: Integers
    #: (cells,) the field on each triangle
    first_mode: Floats

    def _description(self) -> Description:
        return Description("Picture", {"vertices": len(self.points), "cells": len(self.cells)})


@dataclass(frozen=True)
class OutputEstimates(Displayed):
    """What a run has found for one of its several outputs. `Run.output` gives them with their samples."""

    #: Its mean and standard deviation
    moments: Moments
    #: Of its own C; None if the run has no gradients
    subspace: Subspace | None
    #: Why these estimates cannot be trusted; empty if they can
    warnings: tuple[str, ...] = ()
    #: Whether it varies only by rounding error or noise, and so has no part in the joint C
    constant: bool = False
    #: None unless the model can draw a direction, and this is one of the first 16 outputs
    picture: Picture | None = None

    def _description(self) -> Description:
        facts = {**vars(self.moments), "eigenvalues": self.subspace and self.subspace.eigenvalues}
        return Description("OutputEstimates", facts, unreliable(self.warnings))


def stacked_moments(outputs: Sequence[OutputEstimates]) -> Moments:
    return Moments(*np.array([astuple(output.moments) for output in outputs]).T.copy())


def warned(output: OutputEstimates, more: Sequence[str]) -> OutputEstimates:
    """With `more` reasons not to trust it, or its subspace."""
    warnings = tuple(dict.fromkeys([*output.warnings, *more]))
    return replace(
        output, warnings=warnings, subspace=output.subspace and replace(output.subspace, warnings=warnings)
    )


def warnings_by_name(names: Sequence[str], warnings: Sequence[Sequence[str]]) -> list[str]:
    """Each output's `warnings` as the whole run's. Those that differ only in their figures are given once."""
    kinds: dict[str, tuple[str, list[str]]] = {}
    for name, own in zip(names, warnings, strict=True):
        for warning in own:
            kinds.setdefault(re.sub(r"[-+]?\d[-+\d.,e]*", "", warning), (warning, []))[1].append(name)
    return [
        f"{named_outputs(which)}{f' (here {which[0]})' * (len(which) > 1)}: {warning}"
        for warning, which in kinds.values()
    ]
