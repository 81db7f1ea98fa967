"""Any PDE that can be written in UFL, as a model with exact gradients."""

import copy
import gc
import numbers
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, ClassVar, Self

from numpy.typing import ArrayLike

from pdebench.core.arguments import require_callable, require_kind
from pdebench.core.arrays import Floats
from pdebench.core.communicator import Comm
from pdebench.core.display import Description
from pdebench.core.errors import InputError
from pdebench.core.input_specs import InputsLike
from pdebench.core.model import Model
from pdebench.core.run import Picture, Run
from pdebench.mesh.mesh_like import FacetsLike, MeshLike
from pdebench.mesh.names import built_in, built_in_name, is_auto
from pdebench.parallel.ranks import Ranks, ranks_of
from pdebench.pde.output_spec import Measurement, Output
from pdebench.pde.runtime import load_fenicsx, mesh_communicator, uninterrupted
from pdebench.pde.settings import PdeSettings, SolverName
from pdebench.pde.solution_model import ModelOnMesh
from pdebench.pde.solver_overrides import overridden
from pdebench.pde.statement.equation_parts import Equation
from pdebench.pde.statement.timeline import Timeline

if TYPE_CHECKING:
    from pdebench.mesh.domain import Domain
    from pdebench.pde.statement.problem import Statement

_DEFAULT = PdeSettings.defaults()


class PDE(ModelOnMesh):
    """Find u such that `residual(u, v, w)` is zero for every test function v, and measure its outputs.

    `w` holds each input by name, in physical units; the position `w.x` and the normal `w.n`; and the measures
    `w.dx`, `w.ds` and `w.dS`, which also take a group's name, and `w.at(point)`. In time it also holds
    `w.previous`, `w.dt` and `w.t`. Whether the problem is linear, symmetric or constant in time is found from
    the form.

    Under MPI, building one is collective on `comm`. With `ranks_per_sample` above 1, every call is also
    collective on each group of that many ranks.

    Args:
        residual: A function of (u, v, w) that returns a UFL form, linear in v. In time, that of one step.
        mesh: N for the N × N unit square, `"quad:N"`, `"cube:N"`, `"hex:N"`, a mesh file, or a DOLFINx mesh.
            With `"auto"` for N, `sample` refines the mesh until it meets its tolerance.
        element: A Lagrange element as `dolfinx.fem.functionspace` takes it, such as `("P", 2, (2,))` for a
            vector, or a list of them for a mixed space.
        inputs: The random inputs by name, in the order of x: each a `RandomField`, `RegionField` or
            `BlockField`, or the description of a scalar, such as `[5, 15]`.
        dirichlet: The value of u on each boundary, or at a node given as a point. A value is a number, an
            input's name, a function of the position (d, nodes), or a function of `w`; or one of these for
            each component or part of u, with None for those that stay free.
        outputs: The outputs by name: each a function of (u, w) that returns a UFL integral; a point, or a
            list of points; text such as `"boundary:right"`; or an `Output`.
        facets: The file that holds the mesh's tagged facets, or the `MeshTags` of a DOLFINx mesh.
        steps: The number of equal time steps. By default the problem is steady.
        end: The time at which the last step ends.
        initial: u at the time 0, given as a Dirichlet value is. If steady, where Newton's method starts.
        solver: `"auto"` takes the batched solver where it is safe and faster, or else DOLFINx with PETSc.
        threads: Threads in each process. By default all cores, or 1 under a launcher.
        ranks_per_sample: How many consecutive ranks of `comm` share each solve, for very large meshes.
        comm: The MPI ranks that build this model; by default, all that were launched. It does not affect f.

    Raises:
        InputError: If the problem is not well stated, or would not fit in the memory.
    """

    incidental = (*Model.incidental, "comm", "_engine", "_statement")
    #: The settings of the coarse model, besides its mesh
    _COARSE: ClassVar[dict[str, Any]] = {"solver": "auto"}
    #: The checked settings
    settings: PdeSettings
    #: The solver in use: "batched" or "petsc"
    solver_name: str
    #: The communicator that was given
    comm: Comm | None = None

    def __init__(
        self,
        residual: Callable[..., object],
        mesh: MeshLike = _DEFAULT.mesh,
        element: object = ("P", 1),
        inputs: InputsLike | None = None,
        dirichlet: Mapping[str | int | tuple[str, ...] | tuple[float, ...], object] | None = None,
        outputs: Mapping[str, Measurement | Output] | Measurement | Output | Sequence[str] | None = None,
        *,
        facets: FacetsLike | None = _DEFAULT.facets,
        steps: int | None = _DEFAULT.steps,
        end: float | None = _DEFAULT.end,
        initial: object = 0,
        solver: SolverName = _DEFAULT.solver,
        threads: int | None = _DEFAULT.threads,
        ranks_per_sample: int = _DEFAULT.ranks_per_sample,
        comm: Comm | None = None,
    ) -> None:
        settings = self.settings = PdeSettings.checked(**overridden(PdeSettings.among(locals())))
        require_callable(residual, "residual", "a function of (u, v, w) that returns a UFL form")
        timeline = Timeline(settings.steps or 1, settings.end)
        fixed = {} if dirichlet is None else dirichlet
        self._equation = Equation(residual, element, inputs, fixed, outputs, timeline, initial)
        self._start(comm)

    def _start(self, comm: Comm | None) -> None:
        if comm is not None:
            self.comm = comm
        ranks = ranks_of(comm)
        load_fenicsx(ranks)
        self._build(mesh_communicator(ranks, self.settings.ranks_per_sample))

    def _build(self, group: Comm | None, domain: "Domain | None" = None) -> None:
        """Collective on `group`, whose ranks share the mesh. None is this rank alone."""
        from mpi4py import MPI

        from pdebench.pde.engine_choice import engine_maker
        from pdebench.pde.level_meshes import domain_of

        comm, settings = group or MPI.COMM_SELF, self.settings
        with uninterrupted(Ranks(comm)) if comm.size > 1 else nullcontext():
            self._domain = domain or domain_of(settings.mesh)
            make_engine = engine_maker(self._state(comm), settings.solver, settings.threads)
            gc.collect(1)  # UFL's algorithms leave cycles, which would keep a mesh that is no longer needed
            self._engine = engine = make_engine()
        self.inputs = self._own_inputs
        if self._own_outputs != Model.output_names == type(self).output_names:  # a subclass may name its own
            self.output_names = self._own_outputs
        self.group = comm if comm.size > 1 else None
        self.solver_name, self.threads = engine.name, engine.threads
        self._is_continuous = is_auto(settings.mesh)
        self.batch, self.thread_safe = engine.batch, engine.name == "batched"

    def _state(self, comm: Comm) -> "Statement":
        """Collective: state the problem on the domain, and keep what the model needs of that."""
        from pdebench.pde.statement.problem import state
        from pdebench.pde.statement.signature import signature

        self._statement = statement = state(self._equation, self._domain, comm)
        self._own_inputs, self._own_outputs = statement.inputs.inputs, statement.outputs.names
        self._signature, self._may_jump = signature(statement), statement.has_switches
        return statement

    @classmethod
    def _built_in_class(cls) -> type:
        """This class, or the package's own from which a user's derives."""
        return next(
            base for base in cls.__mro__ if base.__module__.startswith("pdebench.") and issubclass(base, PDE)
        )

    @property
    def _is_subclass(self) -> bool:
        return type(self) is not self._built_in_class()

    def evaluate(self, x: ArrayLike) -> tuple[Floats, Floats]:
        f, gradients = self._engine.evaluate(self._points(x))
        return (f, gradients) if f.shape[1] > 1 else (f[:, 0], gradients[:, 0])

    def values(self, x: ArrayLike) -> Floats:
        if self._has_f_of_its_own():
            return super().values(x)
        f = self._engine.values(self._points(x))
        return f if f.shape[1] > 1 else f[:, 0]

    def _pull_back(self, x: Floats, r: Floats) -> Floats:
        if type(self).evaluate is not PDE.evaluate:  # a subclass's f is its own
            return super()._pull_back(x, r)
        return self._engine.pull_back(self._points(x), r)

    def _fused_misfit(self, x: Floats, data: Floats, precision: Floats) -> tuple[Floats, Floats] | None:
        calls = (self.evaluate, PDE.evaluate), (self.values, PDE.values), (self.pullback, Model.pullback)
        is_plain = all(getattr(call, "__func__", None) is own for call, own in calls)
        return self._engine.misfit(self._points(x), data, precision) if is_plain and len(data) > 1 else None

    def with_mesh(self, divisions: int) -> Self:
        """The same problem on a finer or coarser built-in mesh. Collective on the model's group.

        Args:
            divisions: The number of cells along each side, at least 2.
        """
        require_kind(divisions, numbers.Real, "divisions", "a whole number")
        self._require_same_statement()
        return self._remeshed(divisions, self.group)

    def _remeshed(self, divisions: int, group: Comm | None, **changes: Any) -> Self:
        if not (kind := built_in(self.settings.mesh)):
            raise InputError("only the built-in meshes can be refined or coarsened")
        other = self._copy(dict(changes, mesh=built_in_name(kind[0], divisions)))
        other._build(group)
        return other

    def _copy(self, changes: dict[str, Any]) -> Self:
        """A model of the same class with other settings, which are yet to take effect."""
        if type(self).__init__ is not vars(self._built_in_class())["__init__"]:
            raise InputError(
                f"{type(self).__name__} has its own __init__, so it cannot be rebuilt with another mesh or "
                "field; construct the other model yourself, or override the method that you called"
            )
        other = copy.copy(self)
        other.settings = type(self.settings).checked(**self.settings.model_dump() | changes)
        return other

    def coarse(self) -> "PDE | None":
        # What a subclass adds may hold on its own mesh alone.
        if self._is_subclass or not (coarser := self._domain.coarse()):
            return None
        try:
            # On one rank, whose results are the same to the bit however the samples are shared out.
            other = self._remeshed(coarser.divisions, None, ranks_per_sample=1, **self._COARSE)
        except InputError:
            return None
        is_alike = (other.inputs.names, other.output_names) == (self.inputs.names, self.output_names)
        return other if is_alike else None

    def identity(self) -> dict[str, Any]:
        statement, kind = self._statement, "pde" if type(self) is PDE else f"{type(self).__name__}-pde"
        fields = {name: field.identity() for name, field in statement.inputs.fields.items()}
        settings = self.settings.model_dump(mode="json", include={"mesh", "steps", "end"}, exclude_none=True)
        digests = {"mesh_digest": statement.domain.digest, "forms": self._signature}
        return {"kind": kind, **settings, "fields": fields, **digests}

    def details(self) -> dict[str, Any]:
        statement, fields = self._statement, self._statement.inputs.fields.values()
        return {
            "solver": self.solver_name,
            "ranks_per_sample": self.settings.ranks_per_sample,
            "cells": statement.domain.cell_count,
            "dofs": statement.unknowns.total,
            "linear": statement.is_linear,
            "notes": [*self._engine.notes, *(note for field in fields for note in field.notes)],
        }

    def doubts(self, run: Run) -> tuple[str, ...]:
        from pdebench.pde.doubts.of_equation import equation_doubts

        return equation_doubts(self, run)

    def picture(self, direction: Floats) -> Picture | None:
        return self._statement.inputs.picture(direction)

    def _description(self) -> Description:
        statement = self._statement
        facts = {"mesh": self.settings.mesh, "dofs": statement.unknowns.total, "steps": self.settings.steps}
        names = {"inputs": tuple(statement.inputs.symbols), "outputs": self.output_names}
        return Description(type(self).__name__, {**facts, **names, "solver": self.solver_name})
