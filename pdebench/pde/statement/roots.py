"""Roots and powers whose derivatives are finite where their base is 0.

UFL's chain rule gives 0/0 for |∇u| where u is flat, as it is when Newton's method starts, and for the root
of max(u, 0). It gives 0 · ln 0 for the derivative of yⁿ by n on the wall y = 0. All of these should be 0.
"""

from collections.abc import Collection
from typing import Any

import ufl
from ufl.algorithms.map_integrands import map_integrand_dags
from ufl.corealg.multifunction import MultiFunction
from ufl.corealg.traversal import traverse_unique_terminals


def flat_at_zero(form: Any, varying: Collection[Any], inputs: Collection[Any]) -> Any:
    """The same values. A root of `inputs` alone is left as it is: at 0, its slope is truly infinite."""
    return map_integrand_dags(_Guard(set(varying), set(inputs)), form)


def _symbols(expression: Any) -> set[Any]:
    kinds = (ufl.Coefficient, ufl.SpatialCoordinate)
    return {each for each in traverse_unique_terminals(expression) if isinstance(each, kinds)}


class _Guard(MultiFunction):
    expr = MultiFunction.reuse_if_untouched

    def __init__(self, varying: set[Any], inputs: set[Any]) -> None:
        super().__init__()
        self._varying, self._inputs = varying, inputs

    def sqrt(self, given: Any, base: Any) -> Any:
        return self._guarded(self.expr(given, base), base, ufl.eq(base, 0))

    def power(self, given: Any, base: Any, exponent: Any) -> Any:
        power, vanishes = self.expr(given, base, exponent), ufl.eq(base, 0)
        if not isinstance(exponent, ufl.classes.RealValue):
            return self._guarded(power, base, ufl.And(vanishes, ufl.gt(exponent, 0)))
        return self._guarded(power, base, vanishes) if 0 < float(exponent) < 1 else power

    def _guarded(self, power: Any, base: Any, vanishes: Any) -> Any:
        if _symbols(base) <= self._inputs or _symbols(power).isdisjoint(self._varying):
            return power
        return ufl.conditional(vanishes, 0, power)
