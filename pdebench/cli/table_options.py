"""The flags with which `check` and `analyze` read a table."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pdebench.cli.flags import flags_of, keywords, pick, without
from pdebench.core.digest import digest_name
from pdebench.core.errors import InputError
from pdebench.io.tables.settings import TableSettings

if TYPE_CHECKING:
    from pdebench.core.run import Run

_GRADIENT_NAMES = ("gradients", "gradient_units")
GRADIENTS = flags_of(TableSettings, *_GRADIENT_NAMES)
TABLE = without(flags_of(TableSettings), *_GRADIENT_NAMES)
Results = Annotated[
    Path | None,
    typer.Argument(metavar="[OUTPUTS]", help="A table of the outputs, if FILE has only the runs' inputs."),
]


def read_source(path: Path, results: Path | None, settings: dict[str, Any]) -> "Run":
    """A run file, with all its outputs, or else a table that is read as the settings say."""
    import h5py

    if path.suffix.lower() in (".py", ".toml"):
        raise InputError(
            f"{path} is not a run file or a table; to sample a model, give run or check "
            "its CONFIG.toml, or --model FILE.py:NAME"
        )
    options = pick(settings, TABLE | GRADIENTS)
    if path.suffix.lower() in (".h5", ".hdf5") or (path.is_file() and h5py.is_hdf5(path)):
        from pdebench.io.runs.runfile import load

        options.pop("output", None)
        if results:
            raise InputError(f"{path} is a run file, which holds its own outputs; leave out {results}")
        if misplaced := [name for name, value in options.items() if value is not False]:
            raise InputError(f"{misplaced[0]} is a setting of a table, but {path} is a run file")
        return load(path)
    from pdebench.io.tables.load import load_table

    return load_table([path, results] if results else path, **keywords(options, TABLE | GRADIENTS))


def chosen_outputs(given: Any, names: Sequence[str]) -> list[str]:
    """Those of a run's or a model's outputs that --output names; all if it is not given."""
    from pdebench.core.outputs import output_index

    if given is None:
        return list(names)
    items = map(str, given if isinstance(given, list) else [given])
    chosen = [
        name for item in items for name in ([item] if item in names else map(str.strip, item.split(",")))
    ]
    return [names[output_index(names, name)] for name in dict.fromkeys(chosen or names)]


def outputs_in(run: "Run", settings: dict[str, Any]) -> list[str]:
    """The outputs to work on. A table was read with only those."""
    from pdebench.core.output_choice import output_name

    names = run.output_names if len(run.output_names) > 1 else [output_name(run)]
    return chosen_outputs(settings.get("output") if run.path else None, names)


def source_label(path: Path, run: "Run", outputs: Sequence[str]) -> str:
    """A name for the folder of results, which keeps those of different outputs apart."""
    if run.path is None and len(outputs) == 1:
        return path.stem + _in_a_name(f"{outputs[0]:.60}")
    return path.stem + (_suffix(outputs) if run.path is None or len(outputs) < len(run.output_names) else "")


def _suffix(outputs: Sequence[str]) -> str:
    """These names as the end of a file's name, with a digest if they do not fit there as they are."""
    joined = "-".join(outputs)
    if len(joined) <= 40 and all(re.fullmatch(r"[a-z0-9_]+", name) for name in outputs):
        return f"-{joined}"
    return digest_name(_in_a_name(joined[:30]).rstrip("-"), list(outputs))


def _in_a_name(text: str) -> str:
    return re.sub(r"[^\w.]+", "-", f"-{text}")
