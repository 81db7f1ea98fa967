"""The discontinuous elements that hold fields."""

from typing import Any

import basix
import basix.ufl
import dolfinx
import numpy as np

from pdebench.core.arrays import Floats

#: Beside a solution of degree 2: the degree of a quadrature rule, and of the polynomials that its points fix
_ON_RULE = {"triangle": (4, 2), "tetrahedron": (2, 1)}


def field_function(name: str, mesh: Any, degree: int) -> tuple[Any, Floats, int]:
    """A Function for a field beside a solution of `degree`, its reference nodes, and its least quadrature."""
    cell = mesh.basix_cell()
    if degree <= 1:
        element, quadrature = basix.ufl.element("DG", cell, 0), 0
        nodes = basix.make_quadrature(cell, 1)[0]
    elif degree == 2 and cell.name in _ON_RULE:
        quadrature, polynomials = _ON_RULE[cell.name]
        nodes = basix.make_quadrature(cell, quadrature)[0]
        element = _with_nodes(cell, polynomials, np.asarray(nodes))
    else:
        # On quadrilaterals and hexahedra these nodes are the points of that rule.
        element = basix.ufl.element("DG", cell, degree, basix.LagrangeVariant.gl_centroid)
        nodes, quadrature = element.basix_element.points, 2 * degree
    function = dolfinx.fem.Function(dolfinx.fem.functionspace(mesh, element), name=name)
    return function, np.asarray(nodes), quadrature


def _with_nodes(cell: Any, degree: int, nodes: Floats) -> Any:
    """Unlike a quadrature element, this has values on facets and at the points of any other rule."""
    count, dimension = nodes.shape
    entities = basix.topology(cell)[:-1]
    points: Any = [[np.zeros((0, dimension))] * len(alike) for alike in entities] + [[nodes]]
    weights: Any = [[np.zeros((0, 1, 0, 1))] * len(alike) for alike in entities]
    weights.append([np.eye(count).reshape(count, 1, count, 1)])
    return basix.ufl.custom_element(
        cell,
        [],
        np.eye(count),
        points,
        weights,
        interpolation_nderivs=0,
        map_type=basix.MapType.identity,
        sobolev_space=basix.SobolevSpace.L2,
        discontinuous=True,
        embedded_subdegree=degree,
        embedded_superdegree=degree,
    )
