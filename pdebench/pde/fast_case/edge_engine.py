"""The engines of the fast case."""

import copy
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self, TypeVar

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.errors import SampleError
from pdebench.fields.field import KarhunenLoeveField
from pdebench.linalg.partition import Partition
from pdebench.pde.edge_solvers.choice import choose_solver
from pdebench.pde.engine import Engine, States
from pdebench.pde.fast_case.condensation import Condensed, NothingToCondense
from pdebench.pde.fast_case.reduction import Modes, Pieces, Reduced
from pdebench.pde.fast_case.remedies import PIECES_REMEDY, field_remedy
from pdebench.pde.placed_fields.expansion import Expansion
from pdebench.pde.placed_fields.tabulate import expand

Result = TypeVar("Result")


def edge_engine(reduced: Reduced, solver: str, threads: int) -> Engine:
    """Collective."""
    if isinstance(reduced.coefficient, Modes):
        return ModesEngine(reduced, reduced.coefficient, solver, threads)
    return PiecesEngine(reduced, reduced.coefficient, solver, threads)


class EdgeEngine(Engine):
    """log a is the `expansion` of some terms, which are the inputs unless a subclass says otherwise."""

    expansion: Expansion

    def __init__(self, reduced: Reduced, solver: str, threads: int) -> None:
        self._sign = reduced.sign
        self.solver = choose_solver(solver, reduced.problem, reduced.partition, reduced.dimension, threads)
        self.name, self.threads, self.batch = self.solver.name, self.solver.threads, self.solver.batch
        if solver == "auto" and self.name == "petsc":
            why = "the batched solver would be slower on this mesh, or not fit in the memory"
            why = "several ranks share the mesh" if reduced.partition.comm.size > 1 else why
            self.notes = (f"PETSc solves one sample at a time, because {why}.",)

    def _terms(self, x: Floats) -> Floats:
        return x

    def _by_inputs(self, x: Floats, by_terms: Floats) -> Floats:
        """The chain rule through `_terms`, for gradients (n, terms) or (n, q, terms)."""
        return by_terms

    def _remedy(self, x: Floats) -> str:
        """For a failure at the point x."""
        return PIECES_REMEDY

    def _solve(self, method: Callable[..., Result], x: Floats, *arguments: Any, **keywords: bool) -> Result:
        """Call one of the solver's methods."""
        try:
            return method(self.expansion, self._terms(x), *arguments, **keywords)
        except SampleError as error:
            raise SampleError(error.sample, f"{error.cause}; {self._remedy(x[error.sample])}") from None

    def values(self, x: Floats) -> Floats:
        return self._solve(self.solver.evaluate, x, gradients=False)[0]

    def evaluate(self, x: Floats) -> tuple[Floats, Floats]:
        f, gradients = self._solve(self.solver.evaluate, x, gradients=True)
        return f, self._by_inputs(x, gradients)

    def pull_back(self, x: Floats, r: Floats) -> Floats:
        states = self._solve(self.solver.pull_back, x, r, keep_states=False)
        return self._by_inputs(x, states.gradients)

    def misfit(self, x: Floats, data: Floats, precision: Floats) -> tuple[Floats, Floats]:
        f, gradients = self._solve(self.solver.misfit, x, data, precision)
        return f, self._by_inputs(x, gradients)

    def solutions(self, x: Floats, steps: Sequence[int]) -> Floats:
        return self._solve(self.solver.solutions, x)[:, None]

    def states(self, x: Floats, r: Floats) -> States:
        f, by_terms, u, p = self._solve(self.solver.pull_back, x, r, keep_states=True)
        return States(f, self._by_inputs(x, by_terms), u, self._sign * p)


class ModesEngine(EdgeEngine):
    def __init__(self, reduced: Reduced, modes: Modes, solver: str, threads: int) -> None:
        super().__init__(reduced, solver, threads)
        self.field, self.expansion, self.simplices = modes.field, modes.expansion, modes.simplices
        self._points = modes.points

    def _remedy(self, x: Floats) -> str:
        return field_remedy(self.field.mean, self.field.deviation, x)

    def with_field(self, field: KarhunenLoeveField) -> Self:
        """It shares the solver."""
        other = copy.copy(self)
        other.field, other.expansion = field, expand(field, self._points)
        return other


class PiecesEngine(EdgeEngine):
    """Its terms are log a on each piece."""

    def __init__(self, reduced: Reduced, pieces: Pieces, solver: str, threads: int) -> None:
        self._whole, self._condensed = reduced.problem, None
        if reduced.partition.comm.size == 1 and solver != "petsc":
            with suppress(NothingToCondense):
                self._condensed = Condensed(reduced.problem)
                nodes = len(self._condensed.problem.system.load)
                partition = Partition(reduced.partition.comm, nodes, np.arange(nodes))
                reduced = replace(reduced, problem=self._condensed.problem, partition=partition)
        super().__init__(reduced, solver, threads)
        self._pieces, self.expansion = pieces, Expansion.identity(len(pieces.fixed))
        self._fixed_logs = (
            pieces.fixed if pieces.is_log else np.log(np.where(pieces.is_input, 1, pieces.fixed))
        )
        #: `_logs` at x = 0, if log a is normal. On a small mesh, exp and log would add a tenth to the time.
        self._affine: tuple[Floats, Floats] | None = None
        if all(item.distribution == ("normal" if pieces.is_log else "lognormal") for item in pieces.inputs):
            self._affine = self._logs(np.zeros((1, len(pieces.inputs))))

    def solutions(self, x: Floats, steps: Sequence[int]) -> Floats:
        return self._on_all_nodes(x, super().solutions(x, steps)[:, 0], self._whole.system.load)[:, None]

    def states(self, x: Floats, r: Floats) -> States:
        states = super().states(x, r)
        return states._replace(
            u=self._on_all_nodes(x, states.u, self._whole.system.load),
            adjoint=self._on_all_nodes(x, states.adjoint, self._sign * r @ self._whole.functionals),
        )

    def _on_all_nodes(self, x: Floats, states: Floats, loads: Floats) -> Floats:
        return self._condensed.restored(states, loads, np.exp(self._terms(x))) if self._condensed else states

    def _terms(self, x: Floats) -> Floats:
        if self._pieces.is_input.all():
            return self._logs(x)[0]
        terms = np.tile(self._fixed_logs, (len(x), 1))
        terms[:, self._pieces.is_input] = self._logs(x)[0]
        return terms

    def _by_inputs(self, x: Floats, by_terms: Floats) -> Floats:
        slopes = self._logs(x)[1] if self._affine is None else self._affine[1]
        own = by_terms if self._pieces.is_input.all() else by_terms[..., self._pieces.is_input]
        return own * (slopes if own.ndim == 2 else slopes[:, None])

    def _logs(self, x: Floats) -> tuple[Floats, Floats]:
        """log a on the pieces that are inputs, and its derivatives by x."""
        if self._affine is not None:
            return self._affine[0] + self._affine[1] * x, self._affine[1]
        with np.errstate(all="ignore"):  # the solver reports a coefficient that is out of range
            physical = self._pieces.inputs.to_physical(x)
            stretch = self._pieces.inputs.stretch(physical)
            return (physical, stretch) if self._pieces.is_log else (np.log(physical), stretch / physical)
