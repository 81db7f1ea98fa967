"""Choose the back end: lanes wherever they are safe, fit in the memory and are faster."""

import math
from collections.abc import Iterator

from pdebench.core.errors import InputError
from pdebench.core.wording import byte_sizes, option
from pdebench.linalg.lane_system import LaneAnalysis
from pdebench.linalg.lanes import LANES
from pdebench.linalg.pattern import Pattern
from pdebench.linalg.symbolic.constraints import Constraints
from pdebench.linalg.symbolic.ordering import Orders
from pdebench.parallel.resources import memory_per_rank
from pdebench.pde.assembly.dof_maps import coupling
from pdebench.pde.assembly.lane_faults import fault_on_lanes
from pdebench.pde.assembly.subdomains import by_subdomain
from pdebench.pde.backends.backend import Backend
from pdebench.pde.backends.lane_backend import LaneBackend, typical_matrix
from pdebench.pde.backends.traits import matrix_traits, weak_unknowns
from pdebench.pde.statement.problem import Statement

#: Beyond these many dofs, in 2D and 3D, even ordering them for the batched solver is wasted.
_BATCHED_DOFS = {2: 5_000_000, 3: 200_000}
#: Multigrid takes as long for each entry of the matrix as the lanes do for this many multiplications.
_ITERATIVE_COST = 6000 * LANES
#: The shares of their pivots that constraints wait for. The first suits a continuous pressure.
_PATIENCE = 0.4, 1.0
_TOO_LARGE = "the mesh is too large for the batched solver"


def choose_backend(statement: Statement, solver: str, threads: int, vector_bytes: float) -> Backend:
    """Collective. `vector_bytes` is what one thread needs on lanes, besides its matrix."""
    outcome = None if solver == "petsc" else _on_lanes(statement, solver == "batched", threads, vector_bytes)
    if isinstance(outcome, Backend):
        return outcome
    if solver == "batched":
        raise InputError(f"{option('solver', 'batched')} cannot be used, because {outcome}; leave it out")

    from pdebench.pde.backends.dolfinx_backend import DolfinxBackend

    return DolfinxBackend(statement, outcome)


def _on_lanes(statement: Statement, insisting: bool, threads: int, vector_bytes: float) -> Backend | str:
    """The back end, or why not."""
    unknowns = statement.unknowns
    if statement.comm.size > 1:
        return f"{statement.comm.size} ranks share each sample"
    for form in statement.forms:
        if fault := fault_on_lanes(form):
            return f"a form {fault}"
    # Half the memory is left for the mesh, the fields and everything else on the host.
    room = memory_per_rank() * (0.8 if insisting else 0.5)
    if unknowns.size > _BATCHED_DOFS[statement.domain.dimension] and not insisting:
        return _TOO_LARGE
    if vector_bytes > room:
        return _no_room(vector_bytes, room)
    pairs = (each[:, :, 0] for _, each in by_subdomain(statement.jacobian) if each.shape[1] == 2)
    pattern = Pattern(coupling(unknowns.space, pairs))
    if (matrix_bytes := 8 * LANES * len(pattern.rows)) > room:
        return _no_room(matrix_bytes, room)
    for analysis in _analyses(statement, pattern):
        each = analysis.workspace_bytes + vector_bytes
        fitting = min(threads, int((room - analysis.shared_bytes) / each))
        solves = statement.timeline.steps if statement.has_constant_matrix else 1
        is_slower = analysis.multiplications > _ITERATIVE_COST * len(pattern.rows) * fitting * solves
        if fitting < 1 and (needed := analysis.shared_bytes + each) < math.inf:
            return _no_room(needed, room)
        if fitting < 1 or (is_slower and len(unknowns.shapes) == 1 and not insisting):
            return _TOO_LARGE
        backend = LaneBackend(statement, analysis, fitting)
        if not (len(analysis.constraint_dofs) and backend.needs_pivoting(statement)):
            return backend
    return "the matrix needs pivoting: its diagonal is zero in places, or nearly, in any order that was tried"


def _analyses(statement: Statement, pattern: Pattern) -> Iterator[LaneAnalysis]:
    """The orders of elimination that may need no pivoting, with the cheapest first."""
    unknowns, free = statement.unknowns, ~statement.dirichlet.values.given
    matrix, dimension = typical_matrix(statement, pattern), statement.domain.dimension
    orders: Orders = "levels" if statement.domain.is_square else "every"
    is_weak = weak_unknowns(inner := matrix[free][:, free], unknowns.part_of[free])
    if is_weak is not None and not is_weak.any():
        is_definite = matrix_traits(matrix, statement).may_be_definite
        del matrix, inner
        yield LaneAnalysis(pattern, free, is_definite, dimension, orders)
    elif is_weak is not None and (constraints := Constraints.of(inner, is_weak)):
        for patience in _PATIENCE:
            yield LaneAnalysis(
                pattern, free, False, dimension, orders, constraints._replace(patience=patience)
            )


def _no_room(needed: float, room: float) -> str:
    wanted, own = byte_sizes(needed, room)
    return f"{_TOO_LARGE}, which needs at least {wanted} of memory and may take {own}"
