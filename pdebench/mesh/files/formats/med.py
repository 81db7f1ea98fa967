"""Salome's MED, whose named groups meshio returns as families."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from pdebench.mesh.files.formats.meshio_meshes import call_meshio, from_meshio
from pdebench.mesh.files.raw import RawMesh, RawSet, sets_by_tag


def read_med(path: Path) -> RawMesh:
    """Each element and node has the number of a family, and each family belongs to some named groups."""
    from meshio.med._med import med_to_meshio_type

    med_to_meshio_type.update(QU9="quad9", H27="hexahedron27")  # which meshio lacks
    mesh = call_meshio(path, "med")
    by_rows = _stored_by_rows(path)
    if "NOE" in by_rows:
        mesh.points = _unscrambled(mesh.points)
    for block in mesh.cells:
        if block.type in map(med_to_meshio_type.get, by_rows):
            block.data = _unscrambled(block.data)
    raw = from_meshio(mesh)
    if "cell_tags" in mesh.cell_data:
        raw.element_sets += _of_families(np.concatenate(mesh.cell_data["cell_tags"]), mesh.cell_tags)
    if "point_tags" in mesh.point_data:
        raw.node_sets += _of_families(mesh.point_data["point_tags"], mesh.point_tags)
    return raw


def _of_families(tags: Any, groups: dict[int | None, list[str]]) -> list[RawSet]:
    members = defaultdict(list)
    for family in sets_by_tag(np.arange(len(tags)), tags):
        for name in groups.get(family.number, ()):
            members[name.strip("\0 ")].append(family.members)
    return [RawSet(name, None, np.concatenate(parts)) for name, parts in members.items()]


def _stored_by_rows(path: Path) -> set[str]:
    """NOE for the nodes, and types of element. MED 6 may store them so, but meshio reads all by columns."""
    import h5py

    found = set()

    def note(name: str, item: Any) -> None:
        if name.endswith(("/COO", "/NOD")) and item.attrs.get("ILC") == 0:
            found.add(name.split("/")[-2])

    with h5py.File(path) as file:
        file["ENS_MAA"].visititems(note)
    return found


def _unscrambled(table: np.ndarray) -> np.ndarray:
    return table.ravel(order="F").reshape(table.shape)
