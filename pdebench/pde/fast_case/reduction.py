"""Reduce a statement in the fast case to the arrays that the edge solvers need. None is a DOLFINx object."""

from dataclasses import dataclass
from typing import Any

import dolfinx
import numpy as np
import ufl
from scipy import sparse

from pdebench.core.arrays import Floats, Integers
from pdebench.core.inputs import Inputs
from pdebench.fields.field import KarhunenLoeveField
from pdebench.linalg.partition import Partition
from pdebench.mesh.domain import Domain
from pdebench.mesh.domains import UnitBox
from pdebench.mesh.shapes import SIMPLICES, determinants
from pdebench.parallel.resources import memory_per_rank
from pdebench.pde.edge_solvers.edge_system import EdgeProblem, EdgeSystem
from pdebench.pde.fast_case.edges import Edges, find_edges, merged
from pdebench.pde.fast_case.recognition import DiffusionForms, NotFastCase, diffusion_forms, edges_per_cell
from pdebench.pde.forms import compile_form
from pdebench.pde.placed_fields.expansion import Expansion
from pdebench.pde.placed_fields.placed_modes import PlacedModes
from pdebench.pde.statement.measures import Subdomains
from pdebench.pde.statement.problem import Statement

#: By dimension, the peak bytes while building, with multigrid's share: for each cell, and for each edge
_BYTES = {2: (825, 125), 3: (520, 247)}


@dataclass(frozen=True, eq=False)
class Simplices:
    """A mesh file's cells, each cut into equally many, on which to judge how smooth a solution is."""

    nodes: Integers  # (simplices, d + 1) the dofs at each one's vertices
    node_points: Floats  # (dofs, d), set at vertices only
    conductances: Floats  # as in Edges, shared among the simplices of a cell
    cell_of_point: Integers  # (points,)


@dataclass(frozen=True, eq=False)
class Modes:
    """A coefficient that is exp of a RandomField."""

    field: KarhunenLoeveField
    points: Floats  # (points, d) where the field is taken, in the order of the expansion
    expansion: Expansion
    simplices: Simplices | None


@dataclass(frozen=True, eq=False)
class Pieces:
    """A coefficient that is constant on each of a few pieces, which are the problem's points."""

    inputs: Inputs
    is_input: np.ndarray  # (pieces,)
    fixed: Floats  # (pieces,) the field's value where it is no input
    is_log: bool  # as in DiffusionForms


@dataclass(frozen=True, eq=False)
class Reduced:
    problem: EdgeProblem
    partition: Partition
    dimension: int
    sign: float  # as in Edges
    coefficient: Modes | Pieces


def edge_bytes(domain: Domain, element: Any) -> float:
    for_cell, for_edge = _BYTES[domain.dimension]
    return float(min(domain.cell_count, 10**30)) * (for_cell + for_edge * edges_per_cell(element))


def reduce_to_edges(statement: Statement) -> Reduced:
    """Collective. Raises NotFastCase on every rank, or on none."""
    forms, unknowns, comm = diffusion_forms(statement), statement.unknowns, statement.comm
    needed = edge_bytes(statement.domain, unknowns.space.ufl_element()) / comm.size
    if comm.allreduce(needed > memory_per_rank()):
        raise NotFastCase("its edges would not fit in the memory")
    for known in statement.inputs.fields.values():
        if not known.inputs:
            known.fill(np.empty((1, 0)), known.function.x.array[:, None])
    (edges, coefficient), values = _edges(statement, forms), statement.dirichlet.values

    def assemble(form: Any) -> Floats:
        return sum((_assemble(integral) for integral in form.integrals()), np.zeros(unknowns.size))

    load, functionals = (
        edges.sign * assemble(forms.load),
        statement.outputs.linear_rows(forms.random, assemble)[0],
    )
    if comm.allreduce(not (np.isfinite(load).all() and np.isfinite(functionals.data).all())):
        raise NotFastCase("its load or an output is not finite")
    boundary = np.column_stack([values.constant, np.zeros(unknowns.size)])
    system = EdgeSystem(*edges[:3], load, np.zeros(unknowns.size), values.given, boundary)
    shares, offsets = _fluxes(statement)
    kind = isinstance(coefficient, Pieces), statement.domain.is_square
    problem = EdgeProblem(system, functionals, edges.sign * shares, offsets, *kind)
    return Reduced(problem, unknowns.partition, statement.domain.dimension, edges.sign, coefficient)


def _edges(statement: Statement, forms: DiffusionForms) -> tuple[Edges, Modes | Pieces]:
    field, space = forms.field, statement.unknowns.space
    if isinstance(field, PlacedModes):
        edges = find_edges(forms, space, field.point_order)
        simplices = _simplices(statement, edges.conductances, field.point_order)
        return edges, Modes(field.field, field.points, field.expansion, simplices)
    edges = find_edges(forms, space, np.arange(len(space.dofmap.list)))
    pieces = Pieces(statement.inputs.inputs, field.is_input, field.fixed, forms.is_log)
    piece = np.repeat(field.piece_of_cell, np.diff(edges.start))
    return Edges(*merged(piece, edges.nodes, edges.weights, len(field.fixed)), *edges[3:]), pieces


def _assemble(integral: Any) -> Floats:
    """Every subdomain goes by one number, so that one compiled kernel serves them all."""
    if (number := integral.subdomain_id()) != "everywhere":
        entities = dict(integral.subdomain_data())[number]
        integral = integral.reconstruct(subdomain_id=1, subdomain_data=Subdomains([(1, entities)]))
    return np.array(dolfinx.fem.assemble_vector(compile_form(ufl.Form([integral]))).array)


def _fluxes(statement: Statement) -> tuple[sparse.csr_array, Floats]:
    """An EdgeProblem's shares and offsets."""
    levels, outputs = statement.dirichlet.values.constant, statement.outputs.each
    shares, offsets = sparse.lil_array((len(outputs), len(levels))), np.zeros(len(outputs))
    for number, quantity in enumerate(outputs):
        if quantity.shares is not None:
            nodes = np.flatnonzero(quantity.shares.x.array)
            shares[number, nodes] = quantity.shares.x.array[nodes]
            offsets[number] = max(statement.comm.allgather(levels[nodes].max(initial=-np.inf)))
    return shares.tocsr(), offsets


def _simplices(statement: Statement, conductances: Floats, order: Integers) -> Simplices | None:
    domain = statement.domain
    if isinstance(domain, UnitBox) or statement.comm.size > 1:
        return None
    unknowns, geometry, pieces = statement.unknowns, statement.mesh.geometry, SIMPLICES[domain.cell_type]
    nodes, in_geometry = (
        table[:, pieces].reshape(-1, domain.dimension + 1)
        for table in (unknowns.cell_dofs, geometry.dofmaps[0])
    )
    node_points = np.zeros((unknowns.size, domain.dimension))
    node_points[nodes] = corners = geometry.x[:, : domain.dimension][in_geometry]
    if not domain.is_affine and not determinants(corners[:, 1:] - corners[:, :1]).all():
        return None
    shares = np.repeat(conductances / len(pieces), len(pieces))
    return Simplices(nodes, node_points, shares, order // (len(order) // len(conductances)))
