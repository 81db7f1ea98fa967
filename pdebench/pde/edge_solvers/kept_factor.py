"""Kernels for several outputs, whose solves all use one factor. They solve for states in pairs."""

from typing import Any, NamedTuple

from numba import boolean, int64, njit

from pdebench.core.arrays import Floats, Integers
from pdebench.linalg.cholesky.fused_pass import fused_pass
from pdebench.linalg.cholesky.substitution import BORDER, GIVEN, back_substitute, forward_substitute
from pdebench.linalg.compiling import inlined, kernel
from pdebench.linalg.lanes import LANES, at, fma, keep_rolled, load, magnitude, splat, store
from pdebench.linalg.symbolic.plan import Plan
from pdebench.pde.edge_solvers.coefficient import project_gradients, set_coefficient
from pdebench.pde.edge_solvers.edge_system import EdgeSystem
from pdebench.pde.edge_solvers.sensitivity import set_sensitivities
from pdebench.pde.edge_solvers.sides import Sides, SparseRows, add_boundary, add_side, clear_boundary, measure
from pdebench.pde.edge_solvers.weighted_sum import WeightedSum, clear_functional
from pdebench.pde.placed_fields.expansion import Expansion
from pdebench.pde.placed_fields.mode_sums import SumArrays

#: The rows of an output's results. Its relative error is about |ERROR| / SCALE.
VALUE, ERROR, SCALE, EXTREME_LOG = range(4)


class Solves(NamedTuple):
    """What is solved with each factor: u less each of the offsets, and each output's adjoint."""

    system: EdgeSystem  # with no output
    plan: Plan
    loads: Sides  # one for each offset
    total: WeightedSum  # which has the outputs
    offset_of: Integers  # (q,)
    joint_offset: int  # the number of the offset for a sum of outputs
    paths: SparseRows  # for each pair of outputs, the groups that their forward substitution reaches
    state_rows: Integers  # (nodes,) 2 × the node


class SolveArrays(NamedTuple):
    coefficient: SumArrays
    factor: Floats
    solutions: Floats  # (pairs, rows, LANES) u less each offset
    adjoints: Floats  # the same, for as many outputs as are solved at once; or the corrections of u
    sensitivities: SumArrays  # a part for each of those outputs
    results: Floats  # (q, 4, LANES) for the part in hand


@njit(inline="always")  # a kernel's own calls cannot return views
def state_in(pairs: Floats, number: int) -> Floats:
    return pairs[number >> 1][number & 1 :]


@inlined
def clear_states(pairs: Floats, count: int) -> None:
    for row in range((count + 1) // 2 * pairs.shape[1]):
        store(pairs, row, splat(0.0))


@kernel
def _set_sides(solves: Solves, sides: Sides, first: int, count: int, a: Floats, pairs: Floats) -> None:
    clear_states(pairs, count)
    for number in range(count):
        state = state_in(pairs, number)
        add_side(sides, first + number, splat(1.0), a, state, solves.state_rows)
        clear_boundary(sides, state)
        add_boundary(sides, first + number, splat(1.0), state)


@kernel
def substitute(solves: Solves, factor: Floats, pairs: Floats, count: int, first_output: int) -> None:
    """Solve for `count` states. They are outputs' adjoints, unless `first_output` is negative."""
    plan, paths, used = solves.plan, solves.paths, (count + 1) // 2
    for pair in range(used):
        path, vectors = first_output // 2 + pair, pairs[pair]
        start, stop = (
            (0, len(plan.groups)) if first_output < 0 else (paths.start[path], paths.start[path + 1])
        )
        for step in range(start, stop):
            forward_substitute(factor, plan, vectors, step if first_output < 0 else at(paths.column, step))
        for row in range(2 * len(solves.state_rows), len(vectors)):
            store(vectors, row, splat(0.0))
    for place in range(len(plan.stored)):
        for pair in range(used):  # while the group's entries are in the cache
            back_substitute(factor, plan, pairs[pair], int64(at(plan.stored, place)), GIVEN)


@kernel
def solve_part(
    solves: Solves, expansion: Expansion, arrays: SolveArrays, x: Floats, part: int, results: Floats
) -> None:
    """Factor for one part of x's rows, after the parts before it. Solve for u, and set `results` (q, 4)."""
    slot, offsets = part % len(arrays.coefficient.a), len(solves.loads.loads.start) - 1
    if slot == 0:
        set_coefficient(expansion, arrays.coefficient, x[LANES * part :])
    a = arrays.coefficient.a[slot]
    clear_functional(solves.total, a)
    fused_pass(solves.plan, a, arrays.factor, arrays.solutions[0], boolean(False), boolean(True))
    _set_sides(solves, solves.loads, int64(0), offsets, a, arrays.solutions)
    if offsets == 1:  # the factorisation has done this load's forward substitution
        for place in range(len(solves.plan.stored)):
            back_substitute(
                arrays.factor, solves.plan, arrays.solutions[0], int64(at(solves.plan.stored, place)), BORDER
            )
    else:
        substitute(solves, arrays.factor, arrays.solutions, offsets, int64(-1))
    for output in range(len(results)):
        u = state_in(arrays.solutions, solves.offset_of[output])
        average, flux, size = measure(solves.total.outputs, output, a, u)
        flux = flux + splat(solves.total.constants[output])
        store(results[output], VALUE, average + flux)
        store(results[output], ERROR, flux)
        store(results[output], SCALE, size)
        store(results[output], EXTREME_LOG, load(arrays.coefficient.extreme_log, slot))


@inlined
def _weigh_residual(
    system: EdgeSystem, u: Floats, p: Floats, a: Floats, out: Floats, flux: Any, size: Any, results: Floats
) -> None:
    """Write the sensitivities to `out`. ERROR becomes u's residual weighted by p, given p's `flux`."""
    set_sensitivities(system, u, p, a, out, results[ERROR:])
    store(results, ERROR, load(results, ERROR) - flux)
    store(results, SCALE, load(results, SCALE) + size)


@kernel
def solve_adjoints(
    solves: Solves,
    expansion: Expansion,
    arrays: SolveArrays,
    part: int,
    first: int,
    results: Floats,
    gradients: Floats,
) -> None:
    """After solve_part, for the outputs from `first` on that fit in `arrays`.

    Their errors become u's residual weighted by each adjoint. `gradients` is (q × LANES, terms).
    """
    a, sensitivities = arrays.coefficient.a[part % len(arrays.coefficient.a)], arrays.sensitivities
    count = min(len(sensitivities.a), len(results) - first)
    _set_sides(solves, solves.total.outputs, first, count, a, arrays.adjoints)
    substitute(solves, arrays.factor, arrays.adjoints, count, first)
    for number in range(count):
        own, u = results[first + number], state_in(arrays.solutions, solves.offset_of[first + number])
        flux, size = load(own, ERROR), load(own, SCALE)
        p = state_in(arrays.adjoints, number)
        _weigh_residual(solves.system, u, p, a, sensitivities.a[number], flux, size, own)
    project_gradients(expansion, sensitivities, gradients[LANES * first : LANES * (first + count)])


@kernel
def solve_misfits(
    solves: Solves,
    expansion: Expansion,
    arrays: SolveArrays,
    x: Floats,
    target: Floats,
    f: Floats,
    checks: Floats,
    gradients: Floats,
) -> None:
    """For each part: u, then one adjoint for the weights precision × (f - data).

    `target` is (2, q), the data and their precisions. `checks` (parts, 4) gets its rows from ERROR on.
    """
    outputs, results = solves.total.outputs, arrays.results
    u, p = state_in(arrays.solutions, solves.joint_offset), state_in(arrays.adjoints, 0)
    for part in range(len(checks)):
        solve_part(solves, expansion, arrays, x, part, results)
        a, first = arrays.coefficient.a[part % len(arrays.coefficient.a)], LANES * part
        clear_states(arrays.adjoints, 1)
        flux = size = splat(0.0)
        for output in range(len(results)):
            for lane in range(min(LANES, len(x) - first)):
                f[first + lane, output] = results[output, VALUE, lane]
            r = splat(target[1, output]) * (load(results, 4 * output + VALUE) - splat(target[0, output]))
            store(results, 4 * output + VALUE, r)
            add_side(outputs, output, r, a, p, solves.state_rows)
            flux = fma(r, load(results, 4 * output + ERROR), flux)
            size = fma(magnitude(r), load(results, 4 * output + SCALE), size)
        clear_boundary(outputs, p)
        for output in range(len(results)):
            add_boundary(outputs, output, load(results, 4 * output + VALUE), p)
        substitute(solves, arrays.factor, arrays.adjoints, int64(1), int64(-1))
        _weigh_residual(solves.system, u, p, a, arrays.sensitivities.a[0], flux, size, checks[part])
        store(checks[part], EXTREME_LOG, load(results, EXTREME_LOG))
        project_gradients(expansion, arrays.sensitivities, gradients[first : first + LANES])


@inlined
def subtract_flows(system: EdgeSystem, a: Floats, u: Floats, residual: Floats) -> None:
    """Subtract K(a) u."""
    for point in range(len(system.edge_start) - 1):
        for edge in range(int64(at(system.edge_start, point)), int64(at(system.edge_start, point + 1))):
            keep_rolled()
            i, j = 2 * at(system.edge_nodes, 2 * edge), 2 * at(system.edge_nodes, 2 * edge + 1)
            flow = splat(at(system.edge_weight, edge)) * load(a, point) * (load(u, i) - load(u, j))
            store(residual, i, load(residual, i) - flow)
            store(residual, j, load(residual, j) + flow)


@kernel
def estimate_errors(solves: Solves, arrays: SolveArrays, part: int, results: Floats) -> None:
    """After solve_part: the same errors as solve_adjoints finds, from one solve with u's residual."""
    a, offsets = arrays.coefficient.a[part % len(arrays.coefficient.a)], len(solves.loads.loads.start) - 1
    clear_states(arrays.adjoints, offsets)
    for number in range(offsets):
        residual = state_in(arrays.adjoints, number)
        for node in range(len(solves.system.load)):
            store(residual, 2 * node, splat(at(solves.system.load, node)))
        subtract_flows(solves.system, a, state_in(arrays.solutions, number), residual)
        clear_boundary(solves.loads, residual)
    substitute(solves, arrays.factor, arrays.adjoints, offsets, int64(-1))
    for output in range(len(results)):
        correction = state_in(arrays.adjoints, solves.offset_of[output])
        average, flux, _ = measure(solves.total.outputs, output, a, correction)
        store(results[output], ERROR, average + flux)
