"""Check a user's form, and put it in the shape from which all its derivatives are taken."""

from collections import defaultdict
from typing import Any

import dolfinx
import ufl
from ufl.algorithms import estimate_total_polynomial_degree, expand_derivatives, extract_type
from ufl.algorithms.apply_integral_scaling import compute_integrand_scaling_factor
from ufl.algorithms.apply_restrictions import apply_restrictions
from ufl.algorithms.check_arities import ArityMismatch, check_integrand_arity
from ufl.algorithms.remove_complex_nodes import remove_complex_nodes
from ufl.domain import extract_domains

from pdebench.core.arguments import described
from pdebench.core.errors import InputError
from pdebench.pde.statement.compilable import require_compilable, require_rule
from pdebench.pde.statement.long_sums import balanced_sum, with_balanced_sums
from pdebench.pde.statement.measures import MEASURES, MeshGroups
from pdebench.pde.statement.placed_inputs import PlacedInputs
from pdebench.pde.statement.roots import flat_at_zero

#: A rule of this degree has thousands of points in 3D. UFL estimates more only for nested functions.
MAX_QUADRATURE = 30


def derivative(form: Any, function: Any) -> Any:
    """By a Function, with one more argument. It may be empty."""
    return expand_derivatives(ufl.derivative(form, function))


def is_linear(form: Any, argument: Any) -> bool:
    """Whether each term of a form is linear in `argument`, and holds no other."""
    try:
        for integral in form.integrals():
            check_integrand_arity(integral.integrand(), (argument,))
    except ArityMismatch:
        return False
    return True


def switches_on(form: Any) -> set[Any]:
    """The Functions in a form's conditions. Its derivatives may lack them, though it jumps with them."""
    conditions = extract_type(form, ufl.classes.Condition)
    return {function for condition in conditions for function in extract_type(condition, ufl.Coefficient)}


class FormChecker:
    def __init__(self, groups: MeshGroups, inputs: PlacedInputs, varying: list[Any]) -> None:
        self._groups, self._inputs, self._varying = groups, inputs, varying
        self._frozen: dict[Any, Any] = {}

    def checked(self, form: Any, what: str, test: Any = None) -> Any:
        """`form` must be linear in `test`, or without that be a plain integral."""
        if not isinstance(form, ufl.Form):
            raise InputError(f"{what} should return a UFL form, {_instead(form)}")
        try:
            if any(each != self._groups.mesh.ufl_domain() for each in extract_domains(form)):
                raise InputError(f"{what} holds something from another mesh; the problem's own is w.mesh")
            plain = remove_complex_nodes(expand_derivatives(with_balanced_sums(form)))
        except InputError:
            raise
        except (ValueError, NotImplementedError) as error:
            raise InputError(f"UFL cannot process {what}: {error!s:.300}") from error
        self._check_arguments(plain, what, test)
        require_compilable(plain, what)
        alike = defaultdict(list)
        for integral in self._freeze(plain, what).integrals():
            key = (integral.integral_type(), integral.subdomain_id(), repr(integral.metadata()))
            alike[key].append(self._prepared(integral, what))
        ruled = ufl.Form([self._with_rule(integrals, what) for integrals in alike.values()])
        return flat_at_zero(ruled, self._varying, self._inputs.columns)

    def _check_arguments(self, form: Any, what: str, test: Any) -> None:
        if any(argument != test for argument in extract_type(form, ufl.Argument)):
            raise InputError(f"{what} holds a trial or test function of its own; use only its parameters")
        if test is not None and not is_linear(form, test):
            raise InputError(f"{what} is not linear in v: every term must hold v, or a derivative of v, once")

    def _freeze(self, form: Any, what: str) -> Any:
        """Copy the user's own Functions and Constants, so that changing them later changes no model."""
        for given in (*form.coefficients(), *form.constants()):
            if given in self._frozen or given in self._varying or given in self._groups.labels:
                continue
            if isinstance(given, dolfinx.fem.Function):
                self._frozen[given] = given.copy()
            elif isinstance(given, dolfinx.fem.Constant):
                self._frozen[given] = dolfinx.fem.Constant(self._groups.mesh, given.value.astype(float))
            else:
                raise InputError(f"{what} holds a UFL coefficient or constant with no values; use DOLFINx's")
        return ufl.replace(form, self._frozen) if self._frozen else form

    def _prepared(self, integral: Any, what: str) -> Any:
        if (kind := integral.integral_type()) not in MEASURES:
            raise InputError(f"{what} has an integral over each {kind}; use w.dx, w.ds, w.dS or w.at")
        if kind == "cell" and extract_type(integral, ufl.classes.GeometricFacetQuantity):
            raise InputError(f"{what} uses w.n, or a facet's size, outside an integral over w.ds or w.dS")
        subdomains = self._groups.subdomains[kind]
        if integral.subdomain_id() != "everywhere" and integral.subdomain_data() is not subdomains:
            raise InputError(
                f"{what} has a measure of its own on subdomain {integral.subdomain_id()}; "
                f"name the mesh's group, as in w.{MEASURES[kind]}({integral.subdomain_id()})"
            )
        if kind == "interior_facet":
            try:  # gives scalar inputs a side too, which their derivatives need
                integral = apply_restrictions(integral, {integral.ufl_domain(): "+"})
            except ValueError as error:
                raise InputError(
                    f"{what} needs a side for each u, v, field and normal in an integral over w.dS, as in "
                    f"u('+'), jump(u) or avg(u): {error!s:.200}"
                ) from None
        return integral.reconstruct(subdomain_data=subdomains)

    def _with_rule(self, integrals: list[Any], what: str) -> Any:
        """Their sum, with its quadrature fixed: gradients are exact only if derived forms use the same."""
        integral = integrals[0].reconstruct(balanced_sum([each.integrand() for each in integrals]))
        metadata = dict(integral.metadata())
        if "quadrature_degree" not in metadata:
            metadata["quadrature_degree"] = min(self._estimated_degree(integral), MAX_QUADRATURE)
        elif metadata["quadrature_degree"] not in range(MAX_QUADRATURE + 1):
            raise InputError(
                f"a degree of quadrature in {what} should be a whole number from 0 to {MAX_QUADRATURE}, "
                f"not {described(metadata['quadrature_degree'])}"
            )
        metadata["quadrature_degree"] = int(metadata["quadrature_degree"])
        require_rule(integral := integral.reconstruct(metadata=metadata), what)
        return integral

    def _estimated_degree(self, integral: Any) -> int:
        """FFCx's own choice. A field counts as a constant, but asks for the rule at whose points it lies."""
        integrand, used = integral.integrand(), extract_type(integral, ufl.Coefficient)
        fields = [
            field
            for field in self._inputs.fields.values()
            if field.function in used and field.least_quadrature
        ]
        if fields:
            constant = ufl.Constant(integral.ufl_domain())
            integrand = ufl.replace(integrand, {field.function: constant for field in fields})
        degree = estimate_total_polynomial_degree(integrand) + compute_integrand_scaling_factor(integral)[1]
        return max([int(degree), *(field.least_quadrature for field in fields)])


def _instead(value: object) -> str:
    if isinstance(value, ufl.equation.Equation):
        return "not an equation; return a - L in place of a == L"
    if isinstance(value, ufl.core.expr.Expr):
        return "but returns an expression; multiply each term by a measure, such as w.dx"
    return f"such as u * v * w.dx, not {described(value)}"
