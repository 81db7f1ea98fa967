"""Solutions on a mesh: XDMF for ParaView, and the rule that no file replaces other results."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.storage.atomic import atomic_path, cannot_write
from pdebench.storage.hdf5 import create_hdf5, open_hdf5


def request_digest(request: dict[str, Any]) -> str:
    """Identifies the settings that decide a file's contents. It is stored as the attribute "request"."""
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()


def claim(paths: Sequence[Path], digest: str, overwrite: bool) -> None:
    """Refuse `paths` unless they can be written and would lose nothing. The first is the HDF5 file."""
    with suppress(InputError), open_hdf5(paths[0]) as file:
        overwrite = overwrite or file.attrs.get("request") == digest
    try:
        for path in filter(Path.exists, paths):
            if not path.is_file():
                raise InputError(f"cannot write {path}: it is not a regular file")
            if not overwrite:
                raise InputError(f"{path} holds other results; choose another --out, or pass --overwrite")
        paths[0].parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise cannot_write(paths[0], error) from None
    if not os.access(paths[0].parent, os.W_OK):
        raise InputError(f"cannot write {paths[0]}: its folder is read-only")


def data_file(xdmf: Path) -> Path:
    """Where an XDMF file's arrays are. Not NAME.h5, which may be a run; and XDMF splits names at colons."""
    return xdmf.with_name(f"{xdmf.stem.replace(':', '-')}.fields.h5")


def write_xdmf(
    path: Path,
    points: Floats,
    cells: Integers,
    fields: dict[str, dict[str, Floats]],
    others: dict[str, Any],
    attributes: dict[str, str],
) -> None:
    """`fields` holds arrays by name under "Node" and "Cell". `others` go into the data file alone.

    meshio could not do this atomically, because it names the data file after the path that it writes to.
    """
    root = ElementTree.Element("Xdmf", Version="3.0")
    grid = ElementTree.SubElement(ElementTree.SubElement(root, "Domain"), "Grid", Name="mesh")
    with create_hdf5(data_file(path)) as file:

        def add(tag: str, name: str, values: np.ndarray, **keys: str) -> None:
            file[name] = values
            item = ElementTree.SubElement(
                ElementTree.SubElement(grid, tag, keys),
                "DataItem",
                Format="HDF",
                DataType="Float" if values.dtype.kind == "f" else "Int",
                Precision=str(values.itemsize),
                Dimensions=" ".join(map(str, values.shape)),
            )
            item.text = f"{data_file(path).name}:/{name}"

        flat = points.shape[1] == 2
        shape = "Triangle" if flat else "Tetrahedron"
        add("Topology", "cells", cells, TopologyType=shape, NumberOfElements=str(len(cells)))
        add("Geometry", "points", points, GeometryType="XY" if flat else "XYZ")
        for centre, arrays in fields.items():
            for name, values in arrays.items():
                add("Attribute", name, values, Name=name, AttributeType="Scalar", Center=centre)
        file.update(others)
        file.attrs.update(attributes)
    ElementTree.indent(root)
    with atomic_path(path) as temporary:
        ElementTree.ElementTree(root).write(temporary, encoding="utf-8", xml_declaration=True)
