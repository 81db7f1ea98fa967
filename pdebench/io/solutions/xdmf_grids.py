"""The XML that tells ParaView what the arrays of an HDF5 file are."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import h5py
import numpy as np

from pdebench.core.arrays import Floats, Integers

#: By dimension and number of corners
_CELL_TYPES = {(2, 3): "Triangle", (2, 4): "Quadrilateral", (3, 4): "Tetrahedron", (3, 8): "Hexahedron"}


class MeshArrays(NamedTuple):
    """A mesh, and arrays on it by name. Each is (places,), or (places, *shape) for vectors and tensors."""

    points: Floats
    cells: Integers
    on_vertices: Mapping[str, Floats]
    on_cells: Mapping[str, Floats]
    #: For a problem in time: each time, and those arrays on vertices that are known then. Read only once.
    history: Iterable[tuple[float, Mapping[str, Floats]]] = ()


def write_grids(file: h5py.File, file_name: str, mesh: MeshArrays) -> bytes:
    """Store the arrays, one time after another, and return the XDMF that refers to them in `file_name`."""
    dimension = mesh.points.shape[1]

    def stored(tag: str, name: str, values: np.ndarray, **keys: str) -> Element:
        file[name] = values
        element = Element(tag, keys)
        SubElement(
            element,
            "DataItem",
            Format="HDF",
            DataType="Float" if values.dtype.kind == "f" else "Int",
            Precision=str(values.itemsize),
            Dimensions=" ".join(map(str, values.shape)),
        ).text = f"{file_name}:/{name}"
        return element

    def attributes(arrays: Mapping[str, Floats], centre: str, group: str = "") -> list[Element]:
        shaped = ((name, *_for_paraview(values, dimension)) for name, values in arrays.items())
        return [
            stored("Attribute", group + name, values, Name=name, AttributeType=kind, Center=centre)
            for name, kind, values in shaped
        ]

    cell_type, count = _CELL_TYPES[dimension, mesh.cells.shape[1]], str(len(mesh.cells))
    frame = [
        stored("Topology", "cells", mesh.cells, TopologyType=cell_type, NumberOfElements=count),
        stored("Geometry", "points", mesh.points, GeometryType="XYZ"[:dimension]),
    ]
    at_end, on_cells = attributes(mesh.on_vertices, "Node"), attributes(mesh.on_cells, "Cell")
    steps = [
        (float(time), attributes(arrays, "Node", f"steps/{step}/"))
        for step, (time, arrays) in enumerate(mesh.history)
    ]

    root = Element("Xdmf", Version="3.0")
    whole = SubElement(SubElement(root, "Domain"), "Grid", Name="mesh")
    if steps:
        file["times"] = [time for time, _ in steps]
        steps[-1] = (steps[-1][0], at_end)
        whole.attrib |= {"GridType": "Collection", "CollectionType": "Temporal"}
        for time, on_vertices in steps:
            grid = SubElement(whole, "Grid", Name="mesh", GridType="Uniform")
            grid.extend([Element("Time", Value=repr(time)), *frame, *on_vertices, *on_cells])
    else:
        whole.extend([*frame, *at_end, *on_cells])
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def _for_paraview(values: Floats, dimension: int) -> tuple[str, Floats]:
    """XDMF's kind of attribute, and the array as that needs it: vectors and tensors always have 3 axes."""
    shape = values.shape[1:]
    if shape in ((dimension,), (dimension, dimension)):
        padded = np.pad(values, [(0, 0), *[(0, 3 - dimension)] * len(shape)])
        return "Vector" if len(shape) == 1 else "Tensor", padded.reshape(len(values), -1)
    return ("Matrix", values.reshape(len(values), -1, 1)) if shape else ("Scalar", values)
