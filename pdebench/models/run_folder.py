"""The folder that one run of a command works in: copies of the user's files, and decks that are filled in."""

import os
import shutil
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from pdebench.core.errors import InputError
from pdebench.core.paths import user_path
from pdebench.core.wording import option
from pdebench.models.decks import Deck
from pdebench.models.settings import CommandSettings


class RunFolder:
    """With no scratch folder the command works in the current one, and this holds the filled decks alone."""

    def __init__(self, settings: CommandSettings, names: Sequence[str]) -> None:
        self.copies = [user_path(file).absolute() for file in settings.files]
        if absent := [str(file) for file in self.copies if not file.exists()]:
            raise InputError(f"the command's files include {absent[0]}, which does not exist")
        self._is_scratch = settings.scratch
        paths = {_full(path): user_path(path) for text in settings.templates for path in _paths_in(text)}
        self.decks = [Deck(path, names) for path in paths.values()]
        #: Where each deck goes, by the full path of its template
        self.places = {path: self._in_a_copy(path) or _from_here(path) for path in paths}
        if shared := [place for place, count in Counter(self.places.values()).items() if count > 1]:
            raise InputError(
                f"several templates would be {shared[0]} in a run's folder; "
                "work from a folder that holds them all, so that they keep their paths"
            )
        # A program may look for a deck where it lay, or by its name alone, as it finds a copied file.
        taken = Counter(
            [*(place.name for place in self.places.values()), *(file.name for file in self.copies)]
            + [place.parts[0] for place in self.places.values() if len(place.parts) > 1]
        )
        self._also_by_name = {path for path in paths if taken[path.name] == 1 and not self._in_a_copy(path)}

    def place_of(self, path: str) -> Path | None:
        """Where a run finds this path of the user's, if that would otherwise lead it to an unfilled deck."""
        if not (self.places and os.path.exists(path)):
            return None
        for template, place in self.places.items():
            if os.path.samefile(path, template):
                return place
        full = _full(path)
        if not self._is_scratch or Path.cwd().is_relative_to(full):
            return None
        if place_in_copy := self._in_a_copy(full):
            holds_deck = any(each.parts[0] == place_in_copy.parts[0] for each in self.places.values())
            return place_in_copy if holds_deck else None
        is_above_deck = any(template.is_relative_to(full) for template in self.places)
        return _from_here(full) if is_above_deck and full.is_relative_to(Path.cwd()) else None

    def require_reachable(self, named: Collection[Path]) -> None:
        """`named` are the places that the command's words lead to."""
        for deck, place in zip(self.decks, self.places.values(), strict=True):
            if not self._is_scratch and place not in named:
                raise InputError(
                    f"with {option('scratch', False)} the command would read the template {deck.path} "
                    "itself, which is never overwritten; name it among the command's arguments, where a "
                    "filled copy takes its place, or leave each run its own folder"
                )

    def fill(self, folder: Path, values: Mapping[str, str]) -> None:
        folder.mkdir()
        for file in self.copies if self._is_scratch else ():
            (shutil.copytree if file.is_dir() else shutil.copy)(file, folder / file.name)
        for deck, (template, place) in zip(self.decks, self.places.items(), strict=True):
            for target in {place, Path(place.name) if template in self._also_by_name else place}:
                deck.write(folder / target, values)

    def _in_a_copy(self, path: Path) -> Path | None:
        for copy in self.copies:
            if path.is_relative_to(full := _full(copy)):
                return copy.name / path.relative_to(full)
        return None


def _full(path: str | Path) -> Path:
    return Path(os.path.abspath(user_path(path)))


def _from_here(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else Path(path.name)


def _paths_in(text: str) -> list[str]:
    """One path; or several with commas or spaces between them, if that is what exists."""
    for paths in ([text], [part.strip() for part in text.split(",")], text.split()):
        if paths and all(path and user_path(path).exists() for path in paths):
            return paths
    return [text]
