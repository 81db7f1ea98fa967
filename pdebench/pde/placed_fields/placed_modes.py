"""A RandomField on a mesh."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.random_input import Input
from pdebench.fields.build import build_field
from pdebench.fields.field import KarhunenLoeveField
from pdebench.fields.random_field import RandomField
from pdebench.fields.settings import FieldSettings
from pdebench.fields.truncation import truncation_doubts
from pdebench.linalg.compiling import kernel
from pdebench.linalg.lanes import LANES, at, load, splat, store
from pdebench.mesh.cell_maps import centroids_of, in_every_cell
from pdebench.mesh.domain import Domain
from pdebench.pde.placed_fields.elements import field_function
from pdebench.pde.placed_fields.expansion import BLOCK, Expansion
from pdebench.pde.placed_fields.mode_sums import (
    SumArrays,
    finish_gradients,
    start_gradients,
    start_sums,
    sum_across,
    sum_arrays,
)
from pdebench.pde.placed_fields.placed_field import PlacedField
from pdebench.pde.placed_fields.tabulate import expand, line_order


@kernel
def _fill(expansion: Expansion, arrays: SumArrays, dofs: Integers, x: Floats, out: Floats) -> None:
    """One segment at a time passes through arrays.a, which so stays in the cache."""
    start_sums(expansion, arrays, x)
    for segment in range(len(expansion.segment_line)):
        start, stop = at(expansion.segment_start, segment), at(expansion.segment_start, segment + 1)
        sum_across(expansion, arrays, 1, segment, start, False)
        for row in range(stop - start):
            if out.shape[1] == LANES:
                store(out, at(dofs, start + row), load(arrays.a, row))
            else:
                out[at(dofs, start + row), 0] = at(arrays.a, LANES * row)


@kernel
def _pull(expansion: Expansion, arrays: SumArrays, dofs: Integers, by_dofs: Floats, by_x: Floats) -> None:
    start_gradients(arrays, len(by_x))
    for segment in range(len(expansion.segment_line)):
        start, stop = at(expansion.segment_start, segment), at(expansion.segment_start, segment + 1)
        for row in range(stop - start):
            dof = at(dofs, start + row)
            store(arrays.a, row, load(by_dofs, dof) if by_dofs.shape[1] == LANES else splat(at(by_dofs, dof)))
        # An earlier sample may have left a NaN here, which the tables' padding would not cancel.
        for row in range(stop - start, stop - start + BLOCK):
            store(arrays.a, row, splat(0.0))
        sum_across(expansion, arrays, 1, segment, start, True)
    finish_gradients(expansion, arrays, 1, by_x)


#: The modes that some model holds. They are slow to find, and the same on every mesh of a domain.
_IN_USE = WeakValueDictionary[object, KarhunenLoeveField]()


def modes_on(settings: FieldSettings, domain: Domain) -> KarhunenLoeveField:
    key = (settings.model_dump_json(), np.array(domain.field_bounds()).tobytes())
    if (modes := _IN_USE.get(key)) is None:
        modes = _IN_USE[key] = build_field(settings, *domain.field_bounds())
    return modes


class PlacedModes(PlacedField):
    def __init__(self, name: str, field: RandomField, domain: Domain, mesh: Any, degree: int) -> None:
        self.name, self.domain, self.settings = name, domain, field.settings
        #: The modes and their eigenvalues
        self.field = modes_on(field.settings, domain)
        self.notes, self.shortest_wave = self.field.notes, float(self.field.wavelengths.min())
        self.inputs = [Input(f"{name}_{k + 1}", "normal", 0.0, 1.0) for k in range(self.field.terms)]
        self.function, nodes, self.least_quadrature = field_function(name, mesh, degree)
        points = in_every_cell(mesh, nodes).reshape(-1, domain.dimension)
        #: (points,) the place that each of `points` had before sorting, cell by cell
        self.point_order = line_order(points)
        #: (points, d) where the field is taken, in the order of `expansion`
        self.points = points[self.point_order]
        #: (points,) the dof of `function` at each of them
        self.point_dofs = self.function.function_space.dofmap.list.ravel()[self.point_order]
        self.expansion = expand(self.field, self.points)
        self._idle: deque[SumArrays] = deque()

    def fill(self, x: Floats, out: Floats) -> None:
        self._fill(self.expansion, x, out)

    def fill_change(self, x: Floats, out: Floats) -> None:
        self._fill(self.expansion._replace(mean=0.0), x, out)

    def _fill(self, expansion: Expansion, x: Floats, out: Floats) -> None:
        assert x.shape == (out.shape[1], self.field.terms)
        with self._arrays(out) as arrays:
            _fill(expansion, arrays, self.point_dofs, np.array(x, float, order="C"), out)

    def pull(self, sensitivity: Floats) -> Floats:
        gradients = np.empty((sensitivity.shape[1], self.field.terms))
        with self._arrays(sensitivity) as arrays:
            _pull(self.expansion, arrays, self.point_dofs, sensitivity, gradients)
        return gradients

    @contextmanager
    def _arrays(self, values: Floats) -> Iterator[SumArrays]:
        """One thread's arrays, for work on `values`, whose bounds the kernels do not check."""
        assert values.flags.c_contiguous and values.shape in ((len(self.points), n) for n in (1, LANES))
        try:
            arrays = self._idle.pop()
        except IndexError:
            arrays = sum_arrays(self.expansion, np.diff(self.expansion.segment_start).max())
        yield arrays
        self._idle.append(arrays)

    def on_cells(self, x: Floats) -> Floats:
        if not self.least_quadrature:
            return super().on_cells(x)
        return self.field.mean + self.field.deviations(centroids_of(self.function.function_space.mesh), x)

    def identity(self) -> dict[str, Any]:
        return {"kind": "random field", **self.settings.model_dump(mode="json")}

    def doubts(self) -> tuple[str, ...]:
        return truncation_doubts(self.settings, self.field, self.name)

    def _offset(self) -> float:
        return self.field.mean

    def _change(self, centroids: Floats, direction: Floats) -> Floats:
        return self.field.deviations(centroids, direction)
