"""Turn evaluated samples into a Run."""

from pdebench.core.config import RunConfig
from pdebench.core.inputs import Inputs
from pdebench.core.outputs import UNNAMED
from pdebench.core.run import Run
from pdebench.core.samples import Rows
from pdebench.estimators.gradient_sums import Totals
from pdebench.estimators.outputs_summary import OutputsSummary
from pdebench.estimators.single_output import estimate_output


def summarise(
    rows: Rows,
    inputs: Inputs,
    config: RunConfig,
    replicates: int = 0,
    totals: Totals | None = None,
    output_names: tuple[str, ...] = UNNAMED,
) -> Run:
    if len(output_names) > 1:
        return OutputsSummary(rows, inputs, config, replicates, output_names).run()
    own = estimate_output(rows, inputs, replicates, config.seed, config.searched, totals)
    return Run(
        rows, inputs, config, replicates, own.moments, own.subspace, None, None, own.warnings, output_names
    )
