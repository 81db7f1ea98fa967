"""A problem on one mesh, as the verdict on that mesh sees it."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from mpi4py import MPI

from pdebench.fields.field import KarhunenLoeveField
from pdebench.mesh.domain import Domain
from pdebench.pde.engine import Engine
from pdebench.pde.engine_choice import engine_maker
from pdebench.pde.statement.equation_parts import Equation
from pdebench.pde.statement.problem import Statement, state
from pdebench.pde.statement.unknowns import read_element

if TYPE_CHECKING:
    from pdebench.pde.equation import PDE


class AnotherProblem(Exception):
    """The user's functions no longer state the model's problem, as when they use a loop's variable."""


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
    #: What a user's functions said when the model was built
    wording: object

    @classmethod
    def of(cls, model: "PDE", field: KarhunenLoeveField, statement: Statement | None = None) -> "Discretised":
        """Give the `statement` if a user's functions made it."""
        parts = (model._equation, model._domain, model._engine, field, model._own_outputs)
        return cls(*parts, model.group is not None, model.settings.threads, statement and _wording(statement))

    @property
    def element(self) -> Any:
        return read_element(self.equation.element, self.domain.cell_type)

    @property
    def degree(self) -> int:
        return int(self.element.degree)

    def on(self, domain: Domain) -> "Discretised":
        """The same problem on another mesh, on this rank alone."""
        solver = "petsc" if self.engine.name == "petsc" else "auto"
        statement = state(self.equation, domain, MPI.COMM_SELF)
        if self.wording not in (None, _wording(statement)):
            raise AnotherProblem
        make = engine_maker(statement, solver, self.threads)
        del statement
        return replace(self, domain=domain, engine=make(), is_shared=False)


def _wording(statement: Statement) -> object:
    """The forms and their numbers, which are the same on every mesh."""
    forms = [
        (form.signature(), [each.value.tolist() for each in form.constants()]) for form in statement.forms
    ]
    levels = [value for _, (value,) in statement.dirichlet.boundaries if isinstance(value, float)]
    return forms, levels, list(statement.groups.labels.values())
