"""An external program as a model."""

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pdebench.core.arguments import require_kind
from pdebench.core.arrays import Floats
from pdebench.core.display import Description
from pdebench.core.errors import InputError
from pdebench.core.input_specs import InputsLike
from pdebench.core.paths import PathLike, user_path, with_home
from pdebench.models.command_answers import read_answer
from pdebench.models.decks import deck_number, unfilled, why_unused
from pdebench.models.pointwise import Answer, PointFailure, Pointwise
from pdebench.models.processes import ProgramRunner, tail
from pdebench.models.run_folder import RunFolder
from pdebench.models.scripts import is_script, named_files
from pdebench.models.settings import CommandSettings
from pdebench.parallel.resources import default_threads
from pdebench.provenance.user_files import files_digest

_DEFAULT = CommandSettings.defaults()
_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


def _spelt_one_way(word: str) -> str:
    """A path, alone or after --option=, from the working folder if it lies within, and otherwise in full."""
    option, path = _option_and_value(word)
    if not (path.startswith(("/", "./", "../", "~/")) or os.path.isfile(path)):
        return word
    full = Path(os.path.abspath(user_path(path)))
    return option + str(full.relative_to(Path.cwd()) if full.is_relative_to(Path.cwd()) else full)


def _option_and_value(word: str) -> tuple[str, ...]:
    return re.fullmatch(r"(--?[\w-]+=)?(.*)", word, re.DOTALL).groups("")  # type: ignore[union-attr]


class Command(Pointwise):
    """An external program as a model. It runs once for each point, with no shell.

    In its arguments, `{name}` stands for that input's physical value, `{input}` for a file of all values and
    `{output}` for a file to take the answer. With no `{name}`, `{input}` or templates, the values are
    appended. They are also sent to standard input. The answer is the last line printed: f, or f and its m
    derivatives by the physical inputs. It may also be a results file of Dakota's.

    Args:
        command: The program and its arguments: a list, or text that is split as a shell would.
        inputs: Text as on the command line, `"a=0:1,b=5+-10%"`; a count, for x1, x2, … on [-1, 1]; a dict
            such as `{"a": (0, 1)}`; a file of bounds; or `Inputs`.
        timeout: The seconds after which a run is killed, and fails.
        threads: How many runs may go at once. By default, one on each core.
        files: Files and folders to copy into each run's working folder.
        templates: Input decks. Each run's folder gets a copy of each, with every `{name}` filled in.
        scratch: Whether each run has a temporary working folder. If False, all run in the current one.
        differences: Whether to get gradients by finite differences, at 2m further runs for each point.
        step: Their step in normalised units, 1e-3 by default. Giving it turns them on.
        outputs: The names of its q outputs, as a list or as `"lift,drag"`; or a count, for f1, f2, …. The
            last line then holds their q values, and may go on with the m derivatives of each in turn. Or the
            last lines give each by name: `lift = 1.5`, with any derivatives after the value.
    """

    default_step = 1e-3  # programs often print only six to eight digits
    thread_safe = True
    # Their paths may be spelt in many ways. The identity, fingerprint and source files stand for them.
    incidental = (*Pointwise.incidental, "_arguments", "_files", "_places", "_run_folder")

    def __init__(
        self,
        command: PathLike | Sequence[PathLike],
        inputs: InputsLike | PathLike,
        *,
        timeout: float = _DEFAULT.timeout,
        threads: int | None = _DEFAULT.threads,
        files: PathLike | Sequence[PathLike] = (),
        templates: PathLike | Sequence[PathLike] = (),
        scratch: bool = _DEFAULT.scratch,
        differences: bool = _DEFAULT.differences,
        step: float | None = _DEFAULT.step,
        outputs: str | Sequence[str] | int | None = _DEFAULT.outputs,
    ) -> None:
        require_kind(command, (str, os.PathLike, Sequence), "command", "a program and its arguments")
        require_kind(files, (str, os.PathLike, Sequence), "files", "a list of paths")
        require_kind(templates, (str, os.PathLike, Sequence), "templates", "a list of paths")
        self.settings = settings = CommandSettings.checked(**CommandSettings.among(locals()))
        super().__init__(inputs, settings)
        self.threads = settings.threads or default_threads()
        self._folder = Path.cwd()
        self._runner = ProgramRunner(settings.timeout, one_core_each=self.threads > 1)
        self._run_folder = folder = RunFolder(settings, self.inputs.listed_names)
        program = shutil.which(with_home(settings.command[0]))
        if program is None:
            raise InputError(
                f"cannot run {settings.command[0]!r}: it is not an executable file or on PATH "
                "(a script needs its interpreter first, or ./ and permission to execute)"
            )
        self._arguments = [os.path.abspath(program), *map(self._located, settings.command[1:])]
        paths = [program, *(with_home(_option_and_value(word)[1]) for word in settings.command[1:])]
        #: The words that lead to a template, by number, and where a run has that filled in
        self._places = {index: place for index, path in enumerate(paths) if (place := folder.place_of(path))}
        folder.require_reachable(self._places.values())
        self._used = {name for word in settings.command[1:] for name in _PLACEHOLDER.findall(word)}
        self._check_placeholders()
        # Other arguments may be logs, which a run tells from data by watching them.
        self._files = [
            Path(path) for _, path in map(_option_and_value, self._arguments) if os.path.isfile(path)
        ]
        copied = [
            part for file in folder.copies for part in (file, *sorted(file.rglob("*"))) if part.is_file()
        ]
        copied += folder.places
        self._digest = files_digest([self._files[0], *filter(is_script, self._files[1:]), *copied])
        self._files += copied
        first, *others = settings.command
        self._spelling = [os.path.join(".", _spelt_one_way(first)) if "/" in first else first]
        self._spelling += map(_spelt_one_way, others)

    def _located(self, word: str) -> str:
        """Make a path, alone or after --option=, hold in the scratch folder too."""
        option, path = _option_and_value(word)
        is_copied = path in (file.name for file in self._run_folder.copies)
        is_path = os.path.isfile(path) or ("/" in path.strip("/") and os.path.exists(path))
        return option + os.path.abspath(path) if is_path and not is_copied else word

    def _check_placeholders(self) -> None:
        names, decks = set(self.inputs.listed_names), self._run_folder.decks
        alone = (re.fullmatch(r"(?:[\w-]+=)?\{(\w+)\}", word) for word in self.settings.command)
        if unknown := sorted({match[1] for match in alone if match} - names - {"input", "output"}):
            raise InputError(
                f"the command has {{{unknown[0]}}}, but its inputs are {', '.join(self.inputs.listed_names)}"
            )
        if "input" in self._used - names:
            return
        unused = sorted(names.difference(self._used, *(deck.used for deck in decks)))
        if unused and decks:
            raise InputError(
                f"neither the command nor its templates have {{{unused[0]}}}, so that input would never "
                f"reach it{why_unused(unused[0], decks)}"
            )
        if unused and self._used & names:
            raise InputError(f"the command has no {{{unused[0]}}}, so that input would never reach it")

    def identity(self) -> dict[str, Any]:
        places = sorted(map(str, self._run_folder.places.values()))
        templates = {"templates": places} if places else {}
        return {"kind": "command", "command": self._spelling, **templates, **super().identity()}

    def details(self) -> dict[str, Any]:
        return {"notes": [*super().details()["notes"], *self._unfilled()]}

    def fingerprint(self) -> str:
        return self._digest

    def source_files(self) -> list[Path]:
        return sorted(named_files(self._arguments[1:], self._files, self._folder))

    def cancel(self) -> None:
        self._runner.cancel()

    def _description(self) -> Description:
        return replace(super()._description(), title=f"Command {shlex.join(self.settings.command)}")

    def _each(self, x: ArrayLike, with_gradients: bool) -> tuple[Floats, Floats]:
        self._runner.begin()
        return super()._each(x, with_gradients)

    def _answer(self, x: Floats, with_gradient: bool) -> Answer:
        # Never an exponent: option parsers take -1e-05 for a flag.
        values = self._written(x, partial(np.format_float_positional, trim="0"))
        with tempfile.TemporaryDirectory(prefix="pdebench-", ignore_cleanup_errors=True) as temporary:
            given, result, stdout, stderr, work = (
                Path(temporary, name) for name in ("input.txt", "output.txt", "stdout", "stderr", "work")
            )
            given.write_text(" ".join(values.values()) + "\n")
            arguments = self._filled_arguments({"input": str(given), "output": str(result)} | values, work)
            if self._used.isdisjoint(["input", *values]) and not self._run_folder.decks:
                arguments += values.values()
            self._run_folder.fill(work, self._written(x, deck_number) if self._run_folder.decks else {})
            is_file = "output" in self._used and "output" not in values
            try:
                self._runner.run(
                    arguments, work if self.settings.scratch else self._folder, given, stdout, stderr
                )
                if is_file and not result.is_file():
                    raise PointFailure("the command did not write its {output} file")
                text = tail(result if is_file else stdout, len(self.output_names) * (1 + len(x)))
                return read_answer(text, x, self._declared, len(self.inputs.fixed), is_file)
            except PointFailure as failure:
                # The folder is gone by now, and its name would make equal causes differ.
                lines = [str(failure).replace(f"{work}/", "").replace(f"{temporary}/", ""), *self._unfilled()]
                raise type(failure)("\n".join(lines)) from None

    def _written(self, x: Floats, write: Callable[[float], str]) -> dict[str, str]:
        """By name. A fixed input may be a count, which a program would not read with a decimal point."""
        values = dict(zip(self.inputs.listed_names, map(write, x), strict=True))
        return values | {name: values[name].removesuffix(".0") for name in self.inputs.fixed}

    def _filled_arguments(self, meanings: dict[str, str], work: Path) -> list[str]:
        arguments = [
            _PLACEHOLDER.sub(lambda match: meanings.get(match[1], match[0]), word) for word in self._arguments
        ]
        for index, place in self._places.items():
            # Some programs have little room for a file's name, or make other names from it.
            path = place if index and self.settings.scratch else work / place
            arguments[index] = _option_and_value(arguments[index])[0] + str(path)
        return arguments

    def _unfilled(self) -> list[str]:
        others = unfilled(self._run_folder.decks)
        return [f"The templates' {others} stayed unfilled, being no input's name."] if others else []
