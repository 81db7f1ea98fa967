"""Each cell's own matrix, straight from FFCx's kernel.

DOLFINx could assemble them into one block-diagonal matrix, but making that takes far longer than the numbers.
"""

import ctypes
from typing import Any

import dolfinx
import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.linalg.compiling import compiled
from pdebench.pde.forms import compile_form

#: Of the matrix, the coefficients, the constants and the coordinates; and three that a cell does not need
_TABULATE = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 7)


class CellMatrices:
    def __init__(self, form: Any) -> None:
        """`form` is one bilinear integral over all cells, of Lagrange elements."""
        self._form, self._geometry = compile_form(form), form.ufl_domain().ufl_cargo().geometry
        self._size = form.arguments()[0].ufl_element().dim
        code = self._form.ufcx_form.form_integrals[0].tabulate_tensor_float64
        self._tabulate = _TABULATE(int(self._form.module.ffi.cast("uintptr_t", code)))

    def subtract(self, cells: Integers, pairs: Integers, out: Floats) -> None:
        """From `out` (all cells, pairs), take the entries at these (row, column) `pairs` of some `cells`.

        The form's coefficients are read now.
        """
        geometry, matrix = self._geometry, np.empty((self._size, self._size))
        (coefficients,) = dolfinx.fem.pack_coefficients(self._form).values()
        assert len(coefficients) == len(out)  # so the mesh has no ghost cells
        given = coefficients, dolfinx.fem.pack_constants(self._form), geometry.x, geometry.dofmaps[0]
        _subtract(self._tabulate, *given, cells, pairs, matrix, out)


@compiled
def _subtract(
    tabulate: Any,
    coefficients: Floats,
    constants: Floats,
    points: Floats,
    nodes: Integers,
    cells: Integers,
    pairs: Integers,
    matrix: Floats,
    out: Floats,
) -> None:
    places = np.empty((nodes.shape[1], 3))
    for cell in cells:
        for k in range(len(places)):
            for axis in range(3):
                places[k, axis] = points[nodes[cell, k], axis]
        matrix[:] = 0.0
        own = coefficients[cell].ctypes.data
        tabulate(matrix.ctypes.data, own, constants.ctypes.data, places.ctypes.data, 0, 0, 0)
        for pair in range(len(pairs)):
            out[cell, pair] -= matrix[pairs[pair, 0], pairs[pair, 1]]
