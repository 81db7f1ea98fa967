"""Abaqus and CalculiX decks, which meshio is given in their plainest form.

It knows few types of element, keeps only the last block of nodes, gives sets to the wrong block of elements,
and ignores surfaces and the place of an instance.
"""

import re
from collections import defaultdict
from itertools import chain
from pathlib import Path

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError
from pdebench.mesh.files.formats.abaqus_deck import Keyword, mesh_keywords
from pdebench.mesh.files.formats.meshio_meshes import call_meshio_on, from_meshio
from pdebench.mesh.files.raw import RawMesh, RawSet

#: Families of elements, whose names go on with their number of nodes. For each, a type that meshio knows.
_FAMILIES = {
    r"(?:[A-Z]*C|F|COH|Q)3D|SC|CSS": {
        4: "C3D4",
        10: "C3D10",
        8: "C3D8",
        20: "C3D20",
        27: "C3D27",
        6: "C3D6",
        15: "C3D15",
    },
    r"CPEG?|CPS|[A-Z]*C?G?AX(?=[34689])|[A-Z]*C2D|COH2D|D?S|STRI|(?:SF)?M3D|R3D": {
        3: "S3",
        6: "STRI65",
        4: "S4",
        8: "S8R",
        9: "S9R5",
    },
}
_LINES, _LINE_TYPES = r"T[23]D[23]|R2D2|B[23][123]|DC1D", {2: "T3D2", 3: "T3D3"}
#: The corners of the sides S1, S2, … A prism's triangles repeat one.
_SIDES = {
    "triangle": [[0, 1], [1, 2], [2, 0]],
    "quadrilateral": [[0, 1], [1, 2], [2, 3], [3, 0]],
    "tetrahedron": [[0, 1, 2], [0, 3, 1], [1, 3, 2], [2, 3, 0]],
    "prism": [[0, 1, 2, 2], [3, 5, 4, 4], [0, 3, 4, 1], [1, 4, 5, 2], [2, 5, 3, 0]],
    "hexahedron": [[0, 1, 2, 3], [4, 7, 6, 5], [0, 4, 5, 1], [1, 5, 6, 2], [2, 6, 7, 3], [3, 7, 4, 0]],
}


class _Sets:
    """The numbers in each set of nodes or of elements, by its name, whose case does not count."""

    def __init__(self, prefix: str) -> None:
        self._prefix, self._spellings = prefix, dict[str, str]()
        self.numbers: dict[str, list[int]] = defaultdict(list)

    def add(self, name: str, is_in_part: bool, numbers: list[int]) -> None:
        full = self._prefix * is_in_part + name
        self.numbers[self._spellings.setdefault(full.upper(), full)] += numbers

    def meant_by(self, words: list[str], is_in_part: bool) -> list[int]:
        """Each word is a number or an earlier set. Those of other instances are left out."""
        numbers: list[int] = []
        for word in map(str.upper, words):
            if (bare := word.removeprefix(self._prefix.upper())).isdecimal():
                numbers.append(int(bare))
            elif name := self._spellings.get(self._prefix.upper() * is_in_part + word):
                numbers += self.numbers[name]
        return numbers

    def named(self) -> dict[str, list[int]]:
        """A part's set needs its instance's name only if the assembly has one that is called the same."""
        bare = {name: name.removeprefix(self._prefix) for name in self.numbers}
        return {
            name if bare[name].upper() in self._spellings else bare[name]: numbers
            for name, numbers in self.numbers.items()
        }


def read_abaqus(path: Path) -> RawMesh:
    from meshio.abaqus._abaqus import abaqus_to_meshio_type

    keywords, instance = mesh_keywords(path)
    prefix = f"{instance.options['NAME']}." if instance else ""
    nodes, elements = dict[int, str](), defaultdict[str, dict[int, list[str]]](dict)
    sets, surfaces = {"NSET": _Sets(prefix), "ELSET": _Sets(prefix)}, _Sets(prefix)
    for each in keywords:
        kind, numbers = "NSET" if each.name in ("NODE", "NSET") else "ELSET", []
        if each.name == "NODE":
            listed = {
                int(row[0]): ",".join(word or "0" for word in [*row, "", "", ""][:4]) for row in each.rows
            }
            nodes.update(listed)
            numbers = list(listed)
        elif each.name == "ELEMENT" and each.lines and (found := _known_type(each)):
            rows = _element_rows(each, found[1])
            elements[found[0]].update(rows)
            numbers = list(rows)
        elif "GENERATE" in each.options:
            numbers = [k for row in each.rows for k in _generated(row, nodes, elements)]
        elif each.name in sets:
            numbers = sets[kind].meant_by([word for row in each.rows for word in row], each.is_in_part)
        elif each.name == "SURFACE":
            _add_surface(each, sets, surfaces)
        if kind in each.options:
            sets[kind].add(each.options[kind], each.is_in_part, numbers)
    if not (nodes and elements):
        raise InputError("it has no *NODE, or no *ELEMENT of a type that is a cell")
    used = {int(word) for rows in elements.values() for row in rows.values() for word in row[1:]}
    if missing := used - nodes.keys():
        raise InputError(f"an element uses node {min(missing)}, which is not defined")
    # Fortran writes 1.5D-3.
    deck = ["*NODE", "\n".join(nodes.values()).upper().replace("D", "E")]
    for known, rows in elements.items():
        deck += [f"*ELEMENT,TYPE={known}", *map(",".join, rows.values())]
    abaqus_to_meshio_type.setdefault("C3D27", "hexahedron27")
    raw = from_meshio(call_meshio_on("\n".join(deck).encode(), "abaqus"))
    raw.points = _placed(raw.points, instance)
    _add_sets(raw, list(nodes), [k for rows in elements.values() for k in rows], sets, surfaces)
    return raw


def _known_type(keyword: Keyword) -> tuple[str, int] | None:
    """A type of the same shape and its number of nodes, or None for a spring, a mass or the like."""
    name, listed = keyword.options.get("TYPE", "").upper(), len(next(keyword.rows)) - 1
    if re.match(_LINES, name):
        return (_LINE_TYPES[listed], listed) if listed in _LINE_TYPES else None
    for family, types in _FAMILIES.items():
        match = re.match(rf"(?:{family})(10|15|20|27|[3-9])", name)
        if match and (count := int(match[1])) in types:
            return types[count], count
    if listed > 3 or re.match(r"U\d", name):
        raise InputError(f"unsupported cell type: it has elements of type {name}")
    return None


def _element_rows(keyword: Keyword, nodes: int) -> dict[int, list[str]]:
    """An element may go on in further lines. As in CalculiX, what follows its last node is ignored."""
    rows, words = {}, list[str]()
    for row in keyword.rows:
        if len(words := words + [word for word in row if word]) > nodes:
            rows[int(words[0])], words = words[: 1 + nodes], []
    if words:
        raise InputError(f"an element of type {keyword.options['TYPE']} does not have {nodes} nodes")
    return rows


def _generated(row: list[str], nodes: dict[int, str], elements: dict[str, dict[int, list[str]]]) -> range:
    """A range may reach far beyond the numbers that are in use."""
    first, last, step = (int(word or 1) for word in [*row, ""][:3])
    if last - first > 10**6:
        last = min(last, max(chain(nodes, *elements.values()), default=0))
    return range(first, last + 1, step)


def _add_surface(keyword: Keyword, sets: dict[str, _Sets], surfaces: _Sets) -> None:
    """A side is kept as 8 times its element's number, plus its own."""
    name, is_in_part = keyword.options.get("NAME", ""), keyword.is_in_part
    for row in keyword.rows:
        if keyword.options.get("TYPE", "").upper() == "NODE":
            sets["NSET"].add(name, is_in_part, sets["NSET"].meant_by(row[:1], is_in_part))
        elif side := re.fullmatch(r"[SE]([1-6])", row[-1].upper()):
            cells = sets["ELSET"].meant_by(row[:1], is_in_part)
            surfaces.add(name, is_in_part, [8 * cell + int(side[1]) - 1 for cell in cells])


def _add_sets(
    raw: RawMesh, nodes: list[int], elements: list[int], sets: dict[str, _Sets], surfaces: _Sets
) -> None:
    """`nodes` and `elements` are the deck's numbers, in the order of `raw`."""
    node_at, element_at = ({number: k for k, number in enumerate(own)} for own in (nodes, elements))
    for kind, index, found in (("NSET", node_at, raw.node_sets), ("ELSET", element_at, raw.element_sets)):
        for name, numbers in sets[kind].named().items():
            if not name.startswith("_"):  # as those that Abaqus/CAE makes for itself do
                found.append(
                    RawSet(name, None, np.array([index[k] for k in numbers if k in index], np.int64))
                )
    for name, codes in surfaces.named().items():
        pairs = np.array([(element_at.get(code // 8, -1), code % 8) for code in codes], np.int64).reshape(
            -1, 2
        )
        raw.add_sides(name, None, pairs[:, 0], pairs[:, 1], _SIDES)


def _placed(points: Floats, instance: Keyword | None) -> Floats:
    """An instance may give a shift, and then two points of an axis and an angle in degrees."""
    rows = [[float(word or 0) for word in row] for row in instance.rows] if instance else []
    if rows:
        points = points + [*rows[0], 0, 0][:3]
    if len(rows) > 1:
        from scipy.spatial.transform import Rotation

        start, axis = np.array(rows[1][:3]), np.subtract(rows[1][3:6], rows[1][:3])
        turn = Rotation.from_rotvec(rows[1][6] * axis / np.linalg.norm(axis), degrees=True)
        points = start + turn.apply(points - start)
    return points
