"""Where u is fixed, and which of those nodes make up the flux through a boundary."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from pdebench.core.arguments import refuse
from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.mesh.node_tables import place
from pdebench.mesh.shapes import entities
from pdebench.pde.flux import Facets, flux_shares
from pdebench.pde.statement.measures import MeshGroups, group_names
from pdebench.pde.statement.nodal_values import NodalValues
from pdebench.pde.statement.unknowns import Unknowns


class Dirichlet:
    """Making one, and every call, is collective."""

    def __init__(self, given: object, values: NodalValues, unknowns: Unknowns, groups: MeshGroups) -> None:
        if not isinstance(given, Mapping):
            refuse(given, "dirichlet", 'a dict of boundaries and values, such as {"left": 0}')
        self.values, self._unknowns, self._groups = values, unknowns, groups
        #: Each boundary's names, and its value for each component
        self.boundaries: list[tuple[list[str], list[Any]]] = []
        for where, value in given.items():
            if isinstance(where, tuple) and where and all(isinstance(s, numbers.Real) for s in where):
                values.assign(self._at_node(np.array(where, float)), value, f"dirichlet[{where}]")
                continue
            names = group_names(where, "a key of dirichlet")
            dofs = unknowns.on_facets(groups.facets(names))
            self.boundaries.append((names, values.assign(dofs, value, f"dirichlet[{where!r}]")))
        if not unknowns.comm.allreduce(not values.given.all()):
            raise InputError("every node of the mesh is on a Dirichlet boundary; use a finer mesh")

    def _at_node(self, point: Floats) -> Integers:
        points, (lower, upper) = self._unknowns.points, self._groups.domain.bounds()
        if len(point) != len(lower):
            raise InputError(f"a point in dirichlet needs {len(lower)} coordinates, not {len(point)}")
        distances = np.abs(points - point).max(axis=1)
        own = distances.argmin()
        distance, nearest = min(self._unknowns.comm.allgather((distances[own], points[own].tolist())))
        if not distance <= (reach := 1e-8 * (upper - lower).max()):
            raise InputError(
                f"dirichlet fixes u at {place(point[None])}, where the mesh has no node; "
                f"the nearest is {place(np.array([nearest]))}"
            )
        return np.flatnonzero(distances <= reach)

    def flux_shares(self, measured: tuple[str, ...], component: int) -> Floats:
        """(dofs,) the weights with which the residual adds up to minus the flux through `measured`."""
        unknowns, output = self._unknowns, f"flux:{','.join(measured)}"
        topology, geometry, d = unknowns.mesh.topology, unknowns.mesh.geometry, unknowns.mesh.topology.dim
        cells_of = topology.connectivity(d - 1, d)
        levels, (fixed, named) = np.zeros(cells_of.num_nodes), np.zeros((2, cells_of.num_nodes), bool)
        fixing = [
            (names, values[component]) for names, values in self.boundaries if values[component] is not None
        ]
        for names, value in fixing:
            facets = self._groups.facets(names)
            fixed[facets], levels[facets] = True, value if isinstance(value, float) else np.nan
        named[self._groups.facets(measured)] = True
        if unknowns.comm.allreduce((named & ~fixed).any()):
            others = ", ".join(name for names, _ in fixing for name in names) or "none"
            raise InputError(f"output {output} needs a Dirichlet boundary; those are {others}")
        facets = np.flatnonzero(fixed)
        cells = cells_of.array[cells_of.offsets[facets]][:, None]
        facets_of = topology.connectivity(d, d - 1).array.reshape(len(unknowns.cell_dofs), -1)
        sides = (facets_of[cells[:, 0]] == facets[:, None]).argmax(axis=1)
        _, element, columns = unknowns.components[component]
        places = np.array(element.entity_closure_dofs[d - 1])[sides]
        vertices = entities(topology.cell_name(), d - 1)[sides]
        nodes = unknowns.partition.global_index[unknowns.cell_dofs[cells, columns[places]]]
        corners = geometry.x[:, :d][geometry.dofmaps[0][cells, vertices]]
        return flux_shares(Facets(nodes, corners, levels[facets], named[facets]), unknowns.partition, output)
