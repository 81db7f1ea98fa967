"""Eliminate, once for all samples, the nodes that lie inside a piece of a piecewise constant coefficient.

A piece's matrix is its a times a fixed one, and so is its Schur complement, which is again a sum over edges.
Inside, u is the harmonic extension of its values on the piece's border, plus a fixed response to the load
over a. One further node for each piece, whose value is 1/a, gives the outputs that response.
"""

from typing import Any

import numpy as np
from scipy import sparse

from pdebench.core.arrays import Floats, Integers
from pdebench.core.samples import spans
from pdebench.pde.edge_solvers.edge_system import EdgeProblem, EdgeSystem
from pdebench.pde.fast_case.edges import merged

#: A piece with a longer border would take too long to set up.
_LONGEST_BORDER = 128
#: A piece is left alone if its edges would multiply by more than this, as those of a thin one would.
_MOST_GROWTH = 3
#: How far the extension of a constant may stray, as it does if the weights within a piece differ hugely
_ACCURACY = 1e-12
_SOLVES_AT_ONCE = 16


class NothingToCondense(Exception):
    """It would gain little, or lose accuracy."""


class Condensed:
    """`problem` has the same outputs as the one given, whose points must be its pieces. On one rank.

    Its nodes are the kept ones, then each piece's further node, and last one that is fixed at zero.
    """

    def __init__(self, whole: EdgeProblem) -> None:
        self._system = system = whole.system
        self._inner, self._piece, self._border_piece, border = _inner_nodes(system)
        self._kept = np.setdiff1d(np.arange(len(system.load)), self._inner)
        #: The kept nodes on each piece's border, piece by piece, and where each piece's start
        self._border = np.searchsorted(self._kept, border)
        self._starts = np.searchsorted(self._border_piece, np.arange(system.points + 1))
        self._factor_inside()

        # A row for each pair of an output and a piece that it looks into
        inside = whole.functionals[:, self._inner].tocoo()
        keys = inside.row.astype(np.int64) * system.points + self._piece[inside.col]
        pairs, rows = np.unique(keys, return_inverse=True)
        probes = sparse.csr_array((inside.data, (rows, inside.col)), (len(pairs), len(self._inner)))
        weights, by_border = self._extend(probes)
        response = self._factor.solve(system.load[self._inner])
        reduced = self._reduced_system(weights, response)

        shape = (whole.count, len(reduced.load))
        functionals, shares = whole.functionals[:, self._kept], whole.shares[:, self._kept]
        functionals.resize(shape)
        shares.resize(shape)
        output, piece = np.divmod(pairs, system.points)
        row, place = np.nonzero(np.arange(by_border.shape[1]) < np.diff(self._starts)[piece, None])
        nodes = self._border[self._starts[piece[row]] + place]
        functionals += sparse.csr_array((by_border[row, place], (output[row], nodes)), shape)
        functionals += sparse.csr_array((probes @ response, (output, len(self._kept) + piece)), shape)
        self.problem = EdgeProblem(reduced, functionals, shares, whole.offsets, points_are_pieces=True)

    def _factor_inside(self) -> None:
        from scipy.sparse.linalg import splu

        difference = self._system.difference
        rows = sparse.csr_array(difference.T @ (self._system.edge_weight[:, None] * difference))[self._inner]
        self._coupling = -rows[:, self._kept]
        try:  # without pivoting, edges of one sign give an extension of one sign
            self._factor = splu(
                rows[:, self._inner].tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}
            )
        except RuntimeError:
            raise NothingToCondense from None
        if not np.abs(self._factor.solve(self._coupling.sum(axis=1)) - 1).max() < _ACCURACY:
            raise NothingToCondense

    @property
    def _places(self) -> Integers:
        """Of each entry of `_border`, within its own piece's border."""
        return np.arange(len(self._border)) - self._starts[self._border_piece]

    def _extend(self, probes: sparse.csr_array) -> tuple[Floats, Floats]:
        """Column k is for the harmonic extension from the k-th node of a border, with 0 at the others.

        Returns the flow that it sends to each entry of `_border`, and what the probes read.
        """
        entries, links = np.arange(len(self._border)), self._coupling.tocoo()
        entry_of = sparse.csr_array((entries, (self._border_piece, self._border)))
        columns = entry_of[self._piece[links.row], links.col]
        coupling = sparse.csr_array((links.data, (links.row, columns)), (len(self._inner), len(entries)))
        # The pieces are apart, so one solve serves them all.
        sides = (coupling @ sparse.csr_array((np.ones(len(entries)), (entries, self._places)))).tocsc()
        flows, readings = (np.empty((rows, sides.shape[1])) for rows in (len(entries), probes.shape[0]))
        for start, stop in spans(sides.shape[1], _SOLVES_AT_ONCE):
            extended = self._factor.solve(sides[:, start:stop].toarray())
            flows[:, start:stop], readings[:, start:stop] = coupling.T @ extended, probes @ extended
        return flows, readings

    def _reduced_system(self, weights: Floats, response: Floats) -> EdgeSystem:
        system, kept, pieces = self._system, self._kept, np.arange(self._system.points)
        stays = ~np.isin(system.edge_nodes, self._inner).any(axis=1)
        old = (
            system.edge_point[stays],
            np.searchsorted(kept, system.edge_nodes[stays]),
            system.edge_weight[stays],
        )
        entry, place = np.nonzero(np.arange(weights.shape[1]) < self._places[:, None])
        piece = self._border_piece[entry]
        ends = self._border[np.column_stack([entry, self._starts[piece] + place])]
        to_ground = len(kept) + np.column_stack([pieces, np.full_like(pieces, len(pieces))])
        ones = np.ones(len(pieces))
        edges = zip(old, (piece, ends, weights[entry, place]), (pieces, to_ground, ones), strict=True)
        joined: list[Any] = [np.concatenate(parts) for parts in edges]

        load = np.concatenate([system.load[kept] + self._coupling.T @ response, ones, [0]])
        fixed = np.concatenate([system.fixed[kept], np.zeros(len(pieces), bool), [True]])
        boundary = np.pad(system.boundary[kept], ((0, len(pieces) + 1), (0, 0)))
        return EdgeSystem(
            *merged(joined[0], joined[1], joined[2], len(pieces)), load, 0 * load, fixed, boundary
        )

    def restored(self, states: Floats, loads: Floats, a: Floats) -> Floats:
        """(n, nodes) from the reduced `states`, for loads on all nodes and the (n, pieces) coefficient."""
        whole = np.empty((len(states), len(self._system.load)))
        whole[:, self._kept] = kept = states[:, : len(self._kept)]
        sides = self._coupling @ kept.T + (loads[..., self._inner] / a[:, self._piece]).T
        whole[:, self._inner] = self._factor.solve(sides).T
        return whole


def _inner_nodes(system: EdgeSystem) -> tuple[Integers, Integers, Integers, Integers]:
    """The nodes to eliminate and their pieces; and the pieces and nodes of those pieces' borders."""
    nodes, edges = len(system.load), np.diff(system.edge_start)
    keys = system.edge_point[:, None].astype(np.int64) * nodes + system.edge_nodes
    piece, node = np.divmod(np.unique(keys), nodes)
    inside = (np.bincount(node, minlength=nodes) == 1)[node] & ~system.fixed[node]
    border = np.bincount(piece[~inside], minlength=system.points)
    gains = (border <= _LONGEST_BORDER) & (border * (border - 1) / 2 <= _MOST_GROWTH * edges)
    inner, outer = inside & gains[piece], ~inside & gains[piece]
    if inner.sum() < nodes / 4:
        raise NothingToCondense
    return node[inner], piece[inner], piece[outer], node[outer]
