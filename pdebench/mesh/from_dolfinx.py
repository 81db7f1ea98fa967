"""A user's DOLFINx mesh and its tags, as if they had been saved and read."""

from collections.abc import Mapping
from typing import Any

import dolfinx
import numpy as np

from pdebench.core.arrays import Integers
from pdebench.core.errors import InputError
from pdebench.mesh.files.data import MeshData
from pdebench.mesh.files.node_orders import as_in_files
from pdebench.mesh.files.raw import Elements, RawMesh, in_space, sets_by_tag
from pdebench.mesh.files.tidy import tidy
from pdebench.mesh.node_tables import row_labels
from pdebench.mesh.shapes import DIMENSIONS, SIDE_SHAPES, sides


def copied_mesh(mesh: Any, *extras: Any) -> MeshData:
    """Collective on the mesh's ranks, each of which gets the whole.

    `extras` are MeshTags, None, or a dict that gives each group's name its dimension and number.
    """
    topology, geometry, shape = mesh.topology, mesh.geometry, mesh.topology.cell_name()
    if DIMENSIONS[shape] < 2 or shape in ("prism", "pyramid"):
        raise InputError(f"unsupported cell type: it has {shape}s")
    numbers = geometry.input_global_indices

    def gathered(own: np.ndarray) -> np.ndarray:
        return np.concatenate(mesh.comm.allgather(own))

    known, first = np.unique(gathered(numbers), return_index=True)
    points = gathered(geometry.x)[first]
    by_place = np.lexsort(points.T)
    renumbered = np.argsort(by_place)

    def add(kind: str, nodes: Integers, tags: Integers | None = None) -> None:
        """In an order that does not depend on the ranks."""
        nodes = renumbered[np.searchsorted(known, gathered(numbers[nodes]))]
        if nodes.shape[1] == DIMENSIONS[kind] + 1:
            nodes.sort(axis=1)
        order = np.argsort(row_labels(np.sort(nodes, axis=1))[0], kind="stable")
        if tags is not None:
            raw.element_sets += sets_by_tag(raw.element_count + np.arange(len(nodes)), gathered(tags)[order])
        raw.blocks.append(Elements(kind, as_in_files(kind, nodes[order])))

    raw = RawMesh(in_space(points[by_place]))
    add(shape, geometry.dofmaps[0])
    for extra in extras:
        if isinstance(extra, Mapping):
            raw.names |= {
                (int(dimension), int(number)): str(name) for name, (dimension, number) in extra.items()
            }
        elif extra is None:
            continue
        elif not isinstance(extra, dolfinx.mesh.MeshTags) or extra.topology is not topology._cpp_object:
            raise InputError("it may be followed only by its own MeshTags, and a dict that names them")
        elif extra.dim == topology.dim:
            add(shape, geometry.dofmaps[0][extra.indices], extra.values)
        elif extra.dim == topology.dim - 1:
            topology.create_connectivity(extra.dim, topology.dim)
            count = sides(shape).shape[1]
            corners = dolfinx.mesh.entities_to_geometry(mesh, extra.dim, extra.indices)[:, :count]
            add(SIDE_SHAPES[count], corners, extra.values)
    return tidy(raw)
