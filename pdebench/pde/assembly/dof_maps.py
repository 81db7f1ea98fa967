"""Which dofs belong to a cell, and where a matrix keeps their entries."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import scipy.sparse

from pdebench.core.arrays import Integers
from pdebench.pde.assembly.kernel_layout import LOOK_AHEAD, SpaceLayout

SlotFinder = Callable[[Integers, Integers], Integers]
_ENTRIES_AT_ONCE = 2**20


def dof_count(space: Any) -> int:
    dofs = space.dofmap.index_map
    return (dofs.size_local + dofs.num_ghosts) * space.dofmap.index_map_bs


def cell_dofs(space: Any, cells: Integers | slice) -> Integers:
    """A row for each cell, or for each row of `cells`, with the components of a block spelt out."""
    blocks, size = space.dofmap.list[cells], space.dofmap.bs
    return (blocks[..., None] * size + np.arange(size, dtype=np.int32)).reshape(len(blocks), -1)


def coupling(space: Any, pairs: Iterable[Integers] = ()) -> scipy.sparse.csr_array:
    """(dofs, dofs), with sorted indices: 1 where two dofs share a cell, or one of (k, 2) pairs of cells."""
    shared = _sharing(space, slice(None))
    for cells in pairs:
        shared += _sharing(space, cells)
    shared.sort_indices()
    return shared.astype(np.float64)


def _sharing(space: Any, cells: Integers | slice) -> scipy.sparse.csr_array:
    dofs = cell_dofs(space, cells)
    starts = np.arange(0, dofs.size + 1, dofs.shape[1], dtype=np.int32 if dofs.size < 2**31 else np.int64)
    shape = (len(dofs), dof_count(space))
    incidence = scipy.sparse.csr_array((np.ones(dofs.size, bool), dofs.ravel(), starts), shape)
    return incidence.T.tocsr() @ incidence


def slot_table(test: Any, trial: Any, cells: Integers, slot_of: SlotFinder) -> Integers:
    """For (entities, sides) cells: each element matrix's slots, then the rows that kernels look ahead to."""
    height, width = (cells.shape[1] * SpaceLayout.of(space).size for space in (test, trial))
    slots = np.zeros((len(cells) + LOOK_AHEAD, height * width), np.int32)
    step = max(1, _ENTRIES_AT_ONCE // (height * width))
    for start in range(0, len(cells), step):
        some = cells[start : start + step]
        rows, columns = np.repeat(cell_dofs(test, some), width), np.tile(cell_dofs(trial, some), height)
        found = np.asarray(slot_of(rows, columns.ravel()))
        if found.min() < 0 or found.max() >= 2**31:
            raise ValueError(f"slots must lie between 0 and 2³¹, not from {found.min()} to {found.max()}")
        slots[start : start + len(some)] = found.reshape(len(some), -1)
    return slots
