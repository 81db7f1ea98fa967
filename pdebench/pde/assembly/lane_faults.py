"""Which forms cannot be assembled on lanes."""

import warnings
from collections.abc import Iterator
from typing import Any

import dolfinx
import numpy as np
import ufl
from ufl.algorithms.apply_geometry_lowering import apply_geometry_lowering
from ufl.corealg.traversal import traverse_unique_terminals, unique_pre_traversal

from pdebench.pde.assembly.kernel_layout import ENTITY_SHAPES
from pdebench.pde.assembly.vocabulary import CELL_VECTORS, OPERATIONS, REFERENCE_GEOMETRY

_CELLS = ("interval", "triangle", "quadrilateral", "tetrahedron", "hexahedron")
_GEOMETRY = ("SpatialCoordinate", "Jacobian", *REFERENCE_GEOMETRY, *CELL_VECTORS)
_UNKNOWN = (
    ufl.classes.CellAvg,
    ufl.classes.FacetAvg,
    ufl.classes.ComplexValue,
    ufl.classes.Imag,
    ufl.classes.BaseFormOperator,
    ufl.classes.CoordinateDerivative,
)


def is_nothing(form: Any) -> bool:
    """Whether UFL has simplified a form away, which leaves one of three things."""
    if isinstance(form, ufl.Form):
        return form.empty()
    return isinstance(form, ufl.ZeroBaseForm) or (isinstance(form, int | float) and form == 0)


def fault_on_lanes(form: ufl.Form) -> str | None:
    """Why a form cannot be assembled on lanes, as words that follow "the form". Nothing is compiled."""
    return None if is_nothing(form) else next(_faults(form), None)


def _faults(form: ufl.Form) -> Iterator[str]:
    if not isinstance(form, ufl.Form):
        yield "is not a sum of integrals"
    for integral in form.integrals():
        if (kind := integral.integral_type()) not in ENTITY_SHAPES:
            yield f"has an integral over each {kind}"
    nodes = {node: None for each in form.integrals() for node in unique_pre_traversal(each.integrand())}
    domains = {integral.ufl_domain() for integral in form.integrals()}
    for node in nodes:
        if isinstance(node, ufl.classes.FormArgument | ufl.classes.GeometricQuantity):
            domains.update(ufl.domain.extract_domains(node))
    if len(domains) > 1:
        yield "involves more than one mesh"
    yield from _mesh_faults(domains.pop())
    if len(form.arguments()) > 2 or any(argument.part() is not None for argument in form.arguments()):
        yield "has more arguments than one test and one trial function"
    for node in nodes:
        yield from _node_faults(node)


def _mesh_faults(domain: Any) -> Iterator[str]:
    if domain.ufl_cargo() is None:
        yield "has no DOLFINx mesh"
    if domain.ufl_cell().cellname not in _CELLS:
        yield f"is on {domain.ufl_cell().cellname} cells"
    if domain.ufl_cargo().geometry.x.dtype != np.float64:
        yield "is on a mesh that is not in double precision"


def _node_faults(node: Any) -> Iterator[str]:
    name = type(node).__name__
    if isinstance(node, ufl.Argument | ufl.Coefficient):
        space = node.ufl_function_space()
        if not isinstance(space, dolfinx.fem.FunctionSpace):
            yield "has a function on a space that is not DOLFINx's"
        if space.element.needs_dof_transformations:
            yield "has an element whose basis depends on the cell's orientation"
    if isinstance(node, ufl.Coefficient | ufl.Constant):
        if not isinstance(node, dolfinx.fem.Function | dolfinx.fem.Constant):
            yield f"has a {name} without values"
        elif node.dtype != np.float64:
            yield f"has values of type {node.dtype}"
    elif isinstance(node, ufl.classes.GeometricQuantity):
        if not _is_known_geometry(node):
            yield f"uses {name}, which is not available on these cells"
    elif isinstance(node, ufl.classes.MathFunction | ufl.classes.BesselFunction):
        if node._ufl_handler_name_ not in OPERATIONS:
            yield f"uses {name}"
        if isinstance(node, ufl.classes.BesselFunction) and float(node.ufl_operands[0]) % 1:
            yield f"uses {name} of an order that is not whole"
    elif isinstance(node, _UNKNOWN):
        yield f"uses {name}"


def _is_known_geometry(quantity: Any) -> bool:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # UFL warns of what it leaves as it is
        try:
            lowered = apply_geometry_lowering(quantity, (ufl.classes.Jacobian,))
        except ValueError:
            return False
    left = [
        each for each in traverse_unique_terminals(lowered) if isinstance(each, ufl.classes.GeometricQuantity)
    ]
    return all(type(each).__name__ in _GEOMETRY for each in left)
