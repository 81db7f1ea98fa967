"""The solution's function space: its parts, their components, and where each dof lies."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import basix
import basix.ufl
import dolfinx
import numpy as np
import ufl
from scipy import sparse

from pdebench.core.arguments import described
from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.linalg.partition import Partition
from pdebench.mesh.cell_maps import in_every_cell
from pdebench.mesh.locate import locate_points

_ELEMENTS = 'such as ("P", 1), ("P", 2, (2,)) for a vector, or a list of these for a mixed space'
#: Beyond this, a single cell's matrix takes minutes to compile.
MAX_DEGREE = 6


class ScalarComponent(NamedTuple):
    """One scalar component of u."""

    part: int
    element: Any  # Basix's
    columns: Integers  # its places among a cell's dofs


def read_element(given: Any, cell_type: str) -> Any:
    """The UFL element for what `dolfinx.fem.functionspace` takes, or for a list of such."""
    try:
        element = _element(given, cell_type)
    except (TypeError, ValueError, RuntimeError, AttributeError) as error:
        shown = f"{given!r:.80}" if isinstance(given, tuple | list) else described(given)
        raise InputError(
            f"element should be a family and a degree, {_ELEMENTS}, not {shown}: {error}"
        ) from None
    if element.cell.cellname != cell_type:
        raise InputError(
            f"the element is for a {element.cell.cellname}, but the mesh's cell is a {cell_type}"
        )
    for part in parts_of(element):
        if part.is_mixed or part.is_symmetric or part.element_family != basix.ElementFamily.P:
            raise InputError(f"element should be of the Lagrange family, {_ELEMENTS}, not {part!s:.120}")
        if not part.basix_element.interpolation_is_identity:
            raise InputError("element should be a Lagrange element whose dofs are its values at nodes")
    return element


def _element(given: Any, cell_type: str) -> Any:
    if isinstance(given, ufl.AbstractFiniteElement):
        return given
    if not isinstance(given, Sequence) or isinstance(given, str) or not given:
        raise TypeError("it is no tuple")
    if not isinstance(given[0], str):
        parts = [_element(part, cell_type) for part in given]
        return basix.ufl.mixed_element(parts) if len(parts) > 1 else parts[0]
    family, degree, shape, symmetry = dolfinx.fem.ElementMetaData(*given)
    if not 0 <= degree <= MAX_DEGREE:
        raise ValueError(f"the degree is limited to {MAX_DEGREE}")
    if shape is not None and not (shape := tuple(shape)) == tuple(size for size in shape if size > 0):
        raise ValueError("the shape needs positive sizes")
    return basix.ufl.element(family, cell_type, degree, shape=shape or None, symmetry=symmetry)


def parts_of(element: Any) -> list[Any]:
    return list(element.sub_elements) if element.is_mixed else [element]


def component_expression(function: Any, component: int) -> Any:
    """Components are counted through all parts, with the last index fastest."""
    shape = function.ufl_shape
    return function[tuple(map(int, np.unravel_index(component, shape)))] if shape else function


class Unknowns:
    """Dofs are numbered as on this rank, ghosts last, with each component counted. Methods are collective.

    A vector is *consistent* if ghosts repeat their owners' values, as a solution does, and *additive* if the
    ranks' entries add up to the whole, as an assembled vector does.
    """

    def __init__(self, mesh: Any, element: Any) -> None:
        self.mesh, self.comm = mesh, mesh.comm
        self.space = dolfinx.fem.functionspace(mesh, element)
        self.degree: int = element.embedded_superdegree
        #: The shape of each part's value
        self.shapes: list[tuple[int, ...]] = [part.reference_value_shape for part in parts_of(element)]
        self.components: list[ScalarComponent] = []
        start = 0
        for number, part in enumerate(parts_of(element)):
            columns = start + np.arange(part.dim).reshape(-1, part.block_size).T
            self.components += [ScalarComponent(number, part.basix_element, own) for own in columns]
            start += part.dim
        index_map, self._block = self.space.dofmap.index_map, self.space.dofmap.index_map_bs
        self.owned: int = self._block * index_map.size_local
        self.size: int = self.owned + self._block * index_map.num_ghosts
        self.total: int = self._block * index_map.size_global

    def _unrolled(self, nodes: Integers) -> Integers:
        if self._block == 1:
            return nodes
        dofs = self._block * nodes[..., None] + np.arange(self._block, dtype=nodes.dtype)
        return dofs.reshape(*nodes.shape[:-1], self._block * nodes.shape[-1])

    @cached_property
    def cell_dofs(self) -> Integers:
        return self._unrolled(self.space.dofmap.list)

    @cached_property
    def partition(self) -> Partition:
        nodes = np.arange(self.size // self._block, dtype=np.int32)
        return Partition(
            self.comm, self.owned, self._unrolled(self.space.dofmap.index_map.local_to_global(nodes))
        )

    def partition_of(self, chosen: np.ndarray) -> Partition:
        """That of some of the dofs, which are numbered anew. `chosen` (dofs,) is consistent."""
        own, numbers = np.flatnonzero(chosen[: self.owned]), np.zeros(self.size)
        numbers[own] = (self.comm.exscan(len(own)) or 0) + np.arange(len(own))
        return Partition(self.comm, len(own), self.summed(numbers)[chosen].astype(np.int64))

    @cached_property
    def component_of(self) -> Integers:
        """(dofs,)"""
        numbers = np.zeros(self.size, np.int32)
        for number, component in enumerate(self.components[1:], 1):
            numbers[self.cell_dofs[:, component.columns]] = number
        return numbers

    @cached_property
    def part_of(self) -> Integers:
        """(dofs,)"""
        return np.array([component.part for component in self.components], np.int32)[self.component_of]

    @cached_property
    def points(self) -> Floats:
        """(dofs, d)"""
        points = np.empty((self.size, self.mesh.geometry.dim))
        for component in self.components:
            points[self.cell_dofs[:, component.columns]] = in_every_cell(self.mesh, component.element.points)
        # A node on a side of the box must lie exactly on it, for functions such as sqrt(1 - x).
        for axis, vertices in zip(points.T, self.mesh.geometry.x.T, strict=False):
            lower, upper = vertices.min(initial=np.inf), vertices.max(initial=-np.inf)
            for side in (lower, upper):
                axis[np.abs(axis - side) < 1e-14 * max(abs(lower), abs(upper))] = side
        return points

    def on_facets(self, facets: Integers) -> Integers:
        """The dofs on these facets, and on those that other ranks give."""
        side = self.mesh.topology.dim - 1
        return self._unrolled(dolfinx.fem.locate_dofs_topological(self.space, side, facets.astype(np.int32)))

    def summed(self, additive: Floats) -> Floats:
        """The consistent form of a (dofs, 1) or (dofs,) vector. On one rank, any array is so already."""
        if self.comm.size == 1:
            return additive
        vector = self._shared_vector
        vector.array[:] = additive.ravel()
        vector.scatter_reverse(dolfinx.la.InsertMode.add)
        vector.scatter_forward()
        return vector.array.reshape(additive.shape).copy()

    @cached_property
    def _shared_vector(self) -> Any:
        return dolfinx.la.vector(self.space.dofmap.index_map, self._block)

    def at_points(self, points: Floats, what: str) -> list[Any]:
        """For each component, the additive (points, dofs) matrix that gives its values."""
        which, cells, reference = locate_points(self.mesh, points, what)
        matrices = []
        for _, element, columns in self.components:
            weights = element.tabulate(0, reference)[0].ravel() if len(which) else np.zeros(0)
            weights[np.abs(weights) < 1e-12] = 0.0  # so that u is exactly its Dirichlet value on the boundary
            places = np.repeat(which, len(columns)), self.cell_dofs[cells][:, columns].ravel()
            matrices.append(sparse.csr_array((weights, places), (len(points), self.size)))
        return matrices
