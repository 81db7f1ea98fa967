"""From a user's description of a field to that field on a mesh."""

from typing import Any

from pdebench.core.arguments import refuse
from pdebench.core.errors import InputError
from pdebench.fields.field_input import FieldInput
from pdebench.fields.piecewise import BlockField, RegionField
from pdebench.fields.random_field import RandomField
from pdebench.mesh.domain import Domain
from pdebench.pde.placed_fields.placed_field import PlacedField
from pdebench.pde.placed_fields.placed_modes import PlacedModes
from pdebench.pde.placed_fields.placed_pieces import PlacedBlocks, PlacedRegions


def place_field(name: str, field: FieldInput, domain: Domain, mesh: Any, degree: int) -> PlacedField:
    """Collective. `mesh` was built from `domain`, and `degree` is that of the solution's elements."""
    try:
        if isinstance(field, RandomField):
            return PlacedModes(name, field, domain, mesh, degree)
        if isinstance(field, RegionField):
            return PlacedRegions(name, field, domain, mesh)
        if isinstance(field, BlockField):
            return PlacedBlocks(name, field, domain, mesh)
    except InputError as error:
        raise InputError(f"input {name!r}: {error}") from None
    refuse(field, f"input {name!r}", "a pb.RandomField, pb.RegionField or pb.BlockField")
