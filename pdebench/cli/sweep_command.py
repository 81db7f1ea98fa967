"""pdebench sweep"""

from typing import Any

from pdebench.cli.config_file import takes
from pdebench.cli.flags import flags_of, reworded
from pdebench.cli.options import (
    LEVELS,
    MODEL,
    OUT,
    PROBLEM,
    SAMPLING,
    SOLVER,
    AsJson,
    named_problem,
    with_listed_levels,
)
from pdebench.cli.output import emit, progress_bar
from pdebench.core.digest import digest_name
from pdebench.core.errors import InputError
from pdebench.core.wording import listed
from pdebench.experiments.settings import SweepSettings

FOLDER_HELP = "The folder for the run files and the report."
#: These may change when a sweep is resumed or extended, so its default folder does not depend on them.
_EFFORT = ("samples", "tolerance", "eigenvalues", "max_samples", *SOLVER, "overwrite")
_LISTS = flags_of(SweepSettings)
_NAMED = reworded(
    MODEL["problem"], "Sweep this diffusion problem of the catalogue, at its own length.", "NAME"
)


@takes(PROBLEM | _NAMED | _LISTS | SAMPLING | LEVELS | OUT | reworded(OUT["out"], FOLDER_HELP, "DIR"))
def sweep(settings: dict[str, Any], as_json: AsJson = False) -> None:
    import pdebench as pb
    from pdebench.report.json_data import sweep_data
    from pdebench.report.sweep_text import describe_sweep

    if "problem" in settings:
        settings = _spelt_out(settings)
    fixed = sorted((key, str(value)) for key, value in settings.items() if key not in _EFFORT)
    out = settings.pop("out", None) or f"runs/{digest_name('sweep', repr(fixed))}"
    settings, levels = with_listed_levels(settings)
    result = pb.sweep(levels=levels, out=out, progress_bar=progress_bar, **settings)
    emit(as_json, sweep_data(result), f"{describe_sweep(result)}\n\nReport: {result.report}")


def _spelt_out(settings: dict[str, Any]) -> dict[str, Any]:
    """With the problem's settings in place of its name. Only the lists and the mesh may differ from them."""
    from pdebench.catalogue.own_pdes import DIFFUSIONS

    named_problem({key: value for key, value in settings.items() if key not in _LISTS})
    if (name := settings.pop("problem")) not in DIFFUSIONS:
        raise InputError(f"a sweep takes one of the problems {listed(DIFFUSIONS)}, and not {name}")
    return {key: value for key, value in DIFFUSIONS[name].items() if key != "variance"} | settings
