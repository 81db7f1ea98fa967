"""The diffusion problem's settings as a residual, inputs, Dirichlet values and outputs."""

from typing import Any

import dolfinx
import numpy as np
import ufl

from pdebench.core.errors import InputError
from pdebench.core.wording import option
from pdebench.fields.field_input import FieldInput
from pdebench.fields.piecewise import RegionField
from pdebench.fields.random_field import RandomField
from pdebench.mesh.domain import Domain
from pdebench.parallel.resources import require_memory
from pdebench.pde.fast_case.recognition import suits_edges
from pdebench.pde.fast_case.reduction import edge_bytes
from pdebench.pde.named_outputs import NamedOutput
from pdebench.pde.settings import DiffusionSettings
from pdebench.pde.statement.equation_parts import Equation
from pdebench.pde.statement.problem import Statement
from pdebench.pde.statement.timeline import Timeline
from pdebench.pde.statement.unknowns import read_element

_DEFAULT = NamedOutput("boundary")


class _RegionMeans(RegionField):
    """Known numbers, even for regions called upper and lower, which could describe a range."""

    def __init__(self, means: dict[str, float]) -> None:
        self.each, self.regions, self._keywords = dict(means), tuple(means), ()


def diffusion_equation(settings: DiffusionSettings, domain: Domain) -> Equation:
    inputs: dict[str, FieldInput] = {"log_a": RandomField(**dict(settings.random_field))}
    if isinstance(settings.mean, dict):
        inputs["mean"] = _RegionMeans(settings.mean)

    def residual(u: Any, v: Any, w: Any) -> Any:
        def constant(value: float) -> Any:
            """Another value then needs no compiling."""
            return dolfinx.fem.Constant(w.mesh, value)

        a = ufl.exp(sum(w[name] for name in inputs))
        flow, load = a * ufl.inner(ufl.grad(u), ufl.grad(v)), constant(settings.source) * v
        if w.mesh.ufl_domain().ufl_coordinate_element().degree > 1:
            form = flow * w.dx(degree=_curved_rule(w.mesh, settings.degree)) - load * w.dx
        else:
            # UFL takes cells with square corners for curved ones, and would ask for more points than a has.
            form = (flow - load) * (
                w.dx if w.mesh.ufl_cell().is_simplex else w.dx(degree=2 * settings.degree)
            )
        for boundary, inflow in (settings.inflow or {}).items():
            form -= constant(inflow) * v * w.ds(boundary)
        if settings.wells:
            wells = np.array(settings.wells)
            try:
                form -= v * w.at(wells[:, :-1], wells[:, -1])
            except InputError as error:
                raise InputError(f"wells: {error}") from None
        return form

    dirichlet = domain.dirichlet(settings.dirichlet)
    return Equation(residual, ("P", settings.degree), inputs, dirichlet, settings.outputs, Timeline(), 0)


def _curved_rule(mesh: Any, degree: int) -> int:
    """At degree 2, the rule at whose points a is taken. At degree 1, a fine one costs a sample nothing."""
    return 2 if (degree, mesh.topology.cell_name()) == (2, "tetrahedron") else 4


def check_domain(settings: DiffusionSettings, domain: Domain, ranks: int) -> None:
    """Refuse what can be seen before the mesh is built."""
    if suits_edges(element := read_element(("P", settings.degree), domain.cell_type)):
        remedy = f"use a coarser mesh, or share it with {option('ranks_per_sample')}"
        require_memory(edge_bytes(domain, element) / ranks, f"mesh {settings.mesh}", remedy)
    domain.check_anchored(domain.dirichlet(settings.dirichlet))
    if isinstance(settings.mean, dict):
        domain.divided_into(list(settings.mean))


def check_statement(settings: DiffusionSettings, statement: Statement) -> None:
    """Collective: refuse what a PDE may do, but is a mistake here."""
    unknowns, groups, domain = statement.unknowns, statement.groups, statement.domain

    def is_fixed(dofs: Any) -> bool:
        return not statement.comm.allreduce(not statement.dirichlet.values.given[dofs].all())

    held = groups.facets(list(domain.dirichlet(settings.dirichlet))) if settings.inflow else ()
    for name in settings.inflow or ():
        if statement.comm.allreduce(bool(np.isin(groups.facets([name]), held).any())):
            raise InputError(f"inflow is given on {name}, but u is fixed there: it is a Dirichlet boundary")
    for text, quantity in zip(settings.outputs.values(), statement.outputs.each, strict=True):
        if (output := NamedOutput.parse(text).with_default(domain.default_output)).kind == "point":
            dofs = quantity.row.indices[np.abs(quantity.row.data) > 1e-12]
        elif output.kind == "boundary":
            dofs = unknowns.on_facets(groups.facets(output.groups))
        elif output.kind == "domain" and output.groups:
            dofs = unknowns.cell_dofs[
                np.concatenate([domain.cells(statement.mesh, name) for name in output.groups])
            ]
        else:
            continue
        if is_fixed(dofs):
            raise InputError(
                f"output {domain.default_output if NamedOutput.parse(text) == _DEFAULT else text} lies on a "
                "Dirichlet boundary, so f would be constant; choose another, such as domain or flux:NAME"
            )


def splits_nodes(statement: Statement) -> bool:
    """Collective: whether an output is a flux that takes only a share of some nodes'."""
    shares = (each.shares.x.array for each in statement.outputs.each if each.shares is not None)
    return bool(statement.comm.allreduce(any((own % 1).any() for own in shares)))


def spelt_out(settings: DiffusionSettings, domain: Domain) -> dict[str, Any]:
    """The problem as JSON data, with the mesh's defaults."""
    default = f"boundary:{domain.default_output}" if domain.default_output else "domain"
    outputs = {
        name: default if NamedOutput.parse(text) == _DEFAULT else text
        for name, text in settings.outputs.items()
    }
    return {
        **({"outputs": outputs} if len(outputs) > 1 else {"output": next(iter(outputs.values()))}),
        **settings.model_dump(mode="json", include={"source", "inflow", "wells"}, exclude_none=True),
        **({"mean": settings.mean} if isinstance(settings.mean, dict) else {}),
        "dirichlet": [f"{name}={u!r}" for name, u in domain.dirichlet(settings.dirichlet).items()],
    }
