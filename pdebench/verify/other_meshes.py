"""The meshes that a PDE's own is compared with, and the order at which they converge."""

from contextlib import suppress

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError
from pdebench.estimators.levels.convergence import mesh_errors
from pdebench.pde.equation import PDE

#: A mesh with fewer nodes to the finest mode's wavelength is too coarse to extrapolate from.
_NODES_PER_WAVE = 8
#: One with fewer nodes along a side is too coarse even to show the order.
_LEAST_NODES = 5
#: A measured order that is this near the element's own is taken for it.
_SAME_ORDER = 0.1


def second_mesh(pde: PDE, divisions: int, degree: int) -> tuple[PDE, int]:
    """With half the divisions if that still resolves the fields, or else with twice as many."""
    half, fields = divisions // 2, pde._statement.inputs.fields.values()
    shortest = min([0.5, *(placed.shortest_wave for placed in fields)])
    resolves = half * max(degree, 1) * shortest >= _NODES_PER_WAVE
    return (resolves and _coarser(pde, half)) or (pde.with_mesh(2 * divisions), 2 * divisions)


def third_mesh(pde: PDE, coarse: int, fine: int, degree: int) -> tuple[PDE, int] | None:
    """Coarser than both of these divisions if it can be, or else finer. None if that is too large."""
    shows_order = coarse // 2 * max(degree, 1) + 1 >= _LEAST_NODES
    with suppress(InputError):
        return (shows_order and _coarser(pde, coarse // 2)) or (pde.with_mesh(2 * fine), 2 * fine)
    return None


def _coarser(pde: PDE, divisions: int) -> tuple[PDE, int] | None:
    if all(placed.fits(divisions) for placed in pde._statement.inputs.fields.values()):
        with suppress(InputError):  # as when u is fixed at a node that the coarser mesh lacks
            return pde.with_mesh(divisions), divisions
    return None


def measured_order(f: dict[int, Floats], fastest: int) -> float:
    """From the outputs (n, q) at the same points on three meshes, by their divisions.

    A corner or a jump in a coefficient can hold the order far below the element's own, which is `fastest`.
    That slows every output, while the value at one point converges unevenly, so the median is taken.
    """
    divisions = sorted(f)
    sizes = np.maximum(np.abs(f[divisions[-1]]).max(axis=0), np.finfo(float).tiny)
    rates = mesh_errors([f[n] / sizes for n in divisions], [1 / n for n in divisions], fastest).rates
    rate = float(np.median(rates))
    return fastest if rate > fastest - _SAME_ORDER else round(rate, 2)
