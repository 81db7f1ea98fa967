"""exp on lanes."""

import math
from typing import Any

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.linalg.compiling import inlined
from pdebench.linalg.lanes import (
    at,
    fma,
    fnma,
    larger,
    load,
    magnitude,
    registers,
    scale_by_power_of_two,
    splat,
    store,
)

_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it rounds to a whole number, and biases that as an exponent
_LN2_HIGH, _LN2_LOW = math.log(2), 2.3190468138462996e-17
_TAYLOR = np.array([1 / math.factorial(k) for k in range(14)])


@inlined
def exponentiate(a: Floats, start: int, extreme: Any) -> Any:
    """Exponentiate four rows in step, which hides each step's wait. Returns the largest |log a| so far.

    LLVM would call the C library once for each lane.
    """
    biased, rest, series = registers(), registers(), registers()
    for i in range(4):
        log = load(a, start + i)
        extreme = larger(magnitude(log), extreme)
        store(biased, i, fma(log, splat(1 / _LN2_HIGH), splat(_ROUNDER)))
        power = load(biased, i) - splat(_ROUNDER)
        store(rest, i, fnma(power, splat(_LN2_LOW), fnma(power, splat(_LN2_HIGH), log)))
        store(series, i, splat(at(_TAYLOR, 13)))
    for step in range(13):
        for i in range(4):
            store(series, i, fma(load(series, i), load(rest, i), splat(at(_TAYLOR, 12 - step))))
    for i in range(4):
        store(a, start + i, scale_by_power_of_two(load(series, i), load(biased, i)))
    return extreme
