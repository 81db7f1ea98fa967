"""An external program as a model."""

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BeforeValidator, Field

from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError
from pdebench.core.resources import default_threads
from pdebench.core.schema import Positive
from pdebench.models.digest import digest_of
from pdebench.models.pointwise import Answer, Failure, Pointwise, PointwiseSettings
from pdebench.models.processes import Launcher, tail

DEFAULT_TIMEOUT = 3600.0
_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


def _words(value: Any) -> list[str]:
    """Text is split by a shell's rules for quotes, but no shell ever sees it."""
    if isinstance(value, str):
        return shlex.split(value)
    return [str(word) for word in value] if isinstance(value, Sequence) else [str(value)]


class CommandSettings(PointwiseSettings):
    command: Annotated[list[str], Field(min_length=1), BeforeValidator(_words)]
    timeout: Positive = DEFAULT_TIMEOUT
    files: Annotated[list[str], BeforeValidator(_words)] = Field(default_factory=list)
    scratch: bool = True


def _numbers(line: str) -> list[float]:
    """The numbers that make up a line, after a label such as "f =" if it has one; none for other text."""
    words = re.findall(r"[^\s,;\[\]()]+", re.sub(r"^[A-Za-z_]\w*\s*[=:]", "", line))
    try:
        return [float(word.lower().replace("d", "e")) for word in words]
    except ValueError:
        return []


def _is_wrapped(lines: list[str], x: Floats) -> bool:
    """NumPy and Fortran break long lines, and the last derivative alone on one would pass for f."""
    if lines[-1].count("]") > lines[-1].count("["):
        return True
    earlier = [_numbers(line) for line in lines[:-1]] if len(lines) <= len(x) + 1 else []
    if not all(earlier) or sum(map(len, earlier)) != len(x):
        return False
    return not np.allclose(np.concatenate(earlier), x, rtol=0.01, atol=0.01)  # unless they echo the inputs


def read_answer(text: str, x: Floats) -> Answer:
    """The last line holds f, or f and then the gradient, at the point x."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    numbers = _numbers(lines[-1]) if lines else []
    expected = f"a last line with f, or with f and its {len(x)} derivatives"
    if len(numbers) not in (1, len(x) + 1):
        raise Failure(f"the command should give {expected}, but gave {lines[-1][:200] if lines else ''!r}")
    if len(numbers) == 1 and _is_wrapped(lines, x):
        raise Failure(f"the command spread its answer over {len(lines)} lines; it should give {expected}")
    return numbers[0], np.array(numbers[1:]) if len(numbers) > 1 else None


class Command(Pointwise):
    """Runs `command`, a list of arguments, once for each point, on every core unless `threads` is given.

    In the arguments, {name} stands for that input's value, {input} for a file of all values and {output} for
    a file to take the answer. With no {name} or {input}, the values are appended. They are also sent to
    standard input. The answer is the last line printed: f, or f and its gradient.

    Each run has its own working folder, with copies of `files`; with `scratch` False, all run in this one.
    """

    default_step = 1e-3  # programs often print only six to eight digits
    thread_safe = True

    def __init__(self, command: str | Sequence[str | os.PathLike[str]], inputs: Any, **options: Any) -> None:
        """`options` are timeout (seconds), threads, files, scratch, differences and step."""
        self.settings = settings = CommandSettings.checked(command=command, **options)
        super().__init__(inputs, settings)
        self.threads = settings.threads or default_threads()
        self._folder = Path.cwd()
        self._launcher = Launcher(settings.timeout, one_core_each=self.threads > 1)
        self._copies = [Path(file).expanduser().absolute() for file in settings.files]
        if absent := [str(file) for file in self._copies if not file.exists()]:
            raise InputError(f"the command's files include {absent[0]}, which does not exist")
        program = shutil.which(os.path.expanduser(settings.command[0]))
        if program is None:
            raise InputError(
                f"cannot run {settings.command[0]!r}: it is not an executable file or on PATH "
                "(a script needs its interpreter first, or ./ and permission to execute)"
            )
        self._arguments = [os.path.abspath(program), *map(self._located, settings.command[1:])]
        self._used = {name for word in settings.command[1:] for name in _PLACEHOLDER.findall(word)}
        self._check_placeholders()
        files = [*map(Path, filter(os.path.isfile, self._arguments)), *self._copies]
        self._digest = digest_of(
            part for file in files for part in (file, *sorted(file.rglob("*"))) if part.is_file()
        )

    def _located(self, word: str) -> str:
        """Make a path, alone or after --option=, hold in the scratch folder too."""
        option, path = re.fullmatch(r"(--?[\w-]+=)?(.*)", word, re.DOTALL).groups("")  # type: ignore[union-attr]
        is_copied = path in (file.name for file in self._copies)
        is_path = os.path.isfile(path) or ("/" in path.strip("/") and os.path.exists(path))
        return option + os.path.abspath(path) if is_path and not is_copied else word

    def _check_placeholders(self) -> None:
        names = set(self.inputs.names)
        alone = (re.fullmatch(r"(?:[\w-]+=)?\{(\w+)\}", word) for word in self.settings.command)
        if unknown := sorted({match[1] for match in alone if match} - names - {"input", "output"}):
            raise InputError(
                f"the command has {{{unknown[0]}}}, but its inputs are {', '.join(self.inputs.names)}"
            )
        if (
            self._used & names
            and "input" not in self._used - names
            and (unused := sorted(names - self._used))
        ):
            raise InputError(f"the command has no {{{unused[0]}}}, so that input would never reach it")

    def identity(self) -> dict[str, Any]:
        return {"kind": "command", "command": self.settings.command, **super().identity()}

    def fingerprint(self) -> str:
        return self._digest

    def cancel(self) -> None:
        self._launcher.cancel()

    def _each(self, x: ArrayLike, with_gradients: bool) -> tuple[Floats, Floats]:
        self._launcher.begin()
        return super()._each(x, with_gradients)

    def answer(self, x: Floats, with_gradient: bool) -> Answer:
        # Never an exponent: option parsers take -1e-05 for a flag.
        values = [np.format_float_positional(value, trim="0") for value in x]
        with tempfile.TemporaryDirectory(prefix="pdebench-", ignore_cleanup_errors=True) as temporary:
            given, result, stdout, stderr, work = (
                Path(temporary, name) for name in ("input.txt", "output.txt", "stdout", "stderr", "work")
            )
            given.write_text(" ".join(values) + "\n")
            meanings = {"input": str(given), "output": str(result)}
            meanings.update(zip(self.inputs.names, values, strict=True))
            arguments = [
                _PLACEHOLDER.sub(lambda match: meanings.get(match[1], match[0]), word)
                for word in self._arguments
            ]
            if self._used.isdisjoint(["input", *self.inputs.names]):
                arguments += values
            self._launcher.run(arguments, self._working_folder(work), given, stdout, stderr)
            source = result if "output" in self._used and "output" not in self.inputs.names else stdout
            if not source.is_file():
                raise Failure("the command did not write its {output} file")
            return read_answer(tail(source), x)

    def _working_folder(self, scratch: Path) -> Path:
        if not self.settings.scratch:
            return self._folder
        scratch.mkdir()
        for file in self._copies:
            (shutil.copytree if file.is_dir() else shutil.copy)(file, scratch / file.name)
        return scratch
