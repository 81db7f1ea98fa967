"""Arithmetic on (dofs, lanes) arrays that NumPy does slowly, since their last axis is short."""

from typing import Any

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.linalg.compiling import kernel
from pdebench.linalg.lanes import at, fma, load, splat, store


@kernel
def largest_by_component(vector: Floats, component_of: Integers, largest: Floats) -> None:
    """Set `largest` (components, lanes) to each component's largest size. NaN counts as infinite."""
    for component in range(largest.shape[0]):
        for lane in range(largest.shape[1]):
            largest[component, lane] = 0.0
    for dof in range(len(vector)):
        component = at(component_of, dof)
        for lane in range(vector.shape[1]):
            size = abs(vector[dof, lane])
            if not size <= largest[component, lane]:
                largest[component, lane] = size if size == size else np.inf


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
    if u.shape[1] == 1:
        return matrix[rows] @ u
    out = np.empty((len(rows), u.shape[1]))
    _gather(matrix.indptr, matrix.indices, matrix.data, rows, u, out)
    return out


def add_weighted_rows(matrix: Any, rows: Integers, weights: Floats, out: Floats) -> None:
    """out += matrix[rows].T @ weights"""
    if out.shape[1] == 1:
        out += matrix[rows].T @ weights
    else:
        _scatter(matrix.indptr, matrix.indices, matrix.data, rows, weights, out)
