"""pdebench analyze"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pdebench.cli.config_file import read_config, takes
from pdebench.cli.flags import Flag, by_name, flags_of, keywords, pick, reworded, without
from pdebench.cli.options import MODEL, OUT, PROBLEM, RUN, AsJson, build_model, rebuilt_problem
from pdebench.cli.output import emit
from pdebench.cli.table_options import GRADIENTS, TABLE, Results, outputs_in, read_source, source_label
from pdebench.core.errors import InputError
from pdebench.core.paths import user_path
from pdebench.estimators.settings import QuantileSettings
from pdebench.models.settings import CommandSettings, PointwiseSettings
from pdebench.surrogates.settings import AnalysisSettings, RidgeSettings

if TYPE_CHECKING:
    from pdebench.core.model import Model
    from pdebench.core.run import Run

_SURROGATE = flags_of(RidgeSettings)
_QUESTIONS = (
    by_name(Flag("predict", "Predict at the points in this table, in physical units.", "TABLE"))
    | flags_of(AnalysisSettings)
    | flags_of(QuantileSettings)
    | reworded(OUT["out"], "The folder for report.html, figures and tables.", "DIR")
)
_MODEL = "Confirm with your model: FILE.py:NAME, or the CONFIG.toml that defines it."
_EVALUATION = (
    reworded(MODEL["model"], _MODEL, "MODEL")
    | reworded(MODEL["problem"], "Confirm with this problem of the catalogue.", "NAME")
    | by_name(PROBLEM["mesh"]._replace(help="With --problem, its mesh.", default=None))
    | without(flags_of(CommandSettings), *PointwiseSettings.model_fields)
    | by_name(Flag("rebuild", "Confirm with the run's own built-in PDE or catalogue problem.", kind=bool))
    | flags_of(PointwiseSettings, "outputs", "threads")
)
_OUTPUT = reworded(
    TABLE["output"],
    "One of a run file's outputs; or a table's output column, and then may be repeated.",
    "NAME",
)
_File = Annotated[Path, typer.Argument(metavar="FILE", help="A run file, or a table of finished runs.")]


@takes(_SURROGATE | _QUESTIONS | _EVALUATION | TABLE | _OUTPUT | GRADIENTS, config=False)
def analyze(file: _File, settings: dict[str, Any], results: Results = None, as_json: AsJson = False) -> None:
    import pdebench as pb
    from pdebench.io.ledger import require_own_files
    from pdebench.io.tables.columns import read_points
    from pdebench.parallel.pool import with_pool
    from pdebench.parallel.ranks import world
    from pdebench.report.file_names import analysis_files
    from pdebench.report.json_data import analysis_data
    from pdebench.report.run_text import describe_run
    from pdebench.report.surrogate_text import describe_analysis

    fit = RidgeSettings.checked(**keywords(settings, _SURROGATE))
    if "outputs" in settings and settings.keys().isdisjoint(["output", "model", "command"]):
        settings["output"] = settings.pop("outputs")
    whole, questions = read_source(file, results, settings), AnalysisSettings.among(settings)
    questions |= QuantileSettings.among(settings)
    outputs = outputs_in(whole, settings)
    run = whole if len(outputs) == len(whole.output_names) else _only(whole, outputs)
    if "predict" in settings:
        points = user_path(str(settings["predict"]))
        questions["predict"] = read_points(points, run.inputs.names, settings.get("decimal"))
    model = _chosen_model(pick(settings, _EVALUATION), whole)
    label = source_label(file, whole, outputs)
    folder = user_path(settings.get("out") or Path("runs", f"{label}-analysis"), "out")

    def report(model: "Model | None") -> tuple[dict[str, Any], str]:
        require_own_files(folder, analysis_files(run, predictions="predict" in questions))
        analysis = pb.analyze(run, model, **fit.model_dump(), **questions)
        page = pb.write_report(analysis, folder, f"Analysis of {file.name}")
        text = f"{describe_run(run)}\n\n{describe_analysis(analysis, folder)}\nReport: {page}"
        return analysis_data(analysis) | {"report": page}, text

    # Under MPI a model's calls may need the other ranks.
    if model is not None and world().size > 1:
        emit(as_json, *with_pool(model, world(), report))
    else:
        emit(as_json, *world().on_root(lambda: report(model)))


def _only(run: "Run", outputs: list[str]) -> "Run":
    if len(outputs) > 1:
        raise InputError(
            "a run file's outputs are analysed all together, or one by itself; give --output once"
        )
    return run.output(outputs[0])


def _chosen_model(given: dict[str, Any], run: "Run") -> "Model | None":
    """Only what the user names is loaded: a run file may come from anyone."""
    sources = [key for key in ("model", "command", "problem", "rebuild") if given.get(key)]
    if len(sources) > 1:
        raise InputError(f"give --{sources[0]} or --{sources[1]}, not both")
    if "mesh" in given and sources != ["problem"]:
        raise InputError("mesh applies only with --problem")
    if not sources:
        if stray := given.keys() - {"threads", "rebuild"}:
            raise InputError(f"{min(stray)} applies only with --command or --model")
        return None
    if given.pop("rebuild", False):
        return _rebuilt_pde(run, given)
    if str(given.get("model")).lower().endswith(".toml"):
        given = read_config(Path(given.pop("model")), RUN) | given
        given.pop("ranks_per_sample", None)  # only rank 0 evaluates
    if ("model" in given or "command" in given) and "bounds" not in given:
        given.setdefault("inputs", run.inputs)
    if run.config.model.get("kind") in ("function", "command") and given.keys() & {"model", "command"}:
        given.setdefault("outputs", run.config.model.get("outputs"))
    return build_model(given)


def _rebuilt_pde(run: "Run", given: dict[str, Any]) -> "Model":
    chosen = {"mesh": run.config.details["mesh"]} if run.budget else {}  # in place of auto
    if label := run.config.details.get("problem"):
        return rebuilt_problem(label | chosen if isinstance(label, dict) else label, given)
    identity = run.config.model | chosen
    if identity.get("kind") != "diffusion":
        raise InputError("--rebuild is for runs of the built-in PDE; pass your own with --model or --command")
    stored = {key: value for key, value in pick(identity, PROBLEM).items() if value is not None}
    model = build_model(stored | given)
    if (model.identity()["mesh_digest"] or "") not in (
        identity.get("mesh_digest") or ""
    ):  # auto joins several
        raise InputError(f"the mesh {identity.get('mesh')} has changed since this run")
    if model.identity().get("corner_flux") != identity.get("corner_flux"):
        raise InputError("this run's flux counted corner nodes wholly, so f has changed; repeat the run")
    return model
