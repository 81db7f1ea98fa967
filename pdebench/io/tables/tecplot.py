"""Tecplot's ASCII files: records of text, such as VARIABLES and ZONE, each followed by its zone's numbers."""

import math
import re
from array import array
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, takewhile

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.io.tables.cells import TextRow, number

TECPLOT_HEAD = re.compile(r'(?m)^[ \t]*((VARIABLES|variables)\s*=|(?i:variables\s*=\s*"|zone\s+\w+\s*=))')
_NUMBERS = re.compile(r"[\s,]*([-+.\d*]|(nan|inf|infinity)\b)", re.IGNORECASE)
_WORD = re.compile(r""""(?:\\.|[^"\\])*"|'[^']*'|=|[^\s,="\\]+""")
_RECORDS = ("ZONE", "TEXT", "GEOMETRY", "CUSTOMLABELS", "DATASETAUXDATA", "VARAUXDATA")
#: With any of these, a zone is a mesh or lacks some values.
_NO_TABLE = {"N", "E", "ET", "NODES", "ELEMENTS", "D", "VARSHARELIST", "PASSIVEVARLIST"}


def tecplot_rows(text: Iterable[str]) -> Iterator[TextRow]:
    """The variables' names, and then the points of every zone."""
    lines = (item for item in enumerate(text, 1) if item[1].strip(", \t\n")[:1] not in ("", "#"))
    names, words, start = list[str](), list[str](), 1
    for is_numbers, group in groupby(lines, lambda item: bool(_NUMBERS.match(item[1]))):
        if is_numbers:
            rows = ((line, values.replace(",", " ").split()) for line, values in group)
            yield from _points(rows, len(names), _zone(words, start), start)
            continue
        places, records = zip(*group, strict=True)
        start, words = places[0], _WORD.findall("".join(records))
        if found := _variables(words):
            if names and found != names:
                raise ValueError(f"the VARIABLES from line {start} differ from those above")
            yield start, (names := found)


def _variables(words: list[str]) -> list[str]:
    pairs = list(zip(words, [*words[1:], ""], strict=False))
    at = next((k for k, pair in enumerate(pairs) if "".join(pair).upper() == "VARIABLES="), len(words))
    own = takewhile(lambda pair: pair[0].upper() not in _RECORDS and pair[1] != "=", pairs[at + 2 :])
    return [word[1:-1].replace('\\"', '"') if word[0] in "\"'" else word for word, _ in own]


def _zone(words: list[str], start: int) -> dict[str, str]:
    """The settings in the records above some numbers."""
    words = [word.upper() for word in words]
    last = max((k for k, word in enumerate(words) if word in ("ZONE", "GEOMETRY", "VARIABLES")), default=None)
    if last is None or words[last] == "GEOMETRY":
        raise ValueError(f"the text from line {start} is no ZONE record, yet numbers follow it")
    zone = {words[k - 1]: words[k + 1].strip('"') for k in range(last + 1, len(words) - 1) if words[k] == "="}
    is_centred = any("CELLCENTERED" in word for word in words)
    if _NO_TABLE & zone.keys() or zone.get("ZONETYPE", zone.get("F", "")).startswith("FE") or is_centred:
        raise ValueError(f"the zone from line {start} is a mesh or shares values; save it as an ordered zone")
    return zone


def _points(rows: Iterator[TextRow], width: int, zone: dict[str, str], start: int) -> Iterator[TextRow]:
    """A zone lists each POINT's values in turn, or each variable's as a BLOCK. Lines may break anywhere."""
    line, first = next(rows)
    rows, width = chain([(line, first)], rows), width or len(first)
    stated, sizes = zone.get("DATAPACKING", zone.get("F")), [int(zone[key]) for key in "IJK" if key in zone]
    # Tecplot's default was POINT, and is BLOCK in the syntax with ZONETYPE. Writers rely on either.
    packing = stated or ("POINT" if len(first) == width and "ZONETYPE" not in zone else None)
    if packing == "POINT" and len(first) == width and not sizes:
        yield from rows
        return
    unclear = ValueError(f"the zone from line {start} needs its size with I=, and DATAPACKING=POINT or BLOCK")
    if packing not in ("POINT", "BLOCK") or not sizes:
        raise unclear
    count, values, lines = math.prod(sizes), array("d"), array("q")
    for line, cells in rows:
        values.extend(map(number, cells))
        lines.extend([line] * len(cells))
    if len(values) != count * width:
        raise ValueError(
            f"the zone from line {start} has {len(values):,} values, not {count:,} points of {width}"
        )
    points = np.reshape(values, (count, width), order="F" if packing == "BLOCK" else "C")
    if not stated and _looks_like_blocks(points):
        raise unclear
    for line, point in zip(lines[:: 1 if packing == "BLOCK" else width], points, strict=False):
        yield line, list(map(repr, point.tolist()))


def _looks_like_blocks(points: Floats) -> bool:
    """Whether the variables differ clearly more if the values are read as blocks."""
    values = np.arcsinh(np.nan_to_num(points))
    as_points, as_blocks = values.mean(axis=0), values.reshape(values.shape[::-1]).mean(axis=1)
    return bool(as_blocks.var() > as_points.var() + 4 * values.var() / len(values))
