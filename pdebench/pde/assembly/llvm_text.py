"""A graph as LLVM's assembly language. Each node goes in the outermost loop that can hold it."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, count

from pdebench.linalg.compiling import LANES
from pdebench.pde.assembly.expression_graph import LOOPS, Graph, Node, in_order

_LANES = f"<{LANES} x double>"
_UNCHANGING = "!invariant.load !0"
_ROW = f"{{t}} = getelementptr {_LANES}, ptr {{0}}, i64 {{1}}\n"
_ELEMENT = "{t} = getelementptr double, ptr {0}, i64 {1}\n"

#: r is the result, t a temporary, d the detail, T the type of a number and B that of a truth value.
_ARITHMETIC = {
    "add": "{r} = fadd contract {T} {0}, {1}",
    "multiply": "{r} = fmul contract {T} {0}, {1}",
    "divide": "{r} = fdiv {T} {0}, {1}",
    "negate": "{r} = fneg contract {T} {0}",
    "compare": "{r} = fcmp {d} {T} {0}, {1}",
    "logic": "{r} = {d} {B} {0}, {1}",
    "not": "{r} = icmp eq {B} {0}, zeroinitializer",
    "select": "{r} = select {B} {0}, {T} {1}, {T} {2}",
}
_ACCESS = {
    "offset": "{t} = mul i64 {0}, {d}\n{r} = add i64 {t}, {1}",
    "word": "{t} = getelementptr i64, ptr %plan, i64 {d:d}\n{r} = load i64, ptr {t}",
    "address": "{t} = getelementptr i64, ptr {0}, i64 {1}\n{r} = load ptr, ptr {t}",
    "load_integer": "{t} = getelementptr i32, ptr {0}, i64 {1}\n"
    f"{{t}}.i = load i32, ptr {{t}}, {_UNCHANGING}\n{{r}} = zext i32 {{t}}.i to i64",
    "load": _ELEMENT + f"{{r}} = load double, ptr {{t}}, {_UNCHANGING}",
    "store": _ELEMENT + "store double {2}, ptr {t}",
    "load_lanes": _ROW + f"{{r}} = load {_LANES}, ptr {{t}}, align 8, {_UNCHANGING}",
    "add_lanes": _ROW + f"{{t}}.old = load {_LANES}, ptr {{t}}, align 8\n"
    f"{{r}} = fadd contract {_LANES} {{t}}.old, {{2}}\nstore {_LANES} {{r}}, ptr {{t}}, align 8",
    "prefetch": _ROW + "call void @llvm.prefetch.p0(ptr {t}, i32 1, i32 3, i32 1)",
}


def _literal(value: float) -> str:
    return "0x" + struct.pack(">d", value).hex()


def _type(varying: bool, scalar: str = "double") -> str:
    return f"<{LANES} x {scalar}>" if varying else scalar


def _in_all_lanes(scalar: str, text: str) -> str:
    return "<" + ", ".join([f"{scalar} {text}"] * LANES) + ">"


@dataclass(eq=False)
class _LoopText:
    """The body of a function or loop, as far as it has been written."""

    loop: int
    #: The label of the block that the next line joins.
    block: str
    lines: list[str] = field(default_factory=list)
    names: dict[Node, str] = field(default_factory=dict)
    broadcasts: dict[Node, str] = field(default_factory=dict)


class ModuleText:
    """Functions of (out, values, scratch, plan). Every loop must run at least once."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._serials = count()
        self._open: list[_LoopText] = []
        self._definitions: list[str] = []
        self._declarations = {"declare void @llvm.prefetch.p0(ptr, i32, i32, i32)"}
        self._table_starts: dict[int, int] = {}
        self._numbers: list[float] = []
        self._scratch_starts: dict[Node, int] = {}
        self.scratch_rows = 0

    def define(self, name: str, roots: Sequence[Node]) -> None:
        self._open = [_LoopText(0, "entry")]
        self._write(roots)
        head = f"define void @{name}(ptr noalias %out, ptr %values, ptr noalias %scratch, ptr %plan) nounwind"
        self._definitions += [head + " {", "entry:", *self._open[0].lines, "ret void", "}"]

    def text(self) -> str:
        numbers = ", ".join(f"double {_literal(number)}" for number in self._numbers)
        tables = f"@tables = private constant [{len(self._numbers)} x double] [{numbers}]"
        return "\n".join([*sorted(self._declarations), tables, *self._definitions, "!0 = !{}"])

    def _home(self, node: Node) -> _LoopText:
        return next((body for body in reversed(self._open) if body.loop & node.loops), self._open[0])

    def _is_new(self, node: Node) -> bool:
        return node not in self._home(node).names

    def _write(self, roots: Sequence[Node]) -> None:
        for node in in_order(roots, lambda each: each.operation not in LOOPS and self._is_new(each)):
            if self._is_new(node):
                self._home(node).names[node] = self._translate(node, f"%v{next(self._serials)}")

    def _name(self, node: Node, varying: bool = False) -> str:
        """How to refer to a node, copied to all lanes if `varying`."""
        home = self._home(node)
        name = home.names[node]
        if node.varying or not varying:
            return name
        if node.operation == "number":
            return _in_all_lanes("double", name)
        if node not in home.broadcasts:
            scalar = "i1" if node.operation in ("compare", "logic", "not") else "double"
            lanes, order = _type(True, scalar), _type(True, "i32")
            home.broadcasts[node] = result = f"%v{next(self._serials)}"
            home.lines += [
                f"{result}.t = insertelement {lanes} poison, {scalar} {name}, i32 0",
                f"{result} = shufflevector {lanes} {result}.t, {lanes} poison, {order} zeroinitializer",
            ]
        return home.broadcasts[node]

    def _translate(self, node: Node, result: str) -> str:
        """Write the lines that compute a node, and return its name."""
        operation, detail, kind = node.operation, node.detail, _type(node.varying)
        if operation == "number":
            return _literal(detail)
        if operation == "integer":
            return str(detail)
        if operation in ("out", "values", "plan"):
            return f"%{operation}"
        if operation in LOOPS:
            return self._loop(node, result)
        if operation == "summed":
            return f"{self._name(node.arguments[0])}.sum{detail}"
        is_arithmetic = operation in (*_ARITHMETIC, "intrinsic", "bits")
        names = [self._name(argument, node.varying and is_arithmetic) for argument in node.arguments]
        if operation == "add_lanes":
            names[2] = self._name(node.arguments[2], True)
        if template := _ARITHMETIC.get(operation) or _ACCESS.get(operation):
            truth = _type(node.varying, "i1")
            lines = [template.format(*names, r=result, t=f"{result}.t", d=detail, T=kind, B=truth)]
        else:
            lines = getattr(self, f"_{operation}")(node, names, result)
        self._home(node).lines += lines
        return result

    def _loop(self, node: Node, name: str) -> str:
        length, *bodies = node.arguments
        self._write([length])
        outer, label, kind = self._home(node), name[1:], _type(node.varying)
        body = _LoopText(node.detail, f"{label}.body", names={self._graph.index(node.detail): name})
        waiting = self._open
        self._open = [*waiting[: waiting.index(outer) + 1], body]
        if node.operation == "tabulate":
            self._scratch_starts[node] = self.scratch_rows
            self.scratch_rows += length.detail * len(bodies)
        starts = []
        for place, each in enumerate(bodies):
            self._write([each])
            if node.operation == "sum":
                starts.append((f"{name}.old{place} = phi {kind} [zeroinitializer", f"{name}.sum{place}"))
                body.lines.append(
                    f"{name}.sum{place} = fadd contract {kind} {name}.old{place}, {self._name(each)}"
                )
            elif node.operation == "tabulate":
                body.lines += self._scratch_row(node, name, place, f"{name}.at{place}")
                body.lines.append(f"store {kind} {self._name(each)}, ptr {name}.at{place}, align 8")
        self._open = waiting
        starts.append((f"{name} = phi i64 [0", f"{name}.next"))
        outer.lines += [
            f"br label {name}.body\n{label}.body:",
            *(f"{start}, %{outer.block}], [{later}, {name}.last]" for start, later in starts),
            *body.lines,
            f"br label {name}.last\n{label}.last:",
            f"{name}.next = add nuw nsw i64 {name}, 1",
            f"{name}.more = icmp ult i64 {name}.next, {self._name(length)}",
            f"br i1 {name}.more, label {name}.body, label {name}.end\n{label}.end:",
        ]
        outer.block = f"{label}.end"
        return name

    def _scratch_row(self, loop: Node, index: str, place: int, result: str) -> list[str]:
        width, start = len(loop.arguments) - 1, self._scratch_starts[loop] + place
        return [f"{result} = getelementptr [{width} x {_LANES}], ptr %scratch, i64 {index}, i64 {start}"]

    def _tabulated(self, node: Node, names: list[str], result: str) -> list[str]:
        row = self._scratch_row(node.arguments[0], names[1], node.detail, f"{result}.t")
        return [*row, f"{result} = load {_type(node.varying)}, ptr {result}.t, align 8"]

    def _table(self, node: Node, names: list[str], result: str) -> list[str]:
        """All tables lie in one array, so that one register points to them."""
        values = self._graph.tables[node.detail]
        if node.detail not in self._table_starts:
            self._table_starts[node.detail] = len(self._numbers)
            self._numbers += values.ravel().tolist()
        *_, row = accumulate(values.shape[:0:-1], lambda kind, size: f"[{size} x {kind}]", initial="double")
        return [
            f"{result}.row = getelementptr {row}, ptr @tables, " + ", ".join(f"i64 {name}" for name in names),
            f"{result}.t = getelementptr double, ptr {result}.row, i64 {self._table_starts[node.detail]}",
            f"{result} = load double, ptr {result}.t",
        ]

    def _bits(self, node: Node, names: list[str], result: str) -> list[str]:
        kind, whole, (instruction, number) = _type(node.varying), _type(node.varying, "i64"), node.detail
        operand = _in_all_lanes("i64", number) if node.varying else number
        return [
            f"{result}.old = bitcast {kind} {names[0]} to {whole}",
            f"{result}.new = {instruction} {whole} {result}.old, {operand}",
            f"{result} = bitcast {whole} {result}.new to {kind}",
        ]

    def _call(self, function: str, kind: str, arguments: list[tuple[str, str]], result: str) -> str:
        kinds = ", ".join(each for each, _ in arguments)
        self._declarations.add(f"declare {kind} @{function}({kinds}) nounwind readnone")
        return f"{result} = call {kind} @{function}({', '.join(map(' '.join, arguments))})"

    def _intrinsic(self, node: Node, names: list[str], result: str) -> list[str]:
        kind, function = _type(node.varying), f"llvm.{node.detail}.{f'v{LANES}' * node.varying}f64"
        return [self._call(function, kind, [(kind, name) for name in names], result)]

    def _library(self, node: Node, names: list[str], result: str) -> list[str]:
        """Call the C library, lane by lane."""
        lines, gathered = [], "poison"
        for lane in range(LANES if node.varying else 1):
            value, arguments = f"{result}.{lane}" if node.varying else result, []
            for place, (argument, name) in enumerate(zip(node.arguments, names, strict=True)):
                if argument.varying:
                    lines.append(f"{value}.x{place} = extractelement {_LANES} {name}, i32 {lane}")
                arguments.append(("double", f"{value}.x{place}" if argument.varying else name))
            if node.detail in ("jn", "yn"):
                arguments[0] = ("i32", str(int(node.arguments[0].detail)))
            lines.append(self._call(node.detail, "double", arguments, value))
            if node.varying:
                before, gathered = gathered, result if lane == LANES - 1 else f"{value}.all"
                lines.append(f"{gathered} = insertelement {_LANES} {before}, double {value}, i32 {lane}")
        return lines
