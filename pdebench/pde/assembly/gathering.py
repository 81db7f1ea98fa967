"""How a kernel reads one cell's coordinates and coefficients, and where it adds its results."""

from collections.abc import Collection, Sequence
from typing import Any

import ufl

from pdebench.pde.assembly.expression_graph import ENTITY, Graph, Node
from pdebench.pde.assembly.kernel_layout import (
    LOOK_AHEAD,
    PlanWord,
    SpaceLayout,
    coefficient_words,
    constant_word,
)


class EntityAccess:
    """The nodes that read and write for the current cell or facet."""

    def __init__(self, form: ufl.Form, varying: Collection[Any]) -> None:
        self.graph = graph = Graph()
        self._form, self._varying = form, varying
        self.coordinate_element = form.ufl_domain().ufl_coordinate_element().sub_elements[0]
        self.arguments = [SpaceLayout.of(argument.ufl_function_space()) for argument in form.arguments()]
        self.count = graph.make("word", detail=PlanWord.COUNT)
        self.entity = graph.index(ENTITY)
        on_facets = form.integrals()[0].integral_type() != "cell"
        self.cell = self._entry(PlanWord.ENTITIES, self.entity, 1 + on_facets, 0)
        self.facet = self._entry(PlanWord.ENTITIES, self.entity, 2, 1) if on_facets else graph.integer(0)

    def address(self, word: int) -> Node:
        return self.graph.make("array", detail=word)

    def coordinate(self, node: int, axis: int) -> Node:
        row = self._entry(PlanWord.NODES, self.cell, self.coordinate_element.dim, node)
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
        return [self._add(graph.integer(dof), total) for dof, total in zip(entries, sums, strict=True)]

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
        test, trial = self.arguments
        place = self.graph.offset(column, 1, row * trial.size)
        return self._entry(PlanWord.TARGETS, entity, test.size * trial.size, place)

    def _row(self, word: int, space: SpaceLayout, dof: int) -> Node:
        if space.is_real:
            return self.graph.integer(dof)
        block, component = divmod(dof, space.block_size)
        return self.graph.offset(
            self._entry(word, self.cell, space.blocks, block), space.block_size, component
        )

    def _entry(self, word: int, row: Node, width: int, column: Node | int) -> Node:
        return self.graph.make("load_integer", self.address(word), self.graph.offset(row, width, column))
