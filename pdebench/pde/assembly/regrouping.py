"""Products regrouped, so that the factors that all samples share are multiplied first, and only once."""

from collections import Counter
from functools import reduce

from pdebench.pde.assembly.expression_graph import COLUMN, POINT, Node, in_order


def regrouped(roots: list[Node]) -> list[Node]:
    """A product that is used twice stays whole, so the work on lanes never grows."""
    nodes = list(in_order(roots))
    uses = Counter(argument for node in nodes for argument in node.arguments)
    new: dict[Node, Node] = {}
    factors: dict[Node, list[Node]] = {}

    def order(factor: Node) -> tuple[int, ...]:
        return factor.loops & COLUMN, factor.loops & POINT, factor.varying, factor.loops, -uses[factor]

    for node in nodes:
        if node.operation == "multiply" and node.varying:
            parts = (
                factors[each] if each in factors and uses[each] == 1 else [each] for each in node.arguments
            )
            factors[node] = sorted((factor for part in parts for factor in part), key=order)
            new[node] = reduce(Node.__mul__, (new[factor] for factor in factors[node]))
        else:
            new[node] = node.graph.make(
                node.operation, *map(new.__getitem__, node.arguments), detail=node.detail
            )
    return [new[root] for root in roots]
