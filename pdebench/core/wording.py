"""How messages name a setting: as a keyword in Python, and as a flag on the command line."""

from collections.abc import Iterable
from typing import Any

_as_flags = False


def name_settings_as_flags(wanted: bool = True) -> None:
    """The command line calls this before it does any work."""
    global _as_flags
    _as_flags = wanted


def option(name: str, value: Any = None) -> str:
    """`seed` or --seed. With a value, overwrite=True or --overwrite; rows='1-5' or --rows 1-5."""
    if not _as_flags:
        return f"`{name}`" if value is None else f"{name}={value!r}"
    flag = name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return f"--no-{flag}" if value is False else f"--{flag}"
    return f"--{flag}{'=' if str(value).startswith('-') else ' '}{value}"


def advice(python: str, command_line: str) -> str:
    """For a remedy that differs by more than a setting's name."""
    return command_line if _as_flags else python


def start_again() -> str:
    return f"Choose another {option('out')}, or replace it with {option('overwrite', True)}"


def listed(items: Iterable[object], limit: int = 12) -> str:
    """a, b, c and 5 more"""
    words = [str(item) for item in items]
    return ", ".join(words[:limit]) + (f" and {len(words) - limit:,} more" if len(words) > limit else "")


def counted(count: int, noun: str) -> str:
    """1 value; 1,024 values"""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def byte_size(count: float, digits: int = 3) -> str:
    """512 bytes; 48.3 kB; 1.5 GB; 12,000 GB; 4e+12 GB"""
    rounded = float(f"{round(count, 0):.{digits}g}")
    power = sum(rounded >= 1000**step for step in (1, 2, 3))
    number = rounded / 1000**power
    text = f"{number:,.12g}" if number < 1e9 else f"{number:.{digits}g}"
    return f"{text} {('bytes', 'kB', 'MB', 'GB')[power]}"


def byte_sizes(needed: float, available: float) -> tuple[str, str]:
    """Both, with enough digits to tell them apart."""
    digits = next((d for d in range(3, 12) if byte_size(needed, d) != byte_size(available, d)), 3)
    return byte_size(needed, digits), byte_size(available, digits)
