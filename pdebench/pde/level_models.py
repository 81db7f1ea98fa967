"""A problem on other meshes or with more terms, and what it costs there."""

from dataclasses import replace
from typing import Any

import numpy as np

from pdebench.core.communicator import Comm
from pdebench.fields.field import MAX_TERMS
from pdebench.fields.piecewise import BlockField
from pdebench.fields.random_field import RandomField
from pdebench.mesh.domains import Domain, UnitBox
from pdebench.pde.diffusion import Diffusion
from pdebench.pde.equation import PDE
from pdebench.pde.fast_case.edge_engine import EdgeEngine
from pdebench.pde.level_meshes import NamedDomain
from pdebench.pde.statement.unknowns import parts_of, read_element

#: By cell type, about how many cells there are for each vertex
_CELLS_PER_VERTEX = {"triangle": 2, "quadrilateral": 1, "tetrahedron": 6, "hexahedron": 1}
#: By dimension: seconds for each unknown, and for the factorisation's n^1.5 or n², in the fast case
_SOLVE = {2: (5e-9, 2e-10, 1.5), 3: (2e-8, 3e-11, 2.0)}
#: How many times as much any other problem takes for each unknown, and how many solves a nonlinear one needs
_GENERAL, _NEWTON = 10, 5
#: Setting up takes these seconds, and these for each unknown.
_SETUP, _SETUP_EACH = 0.02, {2: 6e-6, 3: 3e-5}
#: One rank solves a mesh with fewer cells faster than several.
_WORTH_SHARING = 10_000
#: The effect of cutting off a field is measured with this many times its terms.
MORE_TERMS = 4


def _parts(pde: PDE) -> list[Any]:
    return list(parts_of(read_element(pde._equation.element, pde._domain.cell_type)))


def least_degree(pde: PDE) -> int:
    return int(max(min(part.degree for part in _parts(pde)), 1))


def modelled_seconds(pde: PDE, domain: Domain) -> tuple[float, float]:
    """For a sample with its gradient, and for setting up. Neither the solver nor the machine matters."""
    dimension, parts = domain.dimension, _parts(pde)
    vertices = domain.cell_count / _CELLS_PER_VERTEX[domain.cell_type]
    unknowns = vertices * sum(max(part.degree, 1) ** dimension * part.reference_value_size for part in parts)
    each, factor, power = _SOLVE[dimension]
    sweeps, factors = (2 + len(pde._own_outputs)) / 3, 1.0
    if not isinstance(pde._engine, EdgeEngine):
        steps, solves = pde.settings.steps or 1, 1 if pde._statement.is_linear else _NEWTON
        sweeps, factors = sweeps * _GENERAL * steps * solves, 1 if solves == 1 else 2 * steps * solves
    sample = sweeps * each * unknowns + factors * factor * unknowns**power
    return sample, _SETUP + _SETUP_EACH[dimension] * unknowns


def cell_size(domain: Domain) -> float:
    return float(domain.cell_count ** (-1 / domain.dimension))


def first_box(pde: PDE) -> UnitBox:
    """The coarsest box for auto. Fields that are constant on blocks must not jump inside its cells."""
    box, inputs = pde._domain, pde._equation.inputs
    assert isinstance(box, UnitBox)
    if not (isinstance(inputs, dict) and any(isinstance(item, BlockField) for item in inputs.values())):
        return box
    fields, sizes = pde._statement.inputs.fields.values(), range(box.divisions, 8 * box.divisions + 1)
    return box.with_divisions(
        next((size for size in sizes if all(field.fits(size) for field in fields)), sizes[0])
    )


def on_mesh(pde: PDE, mesh: NamedDomain, alone: bool = False, more_terms: bool = False) -> PDE:
    """Collective on the model's group, unless `alone`."""
    name, domain = mesh
    group: Comm | None = None if alone else pde.group
    if group and domain.cell_count < max(pde._domain.cell_count / group.size, _WORTH_SHARING):
        group = None
    changes: dict[str, Any] = {"mesh": name} | ({} if group else {"ranks_per_sample": 1})
    if domain.cell_count < pde._domain.cell_count:
        changes["solver"] = "auto"
    other = pde._copy(changes)
    if more_terms:
        _add_terms(other, pde)
    other._build(group, domain)
    return other


def has_more_terms(pde: PDE) -> bool:
    return any(
        0 < np.count_nonzero(field.eigenvalues) == field.terms < MAX_TERMS
        for field in _expansions(pde).values()
    )


def _expansions(pde: PDE) -> dict[str, Any]:
    if isinstance(pde, Diffusion):
        return {"log_a": pde.field}
    return {
        name: vars(placed)["field"]
        for name, placed in pde._statement.inputs.fields.items()
        if isinstance(pde._equation.inputs[name], RandomField)
    }


def _add_terms(other: PDE, pde: PDE) -> None:
    counts = {name: min(MORE_TERMS * field.terms, MAX_TERMS) for name, field in _expansions(pde).items()}
    if isinstance(other, Diffusion):
        other.settings = other.settings.model_copy(update={"terms": counts["log_a"]})
        return
    inputs = pde._equation.inputs
    longer = {
        name: RandomField(**dict(inputs[name].settings) | {"terms": count}) for name, count in counts.items()
    }
    other._equation = replace(pde._equation, inputs={**inputs, **longer})
