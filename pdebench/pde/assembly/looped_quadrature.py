"""A large element tensor by loops over its columns and the quadrature points."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.pde.assembly.expression_graph import COLUMN, POINT, Node
from pdebench.pde.assembly.gathering import EntityAccess
from pdebench.pde.assembly.integrand import BasisTable, IntegrandTerm


def looped_column(weights: Floats, terms: list[IntegrandTerm], access: EntityAccess) -> dict[int, Node]:
    """A vector's entries, or those of a matrix's column at the index of the loop over columns."""
    graph = access.graph
    column, point = graph.index(COLUMN), graph.index(POINT)
    rows: dict[int, Node] = defaultdict(lambda: graph.number(0))
    by_test: dict[BasisTable, Node] = defaultdict(lambda: graph.number(0))
    for term in terms:
        weighted = term.trial.values * weights[:, None]
        if (
            term.factor.loops & POINT or len(access.sides) > 1
        ):  # integrals would be tabled for pairs of facets
            trial = graph.table(weighted.transpose(0, 2, 1), term.trial.facet, column, point)
            by_test[term.test] += term.factor * trial
            continue
        for i, row in enumerate(term.test.dofs):
            integrals = np.sum(term.test.values[:, :, i, None] * weighted, axis=1)
            rows[row] += term.factor * graph.table(integrals, access.sides[0].facet, column)
    at_point: dict[int, Node] = defaultdict(lambda: graph.number(0))
    for test, value in by_test.items():
        for i, row in enumerate(test.dofs):
            at_point[row] += value * graph.table(test.values[:, :, i], test.facet, point)
    sums = graph.over("sum", POINT, graph.integer(len(weights)), list(at_point.values()))
    for row, total in zip(at_point, sums, strict=True):
        rows[row] += total
    return rows


def looped_matrix(weights: Floats, terms: list[IntegrandTerm], access: EntityAccess) -> list[Node]:
    """Loops that add a matrix, a block at a time, so that a column's sums stay in registers."""
    graph = access.graph
    changing = [term.factor for term in terms if term.factor.loops & POINT]
    tabulated = graph.over("tabulate", POINT, graph.integer(len(weights)), changing)
    factors = dict(zip(changing, tabulated, strict=True))
    blocks = defaultdict(list)
    for term in terms:
        factor = factors.get(term.factor, term.factor)
        blocks[term.test.dofs, term.trial.dofs].append(replace(term, factor=factor))
    loops = []
    for (_, columns), block in blocks.items():
        column = graph.offset(graph.index(COLUMN), columns.step, columns.start)
        rows = looped_column(weights, block, access)
        writes = [access.add_to_matrix(row, column, value) for row, value in rows.items()]
        loops.append(graph.make("repeat", graph.integer(len(columns)), *writes, detail=COLUMN))
    return loops
