"""An experiment's output folder, which belongs to one configuration and one job at a time."""

import os
import shutil
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from pdebench.core.errors import InputError, Interrupted
from pdebench.core.world import world
from pdebench.storage.atomic import atomic_path, cannot_write
from pdebench.storage.checkpoint import partial_folder
from pdebench.storage.lock import locked_folder

RECORD = "experiment.json"
_DRAWN = ("report.html", "figures/*.png", "figures/*.pdf", "tables/*.csv")
_ADVICE = "Choose another --out, or replace its results with --overwrite"


class Record(BaseModel):
    """What a folder holds."""

    #: What decides the samples, as JSON data. Their number is left out, because runs can be extended.
    settings: dict[str, Any]
    #: The run files, relative to the folder
    runs: list[str]


def folder_named(out: str | os.PathLike[str]) -> Path:
    folder = Path(out).expanduser()
    # A run's config file would otherwise turn the name of its run file into a folder.
    if folder.suffix.lower() in (".h5", ".html") or os.path.isfile(folder):
        raise InputError(f"cannot write to {folder}: it names a file, and --out must name a folder")
    return folder


@contextmanager
def claimed(folder: Path | None, record: Record, overwrite: bool) -> Iterator[None]:
    """Collective: hold `folder`, if there is one. It may already have some of the same experiment's runs."""
    if folder is None:
        yield
        return
    with ExitStack() as stack:

        def claim() -> None:
            stack.enter_context(locked_folder(folder / ".running", folder))
            try:
                (_clear if overwrite else _require_same)(folder, record)
            except OSError as error:
                raise cannot_write(folder, error) from None
            with atomic_path(folder / RECORD) as temporary:
                temporary.write_text(record.model_dump_json(indent=1), encoding="utf-8")

        world().on_root(claim)
        try:
            yield
        except KeyboardInterrupt as error:
            repeat = "the command without --overwrite" if overwrite else "the command"
            number = error.signal_number if isinstance(error, Interrupted) else signal.SIGINT
            raise Interrupted(number, f"The samples so far are saved; repeat {repeat} to resume.") from None


def _stored(folder: Path) -> Record | None:
    try:
        return Record.model_validate_json((folder / RECORD).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def _require_same(folder: Path, record: Record) -> None:
    stored = _stored(folder)
    if stored is None:
        for name in (RECORD, "report.html", *record.runs):
            if (folder / name).exists():
                raise InputError(
                    f"{folder / name} exists, but is not known to be from this experiment. {_ADVICE}"
                )
        return
    old, new = stored.settings, record.settings
    changes = [
        f"its {key} is {old.get(key)}, not {new.get(key)}"
        for key in old | new
        if old.get(key) != new.get(key)
    ]
    # More cases may join a sweep, but the report must not lose any.
    changes = changes or [f"it also has {name}" for name in stored.runs if name not in record.runs]
    if changes:
        raise InputError(f"{folder} holds a different configuration: {'; '.join(changes[:3])}. {_ADVICE}")


def _clear(folder: Path, record: Record) -> None:
    """Remove the old results before any new one is written, so that a kill cannot leave a mixture."""
    stored = _stored(folder)
    runs = [folder / name for name in (*record.runs, *(stored.runs if stored else ()))]
    for path in runs:
        if path.suffix == ".h5" and path.parent.resolve().is_relative_to(folder.resolve()):
            path.unlink(missing_ok=True)
            if partial_folder(path).is_dir():
                shutil.rmtree(partial_folder(path))
    for pattern in _DRAWN if stored else ():
        for path in folder.glob(pattern):
            path.unlink()
