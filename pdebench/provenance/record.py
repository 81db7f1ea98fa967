"""The record of what a model's answers depend on, which is stored with its samples."""

import os
from functools import cache
from pathlib import Path
from typing import Any, Self

from pdebench.core.model import Model, is_built_in
from pdebench.provenance.code_parts import CodeParts
from pdebench.provenance.file_watch import FileWatch
from pdebench.provenance.user_files import files_digest

#: The model's fingerprint and, for a user's model, digests of its "code" by name and its "files" by path
Record = dict[str, Any]


class Provenance:
    """Watches a model inside this context.

    What changes while the model runs, such as a counter, a cache or a log, is its state and is left out.
    """

    def __init__(self, model: Model, *outputs: Path) -> None:
        """`outputs` are the job's own files and folders, which the model does not depend on."""
        self._model, self._outputs = model, [os.path.abspath(path) for path in outputs]
        self._fingerprint, self._watched = model.fingerprint(), not is_built_in(model)
        self._watch = FileWatch()
        self._code: dict[str, str] = {}
        self._settled = False
        self._digest = cache(lambda file: files_digest([file])[:16])

    def __enter__(self) -> Self:
        if self._watched:
            parts = CodeParts(self._model)
            self._code = parts.digests
            self._watch.__enter__().add([*parts.files, *self._model.source_files()])
        return self

    def __exit__(self, *_: object) -> None:
        if self._watched:
            self._watch.__exit__()

    def settle(self) -> None:
        """Leave out the values that have changed by now. Large ones make this too slow for every save."""
        now = CodeParts(self._model).digests if self._watched else {}
        self._code = {name: digest for name, digest in self._code.items() if now.get(name) == digest}
        self._settled = True

    def record(self) -> Record:
        if not self._watched:
            return {"fingerprint": self._fingerprint}
        if not self._settled:
            self.settle()
        files = {
            str(file): self._digest(file)
            for file in self._watch.unwritten()
            if not any(map(file.is_relative_to, self._outputs))
        }
        return {"fingerprint": self._fingerprint, "code": self._code, "files": files}

    def evident_change(self, stored: Record) -> str | None:
        """Why `stored` is the record of another model, if that shows before any evaluation."""
        if self._watched and stored["code"] is None:
            return (
                "they have no record of its code and data, being saved from memory or by an earlier version"
            )
        if stored["fingerprint"] == self._fingerprint:
            return None
        for path, digest in (stored.get("files") or {}).items():
            if Path(path).is_file() and self._digest(Path(path)) != digest:
                return f"{path} has changed"
        return "its code has changed"

    def change(self, stored: Record) -> str | None:
        """The same, once the model has been evaluated and so has shown its state and its files."""
        now = self.record()
        for path, digest in (stored["files"] or {}).items():
            # The project may have moved, so a file of that name that the model reads now comes first.
            namesakes = [file for file in map(Path, now["files"]) if file.name == Path(path).name]
            if not any(file.is_file() and self._digest(file) == digest for file in namesakes or [Path(path)]):
                return f"{namesakes[0] if len(namesakes) == 1 else path} has changed"
        for name, digest in (stored["code"] or {}).items():
            if now["code"].get(name, digest) != digest:
                return f"its code or data has changed, at {name}"
        return None

    def adopt(self, stored: Record) -> None:
        """Keep watching the files that stored samples depend on, which new ones may happen not to read."""
        known = {file.name for file in self._watch.unwritten()}
        self._watch.add(path for path in stored["files"] or () if Path(path).name not in known)
