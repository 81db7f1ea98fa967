"""Choose a solver that fits in memory and is fastest for the system."""

from pdebench.linalg.lanes import LANES
from pdebench.linalg.partition import Partition
from pdebench.linalg.symbolic.ordering import Orders
from pdebench.linalg.symbolic.plan import plan_bytes
from pdebench.parallel.resources import memory_per_rank, require_memory
from pdebench.pde.edge_solvers.batched_solver import ADJOINTS_AT_ONCE, BatchedSolver
from pdebench.pde.edge_solvers.edge_plan import edge_supernodes
from pdebench.pde.edge_solvers.edge_system import EdgeProblem
from pdebench.pde.edge_solvers.interface import DiffusionSolver

#: PETSc takes as long for each entry of the matrix as the batched solver does for this many multiplications.
_ITERATIVE_COST = 1400 * LANES
#: Beyond these many nodes, in 2D and 3D, even ordering the unknowns for the batched solver is wasted.
_BATCHED_NODES = {2: 5_000_000, 3: 200_000}


def choose_solver(
    name: str, problem: EdgeProblem, partition: Partition, dimension: int, threads: int
) -> DiffusionSolver:
    system = problem.system
    nodes, alone = len(system.load), partition.comm.size == 1
    if name == "batched" or (name == "auto" and alone and nodes <= _BATCHED_NODES[dimension]):
        orders: Orders = (
            "every" if problem.points_are_pieces else "levels" if problem.is_square else "likeliest"
        )
        supernodes = edge_supernodes(system, dimension, orders, threads)
        shared, each = plan_bytes(supernodes)
        each += 8 * LANES * (2 if problem.count == 1 else 3 + ADJOINTS_AT_ONCE) * (system.points + nodes)
        # Half the memory is left for the mesh, the field and everything else on the host.
        fitting = min(threads, int((memory_per_rank() / 2 - shared) / each))
        faster = supernodes.multiplications < _ITERATIVE_COST * (nodes + len(supernodes.graph)) * fitting
        if name == "batched" or faster:
            require_memory(1.2 * (shared + each), "the batched solver on this mesh", "use the petsc solver")
            if problem.count == 1:
                return BatchedSolver(problem, supernodes, max(fitting, 1))
            from pdebench.pde.edge_solvers.several_outputs import SeveralOutputsSolver

            return SeveralOutputsSolver(problem, supernodes, max(fitting, 1))

    from pdebench.pde.edge_solvers.petsc_solver import PetscSolver

    return PetscSolver(problem, partition, dimension)
