"""A UFL form, assembled for several samples at once."""

import ctypes
from collections.abc import Collection, Mapping
from typing import Any

import dolfinx
import numpy as np
import ufl

from pdebench.core.arrays import Floats, Integers
from pdebench.linalg.compiling import LANES
from pdebench.pde.assembly.dof_maps import SlotFinder, dof_count, slot_table
from pdebench.pde.assembly.form_kernel import FormKernel, form_kernel
from pdebench.pde.assembly.kernel_layout import PlanWord, coefficient_words, constant_word
from pdebench.pde.assembly.lane_faults import fault_on_lanes, is_nothing
from pdebench.pde.assembly.subdomains import by_subdomain

_ROW_BYTES = 8 * LANES
_DOUBLE = np.dtype(np.float64)


class LaneForm:
    """A functional, vector or matrix, with one sample in each lane.

    Args:
        form: Integrals over cells and facets of a DOLFINx mesh.
        varying: The functions that differ between samples. The mesh, other functions and constants are
            read now.
        slot_of: For a matrix, the row of `out` that takes each entry, from the entries' rows and columns.
    """

    def __init__(
        self, form: ufl.Form, varying: Collection[dolfinx.fem.Function], slot_of: SlotFinder | None = None
    ) -> None:
        if fault := fault_on_lanes(form):
            raise ValueError(f"the form {fault}, so it cannot be assembled on lanes")
        self._varying = set(varying)
        #: The sizes of the varying functions that kernels read, in the order of their addresses.
        self._sizes: dict[dolfinx.fem.Function, int] = {}
        self._fixed: dict[Any, Floats] = {}
        #: Plans hold bare addresses, so the arrays must be kept alive.
        self._arrays: list[np.ndarray] = []
        #: Each kernel's form and plan
        self._parts: list[tuple[ufl.Form, int]] = []
        #: By the number of lanes, the code of each part, which is compiled when it is first needed
        self._calls: dict[int, list[tuple[Any, int]]] = {}
        self._scratch_rows = 0
        self._spaces = [] if is_nothing(form) else [each.ufl_function_space() for each in form.arguments()]
        self._rows = dof_count(self._spaces[0]) if len(self._spaces) == 1 else 1
        #: A matrix may have slots that this form does not reach.
        self._may_be_longer = is_nothing(form) or len(self._spaces) == 2
        for part, entities in () if is_nothing(form) else by_subdomain(form):
            kernel = form_kernel(part, self._varying, LANES)
            if not kernel.is_zero:
                self._plan(kernel, part, entities, slot_of)
        self._addresses = ctypes.c_void_p * len(self._sizes)

    def add_to(self, out: Floats, values: Mapping[dolfinx.fem.Function, Floats]) -> None:
        """Add the form to `out`, given each varying function's (dofs, lanes) values, with 1 or LANES lanes.

        Threads may call this at once, each with its own `out`.
        """
        rows = max(self._rows, len(out)) if self._may_be_longer else self._rows
        lanes = 1 if out.shape[1:] == (1,) else LANES
        start = _address(out, (rows, lanes), "out")
        if not out.flags.writeable:
            raise ValueError("out is read-only")
        addresses = []
        for function, size in self._sizes.items():
            address = _address(values[function], (size, lanes), function)
            if start - 8 * lanes * size < address < start + 8 * lanes * rows:
                raise ValueError(f"out shares memory with {function}")
            addresses.append(address)
        packed, scratch_start = self._addresses(*addresses), 0
        if self._scratch_rows:
            scratch = np.empty((self._scratch_rows + 1, LANES))
            scratch_start = scratch.ctypes.data + -scratch.ctypes.data % _ROW_BYTES
        if lanes not in self._calls:
            self._calls[lanes] = [
                (form_kernel(part, self._varying, lanes).assemble, plan) for part, plan in self._parts
            ]
        for assemble, plan in self._calls[lanes]:
            assemble(start, packed, scratch_start, plan)

    def _plan(
        self, kernel: FormKernel, form: ufl.Form, entities: Integers, slot_of: SlotFinder | None
    ) -> None:
        if [argument.ufl_function_space() for argument in form.arguments()] != self._spaces:
            raise ValueError("the form's integrals do not all have the same test and trial functions")
        geometry = form.ufl_domain().ufl_cargo().geometry
        words: dict[int, Any] = {
            PlanWord.COUNT: len(entities),
            PlanWord.ENTITIES: self._kept(entities),
            PlanWord.NODES: self._kept(geometry.dofmaps[0]),
            PlanWord.STORED: self._kept(np.empty((len(entities), kernel.stored))),
        }
        if len(self._spaces) == 1:
            words[PlanWord.TARGETS] = self._kept(self._spaces[0].dofmap.list)
        elif self._spaces:
            if slot_of is None:
                raise ValueError("a matrix needs slot_of")
            slots = slot_table(self._spaces[0], self._spaces[1], entities[:, :, 0], slot_of)
            self._rows = max(self._rows, int(slots.max()) + 1)
            words[PlanWord.TARGETS] = self._kept(slots)
        fixed = [(PlanWord.COORDINATES.value, form.ufl_domain(), geometry.x)]
        fixed += [(constant_word(form, k), each, each.value) for k, each in enumerate(form.constants())]
        for number, function in enumerate(form.coefficients()):
            dofs, values = coefficient_words(number)
            words[dofs] = self._kept(function.function_space.dofmap.list)
            if function not in self._varying:
                fixed.append((values, function, function.x.array))
            elif values in kernel.words:
                self._sizes[function] = function.x.array.size
                words[values] = list(self._sizes).index(function)
        for word, owner, array in fixed:  # what only `store` reads needs no copy
            words[word] = self._copied(owner, array) if word in kernel.words else self._kept(array)
        plan = self._kept(np.array([words.get(word, 0) for word in range(max(words) + 1)], np.uint64))
        scratch = np.empty((kernel.scratch_rows, LANES))
        kernel.store(0, 0, scratch.ctypes.data, plan)
        self._scratch_rows = max(self._scratch_rows, kernel.scratch_rows)
        self._parts.append((form, plan))

    def _kept(self, array: np.ndarray) -> int:
        self._arrays.append(np.ascontiguousarray(array))
        return self._arrays[-1].ctypes.data

    def _copied(self, owner: Any, array: Floats) -> int:
        if owner not in self._fixed:
            self._fixed[owner] = np.array(array, order="C")
        return self._fixed[owner].ctypes.data


def _address(array: Floats, shape: tuple[int, int], name: Any) -> int:
    if array.shape != shape or array.dtype != _DOUBLE or not array.flags.c_contiguous:
        order = "" if array.flags.c_contiguous else "strided "
        raise ValueError(
            f"{name} must be contiguous doubles shaped {shape}, not {order}{array.dtype} {array.shape}"
        )
    return array.ctypes.data
