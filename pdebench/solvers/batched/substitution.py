"""The back substitution for u and p through a group's panels, which leaves them zero for the next matrix."""

from typing import Any

from pdebench.core.arrays import Floats
from pdebench.solvers.batched.plan import BELOW, NODES, NODES_AHEAD, OFFSET, PANEL_FIELDS, Plan
from pdebench.solvers.compiling import inlined
from pdebench.solvers.lanes import LANES, at, fnma, keep_rolled, load, prefetch, registers, splat, store


@inlined
def _take(factor: Floats, address: int) -> Any:
    entry = load(factor, address)
    store(factor, address, splat(0.0))
    return entry


@inlined
def substitute_strips(
    factor: Floats, plan: Plan, states: Floats, panels: tuple[int, int], width: int, left: int, count: int
) -> None:
    """Solve for `count` columns from `left` on, in each of the panels."""
    u, p = registers(), registers()
    for panel in range(panels[0], panels[1], PANEL_FIELDS):
        start = at(plan.panels, panel + OFFSET) + left * width + left
        nodes, rows = at(plan.panels, panel + NODES) + left, width - left + at(plan.panels, panel + BELOW)
        for k in range(count):
            store(u, k, _take(factor, start + rows * width + k))
            store(p, k, splat(0.0))
        for i in range(count, rows):
            keep_rolled()
            node = 2 * at(plan.nodes, nodes + i)
            prefetch(states, 2 * LANES * at(plan.nodes, nodes + i + NODES_AHEAD))
            u_i, p_i = load(states, node), load(states, node + 1)
            for k in range(count):
                entry = _take(factor, start + i * width + k)
                store(u, k, fnma(entry, u_i, load(u, k)))
                store(p, k, fnma(entry, p_i, load(p, k)))
        for step in range(count):
            i = count - 1 - step
            node, inverse = 2 * at(plan.nodes, nodes + i), load(factor, start + i * width + i)
            u_i, p_i = load(u, i) * inverse, load(p, i) * inverse
            store(states, node, u_i)
            store(states, node + 1, p_i)
            for k in range(i):
                entry = _take(factor, start + i * width + k)
                store(u, k, fnma(entry, u_i, load(u, k)))
                store(p, k, fnma(entry, p_i, load(p, k)))
