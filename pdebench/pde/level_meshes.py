"""The meshes that a problem can be solved on besides its own: coarser ones, or ever finer ones for auto."""

from collections.abc import Sequence

import numpy as np

from pdebench.core.errors import InputError
from pdebench.mesh.domains import Domain, UnitBox, open_domain
from pdebench.mesh.names import auto_cells, auto_list

#: By dimension, the divisions at which auto begins, and the most that it goes to
_FIRST_DIVISIONS, _MOST_DIVISIONS = {2: 8, 3: 4}, {2: 1024, 3: 64}
#: A rate takes two differences.
_FEWEST_MESHES = 3
#: A coarse mesh of a curved domain may fall short of its bounding box by this share.
_SAME_BOX = 0.05

#: A mesh's name, and the mesh
NamedDomain = tuple[int | str, Domain]


def domain_of(mesh: int | str) -> Domain:
    """For auto, the first of its meshes."""
    if cells := auto_cells(mesh):
        return UnitBox(cells, _FIRST_DIVISIONS[UnitBox(cells, 2).dimension])
    if listed := auto_list(mesh):
        meshes = ever_finer(listed)
        first = meshes[0][1]
        first.digest = "".join(domain.digest or "" for _, domain in meshes) or None
        return first
    return open_domain(mesh)


def coarser_boxes(box: UnitBox) -> list[NamedDomain]:
    """Coarsest first, down to two divisions."""
    halves = [box.divisions >> k for k in range(box.divisions.bit_length() - 2, -1, -1)]
    return _boxes(box, halves)[:-1]


def finer_boxes(first: UnitBox, degree: int) -> list[NamedDomain]:
    """From `first` on."""
    count = (_MOST_DIVISIONS[first.dimension] // degree // first.divisions).bit_length()
    return _boxes(first, [first.divisions << k for k in range(max(count, _FEWEST_MESHES))])


def _boxes(box: UnitBox, doubling: list[int]) -> list[NamedDomain]:
    """A doubled cube costs 64 times as much, so cubes get a size in between."""
    between = {(3 * size + 1) // 4 for size in doubling[1:] if box.dimension == 3 and size >= 8}
    return [(each.name, each) for each in map(box.with_divisions, sorted({*doubling, *between}))]


def ever_finer(names: Sequence[int | str]) -> list[NamedDomain]:
    """The meshes that are listed for auto, coarsest first, with the fields of the finest."""
    if len(names) < _FEWEST_MESHES:
        raise InputError(
            f"auto needs at least {_FEWEST_MESHES} meshes to measure how fast they converge, not {len(names)}"
        )
    *coarser, finest = _opened(names)
    return [*_with_fields_of(finest, coarser), finest]


def coarser_than(fine: NamedDomain, names: Sequence[int | str]) -> list[NamedDomain]:
    """Coarsest first, with the fields of `fine`."""
    return _with_fields_of(fine, _opened(names))


def _opened(names: Sequence[int | str]) -> list[NamedDomain]:
    return sorted(((name, open_domain(name)) for name in names), key=lambda mesh: mesh[1].cell_count)


def _with_fields_of(fine: NamedDomain, coarser: list[NamedDomain]) -> list[NamedDomain]:
    """A field lives on the bounding box, so x means the same on two meshes only if they share that."""
    box = fine[1].field_bounds()
    for (name, domain), (next_name, finer) in zip(coarser, [*coarser[1:], fine], strict=False):
        own = np.array(domain.bounds())
        if own.shape != np.shape(box) or (np.abs(own - box) > _SAME_BOX * (box[1] - box[0])).any():
            raise InputError(
                f"mesh {name} is not of the same domain as mesh {fine[0]}: "
                f"it spans {_span(own)}, and that spans {_span(np.array(box))}"
            )
        if domain.cell_count >= finer.cell_count:
            raise InputError(
                f"each level must be coarser than the next, but mesh {name} has {domain.cell_count:,} cells "
                f"and mesh {next_name} has {finer.cell_count:,}"
            )
        domain.field_box = box
    return coarser


def _span(corners: np.ndarray) -> str:
    return " × ".join(f"[{lower:g}, {upper:g}]" for lower, upper in corners.T)
