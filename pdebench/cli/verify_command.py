"""pdebench verify"""

from typing import Any

import typer

from pdebench.cli.config_file import takes
from pdebench.cli.flags import flags_of
from pdebench.cli.options import MODEL, POINT, PROBLEM, RUN, AsJson, build_model
from pdebench.cli.output import emit
from pdebench.verify.settings import TaylorSettings


@takes(PROBLEM | POINT | flags_of(TaylorSettings) | MODEL, ignores=RUN)
def verify(settings: dict[str, Any], as_json: AsJson = False) -> None:
    from pdebench.core.problem_labels import labelled_details
    from pdebench.io.vector import read_vector
    from pdebench.parallel.pool import with_pool
    from pdebench.parallel.ranks import world
    from pdebench.report.json_data import taylor_data
    from pdebench.report.run_text import describe_details
    from pdebench.verify.taylor import taylor_test

    chosen = TaylorSettings.checked_among(settings)
    model = build_model(settings)
    x = read_vector(settings.get("x"), len(model.inputs))
    result = with_pool(model, world(), lambda pool: taylor_test(pool, x, **chosen.model_dump()))
    text = "\n".join([*describe_details(labelled_details(model), len(model.inputs)), result.text])
    emit(as_json, taylor_data(result), text)
    if not result.passed:
        raise typer.Exit(1)
