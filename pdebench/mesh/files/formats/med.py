"""Salome's MED, whose named groups meshio returns as families."""

import io
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from pdebench.mesh.files.formats.meshio_meshes import call_meshio_on, from_meshio
from pdebench.mesh.files.raw import RawMesh, RawSet, sets_by_tag


def read_med(path: Path) -> RawMesh:
    """Each element and node has the number of a family, and each family belongs to some named groups."""
    from meshio.med._med import med_to_meshio_type

    med_to_meshio_type.update(QU9="quad9", H27="hexahedron27")  # which meshio lacks
    mesh = call_meshio_on(_plainest(path), "med")
    raw = from_meshio(mesh)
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


def _plainest(path: Path) -> bytes:
    """A copy without what meshio fails on or misreads."""
    import h5py

    buffer, names = io.BytesIO(), list[str]()
    with h5py.File(path) as file, h5py.File(buffer, "w") as copy:
        for name in {"ENS_MAA", "FAS"} & set(file):  # not the fields
            file.copy(name, copy)
        copy.visit(names.append)
        for name in reversed(names):
            item, parts = copy[name], ["", *name.split("/")]
            if parts[-1] in ("COO", "NOD") and item.attrs.get("ILC") == 0:  # MED 6 may store them by rows
                item[...] = item[()].reshape(item.attrs["NBR"], -1).ravel(order="F")
            elif parts[-2] == "MAI" and "NOD" in item and "FAM" not in item:  # elements of no family
                item["FAM"] = np.zeros(item["NOD"].attrs["NBR"], int)
            elif parts[-2] in ("ELEME", "NOEUD") and "GRO" not in item:  # a family of no group
                del copy[name]
    return buffer.getvalue()
