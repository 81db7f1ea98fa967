"""The command line's solver settings, for the PDEs that a user's file builds."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any


@dataclass
class Overrides:
    settings: dict[str, Any]
    #: Whether a PDE has taken them
    used: bool = False


_current: ContextVar[Overrides | None] = ContextVar("overrides", default=None)


@contextmanager
def overriding(settings: dict[str, Any]) -> Iterator[Overrides]:
    """They apply as each PDE is built, so that a mesh too large for one rank is never built whole."""
    token = _current.set(overrides := Overrides(settings))
    try:
        yield overrides
    finally:
        _current.reset(token)


def overridden(given: dict[str, Any]) -> dict[str, Any]:
    if (overrides := _current.get()) is None:
        return given
    overrides.used = True
    return given | overrides.settings
