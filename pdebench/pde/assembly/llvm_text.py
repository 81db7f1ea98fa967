"""A graph as functions in LLVM's assembly language. Each node goes in the outermost loop that can hold it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

from pdebench.pde.assembly.expression_graph import LOOPS, Node, in_order
from pdebench.pde.assembly.llvm_instructions import (
    ROW_TYPE,
    InstructionWriter,
    in_all_lanes,
    literal,
    llvm_type,
    operands_on_lanes,
)


@dataclass(eq=False)
class _LoopText:
    """The body of a function or loop, as far as it has been written."""

    loop: int
    lines: list[str] = field(default_factory=list)
    names: dict[Node, str] = field(default_factory=dict)
    broadcasts: dict[Node, str] = field(default_factory=dict)


class ModuleText:
    """Functions of (out, values, scratch, plan). Every loop must run at least once."""

    def __init__(self, lanes: int) -> None:
        self._instructions = InstructionWriter(lanes)
        self._serials = count()
        self._open: list[_LoopText] = []
        self._definitions: list[str] = []
        self._scratch_starts: dict[Node, int] = {}
        self.scratch_rows = 0

    def define(self, name: str, roots: Sequence[Node]) -> None:
        self._open = [_LoopText(0)]
        self._write(roots)
        head = f"define void @{name}(ptr noalias %out, ptr %values, ptr noalias %scratch, ptr %plan) nounwind"
        self._definitions += [head + " {", *self._open[0].lines, "ret void", "}"]

    def text(self) -> str:
        return "\n".join([*self._instructions.preamble(), *self._definitions])

    def _home(self, node: Node) -> _LoopText:
        return next((body for body in reversed(self._open) if body.loop & node.loops), self._open[0])

    def _is_new(self, node: Node) -> bool:
        return node not in self._home(node).names

    def _write(self, roots: Sequence[Node]) -> None:
        for node in in_order(roots, lambda each: each.operation not in LOOPS and self._is_new(each)):
            if self._is_new(node):
                self._home(node).names[node] = self._translate(node, f"%v{next(self._serials)}")

    def _name(self, node: Node, on_lanes: bool = False) -> str:
        """How to refer to a node, copied to every lane if it is wanted `on_lanes`."""
        home = self._home(node)
        name = home.names[node]
        if node.varying or not on_lanes:
            return name
        if node.operation == "number":
            return in_all_lanes("double", name)
        if node not in home.broadcasts:
            scalar = "i1" if node.operation in ("compare", "logic", "not") else "double"
            lanes, order = llvm_type(True, scalar), llvm_type(True, "i32")
            home.broadcasts[node] = result = f"%v{next(self._serials)}"
            home.lines += [
                f"{result}.t = insertelement {lanes} poison, {scalar} {name}, i32 0",
                f"{result} = shufflevector {lanes} {result}.t, {lanes} poison, {order} zeroinitializer",
            ]
        return home.broadcasts[node]

    def _translate(self, node: Node, result: str) -> str:
        """Write the lines that compute a node, and return its name."""
        operation, detail = node.operation, node.detail
        if operation == "number":
            return literal(detail)
        if operation == "integer":
            return str(detail)
        if operation == "out":
            return "%out"
        if operation == "summed":
            return f"{self._name(node.arguments[0])}.sum{detail}"
        if operation in LOOPS:
            lines = self._loop(node, result)
        elif operation == "tabulated":
            loop, index = node.arguments
            row = self._scratch_row(loop, self._name(index), detail, f"{result}.t")
            lines = [row, f"{result} = load {llvm_type(node.varying)}, ptr {result}.t, align 8"]
        else:
            names = list(map(self._name, node.arguments, operands_on_lanes(node)))
            lines = self._instructions.lines(node, names, result)
        self._home(node).lines += lines
        return result

    def _loop(self, node: Node, index: str) -> list[str]:
        length, *bodies = node.arguments
        self._write([length])
        kind, label, waiting = llvm_type(node.varying), index[1:], self._open
        body = _LoopText(node.detail, names={node.graph.index(node.detail): index})
        self._open = [*waiting[: waiting.index(self._home(node)) + 1], body]
        if node.operation == "tabulate":
            self._scratch_starts[node] = self.scratch_rows
            self.scratch_rows += length.detail * len(bodies)
        carried = [(index, "i64", f"{index}.next")]
        for place, each in enumerate(bodies):
            self._write([each])
            if node.operation == "sum":
                old, new = f"{index}.old{place}", f"{index}.sum{place}"
                carried.append((old, kind, new))
                body.lines.append(f"{new} = fadd contract {kind} {old}, {self._name(each)}")
            elif node.operation == "tabulate":
                body.lines.append(self._scratch_row(node, index, place, f"{index}.at{place}"))
                body.lines.append(f"store {kind} {self._name(each)}, ptr {index}.at{place}, align 8")
        self._open = waiting
        return [
            f"br label {index}.start\n{label}.start:",
            f"br label {index}.body\n{label}.body:",
            *(
                f"{a} = phi {of} [zeroinitializer, {index}.start], [{b}, {index}.last]"
                for a, of, b in carried
            ),
            *body.lines,
            f"br label {index}.last\n{label}.last:",
            f"{index}.next = add nuw nsw i64 {index}, 1",
            f"{index}.more = icmp ult i64 {index}.next, {self._name(length)}",
            f"br i1 {index}.more, label {index}.body, label {index}.end\n{label}.end:",
        ]

    def _scratch_row(self, loop: Node, index: str, place: int, result: str) -> str:
        width, start = len(loop.arguments) - 1, self._scratch_starts[loop] + place
        return f"{result} = getelementptr [{width} x {ROW_TYPE}], ptr %scratch, i64 {index}, i64 {start}"
