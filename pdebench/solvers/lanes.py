"""A Numba type for one SIMD register of doubles, in which each lane belongs to a different sample."""

import hashlib
import math
import mmap
import operator
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, codegen, types
from numba.extending import models, overload, register_model

from pdebench.core.arrays import Floats
from pdebench.core.resources import cache_folder

_config: Any = numba.config  # its names are made at run time
_FEATURES = codegen.get_host_cpu_features() if _config.CPU_FEATURES is None else _config.CPU_FEATURES
#: One register's worth: wider lanes would spill the kernels' twelve accumulators.
LANES = 8 if "+avx512f" in _FEATURES else 4
intrinsic: Any = numba.extending.intrinsic  # its stubs count the typing context among the arguments
_HUGE_PAGE = 2**21
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


@cache
def _cache_name() -> str:
    """Numba notices a change only in a function's own file, but kernels take in code from other files."""
    sources = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.rglob("*.py")))
    return f"kernels-{hashlib.sha256(sources + _FEATURES.encode()).hexdigest()[:16]}"


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Compile to cached code that releases the GIL. The cache avoids the install, which may be read-only."""
    chosen = _config.CACHE_DIR
    _config.CACHE_DIR = str(Path(chosen or cache_folder(), _cache_name()))
    try:
        return numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)
    finally:
        _config.CACHE_DIR = chosen


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that allocates nothing, and so need not count references to arrays."""
    return compiled(function, _nrt=False)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a part of a kernel, whose lanes must stay in registers."""
    options: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(forceinline=True, error_model="numpy", **options)(function)


def _zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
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


def lane_array(*shape: int) -> Floats:
    """Zeros shaped (*shape, LANES)."""
    return _zeros((*shape, LANES), np.float64)


def on_huge_pages(values: np.ndarray, dtype: Any = None) -> np.ndarray:
    copy = _zeros(values.shape, dtype or values.dtype)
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


def _element(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any = None) -> Any:
    """The address of array[index], with none of Numba's handling of negative indices."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, kind.as_pointer()) if kind else data, [index])


def _call(builder: Any, name: str, arguments: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(arguments))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
    return builder.call(function, arguments)


@intrinsic
def at(_: Any, array: Any, index: Any) -> Any:
    """array.flat[index] of a contiguous array."""
    return array.dtype(array, index), lambda c, b, s, a: b.load(_element(c, b, s, a))


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    return _lanes(array, row), lambda c, b, s, a: b.load(_element(c, b, s, a, _VECTOR), align=8)


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _element(context, builder, signature, arguments, _VECTOR), align=8)

    return types.none(array, row, _lanes), emit


def _prefetcher(kind: Any, locality: int) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_element(context, builder, signature, arguments, kind), cgutils.voidptr_t)
        word = ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, [address, word(0), word(locality), word(1)])  # for reading; of data

    return emit


@intrinsic
def prefetch(_: Any, array: Any, row: Any) -> Any:
    """Start loading a row of lanes into the cache. One that lies outside the array does no harm."""
    return types.none(array, row), _prefetcher(_VECTOR, 2)


@intrinsic
def stream(_: Any, array: Any, index: Any) -> Any:
    """Start loading array.flat[index] for one use, so that it pushes nothing out of the outer caches."""
    return types.none(array, index), _prefetcher(None, 0)


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """The same number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(types.float64), emit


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
