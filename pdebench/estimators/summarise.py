"""Turn evaluated samples into a Run."""

from dataclasses import replace

from pdebench.core.config import RunConfig
from pdebench.core.failures import Failures
from pdebench.core.inputs import Inputs
from pdebench.core.outputs import UNNAMED
from pdebench.core.run import Run
from pdebench.core.samples import Rows
from pdebench.estimators.conditioning import condition_of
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
    failures: Failures | None = None,
) -> Run:
    if len(output_names) > 1:
        return OutputsSummary(rows, inputs, config, replicates, output_names, failures=failures).run()
    condition = condition_of(failures, config)
    own = estimate_output(rows, inputs, replicates, config.seed, config.searched, totals, failures=condition)
    run = Run(rows, inputs, config, replicates, own.moments, own.subspace, warnings=own.warnings)
    return replace(run, output_names=output_names, failures=failures)
