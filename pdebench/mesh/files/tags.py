"""Which of a file's cell arrays hold its groups."""

from collections import defaultdict
from itertools import combinations
from pathlib import Path

import numpy as np

from pdebench.core.arrays import Integers
from pdebench.core.errors import InputError
from pdebench.core.wording import option
from pdebench.mesh.files.raw import Elements, RawMesh, RawSet, sets_by_tag
from pdebench.mesh.node_tables import distinct_rows

#: What Gmsh and VTK note for themselves
_BOOKKEEPING = {"gmsh:geometrical", "vtkGhostType", "vtkOriginalCellIds"}

#: The numbers of a block's elements, and the block
Numbered = tuple[Integers, Elements]


def add_tagged_sets(raw: RawMesh, wanted: tuple[str, ...], path: Path) -> None:
    """Make a set of each number in the arrays. If several disagree, using one of these sets asks which."""
    present = list(dict.fromkeys(name for block in raw.blocks for name in block.arrays))
    if unknown := [name for name in wanted if name not in present]:
        others = ", ".join(present) or "none"
        raise InputError(f"it has no cell array of whole numbers called {unknown[0]!r}; it has {others}")

    def question(rivals: list[str]) -> str | None:
        example = ",".join([*(name for name in wanted if name not in rivals), *rivals[-1:]])
        text = (
            f"mesh {path} has several arrays that could hold its groups: {', '.join(rivals)}. Which is "
            f"meant? Name it after the file, as in {option('mesh', f'{path}:{example}')}"
        )
        return text if rivals else None

    for dimension in (raw.dimension - 1, raw.dimension):
        blocks = _candidates(list(raw.numbered_blocks(dimension)), wanted)
        # Arrays that differ only in how they fill the gaps between their groups agree on those groups.
        positive = [
            (
                numbers,
                block._replace(arrays={k: v.clip(min=0) for k, v in block.arrays.items() if v.max() > 0}),
            )
            for numbers, block in blocks
        ]
        if fault := question(_rivals([block for _, block in positive])):
            raw.questions[dimension] = fault
        for numbers, block in positive:
            for tags in list(block.arrays.values())[:1]:
                raw.element_sets += sets_by_tag(numbers[tags > 0], tags[tags > 0], fault)
        for each, rivals in _other_sets(blocks):
            raw.element_sets.append(each._replace(fault=question(rivals)))


def _candidates(blocks: list[Numbered], wanted: tuple[str, ...]) -> list[Numbered]:
    """Keep the arrays that are asked for, or else Gmsh's physical tags, or else all that tag anything."""
    present = {name for _, block in blocks for name in block.arrays}
    used = {name for _, block in blocks for name, tags in block.arrays.items() if tags.any()}
    kept = (
        used & set(wanted)
        or used & {"gmsh:physical"}
        or used - _BOOKKEEPING
        or present - _BOOKKEEPING - {"gmsh:physical"}
    )
    return [
        (numbers, block._replace(arrays={name: tags for name, tags in block.arrays.items() if name in kept}))
        for numbers, block in blocks
    ]


def _other_sets(blocks: list[Numbered]) -> list[tuple[RawSet, list[str]]]:
    """The sets with the number 0 or less, each with the arrays that disagree on it."""
    names = list(dict.fromkeys(name for _, block in blocks for name in block.arrays))
    sets = [
        (each, tuple(block.arrays))
        for numbers, block in blocks
        for tags in block.arrays.values()
        for each in sets_by_tag(numbers[tags <= 0], tags[tags <= 0])
    ]
    holders = defaultdict(set)
    for each, arrays in sets:
        holders[each.number].add(arrays)
    differ = any(_disagree(block) for _, block in blocks)
    return [(each, names if differ or len(holders[each.number]) > 1 else []) for each, _ in sets]


def _disagree(block: Elements) -> bool:
    return any(not np.array_equal(*pair) for pair in combinations(block.arrays.values(), 2))


def _rivals(blocks: list[Elements]) -> list[str]:
    """Arrays that disagree on one grid, or that give one number to other elements in different grids."""
    rivals, grids = set[str](), defaultdict(list)
    width = max((block.nodes.shape[1] for block in blocks), default=0)
    for block in blocks:
        if _disagree(block):
            rivals |= set(block.arrays)
        for name, tags in block.arrays.items():
            grids[name].append((block.nodes, tags))

    def table(nodes: Integers, tags: Integers) -> Integers:
        return np.pad(np.c_[tags, np.sort(nodes)][tags > 0], ((0, 0), (0, width - nodes.shape[1])))

    if not rivals and len(grids) > 1:
        rows = {name: distinct_rows(np.vstack([table(*each) for each in own])) for name, own in grids.items()}
        for pair in combinations(rows, 2):
            one, other = (rows[name] for name in pair)
            if not np.array_equal(
                one[np.isin(one[:, 0], other[:, 0])], other[np.isin(other[:, 0], one[:, 0])]
            ):
                rivals |= set(pair)
    return [name for name in grids if name in rivals]
