"""The settings of the diffusion problem. Checking them loads no solver."""

import os
import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_serializer, model_validator

from pdebench.core.schema import Count, Number, Positive, Settings, to_number, to_share, to_whole

_LIKE_A_FILE = re.compile(r"/|\.[A-Za-z]")


def split_arrays(mesh: str) -> tuple[str, tuple[str, ...]]:
    """part.xdmf:a,b -> the file, and the names of the arrays that hold its groups."""
    match = re.fullmatch(r"(.*?\.xd?mf):(.+)", mesh, re.IGNORECASE)
    return (match[1], tuple(name.strip() for name in match[2].split(","))) if match else (mesh, ())


def _plainest(mesh: str) -> str:
    """One spelling for l.msh, ./l.msh and a/../l.msh, so that they name one run."""
    path = split_arrays(mesh)[0]
    plain = os.path.normpath(path) if os.path.isabs(path) else os.path.relpath(path)
    # After a symbolic link, .. leads elsewhere.
    same = os.path.realpath(plain) == os.path.realpath(path)
    return plain + mesh[len(path) :] if same and _LIKE_A_FILE.search(plain) else mesh


def _mesh(value: Any) -> int | str:
    if isinstance(value, os.PathLike):
        return _plainest(os.fspath(value))
    cube = isinstance(value, str) and value.lower().startswith("cube:")
    if isinstance(value, str) and not cube and _LIKE_A_FILE.search(value):
        return _plainest(value)
    try:
        size = to_whole(value[5:] if cube else value)
    except ValueError:
        size = 0
    if size < 2:
        raise ValueError("should be N or cube:N, for a whole N of at least 2, or a .msh or .xdmf file")
    return f"cube:{size}" if cube else size


def _lengths(value: Any) -> Any:
    if isinstance(value, str):
        return re.split("[,x]", value)
    return list(value) if getattr(value, "ndim", 0) or isinstance(value, list | tuple) else [value]


#: One length for all axes, or one for each
Lengths = Annotated[tuple[Positive, ...], Field(min_length=1, max_length=3), BeforeValidator(_lengths)]


def _terms(value: Any) -> int | float:
    number = to_share(value)
    if 0 < number < 1:
        return number
    if number >= 1 and number.is_integer() and not str(value).endswith("%"):
        return int(number)
    raise ValueError("should be a count of at least 1, or a share of the variance below 100%, such as 95%")


def _boundary_values(value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return {str(name): level for name, level in value.items()}
    items = value if isinstance(value, list | tuple) else str(value).split(",")
    parts = [str(item).partition("=") for item in items]
    levels = {name.strip(): level if equals else "0" for name, equals, level in parts}
    if len(levels) < len(parts) or "" in levels or "=" in "".join(levels.values()):
        raise ValueError("should name each boundary once, with commas between, as in left=1,right=0")
    return levels


@dataclass(frozen=True)
class Output:
    """The quantity f: an average over a boundary or domain, the value at a point, or an outward flux."""

    kind: str
    groups: tuple[str, ...] = ()
    point: tuple[float, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Output":
        kind, colon, rest = text.partition(":")
        kind = kind.strip().lower()
        if kind not in ("boundary", "domain", "point", "flux"):
            if colon:
                raise ValueError("should be boundary:NAME, domain, domain:NAME, point:S1,S2 or flux:NAME")
            kind, rest = "boundary", text
        words = tuple(word.strip() for word in rest.split(",") if word.strip())
        if kind in ("point", "flux") and not words:
            raise ValueError("should say where, as in point:0.5,0.5 or flux:left")
        if kind != "point":
            return cls(kind, words)
        try:
            return cls(kind, point=tuple(map(to_number, words)))
        except ValueError:
            raise ValueError("should give numbers with commas between, as in point:0.5,0.5") from None


def _output(value: Any) -> str:
    Output.parse(str(value))
    return str(value)


class FieldSettings(Settings):
    """The random field log a."""

    kernel: Literal["separable", "exponential", "matern", "squared-exponential"] = "separable"
    length: Lengths = (1.0,)
    variance: Positive = 1.0
    #: A count, or a share of the total variance
    terms: Annotated[int | float, BeforeValidator(_terms)] = 100
    nu: Positive | None = None
    mean: Number = 0.0

    @model_validator(mode="after")
    def _nu_goes_with_matern(self) -> Self:
        if self.nu is not None and self.kernel != "matern":
            raise ValueError(f"nu belongs to the matern kernel, but the kernel is {self.kernel}")
        return self


class DiffusionSettings(FieldSettings):
    mesh: Annotated[int | str, BeforeValidator(_mesh)] = 128
    degree: Annotated[Literal[1, 2], BeforeValidator(to_whole)] = 1
    source: Number = 1.0
    #: The value of u on each Dirichlet boundary; None for the mesh's default
    dirichlet: Annotated[dict[str, Number], BeforeValidator(_boundary_values)] | None = None
    output: Annotated[str, BeforeValidator(_output)] = "boundary"
    solver: Literal["auto", "batched", "petsc"] = "auto"
    threads: Count | None = None
    ranks_per_sample: Count = 1

    @field_serializer("dirichlet", when_used="json-unless-none")
    def _in_order(self, values: dict[str, float]) -> list[str]:
        """The order decides u where two boundaries meet, but two tables compare equal in any order."""
        return [f"{name}={level!r}" for name, level in values.items()]

    @model_validator(mode="after")
    def _groups_use_petsc(self) -> Self:
        if self.ranks_per_sample > 1 and self.solver == "batched":
            raise ValueError("ranks_per_sample above 1 needs the petsc solver, not batched")
        return self
