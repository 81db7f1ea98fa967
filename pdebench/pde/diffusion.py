"""The benchmark's model: diffusion through a log-normal coefficient."""

import copy
import numbers
from collections.abc import Mapping, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import ArrayLike

from pdebench.core.arguments import require_kind
from pdebench.core.arrays import Floats, finite_matrix, one_or_many
from pdebench.core.communicator import Comm
from pdebench.core.display import Description
from pdebench.core.errors import InputError
from pdebench.core.inputs import Inputs
from pdebench.core.model import Model
from pdebench.core.paths import PathLike
from pdebench.core.run import Picture, Run
from pdebench.fields.field import KarhunenLoeveField
from pdebench.fields.random_field import LengthLike
from pdebench.fields.settings import FieldSettings, KernelName
from pdebench.fields.truncation import truncation_doubts
from pdebench.parallel.ranks import ranks_of
from pdebench.pde.runtime import load_fenicsx, mesh_communicator
from pdebench.pde.settings import DiffusionSettings, ElementDegree, SolverName
from pdebench.pde.solution_fields import Fields, first_sample

if TYPE_CHECKING:
    from pdebench.pde.discrete_problem import DiscreteProblem

__all__ = ["Diffusion", "Fields"]

WellsLike = Sequence[Sequence[float] | str] | str | Floats
_DEFAULT = DiffusionSettings.defaults()
#: These decide how f is computed, but not what it is.
_MEANS = {"solver", "threads", "ranks_per_sample"}


class Diffusion(Model):
    """-div(a grad u) = source, where log a is a Karhunen-Loève expansion in x ~ N(0, I).

    Under MPI, building one is collective on `comm`. With `ranks_per_sample` above 1, every call is also
    collective on each group of that many ranks.

    Args:
        mesh: N for the N × N unit square, `"cube:N"`, or the path of a Gmsh or XDMF file.
        length: The correlation length ℓ in the mesh's units, or one for each axis.
        variance: The variance σ² of log a. Text such as `"1/64"` works.
        terms: The number of inputs, or the share of the variance to keep, as in 0.95 or `"95%"`.
        solver: The linear solver. `"auto"` takes the faster one that fits in the memory.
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
            named output. A list gives several outputs, and a dict names them.
        threads: Threads in each process. By default all cores, or 1 under a launcher.
        ranks_per_sample: How many consecutive ranks of `comm` share each solve, for very large meshes.
        comm: The MPI ranks that build this model; by default, all that were launched. It does not affect f.

    Raises:
        InputError: If a setting or the mesh cannot be used, or the problem would not fit in the memory.
    """

    incidental = (*Model.incidental, "comm")
    #: The checked settings
    settings: DiffusionSettings
    #: The random field log a. It has `eigenvalues` (terms,), the share `variance_kept`, and `modes(points)`,
    #: which takes (n, d) places to the (n, terms) scaled modes there.
    field: KarhunenLoeveField
    #: The solver in use: "batched" or "petsc"
    solver_name: str
    #: The communicator that was given
    comm: Comm | None = None

    def __init__(
        self,
        mesh: int | PathLike = _DEFAULT.mesh,
        length: LengthLike = _DEFAULT.length,
        variance: float | str = _DEFAULT.variance,
        terms: float | str = _DEFAULT.terms,
        solver: SolverName = _DEFAULT.solver,
        *,
        kernel: KernelName = _DEFAULT.kernel,
        nu: float | None = _DEFAULT.nu,
        mean: float | Mapping[str, float] | str = _DEFAULT.mean,
        degree: ElementDegree = _DEFAULT.degree,
        source: float = _DEFAULT.source,
        dirichlet: Mapping[str, float] | Sequence[str] | None = _DEFAULT.dirichlet,
        inflow: Mapping[str, float] | str | None = _DEFAULT.inflow,
        wells: WellsLike | None = _DEFAULT.wells,
        output: str | Sequence[str] | Mapping[str, str] = _DEFAULT.output,
        threads: int | None = _DEFAULT.threads,
        ranks_per_sample: int = _DEFAULT.ranks_per_sample,
        comm: Comm | None = None,
    ) -> None:
        self.settings = DiffusionSettings.checked(**DiffusionSettings.among(locals()))
        if comm is not None:
            self.comm = comm
        ranks = ranks_of(comm)
        load_fenicsx(ranks)
        self._build(mesh_communicator(ranks, self.settings.ranks_per_sample))

    def _build(self, group: Comm | None) -> None:
        from pdebench.pde.discrete_problem import problem_from_settings

        self._adopt(problem_from_settings(self.settings, group))

    def _adopt(self, problem: "DiscreteProblem") -> None:
        # A subclass's run is matched by the names of these attributes too, so they must not change.
        self._problem, self.field, self._mesh = problem, problem.field, problem.mesh
        self._domain, self._expansion, self._solver = problem.domain, problem.expansion, problem.solver
        self.inputs = Inputs.standard_normal(self.field.terms)
        if not isinstance(problem.settings.output, str):
            self.output_names = tuple(problem.settings.outputs)
        self.group = group if (group := problem.mesh.partition.comm).size > 1 else None
        self.solver_name, self.threads = self._solver.name, self._solver.threads
        self.batch, self.thread_safe = self._solver.batch, self.solver_name == "batched"

    def evaluate(self, x: ArrayLike) -> tuple[Floats, Floats]:
        f, gradients = self._solver.evaluate(self._expansion, finite_matrix(x, "x", self.field.terms), True)
        return (f[:, 0], gradients[:, 0]) if f.shape[1] == 1 else (f, gradients)

    def values(self, x: ArrayLike) -> Floats:
        f = self._solver.evaluate(self._expansion, finite_matrix(x, "x", self.field.terms), False)[0]
        return f[:, 0] if f.shape[1] == 1 else f

    def _pull_back(self, x: Floats, r: Floats) -> Floats:
        if type(self).evaluate is not Diffusion.evaluate:
            return super()._pull_back(x, r)
        return self._solver.pull_back(self._expansion, x, r)

    def fields(self, x: ArrayLike) -> Fields:
        """log a, u and the adjoint on the mesh.

        Args:
            x: One point, (terms,).
        """
        row = one_or_many(x, "x", self.field.terms)[0]
        if len(row) != 1:
            raise InputError(f"x must be one point, with shape ({self.field.terms},), not {row.shape}")
        return first_sample(self.many_fields(row))

    def many_fields(self, x: ArrayLike) -> Fields:
        """As `fields`, but all except the mesh gain a leading axis of length n.

        Args:
            x: (n, terms) points. One point, (terms,), gives the same as `fields`.
        """
        rows, is_one = one_or_many(x, "x", self.field.terms)
        many = self._problem.fields(rows)
        return first_sample(many) if is_one else many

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
        given = FieldSettings.among(locals())
        other = self._copy({name: value for name, value in given.items() if value is not ...})
        other._adopt(self._problem.with_field(other.settings))
        return other

    def with_mesh(self, divisions: int) -> Self:
        """The same problem on a finer or coarser built-in square or cube. Collective on the model's group.

        Args:
            divisions: The number of cells along each side, at least 2.
        """
        require_kind(divisions, numbers.Real, "divisions", "a whole number")
        return self._remeshed(divisions, self.group)

    def _remeshed(self, divisions: int, group: Comm | None, **changes: Any) -> Self:
        if self._domain.digest:
            raise InputError("only the built-in square and cube can be refined or coarsened")
        mesh = divisions if self._domain.dimension == 2 else f"cube:{divisions}"
        other = self._copy(dict(changes, mesh=mesh))
        other._build(group)
        return other

    def _copy(self, changes: dict[str, Any]) -> Self:
        """A model of the same class with other settings, which are yet to take effect."""
        if type(self).__init__ is not Diffusion.__init__:
            raise InputError(
                f"{type(self).__name__} has its own __init__, so it cannot be rebuilt with another mesh or "
                "field; construct the other model yourself, or override with_mesh and with_field"
            )
        other = copy.copy(self)
        other.settings = DiffusionSettings.checked(**self.settings.model_dump() | changes)
        return other

    @property
    def _is_subclass(self) -> bool:
        return type(self) is not Diffusion

    def coarse(self) -> "Diffusion | None":
        divisions = getattr(self._domain, "divisions", 0)
        # What a subclass adds may hold on its own mesh alone.
        if divisions < 8 or self._is_subclass:
            return None
        coarser = min(divisions // 2, 24 if self._domain.dimension == 2 else 8)
        try:
            # Always the batched solver, whose results are the same to the bit however they are shared out.
            return self._remeshed(coarser, None, degree=1, solver="batched", ranks_per_sample=1)
        except InputError:
            return None

    def identity(self) -> dict[str, Any]:
        settings = self.settings.model_dump(mode="json", exclude=_MEANS)
        for name in ("inflow", "wells"):  # so that runs from before these settings resume
            if settings[name] is None:
                del settings[name]
        if len(self.settings.length) == 1:
            settings["length"] = self.settings.length[0]
        if self._mesh.splits_nodes:
            # Runs that counted such nodes wholly lack this entry, and so are never extended with this f.
            settings["corner_flux"] = "shared"
        kind = f"{type(self).__name__}-diffusion" if self._is_subclass else "diffusion"
        return {"kind": kind, **settings, "mesh_digest": self._domain.digest}

    def fingerprint(self) -> str | None:
        return None if self._is_subclass else "diffusion"

    def details(self) -> dict[str, Any]:
        return self._problem.details()

    def doubts(self, run: Run) -> tuple[str, ...]:
        from pdebench.pde.doubts.mesh_verdict import mesh_doubts

        return (*truncation_doubts(self.settings.random_field, self.field), *mesh_doubts(self._problem, run))

    def picture(self, direction: Floats) -> Picture | None:
        return self._problem.picture(direction)

    def _description(self) -> Description:
        shown = {name: getattr(self.settings, name) for name in ("mesh", "kernel", "length", "variance")}
        settings = self.settings.model_dump(exclude={"terms", *_MEANS})
        changed = {name: value for name, value in settings.items() if value != getattr(_DEFAULT, name)}
        facts = {**shown, "terms": self.field.terms, **changed, "solver": self.solver_name}
        return Description(type(self).__name__, facts)
