"""Arithmetic on (dofs, lanes) arrays that NumPy does slowly, since their last axis is short."""

from typing import Any

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.linalg.compiling import kernel
from pdebench.linalg.lanes import at, fma, larger, load, magnitude, splat, store
from pdebench.linalg.one_lane import for_kernels


@kernel
def _find_largest(vector: Floats, component_of: Integers, largest: Floats) -> None:
    for component in range(len(largest)):
        most = total = splat(0.0)
        for dof in range(len(vector)):
            if at(component_of, dof) == component:
                size = magnitude(load(vector, dof))
                most, total = larger(size, most), total + size
        store(largest, component, fma(total, splat(0.0), most))  # keeps a NaN, which `larger` drops


def largest_by_component(vector: Floats, component_of: Integers, components: int) -> Floats:
    """(components, lanes) each one's largest size. NaN counts as infinite."""
    largest = np.zeros((components, vector.shape[1]))
    _find_largest(for_kernels(vector), component_of, for_kernels(largest))
    return np.where(np.isnan(largest), np.inf, largest)


@kernel
def step_back(start: Floats, step: Floats, lengths: Floats, end: Floats) -> None:
    """end = start - lengths * step. A lane of length 0 ignores its step, which may be NaN."""
    for dof in range(len(start)):
        for lane in range(len(lengths)):
            end[dof, lane] = start[dof, lane] - (lengths[lane] * step[dof, lane] if lengths[lane] else 0.0)


@kernel
def copy_lanes(source: Floats, chosen: np.ndarray, target: Floats) -> None:
    for dof in range(len(source)):
        for lane in range(len(chosen)):
            target[dof, lane] = source[dof, lane] if chosen[lane] else target[dof, lane]


@kernel
def _set_rows(vector: Floats, rows: Integers, levels: Floats) -> None:
    for dof in range(len(vector)):
        store(vector, dof, splat(0.0))
    for k in range(len(rows)):
        store(vector, at(rows, k), splat(at(levels, k)))


def set_rows(vector: Floats, rows: Integers, levels: Floats) -> None:
    """Give every lane these `levels` in these `rows`, and 0 elsewhere."""
    _set_rows(for_kernels(vector), rows, levels)


@kernel
def _gather(
    starts: Integers, dofs: Integers, entries: Floats, rows: Integers, u: Floats, out: Floats
) -> None:
    for k in range(len(rows)):
        total = splat(0.0)
        for entry in range(at(starts, at(rows, k)), at(starts, at(rows, k) + 1)):
            total = fma(splat(at(entries, entry)), load(u, at(dofs, entry)), total)
        store(out, k, total)


@kernel
def _scatter(
    starts: Integers, dofs: Integers, entries: Floats, rows: Integers, r: Floats, out: Floats
) -> None:
    for k in range(len(rows)):
        weight = load(r, k)
        for entry in range(at(starts, at(rows, k)), at(starts, at(rows, k) + 1)):
            dof = at(dofs, entry)
            store(out, dof, fma(splat(at(entries, entry)), weight, load(out, dof)))


def rows_times(matrix: Any, rows: Integers, u: Floats) -> Floats:
    """matrix[rows] @ u, for a CSR matrix."""
    out = np.empty((len(rows), u.shape[1]))
    _gather(matrix.indptr, matrix.indices, matrix.data, rows, for_kernels(u), for_kernels(out))
    return out


def add_weighted_rows(matrix: Any, rows: Integers, weights: Floats, out: Floats) -> None:
    """out += matrix[rows].T @ weights"""
    _scatter(matrix.indptr, matrix.indices, matrix.data, rows, for_kernels(weights), for_kernels(out))
