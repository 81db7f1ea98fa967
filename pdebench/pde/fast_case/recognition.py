"""Whether a statement's forms are those of the fast case.

This goes by their expressions, which show a term however small: it may dominate where a is smaller.
"""

from typing import Any, NamedTuple

import basix
import basix.ufl
import dolfinx
import numpy as np
import ufl
from ufl.algorithms import expand_derivatives, extract_type
from ufl.algorithms.check_arities import ArityMismatch, check_integrand_arity

from pdebench.core.errors import InputError
from pdebench.core.random_input import LOGARITHMIC, SHAPES
from pdebench.pde.placed_fields.placed_field import PlacedField
from pdebench.pde.placed_fields.placed_modes import PlacedModes
from pdebench.pde.placed_fields.placed_pieces import PlacedPieces
from pdebench.pde.statement.problem import Statement

#: With more edges in a cell, as a hexahedron of degree 2 has, assembling its matrix is cheaper.
_MOST_EDGES = 1000


class NotFastCase(Exception):
    """Says why the general engine must solve the statement."""


class DiffusionForms(NamedTuple):
    """The residual is stiffness(u, v) - load(v)."""

    field: PlacedModes | PlacedPieces
    is_log: bool  # whether the coefficient is exp of the field, or else the field itself
    a: Any  # the Function that stands for the coefficient, with a dof at each of the field's points
    stiffness: Any
    load: Any
    #: The Functions whose values differ between samples
    random: list[Any]


def edges_per_cell(element: Any) -> int:
    """At most, for a scalar element and a field that has as many points as suit it."""
    if element.embedded_superdegree == 1:
        points = 1
    else:
        points = element.cell.num_vertices if element.cell_type.name == "tetrahedron" else element.dim
    return int(points * element.dim * (element.dim - 1) // 2)


def suits_edges(element: Any) -> bool:
    is_scalar = not (element.is_mixed or element.reference_value_shape or element.discontinuous)
    return is_scalar and edges_per_cell(element) <= _MOST_EDGES


def diffusion_forms(statement: Statement) -> DiffusionForms:
    """Collective. Compiles nothing."""
    fields = [field for field in statement.inputs.fields.values() if field.inputs]
    _require(statement.timeline.end is None and statement.is_linear, "it is not steady and linear")
    _require(suits_edges(statement.unknowns.space.ufl_element()), "its element does not suit")
    _require(
        len(fields) == 1 and len(fields[0].inputs) == len(statement.inputs.inputs), "it has other inputs"
    )
    field = fields[0]
    assert isinstance(field, PlacedModes | PlacedPieces)
    _require_anchored(statement)

    random, a = [statement.u, field.function], _coefficient(field, statement.mesh)
    load = -expand_derivatives(ufl.replace(statement.residual, {statement.u: ufl.zero()}))
    _require(field.function not in load.coefficients(), "its load holds the field")
    _require(not load.integrals_by_type("interior_facet"), "its load has a term on interior facets")
    for quantity in statement.outputs.each:
        is_linear = quantity.form is None or statement.outputs.linear_form(quantity, random) is not None
        _require(is_linear or quantity.shares is not None, "an output is not linear, or holds the field")
        if quantity.form is not None:
            _require(not quantity.form.integrals_by_type("interior_facet"), "an output is on interior facets")

    powers = extract_type(statement.jacobian, ufl.classes.Exp)
    factored = {
        power: a * ufl.exp(rest)
        for power in powers
        if (rest := _less(power.ufl_operands[0], field)) is not None
    }
    stiffness = ufl.replace(
        statement.jacobian, factored or ({field.function: a} if _is_positive(field) else {})
    )
    _require(field.function not in stiffness.coefficients(), "the field is not only in its exp")
    for integral in stiffness.integrals():
        _check_term(integral, stiffness.arguments(), a)
        _check_rule(integral, field, statement.unknowns.degree)
    return DiffusionForms(field, bool(factored), a, stiffness, load, random)


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise NotFastCase(otherwise)


def _is_positive(field: PlacedField) -> bool:
    if not isinstance(field, PlacedPieces) or (field.fixed[~field.is_input] <= 0).any():
        return False
    return all(
        item.distribution in LOGARITHMIC
        or (item.distribution == "uniform" and item.a > 0)
        or (item.distribution in SHAPES and item.a >= 0)  # which never reaches its bound
        for item in field.inputs
    )


def _require_anchored(statement: Statement) -> None:
    dirichlet = statement.dirichlet
    _require(not dirichlet.values.formulas, "a Dirichlet value is a function of w")
    _require(statement.comm.allreduce(bool(dirichlet.values.given.any())), "u is fixed nowhere")
    fixed = [name for names, (value,) in dirichlet.boundaries if value is not None for name in names]
    try:
        statement.domain.check_anchored(fixed)
    except InputError as error:
        raise NotFastCase(str(error)) from None


def _coefficient(field: PlacedField, mesh: Any) -> Any:
    if not field.least_quadrature:
        return dolfinx.fem.Function(field.function.function_space)
    element = basix.ufl.quadrature_element(mesh.basix_cell(), degree=field.least_quadrature)
    return dolfinx.fem.Function(dolfinx.fem.functionspace(mesh, element))


def rule_places(field: PlacedField) -> Any:
    """For each of the field's points in a cell, its place among the dofs of `a`."""
    element = field.function.function_space.element.basix_element
    if not field.least_quadrature:
        return np.arange(1)
    points = basix.make_quadrature(element.cell_type, field.least_quadrature)[0]
    distances = np.abs(element.points[:, None] - points).max(axis=2)
    _require(
        len(distances) == len(distances.T) and distances.min(axis=1).max() < 1e-13, "no rule fits the field"
    )
    return distances.argmin(axis=1)


def _less(total: Any, field: PlacedField) -> Any:
    """The other terms of a sum, or None if the field is not one of its terms."""
    if total is field.function:
        return ufl.zero()
    if isinstance(total, ufl.classes.Sum):
        for one, other in (total.ufl_operands, total.ufl_operands[::-1]):
            if (rest := _less(one, field)) is not None:
                return rest + other
    return None


def _check_term(integral: Any, arguments: tuple[Any, Any], a: Any) -> None:
    integrand, linear_a = integral.integrand(), ufl.Argument(a.function_space, 2)
    _require(integral.integral_type() == "cell", "its matrix has a term on a boundary or on facets")
    _require(not _has_other_than_slopes(integrand), "it has a term such as a reaction or advection")
    try:
        check_integrand_arity(ufl.replace(integrand, {a: linear_a}), (*arguments, linear_a))
    except ArityMismatch:
        raise NotFastCase("it has a term that is not linear in the coefficient") from None


def _has_other_than_slopes(expression: Any) -> bool:
    """Whether u or v occurs but in its gradient. Expanded derivatives act on nothing but single functions."""
    if isinstance(expression, ufl.classes.Grad) and isinstance(expression.ufl_operands[0], ufl.Argument):
        return False
    if isinstance(expression, ufl.classes.Grad):
        return bool(extract_type(expression, ufl.Argument))
    return isinstance(expression, ufl.Argument) or any(map(_has_other_than_slopes, expression.ufl_operands))


def _check_rule(integral: Any, field: PlacedField, degree: int) -> None:
    """Between its points, exp of the field is not linear in the values of a at them."""
    metadata, is_simplex = integral.metadata(), integral.ufl_domain().ufl_cell().is_simplex
    _require(metadata.get("quadrature_rule", "default") == "default", "it has a quadrature rule of its own")
    chosen = metadata["quadrature_degree"]
    exact = 2 * (degree - is_simplex)
    fits = chosen == field.least_quadrature if field.least_quadrature else chosen >= exact
    _require(fits, "its quadrature is not at the field's points, or is too weak")
