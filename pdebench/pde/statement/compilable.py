"""What UFL can say, but neither back end can compile."""

import warnings
from typing import Any

import basix
import ufl
from ufl.algorithms import extract_type
from ufl.algorithms.apply_geometry_lowering import apply_geometry_lowering

from pdebench.core.errors import InputError

_LACKING = {
    ufl.classes.CellAvg: "cell_avg",
    ufl.classes.FacetAvg: "facet_avg",
    ufl.classes.BesselI: "bessel_I",
    ufl.classes.BesselK: "bessel_K",
}


def require_compilable(form: Any, what: str) -> None:
    for kind, name in _LACKING.items():
        if extract_type(form, kind):
            raise InputError(f"{what} uses {name}, which FFCx cannot compile")
    for bessel in extract_type(form, ufl.classes.BesselFunction):
        if not isinstance(bessel.ufl_operands[0], ufl.classes.IntValue | ufl.classes.Zero):
            raise InputError(f"{what} has a Bessel function whose order is not a whole number")
    for quantity in extract_type(form, ufl.classes.GeometricQuantity):
        with warnings.catch_warnings(action="error", category=UserWarning):  # UFL warns of what it cannot do
            try:
                apply_geometry_lowering(quantity)
            except (ValueError, UserWarning):
                raise InputError(
                    f"{what} uses {type(quantity).__name__}, which UFL lacks on this kind of cell; "
                    "for a cell's size, use ufl.CellDiameter(w.mesh)"
                ) from None


def require_rule(integral: Any, what: str) -> None:
    """The integral has its degree of quadrature."""
    metadata, cell = integral.metadata(), integral.ufl_domain().ufl_cell()
    if (rule := metadata.get("quadrature_rule", "default")) in ("default", "custom", "vertex"):
        return
    name = (cell if integral.integral_type() == "cell" else cell.facet_types[0]).cellname
    try:
        kind = basix.quadrature.string_to_type(rule)
        basix.make_quadrature(basix.CellType[name], metadata["quadrature_degree"], kind)
    except (KeyError, RuntimeError):
        raise InputError(
            f"{what} asks for the quadrature scheme {rule!r:.40}, which Basix lacks at that degree for "
            f"each {name}; leave it out, or lump with scheme='vertex'"
        ) from None
