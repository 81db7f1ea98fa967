"""A mesh divided into regions, which must cover it and not overlap."""

from collections.abc import Sequence

import numpy as np

from pdebench.core.arrays import Integers
from pdebench.core.errors import InputError
from pdebench.core.wording import listed
from pdebench.mesh.files.data import MeshData, group_names
from pdebench.mesh.node_tables import place


def region_of_each_cell(mesh: MeshData, regions: Sequence[str]) -> Integers:
    """(cells,) positions in `regions`."""
    found = np.full(len(mesh.cells), -1)
    for number, name in enumerate(regions):
        cells = mesh.region(name)
        if len(taken := cells[found[cells] >= 0]):
            other = found[taken[0]]
            raise InputError(
                f"{_some(mesh, taken[found[taken] == other])} in two regions, {regions[other]} and {name}; "
                "list regions that do not overlap"
            )
        found[cells] = number
    if len(left := np.flatnonzero(found < 0)):
        others = group_names([group for group in mesh.regions if (found[group.members] < 0).any()])
        remedy = f"add {listed(others)}" if others else "put every cell of the mesh in a physical group"
        raise InputError(f"{_some(mesh, left)} in no region among {listed(regions)}; {remedy}")
    return found


def _some(mesh: MeshData, cells: Integers) -> str:
    first = place(mesh.points[mesh.cells[cells[0]]])
    return f"{len(cells):,} cells, the first at {first}, are" if len(cells) > 1 else f"the cell at {first} is"
