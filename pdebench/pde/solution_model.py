"""The part of a PDE model that gives its whole solution."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from inspect import isfunction, unwrap
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from pdebench.core.arrays import Floats, finite_matrix, one_or_many
from pdebench.core.calls import call_model
from pdebench.core.errors import InputError
from pdebench.core.field_map import FieldMap
from pdebench.core.inputs import Inputs
from pdebench.core.model import Model
from pdebench.core.samples import rows_per_chunk, spans
from pdebench.parallel.resources import require_memory
from pdebench.parallel.tasks import contained
from pdebench.pde.engine import Engine
from pdebench.pde.solution_fields import Fields, first_sample

if TYPE_CHECKING:
    from pdebench.pde.statement.problem import Statement

ONLY_FOR_RUNS = "only a run or sweep of Sobol points can choose its own mesh; give one in place of auto"


class ModelOnMesh(Model):
    """A model whose engine solves a statement."""

    _engine: Engine
    #: The engine's inputs and outputs. A subclass may show others, and pass on only these.
    _own_inputs: Inputs
    _own_outputs: tuple[str, ...]
    if TYPE_CHECKING:  # importing it would load DOLFINx
        _statement: Statement
    #: A digest of the statement, if a user's functions made it
    _signature: str | None = None
    #: Whether its mesh is auto, so that the engine's own is only the first of many
    _is_continuous = False

    def __del__(self) -> None:
        # mpi4py hangs if the mesh's communicator is freed while an exception is being raised, as it is
        # when the model is an argument of a call that fails. Python sets the exception aside in here.
        vars(self).clear()

    def _require_same_statement(self) -> None:
        """Collective on the group."""
        from pdebench.pde.statement.signature import require_unchanged

        if self._signature:
            require_unchanged(self._statement, self._signature)

    def _has_f_of_its_own(self) -> bool:
        """Whether a user's subclass writes `evaluate`, and neither writes nor calls `values`."""
        theirs = [vars(base) for base in type(self).__mro__ if not base.__module__.startswith("pdebench.")]
        if not (self.has_gradients and any("evaluate" in own for own in theirs)):
            return False
        methods = [unwrap(each) for own in theirs for each in own.values() if isfunction(each)]
        return "values" not in {name for each in methods for name in each.__code__.co_names}.union(*theirs)

    def _has_answers_of_its_own(self) -> bool:
        """Whether a user's subclass writes `evaluate` or `values`."""
        methods = (unwrap(getattr(type(self), name)) for name in ("evaluate", "values"))
        return not all(getattr(method, "__module__", "").startswith("pdebench.") for method in methods)

    def _with_own_answers(self, fields: Fields, x: Floats) -> Fields:
        """With a subclass's f and gradient at x. `fields` cannot give them, as they may be made from it."""
        if not self._has_answers_of_its_own():
            return fields
        call = partial(call_model, self, gradients=self.has_gradients)
        # On a shared mesh, one rank's own exception must end the job.
        f, gradients = (call if self.group else contained(call))(np.atleast_2d(x))
        f, gradients = (f[0], gradients[0]) if x.ndim == 1 else (f, gradients)
        return replace(fields, f=f, gradient=gradients, output_names=tuple(self.output_names))

    def _points(self, x: ArrayLike) -> Floats:
        if self._is_continuous:
            raise InputError(ONLY_FOR_RUNS)
        points = finite_matrix(x, "x", len(self._own_inputs))
        self._own_inputs.require_within_bounds(points)
        return points

    def fields(self, x: ArrayLike) -> Fields:
        """u, each output's adjoint and each input that is a field, on the mesh. Collective on the group.

        Args:
            x: One point, (m,), in normalised units.
        """
        row = one_or_many(x, "x", len(self._own_inputs))[0]
        if len(row) != 1:
            raise InputError(f"x must be one point, with shape ({len(self._own_inputs)},), not {row.shape}")
        return first_sample(self.many_fields(row))

    def many_fields(self, x: ArrayLike) -> Fields:
        """As `fields`, but all except the mesh gain a leading axis of length n.

        Args:
            x: (n, m) points in normalised units. One point, (m,), gives the same as `fields`.
        """
        rows, is_one = one_or_many(x, "x", len(self._own_inputs))
        many = self._fields(self._points(rows), len(self._own_outputs))
        return first_sample(many) if is_one else many

    def _fields(self, x: Floats, adjoints: int) -> Fields:
        """With the adjoints of only the first few outputs, and at least one."""
        mesh, count = self._statement.solution_mesh, len(self._own_outputs)
        if count == 1:
            f, gradients, *on_dofs = self._engine.states(x, np.ones((len(x), 1)))
            f, (u, adjoint) = f[:, 0], map(mesh.on_vertices, on_dofs)
        else:
            f, gradients = self._engine.evaluate(x)
            u, adjoint = self._states_of_each(x, adjoints)
        inputs = {name: mesh.on_cells(values) for name, values in self._inputs_on_cells(x).items()}
        shapes = tuple(self._statement.unknowns.shapes)
        return Fields(mesh.points, mesh.cells, inputs, u, adjoint, f, gradients, self._own_outputs, shapes)

    def _states_of_each(self, x: Floats, adjoints: int) -> tuple[Floats, Floats]:
        """u (n, vertices, …) and the adjoints (n, adjoints, vertices, …). Each pair takes a lane."""
        mesh, unknowns = self._statement.solution_mesh, self._statement.unknowns
        shape = mesh.on_vertices(np.zeros((1, unknowns.size))).shape[1:]
        size = 8.0 * len(x) * adjoints * float(np.prod(shape))
        require_memory(size, f"holding {len(x) * adjoints:,} adjoints", "ask for fewer points or outputs")
        u, adjoint = np.empty((len(x), *shape)), np.empty((len(x), adjoints, *shape))
        together = max(rows_per_chunk(unknowns.total) // self.batch, 1) * self.batch
        for span in spans(len(x) * adjoints, together):
            sample, output = np.divmod(np.arange(*span), adjoints)
            r = np.equal.outer(output, np.arange(len(self._own_outputs))).astype(float)
            states = self._engine.states(x[sample], r)
            u[sample[output == 0]] = mesh.on_vertices(states.u[output == 0])
            adjoint[sample, output] = mesh.on_vertices(states.adjoint)
        return u, adjoint

    def _inputs_on_cells(self, x: Floats) -> dict[str, Floats]:
        """Each field's (n, cells) values on this rank."""
        placed, physical = self._statement.inputs, self._own_inputs.to_physical(x)
        return {
            name: field.on_cells(physical[:, placed.columns[field.function]])
            for name, field in placed.fields.items()
        }

    def _field_maps(self) -> list[FieldMap]:
        return self._statement.inputs.field_maps() if self.inputs is self._own_inputs else []

    def _solution_sums(self, x: Floats, steps: Sequence[int]) -> Floats:
        """Collective: (4, steps, vertices, …) the mean of u over the points x, and its central sums."""
        from pdebench.pde.solution_sums import solution_sums  # which loads Numba

        return solution_sums(self._engine, self._statement.solution_mesh, self._points(x), steps)

    def _history(self, x: Floats) -> Iterator[tuple[float, Floats]]:
        """Collective at each step: for one point, each time from 0 on, and u then. None if it is steady."""
        for time, dofs in self._engine.history(x):
            yield time, self._statement.solution_mesh.on_vertices(dofs[None])[0]
