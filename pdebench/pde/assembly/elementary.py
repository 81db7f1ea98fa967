"""The commonest functions from arithmetic alone, since the C library would be called once for each lane."""

import math
from collections.abc import Callable, Sequence

from pdebench.pde.assembly.expression_graph import Node

_ROUNDER = 1.5 * 2.0**52  # adding it rounds to a whole number, which is left in the lowest bits
_BIAS = 1023  # of a double's exponent
_HALF_PI_PARTS = (math.pi / 2, 6.123233995736766e-17, -1.4973849048591698e-33)
_LARGEST_REDUCED_ANGLE = 1e9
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
    result = _intrinsic("sqrt", base) if size % 1 else graph.number(1)
    for digit in reversed(f"{int(size):b}"):
        result, base = result * base if digit == "1" else result, base * base
    return graph.make("divide", 1, result) if exponent.detail < 0 else result


def vectorised(node: Node) -> Node:
    """The node, spelt out if it is a function of the C library that this module has for lanes."""
    if node.operation == "library" and node.varying and node.detail in _FUNCTIONS:
        return _FUNCTIONS[node.detail](*node.arguments)
    return node


def _where(x: Node, relation: str, y: Node | float, then: Node | float, otherwise: Node | float) -> Node:
    return x.graph.make("select", x.graph.make("compare", x, y, detail=relation), then, otherwise)


def _intrinsic(name: str, x: Node, *others: Node | float) -> Node:
    return x.graph.make("intrinsic", x, *others, detail=name)


def _bits(x: Node, instruction: str, operand: int) -> Node:
    return x.graph.make("bits", x, detail=(instruction, operand))


def _polynomial(x: Node, coefficients: Sequence[float]) -> Node:
    """Horner's rule in x², which halves the chain of steps that wait for each other."""
    result = x.graph.number(0)
    for even, odd in reversed(list(zip(coefficients[::2], coefficients[1::2], strict=True))):
        result = result * (x * x) + (x * odd + even)
    return result


def _exp_parts(x: Node, correction: Node | float = 0) -> tuple[Node, Node, Node]:
    """k, r and (exp r − 1) / r, where x + correction = k log 2 + r."""
    twos = (x * (1 / math.log(2)) + _ROUNDER) - _ROUNDER
    rest = (x - twos * _LN2_HIGH) - twos * _LN2_LOW + correction
    return twos, rest, _polynomial(rest, [1 / math.factorial(k) for k in range(2, 14)]) * rest + 1


def _two_to(whole: Node) -> Node:
    return _bits(whole + (_ROUNDER + _BIAS), "shl", 52)


def _exp(x: Node, correction: Node | float = 0) -> Node:
    """exp(x + correction). The power of two comes in two parts, so that it under- and overflows properly."""
    x = _where(x, "ogt", 710, 710, x)
    twos, rest, slope = _exp_parts(_where(x, "olt", -746, -746, x), correction)
    half = _where(twos, "ogt", 0, 512, -512)
    return (slope * rest + 1) * _two_to(twos - half) * _where(twos, "ogt", 0, 2.0**512, 2.0**-512)


def _tanh(x: Node) -> Node:
    """From exp 2|x| − 1, which keeps its digits for small x."""
    size = _intrinsic("fabs", x)
    twos, rest, slope = _exp_parts(_where(size, "ogt", 20, 20, size) * 2)
    excess = _two_to(twos) * (slope * rest) + (_two_to(twos) - 1)
    return _intrinsic("copysign", x.graph.make("divide", excess, excess + 2), x)


def _wave(x: Node, name: str) -> Node:
    """sin or cos, from the angle that is left after whole quarter turns."""
    rounder = _ROUNDER + (name == "cos")  # which is a quarter turn ahead
    rounded, rest = x * (2 / math.pi) + rounder, x
    for part in _HALF_PI_PARTS:
        rest = _intrinsic("fma", rounded - rounder, -part, rest)
    taylor = [(-1) ** (k // 2) / math.factorial(k) for k in range(18)]
    sine = _polynomial(rest * rest, taylor[3::2]) * (rest * rest * rest) + rest
    cosine = _polynomial(rest * rest, taylor[2::2]) * (rest * rest) + 1
    one = x.graph.number(1)
    parity, sign = (_intrinsic("copysign", one, _bits(rounded, "shl", shift)) for shift in (63, 62))
    is_huge = x.graph.make("compare", _intrinsic("fabs", x), _LARGEST_REDUCED_ANGLE, detail="ogt")
    return x.graph.make("mended", is_huge, _where(parity, "olt", 0, cosine, sine) * sign, x, detail=name)


def _log_parts(x: Node) -> tuple[Node, Node]:
    """log x as a rounded value and what rounding lost, from x = 2^k m with m between √½ and √2."""
    normal = _where(x, "olt", 2.0**-1022, x * 2.0**54, x)
    shifted = _bits(normal, "add", _ONE_BITS - _ROOT_HALF_BITS)
    biased = _bits(_bits(shifted, "lshr", 52), "or", _TWO_TO_52_BITS)
    twos = biased - _where(x, "olt", 2.0**-1022, 2.0**52 + _BIAS + 54, 2.0**52 + _BIAS)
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
    size = _intrinsic("fabs", x)
    log, lost = _log_parts(size)
    exponent = _where(log, "oeq", 0, 0, y)  # 1 to any power is 1, even to NaN
    product = exponent * log
    correction = _intrinsic("fma", exponent, log, -product) + exponent * lost
    result = _exp(product, _where(_intrinsic("fabs", product), "olt", 746, correction, 0))
    signed = _intrinsic("copysign", result, x)
    if_whole = _where(_intrinsic("floor", y * 0.5), "oeq", y * 0.5, result, signed)
    if_fraction = _where(x, "olt", 0, _where(size, "olt", math.inf, math.nan, result), result)
    result = _where(_intrinsic("floor", y), "oeq", y, if_whole, if_fraction)
    return _where(y, "oeq", 0, 1, result)


_FUNCTIONS: dict[str, Callable[..., Node]] = {
    "exp": _exp,
    "log": lambda x: _log_parts(x)[0],
    "tanh": _tanh,
    "sin": lambda x: _wave(x, "sin"),
    "cos": lambda x: _wave(x, "cos"),
    "pow": _pow,
}
