"""Inputs chosen with a surrogate: what the searches for extremes and for matches share."""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pdebench.core.arrays import Floats
from pdebench.core.display import Description, Displayed
from pdebench.core.errors import InputError, SampleError
from pdebench.core.inputs import Inputs
from pdebench.core.model import Model, require_model
from pdebench.core.one_output import OneOutput
from pdebench.core.output_choice import output_name
from pdebench.core.outputs import output_axis
from pdebench.core.run import Run
from pdebench.core.wording import listed
from pdebench.surrogates.fit_rows import weighted_rows
from pdebench.surrogates.ridge import Ridge


@dataclass(frozen=True)
class Design(Displayed):
    """One choice of all m inputs, from `extremes` or `matching_inputs`."""

    #: (m,) in physical units
    x: Floats
    #: (m,) in normalised units, as a model takes it
    normalised: Floats
    #: The surrogate's f
    predicted: float
    #: The interval that holds 95% of true values
    interval: tuple[float, float]
    #: Whether the prediction lies beyond the sampled range of the active variables
    extrapolated: bool
    #: The model's own f, if there was a model to ask
    evaluated: float | None

    def _description(self) -> Description:
        shown = ("predicted", "interval", "evaluated", "extrapolated", "x")
        return Description("Design", {name: getattr(self, name) for name in shown})


def designs(ridge: Ridge, z: Floats, evaluated: Floats | None) -> list[Design]:
    """Describe (k, m) normalised points."""
    found, x = ridge.predict_active(z @ ridge.basis), ridge.inputs.to_physical(z)
    return [
        Design(
            x[k],
            z[k],
            float(found.f[k]),
            (float(found.lower[k]), float(found.upper[k])),
            bool(found.extrapolated[k]),
            None if evaluated is None else float(evaluated[k]),
        )
        for k in range(len(z))
    ]


def output_values(model: Model, output: str, z: Floats) -> Floats:
    """(k,) the model's values at (k, m) normalised points: of that output, if it has several."""
    names = model.output_names
    if len(names) > 1 and output not in names:
        raise InputError(f"the model has no output {output!r}, only {listed(names)}")
    return (OneOutput(model, names.index(output)) if len(names) > 1 else model).values(z)


class NanWhereItFails(Model):
    """For searches, each of which may then come to nothing without ending the others."""

    def __init__(self, model: Model) -> None:
        self.inputs, self.output_names, self._model = model.inputs, model.output_names, model

    def evaluate(self, x: ArrayLike) -> tuple[Floats, Floats]:
        return self._model.evaluate(x)

    def values(self, x: ArrayLike) -> Floats:
        points = np.asarray(x, float)
        f = np.full((len(points), *output_axis(len(self.output_names))), np.nan)
        for row in range(len(points)):
            with suppress(SampleError):
                f[row] = self._model.values(points[row : row + 1])[0]
        return f


def require_same_inputs(model: Model | None, inputs: Inputs) -> None:
    """Points are passed in normalised units, which must mean the same to the model."""
    if model is None:
        return
    require_model(model)
    if len(model.inputs) != len(inputs):
        raise InputError(f"the model has {len(model.inputs)} inputs, but the run has {len(inputs)}")
    for name, value in model.inputs.fixed.items():
        if inputs.fixed.get(name, value) != value:  # a table need not list its fixed inputs
            raise InputError(f"the model holds {name} at {value}, but the run at {inputs.fixed[name]}")
    for theirs, ours in zip(model.inputs, inputs, strict=True):
        alike = (theirs.name, theirs.distribution) == (ours.name, ours.distribution)
        parameters = [(item.a, item.b, *item.shape) for item in (theirs, ours)]
        if not (alike and np.allclose(parameters[0], parameters[1], rtol=1e-12, atol=0)):
            raise InputError(f"the model's inputs differ from the run's: {theirs} against {ours}")


def require_same_values(model: Model, run: Run) -> None:
    """Another model, or another output, would confirm nothing. A solver's own noise is let through."""
    rows = weighted_rows(run)
    *quartiles, high = run.quantile([0.25, 0.75, 0.9])
    row = int(rows[(run.f[rows] == high).argmax()])
    (value,), stored = output_values(model, output_name(run), run.rows.read("x", row, row + 1)), run.f[row]
    if not math.isclose(value, stored, rel_tol=1e-5, abs_tol=0.25 * np.ptp(quartiles)):
        raise InputError(
            f"this is not the run's model: at sample {row} it gives f = {value:g}, not {stored:g}"
        )
