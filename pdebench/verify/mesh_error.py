"""The discretisation error of a run, from the same samples on other built-in meshes."""

import sys
from contextlib import nullcontext, redirect_stdout, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.communicator import Comm
from pdebench.core.display import Description, Displayed
from pdebench.core.errors import InputError, SampleError
from pdebench.core.model import Model, require_model
from pdebench.core.run import Run, require_run
from pdebench.core.samples import COLUMNS, Samples, gather
from pdebench.mesh.names import built_in
from pdebench.models.python_file import FileModel
from pdebench.parallel.pool import with_pool
from pdebench.parallel.ranks import ranks_of
from pdebench.pde.equation import PDE
from pdebench.sampling.points import REPLICATES
from pdebench.verify.other_meshes import measured_order, second_mesh, third_mesh

#: Sampling error cancels between the meshes, so few samples settle the difference.
SAMPLES_IF_COARSER, SAMPLES_IF_FINER = 512, 64
#: With many outputs there are fewer samples, so that their gradients hold no more numbers than this.
_MOST_DERIVATIVES, _LEAST_SAMPLES = 2**23, 16
_SHOWN_OUTPUTS = 8


@dataclass(frozen=True)
class DiscretisationError(Displayed):
    """Estimates of (on the run's mesh - exact) / exact, by Richardson extrapolation.

    With several outputs, `mean_f` and `f` are the largest among them, and λ₁ is that of the joint C.
    """

    #: The run's mesh
    mesh: int | str
    #: The mesh that it was compared with
    other_mesh: int | str
    #: How many of the run's samples were solved again
    samples: int
    #: The power of the cell size that the error falls with, as a third mesh shows
    order: float
    #: The relative error of the mean of f
    mean_f: float
    #: The root mean square error of single values of f, over that of f
    f: float
    #: The relative error of λ₁
    first_eigenvalue: float
    #: With several outputs, the errors of each by its name. Those that are constant are left out.
    by_output: dict[str, "DiscretisationError"] = field(default_factory=dict)

    def _description(self) -> Description:
        errors = {"λ₁": self.first_eigenvalue, "mean of f": self.mean_f, "single values of f": self.f}
        facts = {label: f"{100 * error:.2g}%" for label, error in errors.items()}
        return Description("DiscretisationError", {"mesh": self.mesh, **facts})

    @property
    def text(self) -> str:
        """The estimates in one sentence, and a line for each of the outputs with the largest errors."""
        worst = sorted(self.by_output.items(), key=lambda item: -abs(item[1].first_eigenvalue))
        lines = [f"  {name}: {own._errors()}" for name, own in worst[:_SHOWN_OUTPUTS]]
        lines += [f"  … and {len(worst) - len(lines):,} more outputs"] * (len(worst) > len(lines))
        source = f"from the same {self.samples} samples on mesh {self.other_mesh}, at order {self.order:g}"
        return "\n".join([f"Discretisation error of mesh {self.mesh}: {self._errors()} ({source})", *lines])

    def _errors(self) -> str:
        joint, most = ("joint ", "up to ") if self.by_output else ("", "")
        return (
            f"{joint}λ₁ {100 * self.first_eigenvalue:+.2g}%, mean of f {most}{100 * self.mean_f:+.2g}%, "
            f"single values of f {most}{100 * self.f:.2g}%"
        )


def pde_in(model: Model) -> PDE | None:
    """The model, or the one that its file defines, if that is a PDE."""
    own = model.model if isinstance(model, FileModel) else model
    return own if isinstance(own, PDE) else None


def is_continuous(model: Model) -> bool:
    """Whether it is a PDE whose mesh is auto."""
    return bool((pde := pde_in(model)) and pde._is_continuous)


def divisions_of(model: Model) -> int:
    """N for a built-in mesh. Any other model is refused, so call this before a long run."""
    if not ((pde := pde_in(model)) and (kind := built_in(pde.settings.mesh))):
        raise InputError(
            "the discretisation error needs a PDE on a built-in mesh (N, quad:N, cube:N or hex:N); "
            "for a mesh file, repeat the run with the same seed on a finer one"
        )
    return kind[1]


def discretisation_error(model: Model, run: Run, *, comm: Comm | None = None) -> DiscretisationError:
    """The error that the mesh puts into f and λ₁, from some of a run's samples on two other meshes.

    Time steps stay as they are, so their error is not included. The call is collective.

    Args:
        model: A `PDE` or `Diffusion` on a built-in mesh.
        run: A run of that model with gradients, or one output of such a run.
        comm: The mpi4py communicator whose ranks share the work. By default, all that were launched.
    """
    require_model(model)
    require_run(run)
    divisions, pde, ranks = divisions_of(model), pde_in(model), ranks_of(comm)
    assert pde is not None
    is_its_own = list(run.inputs or ()) == list(model.inputs) and {*run.output_names} <= {*model.output_names}
    if _settings(run.config.model) != _settings(model.identity()) or not is_its_own:
        raise InputError("the run was made with another model, so it says nothing of this one's mesh")
    if run.subspace is None:
        raise InputError("the run has no gradients, so it has no λ₁ whose error could be estimated")
    # Degree 2 reaches order 4 only on fine meshes. This errs on the safe side, as does a mixed space's least.
    degree = min(component.element.degree for component in pde._statement.unknowns.components)
    with redirect_stdout(sys.stderr) if model is not pde else nullcontext():  # the forms are stated again
        other, other_divisions = second_mesh(pde, divisions, degree)
        third = third_mesh(pde, min(divisions, other_divisions), max(divisions, other_divisions), degree)
    wanted = SAMPLES_IF_COARSER if other_divisions < divisions else SAMPLES_IF_FINER
    count = min(wanted, max(_LEAST_SAMPLES, _MOST_DERIVATIVES // (len(pde.output_names) * len(pde.inputs))))
    rows = ranks.on_root(lambda: _first_weighted(run, count))
    f, gradients = with_pool(other, ranks, lambda pool: pool.evaluate(rows.x))
    columns = [pde.output_names.index(name) for name in run.output_names]
    if len(columns) < len(pde.output_names):
        f, gradients = f[:, columns[0]], gradients[:, columns[0]]
    varying = [j for j, own in enumerate(run.by_output) if not own.constant]

    order: float = degree + 1
    if third:
        few = np.resize(np.arange(len(rows)), REPLICATES)
        with suppress(SampleError):  # as when Newton's method needs a finer mesh
            values = with_pool(third[0], ranks, lambda pool: pool.values(rows.x[few])).reshape(len(few), -1)
            known = {divisions: rows.f[few], other_divisions: f[few], third[1]: values[:, columns]}
            known = {n: own.reshape(len(few), -1)[:, varying or [0]] for n, own in known.items()}
            order = measured_order(known, degree + 1)

    # With an error of C h^order, the other mesh's is (1 + growth) times this one's.
    growth = (divisions / other_divisions) ** order - 1
    facts = (pde.settings.mesh, other.settings.mesh, len(rows), order)
    again = Samples(rows.x, f, gradients, rows.weights)
    if not run.by_output:
        return DiscretisationError(*facts, *_errors(rows, again, ..., growth))
    each = {
        run.output_names[j]: DiscretisationError(*facts, *_errors(rows, again, j, growth)) for j in varying
    }
    return DiscretisationError(
        *facts,
        mean_f=max((own.mean_f for own in each.values()), key=abs, default=0.0),
        f=max((own.f for own in each.values()), default=0.0),
        first_eigenvalue=_eigenvalue_error(_joint(rows, varying), _joint(again, varying), growth),
        by_output=each,
    )


def _settings(identity: dict[str, Any]) -> dict[str, Any]:
    """A PDE is the same whether or not it was named as file.py:name."""
    return {key: value for key, value in identity.items() if key != "model"}


def _errors(own: Samples, other: Samples, output: Any, growth: float) -> tuple[float, float, float]:
    """Of one output's mean, of its single values and of its λ₁."""
    f, weights, roots = own.f[:, output], own.weights, np.sqrt(own.weights)
    errors = (other.f[:, output] - f) / growth
    scaled = [roots[:, None] * rows.gradients[:, output] for rows in (own, other)]
    return (
        _ratio(weights @ errors, weights @ (f - errors)),
        _ratio(np.linalg.norm(roots * errors), np.linalg.norm(roots * (f - errors))),
        _eigenvalue_error(scaled[0], scaled[1], growth),
    )


def _joint(rows: Samples, outputs: list[int]) -> Floats:
    """A matrix G for which GᵀG is the joint C of these rows."""
    shares, f = rows.weights / rows.weights.sum(), rows.f[:, outputs]
    deviations = np.hypot.reduce(np.sqrt(shares)[:, None] * (f - shares @ f), axis=0)
    scales = np.sqrt(shares)[:, None] / np.where(deviations > 0, deviations, np.inf)
    return (scales[:, :, None] * rows.gradients[:, outputs]).reshape(-1, rows.x.shape[1])


def _eigenvalue_error(own: Floats, other: Floats, growth: float) -> float:
    """Singular values, as λ₁ itself may overflow. Logarithms, so that extrapolation keeps it positive."""
    if not (own.any() and other.any()):
        return 0.0
    return float(np.expm1(2 * np.log(np.linalg.norm(other, 2) / np.linalg.norm(own, 2)) / growth))


def _first_weighted(run: Run, count: int) -> Samples:
    """Rows of the pilot, of a proposal that the run gave up, and where the model failed have no weight."""
    rows = np.flatnonzero(run.weights)[:count]
    return Samples(*(gather(run.rows, column, rows) for column in COLUMNS))


def _ratio(error: Any, size: Any) -> float:
    return float(error / size) if size else 0.0
