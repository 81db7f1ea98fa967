"""A small element tensor as straight-line code, with all that is known beforehand worked out."""

from collections import defaultdict
from functools import cache

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.pde.assembly.expression_graph import POINT, Node, in_order, rewritten
from pdebench.pde.assembly.integrand import BasisTable, IntegrandTerm

#: An element tensor's entries, by row and column.
Entries = dict[tuple[int, int], Node]
#: A factor as a sum of products: for each part that changes within a cell, its multiplier, which does not.
Parts = dict[Node, Node]

_MOST_OPERATIONS = 3000  # longer code compiles slowly, and no longer fits the processor's cache of it
_MOST_PARTS = 12
_FUNCTION_OPERATIONS = 30


def unrolled_entries(weights: Floats, terms: list[IntegrandTerm], facet: Node) -> Entries | None:
    """The shorter of two ways to integrate the terms, or None if they need loops."""
    factors = [term.factor for term in terms]
    ways = [_separated(factors), {factor: _whole(factor) for factor in factors}]
    short = [parts for parts in ways if _estimated_operations(len(weights), terms, parts) <= _MOST_OPERATIONS]
    tensors = [_entries(weights, terms, parts, facet) for parts in short]
    return min(tensors, key=lambda entries: _operations(list(in_order(entries.values()))), default=None)


def _changes(node: Node) -> int:
    return node.loops & POINT


def _is_function(part: Node) -> bool:
    """Whether a part is more than a constant or a basis function, whose integrals are known beforehand."""
    return bool(_changes(part)) and part.operation != "table"


def _operations(nodes: list[Node]) -> int:
    free = ("number", "negate")
    return sum(_FUNCTION_OPERATIONS if n.operation == "library" else n.operation not in free for n in nodes)


def _whole(node: Node) -> Parts:
    one = node.graph.number(1)
    return {node: one} if _changes(node) else {one: node}


def _separated(factors: list[Node]) -> dict[Node, Parts]:
    """Take what is constant on a cell out of the integral: in a (1 + u²) ∇u, only 1 + u² stays."""
    parts: dict[Node, Parts] = {}
    for node in in_order(factors, _changes):
        parts[node] = _whole(node)
        if not _changes(node) or node.operation not in ("add", "negate", "multiply"):
            continue
        x, y = parts[node.arguments[0]], parts[node.arguments[-1]]
        if node.operation == "negate":
            parts[node] = {part: -multiplier for part, multiplier in x.items()}
        elif node.operation == "multiply":
            if all(map(_changes, node.arguments)):  # multiplying sums out would lose digits
                x, y = (parts[each] if len(parts[each]) == 1 else _whole(each) for each in node.arguments)
            parts[node] = {p * q: x[p] * y[q] for p in x for q in y}
        elif _can_stay_apart(x | y):
            parts[node] = x | y | {part: x[part] + y[part] for part in x if part in y}
    return parts


def _can_stay_apart(parts: Parts) -> bool:
    """Integrated apart, the terms of 1 − χ or u − max(u, 0) would leave rounding where they cancel exactly.

    Interpolation rounds anyway, and a sample's values do not cancel a source's.
    """
    functions = list(filter(_is_function, parts))
    if len(parts) == 1 or not functions:
        return len(parts) <= _MOST_PARTS
    has_samples = any(part.operation == "table" and multiplier.varying for part, multiplier in parts.items())
    return has_samples and len(functions) == 1 and not functions[0].varying


def _distinct(table: BasisTable) -> int:
    """How many integrals a table asks for: one serves all its functions if they are constant."""
    return len(table.dofs) if table.values.shape[1] > 1 else 1


def _estimated_operations(points: int, terms: list[IntegrandTerm], parts: dict[Node, Parts]) -> int:
    changing = [part for term in terms for part in parts[term.factor]]
    count = points * _operations([node for node in in_order(changing, _changes) if _changes(node)])
    for term in terms:
        sums = sum(points if _is_function(part) else 1 for part in parts[term.factor])
        count += _distinct(term.test) * _distinct(term.trial) * sums
    return count + sum(len(test) * len(trial) for test, trial in {(t.test.dofs, t.trial.dofs) for t in terms})


def _entries(weights: Floats, terms: list[IntegrandTerm], parts: dict[Node, Parts], facet: Node) -> Entries:
    """Basis functions stay inside the integrals if they change within a cell, and otherwise go outside."""
    graph = facet.graph
    needed = list(dict.fromkeys(part for term in terms for part in parts[term.factor]))
    at_points = [dict(zip(needed, _at(needed, point), strict=True)) for point in range(len(weights))]

    def inside(table: BasisTable, function: int) -> Floats:
        return table.values[:, :, function] if table.values.shape[1] > 1 else np.ones(1)

    def outside(table: BasisTable, function: int) -> Node:
        if table.values.shape[1] > 1:
            return graph.number(1)
        return graph.table(table.values[:, 0, function], facet)

    @cache
    def integral(term: IntegrandTerm, i: int, j: int) -> Node:
        products = np.atleast_2d(weights * (inside(term.test, i) * inside(term.trial, j)))
        weighted = [(graph.table(each, facet), at) for each, at in zip(products.T, at_points, strict=True)]
        return graph.total(
            multiplier * graph.total(weight * at[part] for weight, at in weighted)
            for part, multiplier in parts[term.factor].items()
        )

    entries: Entries = defaultdict(lambda: graph.number(0))
    for test in dict.fromkeys(term.test for term in terms):
        for i, row in enumerate(test.dofs):
            columns: dict[int, Node] = defaultdict(lambda: graph.number(0))
            for term in (term for term in terms if term.test is test):
                for j, column in enumerate(term.trial.dofs):
                    shared = integral(term, i % _distinct(test), j % _distinct(term.trial))
                    columns[column] += outside(term.trial, j) * shared
            for column, value in columns.items():
                entries[row, column] += outside(test, i) * value
    return entries


def _at(nodes: list[Node], point: int) -> list[Node]:
    index, number = nodes[0].graph.index(POINT), nodes[0].graph.integer(point)
    return rewritten(nodes, lambda node: number if node is index else node, _changes)
