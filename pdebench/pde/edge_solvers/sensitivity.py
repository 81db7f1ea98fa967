"""From u and p to the derivative of f by log a at each point, for LANES samples at once."""

from numba import int64

from pdebench.core.arrays import Floats
from pdebench.linalg.compiling import kernel
from pdebench.linalg.lanes import at, fma, fnma, keep_rolled, load, magnitude, splat, store
from pdebench.pde.edge_solvers.edge_system import EdgeSystem


@kernel
def set_sensitivities(system: EdgeSystem, u: Floats, p: Floats, a: Floats, out: Floats, sums: Floats) -> None:
    """Write ∂f/∂(log a) to `out`, which may be `a`. u and p have node i in row 2i.

    The two rows of `sums` get f, summed anew from u and p, and the size of its terms.
    """
    total = scale = zero = splat(0.0)
    for node in range(len(system.load)):
        term = splat(at(system.functional, node)) * load(u, 2 * node)
        term = fma(splat(at(system.load, node)), load(p, 2 * node), term)
        total, scale = total + term, scale + magnitude(term)
    nodes, start = system.edge_nodes, system.edge_start
    for point in range(len(start) - 1):
        coefficient, sensitivity = load(a, point), zero
        for edge in range(int64(at(start, point)), int64(at(start, point + 1))):
            keep_rolled()
            i, j = 2 * at(nodes, 2 * edge), 2 * at(nodes, 2 * edge + 1)
            # u and p grow as a shrinks, so a comes between them, or their product could overflow.
            flow = splat(at(system.edge_weight, edge)) * coefficient * (load(u, i) - load(u, j))
            sensitivity = fnma(flow, load(p, i) - load(p, j), sensitivity)
        store(out, point, sensitivity)
        total, scale = total + sensitivity, scale + magnitude(sensitivity)
    store(sums, 0, total)
    store(sums, 1, scale)
