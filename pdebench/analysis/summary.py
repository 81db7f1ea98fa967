"""Turn evaluated samples into a Run."""

from typing import Any

from pdebench.analysis.moments import estimate_moments
from pdebench.analysis.subspace import estimate_subspace
from pdebench.core.inputs import Inputs
from pdebench.core.run import Run
from pdebench.core.samples import Rows


def summarise(rows: Rows, inputs: Inputs, config: dict[str, Any], replicates: int = 0) -> Run:
    moments = estimate_moments(rows.read("f", 0, len(rows)), rows.read("weights", 0, len(rows)), replicates)
    has_gradients = rows.read("gradients", 0, 1).size > 0
    subspace = estimate_subspace(rows, replicates, config.get("seed", 0)) if has_gradients else None
    return Run(
        rows, inputs, config, replicates, moments, subspace, warnings=subspace.warnings if subspace else ()
    )
