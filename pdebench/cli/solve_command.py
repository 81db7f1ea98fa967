"""pdebench solve"""

from typing import TYPE_CHECKING, Any

import typer

from pdebench.cli.config_file import takes
from pdebench.cli.flags import Flag, by_name, flags_of
from pdebench.cli.options import MODEL, OUT, POINT, PROBLEM, SAMPLING, SKIPPING, AsJson, build_model
from pdebench.cli.output import emit, progress_bar
from pdebench.core.errors import InputError, Interrupted
from pdebench.estimators.settings import SamplingSettings, StatisticsSettings
from pdebench.io.ownership import how_to_resume

if TYPE_CHECKING:
    from pdebench.pde.equation import PDE

_SAMPLES = Flag("samples", "Write x, fields, u, f and gradients of N samples to HDF5, as training data.")
_STATISTICS = Flag(
    "statistics",
    "Write the mean and standard deviation of u over the samples in their place "
    f"({StatisticsSettings.defaults().samples:,} by default).",
    kind=bool,
)
_MANY = by_name(_SAMPLES, _STATISTICS) | flags_of(StatisticsSettings, "frames")
_MODEL_FILE = {"model": MODEL["model"]._replace(help="Your own pb.PDE, in place of the built-in problem.")}


@takes(
    PROBLEM
    | by_name(MODEL["problem"])
    | _MODEL_FILE
    | POINT
    | flags_of(SamplingSettings, "seed")
    | _MANY
    | OUT,
    ignores=SAMPLING | SKIPPING | {"reuse": MODEL["reuse"]},
)
def solve(settings: dict[str, Any], context: typer.Context, as_json: AsJson = False) -> None:
    # A config file's own `out` and `samples` describe its run.
    samples = context.params["samples"]
    options = {key: settings[key] for key in ("seed", "overwrite") if key in settings}
    options["out"] = context.params["out"]
    statistics = settings.get("statistics")
    is_one = samples is None and not statistics
    if not is_one and "x" in settings:
        other = "statistics" if statistics else "samples"
        raise InputError(f"samples are drawn from the seed, so give either x or {other}")
    if "frames" in settings and not statistics:
        raise InputError("--frames applies only with --statistics")
    try:
        many = _statistics if statistics else _many
        results = _one(settings, options) if is_one else many(settings, samples, options)
    except Interrupted as error:
        raise Interrupted(error.signal_number, "" if is_one else how_to_resume()) from None
    emit(as_json, *results)


def _pde(settings: dict[str, Any]) -> "PDE":
    from pdebench.verify.mesh_error import pde_in

    if (model := pde_in(build_model(settings))) is None:
        name = settings.get("model") or f"the problem {settings['problem']}"
        raise InputError(f"{name} is not a pb.PDE, and no other model has fields on a mesh")
    return model


def _one(settings: dict[str, Any], options: dict[str, Any]) -> tuple[dict[str, Any], str]:
    import pdebench as pb
    from pdebench.io.vector import read_vector
    from pdebench.report.json_data import solution_data
    from pdebench.report.solution_text import describe_solution

    model = _pde(settings)
    solution = pb.write_solution(model, read_vector(settings.get("x"), len(model.inputs)), **options)
    return _with_details(model, solution_data(solution), describe_solution(solution))


def _many(settings: dict[str, Any], samples: str, options: dict[str, Any]) -> tuple[dict[str, Any], str]:
    import pdebench as pb

    count = SamplingSettings.checked(samples=samples).samples
    assert count is not None  # the flag was given
    model = _pde(settings)
    with progress_bar("Solving") as progress:
        path = pb.write_training_data(model, count, progress=progress, **options)
    lines = [f"Wrote x, the fields, u, f and gradients of {count:,} samples to {path}"]
    return _with_details(model, {"samples": count, "out": path}, lines)


def _statistics(
    settings: dict[str, Any], samples: str | None, options: dict[str, Any]
) -> tuple[dict[str, Any], str]:
    import pdebench as pb
    from pdebench.report.json_data import statistics_data
    from pdebench.report.solution_text import describe_statistics

    given = {"samples": samples, "frames": settings.get("frames")}
    wanted = StatisticsSettings.checked(**{key: value for key, value in given.items() if value is not None})
    model = _pde(settings)
    with progress_bar("Solving") as progress:
        found = pb.write_statistics(model, wanted.samples, progress=progress, frames=wanted.frames, **options)
    return _with_details(model, statistics_data(found), describe_statistics(found))


def _with_details(model: "PDE", data: dict[str, Any], lines: list[str]) -> tuple[dict[str, Any], str]:
    from pdebench.driver.solution_files import solution_details
    from pdebench.report.run_text import describe_details

    details = solution_details(model)
    return data | {"details": details}, "\n".join([*describe_details(details, len(model.inputs)), *lines])
