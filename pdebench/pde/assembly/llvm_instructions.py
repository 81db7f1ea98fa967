"""What each operation of a graph is in LLVM's assembly language."""

import struct
from itertools import accumulate

from pdebench.linalg.compiling import LANES
from pdebench.pde.assembly.expression_graph import Node

ROW_TYPE = f"<{LANES} x double>"
_UNCHANGING = "!invariant.load !0"
_ROW = f"{{t}} = getelementptr {ROW_TYPE}, ptr {{0}}, i64 {{1}}\n"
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
    "array": "{t} = getelementptr i64, ptr %plan, i64 {d:d}\n{r} = load ptr, ptr {t}",
    "varying_array": "{t} = getelementptr ptr, ptr %values, i64 {0}\n{r} = load ptr, ptr {t}",
    "load_integer": "{t} = getelementptr i32, ptr {0}, i64 {1}\n"
    f"{{t}}.i = load i32, ptr {{t}}, {_UNCHANGING}\n{{r}} = zext i32 {{t}}.i to i64",
    "load": _ELEMENT + f"{{r}} = load double, ptr {{t}}, {_UNCHANGING}",
    "store": _ELEMENT + "store double {2}, ptr {t}",
    "load_lanes": _ROW + f"{{r}} = load {ROW_TYPE}, ptr {{t}}, align 8, {_UNCHANGING}",
    "add_lanes": _ROW + f"{{t}}.old = load {ROW_TYPE}, ptr {{t}}, align 8\n"
    f"{{r}} = fadd contract {ROW_TYPE} {{t}}.old, {{2}}\nstore {ROW_TYPE} {{r}}, ptr {{t}}, align 8",
    "prefetch": _ROW + "call void @llvm.prefetch.p0(ptr {t}, i32 1, i32 3, i32 1)",
}
_FENCE = f"{ROW_TYPE} @llvm.arithmetic.fence.v{LANES}f64"
#: For arrays of one lane. Fences keep LLVM from narrowing the arithmetic, which could change its rounding.
_ONE_LANE_ACCESS = _ACCESS | {
    "load_lanes": _ELEMENT + f"{{t}}.one = load double, ptr {{t}}, {_UNCHANGING}\n"
    f"{{t}}.first = insertelement {ROW_TYPE} poison, double {{t}}.one, i32 0\n"
    f"{{t}}.all = shufflevector {ROW_TYPE} {{t}}.first, {ROW_TYPE} poison, <{LANES} x i32> zeroinitializer\n"
    f"{{r}} = call {_FENCE}({ROW_TYPE} {{t}}.all)",
    "add_lanes": _ELEMENT + "{t}.one = load double, ptr {t}\n"
    f"{{t}}.old = insertelement {ROW_TYPE} zeroinitializer, double {{t}}.one, i32 0\n"
    f"{{t}}.sum = fadd contract {ROW_TYPE} {{t}}.old, {{2}}\n"
    f"{{t}}.all = call {_FENCE}({ROW_TYPE} {{t}}.sum)\n"
    f"{{r}} = extractelement {ROW_TYPE} {{t}}.all, i32 0\nstore double {{r}}, ptr {{t}}",
    "prefetch": "",
}


def literal(value: float) -> str:
    return "0x" + struct.pack(">d", value).hex()


def llvm_type(varying: bool, scalar: str = "double") -> str:
    return f"<{LANES} x {scalar}>" if varying else scalar


def in_all_lanes(scalar: str, text: str) -> str:
    return "<" + ", ".join([f"{scalar} {text}"] * LANES) + ">"


def operands_on_lanes(node: Node) -> list[bool]:
    """Which of a node's arguments it needs in every lane, even if they are the same in all."""
    if node.operation == "add_lanes":
        return [False, False, True]
    is_arithmetic = node.operation in (*_ARITHMETIC, "intrinsic", "bits", "mended")
    return [node.varying and is_arithmetic] * len(node.arguments)


class InstructionWriter:
    """Translates nodes, and collects the tables and functions that they refer to."""

    def __init__(self, lanes: int) -> None:
        """`lanes` is that of the arrays which the code reads and writes."""
        self._templates = _ARITHMETIC | (_ACCESS if lanes == LANES else _ONE_LANE_ACCESS)
        self._declarations = {
            "declare void @llvm.prefetch.p0(ptr, i32, i32, i32)",
            f"declare {_FENCE}({ROW_TYPE})",
        }
        self._table_starts: dict[int, int] = {}
        self._numbers: list[float] = []

    def lines(self, node: Node, names: list[str], result: str) -> list[str]:
        """Compute `result` from the arguments' `names`."""
        if (template := self._templates.get(node.operation)) is not None:
            kind, truth = llvm_type(node.varying), llvm_type(node.varying, "i1")
            return [template.format(*names, r=result, t=f"{result}.t", d=node.detail, T=kind, B=truth)]
        return getattr(self, f"_{node.operation}")(node, names, result)

    def preamble(self) -> list[str]:
        numbers = ", ".join(f"double {literal(number)}" for number in self._numbers)
        tables = f"@tables = private constant [{len(self._numbers)} x double] [{numbers}]"
        return [*sorted(self._declarations), tables, "!0 = !{}", '!1 = !{!"branch_weights", i32 1, i32 9999}']

    def _table(self, node: Node, names: list[str], result: str) -> list[str]:
        """All tables lie in one array, so that one register points to them."""
        values = node.graph.tables[node.detail]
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
        kind, whole, (instruction, number) = (
            llvm_type(node.varying),
            llvm_type(node.varying, "i64"),
            node.detail,
        )
        operand = in_all_lanes("i64", number) if node.varying else number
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
        kind, function = llvm_type(node.varying), f"llvm.{node.detail}.{f'v{LANES}' * node.varying}f64"
        return [self._call(function, kind, [(kind, name) for name in names], result)]

    def _library(self, node: Node, names: list[str], result: str) -> list[str]:
        return self._lane_by_lane(node.detail, list(zip(node.arguments, names, strict=True)), result)

    def _mended(self, node: Node, names: list[str], result: str) -> list[str]:
        """Of (is_wrong, guess, x): the guess, or where that is wrong, the C library's function of x."""
        (is_wrong, guess, x), label, truth = names, result[1:], llvm_type(True, "i1")
        return [
            f"br label {result}.test\n{label}.test:",
            f"{result}.mask = bitcast {truth} {is_wrong} to i{LANES}",
            f"{result}.any = icmp ne i{LANES} {result}.mask, 0",
            f"br i1 {result}.any, label {result}.mend, label {result}.end, !prof !1\n{label}.mend:",
            *self._lane_by_lane(node.detail, [(node.arguments[2], x)], f"{result}.right"),
            f"{result}.both = select {truth} {is_wrong}, {ROW_TYPE} {result}.right, {ROW_TYPE} {guess}",
            f"br label {result}.end\n{label}.end:",
            f"{result} = phi {ROW_TYPE} [{guess}, {result}.test], [{result}.both, {result}.mend]",
        ]

    def _lane_by_lane(self, function: str, operands: list[tuple[Node, str]], result: str) -> list[str]:
        varying = any(operand.varying for operand, _ in operands)
        lines, gathered = [], "poison"
        for lane in range(LANES if varying else 1):
            value, arguments = f"{result}.{lane}" if varying else result, []
            for place, (operand, name) in enumerate(operands):
                if operand.varying:
                    lines.append(f"{value}.x{place} = extractelement {ROW_TYPE} {name}, i32 {lane}")
                arguments.append(("double", f"{value}.x{place}" if operand.varying else name))
            if function in ("jn", "yn"):  # Bessel functions take their order as an int
                arguments[0] = ("i32", str(int(operands[0][0].detail)))
            lines.append(self._call(function, "double", arguments, value))
            if varying:
                before, gathered = gathered, result if lane == LANES - 1 else f"{value}.all"
                lines.append(f"{gathered} = insertelement {ROW_TYPE} {before}, double {value}, i32 {lane}")
        return lines
