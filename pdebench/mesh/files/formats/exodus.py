"""Exodus II. meshio reads the mesh, but not the side sets, nor the numbers and names of blocks and sets."""

from pathlib import Path
from typing import Any

import numpy as np

from pdebench.core.arrays import Integers
from pdebench.core.errors import InputError
from pdebench.mesh.files.formats.meshio_meshes import call_meshio, from_meshio
from pdebench.mesh.files.raw import RawMesh, RawSet

#: The corners of each side, in Exodus's order. Among quadrilaterals, a triangle repeats one.
_SIDES = {
    "triangle": [[0, 1], [1, 2], [2, 0]],
    "quadrilateral": [[0, 1], [1, 2], [2, 3], [3, 0]],
    "tetrahedron": [[0, 1, 3], [1, 2, 3], [0, 3, 2], [0, 2, 1]],
    "pyramid": [[0, 1, 4, 4], [1, 2, 4, 4], [2, 3, 4, 4], [3, 0, 4, 4], [0, 3, 2, 1]],
    "prism": [[0, 1, 4, 3], [1, 2, 5, 4], [0, 3, 5, 2], [0, 2, 1, 1], [3, 4, 5, 5]],
    "hexahedron": [[0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [0, 4, 7, 3], [0, 3, 2, 1], [4, 5, 6, 7]],
}
#: By how the name of a type begins, as in the format's own library, meshio's name for its shape
_TYPES = {
    **dict.fromkeys(("SPH", "CIR"), "vertex"),
    **dict.fromkeys(("BAR", "BEA", "TRU", "EDG"), "line"),
    **dict.fromkeys(("QUA", "SHE"), "quad"),
    "TRI": "triangle",
    "TET": "tetra",
    "HEX": "hexahedron",
    "WED": "wedge",
    "PYR": "pyramid",
}


def read_exodus(path: Path) -> RawMesh:
    from meshio.exodus._exodus import exodus_to_meshio_type

    try:
        import netCDF4
    except ImportError:
        raise InputError("reading an Exodus file needs the package netCDF4") from None

    with netCDF4.Dataset(path) as file:
        file.set_auto_mask(False)
        types = {
            key: value.elem_type.upper() for key, value in file.variables.items() if key[:7] == "connect"
        }
        if unknown := [name for name in types.values() if name[:3] not in _TYPES]:
            raise InputError(f"unsupported cell type: it has {unknown[0]} elements")
        # meshio knows few of the spellings, and fails on its own entry for TETRA4.
        for name in types.values():
            if exodus_to_meshio_type.get(name) in (None, "tetra4"):
                exodus_to_meshio_type[name] = _TYPES[name[:3]]
        raw = from_meshio(call_meshio(path, "exodus"))
        ends = np.cumsum([0, *(len(block.nodes) for block in raw.blocks)])
        members = {int(key[7:]): np.arange(*ends[k : k + 2]) for k, key in enumerate(types)}
        raw.element_sets = [RawSet(*_label(file, "eb", k), own) for k, own in members.items()]
        raw.node_sets = [RawSet(*_label(file, "ns", k), own) for k, own in _lists(file, "node_ns").items()]
        in_order = np.concatenate([members[k] for k in sorted(members)])
        sides = _lists(file, "side_ss")
        sets = {k: (in_order[own], sides[k]) for k, own in _lists(file, "elem_ss").items()}
        skipped = _faces_first(
            raw, list(types.values()), list(sets.values()), len(file.dimensions["num_dim"])
        )
        for k, (elements, own) in sets.items():
            raw.add_sides(*_label(file, "ss", k), elements, own - skipped[elements], _SIDES)
    return raw


def _lists(file: Any, prefix: str) -> dict[int, Integers]:
    """The variables prefix1, prefix2, …, counted from 0."""
    places = {key: key.removeprefix(prefix) for key in file.variables if key.startswith(prefix)}
    return {int(k): file[key][:].astype(np.int64) - 1 for key, k in places.items() if k.isdecimal()}


def _label(file: Any, kind: str, place: int) -> tuple[str | None, int]:
    """The name and number of a block or a set, whose places count from 1."""
    names, numbers = (file.variables.get(f"{kind}_{what}") for what in ("names", "prop1"))
    text = b"" if names is None else names[place - 1].tobytes().partition(b"\0")[0]
    number = place if numbers is None else int(numbers[place - 1])
    return text.decode(errors="replace").strip() or None, number


def _faces_first(
    raw: RawMesh, types: list[str], sets: list[tuple[Integers, Integers]], axes: int
) -> Integers:
    """(elements,) 2 for a shell, whose two faces are numbered before its edges, and otherwise 0.

    Some programs take any triangle with three coordinates for a shell. No set then has its first two sides.
    """
    sizes = [len(block.nodes) for block in raw.blocks]
    is_shell, is_triangle = (np.repeat([part in name for name in types], sizes) for part in ("SHELL", "TRI"))
    if axes == 3 and all((sides[is_triangle[elements]] >= 2).all() for elements, sides in sets):
        is_shell |= is_triangle
    return 2 * is_shell
