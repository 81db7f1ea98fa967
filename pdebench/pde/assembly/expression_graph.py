"""A kernel as a graph of operations, in which equal expressions are one node."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pdebench.core.arrays import Floats

#: A kernel's loops, from the outermost: cells or facets, columns of the element matrix, quadrature points.
ENTITY, COLUMN, POINT = 1, 2, 4
#: Operations whose arguments are a count and then the bodies to repeat.
LOOPS = ("repeat", "sum", "tabulate")
#: Operations that write. Two equal ones must both happen.
WRITES = ("add_lanes", "store")


@dataclass(eq=False, slots=True)
class Node:
    """An operation. llvm_instructions.py says what each one does."""

    graph: Graph = field(repr=False)
    operation: str
    arguments: tuple[Node, ...] = field(repr=False)
    detail: Any
    #: Whether it differs between lanes.
    varying: bool
    #: The loops whose index it depends on, as bits.
    loops: int
    serial: int

    def __add__(self, other: Node | float) -> Node:
        return self.graph.make("add", self, other)

    def __mul__(self, other: Node | float) -> Node:
        return self.graph.make("multiply", self, other)

    def __neg__(self) -> Node:
        return self.graph.make("negate", self)

    def __sub__(self, other: Node | float) -> Node:
        return self + -other

    def equals(self, number: float) -> bool:
        return self.operation == "number" and self.detail == number


class Graph:
    """Makes nodes, and does at once the arithmetic that needs no input."""

    def __init__(self) -> None:
        self._nodes: dict[Any, Node] = {}
        self._table_numbers: dict[Any, int] = {}
        self.tables: list[Floats] = []

    def number(self, value: float) -> Node:
        return self._node("number", (), float(value) + 0.0)  # or −0 could come to stand for 0

    def integer(self, value: int) -> Node:
        return self._node("integer", (), int(value))

    def index(self, loop: int) -> Node:
        return self._node("index", (), loop)

    def offset(self, index: Node, stride: int, start: Node | int = 0) -> Node:
        """The integer index · stride + start."""
        first = start if isinstance(start, Node) else self.integer(start)
        return self.make("offset", index, first, detail=int(stride))

    def table(self, values: Floats, *indices: Node) -> Node:
        """An entry of known numbers. An axis along which they do not change, as of length 1, is dropped."""
        for axis in reversed(range(len(indices))):
            known = indices[axis].operation == "integer"
            part: Any = values.take(indices[axis].detail if known and values.shape[axis] > 1 else 0, axis)
            if known or (values == np.expand_dims(part, axis)).all():
                values, indices = part, indices[:axis] + indices[axis + 1 :]
        if not indices:
            return self.number(float(values))
        number = self._table_numbers.setdefault((values.shape, values.tobytes()), len(self.tables))
        if number == len(self.tables):
            self.tables.append(values)
        return self._node("table", indices, number)

    def total(self, terms: Iterable[Node]) -> Node:
        return sum(terms, self.number(0))

    def over(self, operation: str, loop: int, count: Node, bodies: Sequence[Node]) -> list[Node]:
        """Each body's "sum" over a loop, or its value at the loop's index once "tabulate" has stored it.

        Bodies that are the same in all lanes get a loop of their own, which need only ever run once.
        """
        results = {}
        for varying in (False, True):
            alike = [body for body in dict.fromkeys(bodies) if body.varying == varying]
            done = self.make(operation, count, *alike, detail=loop)
            for place, body in enumerate(alike):
                if operation == "sum":
                    results[body] = self.make("summed", done, detail=place)
                else:
                    results[body] = self.make("tabulated", done, self.index(loop), detail=place)
        return [results[body] for body in bodies]

    def make(self, operation: str, *operands: Node | float, detail: Any = None) -> Node:
        arguments = tuple(each if isinstance(each, Node) else self.number(each) for each in operands)
        if operation in ("add", "multiply"):
            x, y = sorted(arguments, key=lambda node: (node.operation != "number", node.serial))
            return self._add(x, y) if operation == "add" else self._multiply(x, y)
        if operation == "negate" and arguments[0].operation == "number":
            return self.number(-arguments[0].detail)
        if operation == "negate" and arguments[0].operation == "negate":
            return arguments[0].arguments[0]
        if operation == "table":
            return self.table(self.tables[detail], *arguments)
        if operation == "offset" and arguments[0].operation == arguments[1].operation == "integer":
            return self.integer(arguments[0].detail * detail + arguments[1].detail)
        return self._node(operation, arguments, detail)

    def _add(self, x: Node, y: Node) -> Node:
        if y.operation == "number":
            return self.number(x.detail + y.detail)
        if x.operation == y.operation == "negate":
            return -(-x + -y)
        return y if x.equals(0) else self._node("add", (x, y), None)

    def _multiply(self, x: Node, y: Node) -> Node:
        """Signs move outward, so that products that differ only in sign are found to be one."""
        if y.operation == "number":
            return self.number(x.detail * y.detail)
        if x.operation == "negate" or (x.operation == "number" and x.detail < 0):
            return -(-x * y)
        if y.operation == "negate":
            return -(x * -y)
        if x.equals(0):
            return x
        return y if x.equals(1) else self._node("multiply", (x, y), None)

    def _node(self, operation: str, arguments: tuple[Node, ...], detail: Any) -> Node:
        key = len(self._nodes) if operation in WRITES else (operation, arguments, detail)
        if key not in self._nodes:
            varying, loops = operation in ("load_lanes", "add_lanes"), detail if operation == "index" else 0
            for argument in arguments:
                varying |= argument.varying
                loops |= argument.loops
            if operation in LOOPS:
                loops &= ~detail
            self._nodes[key] = Node(self, operation, arguments, detail, varying, loops, len(self._nodes))
        return self._nodes[key]


def in_order(roots: Iterable[Node], enter: Callable[[Node], Any] = lambda _: True) -> Iterator[Node]:
    """Each node once, after its arguments; but not what lies under a node that is not to be entered.

    A long sum is too deep for recursion.
    """
    seen = set()
    stack = [(root, False) for root in roots][::-1]
    while stack:
        node, ready = stack.pop()
        if ready:
            yield node
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            if enter(node):
                stack += [(argument, False) for argument in reversed(node.arguments)]


def rewritten(
    roots: Sequence[Node], change: Callable[[Node], Node], enter: Callable[[Node], Any] = lambda _: True
) -> list[Node]:
    """The roots with every node changed, from the leaves up."""
    new: dict[Node, Node] = {}
    for node in in_order(roots, enter):
        arguments = tuple(new[argument] for argument in node.arguments) if enter(node) else node.arguments
        same = arguments == node.arguments
        new[node] = change(node if same else node.graph.make(node.operation, *arguments, detail=node.detail))
    return [new[root] for root in roots]
