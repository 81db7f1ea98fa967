"""A command's settings: those of its TOML file, overridden by its flags."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from pdebench.cli.flags import Flags, pick
from pdebench.core.errors import InputError
from pdebench.core.paths import user_path
from pdebench.core.schema import unknown_setting

_AsArgument = Annotated[
    Path | None,
    typer.Argument(metavar="[CONFIG.toml]", help="Settings, named as the flags, which override them."),
]
_AsOption = Annotated[Path | None, typer.Option("--config", help="A TOML file of settings.")]


def takes(
    flags: Flags, config: bool = True, ignores: Flags | None = None
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these flags, and pass it those that are set as the dictionary `settings`.

    With config=False the file is given by --config. It may also set `ignores`, so that one file serves
    several commands.
    """

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def with_settings(config_file: Path | None, **arguments: Any) -> None:
            given = {name: value for name in flags if (value := arguments.pop(name)) not in (None, [])}
            given |= {
                name: one[0] for name, one in given.items() if flags[name].one_is_text and len(one) == 1
            }
            stored = read_config(config_file, (ignores or {}) | flags) if config_file else {}
            command(settings=pick(stored, flags) | given, **arguments)

        keyword = functools.partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
        own = [p for p in inspect.signature(command).parameters.values() if p.name != "settings"]
        parameters = [
            keyword("config_file", default=None, annotation=_AsArgument if config else _AsOption),
            *(keyword(name, default=None, annotation=flag.annotation()) for name, flag in flags.items()),
            *(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in own),
        ]
        with_settings.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_settings.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return with_settings

    return decorate


def read_config(path: Path, flags: Flags) -> dict[str, Any]:
    import tomllib

    try:
        table = tomllib.loads(user_path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path} is not a TOML file in UTF-8: {error}") from None
    if not table:
        raise InputError(f"{path} is empty: it has no settings")
    names = {alias: flag.name for flag in flags.values() for alias in (flag.name, *flag.aliases)}
    settings: dict[str, Any] = {}
    for key, value in table.items():
        if (name := names.get(key.lower().replace("-", "_"))) is None:
            raise InputError(f"{path}: {unknown_setting(key, names)}")
        if name in settings:
            raise InputError(f"{path}: {name} is set twice")
        if flags[name].kind is bool and not isinstance(value, bool):
            raise InputError(f"{path}: {key} should be true or false, not {value!r}")
        if name == "out" and not isinstance(value, str):
            raise InputError(f"{path}: out should be a path in quotes, not {value!r}")
        settings[name] = value
    return settings
