"""Fields that are constant on each of a few pieces of the mesh, with one input for each piece."""

import math
import numbers
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from pdebench.core.arguments import refuse
from pdebench.core.display import Description
from pdebench.core.errors import InputError
from pdebench.core.input_specs import spec_key
from pdebench.core.random_input import Input, check_input_count, written
from pdebench.core.schema import to_number
from pdebench.fields.field_input import FieldInput, scalar_input

#: A range such as [1, 2] or "5 ± 10%", a table such as {"mean": 5, "std": 1}, or an Input
InputLike = Input | str | Sequence[float | str] | Mapping[str, object]


class RegionField(FieldInput):
    """A field that is constant on each region of a mesh file, with one input for each region.

    The inputs of a field called `k` are named like `k_clay`. Every cell must lie in exactly one region.

    Args:
        each: The distribution that each region has, described as any input is: `[1, 2]`, `"5 ± 10%"` or
            `{"median": 1, "sigma": 0.5, "distribution": "lognormal"}`. Or a dict from each region to its own
            description, in which a plain number holds that region fixed.
        regions: The regions by name or number, in the order of their inputs. By default, the keys of a dict
            of regions, or else all the mesh's regions in the order of their numbers.

    Raises:
        InputError: If a description cannot be used, or a region is listed twice.
    """

    #: The distribution that all regions have; or for each region its own, or its fixed value
    each: Input | dict[str, Input | float]
    #: The regions in order, or None for all that the mesh has
    regions: tuple[str, ...] | None

    def __init__(
        self,
        each: InputLike | Mapping[str, InputLike | float] | Mapping[int, InputLike | float],
        regions: Sequence[str | int] | None = None,
    ) -> None:
        self.regions = None if regions is None else _region_names(regions, "regions")
        #: The keys of a table such as {"lower": 1, "upper": 2}, which regions may be called too
        self._keywords: tuple[str, ...] = ()
        if isinstance(each, Mapping) and not _describes_one_input(each):
            names = _region_names(list(each), "the keys of each")
            self.each = {
                name: _input_or_number(name, item) for name, item in zip(names, each.values(), strict=True)
            }
            if self.regions and set(self.regions) != set(names):
                raise InputError(
                    f"each describes the regions {', '.join(names)}, but regions lists "
                    f"{', '.join(self.regions)}; leave regions out"
                )
            self.regions = self.regions or names
        else:
            self.each = _random_input(each)
            self._keywords = tuple(map(str, each)) if isinstance(each, Mapping) else ()

    def _pieces(self, all_regions: Sequence[str]) -> dict[str, Input | float]:
        """What each region holds, on a mesh that has `all_regions`."""
        if self._keywords and {*map(str.casefold, self._keywords)} == {*map(str.casefold, all_regions)}:
            raise InputError(
                f"{' and '.join(self._keywords)} are regions of the mesh, but also describe one input; "
                "write a range as [lower, upper], or call the regions by their numbers"
            )
        regions = self.regions or all_regions
        return {name: self.each[name] if isinstance(self.each, dict) else self.each for name in regions}

    def _description(self) -> Description:
        each = self.each
        facts = (
            {name: _shown(item) for name, item in each.items()} if isinstance(each, dict) else _shown(each)
        )
        return Description("RegionField", {"each": facts, "regions": self.regions or "all"})


class BlockField(FieldInput):
    """A field that is constant on each block of an even grid over the mesh's bounding box.

    A cell belongs to the block that holds its centroid. The inputs of a field called `k` are named `k_1`,
    `k_2`, …, with the first axis fastest.

    Args:
        each: The distribution that each block has, described as any input is: `[1, 2]`, `"5 ± 10%"` or
            `{"median": 1, "sigma": 0.5, "distribution": "lognormal"}`.
        blocks: How many blocks lie along every axis, as in 8, or along each, as in `(8, 4)`.

    Raises:
        InputError: If the description or the number of blocks cannot be used.
    """

    #: The distribution that all blocks have
    each: Input
    #: The number of blocks along every axis, or along each
    blocks: int | tuple[int, ...]

    def __init__(self, each: InputLike, blocks: int | Sequence[int]) -> None:
        self.each = _random_input(each)
        listed = isinstance(blocks, list | tuple) or (isinstance(blocks, np.ndarray) and blocks.ndim == 1)
        counts: list[Any] = list(blocks) if listed else [blocks]  # type: ignore[arg-type]
        if not all(_is_whole(count) and count > 0 for count in counts) or (
            listed and len(counts) not in (2, 3)
        ):
            refuse(blocks, "blocks", "a whole number of at least 1, or one for each axis, as in (8, 4)")
        self.blocks = tuple(map(int, counts)) if listed else int(counts[0])
        check_input_count(math.prod(map(int, counts)))

    def _description(self) -> Description:
        return Description("BlockField", {"each": _shown(self.each), "blocks": self.blocks})


def _is_whole(value: object) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def _region_names(regions: object, keyword: str) -> tuple[str, ...]:
    given = (
        list(regions) if isinstance(regions, Iterable) and not isinstance(regions, str | bytes | set) else []
    )
    if not given or not all(isinstance(name, str) or _is_whole(name) for name in given):
        refuse(regions, keyword, "a list of one or more regions, by name or number")
    names = tuple(str(name).strip() for name in given)
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"region {name!r} is listed {count} times")
    return names


def _number(value: object) -> float | None:
    try:
        return to_number(value) if isinstance(value, numbers.Real | str) else None
    except ValueError:
        return None


def _describes_one_input(table: Mapping[str, object] | Mapping[int, object]) -> bool:
    """Regions may be called upper and lower too, but then they hold descriptions, and not just numbers."""
    return all(
        (key := spec_key(str(word))) is not None
        and (
            _number(value) is not None
            or (key in ("name", "distribution", "percent") and isinstance(value, str))
        )
        for word, value in table.items()
    )


def _input_or_number(region: str, description: object) -> Input | float:
    number = _number(description)
    if number is not None and not math.isfinite(number):
        raise InputError(f"the value of region {region!r} must be finite, not {number}")
    item = scalar_input(region, description)
    return float(item.a) if item.distribution == "fixed" else item


def _random_input(description: object) -> Input:
    if (item := scalar_input("each", description)).distribution == "fixed":
        raise InputError(f"each should be a distribution, such as [1, 2], and not the one value {item.a:g}")
    return item


def _shown(item: Input | float) -> str | float:
    return written(item) if isinstance(item, Input) else item
