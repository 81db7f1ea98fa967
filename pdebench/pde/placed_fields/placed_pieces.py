"""A RegionField or a BlockField on a mesh."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.core.random_input import Input, check_input_count, input_as_json
from pdebench.core.wording import listed
from pdebench.fields.field_input import scalar_input
from pdebench.fields.piecewise import BlockField, RegionField
from pdebench.mesh.cell_maps import centroids_of
from pdebench.mesh.domain import Domain
from pdebench.pde.placed_fields.elements import field_function
from pdebench.pde.placed_fields.placed_field import PlacedField

#: A centroid on the line between two blocks goes to the later one, however it is rounded.
_NUDGE = 1e-9


class PlacedPieces(PlacedField):
    """A field that is constant on each piece, where it is an input or a fixed number."""

    def _divide(self, pieces: Mapping[str, Input | float], piece_of_cell: Integers) -> None:
        named = {f"{self.name}_{piece}": item for piece, item in pieces.items()}
        self.inputs = [scalar_input(name, item) for name, item in named.items() if isinstance(item, Input)]
        #: (pieces,) whether each is an input, and its value if not
        self.is_input = np.array([isinstance(item, Input) for item in pieces.values()])
        self.fixed = np.array([0.0 if isinstance(item, Input) else item for item in pieces.values()])
        self.piece_of_cell = piece_of_cell
        dofs = self.function.function_space.dofmap.list.ravel()
        self._piece_of_dof = np.empty(len(dofs), np.intp)
        self._piece_of_dof[dofs] = piece_of_cell
        members = sparse.csr_array((np.ones(len(dofs)), (piece_of_cell, dofs)), (len(pieces), len(dofs)))
        self._dofs_of_input = members[np.flatnonzero(self.is_input)]

    def fill(self, x: Floats, out: Floats) -> None:
        self._fill(self.fixed, x, out)

    def fill_change(self, x: Floats, out: Floats) -> None:
        self._fill(np.zeros(len(self.fixed)), x, out)

    def _fill(self, fixed: Floats, x: Floats, out: Floats) -> None:
        values = np.repeat(fixed[:, None], len(x), axis=1)
        values[self.is_input] = x.T
        values.take(self._piece_of_dof, axis=0, out=out, mode="clip")  # the default mode copies `out`

    def pull(self, sensitivity: Floats) -> Floats:
        return (self._dofs_of_input @ sensitivity).T


def _as_json(item: Input | float) -> Any:
    return input_as_json(item)[1:] if isinstance(item, Input) else item


class PlacedRegions(PlacedPieces):
    def __init__(self, name: str, field: RegionField, domain: Domain, mesh: Any) -> None:
        self.name, self.domain = name, domain
        if not domain.region_names:
            raise InputError(
                "the mesh has no regions; use a mesh file with physical groups of cells, or a pb.BlockField"
            )
        self._pieces = field._pieces(domain.region_names)
        check_input_count(sum(isinstance(item, Input) for item in self._pieces.values()))
        region_of_cell = domain.divided_into(list(self._pieces))
        self._region_of = domain.on_triangles(region_of_cell)
        self.function = field_function(name, mesh, 0)[0]
        self._divide(self._pieces, region_of_cell[mesh.topology.original_cell_index])

    def identity(self) -> dict[str, Any]:
        return {"kind": "regions", "each": [[name, _as_json(item)] for name, item in self._pieces.items()]}

    def _change(self, centroids: Floats, direction: Floats) -> Floats:
        changes = np.zeros((*direction.shape[:-1], len(self._pieces)))
        changes[..., self.is_input] = direction
        return changes[..., self._region_of]

    def _offset(self) -> Floats:
        return self.fixed[self._region_of]


class PlacedBlocks(PlacedPieces):
    def __init__(self, name: str, field: BlockField, domain: Domain, mesh: Any) -> None:
        self.name, self.domain, self._each = name, domain, field.each
        self._blocks = (field.blocks,) * domain.dimension if isinstance(field.blocks, int) else field.blocks
        if len(self._blocks) != domain.dimension:
            raise InputError(
                f"blocks has {len(self._blocks)} values, but the mesh has {domain.dimension} axes"
            )
        check_input_count(count := math.prod(self._blocks))
        self.function = field_function(name, mesh, 0)[0]
        block_of_cell = self._block_at(centroids_of(mesh))
        if len(
            empty := np.flatnonzero(mesh.comm.allreduce(np.bincount(block_of_cell, minlength=count)) == 0)
        ):
            raise InputError(
                f"{len(empty):,} of the {' × '.join(map(str, self._blocks))} blocks hold no cell's centroid "
                f"({listed((f'{name}_{k + 1}' for k in empty), 3)}); use fewer blocks, or a finer mesh"
            )
        self._divide({str(k + 1): field.each for k in range(count)}, block_of_cell)
        self.shortest_wave = float((2 * np.ptp(domain.bounds(), axis=0) / self._blocks).min())

    def fits(self, divisions: int) -> bool:
        return not any(divisions % count for count in self._blocks)

    def _block_at(self, points: Floats) -> Integers:
        lower, upper = self.domain.field_bounds()
        places = np.floor((points - lower) / (upper - lower) * self._blocks + _NUDGE).astype(np.intp)
        return np.asarray(np.ravel_multi_index(tuple(places.T), self._blocks, mode="clip", order="F"))

    def identity(self) -> dict[str, Any]:
        return {"kind": "blocks", "each": _as_json(self._each), "blocks": list(self._blocks)}

    def _change(self, centroids: Floats, direction: Floats) -> Floats:
        return direction[..., self._block_at(centroids)]
