"""The settings of users' functions and commands."""

import numbers
import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from pdebench.core.schema import Count, Positive, Settings, setting, to_whole


class ModelFileSettings(Settings):
    """How flags and config files give a user's function, and the inputs of a function or command."""

    model: Any = setting(None, "Your own Python function, in place of the PDE.", "FILE.py:NAME")
    inputs: Any = setting(None, "Your model's inputs: a count, or a list such as a=0:1,b=5+-10%.", "SPEC")
    bounds: Any = setting(None, "A table of the inputs, with columns name, lower and upper.", "FILE")


def _output_names(value: Any) -> Any:
    """A count, or text, as a list. The model checks the names."""
    if isinstance(value, numbers.Integral) or (isinstance(value, str) and value.isdecimal()):
        from pdebench.core.outputs import MAX_OUTPUTS  # which loads NumPy, and help should not wait for that

        if not 1 <= (count := to_whole(value)) <= MAX_OUTPUTS:
            raise ValueError(f"should be a count from 1 to {MAX_OUTPUTS:,}, or names")
        return [f"f{k + 1}" for k in range(count)]
    if isinstance(value, str):
        return [name.strip() for name in value.split(",")]
    if not isinstance(value, Iterable) or isinstance(value, set | frozenset | Mapping):
        raise ValueError("should be a list of names, such as lift,drag")
    return list(value)


class PointwiseSettings(Settings):
    outputs: Annotated[tuple[str, ...], BeforeValidator(_output_names)] | None = setting(
        None, "Your model's outputs, if it has several: names such as lift,drag, or a count.", "NAMES"
    )
    differences: bool = setting(False, "Take your model's gradient by finite differences.")
    #: Two steps must fit between the centre and a bound.
    step: Annotated[Positive, Field(le=0.5)] | None = setting(
        None, "The step of the finite differences, in normalised units.", "H"
    )
    threads: Count | None = setting(None, "Evaluations of the model to run at once.")


def _words(value: Any) -> list[str]:
    """Text is split by a shell's rules for quotes, but no shell ever sees it."""
    if isinstance(value, str):
        return shlex.split(value)
    if isinstance(value, os.PathLike):
        return [os.fspath(value)]
    if not isinstance(value, Sequence):
        raise ValueError("should be text, a path, or a list of them")
    return [str(word) for word in value]


def _paths(value: Any) -> list[str]:
    """Text is one path, which may hold spaces."""
    return [value] if isinstance(value, str) else _words(value)


class CommandSettings(PointwiseSettings):
    command: Annotated[list[str], Field(min_length=1), BeforeValidator(_words)] = setting(
        ..., "Your own program and its arguments, in place of the PDE. No shell is used.", "TEXT"
    )
    timeout: Positive = setting(3600.0, "Seconds that one run of the command may take.", "S")
    files: Annotated[list[str], BeforeValidator(_words)] = setting(
        [],
        "A file to copy into the folder of each run of the command; may be repeated.",
        "FILE",
        repeated=True,
    )
    templates: Annotated[list[str], BeforeValidator(_paths)] = setting(
        [],
        "An input deck, in whose copy for each run of the command {name} is filled in; may be repeated.",
        "FILE",
        repeated=True,
    )
    scratch: bool = setting(True, "Give each run of the command a folder of its own.")
