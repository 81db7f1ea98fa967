"""A Numba type for one SIMD register of doubles, with a different matrix or sample in each lane."""

import math
import mmap
import operator
from contextlib import suppress
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import models, overload, register_model

from pdebench.core.arrays import Floats
from pdebench.linalg.compiling import LANES, intrinsic
from pdebench.linalg.one_lane import ONE_LANE, first_lane, in_every_lane, is_one_lane

_HUGE_PAGE = 2**21
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Page-aligned zeros. Large ones ask for huge pages, as the kernels jump about in them."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    unit = _HUGE_PAGE if size > _HUGE_PAGE // 8 else mmap.PAGESIZE
    memory = mmap.mmap(-1, (size // unit + 2) * unit, mmap.MAP_PRIVATE)
    if unit == _HUGE_PAGE:
        with suppress(AttributeError, OSError):  # not every system has them
            memory.madvise(mmap.MADV_HUGEPAGE)
    raw = np.frombuffer(memory, np.uint8)
    start = -raw.ctypes.data % unit
    return raw[start : start + size].view(dtype).reshape(shape)


def lane_array(*shape: int, one_lane: bool = False) -> Floats:
    """Zeros shaped (*shape, LANES), or (*shape, 1) of the type ONE_LANE."""
    return aligned_zeros((*shape, 1), ONE_LANE) if one_lane else aligned_zeros((*shape, LANES), np.float64)


def zeros_in_lanes(lanes: int, *shape: int) -> Floats:
    """Doubles shaped (*shape, lanes), for NumPy too. `lanes` is 1 or LANES."""
    return aligned_zeros((*shape, lanes), np.float64)


def aligned_copy(values: np.ndarray, dtype: Any = None) -> np.ndarray:
    copy = aligned_zeros(values.shape, dtype or values.dtype)
    copy[...] = values
    return copy


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = LanesType()


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _element(context: Any, builder: Any, signature: Any, arguments: Any, is_row: bool = False) -> Any:
    """The address of array.flat[index], or of a row, with none of Numba's handling of negative indices."""
    data = arguments[0]
    if isinstance(signature.args[0], types.Array):
        data = context.make_array(signature.args[0])(context, builder, data).data
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    if is_one_lane(signature.args[0]):  # a flat index still counts LANES numbers in a row
        row = index if is_row else builder.udiv(index, index.type(LANES))
        return builder.gep(builder.bitcast(data, ir.DoubleType().as_pointer()), [row])
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()) if is_row else data, [index])


def _call(builder: Any, name: str, arguments: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(arguments))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
    return builder.call(function, arguments)


@intrinsic
def registers(_: Any) -> Any:
    """Rows of lanes on the stack. The compiler keeps them in registers once it has unrolled their loops."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = cgutils.alloca_once(builder, ir.ArrayType(_VECTOR, 32))
        return builder.bitcast(rows, ir.DoubleType().as_pointer())

    return types.CPointer(types.float64)(), emit


@intrinsic(prefer_literal=True)
def stack_rows(_: Any, count: Any) -> Any:
    """A constant number of rows of lanes on the stack. Unlike `registers`, they do not start as zeros."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        with builder.goto_entry_block():
            rows = builder.alloca(ir.ArrayType(_VECTOR, count.literal_value))
        return builder.bitcast(rows, ir.DoubleType().as_pointer())

    return types.CPointer(types.float64)(count), emit


@intrinsic
def at(_: Any, array: Any, index: Any) -> Any:
    """array.flat[index] of a contiguous array."""
    return array.dtype(array, index), lambda c, b, s, a: b.load(_element(c, b, s, a))


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = builder.load(_element(context, builder, signature, arguments, True), align=8)
        return in_every_lane(builder, value, LANES) if is_one_lane(array) else value

    return _lanes(array, row), emit


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kept = first_lane(builder, arguments[2]) if is_one_lane(array) else arguments[2]
        builder.store(kept, _element(context, builder, signature, arguments, True), align=8)

    return types.none(array, row, _lanes), emit


@intrinsic
def add_at(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Add to the row that starts at array.flat[index]. Unlike a row's number, that needs no scaling."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        term = first_lane(builder, arguments[2]) if is_one_lane(array) else arguments[2]
        row = builder.bitcast(_element(context, builder, signature, arguments), term.type.as_pointer())
        builder.store(builder.fadd(builder.load(row, align=8, typ=term.type), term), row, align=8)

    return types.none(array, index, _lanes), emit


def _prefetcher(level: int) -> Any:
    @intrinsic
    def fetch(_: Any, array: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            address = builder.bitcast(_element(context, builder, signature, arguments), cgutils.voidptr_t)
            word = ir.IntType(32)
            kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
            function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
            builder.call(function, [address, word(0), word(4 - level), word(1)])  # to read; how near; of data

        return types.none(array, index), emit

    return fetch


#: Start loading array.flat[index] into the cache's second level, or its first. An index outside does no harm.
prefetch, prefetch_near = _prefetcher(2), _prefetcher(1)


@intrinsic
def keep_rolled(_: Any) -> Any:
    """Stop LLVM unrolling the enclosing loop, unless its count is known. Ours are too short to repay that."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        nothing = ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", "", side_effect=True)
        builder.call(nothing, [], attrs=("convergent", "nounwind", "readnone"))

    return types.none(), emit


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """The same number in every lane."""
    return _lanes(types.float64), lambda c, b, s, a: in_every_lane(b, a[0], LANES)


@intrinsic
def fma(_: Any, x: Any, y: Any, z: Any) -> Any:
    """x * y + z"""
    return _lanes(x, y, z), lambda c, b, s, a: _call(b, "fmuladd", a)


@intrinsic
def fnma(_: Any, x: Any, y: Any, z: Any) -> Any:
    """z - x * y"""
    return _lanes(x, y, z), lambda c, b, s, a: _call(b, "fmuladd", [b.fneg(a[0]), a[1], a[2]])


@intrinsic
def sqrt(_: Any, x: Any) -> Any:
    return _lanes(x), lambda c, b, s, a: _call(b, "sqrt", a)


@intrinsic
def magnitude(_: Any, x: Any) -> Any:
    return _lanes(x), lambda c, b, s, a: _call(b, "fabs", a)


@intrinsic
def larger(_: Any, x: Any, y: Any) -> Any:
    return _lanes(x, y), lambda c, b, s, a: b.select(b.fcmp_ordered(">", *a), *a)


@intrinsic
def all_zero(_: Any, x: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        others = builder.bitcast(builder.fcmp_unordered("!=", arguments[0], _VECTOR(None)), ir.IntType(LANES))
        return builder.icmp_unsigned("==", others, ir.IntType(LANES)(0))

    return types.boolean(x), emit


@intrinsic
def scale_by_power_of_two(_: Any, x: Any, biased: Any) -> Any:
    """x * 2^k, where the low bits of `biased` hold k + 1023."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = ir.VectorType(ir.IntType(64), LANES)
        power = builder.shl(builder.bitcast(arguments[1], bits), bits([52] * LANES))
        return builder.fmul(arguments[0], builder.bitcast(power, _VECTOR))

    return _lanes(x, biased), emit


def _define_operator(python_operator: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, x: Any, y: Any) -> Any:
        return _lanes(x, y), lambda c, b, s, a: getattr(b, instruction)(*a)

    @overload(python_operator, jit_options={"forceinline": True})
    def choose(x: Any, y: Any) -> Any:
        def on_lanes(x: Any, y: Any) -> Any:
            return apply(x, y)

        return on_lanes if x == y == _lanes else None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
