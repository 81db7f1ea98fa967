"""The settings of any PDE. Checking them loads no solver."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from pdebench.core.schema import Count, Positive, Settings, setting
from pdebench.mesh.names import mesh_name
from pdebench.pde.settings import SolverName

MAX_STEPS = 1_000_000


class PdeSettings(Settings):
    mesh: Annotated[int | str, BeforeValidator(mesh_name)] = setting(64, "The mesh.", "MESH")
    steps: Annotated[Count, Field(le=MAX_STEPS)] | None = setting(None, "The number of time steps.")
    end: Positive | None = setting(None, "The time at which the last step ends.", "T")
    solver: SolverName = setting("auto", "The linear solver.", "NAME")
    threads: Count | None = setting(None, "Threads in each process.", shown="all cores, or 1 under mpiexec")
    ranks_per_sample: Count = setting(1, "MPI ranks that share each solve, for very large meshes.", "K")

    @model_validator(mode="after")
    def _steps_go_with_end(self) -> Self:
        if (self.steps is None) != (self.end is None):
            raise ValueError("a problem in time needs both steps and end")
        return self
