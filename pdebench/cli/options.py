"""The groups of flags that commands share, and the model and output that they name."""

import atexit
import gc
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pdebench.catalogue.settings import CatalogueSettings
from pdebench.cli.flags import Flag, by_name, flags_of, pick, without
from pdebench.core.digest import digest_name
from pdebench.core.errors import InputError
from pdebench.core.wording import option
from pdebench.driver.settings import LevelSettings
from pdebench.estimators.settings import FailureSettings, KeepSettings, SamplingSettings
from pdebench.io.settings import OutputSettings
from pdebench.mesh.names import AUTO
from pdebench.models.settings import CommandSettings, ModelFileSettings
from pdebench.pde.settings import DiffusionSettings, SolverSettings
from pdebench.pde.solver_overrides import overriding

if TYPE_CHECKING:
    from pdebench.catalogue.named_problem import Problem
    from pdebench.core.model import Model
    from pdebench.pde.diffusion import Diffusion

SOLVER = flags_of(SolverSettings)
# The most used come first in the help.
PROBLEM = (
    flags_of(DiffusionSettings, "mesh", "facets", "length", "variance", "terms")
    | without(flags_of(DiffusionSettings), *SOLVER)
    | SOLVER
)
# A sweep's default folder is named after the settings as they are given, so one output stays text.
PROBLEM["output"] = PROBLEM["output"]._replace(one_is_text=True)
#: Every model has threads, which PROBLEM gives.
MODEL = (
    flags_of(CatalogueSettings)
    | flags_of(ModelFileSettings)
    | flags_of(CommandSettings, "command")
    | without(flags_of(CommandSettings), "threads")
    | flags_of(OutputSettings, "reuse")
)
SAMPLING = flags_of(SamplingSettings)
LEVELS = flags_of(LevelSettings)
SKIPPING = flags_of(FailureSettings)
OUT = without(flags_of(OutputSettings), "reuse")
#: All that run takes. Its config file serves the other commands too.
RUN = PROBLEM | SAMPLING | LEVELS | SKIPPING | flags_of(KeepSettings) | OUT | MODEL
POINT = by_name(
    Flag("x", "The inputs: a list, a text or .npy file, or zeros.", "X", default="drawn from the seed")
)
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object on standard output.")]


def named_problem(settings: dict[str, Any]) -> "Problem | None":
    """The catalogue's problem, if the settings name one. Its model is not built until it is used."""
    if "problem" not in settings:
        return None
    from pdebench.catalogue.named_problem import problem

    allowed = pick(settings, SOLVER | by_name(PROBLEM["mesh"]))
    found = problem(settings["problem"], **allowed)
    if rival := next((key for key in ("model", "command") if key in settings), None):
        raise InputError(f"give {option('problem')} or {option(rival)}, not both")
    if fixed := sorted(pick(settings, PROBLEM | MODEL).keys() - {*allowed, "problem", "reuse"}):
        raise InputError(
            f"{option(fixed[0])} does not apply to the problem {found.name}, which the catalogue fixes; "
            f"to vary a problem, state it by flags or in a file of your own, without {option('problem')}"
        )
    return found


def rebuilt_problem(label: object, settings: dict[str, Any]) -> "Model":
    """The model of the problem that a file records. The file may come from anyone, and only gives a name."""
    if not isinstance(label, dict):
        raise InputError("this file's record of its problem is damaged")
    settings = settings | pick(label, by_name(PROBLEM["mesh"])) | {"problem": label.get("name")}
    found = named_problem(settings)
    if found and found.version != label.get("version"):
        raise InputError(
            f"this run is of version {label.get('version')} of the problem {found.name}, "
            f"but the catalogue has version {found.version}"
        )
    return build_model(settings)


def build_model(settings: dict[str, Any]) -> "Model":
    """The catalogue's problem or the user's model if the settings name one, or else the PDE."""
    if problem := named_problem(settings):
        atexit.register(gc.freeze)  # as in build_pde
        return problem.model
    if "model" in settings or "command" in settings:
        from pdebench.models.configured import model_from_settings

        # A file's own PDE may be refined, as the built-in one is.
        passed = pick(settings, SOLVER) | ({"mesh": settings["mesh"]} if _names_auto(settings) else {})
        if misplaced := sorted(pick(settings, PROBLEM).keys() - passed.keys()):
            hint = "; name its outputs with --outputs lift,drag" if misplaced[0] == "output" else ""
            raise InputError(f"{misplaced[0]} is a setting of the built-in PDE, not of your own model{hint}")
        SolverSettings.checked_among(settings)
        with overriding(passed) as overrides:
            model = model_from_settings(settings)
        if not overrides.used and (misplaced := sorted(overrides.settings.keys() - {"threads"})):
            raise InputError(f"{misplaced[0]} is a setting of a pb.PDE, but your model builds none")
        return model
    return build_pde(settings)


def _names_auto(settings: dict[str, Any]) -> bool:
    return AUTO in str(settings.get("mesh")).lower().split(":")


def with_listed_levels(settings: dict[str, Any]) -> tuple[dict[str, Any], "list[Model | str] | None"]:
    """The settings without `levels`, and those. With the mesh auto, they become part of its name."""
    names, rest = (
        LevelSettings.checked_among(settings).levels,
        {key: settings[key] for key in settings if key not in LEVELS},
    )
    if names is None:
        return rest, None
    if _names_auto(settings):
        return rest | {"mesh": f"{AUTO}:{','.join(names)}"}, None
    from pdebench.models.configured import model_from_settings

    shared = {
        key: settings[key]
        for key in ("inputs", "bounds", "outputs", "differences", "step")
        if key in settings
    }
    return rest, [
        model_from_settings(shared | {"model": name}) if ".py:" in name.lower() else name for name in names
    ]


def build_pde(settings: dict[str, Any]) -> "Diffusion":
    from pdebench.pde.diffusion import Diffusion

    if misplaced := sorted(pick(settings, MODEL)):
        hint = (
            "for the PDE, repeat --output"
            if misplaced[0] == "outputs"
            else "name it with --model or --command"
        )
        raise InputError(f"{misplaced[0]} is a setting of your own model; {hint}")
    # Collecting the solvers' modules at exit takes half a second. Users' own objects may need collecting.
    atexit.register(gc.freeze)
    return Diffusion(**pick(settings, PROBLEM))


def default_out(model: "Model", *settings: Any, label: str = "", suffix: str = ".h5") -> Path:
    """A name of its own for each configuration, so that a repeated command resumes and nothing collides."""
    from pdebench.core.problem_labels import problem_label

    identity, problem = model.identity(), problem_label(model)
    if problem:
        label = f"{label}-{problem['name']}".lstrip("-")
    request = [identity, [repr(item) for item in model.inputs.listed], settings]
    return Path("runs", digest_name(label or identity["kind"], request) + suffix)
