"""UFL measures that take the names of a mesh's groups, and one for single points."""

import numbers
from collections.abc import Sequence
from typing import Any

import basix
import basix.ufl
import dolfinx
import numpy as np
import ufl
from numpy.typing import ArrayLike
from ufl.algorithms import estimate_total_polynomial_degree, expand_derivatives, extract_type

from pdebench.core.arguments import refuse
from pdebench.core.arrays import Floats, Integers, real_array
from pdebench.core.errors import InputError
from pdebench.mesh.domain import Domain
from pdebench.mesh.locate import locate_points

#: The integrals that a form may hold, and the names of their measures
MEASURES = {"cell": "dx", "exterior_facet": "ds", "interior_facet": "dS"}


class Subdomains(list[tuple[int, Integers]]):
    """Numbered sets of entities, as `dolfinx.fem.form` takes them. They may overlap."""

    def ufl_id(self) -> int:
        return id(self)


class MeshGroups:
    """The subdomains that a problem's forms use. Adding one is collective."""

    def __init__(self, domain: Domain, mesh: Any) -> None:
        self.domain, self.mesh = domain, mesh
        self.subdomains = {kind: Subdomains() for kind in MEASURES}
        #: What each subdomain's number stands for, whatever the number of ranks
        self.numbers: dict[tuple[str, ...], int] = {}
        #: The same for the Functions that are made here
        self.labels: dict[Any, object] = {}
        self._spaces: dict[int, Any] = {}
        self._side = domain.dimension - 1
        mesh.topology.create_connectivity(self._side, domain.dimension)

    def measure(self, kind: str) -> Any:
        return NamedMeasure(self, ufl.Measure(kind, self.mesh, subdomain_data=self.subdomains[kind]))

    def facets(self, names: Sequence[str]) -> Integers:
        found = [self.domain.facets(self.mesh, name) for name in names]
        return np.unique(np.concatenate(found)).astype(np.int32)

    def named(self, kind: str, names: Sequence[str]) -> int:
        """The number of the union of these groups."""
        if (key := (kind, *names)) not in self.numbers:
            if kind == "cell":
                self._add(key, self._owned([self.domain.cells(self.mesh, name) for name in names]))
            else:
                self._add(key, self._sides(kind, names))
        return self.numbers[key]

    def on_cells(self, cells: Integers, metadata: dict[str, Any]) -> Any:
        """dx over some of this rank's cells."""
        key = ("cell", "", str(len(self.numbers)))
        self._add(key, self._owned([cells]))
        return ufl.Measure("dx", self.mesh, self.numbers[key], metadata, self.subdomains["cell"])

    def orthonormal_space(self, degree: int) -> Any:
        """Polynomials on each cell, whose basis is orthonormal on the reference cell."""
        if degree not in self._spaces:
            element = basix.ufl.element("DG", self.mesh.basix_cell(), degree, basix.LagrangeVariant.legendre)
            self._spaces[degree] = dolfinx.fem.functionspace(self.mesh, element)
        return self._spaces[degree]

    def _add(self, key: tuple[str, ...], entities: Integers) -> None:
        self.numbers[key] = len(self.numbers) + 1
        self.subdomains[key[0]].append((self.numbers[key], entities))

    def _owned(self, cells: list[Integers]) -> Integers:
        every = np.unique(np.concatenate(cells)).astype(np.int32)
        return every[every < self.mesh.topology.index_map(self.domain.dimension).size_local]

    def _sides(self, kind: str, names: Sequence[str]) -> Integers:
        topology, facets = self.mesh.topology, self.facets(names)
        topology.create_connectivity(self.domain.dimension, self._side)
        facets = facets[facets < topology.index_map(self._side).size_local]
        outside = np.isin(facets, dolfinx.mesh.exterior_facet_indices(topology))
        wanted = outside == (kind == "exterior_facet")
        if self.mesh.comm.allreduce(not wanted.all()) or not self.mesh.comm.allreduce(len(facets)):
            where = "on the outside of" if kind == "exterior_facet" else "inside"
            raise InputError(
                f"the boundary {', '.join(names)} must lie {where} the mesh, for {MEASURES[kind]}"
            )
        if kind == "interior_facet":  # without ghost cells, one between two ranks lacks its other side
            facets = facets[np.diff(topology.connectivity(self._side, self._side + 1).offsets)[facets] == 2]
        return dolfinx.fem.compute_integration_domains(dolfinx.fem.IntegralType[kind], topology, facets)


def group_names(given: object, what: str) -> list[str]:
    """A group is known by its name or its number."""
    groups = list(given) if isinstance(given, list | tuple) else [given]
    if not groups or not all(isinstance(group, str | numbers.Integral) for group in groups):
        refuse(given, what, "the name of a group, or a list of names")
    return [str(group) for group in groups]


class NamedMeasure(ufl.Measure):
    """`ds("top")`, `ds(["left", "right"])` and `dx("clay", degree=4)`."""

    def __init__(self, groups: MeshGroups, plain: Any) -> None:
        kind, number = plain.integral_type(), plain.subdomain_id()
        super().__init__(kind, plain.ufl_domain(), number, plain.metadata(), plain.subdomain_data())
        self._groups = groups

    def __call__(self, subdomain_id: Any = None, *others: Any, **keywords: Any) -> "NamedMeasure":
        if subdomain_id is not None:
            names = group_names(subdomain_id, f"the group of w.{MEASURES[self.integral_type()]}")
            subdomain_id = self._groups.named(self.integral_type(), names)
        return NamedMeasure(self._groups, super().__call__(subdomain_id, *others, **keywords))


def on_reference_cell(integrand: Any, mesh: Any) -> Any:
    """Cancel the cell's volume, so that an integral is the plain weighted sum of its rule."""
    scale: Any = ufl.JacobianDeterminant(mesh)
    return integrand / abs(scale)


def read_points(given: ArrayLike, what: str) -> Floats:
    """One point (d,) or several, as (k, d)."""
    points = np.atleast_2d(real_array(given, what))
    if points.ndim != 2 or not points.size:
        refuse(np.asarray(points), what, "a point such as (0.5, 0.5), or a list of points")
    return points


class PointMeasure:
    """`expression * this` is the weighted sum of the expression's values at some points.

    It is the integral against a polynomial in each point's cell that acts as a delta function on others of
    its degree. So one compiled kernel serves all points.
    """

    def __init__(self, groups: MeshGroups, points: ArrayLike, weights: ArrayLike) -> None:
        self._groups, self._points = groups, read_points(points, "the point of w.at")
        given = real_array(weights, "the weights of w.at")
        if given.shape not in ((), (len(self._points),)) or not np.isfinite(given).all():
            raise InputError(
                f"w.at needs one finite weight, or one for each of its {len(self._points)} points"
            )
        self._weights = np.broadcast_to(given, len(self._points))
        self._located = locate_points(groups.mesh, self._points, "the point of a source or output")

    def __rmul__(self, integrand: Any) -> Any:
        mesh, (which, cells, reference) = self._groups.mesh, self._located
        expanded = expand_derivatives(ufl.as_ufl(integrand))
        degree = estimate_total_polynomial_degree(expanded)
        if not self._groups.domain.is_affine and extract_type(expanded, ufl.classes.Grad):
            degree += 2  # there a gradient is no polynomial
        delta = dolfinx.fem.Function(self._groups.orthonormal_space(degree))
        if len(which):
            values = delta.ufl_element().basix_element.tabulate(0, reference)[0, :, :, 0]
            dofs = delta.function_space.dofmap.list[cells]
            np.add.at(delta.x.array, dofs, self._weights[which, None] * values)
        self._groups.labels[delta] = [self._points.tolist(), self._weights.tolist()]
        dx = self._groups.on_cells(cells, {"quadrature_degree": 2 * degree})
        return on_reference_cell(integrand * delta, mesh) * dx
