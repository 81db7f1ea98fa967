"""Long sums as balanced trees. UFL nests each term one deeper, and its recursion gives up near 200."""

from collections.abc import Sequence
from typing import Any

import ufl
from ufl.algorithms.map_integrands import map_integrands
from ufl.corealg.map_dag import map_expr_dag
from ufl.corealg.multifunction import MultiFunction

#: Sums of up to this many terms stay as they were written.
_SHORT = 16


def balanced_sum(terms: Sequence[Any]) -> Any:
    if len(terms) <= _SHORT:
        return sum(terms[1:], terms[0])
    return balanced_sum(terms[: len(terms) // 2]) + balanced_sum(terms[len(terms) // 2 :])


def with_balanced_sums(form: Any) -> Any:
    return map_integrands(_Balancer().balanced, form)


class _Balancer(MultiFunction):
    expr = MultiFunction.reuse_if_untouched

    def __init__(self) -> None:
        super().__init__()
        self._known: dict[Any, Any] = {}

    def balanced(self, expression: Any) -> Any:
        return map_expr_dag(self, expression, vcache=self._known)

    def sum(self, given: Any) -> Any:
        terms, left = [], [given]
        while left:
            if isinstance(each := left.pop(), ufl.classes.Sum):
                left += each.ufl_operands
            else:
                terms.append(each)
        if len(terms) <= _SHORT:
            return self.expr(given, *map(self.balanced, given.ufl_operands))
        return balanced_sum([self.balanced(term) for term in terms])
