"""Values of u that are given at nodes: on Dirichlet boundaries, and at the start."""

import inspect
import math
import numbers
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np
import ufl

from pdebench.core.arguments import described
from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.mesh.node_tables import place
from pdebench.pde.statement.checked_forms import FormChecker
from pdebench.pde.statement.measures import MeshGroups, on_reference_cell
from pdebench.pde.statement.namespace import Namespace, call_user
from pdebench.pde.statement.unknowns import Unknowns, component_expression

_KINDS = "a number, an input's name, a function of the position or a function of w"
_HINT = (
    "a function whose parameter is named w gets w and returns UFL; any other gets a NumPy array of positions"
)


class NodalFormula(NamedTuple):
    """A UFL expression at some nodes. Its values are `weights` times the assembled form at `dofs`.

    The form's quadrature points are the nodes. Each cell adds its own value, and the weights take the mean.
    """

    form: Any
    dofs: Integers
    weights: Floats  # (dofs, 1)


class NodalValues:
    """Where one assignment overlaps an earlier one, it replaces it. Methods are collective."""

    def __init__(self, unknowns: Unknowns, groups: MeshGroups, checker: FormChecker, w: Namespace) -> None:
        self._unknowns, self._groups, self._checker, self._w = unknowns, groups, checker, w
        self.given = np.zeros(unknowns.size, bool)
        #: (dofs,) the values that no formula gives, and 0 elsewhere
        self.constant = np.zeros(unknowns.size)
        self.formulas: list[NodalFormula] = []

    def assign(self, dofs: Integers, value: object, what: str, everywhere: bool = False) -> list[Any]:
        """Returns the value of each component: None, a number, an array or an expression."""
        values = _Reader(self._unknowns, dofs, self._w, what, everywhere).components(value)
        component_of = self._unknowns.component_of[dofs]
        for component, each in enumerate(values):
            if each is None:
                continue
            chosen = component_of == component
            own = dofs[chosen]
            if not self._unknowns.comm.allreduce(len(own)):
                raise InputError(f"{what} fixes nothing: component {component} of u has no node there")
            self.given[own], self.constant[own] = True, 0.0
            self.formulas = [_without(formula, own) for formula in self.formulas]
            if isinstance(each, ufl.core.expr.Expr):
                self.formulas.append(self._formula(each, component, own, what))
                continue
            self.constant[own] = np.broadcast_to(each, len(dofs))[chosen]
            bad = [self._unknowns.points[dof] for dof in own[~np.isfinite(self.constant[own])][:1]]
            for point in self._unknowns.comm.allreduce(bad)[:1]:
                raise InputError(f"{what} is not finite at {place(point[None])}")
        return values

    def _formula(self, expression: Any, component: int, dofs: Integers, what: str) -> NodalFormula:
        unknowns, (_, element, columns) = self._unknowns, self._unknowns.components[component]
        cell_dofs = unknowns.cell_dofs[:, columns]
        cells = np.flatnonzero(np.isin(cell_dofs, dofs).any(axis=1))
        cells = cells[cells < unknowns.mesh.topology.index_map(unknowns.mesh.topology.dim).size_local]
        rule = {"quadrature_points": element.points, "quadrature_weights": np.ones(element.dim)}
        dx = self._groups.on_cells(cells, {"quadrature_rule": "custom", **rule})
        test = ufl.TestFunction(unknowns.space)
        own = component_expression(test, component)
        form = on_reference_cell(expression * own, unknowns.mesh) * dx
        counts = unknowns.summed(np.bincount(cell_dofs[cells].ravel(), minlength=unknowns.size).astype(float))
        return NodalFormula(self._checker.checked(form, what, test), dofs, 1 / counts[dofs, None])


def _without(formula: NodalFormula, dofs: Integers) -> NodalFormula:
    kept = ~np.isin(formula.dofs, dofs)
    return NodalFormula(formula.form, formula.dofs[kept], formula.weights[kept])


class _Reader:
    """Splits what the user gave into one value for each component of u."""

    def __init__(self, unknowns: Unknowns, dofs: Integers, w: Namespace, what: str, everywhere: bool) -> None:
        self._unknowns, self._w, self._what, self._everywhere = unknowns, w, what, everywhere
        self._dofs = dofs

    @cached_property
    def _nodes(self) -> tuple[Floats, slice]:
        """Collective: their places, which a plain number does not need, and which of them are this rank's."""
        points, comm = self._unknowns.points[self._dofs], self._unknowns.comm
        if self._everywhere:
            return points, slice(None)
        # A rank may hold none of a boundary, and many functions refuse an empty array.
        shares = comm.allgather(points)
        start = sum(map(len, shares[: comm.rank]))
        return np.concatenate(shares), slice(start, start + len(points))

    def components(self, value: Any) -> list[Any]:
        """One number serves all components, but must not fix a pressure along with a wall's velocity."""
        shapes, count = self._unknowns.shapes, len(self._unknowns.components)
        value = self._resolved(value)
        if isinstance(value, numbers.Real) and (len(shapes) in (1, count) or self._everywhere):
            return self._split(value, ()) * count
        if len(shapes) == 1:
            return self._split(value, shapes[0])
        if _length(value) == count and count != len(shapes):
            return self._split(value, (count,))
        if _length(value) != len(shapes):
            self._refuse(
                value, f"one value for each of the {len(shapes)} parts of u, with None for a free one"
            )
        return [each for k, shape in enumerate(shapes) for each in self._split(value[k], shape)]

    def _split(self, value: Any, shape: tuple[int, ...]) -> list[Any]:
        if (value := self._resolved(value)) is None:
            return [None] * math.prod(shape)
        if shape:
            if _length(value) != shape[0]:
                self._refuse(value, f"{shape[0]} components, with None for a free one")
            return [each for k in range(shape[0]) for each in self._split(value[k], shape[1:])]
        if isinstance(value, ufl.core.expr.Expr) and not value.ufl_shape:
            return [float(value) if isinstance(value, ufl.classes.RealValue | ufl.classes.Zero) else value]
        if isinstance(value, numbers.Real) and not isinstance(value, bool):
            return [float(value)]
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            points, own = self._nodes
            if value.shape in ((), (len(points),), (1, len(points))):
                return [value.ravel()[own] if value.ndim else value]
        self._refuse(value, f"a scalar: {_KINDS}")

    def _resolved(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._w[value]
        if not callable(value) or isinstance(value, ufl.core.expr.Expr):
            return value
        result = call_user(value, self._what, self._w) if _takes_w(value) else self._at_nodes(value)
        if result is None:
            raise InputError(f"the function for {self._what} returns nothing")
        return result

    def _at_nodes(self, function: Any) -> Any:
        """Collective: if it fails at one rank's nodes, all raise."""
        try:
            with np.errstate(all="ignore"):  # values that are not finite are refused, by their place
                result = call_user(function, self._what, self._nodes[0].T.copy(), hint=_HINT)
        except InputError as error:
            self._unknowns.comm.allgather(str(error))
            raise
        for message in filter(None, self._unknowns.comm.allgather(None)):
            raise InputError(message)
        is_per_node = isinstance(result, list) and all(isinstance(each, numbers.Real) for each in result)
        return np.array(result) if is_per_node and len(self._unknowns.components) == 1 else result

    def _refuse(self, value: Any, expected: str) -> NoReturn:
        shown = f"{value!r:.60}" if isinstance(value, tuple | list) else described(value)
        if isinstance(value, ufl.core.expr.Expr):
            shown = f"an expression of shape {value.ufl_shape}"
        raise InputError(f"{self._what} should have {expected}, not {shown}")


def _takes_w(function: Any) -> bool:
    try:
        return list(inspect.signature(function).parameters)[:1] == ["w"]
    except ValueError:  # NumPy's own functions have none
        return False


def _length(value: Any) -> int | None:
    if isinstance(value, ufl.core.expr.Expr | np.ndarray):
        shape = value.shape if isinstance(value, np.ndarray) else value.ufl_shape
        return shape[0] if shape else None
    return len(value) if isinstance(value, Sequence) else None
