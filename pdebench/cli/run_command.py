"""pdebench run"""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from pdebench.cli.config_file import takes
from pdebench.cli.options import RUN, AsJson, build_model, default_out, with_listed_levels
from pdebench.cli.output import emit, progress_bar
from pdebench.driver.settings import LevelSettings
from pdebench.estimators.settings import FailureSettings, KeepSettings, SamplingSettings
from pdebench.io.settings import OutputSettings

_MeshError = Annotated[
    bool,
    typer.Option(
        "--mesh-error", help="Also estimate the discretisation error of f and λ₁ on a built-in mesh."
    ),
]


@takes(RUN)
def run(settings: dict[str, Any], mesh_error: _MeshError = False, as_json: AsJson = False) -> None:
    import pdebench as pb
    from pdebench.report.json_data import run_data
    from pdebench.report.run_text import describe_run

    sampling, output = SamplingSettings.checked_among(settings), OutputSettings.checked_among(settings)
    listed = LevelSettings.checked_among(settings).levels or ()
    settings, levels = with_listed_levels(settings)
    model = build_model(settings)
    if mesh_error:
        from pdebench.verify.mesh_error import divisions_of

        divisions_of(model)  # refuses other models before the run, not after it
    with progress_bar("Sampling") as progress:
        result = pb.sample(
            model,
            **sampling.model_dump(),
            out=output.out or default_out(model, sampling.seed, sampling.method, *listed),
            overwrite=output.overwrite,
            progress=progress,
            reuse=output.reuse,
            levels=levels,
            keep=KeepSettings.checked_among(settings).keep,
            skip_failures=FailureSettings.checked_among(settings).skip_failures,
        )
    data, text = run_data(result), describe_run(result)
    if mesh_error:
        error = pb.discretisation_error(model, result)
        data, text = data | {"mesh_error": asdict(error)}, f"{text}\n\n{error.text}"
    emit(as_json, data, text)
