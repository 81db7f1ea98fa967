"""A form's integrals, sorted by the cells or facets that they run over."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import dolfinx
import dolfinx.cpp
import numpy as np
import ufl

from pdebench.core.arrays import Integers
from pdebench.pde.assembly.kernel_layout import ENTITY_SHAPES


def by_subdomain(form: ufl.Form) -> Iterator[tuple[ufl.Form, Integers]]:
    """For each subdomain that is not empty: its integrals, as if over the whole mesh, and its entities.

    Entities are an int32 array, (entities, sides, words) as in ENTITY_SHAPES.
    """
    groups = defaultdict(list)
    for integral in form.integrals():
        labels = integral.subdomain_id()
        for label in labels if isinstance(labels, tuple) else [labels]:
            groups[integral.integral_type(), label, id(integral.subdomain_data())].append(integral)
    mesh = form.ufl_domain().ufl_cargo()
    for (kind, label, _), integrals in groups.items():
        given = [integrals[0].subdomain_data(), *form.subdomain_data()[form.ufl_domain()][kind]]
        entities = _entities(mesh, kind, label, next((data for data in given if data is not None), []))
        if len(entities):
            yield ufl.Form([_everywhere(integral) for integral in integrals]), entities


def _everywhere(integral: ufl.Integral) -> ufl.Integral:
    kind, domain = integral.integral_type(), integral.ufl_domain()
    return ufl.Integral(integral.integrand(), kind, domain, "everywhere", integral.metadata(), None)


def _entities(mesh: Any, kind: str, label: int | str, data: Any) -> Integers:
    topology, integral_type = mesh.topology, getattr(dolfinx.fem.IntegralType, kind)
    cells = topology.index_map(topology.dim)
    limits = [cells.size_local + cells.num_ghosts]
    if kind != "cell":
        limits.append(dolfinx.cpp.mesh.cell_num_entities(topology.cell_type, topology.dim - 1))
        topology.create_entities(topology.dim - 1)
        topology.create_connectivity(topology.dim - 1, topology.dim)
        topology.create_connectivity(topology.dim, topology.dim - 1)
    if label not in ("everywhere", "otherwise"):
        if not isinstance(data, list):
            data = dolfinx.fem.forms.get_integration_domains(integral_type, data, [int(label)])
        found: Any = next((entities for each, entities in data if each == label), [])
    elif kind == "cell":
        found = np.arange(cells.size_local, dtype=np.int32)
    else:
        facets: Any = dolfinx.cpp.mesh.exterior_facet_indices(topology)
        if kind == "interior_facet":
            cells_of = topology.connectivity(topology.dim - 1, topology.dim)
            facets = np.flatnonzero(np.diff(cells_of.offsets) == 2).astype(np.int32)
        found = dolfinx.cpp.fem.compute_integration_domains(integral_type, topology, facets)
    rows = np.reshape(found, (-1, ENTITY_SHAPES[kind][0], len(limits))).astype(np.int32)
    if ((rows < 0) | (rows >= limits)).any():
        raise ValueError(f"subdomain {label} names cells or facets that the mesh does not have")
    if kind != "interior_facet":
        return rows
    topology.create_entity_permutations()
    return np.dstack([rows, topology.get_facet_permutations()[rows @ np.array([limits[1], 1])]])
