"""A diffusion problem that is ready to solve: its mesh, its field at the mesh's points, and its solver."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from mpi4py import MPI

from pdebench.core.arrays import Floats
from pdebench.core.run import Picture
from pdebench.fields.build import build_field
from pdebench.fields.field import KarhunenLoeveField
from pdebench.mesh.domains import Domain, open_domain
from pdebench.parallel.ranks import Ranks
from pdebench.parallel.resources import default_threads
from pdebench.pde.discretisation import Discretisation, discretise
from pdebench.pde.inputs.expansion import Expansion
from pdebench.pde.inputs.tabulate import expand
from pdebench.pde.named_outputs import NamedOutput
from pdebench.pde.runtime import uninterrupted
from pdebench.pde.settings import DiffusionSettings
from pdebench.pde.solution_fields import Fields
from pdebench.pde.solvers.choice import choose_solver
from pdebench.pde.solvers.coefficient import log_coefficient
from pdebench.pde.solvers.interface import DiffusionSolver


@dataclass(frozen=True, eq=False)
class DiscreteProblem:
    domain: Domain
    settings: DiffusionSettings
    field: KarhunenLoeveField
    mesh: Discretisation
    expansion: Expansion
    solver: DiffusionSolver

    @classmethod
    def build(
        cls, domain: Domain, settings: DiffusionSettings, field: KarhunenLoeveField, comm: Any
    ) -> "DiscreteProblem":
        """Collective on `comm`."""
        mesh = discretise(domain, settings, comm)
        expansion, threads = expand(field, mesh.points), settings.threads or default_threads()
        solver = choose_solver(settings.solver, mesh.problem, mesh.partition, domain.dimension, threads)
        return cls(domain, settings, field, mesh, expansion, solver)

    def with_field(self, settings: DiffusionSettings) -> "DiscreteProblem":
        field = build_field(settings.random_field, *self.domain.bounds())
        if settings.mean != self.settings.mean and dict in (type(settings.mean), type(self.settings.mean)):
            return self.build(self.domain, settings, field, self.mesh.partition.comm)
        return replace(self, settings=settings, field=field, expansion=expand(field, self.mesh.points))

    def fields(self, x: Floats) -> Fields:
        """Collective: the fields at (n, terms) points, gathered on every rank."""
        f, gradients, states = self.solver.states(self.expansion, x)
        whole = self.mesh.whole
        states = whole.on_vertices(states.reshape(-1, states.shape[2])).reshape(
            *states.shape[:2], len(whole.points)
        )
        own = 0 if self.solver.count == 1 else slice(None)
        log_a = whole.on_cells(self.log_a_on_cells(x))
        return Fields(
            whole.points,
            whole.cells,
            {"log_a": log_a},
            states[:, 0],
            states[:, 1:][:, own],
            f[:, own],
            gradients[:, own],
            tuple(self.settings.outputs),
        )

    def log_a_on_cells(self, x: Floats) -> Floats:
        """(n, terms) -> (n, cells) at the centroids of this rank's cells."""
        mesh = self.mesh
        if self.settings.degree > 1:
            centroids = mesh.node_points[mesh.cell_nodes.T].mean(axis=0)
            return mesh.region_means + self.field.mean + self.field.deviations(centroids, x)
        log_a = np.empty((len(x), len(mesh.points)))
        log_a[:, mesh.point_order] = log_coefficient(self.expansion, x)
        return log_a + mesh.region_means

    def picture(self, direction: Floats) -> Picture | None:
        if self.domain.dimension != 2:
            return None
        points, cells = self.domain.triangles()
        return Picture(points, cells, self.field.deviations(points[cells.T].mean(axis=0), direction))

    def details(self) -> dict[str, Any]:
        """JSON data for the run file, with the mesh's defaults spelt out."""
        settings, domain = self.settings, self.domain
        outputs = {
            name: f"boundary:{domain.default_output}"
            if NamedOutput.parse(text) == NamedOutput("boundary")
            else text
            for name, text in settings.outputs.items()
        }
        added = settings.model_dump(mode="json", include={"inflow", "wells"}, exclude_none=True)
        return {
            **({"outputs": outputs} if len(outputs) > 1 else {"output": next(iter(outputs.values()))}),
            **added,
            **({"mean": settings.mean} if isinstance(settings.mean, dict) else {}),
            "source": settings.source,
            "dirichlet": [f"{name}={u!r}" for name, u in domain.dirichlet(settings.dirichlet).items()],
            "kernel": self.field.formula,
            "variance_kept": self.field.variance_kept,
            "solver": self.solver.name,
            "ranks_per_sample": settings.ranks_per_sample,
            "cells": domain.cell_count,
            "bounding_box": [corner.tolist() for corner in domain.bounds()],
            "notes": list(self.field.notes),
        }


def problem_from_settings(settings: DiffusionSettings, group: Any) -> DiscreteProblem:
    """Collective on the communicator `group`, whose ranks share the mesh. None is this rank alone."""
    comm = group or MPI.COMM_SELF
    with uninterrupted(Ranks(comm)) if comm.size > 1 else nullcontext():
        domain = open_domain(settings.mesh)
        return DiscreteProblem.build(
            domain, settings, build_field(settings.random_field, *domain.bounds()), comm
        )
