"""What the repr of a run shows."""

from typing import TYPE_CHECKING

import numpy as np

from pdebench.core.display import Description
from pdebench.core.failures import failure_notes
from pdebench.core.outputs import UNNAMED
from pdebench.core.results import unreliable
from pdebench.core.samples import Samples

if TYPE_CHECKING:
    from pdebench.core.run import Run

_WEIGHTED = (
    "Rows are weighted, so run.f.mean() is not the mean of f: "
    "use run.mean, run.std, run.quantile(q) or run.expectation(h)."
)


def kept_notes(run: "Run") -> list[str]:
    """What rests on which samples, if the run holds only some of them."""
    note = (
        f"The eigenpairs and moments rest on all {run.sample_count:,} samples. Plots of samples, "
        f"fits, quantiles and exports rest on the {len(run):,} that are kept."
    )
    if len(run.levels) > 1:
        last = run.levels[-1]
        return [f"The run's own rows, for fits and exports, are the {len(last.rows):,} of {last.name}."]
    return [note] if run.config.all_samples or len(run) < run.sample_count else []


def run_description(run: "Run") -> Description:
    config = run.config
    # Weights on disk are not read, since the file may be large or gone.
    in_memory = isinstance(run.rows, Samples) and np.ptp(run.rows.weights) > 0
    weighted = in_memory or config.tilted or config.pilot_rows or config.failed_rows
    facts = {
        "samples": run.sample_count,
        "kept": len(run) if run.config.all_samples else None,
        "levels": {level.name: level.count for level in run.levels} or None,
        "inputs": len(run.inputs),
        "outputs": None if run.output_names == UNNAMED else run.output_names,
        "mean": run.mean if run.by_output else f"{run.mean:.4g} ± {run.moments.mean_error:.2g}",
        "std": run.std,
        "eigenvalues": run.subspace and run.subspace.eigenvalues,
        "path": run.path,
    }
    notes = [_WEIGHTED] * bool(weighted) + unreliable(run.warnings) + list(run.notes)
    notes += failure_notes(run.skipped_failures) + kept_notes(run)
    return Description("Run", facts, notes)
