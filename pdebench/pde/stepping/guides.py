"""Grid sequencing: Newton's first iterations are done on a coarser mesh, where they cost little."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from pdebench.core.errors import InputError
from pdebench.mesh.domains import UnitBox
from pdebench.pde.backends.backend_choice import choose_backend
from pdebench.pde.statement.problem import Statement
from pdebench.pde.stepping.compiled_forms import CompiledForms, Guide

_COARSENING, _LEAST_DIVISIONS = 4, 4
#: Below this, Python's overhead on the coarser mesh would cancel the gain.
_LEAST_DOFS = 3000


def find_guide(statement: Statement, solver: str) -> Guide | None:
    """For a steady nonlinear problem on a built-in mesh. In time, the previous state is a better start."""
    domain, unknowns = statement.domain, statement.unknowns
    if statement.is_linear or statement.timeline.end is not None or statement.comm.size > 1:
        return None
    if not isinstance(domain, UnitBox) or domain.divisions < _COARSENING * _LEAST_DIVISIONS:
        return None
    if unknowns.size < _LEAST_DOFS or not _starts_level(statement):
        return None
    equation = replace(statement.equation, outputs=tuple(domain.bounds()[0]))  # one that needs no form
    try:
        coarse = Statement(equation, domain.with_divisions(domain.divisions // _COARSENING), statement.comm)
        backend = choose_backend(coarse, solver, 1, 0.0)
    except InputError:  # such as a block, or a node with a Dirichlet value, that only the fine mesh has
        return None
    if coarse.inputs.inputs.names != statement.inputs.inputs.names:
        return None
    by_component = coarse.unknowns.at_points(unknowns.points, "a node")
    own = [
        sparse.diags_array(1.0 * (unknowns.component_of == k)) @ rows for k, rows in enumerate(by_component)
    ]
    interpolation = sparse.csr_array(sum(own[1:], own[0]))
    return Guide(CompiledForms(coarse, backend, find_guide(coarse, solver)), interpolation)


def _starts_level(statement: Statement) -> bool:
    """An `initial` with a shape may choose among solutions, by a feature that a coarser mesh would miss."""
    initial, component_of = statement.initial, statement.unknowns.component_of
    spreads = (np.ptp(initial.constant[component_of == k]) for k in range(len(statement.unknowns.components)))
    return not (initial.formulas or any(spreads))
