"""An integrand as a sum of terms, each a factor times a test and a trial function. FFCx finds the terms."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import ufl
from ffcx.analysis import analyze_ufl_objects
from ffcx.ir.representation import compute_ir
from ffcx.options import FFCX_DEFAULT_OPTIONS

from pdebench.core.arrays import Floats
from pdebench.pde.assembly.elementary import power
from pdebench.pde.assembly.expression_graph import POINT, Node
from pdebench.pde.assembly.gathering import EntityAccess, Side
from pdebench.pde.assembly.vocabulary import CELL_VECTORS, OPERATIONS, REFERENCE_GEOMETRY


@dataclass(frozen=True, eq=False)
class BasisTable:
    """One component or derivative of a cell's basis functions, at the quadrature points."""

    #: (facets in each of their turns, points, functions). An axis along which nothing changes has length 1.
    values: Floats
    #: The functions' numbers in the cell.
    dofs: range
    #: The index along the first axis
    facet: Node

    @classmethod
    def of(cls, table: Any, side: Side) -> "BasisTable":
        turns, facets, *shape = table.values.shape
        facet = side.facet if facets > 1 else side.facet.graph.integer(0)
        facet = facet.graph.offset(side.turn, facets, facet) if turns > 1 else facet
        stop = table.offset + table.block_size * shape[1]
        return cls(table.values.reshape(-1, *shape), range(table.offset, stop, table.block_size), facet)


@dataclass(frozen=True, eq=False)
class IntegrandTerm:
    factor: Node
    test: BasisTable
    trial: BasisTable


def terms_by_rule(form: ufl.Form, access: EntityAccess) -> list[tuple[Floats, list[IntegrandTerm]]]:
    """The weights of each quadrature rule in a form over one domain, and the terms that it integrates."""
    options: dict[str, Any] = {name: entry[1] for name, entry in FFCX_DEFAULT_OPTIONS.items()}
    # FFCx writes the degree that it chose into the metadata, which the caller's form must not share.
    form = ufl.Form([each.reconstruct(metadata=dict(each.metadata())) for each in form.integrals()])
    analysis = analyze_ufl_objects([form], np.float64)
    if not analysis.form_data[0].integral_data:
        return []
    (integral,) = compute_ir(analysis, {}, "", options, False).integrals
    rules = [
        (rule.weights, _terms(each, access)) for (_, rule), each in integral.expression.integrand.items()
    ]
    return [(weights, terms) for weights, terms in rules if terms]


def _terms(integrand: dict[str, Any], access: EntityAccess) -> list[IntegrandTerm]:
    factors = _factors(integrand["factorization"], access)
    tables: dict[int, BasisTable] = {}
    terms, no_argument = [], BasisTable(np.ones((1, 1, 1)), range(1), access.graph.integer(0))
    for blocks in integrand["block_contributions"].values():
        for block in blocks:
            ((number, _),) = block.factor_indices_comp_indices
            own = []
            for each in block.ma_data:
                side = access.side(integrand["modified_arguments"][each.ma_index].restriction)
                own.append(tables.setdefault(each.ma_index, BasisTable.of(each.tabledata, side)))
            test, trial = [*own, no_argument, no_argument][:2]
            terms.append(IntegrandTerm(factors[number], test, trial))
    return [term for term in terms if not term.factor.equals(0)]


def _factors(scalars: Any, access: EntityAccess) -> dict[int, Node]:
    """Translate FFCx's graph of scalar UFL expressions, in which operands come first."""
    graph = access.graph
    active = {number: entry for number, entry in scalars.nodes.items() if entry["status"] != "inactive"}
    quotients = [each["expression"] for each in active.values()]
    divisors = Counter(each.ufl_operands[1] for each in quotients if isinstance(each, ufl.classes.Division))
    nodes: dict[int, Node] = {}
    for number, entry in active.items():
        expression = entry["expression"]
        if expression._ufl_is_literal_:
            nodes[number] = graph.number(float(expression))
        elif "mt" in entry:
            nodes[number] = _terminal(entry["mt"], entry.get("tr"), access)
        else:
            operands = [nodes[scalars.e2i[operand]] for operand in expression.ufl_operands]
            if isinstance(expression, ufl.classes.Division):
                nodes[number] = _quotient(*operands, is_shared=divisors[expression.ufl_operands[1]] > 1)
            elif isinstance(expression, ufl.classes.Power):
                nodes[number] = power(*operands)
            else:
                operation, detail = OPERATIONS[expression._ufl_handler_name_]
                nodes[number] = graph.make(operation, *operands, detail=detail)
    return nodes


def _quotient(*operands: Node, is_shared: bool) -> Node:
    """Division is slow, so one reciprocal serves where it can."""
    x, y = operands
    if is_shared or y.loops < x.loops or y.varying < x.varying:
        return x * x.graph.make("divide", 1, y)
    return x.graph.make("divide", x, y)


def _terminal(modified: Any, table: Any, access: EntityAccess) -> Node:
    graph, terminal = access.graph, modified.terminal
    name, side = type(terminal).__name__, access.side(modified.restriction)

    def combination(basis: BasisTable, value: Callable[[int], Node]) -> Node:
        weights = (graph.table(each.T, basis.facet, graph.index(POINT)) for each in basis.values.T)
        return graph.total(value(dof) * weight for dof, weight in zip(basis.dofs, weights, strict=True))

    if isinstance(terminal, ufl.Constant):
        return access.constant(terminal, modified.flat_component)
    if isinstance(terminal, ufl.Coefficient):
        return combination(BasisTable.of(table, side), lambda dof: access.coefficient(terminal, dof))
    if table is not None:  # the position or the Jacobian
        basis = BasisTable.of(table, side)
        return combination(basis, lambda dof: access.coordinate(side, basis.dofs.index(dof), table.offset))
    cell = access.coordinate_element.cell_type
    if name in REFERENCE_GEOMETRY:
        values = np.asarray(REFERENCE_GEOMETRY[name](cell), float)
        return graph.table(values[:, *modified.component], side.facet)
    which, axis = modified.component
    of_vertices = CELL_VECTORS[name](cell)[:, which, None, :]
    basis = BasisTable(of_vertices, range(of_vertices.shape[2]), side.facet)
    return combination(basis, lambda vertex: access.coordinate(side, vertex, axis))
