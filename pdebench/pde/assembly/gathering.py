"""How a kernel reads one cell's coordinates and coefficients, and where it adds its results."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import ufl

from pdebench.pde.assembly.expression_graph import ENTITY, Graph, Node
from pdebench.pde.assembly.kernel_layout import (
    ENTITY_SHAPES,
    LOOK_AHEAD,
    PlanWord,
    SpaceLayout,
    coefficient_words,
    constant_word,
)


class Side(NamedTuple):
    """A cell that is integrated over, or one that holds the facet. An interior facet has two."""

    cell: Node
    facet: Node
    #: How the facet is turned or mirrored, so that both cells meet its quadrature points in the same order
    turn: Node


class EntityAccess:
    """The nodes that read and write for the current cell or facet. Dofs are counted through its sides."""

    def __init__(self, form: ufl.Form, varying: Collection[Any]) -> None:
        self.graph = graph = Graph()
        self._form, self._varying = form, varying
        self.coordinate_element = form.ufl_domain().ufl_coordinate_element().sub_elements[0]
        self.arguments = [SpaceLayout.of(argument.ufl_function_space()) for argument in form.arguments()]
        self.count = graph.make("word", detail=PlanWord.COUNT)
        self.entity = graph.index(ENTITY)
        sides, words = ENTITY_SHAPES[form.integrals()[0].integral_type()]
        row = [self._entry(PlanWord.ENTITIES, self.entity, sides * words, k) for k in range(sides * words)]
        lacking = [graph.integer(0)] * (len(Side._fields) - words)
        self.sides = [Side(*row[k : k + words], *lacking) for k in range(0, len(row), words)]

    def side(self, restriction: str | None) -> Side:
        return self.sides[restriction == "-"]

    def address(self, word: int) -> Node:
        return self.graph.make("array", detail=word)

    def coordinate(self, side: Side, node: int, axis: int) -> Node:
        row = self._entry(PlanWord.NODES, side.cell, self.coordinate_element.dim, node)
        return self.graph.make("load", self.address(PlanWord.COORDINATES), self.graph.offset(row, 3, axis))

    def constant(self, constant: Any, component: int) -> Node:
        word = constant_word(self._form, self._form.constants().index(constant))
        return self.graph.make("load", self.address(word), self.graph.integer(component))

    def coefficient(self, function: Any, dof: int) -> Node:
        graph, number = self.graph, self._form.coefficient_numbering()[function]
        dofs, values = coefficient_words(number)
        row = self._row(dofs, SpaceLayout.of(function.function_space), dof)
        if function not in self._varying:
            return graph.make("load", self.address(values), row)
        address = graph.make("varying_array", graph.make("word", detail=values))
        return graph.make("load_lanes", address, row)

    def add_to_vector(self, entries: dict[int, Node]) -> list[Node]:
        """The whole loop, for a vector or a functional. What all cells share is summed in registers."""
        graph = self.graph
        if self.arguments and not self.arguments[0].is_real:
            rows = [self._row(PlanWord.TARGETS, self.arguments[0], dof) for dof in entries]
            return self.for_each(list(map(self._add, rows, entries.values())))
        sums = graph.over("sum", ENTITY, self.count, list(entries.values()))
        size = self.arguments[0].size if self.arguments else 1
        return [self._add(graph.integer(dof % size), total) for dof, total in zip(entries, sums, strict=True)]

    def add_to_matrix(self, row: int, column: Node, value: Node) -> Node:
        return self._add(self._slot(self.entity, row, column), value)

    def prefetch(self, row: int, column: Node) -> Node:
        slot = self._slot(self.graph.offset(self.entity, 1, LOOK_AHEAD), row, column)
        return self.graph.make("prefetch", self.graph.make("out"), slot)

    def for_each(self, writes: Sequence[Node]) -> list[Node]:
        return [self.graph.make("repeat", self.count, *writes, detail=ENTITY)] if writes else []

    def _add(self, row: Node, value: Node) -> Node:
        return self.graph.make("add_lanes", self.graph.make("out"), row, value)

    def _slot(self, entity: Node, row: int, column: Node) -> Node:
        height, width = (len(self.sides) * space.size for space in self.arguments)
        return self._entry(
            PlanWord.TARGETS, entity, height * width, self.graph.offset(column, 1, row * width)
        )

    def _row(self, word: int, space: SpaceLayout, dof: int) -> Node:
        side, dof = divmod(dof, space.size)
        if space.is_real:
            return self.graph.integer(dof)
        block, component = divmod(dof, space.block_size)
        return self.graph.offset(
            self._entry(word, self.sides[side].cell, space.blocks, block), space.block_size, component
        )

    def _entry(self, word: int, row: Node, width: int, column: Node | int) -> Node:
        return self.graph.make("load_integer", self.address(word), self.graph.offset(row, width, column))
