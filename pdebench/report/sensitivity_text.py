"""An analysis's bounds on Sobol' indices, and its quantiles, in plain text. Loads no Matplotlib."""

import math
from pathlib import Path

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.output_choice import output_name
from pdebench.core.outputs import named_outputs
from pdebench.core.run import Run
from pdebench.estimators.quantiles import Quantiles
from pdebench.estimators.sensitivity_bounds import why_no_bounds
from pdebench.report.output_text import SHOWN_OUTPUTS
from pdebench.report.text_tables import aligned
from pdebench.surrogates.analysis import Analysis

SAYS_NOTHING = "says nothing"
_SHOWN_INPUTS, _SHOWN_FOR_EACH_OUTPUT = 8, 3
#: With several outputs, a terminal has room for so many quantiles of each.
_SHOWN_QUANTILES = 7


def bounds_by_output(analysis: Analysis) -> dict[str, tuple[Floats, Floats]]:
    """The (m,) bounds and errors of each output that has them."""
    if (found := analysis.sobol_bounds) is None:
        return {}
    each = zip(output_labels(analysis.run), *np.atleast_2d(found.bounds, found.errors), strict=True)
    return {name: (bounds, errors) for name, bounds, errors in each if not np.isnan(bounds).any()}


def output_labels(run: Run) -> tuple[str, ...]:
    return run.output_names if run.by_output else (output_name(run),)


def explain_bounds(analysis: Analysis) -> list[str]:
    """What the bounds mean, or why there are none."""
    run, each = analysis.run, bounds_by_output(analysis)
    if not each:
        cause = why_no_bounds(run) or f"{'no output has any' if run.by_output else 'f has no'} variance"
        return [f"The total Sobol' indices are not bounded, since {cause}."]
    whose = "each output" if run.by_output else output_name(run)
    meaning = "An input has a part in at most this share of the variance."
    lines = [f"Upper bounds on the total Sobol' indices of {whose}, if it has no jumps. {meaning}"]
    if any((bounds >= 1).any() for bounds, _ in each.values()):
        lines.append(f"No such share is above 1, so a bound of 1 or more {SAYS_NOTHING}.")
    if flat := [name for name in output_labels(run) if name not in each]:
        lines.append(f"There are none for {named_outputs(flat)}, which lacks variance.")
    return lines


def doubts_on_bounds(analysis: Analysis) -> list[str]:
    if analysis.sobol_bounds is None or not bounds_by_output(analysis):
        return []
    own = [warning for warning in analysis.sobol_bounds.warnings if warning not in analysis.run.warnings]
    return own + ["the run is not reliable, and so neither are these bounds"] * (not analysis.run.reliable)


def _bound(bound: float, error: float) -> str:
    return f"{bound:.3g} ± {error:.2g}" + f" ({SAYS_NOTHING})" * bool(bound >= 1)


def describe_bounds(analysis: Analysis, folder: Path) -> list[str]:
    each, names = bounds_by_output(analysis), analysis.run.inputs.names
    several = bool(analysis.run.by_output)
    rows = [["output", "the largest, ± standard error"] if several else ["input", "bound ± standard error"]]
    most = _SHOWN_FOR_EACH_OUTPUT if several else _SHOWN_INPUTS
    for output, (bounds, errors) in list(each.items())[:SHOWN_OUTPUTS]:
        top = [[names[k], _bound(bounds[k], errors[k])] for k in np.argsort(-bounds, kind="stable")[:most]]
        rows += [[output, ",  ".join(map(": ".join, top))]] if several else top
    table = aligned(rows) if each else []
    if each and (len(names) > most or len(each) > SHOWN_OUTPUTS):
        table.append(f"All are in {folder / 'tables/sobol-bounds.csv'}")
    doubts = (f"Warning: {doubt}." for doubt in doubts_on_bounds(analysis))
    return [*explain_bounds(analysis), *(f"  {line}" for line in table), *doubts]


def explain_quantiles(run: Run, found: Quantiles) -> list[str]:
    whose = "each output" if run.by_output else output_name(run)
    details = run.config.details
    as_they_are = details.get("ranges") == "data" or details.get("departures")
    over = ", over the rows as they are; errors hold if those are random draws" if as_they_are else ""
    lines = [f"Quantiles of {whose}{over}."]
    if not found.resolved.all():
        lines.append("An unresolved quantile has too few samples beyond it to give an error.")
    return lines


def _percent(probability: float) -> str:
    return f"{100 * probability:.10g}%"


def _digits(value: float, scale: float) -> int:
    """Enough of them to show a difference of `scale`, however large an offset f has."""
    return min(max(5, math.ceil(math.log10(abs(value) / scale)) + 2), 17) if value and scale else 5


def _quantile(value: float, interval: Floats, error: float) -> tuple[str, str]:
    """The value with its error, and its interval."""
    reach = np.abs(interval - value)
    digits = _digits(value, reach[np.isfinite(reach)].max(initial=0.0))
    low, high = (f"{end:.{digits}g}" for end in interval)
    if math.isfinite(error):
        return f"{value:.{digits}g} ± {error:.2g}", f"{low} to {high}"
    known = np.isfinite(interval)
    return "unresolved", f"at least {low}" if known[0] else f"at most {high}" if known[1] else "unknown"


def describe_quantiles(analysis: Analysis, folder: Path) -> list[str]:
    run, found = analysis.run, analysis.quantiles
    if found is None:
        return []
    labels, columns = list(map(_percent, found.probabilities)), (found.values, found.intervals, found.errors)
    if not run.by_output:
        rows = [["probability", "value ± standard error", "95% interval"]]
        table = aligned(rows + [[p, *_quantile(*own)] for p, *own in zip(labels, *columns, strict=True)])
    else:
        shown = range(min(len(labels), _SHOWN_QUANTILES))
        rows = [
            [name, *(_quantile(*(column[k, j] for column in columns))[0] for k in shown)]
            for j, name in enumerate(run.output_names[:SHOWN_OUTPUTS])
        ]
        table = aligned([["output", *labels[:_SHOWN_QUANTILES]], *rows])
        table.append(f"All are in {folder / 'tables/quantiles.csv'}, with 95% intervals.")
    first, *notes = explain_quantiles(run, found)
    return [first, *(f"  {line}" for line in table), *notes]
