"""What the solvers need of an input that varies in space."""

import math
from abc import ABC, abstractmethod
from functools import partial
from typing import Any

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.field_map import FieldMap
from pdebench.core.random_input import Input
from pdebench.core.run import Picture
from pdebench.core.samples import spans
from pdebench.linalg.lanes import LANES
from pdebench.mesh.domain import Domain


class PlacedField(ABC):
    """A field on one mesh. Its dofs are this rank's, ghosts too, and `lanes` is 1 or LANES.

    `fill` and `pull` are thread-safe, and keep the lanes apart. Their arrays of dofs are C-contiguous.
    """

    name: str
    domain: Domain
    #: A DOLFINx Function on a discontinuous space, which stands for the field in forms
    function: Any
    #: One for each column of x
    inputs: list[Input]
    #: Sentences about inputs that have no effect
    notes: tuple[str, ...] = ()
    #: The least degree of quadrature that sees all of the field; 0 if it is constant on cells
    least_quadrature: int = 0
    #: The length of the finest pattern that the field can take
    shortest_wave = math.inf

    @abstractmethod
    def fill(self, x: Floats, out: Floats) -> None:
        """Write the field for x (lanes, terms), in physical units, to `out` (dofs, lanes)."""

    @abstractmethod
    def fill_change(self, x: Floats, out: Floats) -> None:
        """The same, less the field at x = 0."""

    @abstractmethod
    def pull(self, sensitivity: Floats) -> Floats:
        """Derivatives by the dofs, (dofs, lanes) -> this rank's share of those by x, (lanes, terms)."""

    def on_cells(self, x: Floats) -> Floats:
        """(n, terms) in physical units -> (n, cells) values at the centroids of this rank's cells."""
        dofs = self.function.function_space.dofmap.list[:, 0]
        values, out = np.empty((len(x), len(dofs))), np.empty((len(dofs), LANES))
        for start, stop in spans(len(x), LANES):
            self.fill(x.take(range(start, start + LANES), axis=0, mode="clip"), out)
            values[start:stop] = out[dofs, : stop - start].T
        return values

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """JSON data that, with the mesh and the degree, decide the field."""

    def fits(self, divisions: int) -> bool:
        """Whether the field's jumps lie between the cells of a built-in mesh with these divisions."""
        return True

    def doubts(self) -> tuple[str, ...]:
        return ()

    def picture(self, direction: Floats) -> Picture | None:
        """How the field changes as x moves along `direction` (terms,), if the domain is 2D."""
        if self.domain.dimension != 2:
            return None
        points, cells = self.domain.triangles()
        return Picture(points, cells, self._change(points[cells.T].mean(axis=0), direction))

    def field_map(self, columns: slice) -> FieldMap:
        points, cells = self.domain.triangles()
        change = partial(self._change, points[cells.T].mean(axis=0))
        return FieldMap(self.name, points, cells, columns, np.zeros(len(cells)) + self._offset(), change)

    def _offset(self) -> Floats | float:
        """The field on the domain's `triangles` where its inputs are zero."""
        return 0.0

    @abstractmethod
    def _change(self, centroids: Floats, direction: Floats) -> Floats:
        """The picture's value on each of the domain's `triangles`: (…, terms) -> (…, cells)."""
