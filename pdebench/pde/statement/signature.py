"""A digest of all that a statement's forms and values say, so that a resume notices any change."""

from typing import Any

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.digest import digest_of
from pdebench.core.errors import InputError
from pdebench.pde.statement.nodal_values import NodalValues
from pdebench.pde.statement.problem import Statement


def signature(statement: Statement) -> str:
    """Collective. It does not depend on how the mesh is shared among ranks."""
    outputs, weights = statement.outputs, statement.outputs.weights
    place = {id(form): number for number, form in enumerate(statement.forms)}
    return digest_of(
        {
            "forms": [_of_form(form, statement) for form in statement.forms],
            "groups": list(statement.groups.numbers),
            "values": [
                _of_nodes(values, statement) for values in (statement.dirichlet.values, statement.initial)
            ],
            "outputs": [[place.get(id(each.form)), each.label] for each in outputs.each],
            "times": [part.tolist() for part in (weights.indptr, weights.indices, weights.data)],
        }
    )


def require_unchanged(statement: Statement, recorded: str) -> None:
    """Collective: the user's functions still state what they did, though a global may have changed since."""
    again = Statement(statement.equation, statement.domain, statement.comm, mesh=statement.mesh)
    if signature(again) != recorded:
        raise InputError(
            "the residual, or another function of the problem, no longer gives what it gave when the model "
            "was built; has a variable that it reads changed? Build the model on the other mesh yourself"
        )


def _of_form(form: Any, statement: Statement) -> list[Any]:
    """UFL's signature says where each Function stands, but not which it is, or what its values are."""
    roles = [
        statement.varying.index(function)
        if function in set(statement.varying)
        else statement.groups.labels.get(function) or _of_function(function, statement.comm)
        for function in form.coefficients()
    ]
    return [form.signature(), roles, [constant.value.tolist() for constant in form.constants()]]


def _of_function(function: Any, comm: Any) -> str:
    space = function.function_space
    cells = space.mesh.topology.index_map(space.mesh.topology.dim).size_local
    values = function.x.array.reshape(-1, space.dofmap.bs)[space.dofmap.list[:cells]].reshape(cells, -1)
    places = space.mesh.topology.original_cell_index[:cells, None] * values.shape[1] + np.arange(
        values.shape[1]
    )
    return _checksum(values.ravel(), places.ravel(), comm)


def _of_nodes(values: NodalValues, statement: Statement) -> list[str]:
    unknowns, (lower, upper) = statement.unknowns, statement.domain.bounds()
    source = values.given.astype(float)
    for number, formula in enumerate(values.formulas):
        source[formula.dofs] = 2 + number
    dofs = np.flatnonzero(values.given[: unknowns.owned])
    places = (unknowns.points[dofs] - lower) / (upper - lower) @ np.sqrt([2e3, 3e3, 5e3][: len(lower)])
    places += unknowns.component_of[dofs]
    return [_checksum(each[dofs], places, unknowns.comm) for each in (source, values.constant)]


def _checksum(values: Floats, places: Any, comm: Any) -> str:
    """Sums with uneven weights, in which neither the order nor the last digits of the values show.

    Logarithms let a small value count beside large ones.
    """
    weights = 2 + np.sin(places)
    logarithms = np.sign(values) * np.log(np.abs(values) + (values == 0))
    largest = max(comm.allgather(np.abs(values).max(initial=0.0)))
    sums = comm.allreduce(
        np.array([values @ weights, (logarithms * (np.abs(values) > 1e-12 * largest)) @ weights])
    )
    return f"{sums[0]:.9e} {sums[1]:.4e}"
