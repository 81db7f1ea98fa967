"""exp, log and powers from arithmetic alone, since the C library would be called once for each lane."""

import math
from collections.abc import Sequence

from pdebench.pde.assembly.expression_graph import Node

_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it rounds to a whole number, and biases that as an exponent
_LN2_HIGH = math.floor(math.log(2) * 2**32) / 2**32  # short, so that its multiples are exact
_LN2_LOW = (math.log(2) - _LN2_HIGH) + 2.3190468138462996e-17
_ONE_BITS, _ROOT_HALF_BITS, _TWO_TO_52_BITS = 0x3FF << 52, 0x3FE6A09E667F3BCD, 0x433 << 52
_LARGEST_MULTIPLIED_POWER = 16


def power(base: Node, exponent: Node) -> Node:
    """Small whole and half powers are products and a root."""
    graph = base.graph
    size = abs(exponent.detail) if exponent.operation == "number" else math.inf
    if size > _LARGEST_MULTIPLIED_POWER or size % 0.5:
        return graph.make("library", base, exponent, detail="pow")
    result = graph.make("intrinsic", base, detail="sqrt") if size % 1 else graph.number(1)
    for digit in reversed(f"{int(size):b}"):
        result, base = result * base if digit == "1" else result, base * base
    return graph.make("divide", 1, result) if exponent.detail < 0 else result


def vectorised(node: Node) -> Node:
    """The node, spelt out if it is a function of the C library that this module has for lanes."""
    if node.operation == "library" and node.varying and node.detail in _FUNCTIONS:
        return _FUNCTIONS[node.detail](node.arguments)
    return node


def _where(x: Node, relation: str, y: Node | float, then: Node | float, otherwise: Node | float) -> Node:
    return x.graph.make("select", x.graph.make("compare", x, y, detail=relation), then, otherwise)


def _bits(x: Node, instruction: str, operand: int) -> Node:
    return x.graph.make("bits", x, detail=(instruction, operand))


def _polynomial(x: Node, coefficients: Sequence[float]) -> Node:
    """Horner's rule in x², which halves the chain of steps that wait for each other."""
    result = x.graph.number(0)
    for even, odd in reversed(list(zip(coefficients[::2], coefficients[1::2], strict=True))):
        result = result * (x * x) + (x * odd + even)
    return result


def _exp(x: Node, correction: Node | float = 0) -> Node:
    """exp(x + correction). The power of two comes in two halves, so that it under- and overflows properly."""
    x = _where(x, "ogt", 710, 710, x)
    x = _where(x, "olt", -746, -746, x)
    twos = (x * (1 / math.log(2)) + _ROUNDER) - _ROUNDER
    rest = (x - twos * _LN2_HIGH) - twos * _LN2_LOW + correction
    series = (_polynomial(rest, [1 / math.factorial(k) for k in range(2, 14)]) * rest + 1) * rest + 1
    half = twos * 0.5 + _ROUNDER
    other_half = (twos - (half - _ROUNDER)) + _ROUNDER
    return series * _bits(half, "shl", 52) * _bits(other_half, "shl", 52)


def _log_parts(x: Node) -> tuple[Node, Node]:
    """log x as a rounded value and what rounding lost, from x = 2^k m with m between √½ and √2."""
    normal = _where(x, "olt", 2.0**-1022, x * 2.0**54, x)
    shifted = _bits(normal, "add", _ONE_BITS - _ROOT_HALF_BITS)
    biased = _bits(_bits(shifted, "lshr", 52), "or", _TWO_TO_52_BITS)
    twos = biased - _where(x, "olt", 2.0**-1022, 2.0**52 + 1023 + 54, 2.0**52 + 1023)
    excess = _bits(_bits(shifted, "and", 2**52 - 1), "add", _ROOT_HALF_BITS) - 1
    # log m = 2 artanh s, whose first term 2s is (m − 1) − s (m − 1).
    s = x.graph.make("divide", excess, excess + 2)
    tail = s * (_polynomial(s * s, [2 / k for k in range(3, 23, 2)]) * (s * s) - excess) + twos * _LN2_LOW
    head = twos * _LN2_HIGH + excess
    tail += (twos * _LN2_HIGH - head) + excess
    rounded = head + tail
    special = _where(x, "oeq", 0, -math.inf, _where(x, "olt", 0, math.nan, x))
    return _where(x, "ogt", 0, _where(x, "olt", math.inf, rounded, x), special), (head - rounded) + tail


def _pow(x: Node, y: Node) -> Node:
    """With the special cases of C's pow."""
    make = x.graph.make
    size = make("intrinsic", x, detail="fabs")
    log, lost = _log_parts(size)
    product = _where(log, "oeq", 0, 0, y * log)
    correction = make("intrinsic", y, log, -product, detail="fma") + y * lost
    result = _exp(product, _where(make("intrinsic", product, detail="fabs"), "olt", 746, correction, 0))
    signed = make("intrinsic", result, x, detail="copysign")
    if_whole = _where(make("intrinsic", y * 0.5, detail="floor"), "oeq", y * 0.5, result, signed)
    if_fraction = _where(x, "olt", 0, _where(size, "olt", math.inf, math.nan, result), result)
    result = _where(make("intrinsic", y, detail="floor"), "oeq", y, if_whole, if_fraction)
    return _where(y, "oeq", 0, 1, result)


_FUNCTIONS = {
    "exp": lambda arguments: _exp(*arguments),
    "log": lambda arguments: _log_parts(*arguments)[0],
    "pow": lambda arguments: _pow(*arguments),
}
