"""A problem on one mesh, as the verdict on that mesh sees it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from mpi4py import MPI

from pdebench.core.arrays import Floats
from pdebench.fields.field import KarhunenLoeveField
from pdebench.mesh.domains import Domain, UnitBox
from pdebench.pde.engine import Engine
from pdebench.pde.engine_choice import engine_maker
from pdebench.pde.statement.equation_parts import Equation
from pdebench.pde.statement.problem import state
from pdebench.pde.statement.unknowns import read_element


@dataclass(frozen=True, eq=False)
class Discretised:
    equation: Equation
    domain: Domain
    engine: Engine
    #: The one random input
    field: KarhunenLoeveField
    output_names: tuple[str, ...]
    is_shared: bool
    threads: int | None

    @property
    def element(self) -> Any:
        return read_element(self.equation.element, self.domain.cell_type)

    @property
    def degree(self) -> int:
        return int(self.element.degree)

    @property
    def cell_extent(self) -> Floats:
        """(d,) the extent of a cell along each axis, averaged over space, where large cells count most."""
        if isinstance(self.domain, UnitBox):
            return np.full(self.domain.dimension, 1 / self.domain.divisions)
        points, cells = self.domain.triangles()
        extents = np.ptp(points[cells.T], axis=0)
        return np.average(extents, axis=0, weights=extents.prod(axis=1))

    def on(self, domain: Domain) -> "Discretised":
        """The same problem on another mesh, on this rank alone."""
        solver = "petsc" if self.engine.name == "petsc" else "auto"
        make = engine_maker(state(self.equation, domain, MPI.COMM_SELF), solver, self.threads)
        return replace(self, domain=domain, engine=make(), is_shared=False)
