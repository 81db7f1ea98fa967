"""The benchmark's model: diffusion through a log-normal coefficient."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pdebench.core.arrays import Floats, Integers, finite_matrix
from pdebench.core.errors import InputError
from pdebench.core.inputs import Inputs
from pdebench.core.model import Model
from pdebench.core.resources import default_threads
from pdebench.core.run import Picture
from pdebench.core.samples import rows_per_chunk, spans
from pdebench.pde.fields import build_field
from pdebench.pde.runtime import load_fenicsx, mesh_communicator
from pdebench.pde.settings import DiffusionSettings, FieldSettings

#: These decide how f is computed, but not what it is.
_MEANS = {"solver", "threads", "ranks_per_sample"}


@dataclass(frozen=True)
class Fields:
    """One sample on the mesh's vertices and cells."""

    points: Floats  # (vertices, d)
    cells: Integers  # (cells, d + 1)
    log_a: Floats  # (cells,) at centroids
    u: Floats  # (vertices,)
    adjoint: Floats  # (vertices,)
    f: Any  # a number, or (n,) from many_fields
    gradient: Floats  # (terms,)


class Diffusion(Model):
    """-div(a grad u) = source, where log a is a Karhunen-Loève expansion in x ~ N(0, I).

    The keywords are those of DiffusionSettings. With ranks_per_sample above 1, every call is collective.
    """

    def __init__(
        self,
        mesh: Any = 128,
        length: Any = 1.0,
        variance: Any = 1.0,
        terms: Any = 100,
        solver: str = "auto",
        **settings: Any,
    ) -> None:
        self.settings = chosen = DiffusionSettings.checked(
            mesh=mesh, length=length, variance=variance, terms=terms, solver=solver, **settings
        )
        load_fenicsx()
        from pdebench.pde.discretisation import discretise
        from pdebench.pde.meshes import open_domain
        from pdebench.solvers.choice import choose_solver

        comm = mesh_communicator(chosen.ranks_per_sample)
        self._domain = open_domain(chosen.mesh)
        self.field = build_field(chosen, *self._domain.bounds())
        self._mesh = discretise(self._domain, chosen, comm)
        self._expand_field()
        threads = chosen.threads or default_threads()
        self._solver = choose_solver(
            chosen.solver, self._mesh.system, self._mesh.partition, self._domain.dimension, threads
        )
        self.solver_name, self.threads, self.batch = (
            self._solver.name,
            self._solver.threads,
            self._solver.batch,
        )
        self.thread_safe = self.solver_name == "batched"
        self.group = comm if comm.size > 1 else None

    def _expand_field(self) -> None:
        from pdebench.pde.expansion import expand

        self.inputs = Inputs.standard_normal(self.field.terms)
        self._expansion = expand(self.field, self._mesh.points)

    def evaluate(self, x: ArrayLike) -> tuple[Floats, Floats]:
        return self._solver.evaluate(self._expansion, finite_matrix(x, "x", self.field.terms), True)

    def values(self, x: ArrayLike) -> Floats:
        return self._solver.evaluate(self._expansion, finite_matrix(x, "x", self.field.terms), False)[0]

    def fields(self, x: ArrayLike) -> Fields:
        """log a, u and the adjoint at one x, shaped (terms,)."""
        row = finite_matrix(np.atleast_2d(x), "x", self.field.terms)
        if len(row) != 1:
            raise InputError(f"x must be one point, with shape ({self.field.terms},), not {row.shape}")
        one = self.many_fields(row)
        return Fields(
            one.points, one.cells, one.log_a[0], one.u[0], one.adjoint[0], one.f[0], one.gradient[0]
        )

    def many_fields(self, x: ArrayLike) -> Fields:
        """The fields at (n, terms) points. All but the mesh gain a leading axis of length n."""
        rows = finite_matrix(x, "x", self.field.terms)
        f, gradients, states = self._solver.states(self._expansion, rows)
        points, cells, states = self._on_vertices(states)
        log_a = self.field.mean + self._at_centroids(points, cells, rows)
        return Fields(
            points, cells, log_a, states[..., 0] + self._mesh.u_offset, states[..., 1], f, gradients
        )

    def with_field(self, **changes: Any) -> "Diffusion":
        """The same problem with other field settings. It shares the mesh and the symbolic work."""
        if others := set(changes) - set(FieldSettings.model_fields):
            raise InputError(f"{', '.join(sorted(others))} is not a setting of the random field")
        other = copy.copy(self)
        other.settings = DiffusionSettings.checked(**self.settings.model_dump() | changes)
        other.field = build_field(other.settings, *self._domain.bounds())
        other._expand_field()
        return other

    def with_mesh(self, divisions: int) -> "Diffusion":
        """The same problem on the built-in square or cube with other `divisions`."""
        return self._remeshed(divisions)

    def _remeshed(self, divisions: int, **changes: Any) -> "Diffusion":
        if self._domain.digest:
            raise InputError("only the built-in square and cube can be refined or coarsened")
        mesh = divisions if self._domain.dimension == 2 else f"cube:{divisions}"
        return Diffusion(**self.settings.model_dump() | dict(changes, mesh=mesh))

    def coarse(self) -> "Diffusion | None":
        divisions = getattr(self._domain, "divisions", 0)
        if divisions < 8:
            return None
        coarser = min(divisions // 2, 24 if self._domain.dimension == 2 else 8)
        try:
            # Always the batched solver, whose results are the same to the bit however they are shared out.
            return self._remeshed(coarser, degree=1, solver="batched", ranks_per_sample=1)
        except InputError:
            return None

    def identity(self) -> dict[str, Any]:
        settings = self.settings.model_dump(mode="json", exclude=_MEANS)
        if len(self.settings.length) == 1:
            settings["length"] = self.settings.length[0]
        return {"kind": "diffusion", **settings, "mesh_digest": self._domain.digest}

    def fingerprint(self) -> str:
        return "diffusion"

    def details(self) -> dict[str, Any]:
        return {
            "kernel": self.field.formula,
            "variance_kept": self.field.variance_kept,
            "solver": self.solver_name,
            "ranks_per_sample": self.settings.ranks_per_sample,
            "cells": self._domain.cell_count,
            "bounding_box": [corner.tolist() for corner in self._domain.bounds()],
            "notes": [*self.field.notes, *self._resolution_notes()],
        }

    def picture(self, direction: Floats) -> Picture | None:
        if self._domain.dimension != 2:
            return None
        points, cells = self._domain.triangles()
        return Picture(points, cells, self._at_centroids(points, cells, direction))

    def _resolution_notes(self) -> list[str]:
        corners = self._mesh.node_points[self._mesh.cell_nodes.T]
        spacing = (corners.max(axis=0) - corners.min(axis=0)).mean(axis=0) / self.settings.degree
        per_wave = float(np.min(self.field.wavelengths / spacing))
        if per_wave >= 4:
            return []
        return [
            f"The mesh is too coarse for the finest mode: {per_wave:.1f} nodes a wavelength, of 4 needed."
        ]

    def _on_vertices(self, node_values: Floats) -> tuple[Floats, Integers, Floats]:
        """The whole mesh and (n, vertices, 2) values, from each rank's (n, nodes, 2)."""
        mesh, index = self._mesh, self._mesh.partition.global_index
        used = np.unique(mesh.cell_nodes)
        part = (index[used], mesh.node_points[used], node_values.swapaxes(0, 1)[used], index[mesh.cell_nodes])
        parts = self.group.allgather(part) if self.group else [part]
        nodes, points, values, cells = map(np.concatenate, zip(*parts, strict=True))
        nodes, first = np.unique(nodes, return_index=True)
        return points[first], np.searchsorted(nodes, cells), values[first].swapaxes(0, 1)

    def _at_centroids(self, points: Floats, cells: Integers, x: Floats) -> Floats:
        centroids = points[cells.T].mean(axis=0)
        chunks = spans(len(cells), rows_per_chunk(self.field.terms))
        return np.hstack([x @ self.field.modes(centroids[start:stop]).T for start, stop in chunks])
