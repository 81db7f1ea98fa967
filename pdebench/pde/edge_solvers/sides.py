"""Sparse right-hand sides of an EdgeSystem, which depend on a if u or p is not zero on the fixed nodes.

Side k takes a state v to load_k·v - boundary_k·K(a) v. Its derivative by v is the right-hand side whose
solution has those boundary values. For an adjoint, its value at u is the output, but for a constant.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64
from scipy import sparse

from pdebench.core.arrays import Floats, Integers
from pdebench.linalg.compiling import inlined
from pdebench.linalg.lanes import at, fma, fnma, load, magnitude, splat, store
from pdebench.pde.edge_solvers.edge_system import EdgeSystem


class SparseRows(NamedTuple):
    start: Integers  # (rows + 1,)
    column: Integers
    entry: Floats


class Sides(NamedTuple):
    loads: SparseRows  # by node
    boundaries: SparseRows  # by node
    steps: SparseRows  # by edge: its weight times the step of the boundary values along it
    edges: Integers  # (edges, 3) those that have a fixed node: their two nodes, and their point
    fixed: Integers  # the fixed nodes


def sides_of(system: EdgeSystem, loads: sparse.csr_array, boundaries: sparse.csr_array) -> Sides:
    """From two (sides, nodes) arrays."""
    edges = np.flatnonzero(system.fixed[system.edge_nodes].any(axis=1))
    ends, weights = system.edge_nodes[edges], np.outer(system.edge_weight[edges], [1, -1])
    difference = sparse.csr_array(
        (weights.ravel(), ends.ravel(), 2 * np.arange(len(edges) + 1)), (len(edges), len(system.load))
    )
    points = np.searchsorted(system.edge_start, edges, "right") - 1
    return Sides(
        _rows(loads),
        _rows(boundaries),
        _rows(boundaries @ difference.T),
        np.column_stack([ends, points]).astype(np.int32),
        np.flatnonzero(system.fixed),
    )


def _rows(matrix: Any) -> SparseRows:
    matrix = sparse.csr_array(matrix)
    return SparseRows(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data)


def touched_nodes(sides: Sides, system: EdgeSystem) -> tuple[Integers, Integers]:
    """The side and the free node of each entry that may not be zero. Some come twice."""
    loaded, stepping = (
        np.repeat(np.arange(len(rows.start) - 1), np.diff(rows.start)) for rows in (sides.loads, sides.steps)
    )
    side = np.append(loaded, stepping.repeat(2))
    node = np.append(sides.loads.column, sides.edges[sides.steps.column, :2])
    return side[~system.fixed[node]], node[~system.fixed[node]]


@inlined
def _entries(rows: SparseRows, row: int) -> Any:
    return range(at(rows.start, row), at(rows.start, row + 1))


@inlined
def _edge(sides: Sides, entry: int, a: Floats) -> tuple[int, int, Any]:
    edge = 3 * int64(at(sides.steps.column, entry))
    conductance = splat(at(sides.steps.entry, entry)) * load(a, at(sides.edges, edge + 2))
    return at(sides.edges, edge), at(sides.edges, edge + 1), conductance


@inlined
def add_side(sides: Sides, side: int, weight: Any, a: Floats, target: Floats, row_of: Integers) -> None:
    """Add `weight` times a right-hand side to the rows `row_of[node]`. Fixed nodes' rows get no sense."""
    for entry in _entries(sides.loads, side):
        row = at(row_of, at(sides.loads.column, entry))
        store(target, row, fma(weight, splat(at(sides.loads.entry, entry)), load(target, row)))
    for entry in _entries(sides.steps, side):
        i, j, conductance = _edge(sides, entry, a)
        store(target, at(row_of, i), fnma(weight, conductance, load(target, at(row_of, i))))
        store(target, at(row_of, j), fma(weight, conductance, load(target, at(row_of, j))))


@inlined
def clear_boundary(sides: Sides, state: Floats) -> None:
    """Here and below, a state has node i in row 2i, as it is one of a pair."""
    for k in range(len(sides.fixed)):
        store(state, 2 * at(sides.fixed, k), splat(0.0))


@inlined
def add_boundary(sides: Sides, side: int, weight: Any, state: Floats) -> None:
    for entry in _entries(sides.boundaries, side):
        row = 2 * at(sides.boundaries.column, entry)
        store(state, row, fma(weight, splat(at(sides.boundaries.entry, entry)), load(state, row)))


@inlined
def measure(sides: Sides, side: int, a: Floats, state: Floats) -> tuple[Any, Any, Any]:
    """load·state, -boundary·K state, and the size of their terms."""
    average = flux = size = splat(0.0)
    for entry in _entries(sides.loads, side):
        term = splat(at(sides.loads.entry, entry)) * load(state, 2 * at(sides.loads.column, entry))
        average, size = average + term, size + magnitude(term)
    for entry in _entries(sides.steps, side):
        i, j, conductance = _edge(sides, entry, a)
        term = conductance * (load(state, 2 * j) - load(state, 2 * i))
        flux, size = flux + term, size + magnitude(term)
    return average, flux, size
