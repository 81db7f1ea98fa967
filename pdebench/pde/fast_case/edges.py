"""The stiffness form as weighted edges between the nodes of each cell.

Edges hold only the entries above the diagonal, for a coefficient of 1. That is the whole matrix only if the
form is symmetric, linear in a, and zero on constants.
"""

from typing import Any, NamedTuple

import numpy as np
import ufl

from pdebench.core.arrays import Floats, Integers
from pdebench.linalg.compiling import kernel
from pdebench.pde.fast_case.cell_matrices import CellMatrices
from pdebench.pde.fast_case.recognition import DiffusionForms, NotFastCase, rule_places

#: As shares of the summed sizes of a point's weights
_ZERO, _ASYMMETRY = 1e-14, 1e-12
#: A pivot of a point's tensor counts as zero below this share of its entry on the diagonal.
_SINGULAR = 1e-13


class Edges(NamedTuple):
    """The first three are an EdgeSystem's, for the field's points in their own order."""

    start: Integers
    nodes: Integers
    weights: Floats
    #: -1 if the residual was written the other way round, so that the weights are those of minus it
    sign: float
    #: (cells,) the mean size of the tensor that multiplies a, in reference coordinates, times the volume
    conductances: Floats


def find_edges(forms: DiffusionForms, space: Any, order: Integers) -> Edges:
    """Collective. `order` sorts the field's points, which are numbered cell by cell."""
    cell_dofs = space.dofmap.list
    i, j = np.triu_indices(cell_dofs.shape[1], 1)
    weights = _pair_weights(forms, space, pairs := np.column_stack([i, j]))
    nodes = space.element.basix_element.points
    sign, conductances = _definite(weights, nodes[i] - nodes[j], space.mesh.comm)
    # What is never written takes no memory.
    start, ends, kept = (
        np.zeros(len(order) + 1, int),
        np.empty((weights.size, 2), np.int32),
        np.empty(weights.size),
    )
    _list_edges(weights, sign, cell_dofs, pairs, order, (start, ends, kept))
    return Edges(start, ends[: start[-1]], kept[: start[-1]], sign, conductances)


@kernel
def _list_edges(
    weights: Floats, sign: float, cell_dofs: Integers, pairs: Integers, order: Integers, out: Any
) -> None:
    start, ends, kept = out
    for place in range(len(order)):
        cell, point = divmod(order[place], len(weights))
        count, size = start[place], 0.0
        for pair in range(len(pairs)):
            size += abs(weights[point, cell, pair])
        for pair in range(len(pairs)):
            if abs(weights[point, cell, pair]) > _ZERO * size:  # right angles give zeros, but for rounding
                ends[count, 0], ends[count, 1] = (
                    cell_dofs[cell, pairs[pair, 0]],
                    cell_dofs[cell, pairs[pair, 1]],
                )
                kept[count], count = sign * weights[point, cell, pair], count + 1
        start[place + 1] = count


def merged(
    piece: Integers, ends: Integers, weights: Floats, pieces: int
) -> tuple[Integers, Integers, Floats]:
    """The edges of an EdgeSystem whose points are pieces, with one edge for each pair of a piece's nodes."""
    keys = np.column_stack([piece, np.sort(ends, axis=1)])[weights != 0]
    order = np.lexsort(keys.T[::-1])
    firsts = np.flatnonzero(np.diff(keys[order], axis=0, prepend=-1).any(axis=1))
    keys, sums = keys[order[firsts]], np.add.reduceat(weights[weights != 0][order], firsts)
    return np.searchsorted(keys[:, 0], np.arange(pieces + 1)), keys[:, 1:].astype(np.int32), sums


def _pair_weights(forms: DiffusionForms, space: Any, pairs: Integers) -> Floats:
    """(points, cells, pairs) each point's share of -K_ij, for each pair of a cell's nodes."""
    (v, u), a, places = forms.stiffness.arguments(), forms.a, rule_places(forms.field)
    a_dofs = a.function_space.dofmap.list
    weights, skew = np.zeros((len(places), len(a_dofs), len(pairs))), None
    for integral in forms.stiffness.integrals():
        form = integral.integrand() * ufl.Measure("dx", space.mesh, metadata=integral.metadata())
        cells = dict(integral.subdomain_data() or ()).get(integral.subdomain_id())
        cells = np.arange(len(a_dofs), dtype=np.int32) if cells is None else cells
        matrices = CellMatrices(form)
        in_doubt = ufl.replace(form, {u: v, v: u}).signature() != form.signature()
        if in_doubt and skew is None:  # then only the numbers can tell
            skew = np.zeros_like(weights)
        for point, place in enumerate(places):
            a.x.array[:] = 0.0
            a.x.array[a_dofs[:, place]] = 1.0
            matrices.subtract(cells, pairs, weights[point])
            if in_doubt and skew is not None:
                matrices.subtract(cells, pairs, skew[point])
                a.x.array[:] *= -1.0
                matrices.subtract(cells, pairs[:, ::-1].copy(), skew[point])
    if skew is not None:
        is_skew = np.abs(skew) > _ASYMMETRY * np.abs(weights).sum(axis=2, keepdims=True)
        if space.mesh.comm.allreduce(bool(is_skew.any())):
            raise NotFastCase("its matrix is not symmetric")
    return weights


def _definite(weights: Floats, steps: Floats, comm: Any) -> tuple[float, Floats]:
    """The sign that makes the form positive definite on linear functions at every point, and its size."""
    d = steps.shape[1]
    products = (steps[:, :, None] * steps[:, None]).reshape(len(steps), -1)
    tensors = (products.T @ weights.reshape(-1, len(steps)).T).reshape(d, d, -1)
    traces = np.trace(tensors)
    with np.errstate(all="ignore"):
        tensors /= traces
        sound, size = np.isfinite(traces), np.ones(len(traces))
        diagonal = [tensors[k, k].copy() for k in range(d)]
        for k in range(d):
            sound &= tensors[k, k] > _SINGULAR * np.abs(diagonal[k])
            size *= tensors[k, k]
            tensors[k + 1 :, k + 1 :] -= tensors[k + 1 :, k, None] * (tensors[k, k + 1 :] / tensors[k, k])
    for sign in (1.0, -1.0):
        if not comm.allreduce(not (sound & (sign * traces > 0)).all()):
            return sign, (sign * traces * size ** (1 / d)).reshape(weights.shape[:2]).sum(axis=0)
    raise NotFastCase("its matrix is not definite")
