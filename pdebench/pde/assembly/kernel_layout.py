"""What a kernel is told, and where it finds it.

A kernel is called with `out`, the addresses of the varying functions' values, scratch space, and its plan:
64-bit words, which are those named here, then two for each coefficient, then one for each constant.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import ufl

#: How many entities ahead a matrix's slots are fetched. The table of slots is longer by as many rows.
LOOK_AHEAD = 8
#: For each kind of integral: an entity's sides, and how many of (cell, facet, turn) it lists for each
ENTITY_SHAPES = {"cell": (1, 1), "exterior_facet": (1, 2), "interior_facet": (2, 3)}


class PlanWord(IntEnum):
    COUNT = 0
    #: int32: a row for each cell or facet, as in ENTITY_SHAPES.
    ENTITIES = 1
    NODES = 2
    COORDINATES = 3
    #: int32: the test space's dof map for a vector; a row of slots for each entity for a matrix.
    TARGETS = 4
    #: A row for each entity, of values that are the same for every sample.
    STORED = 5


@dataclass(frozen=True)
class SpaceLayout:
    """How a function space numbers the dofs of a cell."""

    #: The width of the dof map.
    blocks: int
    block_size: int
    #: Whether all cells have the same dofs.
    is_real: bool

    @classmethod
    def of(cls, space: Any) -> "SpaceLayout":
        return cls(space.dofmap.list.shape[1], space.dofmap.bs, space.ufl_element().is_real)

    @property
    def size(self) -> int:
        return self.blocks * self.block_size


def coefficient_words(number: int) -> tuple[int, int]:
    """The words for a coefficient's dof map, and for its values or (if varying) their place in the call."""
    first = len(PlanWord) + 2 * number
    return first, first + 1


def constant_word(form: ufl.Form, number: int) -> int:
    return len(PlanWord) + 2 * len(form.coefficients()) + number
