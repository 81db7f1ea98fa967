"""Σ r_j f_j as the fused pass's one output, with other weights in each lane.

Its functional is assembled from rows of its own, which follow the coefficient's.
"""

from typing import NamedTuple

from pdebench.core.arrays import Floats, Integers
from pdebench.linalg.compiling import kernel
from pdebench.linalg.lanes import at, fnma, load, splat, store
from pdebench.pde.edge_solvers.sides import Sides, add_boundary, add_side, clear_boundary, measure


class WeightedSum(NamedTuple):
    outputs: Sides
    constants: Floats  # (q,) what the load adds to each flux
    row_of: Integers  # (nodes,) the row of each free node that an output touches. The others share the last.
    first_row: int


@kernel
def clear_functional(total: WeightedSum, a: Floats) -> None:
    for row in range(total.first_row, len(a)):
        store(a, row, splat(0.0))


@kernel
def set_functional(total: WeightedSum, r: Floats, a: Floats) -> None:
    """`r` is (q, LANES)."""
    clear_functional(total, a)
    for output in range(len(r)):
        add_side(total.outputs, output, load(r, output), a, a, total.row_of)


@kernel
def complete_adjoint(total: WeightedSum, r: Floats, a: Floats, states: Floats, result: Floats) -> None:
    """Give p its boundary values. `result` gets what u and p should sum to: minus the fluxes' part."""
    clear_boundary(total.outputs, states[1:])
    minus_flux = splat(0.0)
    for output in range(len(r)):
        add_boundary(total.outputs, output, load(r, output), states[1:])
        flux = measure(total.outputs, output, a, states)[1] + splat(at(total.constants, output))
        minus_flux = fnma(load(r, output), flux, minus_flux)
    store(result, 0, minus_flux)
