"""What becomes of a table's rows that repeat a point."""

from dataclasses import replace

import numpy as np

from pdebench.core.errors import InputError
from pdebench.core.results import Moments
from pdebench.core.run import Run
from pdebench.core.samples import Samples
from pdebench.estimators.repeated_rows import are_replicates, averaged, repeat_groups


def without_repeats(rows: Samples, path: str) -> tuple[Samples, Samples, list[str]]:
    """The rows to analyse, one row for each distinct point, and a note if any points repeat."""
    groups = repeat_groups(rows.x)
    if groups is None:
        return rows, rows, []
    points, width = averaged(rows, groups), rows.x.shape[1]
    found = f"{len(rows):,} rows repeat {len(points):,} points, exactly or nearly"
    outputs, means = (part.f.reshape(len(part), -1).T for part in (rows, points))
    if rows.gradients.size or not all(are_replicates(rows.x, f, groups) for f in outputs):
        if len(points) < width + 2 and not rows.gradients.size:
            raise InputError(f"{path}: its {found}; {width} inputs need at least {width + 2} points")
        lost = max(
            1 - mean[groups].var() / f.var() if np.ptp(f) else 0
            for f, mean in zip(outputs, means, strict=True)
        )
        whose = "the" if len(outputs) == 1 else "one"
        scatter = f", which hides {lost:.0%} of {whose} output's variance" if lost >= 0.01 else ""
        return points, points, [f"The {found}. Each point counts once, with the mean of its rows{scatter}."]
    return rows, points, [f"The {found}. Their outputs differ like independent noise, so all are used."]


def with_errors_of(run: Run, points: Run) -> Run:
    """Replicates tell more about the noise, but no more about the inputs than their distinct `points` do."""

    def widened(own: Moments, other: Moments) -> Moments:
        return replace(own, mean_error=np.maximum(own.mean_error, other.mean_error))

    each = tuple(
        replace(own, moments=widened(own.moments, other.moments))
        for own, other in zip(run.by_output, points.by_output, strict=True)
    )
    return replace(run, moments=widened(run.moments, points.moments), by_output=each)
