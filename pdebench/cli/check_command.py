"""pdebench check"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pdebench.cli.config_file import read_config, takes
from pdebench.cli.flags import Flags, flags_of, reworded, without
from pdebench.cli.options import MODEL, OUT, PROBLEM, SAMPLING, SKIPPING, AsJson, build_model, default_out
from pdebench.cli.output import emit, progress_bar
from pdebench.cli.table_options import TABLE, Results, chosen_outputs, outputs_in, read_source, source_label
from pdebench.core.errors import InputError
from pdebench.core.paths import user_path
from pdebench.estimators.settings import CheckSettings, FailureSettings
from pdebench.io.settings import OutputSettings

if TYPE_CHECKING:
    from pdebench.core.run import Run
    from pdebench.estimators.linear_check import LinearCheck
    from pdebench.estimators.output_checks import OutputChecks

_FIT = flags_of(CheckSettings)
_OUTPUT = (
    "A table's output column, by name or position from 0; one of the outputs of your model or run file; "
    "or the PDE's f, as for run. It may be repeated."
)
_INPUTS = "A table's input columns, as in a,b or 'x*' or 0-6; or a model's, as in a=0:1,b=5+-10%."
_FLAGS = (
    (_FIT | SKIPPING | OUT | TABLE | MODEL | PROBLEM)
    | reworded(TABLE["output"], _OUTPUT, "WHAT")
    | reworded(TABLE["inputs"], _INPUTS, "SPEC")
    | reworded(OUT["out"], "The folder for the report and samples, or a run file NAME.h5.", "PATH")
)
# A model's config file serves run as well, whose own settings mean nothing here.
_RUN_ONLY = without(SAMPLING, *_FIT)
_Source = Annotated[
    Path | None,
    typer.Argument(metavar="[FILE]", help="A table of runs, a run file, or a CONFIG.toml of settings."),
]


@takes(_FLAGS, config=False, ignores=_RUN_ONLY)
def check(
    settings: dict[str, Any], file: _Source = None, results: Results = None, as_json: AsJson = False
) -> None:
    from pdebench.estimators.output_checks import OutputChecks
    from pdebench.parallel.ranks import world
    from pdebench.report.check_report import write_check
    from pdebench.report.check_text import describe_check, describe_checks
    from pdebench.report.json_data import check_data, checks_data

    if file and file.suffix.lower() == ".toml" and not results:
        stored = read_config(file, _FLAGS | _RUN_ONLY)
        # Its run file holds gradients, so the check keeps its own samples beside it.
        if stored.get("out", "").endswith(".h5"):
            stored["out"] = stored["out"].removesuffix(".h5") + "-check"
        settings, file = stored | settings, None
    if file and "templates" in settings:
        raise InputError(
            f"if {file} is a template too, give it its own --templates; a table of runs takes none"
        )
    if file is None:
        result, output, notes, folder = _check_model(settings)
    else:
        result, output, notes, folder = world().on_root(lambda: _check_file(file, results, settings))
    report = world().on_root(lambda: write_check(result, folder, output, notes))
    if isinstance(result, OutputChecks):
        data, text = checks_data(result, notes), describe_checks(result, notes)
    else:
        data, text = check_data(result, output, notes), describe_check(result, output, notes)
    emit(as_json, data | {"report": report}, f"{text}\n\nReport: {report}")


#: The check, what to call the outputs, notes on the samples, and the report's folder
_Checked = tuple["LinearCheck | OutputChecks", str, list[str], Path]


def _fit(run: "Run", fit: CheckSettings, outputs: list[str]) -> tuple["LinearCheck | OutputChecks", str]:
    from pdebench.core.output_choice import narrowed
    from pdebench.driver.check import check_run, check_several

    if len(outputs) > 1:
        return check_several(run, fit, outputs), f"{len(outputs):,} outputs"
    return check_run(narrowed(run, outputs[0]), fit), outputs[0]


def _refuse(settings: dict[str, Any], allowed: Flags, subject: str) -> None:
    if misplaced := sorted(settings.keys() - (_FIT | OUT | allowed).keys()):
        raise InputError(f"{misplaced[0]} does not apply to {subject}")


def _folder(out: Path) -> Path:
    return out.with_suffix("") if out.suffix == ".h5" else out


def _check_model(settings: dict[str, Any]) -> _Checked:
    from pdebench.core.problem_labels import labelled_details
    from pdebench.driver.check import samples_to_check
    from pdebench.io.ledger import require_own_files
    from pdebench.io.ownership import require_ours
    from pdebench.io.runs.on_disk import is_run_file
    from pdebench.parallel.ranks import world
    from pdebench.report.file_names import check_files, failure_files
    from pdebench.report.run_text import describe_details

    _refuse(settings, MODEL | PROBLEM | SKIPPING | _RUN_ONLY, "a model; name the table that it is meant for")
    fit = CheckSettings.checked_among(settings)
    # For the PDE, --output says what to compute. Any other model computes all, and it says what to show.
    shown = settings.pop("output", None) if settings.keys() & {"problem", "model", "command"} else None
    model, saving = build_model(settings), OutputSettings.checked_among(settings)
    if (
        shown is not None
        and settings.keys().isdisjoint(["outputs", "problem"])
        and len(model.output_names) == 1
    ):
        raise InputError("--output chooses among a model's outputs; name them all with --outputs lift,drag")
    outputs = chosen_outputs(shown, model.output_names)
    out = user_path(saving.out or default_out(model, fit.seed, label="check", suffix=""), "out")
    skips = FailureSettings.checked_among(settings).skip_failures
    world().on_root(
        lambda: require_own_files(_folder(out), check_files(len(outputs) > 1) + failure_files() * skips)
    )
    if out.suffix != ".h5":
        world().on_root(lambda: require_ours([out / "samples.h5"], is_run_file))
    with progress_bar("Evaluating") as progress:
        stored = out if out.suffix == ".h5" else out / "samples.h5"
        run, fit = samples_to_check(model, fit, stored, saving.overwrite, progress, saving.reuse, skips)
    result, label = world().on_root(lambda: _fit(run, fit, outputs))
    return result, label, describe_details(labelled_details(model), len(model.inputs)), _folder(out)


def _check_file(path: Path, results: Path | None, settings: dict[str, Any]) -> _Checked:
    from pdebench.core.run_description import kept_notes
    from pdebench.report.run_text import describe_model

    if "outputs" in settings and "output" not in settings:
        settings["output"] = settings.pop("outputs")
    _refuse(settings, TABLE, f"{path}, whose runs are finished")
    fit = CheckSettings.checked_among(settings)
    if fit.samples:
        raise InputError(f"samples does not apply to {path}; choose a table's rows with --rows")
    run = read_source(path, results, settings | {"gradients": False})
    outputs = outputs_in(run, settings)
    result, label = _fit(run, fit, outputs)
    departures = run.config.details.get("departures", ())
    notes = [*describe_model(run), *(f"Warning: {departure}." for departure in departures)]
    notes += kept_notes(run)
    if run.config.method != "mc" and run.weights.min() < run.weights.max():
        notes.append(
            f"The run's {len(run):,} weighted samples were thinned to follow the inputs' own density."
        )
    out = user_path(settings.get("out") or Path("runs", f"check-{source_label(path, run, outputs)}"), "out")
    return result, label, notes, _folder(out)
