"""The derivatives of all outputs by a few terms at a time, from one solve for each term."""

from numba import int64

from pdebench.core.arrays import Floats
from pdebench.linalg.compiling import kernel
from pdebench.linalg.lanes import load, store
from pdebench.pde.edge_solvers.kept_factor import (
    SolveArrays,
    Solves,
    clear_states,
    state_in,
    substitute,
    subtract_flows,
)
from pdebench.pde.edge_solvers.sides import clear_boundary, measure
from pdebench.pde.placed_fields.expansion import Expansion
from pdebench.pde.placed_fields.mode_sums import start_sums, sum_across


@kernel
def solve_tangents(
    solves: Solves, modes: Expansion, arrays: SolveArrays, part: int, units: Floats, gradients: Floats
) -> None:
    """After solve_part: fill `gradients`, (directions, q, LANES).

    `modes` has no mean. `units` is (directions × LANES, terms), with each direction in all lanes.
    """
    a, changes = arrays.coefficient.a[part % len(arrays.coefficient.a)], arrays.sensitivities
    count, u = start_sums(modes, changes, units), state_in(arrays.solutions, solves.joint_offset)
    for segment in range(len(modes.segment_line)):
        sum_across(modes, changes, count, segment, 0, False)
    clear_states(arrays.adjoints, count)
    for number in range(count):
        change, tangent = changes.a[number], state_in(arrays.adjoints, number)
        for point in range(len(solves.system.edge_start) - 1):
            store(change, point, load(change, point) * load(a, point))
        subtract_flows(solves.system, change, u, tangent)
        clear_boundary(solves.loads, tangent)
    substitute(solves, arrays.factor, arrays.adjoints, count, int64(-1))
    outputs = solves.total.outputs
    for number in range(count):
        for output in range(gradients.shape[1]):
            average, flux, _ = measure(outputs, output, a, state_in(arrays.adjoints, number))
            own = state_in(arrays.solutions, solves.offset_of[output])
            store(
                gradients[number],
                output,
                average + flux + measure(outputs, output, changes.a[number], own)[1],
            )
