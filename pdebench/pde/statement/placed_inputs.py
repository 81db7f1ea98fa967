"""A problem's random inputs as Functions on its mesh."""

from collections.abc import Mapping
from typing import Any

import basix.ufl
import dolfinx
import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.field_map import FieldMap
from pdebench.core.inputs import Inputs
from pdebench.core.random_input import Input
from pdebench.core.run import Picture
from pdebench.fields.field_input import FieldInput, scalar_input
from pdebench.mesh.domain import Domain
from pdebench.pde.placed_fields.placed_field import PlacedField
from pdebench.pde.placed_fields.placing import place_field


def real_function(mesh: Any, *shape: int) -> Any:
    """A Function with one value for the whole mesh. Unlike a Constant, UFL can differentiate by it."""
    element = basix.ufl.real_element(mesh.basix_cell(), shape)
    return dolfinx.fem.Function(dolfinx.fem.functionspace(mesh, element))


def read_inputs(given: Any) -> dict[str, FieldInput | Input]:
    if not isinstance(given, Mapping):
        return {item.name: item for item in Inputs(given).listed}
    return {
        str(name): item if isinstance(item, FieldInput) else scalar_input(str(name), item)
        for name, item in given.items()
    }


class PlacedInputs:
    """Each field is one Function, and the random scalars together are one more."""

    def __init__(
        self, given: Mapping[str, FieldInput | Input], domain: Domain, mesh: Any, degree: int
    ) -> None:
        self.fields: dict[str, PlacedField] = {}
        #: The columns of x that make each Function
        self.columns: dict[Any, Any] = {}
        listed: list[Input] = []
        scalars: dict[str, int] = {}
        count = 0
        for name, item in given.items():
            if isinstance(item, Input):
                listed.append(item)
                if item.distribution != "fixed":
                    scalars[name], count = count, count + 1
            else:
                field = self.fields[name] = place_field(name, item, domain, mesh, degree)
                self.columns[field.function] = slice(count, count := count + len(field.inputs))
                listed += field.inputs
        self.inputs, self._numbers = Inputs(listed), np.arange(count)
        #: What each name stands for in a form
        self.symbols = {name: field.function for name, field in self.fields.items()}
        if scalars:
            together = real_function(mesh, len(scalars))
            self.columns[together] = np.array(list(scalars.values()))
            self.symbols |= {name: together[k] for k, name in enumerate(scalars)}
        for name, value in self.inputs.fixed.items():
            self.symbols[name] = dolfinx.fem.Constant(mesh, value)
        self._field_of = {field.function: field for field in self.fields.values()}

    def picture(self, direction: Floats) -> Picture | None:
        """Of the field that has the largest share of `direction`. None if a subclass has other inputs."""
        if len(direction) != len(self.inputs):
            return None
        shares = [(direction[self.columns[field.function]], field) for field in self.fields.values()]
        own, field = max(shares, key=lambda share: share[0] @ share[0], default=(direction, None))
        return field.picture(own) if field and own.any() else None

    def field_maps(self) -> list[FieldMap]:
        drawn = (field for field in self.fields.values() if field.inputs and field.domain.dimension == 2)
        return [field.field_map(self.columns[field.function]) for field in drawn]

    def fill(self, physical: Floats, values: Mapping[Any, Floats]) -> None:
        """From (lanes, m) inputs to each Function's (dofs, lanes) values."""
        for function, columns in self.columns.items():
            if field := self._field_of.get(function):
                field.fill(np.ascontiguousarray(physical[:, columns]), values[function])
            else:
                values[function][:] = physical[:, columns].T

    def direction(self, column: int, room: Mapping[Any, Floats]) -> tuple[Any, Floats]:
        """The Function that this column of x enters, and its derivative by that, in the Function's `room`."""
        function = next(each for each, own in self.columns.items() if column in self._numbers[own])
        out = room[function]
        unit = np.tile(self._numbers[self.columns[function]] == column, (out.shape[1], 1)).astype(float)
        if field := self._field_of.get(function):
            field.fill_change(unit, out)
        else:
            out[:] = unit.T
        return function, out

    def pull(self, sensitivities: Mapping[Any, Floats], gradients: Floats) -> None:
        """The transpose of `fill`."""
        for function, columns in self.columns.items():
            field = self._field_of.get(function)
            gradients[:, columns] = (
                field.pull(sensitivities[function]) if field else sensitivities[function].T
            )
