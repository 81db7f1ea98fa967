"""A problem's outputs: values at points, integrals and fluxes, each with its weights in time."""

from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import dolfinx
import numpy as np
import ufl
from scipy import sparse

from pdebench.core.arguments import refuse
from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.pde.named_outputs import NamedOutput
from pdebench.pde.output_spec import Output, require_measurement
from pdebench.pde.statement.checked_forms import FormChecker, is_linear
from pdebench.pde.statement.dirichlet import Dirichlet
from pdebench.pde.statement.measures import MeshGroups, read_points
from pdebench.pde.statement.namespace import Namespace, call_user
from pdebench.pde.statement.timeline import Timeline
from pdebench.pde.statement.unknowns import Unknowns, component_expression

_OUTPUTS = 'a dict of names and outputs, such as {"total": lambda u, w: u * w.dx, "probe": (0.5, 0.5)}'


class Quantity(NamedTuple):
    """What is measured at one step. It has a row or a form."""

    #: (1, dofs) additive, sparse: the quantity is its product with u
    row: Any = None
    form: Any = None
    #: Whether the form, which is then linear, is yet to be divided by its value for u = 1
    is_average: bool = False
    #: For a flux, the Function that takes the place of v in minus the residual
    shares: Any = None
    #: JSON data that tell it from others, besides its form
    label: object = None


class Context(NamedTuple):
    """What outputs are made from."""

    u: Any
    w: Namespace
    residual: Any
    unknowns: Unknowns
    groups: MeshGroups
    checker: FormChecker
    dirichlet: Dirichlet


class Quantities:
    """Making one, and every call, is collective."""

    def __init__(self, given: object, context: Context, timeline: Timeline) -> None:
        self._context = context
        self.each: list[Quantity] = []
        names, moments = list[str](), list[tuple[Integers, Floats]]()
        outputs = {name: _as_output(each, f"output {name!r}") for name, each in _named(given).items()}
        self._at_points = self._locate({f"output {name!r}": output for name, output in outputs.items()})
        for name, output in outputs.items():
            times = timeline.moments(output.time, what := f"output {name!r}")
            for ending, quantity in self._read(output, what):
                names += [f"{name}{ending}{time}" for time in times]
                self.each += [quantity] * len(times)
                moments += times.values()
        self.names = tuple(names)
        steps, weights = (np.concatenate(column) for column in zip(*moments, strict=True))
        columns = np.repeat(np.arange(len(names)), [len(own) for own, _ in moments])
        #: (steps + 1, q) sparse: an output is the sum over the steps of its quantity, times these
        self.weights = sparse.csr_array((weights, (steps, columns)), (timeline.steps + 1, len(names)))

    def _locate(self, outputs: Mapping[str, Output]) -> dict[str, list[Any]]:
        """For each output at points, each component's rows. One search of the mesh finds them all."""
        at_points = self._context.unknowns.at_points
        given = {what: _points_of(output, what) for what, output in outputs.items()}
        points = {what: read_points(own, what) for what, own in given.items() if own is not None}
        try:
            rows = at_points(np.vstack(list(points.values())), "a point")
        except (InputError, ValueError):  # there are none, or the error should name the output at fault
            return {what: at_points(own, f"{what}: the point") for what, own in points.items()}
        ends = pairwise(np.cumsum([0, *map(len, points.values())]))
        return {
            what: [each[start:stop] for each in rows]
            for what, (start, stop) in zip(points, ends, strict=True)
        }

    def _read(self, output: Output, what: str) -> Iterator[tuple[str, Quantity]]:
        u, w, _, unknowns, _, checker, _ = self._context
        if callable(output.what):
            yield "", Quantity(form=checker.checked(call_user(output.what, what, u, w), what))
            return
        count = len(unknowns.components)
        if output.component is not None and output.component >= count:
            raise InputError(
                f"{what} asks for component {output.component}, but u has {count}, counted from 0"
            )
        chosen = range(count) if output.component is None else [output.component]
        endings = {component: f"[{component}]" if len(chosen) > 1 else "" for component in chosen}
        if (given := _points_of(output, what)) is None:
            named = _parsed(str(output.what), what)
            yield from (
                (ending, self._over_group(named, component, what)) for component, ending in endings.items()
            )
            return
        points, rows = read_points(given, what), self._at_points[what]
        for k, point in enumerate(points.tolist()):
            number = f"_{k + 1}" if np.ndim(given) == 2 else ""
            for component, ending in endings.items():
                yield number + ending, Quantity(row=rows[component][k : k + 1], label=[point, component])

    def _over_group(self, named: NamedOutput, component: int, what: str) -> Quantity:
        u, _, residual, unknowns, groups, checker, dirichlet = self._context
        named = named.with_default(groups.domain.default_output)
        if named.kind == "flux":
            shares = dolfinx.fem.Function(unknowns.space)
            shares.x.array[:] = dirichlet.flux_shares(named.groups, component)
            groups.labels[shares] = ["flux", named.groups, component]
            return Quantity(form=-ufl.replace(residual, {residual.arguments()[0]: shares}), shares=shares)
        if named.kind == "boundary":
            measure = groups.measure("exterior_facet")(named.groups)
        else:
            measure = groups.measure("cell")(named.groups or None)
        own = component_expression(u, component)
        return Quantity(form=checker.checked(own * measure, what), is_average=True, label="average")

    def linear_form(self, quantity: Quantity, varying: list[Any]) -> Any:
        """Its form with a test function for u, or None unless it is linear in u and holds nothing else."""
        test = ufl.TestFunction(self._context.unknowns.space)
        form = ufl.replace(quantity.form, {self._context.u: test})
        is_plain = form.arguments() and set(varying).isdisjoint(form.coefficients())
        return form if is_plain and is_linear(form, test) else None

    def linear_rows(self, varying: list[Any], assemble: Callable[[Any], Floats]) -> tuple[Any, list[int]]:
        """The additive (q, dofs) matrix of the quantities that are linear in u and hold nothing else that
        varies, and the numbers of the others, whose rows are zero. `assemble` gives a form's (dofs,) vector.
        """
        unknowns, assembled = self._context.unknowns, dict[int, Any]()
        for quantity in self.each:
            if id(quantity) in assembled or quantity.form is None:
                continue
            assembled[id(quantity)] = None
            if (form := self.linear_form(quantity, varying)) is not None:
                vector = assemble(form)
                scale = unknowns.comm.allreduce(vector.sum()) if quantity.is_average else 1.0
                assembled[id(quantity)] = sparse.csr_array(vector[None] / scale)
        rows, zero = (
            [assembled.get(id(each), each.row) for each in self.each],
            sparse.csr_array((1, unknowns.size)),
        )
        others = [number for number, row in enumerate(rows) if row is None]
        return sparse.vstack([zero if row is None else row for row in rows], format="csr"), others


def _named(given: Any) -> Mapping[str, Any]:
    """A lone output is called f, and text in a list is its own name."""
    if isinstance(given, list | tuple) and given and all(isinstance(item, str) for item in given):
        if len(set(given)) < len(given):
            raise InputError("outputs lists the same output twice")
        return {item: item for item in given}
    if isinstance(given, Mapping) and given:
        return {str(name): item for name, item in given.items()}
    if not (callable(given) or isinstance(given, str | Output | tuple | list | np.ndarray)):
        refuse(given, "outputs", _OUTPUTS)
    if isinstance(given, list | tuple) and any(callable(item) or isinstance(item, Output) for item in given):
        refuse(given, "outputs", _OUTPUTS)
    return {"f": given}


def _points_of(output: Output, what: str) -> Any:
    """Its point or points, or None."""
    if isinstance(output.what, str):
        return _parsed(output.what, what).point or None
    return None if callable(output.what) else output.what


def _as_output(given: Any, what: str) -> Output:
    if isinstance(given, Output):
        return given
    require_measurement(given, what)
    return Output(given)


def _parsed(text: str, what: str) -> NamedOutput:
    try:
        return NamedOutput.parse(text)
    except ValueError as error:
        raise InputError(f"{what} {error}, not {text!r:.80}") from None
