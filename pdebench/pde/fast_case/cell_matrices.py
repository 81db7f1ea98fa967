"""Each cell's own matrix, straight from FFCx's kernel.

DOLFINx could assemble them into one block-diagonal matrix, but making that takes far longer than the numbers.
"""

from typing import Any

import dolfinx
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from pdebench.core.arrays import Floats, Integers
from pdebench.linalg.compiling import compiled, intrinsic
from pdebench.pde.forms import compile_form


class CellMatrices:
    def __init__(self, form: Any) -> None:
        """`form` is one bilinear integral over all cells, of Lagrange elements."""
        self._form, self._geometry = compile_form(form), form.ufl_domain().ufl_cargo().geometry
        self._size = form.arguments()[0].ufl_element().dim
        code = self._form.ufcx_form.form_integrals[0].tabulate_tensor_float64
        self._tabulate = int(self._form.module.ffi.cast("uintptr_t", code))

    def subtract(self, cells: Integers, pairs: Integers, out: Floats) -> None:
        """From `out` (all cells, pairs), take the entries at these (row, column) `pairs` of some `cells`.

        The form's coefficients are read now.
        """
        geometry, matrix = self._geometry, np.empty((self._size, self._size))
        packed: Any = dolfinx.fem.pack_coefficients(self._form)
        (coefficients,) = packed.values()
        assert len(coefficients) == len(out)  # so the mesh has no ghost cells
        given = coefficients, dolfinx.fem.pack_constants(self._form), geometry.x, geometry.dofmaps[0]
        _subtract(self._tabulate, *given, cells, pairs, matrix, out)


@intrinsic
def _call(_: Any, code: Any, addresses: Any) -> Any:
    """A kernel takes three more addresses, which a cell does not need. A ctypes function would be simpler,
    but Numba loads its whole compiler to pass one.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = cgutils.voidptr_t
        given = [builder.inttoptr(each, pointer) for each in cgutils.unpack_tuple(builder, arguments[1])]
        function = builder.inttoptr(arguments[0], ir.FunctionType(ir.VoidType(), [pointer] * 7).as_pointer())
        builder.call(function, [*given, *[pointer(None)] * 3])

    return types.none(code, addresses), emit


@compiled
def _subtract(
    tabulate: int,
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
        _call(
            tabulate,
            (matrix.ctypes.data, coefficients[cell].ctypes.data, constants.ctypes.data, places.ctypes.data),
        )
        for pair in range(len(pairs)):
            out[cell, pair] -= matrix[pairs[pair, 0], pairs[pair, 1]]
