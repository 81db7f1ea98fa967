"""The settings of the diffusion problem. Checking them loads no solver."""

from collections.abc import Mapping
from numbers import Integral
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, field_serializer, model_validator

from pdebench.core.schema import Count, Number, setting, to_whole
from pdebench.fields.settings import FieldSettings
from pdebench.mesh.names import mesh_name
from pdebench.pde.named_outputs import OUTPUT_KINDS, NamedOutput

SolverName = Literal["auto", "batched", "petsc"]
ElementDegree = Literal[1, 2]


def _text(value: Any, expected: str) -> str:
    """A mesh's groups may also be known by number."""
    if isinstance(value, bool) or not isinstance(value, str | Integral):
        raise ValueError(f"should be {expected}")
    return str(value)


def _boundary_values(value: Any) -> dict[str, Any]:
    if isinstance(value, Mapping):
        return {str(name): level for name, level in value.items()}
    expected = "boundaries and their values, as in {'left': 1} or 'left=1,right=0'"
    items = value if isinstance(value, list | tuple) else _text(value, expected).split(",")
    parts = [_text(item, expected).partition("=") for item in items]
    levels = {name.strip(): level if equals else "0" for name, equals, level in parts}
    if len(levels) < len(parts) or "" in levels or "=" in "".join(levels.values()):
        raise ValueError("should name each boundary once, with commas between, as in left=1,right=0")
    return levels


def _output(value: Any) -> str:
    NamedOutput.parse(_text(value, f"text: {OUTPUT_KINDS}"))
    return str(value)


class DiffusionSettings(FieldSettings):
    mesh: Annotated[int | str, BeforeValidator(mesh_name)] = setting(
        128, "N for the N × N unit square, cube:N, a Gmsh file, or FILE.xdmf[:ARRAY].", "MESH"
    )
    degree: Annotated[ElementDegree, BeforeValidator(to_whole)] = setting(1, "Degree of the finite elements.")
    source: Number = setting(1.0, "The constant source.", "S")
    #: The value of u on each Dirichlet boundary; None for the mesh's default
    dirichlet: Annotated[dict[str, Number], BeforeValidator(_boundary_values)] | None = setting(
        None,
        "Boundaries where u is fixed, as in left=1,right=0.",
        "NAMES",
        shown="0 on all sides but the right, or on a file's group named dirichlet",
    )
    output: Annotated[str, BeforeValidator(_output)] = setting(
        "boundary",
        f"f: {OUTPUT_KINDS}.",
        "WHAT",
        shown="the average on the right side, or on a file's group named output",
    )
    solver: SolverName = setting("auto", "The linear solver.", "NAME")
    threads: Count | None = setting(None, "Threads in each process.", shown="all cores, or 1 under mpiexec")
    ranks_per_sample: Count = setting(1, "MPI ranks that share each solve, for very large meshes.", "K")

    @field_serializer("dirichlet", when_used="json-unless-none")
    def _in_order(self, values: dict[str, float]) -> list[str]:
        """The order decides u where two boundaries meet, but two tables compare equal in any order."""
        return [f"{name}={level!r}" for name, level in values.items()]

    @model_validator(mode="after")
    def _groups_use_petsc(self) -> Self:
        if self.ranks_per_sample > 1 and self.solver == "batched":
            raise ValueError("ranks_per_sample above 1 needs the petsc solver, not batched")
        return self
