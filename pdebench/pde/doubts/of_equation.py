"""The doubts of any PDE: those of its fields, and in the fast case that of its mesh."""

from typing import TYPE_CHECKING

from pdebench.core.run import Run
from pdebench.pde.doubts.discretised import Discretised
from pdebench.pde.doubts.mesh_verdict import mesh_doubts
from pdebench.pde.fast_case.edge_engine import ModesEngine

if TYPE_CHECKING:
    from pdebench.pde.equation import PDE


def equation_doubts(model: "PDE", run: Run) -> tuple[str, ...]:
    doubts = tuple(doubt for field in model._statement.inputs.fields.values() for doubt in field.doubts())
    if model._is_continuous or not isinstance(model._engine, ModesEngine):
        return doubts
    problem = Discretised.of(model, model._engine.field, model._statement)
    return doubts + mesh_doubts(problem, run, "an element of degree 2")
