"""From a form over one domain to the text of its kernel."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

import ufl

from pdebench.pde.assembly.elementary import vectorised
from pdebench.pde.assembly.expression_graph import Node, in_order, rewritten
from pdebench.pde.assembly.gathering import EntityAccess
from pdebench.pde.assembly.integrand import terms_by_rule
from pdebench.pde.assembly.llvm_text import ModuleText
from pdebench.pde.assembly.looped_quadrature import looped_column, looped_matrix
from pdebench.pde.assembly.regrouping import regrouped
from pdebench.pde.assembly.stored_values import with_stored_values
from pdebench.pde.assembly.unrolled_quadrature import Entries, unrolled_entries

_MOST_PREFETCHES = 40


def kernel_source(form: ufl.Form, varying: Collection[Any], lanes: int) -> tuple[str, dict[str, Any]]:
    """LLVM's text for the functions `store` and `assemble`, and the facts that `FormKernel` keeps."""
    access = EntityAccess(form, varying)
    assemble, store, width = with_stored_values(regrouped(_assembly(form, access)), access)
    module = ModuleText(lanes)
    module.define("store", store)
    module.define("assemble", rewritten(assemble, vectorised))
    facts = {
        "is_zero": not assemble,
        "words": sorted(node.detail for node in in_order(assemble) if node.operation in ("word", "array")),
        "stored": width,
        "scratch_rows": module.scratch_rows,
    }
    return module.text(), facts


def _assembly(form: ufl.Form, access: EntityAccess) -> list[Node]:
    graph, is_matrix = access.graph, len(access.arguments) == 2
    sums: Entries = defaultdict(lambda: graph.number(0))
    loops = []
    for weights, terms in terms_by_rule(form, access):
        entries = unrolled_entries(weights, terms, access.sides[0].facet) if len(access.sides) == 1 else None
        if entries is None and is_matrix:
            loops += looped_matrix(weights, terms, access)
        elif entries is None:
            entries = {(row, 0): value for row, value in looped_column(weights, terms, access).items()}
        for place, value in (entries or {}).items():
            sums[place] += value
    sums = {place: value for place, value in sorted(sums.items()) if not value.equals(0)}
    if not is_matrix:
        return access.add_to_vector({row: value for (row, _), value in sums.items()})
    places = [(row, graph.integer(column)) for row, column in sums]
    prefetches = [access.prefetch(*place) for place in places if len(places) <= _MOST_PREFETCHES]
    writes = [access.add_to_matrix(*place, value) for place, value in zip(places, sums.values(), strict=True)]
    return access.for_each(prefetches + writes + loops)
