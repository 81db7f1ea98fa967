"""What is the same for every sample is worked out once for each cell, and stored."""

from pdebench.pde.assembly.expression_graph import COLUMN, ENTITY, LOOPS, POINT, Node, in_order, rewritten
from pdebench.pde.assembly.gathering import EntityAccess
from pdebench.pde.assembly.kernel_layout import PlanWord

#: Up to this many numbers a cell, as for the geometry of a simplex, even cheap ones are worth storing.
_FEW = 16
_ARITHMETIC = ("add", "multiply", "divide", "select", "intrinsic", "library", "load", "summed")


def with_stored_values(roots: list[Node], access: EntityAccess) -> tuple[list[Node], list[Node], int]:
    """The kernel that reads stored values, the one that stores them, and their number for each entity."""
    graph = access.graph
    counts = _candidates(roots)
    if sum(counts.values()) > _FEW:
        costly: set[Node] = set()
        for node in in_order(counts):
            if (node.operation == "library" and node.loops) or not costly.isdisjoint(node.arguments):
                costly.add(node)
        counts = {node: count for node, count in counts.items() if node in costly}
    width, start = sum(counts.values()), 0
    table = access.address(PlanWord.STORED)
    loads, stores = {}, []
    for node, count in counts.items():
        column = graph.offset(graph.index(POINT), 1, start) if node.loops & POINT else start
        place = graph.offset(access.entity, width, column)
        loads[node] = graph.make("load", table, place)
        store = graph.make("store", table, place, node)
        stores.append(graph.make("repeat", graph.integer(count), store, detail=POINT) if count > 1 else store)
        start += count
    kernel = rewritten(roots, lambda node: loads.get(node, node), lambda node: node not in loads)
    return kernel, access.for_each(stores), width


def _can_be_stored(node: Node) -> bool:
    return not node.varying and node.loops & (ENTITY | COLUMN) == ENTITY and node.operation in _ARITHMETIC


def _candidates(roots: list[Node]) -> dict[Node, int]:
    """The largest expressions that could be stored, and how many values each has in a cell."""

    def enter(node: Node) -> bool:
        return not _can_be_stored(node)

    counts = {}
    for node in in_order(roots, enter):
        if _can_be_stored(node) and not node.loops & POINT:
            counts[node] = 1
        elif node.operation in LOOPS and node.detail == POINT:
            points, *bodies = node.arguments
            inner = in_order(bodies, lambda each: enter(each) and each.loops & POINT)
            counts |= {each: points.detail for each in inner if _can_be_stored(each) and each.loops & POINT}
    return counts
