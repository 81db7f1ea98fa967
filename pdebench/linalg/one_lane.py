"""Arrays that hold a single lane, for kernels that are called with a single matrix or point.

Spare lanes only repeat the last, but they make a factor outgrow the cache. So `load` fills a whole register
from the one number in a row of such an array, and `store` writes back only the first lane. Numba compiles a
kernel again for the new type of array, with the same arithmetic, and so the same result to the bit.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types

from pdebench.linalg.compiling import intrinsic

#: A double, under a type of its own
ONE_LANE = np.dtype([("lane", np.float64)], align=True)
#: A smaller factor stays in the cache with all its lanes, and would not repay the compiling.
_FEWEST_ENTRIES = 2**12


def takes_one_lane(matrices: int, entries: int) -> bool:
    """For a call with so many matrices, whose factors have so many entries each."""
    return matrices == 1 and entries >= _FEWEST_ENTRIES


def for_kernels(array: np.ndarray) -> np.ndarray:
    """An array of doubles whose last axis is the lanes, under the type that says how many there are."""
    return array.view(ONE_LANE) if array.shape[-1] == 1 else array


def is_one_lane(numba_type: Any) -> bool:
    return isinstance(numba_type.dtype, types.Record)


def first_lane(builder: Any, vector: Any) -> Any:
    return builder.extract_element(vector, ir.IntType(32)(0))


def in_every_lane(builder: Any, number: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, lanes)(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes)(None))


@intrinsic
def has_one_lane(_: Any, array: Any) -> Any:
    """Known when compiling, so the other branch costs nothing."""
    return types.boolean(array), lambda c, b, s, a: c.get_constant(types.boolean, is_one_lane(array))


@intrinsic
def in_first_lane(_: Any, x: Any) -> Any:
    return types.float64(x), lambda c, b, s, a: first_lane(b, a[0])
