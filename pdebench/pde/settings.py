"""The settings of any PDE, and of the diffusion problem. Checking them loads no solver."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    field_serializer,
    model_validator,
)

from pdebench.core.schema import Count, Number, Positive, Settings, setting, to_whole
from pdebench.fields.settings import FieldSettings
from pdebench.mesh.names import mesh_name, with_facets_named
from pdebench.pde.named_outputs import OUTPUT_KINDS, NamedOutput
from pdebench.pde.setting_values import read_dirichlet, read_inflow, read_mean, read_outputs, read_wells

SolverName = Literal["auto", "batched", "petsc"]
ElementDegree = Literal[1, 2]
MAX_STEPS = 1_000_000
# Checked as text, the name of a DOLFINx mesh would lose the mesh that it carries.
_MeshName = Annotated[
    Any,
    PlainValidator(mesh_name),
    PlainSerializer(lambda name: name if isinstance(name, int) else str(name), when_used="json"),
]


class SolverSettings(Settings):
    """These decide how f is computed, but not what it is."""

    solver: SolverName = setting("auto", "The linear solver.", "NAME")
    threads: Count | None = setting(None, "Threads in each process.", shown="all cores, or 1 under mpiexec")
    ranks_per_sample: Count = setting(1, "MPI ranks that share each solve, for very large meshes.", "K")

    @model_validator(mode="after")
    def _groups_use_petsc(self) -> Self:
        if self.ranks_per_sample > 1 and self.solver == "batched":
            raise ValueError("ranks_per_sample above 1 needs the petsc solver, not batched")
        return self


class MeshSettings(Settings):
    #: Once checked it is None, and is part of the mesh's name.
    facets: Annotated[Any, Field(exclude=True)] = setting(
        None, "The file that holds the mesh's tagged facets.", "FILE", shown="those in the mesh's own file"
    )

    @model_validator(mode="before")
    @classmethod
    def _facets_go_with_mesh(cls, given: dict[str, Any]) -> dict[str, Any]:
        if "mesh" not in given and given.get("facets") is None:
            return given
        return given | {"mesh": with_facets_named(given.get("mesh"), given.get("facets")), "facets": None}


class PdeSettings(SolverSettings, MeshSettings):
    mesh: _MeshName = setting(64, "The mesh.", "MESH")
    steps: Annotated[Count, Field(le=MAX_STEPS)] | None = setting(None, "The number of time steps.")
    end: Positive | None = setting(None, "The time at which the last step ends.", "T")

    @model_validator(mode="after")
    def _steps_go_with_end(self) -> Self:
        if (self.steps is None) != (self.end is None):
            raise ValueError("a problem in time needs both steps and end")
        return self


class DiffusionSettings(SolverSettings, MeshSettings, FieldSettings):
    model_config = ConfigDict(populate_by_name=True)

    mean: Annotated[float | dict[str, float], BeforeValidator(read_mean)] = setting(  # type: ignore[assignment]
        FieldSettings.defaults().mean, "Mean of log a, or one for each region, as in clay=-3,sand=1.", "M"
    )
    mesh: _MeshName = setting(
        128,
        "N for the N × N unit square, quad:N, cube:N, hex:N, or a mesh FILE[:ARRAY]. "
        "With auto for N, a run refines the mesh until it meets the tolerance.",
        "MESH",
    )
    degree: Annotated[ElementDegree, BeforeValidator(to_whole)] = setting(1, "Degree of the finite elements.")
    source: Number = setting(1.0, "The constant source.", "S")
    #: The value of u on each Dirichlet boundary; None for the mesh's default
    dirichlet: Annotated[dict[str, Number], BeforeValidator(read_dirichlet)] | None = setting(
        None,
        "Boundaries where u is fixed, as in left=1,right=0.",
        "NAMES",
        shown="0 on all sides but the right, or on a file's group named dirichlet",
    )
    #: The flow into the domain through each unit of length or area of these boundaries
    inflow: Annotated[dict[str, float] | None, BeforeValidator(read_inflow)] = setting(
        None,
        "Flow in through each unit of length or area of a boundary, as in left=0.5.",
        "NAMES",
        shown="no flow",
    )
    #: Each well's coordinates, and then its rate
    wells: Annotated[tuple[tuple[float, ...], ...] | None, BeforeValidator(read_wells)] = setting(
        None,
        "A point source, which pumps out if its rate is negative. Repeat it for several.",
        "S1,S2=RATE",
        shown="no wells",
        repeated=True,
        alias="well",
    )
    #: One output that has no name, or outputs by name
    output: Annotated[str | dict[str, str], BeforeValidator(read_outputs)] = setting(
        "boundary",
        f"f: {OUTPUT_KINDS}. Repeat it for several, and name one as in NAME=domain.",
        "WHAT",
        shown="the average on the right side, or on a file's group named output",
        repeated=True,
    )

    @field_serializer("dirichlet", when_used="json-unless-none")
    def _in_order(self, values: dict[str, float]) -> list[str]:
        """The order decides u where two boundaries meet, but two tables compare equal in any order."""
        return [f"{name}={level!r}" for name, level in values.items()]

    @field_serializer("output", when_used="json")
    def _outputs_in_order(self, output: str | dict[str, str]) -> str | list[str]:
        if isinstance(output, str):
            return output
        return [text if name == text else f"{name}={text}" for name, text in output.items()]

    @property
    def outputs(self) -> dict[str, str]:
        """By name."""
        return {"f": self.output} if isinstance(self.output, str) else self.output

    @property
    def random_field(self) -> FieldSettings:
        """log a, less the means of the regions if they have their own."""
        return FieldSettings.checked_among(dict(self) | ({"mean": 0} if isinstance(self.mean, dict) else {}))

    @model_validator(mode="after")
    def _no_head_at_a_well(self) -> Self:
        pumping = {well[:-1] for well in self.wells or () if well[-1]}
        for text in self.outputs.values():
            if NamedOutput.parse(text).point in pumping:
                raise ValueError(
                    f"output {text} is at a well, where u is infinite and has no limit as the mesh is "
                    "refined; move it to the well's radius or beyond"
                )
        return self
