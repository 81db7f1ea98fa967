"""The nodes of second order, which bend cells."""

from collections.abc import Sequence

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.mesh.files.node_orders import Middles
from pdebench.mesh.node_tables import find_rows, row_labels
from pdebench.mesh.shapes import CORNERS, bent_entities

#: A node that is nearer than this share of its edge's length to the middle was only rounded.
_STRAIGHT = 1e-6


def with_middles(shape: str, corners: Integers) -> tuple[Integers, list[Integers]]:
    """Number the nodes of second order after the vertices, so that neighbours share them.

    Returns all the nodes of each cell; and for the new ones on edges, on faces and inside, the corners
    between which each lies.
    """
    nodes, parents, count = [corners], [], corners.max() + 1
    for local in bent_entities(shape):
        listed = corners[:, local].reshape(-1, local.shape[1])
        labels, first = row_labels(np.sort(listed, axis=1))
        nodes.append(count + labels.reshape(len(corners), -1))
        parents.append(listed[first])
        count += len(first)
    return np.hstack(nodes), parents


class Bends:
    """How far a file's nodes lie from the middles of straight edges, faces and cells."""

    def __init__(self, points: Floats, given: Sequence[Middles]) -> None:
        self._tables: dict[int, tuple[Integers, Floats]] = {}
        self.are_visible = False
        rounding = 4 * np.spacing(np.abs(points[given[0].nodes]).max()) if given else 0
        for size in {each.corners.shape[1] for each in given}:
            alike = [each for each in given if each.corners.shape[1] == size]
            corners, nodes = (np.concatenate(column) for column in zip(*alike, strict=True))
            places = points[corners.T]
            shifts = points[nodes] - places.mean(axis=0)
            least = _STRAIGHT * np.ptp(places, axis=0).max(axis=1) + rounding
            self.are_visible |= bool((np.abs(shifts).max(axis=1) > least).any())
            self._tables[size] = np.sort(corners, axis=1), shifts

    def add_diagonals(self, quadrilaterals: Integers, diagonals: Integers) -> None:
        """The (k, 2) edges that cut these cells bend as their middles did, or thin cells would fold."""
        corners, shifts = self._tables[2]
        self._tables[2] = (
            np.concatenate([corners, np.sort(diagonals, axis=1)]),
            np.concatenate([shifts, self._of(quadrilaterals)]),
        )

    def applied(
        self, shape: str, vertices: Floats, corners: Integers, in_file: Integers
    ) -> tuple[Floats, Integers]:
        """The points and cells of second order. `in_file` gives each vertex's index in the file."""
        cells, parents = with_middles(shape, corners)
        middles = [vertices[own.T].mean(axis=0) + self._of(in_file[own]) for own in parents]
        return np.concatenate([vertices, *middles]), cells

    def _of(self, corners: Integers) -> Floats:
        """The shifts of these edges, faces or cells, in DOLFINx's order.

        One without a node blends those of its rim, which makes a serendipity cell the same as a full one.
        """
        size = corners.shape[1]
        shifts = np.zeros((len(corners), self._tables[2][1].shape[1]))
        found = np.full(len(corners), -1)
        if size in self._tables:
            table, known = self._tables[size]
            found = find_rows(np.sort(corners, axis=1), table)
            shifts[found >= 0] = known[found[found >= 0]]
        if size > 2 and (found < 0).any():
            is_face = size == CORNERS["quadrilateral"]
            rims = bent_entities("quadrilateral" if is_face else "hexahedron")[:-1]
            for local, weight in zip(rims, [1 / 2] if is_face else [-1 / 4, 1 / 2], strict=True):
                rim = self._of(corners[found < 0][:, local].reshape(-1, local.shape[1]))
                shifts[found < 0] += weight * rim.reshape(-1, len(local), rim.shape[1]).sum(axis=1)
        return shifts
