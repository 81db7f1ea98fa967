"""The benchmark's model: a PDE for diffusion through a log-normal coefficient, stated by its settings."""

import threading
from collections.abc import Mapping, Sequence
from functools import partial
from types import EllipsisType
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.communicator import Comm
from pdebench.core.display import Description
from pdebench.core.field_map import FieldMap
from pdebench.core.inputs import Inputs
from pdebench.core.run import Picture, Run
from pdebench.core.wording import option
from pdebench.fields.field import KarhunenLoeveField
from pdebench.fields.random_field import LengthLike
from pdebench.fields.settings import FieldSettings, KernelName
from pdebench.fields.truncation import truncation_doubts
from pdebench.mesh.mesh_like import FacetsLike, MeshLike
from pdebench.pde.equation import PDE
from pdebench.pde.settings import DiffusionSettings, ElementDegree, SolverName, SolverSettings
from pdebench.pde.solution_fields import Fields
from pdebench.pde.solver_overrides import overridden

if TYPE_CHECKING:
    from pdebench.pde.statement.problem import Statement

__all__ = ["Diffusion", "Fields"]

WellsLike = Sequence[Sequence[float] | str] | str | Floats
_DEFAULT = DiffusionSettings.defaults()
_MEANS = set(SolverSettings.model_fields)
_restating = threading.Lock()


class Diffusion(PDE):
    """-div(a grad u) = source, where log a is a Karhunen-Loève expansion in x ~ N(0, I).

    Under MPI, building one is collective on `comm`. With `ranks_per_sample` above 1, every call is also
    collective on each group of that many ranks.

    Args:
        mesh: N for the N × N unit square, `"quad:N"`, `"cube:N"`, `"hex:N"`, a mesh file, or a DOLFINx mesh.
            With `"auto"` for N, `sample` refines the mesh until it meets its tolerance.
        length: The correlation length ℓ in the mesh's units, or one for each axis.
        variance: The variance σ² of log a. Text such as `"1/64"` works.
        terms: The number of inputs, or the share of the variance to keep, as in 0.95 or `"95%"`.
        solver: The linear solver. `"auto"` takes the faster one that fits in the memory.
        facets: The file that holds the mesh's tagged facets, or the `MeshTags` of a DOLFINx mesh.
        kernel: The covariance of log a.
        nu: The smoothness ν of the Matérn kernel, if not 1.5.
        mean: The mean of log a, or one for each region of a mesh file, as in `{"clay": -3, "sand": 1}`.
        degree: The degree of the finite elements.
        source: The constant source.
        dirichlet: The value of u on each fixed boundary, as `{"left": 1, "right": 0}` or `"left=1,right=0"`.
            By default u is 0 on all sides but the right, or on a file's group named dirichlet.
        inflow: The flow in through each unit of length or area of some boundaries, as in `{"left": 0.5}`.
        wells: Point sources, each as its coordinates and then its rate. A negative rate pumps out.
        output: What f is: `"boundary:NAME"`, `"domain"` or `"domain:NAME"` for an average of u,
            `"point:S1,S2"` or `"flux:NAME"`. By default, the average on the right side, or on a file's group
            named output. A list gives several outputs, and a dict names them; there a point may be a tuple.
        threads: Threads in each process. By default all cores, or 1 under a launcher.
        ranks_per_sample: How many consecutive ranks of `comm` share each solve, for very large meshes.
        comm: The MPI ranks that build this model; by default, all that were launched. It does not affect f.

    Raises:
        InputError: If a setting or the mesh cannot be used, or the problem would not fit in the memory.
    """

    incidental = (*PDE.incidental, "_stated", "_shared_mesh")
    #: Always the batched solver, whose results are the same to the bit however they are shared out
    _COARSE: ClassVar[dict[str, Any]] = {"solver": "batched", "degree": 1}
    #: The checked settings
    settings: DiffusionSettings  # type: ignore[assignment]
    #: The random field log a, less any regions' means. It has `eigenvalues` (terms,), the share
    #: `variance_kept`, and `modes(points)`, which takes (n, d) places to the (n, terms) scaled modes there.
    field: KarhunenLoeveField

    def __init__(
        self,
        mesh: MeshLike = _DEFAULT.mesh,
        length: LengthLike = _DEFAULT.length,
        variance: float | str = _DEFAULT.variance,
        terms: float | str = _DEFAULT.terms,
        solver: SolverName = _DEFAULT.solver,
        *,
        facets: FacetsLike | None = _DEFAULT.facets,
        kernel: KernelName = _DEFAULT.kernel,
        nu: float | None = _DEFAULT.nu,
        mean: float | Mapping[str, float] | str = _DEFAULT.mean,
        degree: ElementDegree = _DEFAULT.degree,
        source: float = _DEFAULT.source,
        dirichlet: Mapping[str, float] | Sequence[str] | None = _DEFAULT.dirichlet,
        inflow: Mapping[str, float] | str | None = _DEFAULT.inflow,
        wells: WellsLike | None = _DEFAULT.wells,
        output: str | Sequence[str] | Mapping[str, str | Sequence[float]] = _DEFAULT.output,
        threads: int | None = _DEFAULT.threads,
        ranks_per_sample: int = _DEFAULT.ranks_per_sample,
        comm: Comm | None = None,
    ) -> None:
        self.settings = DiffusionSettings.checked(**overridden(DiffusionSettings.among(locals())))
        self._start(comm)

    def _state(self, comm: Comm) -> "Statement":
        from pdebench.pde.diffusion_equation import check_domain, check_statement, splits_nodes
        from pdebench.pde.statement.problem import state

        check_domain(self.settings, self._domain, comm.size)
        self._take_settings()
        statement = state(self._equation, self._domain, comm)
        check_statement(self.settings, statement)
        self._splits_nodes = splits_nodes(statement)
        # Built again, a mesh might be cut differently.
        self._shared_mesh = statement.mesh if comm.size > 1 else None
        return statement

    def _take_settings(self) -> None:
        from pdebench.pde.diffusion_equation import diffusion_equation
        from pdebench.pde.placed_fields.placed_modes import modes_on

        self._equation = diffusion_equation(self.settings, self._domain)
        self.field = modes_on(self.settings.random_field, self._domain)
        self.inputs = self._own_inputs = Inputs.standard_normal(self.field.terms)
        self._own_outputs = tuple(self.settings.outputs)
        self._stated: Statement | None = None

    @property
    def _statement(self) -> "Statement":  # type: ignore[override]
        """Made again if it is needed: it holds much memory, and some of MPI's few communicators."""
        from mpi4py import MPI

        from pdebench.pde.statement.problem import Statement

        with _restating:
            if self._stated is None:
                comm = self.group or MPI.COMM_SELF
                self._stated = Statement(self._equation, self._domain, comm, mesh=self._shared_mesh)
        return self._stated

    def _inputs_on_cells(self, x: Floats) -> dict[str, Floats]:
        log_a, *means = super()._inputs_on_cells(x).values()
        return {"log_a": sum(means, log_a)}

    def with_field(
        self,
        *,
        length: LengthLike | EllipsisType = ...,
        variance: float | str | EllipsisType = ...,
        terms: float | str | EllipsisType = ...,
        kernel: KernelName | EllipsisType = ...,
        nu: float | EllipsisType | None = ...,
        mean: float | Mapping[str, float] | str | EllipsisType = ...,
    ) -> Self:
        """The same problem with another random field. It shares the mesh and the solver, so it is quick.

        Args:
            length: The correlation length, in the mesh's units. Like the others, it is kept if left out.
            variance: The variance of log a.
            terms: The number of inputs, or the share of the variance to keep.
            kernel: The covariance of log a.
            nu: The smoothness of the Matérn kernel. Other kernels need None.
            mean: The mean of log a.
        """
        from pdebench.pde.fast_case.edge_engine import ModesEngine

        given = FieldSettings.among(locals())
        other = self._copy({name: value for name, value in given.items() if value is not ...})
        means = (self.settings.mean, other.settings.mean)
        # The regions' means are part of the solver.
        if isinstance(self._engine, ModesEngine) and (dict not in map(type, means) or means[0] == means[1]):
            other._take_settings()
            other._engine = self._engine.with_field(other.field)
        else:
            other._build(self.group)
        return other

    def identity(self) -> dict[str, Any]:
        settings = self.settings.model_dump(mode="json", exclude=_MEANS)
        for name in ("inflow", "wells"):  # so that runs from before these settings resume
            if settings[name] is None:
                del settings[name]
        if len(self.settings.length) == 1:
            settings["length"] = self.settings.length[0]
        if self._splits_nodes:
            # Runs that counted such nodes wholly lack this entry, and so are never extended with this f.
            settings["corner_flux"] = "shared"
        kind = f"{type(self).__name__}-diffusion" if self._is_subclass else "diffusion"
        return {"kind": kind, **settings, "mesh_digest": self._domain.digest}

    def fingerprint(self) -> str | None:
        return None if self._is_subclass else "diffusion"

    def details(self) -> dict[str, Any]:
        from pdebench.pde.diffusion_equation import spelt_out

        return spelt_out(self.settings, self._domain) | {
            "kernel": self.field.formula,
            "variance_kept": self.field.variance_kept,
            "solver": self.solver_name,
            "ranks_per_sample": self.settings.ranks_per_sample,
            "cells": self._domain.cell_count,
            "bounding_box": [corner.tolist() for corner in self._domain.bounds()],
            "notes": list(self.field.notes),
        }

    def doubts(self, run: Run) -> tuple[str, ...]:
        from pdebench.pde.doubts.discretised import Discretised
        from pdebench.pde.doubts.mesh_verdict import mesh_doubts

        doubts = truncation_doubts(self.settings.random_field, self.field)
        if self._is_continuous:
            return doubts
        return doubts + mesh_doubts(Discretised.of(self, self.field), run, option("degree", 2))

    def picture(self, direction: Floats) -> Picture | None:
        if self._domain.dimension != 2 or len(direction) != self.field.terms:  # a subclass's inputs
            return None
        points, cells = self._domain.triangles()
        return Picture(points, cells, self.field.deviations(points[cells.T].mean(axis=0), direction))

    def _field_maps(self) -> list[FieldMap]:
        """Without the statement, which a group could only make again together."""
        if self._domain.dimension != 2 or self.inputs is not self._own_inputs:
            return []
        points, cells = self._domain.triangles()
        offset = np.full(len(cells), self.field.mean)
        if isinstance(means := self.settings.mean, dict):
            regions = self._domain.on_triangles(self._domain.divided_into(list(means)))
            offset += np.array([*means.values()])[regions]
        change = partial(self.field.deviations, points[cells.T].mean(axis=0))
        return [FieldMap("log_a", points, cells, slice(None), offset, change)]

    def _description(self) -> Description:
        shown = {name: getattr(self.settings, name) for name in ("mesh", "kernel", "length", "variance")}
        settings = self.settings.model_dump(exclude={"terms", *_MEANS})
        changed = {name: value for name, value in settings.items() if value != getattr(_DEFAULT, name)}
        facts = {**shown, "terms": self.field.terms, **changed, "solver": self.solver_name}
        return Description(type(self).__name__, facts)
