"""Reduce the finite-element problem to the arrays that the solvers need. No DOLFINx object outlives this."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import basix.ufl
import dolfinx
import numpy as np
import ufl
from scipy import sparse

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.core.wording import option
from pdebench.linalg.partition import Partition
from pdebench.mesh.domains import Domain
from pdebench.mesh.locate import locate_points
from pdebench.mesh.whole_mesh import WholeMesh
from pdebench.parallel.resources import require_memory
from pdebench.pde import forms
from pdebench.pde.edges import find_edges
from pdebench.pde.flux import Facets, flux_shares
from pdebench.pde.inputs.tabulate import line_order
from pdebench.pde.named_outputs import NamedOutput
from pdebench.pde.settings import DiffusionSettings
from pdebench.pde.solvers.edge_system import EdgeProblem, EdgeSystem

#: Peak bytes a cell while building, with multigrid's share, by dimension and degree
_BYTES_PER_CELL = {(2, 1): 1200, (2, 2): 12_000, (3, 1): 2000, (3, 2): 45_000}
#: The degree of the rule at whose points a is taken. That of degree 1 is the centroid.
_QUADRATURE = {(2, 1): 1, (2, 2): 4, (3, 1): 1, (3, 2): 2}


@dataclass(frozen=True)
class Discretisation:
    problem: EdgeProblem
    partition: Partition
    points: Floats  # (points, d) where a is taken, sorted with the first axis fastest
    point_order: Integers  # (points,) the place that each had before sorting, cell by cell
    cell_nodes: Integers  # (cells, d + 1) the nodes at each cell's vertices
    node_points: Floats  # (nodes, d), set at vertices only
    region_means: Floats  # (cells,) what the regions add to log a
    splits_nodes: bool  # whether f is a flux that takes only a share of some nodes'

    @cached_property
    def cell_extent(self) -> Floats:
        """(d,) the extent of a cell along each axis, averaged over space, where large cells count most."""
        extents = np.ptp(self.node_points[self.cell_nodes.T], axis=0)
        return np.average(extents, axis=0, weights=extents.prod(axis=1))

    @cached_property
    def whole(self) -> WholeMesh:
        """Collective."""
        return WholeMesh(self.partition.comm, self.partition.global_index, self.cell_nodes, self.node_points)


def building_bytes(cells: int, dimension: int, degree: int) -> float:
    return float(min(cells, 10**30)) * _BYTES_PER_CELL[dimension, degree]


def discretise(domain: Domain, settings: DiffusionSettings, comm: Any) -> Discretisation:
    """Collective on `comm`."""
    kind = (domain.dimension, settings.degree)
    require_memory(
        building_bytes(domain.cell_count, *kind) / comm.size,
        f"mesh {settings.mesh}",
        f"use a coarser mesh, or share it with {option('ranks_per_sample')}",
    )
    dirichlet = domain.dirichlet(settings.dirichlet)
    domain.check_anchored(dirichlet)
    spaces = _Spaces(domain, domain.build(comm), settings.degree, _QUADRATURE[kind])

    partition = spaces.partition(comm)
    boundary, fixed = np.zeros((spaces.nodes, 2)), np.zeros(spaces.nodes, bool)
    for name, value in dirichlet.items():
        nodes = spaces.boundary_nodes(name)
        boundary[nodes, 0], fixed[nodes] = value, True
    nothing, rows = sparse.csr_array((1, spaces.nodes)), []
    outputs = {text: NamedOutput.parse(text) for text in settings.outputs.values()}
    located = [text for text, output in outputs.items() if output.kind == "point"]
    at_points = spaces.at_points([outputs[text].point for text in located], "the output point")
    for text in settings.outputs.values():
        if (output := outputs[text]).kind == "flux":
            shares = flux_shares(
                spaces.dirichlet_facets(dirichlet, output.groups, partition), partition, text
            )
            offset = max(comm.allgather(boundary[shares > 0, 0].max(initial=-np.inf)))
            rows.append((nothing, sparse.csr_array(shares[None]), offset))
            continue
        functional = (
            at_points[[located.index(text)]]
            if output.point
            else sparse.csr_array(spaces.functional(output)[None])
        )
        if not comm.allreduce((np.abs(functional.data[~fixed[functional.indices]]) > 1e-12).any()):
            name = domain.default_output if output == NamedOutput("boundary") else text
            raise InputError(
                f"output {name} lies on a Dirichlet boundary, so f would be constant; "
                "choose another, such as domain or flux:NAME"
            )
        rows.append((functional, nothing, 0.0))
    if not comm.allreduce(not fixed.all()):
        raise InputError("every node of the mesh is on a Dirichlet boundary; use a finer mesh")

    points = spaces.quadrature_points()
    order = line_order(points)
    load = spaces.integral(np.full(len(spaces.cell_dofs), settings.source))
    for name, inflow in (settings.inflow or {}).items():
        if fixed[spaces.boundary_nodes(name)].all() and comm.size == 1:
            raise InputError(f"inflow on {name} has no effect, as that is a Dirichlet boundary")
        load += inflow * spaces._boundary_integral((name,))
    if settings.wells:
        wells = np.array(settings.wells)
        load += wells[:, -1] @ spaces.at_points(wells[:, :-1], "the well")
    means = np.zeros(len(spaces.cell_dofs))
    if isinstance(settings.mean, dict):
        region = domain.divided_into(list(settings.mean))[spaces.mesh.topology.original_cell_index]
        means = np.array(list(settings.mean.values()))[region]
    cell_nodes = spaces.cell_dofs[:, : domain.dimension + 1].copy()
    node_points = np.zeros((spaces.nodes, domain.dimension))
    node_points[cell_nodes] = spaces.corners
    start, ends, weights = find_edges(spaces.space, spaces.a, spaces.dx, order)
    if means.any():
        weights *= np.repeat(np.exp(means)[order // spaces.a_dofs.shape[1]], np.diff(start))
    system = EdgeSystem(start, ends, weights, load, np.zeros(spaces.nodes), fixed, boundary)
    functionals, every_share, offsets = zip(*rows, strict=True)
    problem = EdgeProblem(system, sparse.vstack(functionals), sparse.vstack(every_share), np.array(offsets))
    splits = bool(comm.allreduce((problem.shares.data % 1).any()))
    return Discretisation(problem, partition, points[order], order, cell_nodes, node_points, means, splits)


class _Spaces:
    """The function spaces on one mesh, and what is assembled on them."""

    def __init__(self, domain: Domain, mesh: Any, degree: int, quadrature: int) -> None:
        self.domain, self.mesh = domain, mesh
        mesh.topology.create_connectivity(domain.dimension - 1, domain.dimension)
        self.space = dolfinx.fem.functionspace(mesh, ("Lagrange", degree))
        self.cell_dofs = self.space.dofmap.list
        self.index_map = self.space.dofmap.index_map
        self.nodes = self.index_map.size_local + self.index_map.num_ghosts
        self.corners = mesh.geometry.x[:, : domain.dimension][mesh.geometry.dofmaps[0]]
        element = basix.ufl.quadrature_element(mesh.basix_cell(), degree=quadrature)
        self.reference_points = element.custom_quadrature()[0]
        self.a = dolfinx.fem.Function(dolfinx.fem.functionspace(mesh, element))
        self.a_dofs = self.a.function_space.dofmap.list
        self.dx = ufl.Measure("dx", mesh, metadata={"quadrature_degree": quadrature})

    def partition(self, comm: Any) -> Partition:
        local = np.arange(self.nodes, dtype=np.int32)
        return Partition(comm, self.index_map.size_local, self.index_map.local_to_global(local))

    def boundary_nodes(self, name: str) -> Integers:
        facets = self.domain.facets(self.mesh, name).astype(np.int32)
        return dolfinx.fem.locate_dofs_topological(self.space, self.domain.dimension - 1, facets)

    def dirichlet_facets(
        self, dirichlet: dict[str, float], measured: tuple[str, ...], partition: Partition
    ) -> Facets:
        d, topology = self.domain.dimension, self.mesh.topology
        cells_of = topology.connectivity(d - 1, d)
        levels, named = np.full(cells_of.num_nodes, np.nan), np.zeros(cells_of.num_nodes, bool)
        for name, value in dirichlet.items():
            levels[self.domain.facets(self.mesh, name)] = value
        for name in measured:
            named[self.domain.facets(self.mesh, name)] = True
        if partition.comm.allreduce(np.isnan(levels[named]).any()):
            output = f"flux:{','.join(measured)}"
            raise InputError(f"output {output} needs a Dirichlet boundary; those are {', '.join(dirichlet)}")
        facets = np.flatnonzero(~np.isnan(levels))
        cells = cells_of.array[cells_of.offsets[facets]][:, None]
        facets_of = topology.connectivity(d, d - 1).array.reshape(-1, d + 1)
        sides = (facets_of[cells[:, 0]] == facets[:, None]).argmax(axis=1)
        places = np.array(self.space.element.basix_element.entity_closure_dofs[d - 1])[sides]
        nodes = partition.global_index[self.cell_dofs[cells, places]]
        return Facets(nodes, self.corners[cells, places[:, :d]], levels[facets], named[facets])

    def quadrature_points(self) -> Floats:
        origins = self.corners[:, :1]
        return (origins + self.reference_points @ (self.corners[:, 1:] - origins)).reshape(
            -1, self.domain.dimension
        )

    def integral(self, cell_weights: Floats) -> Floats:
        self.a.x.array[self.a_dofs] = cell_weights[:, None]
        return _assemble(forms.integral(self.space, self.a, self.dx))

    def functional(self, output: NamedOutput) -> Floats:
        if output.kind == "domain":
            inside = np.full(len(self.cell_dofs), 0.0 if output.groups else 1.0)
            for name in output.groups:
                inside[self.domain.cells(self.mesh, name)] = 1.0
            vector = self.integral(inside)
        else:
            vector = self._boundary_integral(output.groups or (self.domain.default_output,))
        return vector / self.mesh.comm.allreduce(vector.sum())

    def _boundary_integral(self, names: tuple[str, ...]) -> Floats:
        facets = np.unique(np.concatenate([self.domain.facets(self.mesh, name) for name in names]))
        outside = np.isin(facets, dolfinx.mesh.exterior_facet_indices(self.mesh.topology))
        if self.mesh.comm.allreduce(not outside.all()) or not self.mesh.comm.allreduce(len(facets)):
            raise InputError(f"the output boundary {', '.join(names)} must lie on the outside of the mesh")
        tags = dolfinx.mesh.meshtags(self.mesh, self.domain.dimension - 1, facets, np.ones_like(facets))
        return _assemble(forms.integral(self.space, 1, ufl.Measure("ds", self.mesh, subdomain_data=tags)(1)))

    def at_points(self, points: Any, what: str) -> sparse.csr_array:
        if not len(points):
            return sparse.csr_array((0, self.nodes))
        for point in points:
            if len(point) != self.domain.dimension:
                raise InputError(f"{what} needs {self.domain.dimension} coordinates, not {len(point)}")
        which, cells, reference = locate_points(self.mesh, points, what)
        weights = (
            np.ravel(self.space.element.basix_element.tabulate(0, reference)) if len(which) else np.zeros(0)
        )
        places = np.repeat(which, self.cell_dofs.shape[1]), self.cell_dofs[cells].ravel()
        return sparse.csr_array((weights, places), (len(points), self.nodes))


def _assemble(form: Any) -> Floats:
    return dolfinx.fem.assemble_vector(forms.compile_form(form)).array.copy()
