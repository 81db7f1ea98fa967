"""Flags, as they follow from the settings classes. Their values are checked by the library."""

from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from pdebench.core.errors import InputError
from pdebench.core.schema import Settings


class Flag(NamedTuple):
    """A setting. It reaches the command as text, unless it is a switch or may be repeated."""

    name: str
    help: str
    metavar: str = "N"
    kind: Any = str  # or bool, or list[str]
    #: As the help shows it
    default: str | None = None
    aliases: tuple[str, ...] = ()
    #: Of a switch that is on by default, and so is also offered as --no-NAME
    is_on: bool = False
    #: Of one that may be repeated: whether a single value reaches the command as text, and not in a list
    one_is_text: bool = False

    def annotation(self) -> Any:
        """The type of a parameter from which Typer makes this flag."""
        names = [f"--{_dashed(name)}" for name in (self.name, *self.aliases)]
        if self.is_on:
            names[0] += f"/--no-{_dashed(self.name)}"
        text = self.help if self.default is None else f"{self.help} [default: {self.default}]"
        metavar = None if self.kind is bool else self.metavar
        option = typer.Option(*names, help=text, metavar=metavar, show_default=False)
        return Annotated[self.kind | None, option]


#: By name, in the order of the help. Joined with |, the later of two with one name counts.
Flags = dict[str, Flag]


def by_name(*flags: Flag) -> Flags:
    return {flag.name: flag for flag in flags}


def flags_of(settings: type[Settings], *names: str) -> Flags:
    """The flags of these fields, or of all."""
    fields = settings.model_fields
    return by_name(*(flag for name in names or fields for flag in _flags(name, fields[name])))


def without(flags: Flags, *names: str) -> Flags:
    return {name: flag for name, flag in flags.items() if name not in names}


def reworded(flag: Flag, help: str, metavar: str, default: str | None = None) -> Flags:
    """For a command in which the flag means something more particular."""
    return by_name(flag._replace(help=help, metavar=metavar, default=default or flag.default))


def pick(settings: dict[str, Any], flags: Flags) -> dict[str, Any]:
    """The settings that belong to these flags."""
    return {name: settings[name] for name in flags if name in settings}


def keywords(settings: dict[str, Any], flags: Flags) -> dict[str, Any]:
    """The same as the library takes them, with no_log=True as log=False."""
    values = pick(settings, flags)
    for name in flags:
        if values.pop(f"no_{name}", False):
            if values.get(name):
                raise InputError(f"give --{_dashed(name)} or --no-{_dashed(name)}, not both")
            values[name] = False
    return values


def _flags(name: str, field: FieldInfo) -> list[Flag]:
    """One flag, or two for a switch that may also be left undecided."""
    extra: dict[str, Any] = field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {}
    kind, text = _given_type(field.annotation), field.description or ""
    if get_origin(kind) is Literal:
        text = f"{text.removesuffix('.') or 'One of'}: {_listed(get_args(kind), extra.get('meanings', {}))}."
    flag = Flag(
        name,
        text,
        metavar=extra.get("metavar", "N"),
        kind=bool if kind is bool else list[str] if extra.get("repeated") else str,
        default=extra.get("shown") or _default_text(name, field),
        aliases=(field.validation_alias,) if isinstance(field.validation_alias, str) else (),
        is_on=field.default is True,
    )
    if kind is bool and field.default is None:
        return [flag, Flag(f"no_{name}", extra.get("opposite") or "", kind=bool)]
    return [flag]


def _given_type(annotation: Any) -> Any:
    """T, of T | None and of Annotated[T, ...]."""
    origin, parts = get_origin(annotation), [part for part in get_args(annotation) if part is not NoneType]
    if origin is Annotated or (origin in (Union, UnionType) and len(parts) == 1):
        return _given_type(parts[0])
    return annotation


def _listed(choices: tuple[Any, ...], meanings: dict[str, str]) -> str:
    names = [str(choice) if str(choice)[0].isalnum() else repr(choice) for choice in choices]
    *most, last = (f"{name} ({meanings[name]})" if name in meanings else name for name in names)
    return f"{', '.join(most)} or {last}" if most else last


def _default_text(name: str, field: FieldInfo) -> str | None:
    value = field.default
    if field.is_required() or field.default_factory or value is None or value is False or value == []:
        return None
    if value is True:
        return _dashed(name)
    parts = value if isinstance(value, tuple) else (value,)
    return ",".join(str(part).removesuffix(".0") for part in parts)


def _dashed(name: str) -> str:
    return name.replace("_", "-")
