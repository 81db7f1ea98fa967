"""One solution, or the statistics of many, in plain text. Loads no Matplotlib."""

from typing import TYPE_CHECKING

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.wording import listed
from pdebench.pde.solution_fields import Fields, named_parts
from pdebench.report.text_tables import aligned

if TYPE_CHECKING:
    from pdebench.driver.solution import Solution
    from pdebench.driver.statistics import FieldStatistics

_SHOWN_DERIVATIVES = 8
_SHOWN_OUTPUTS = 20
_OUTPUTS_IN_TITLE = 3


def describe_solution(solution: "Solution") -> list[str]:
    fields = solution.fields
    if len(names := fields.output_names) == 1:
        lines = _one_output(names[0], float(fields.f), fields.gradient)
    else:
        slopes = [f", ‖∇‖ = {np.linalg.norm(gradient):.6g}" for gradient in fields.gradient[:_SHOWN_OUTPUTS]]
        outputs = zip(names[:_SHOWN_OUTPUTS], fields.f, slopes or [""] * len(names), strict=False)
        lines = [f"{name} = {f:.10g}{slope}" for name, f, slope in outputs]
        lines += [f"… and {len(names) - len(lines):,} more outputs"] * (len(names) > len(lines))
    lines.append(f"Fields for ParaView: {solution.xdmf}")
    return [*lines, f"Picture: {solution.picture}"] if solution.picture else lines


def _one_output(name: str, f: float, gradient: Floats) -> list[str]:
    if not gradient.size:
        return [f"{name} = {f:.10g}"]
    shown = [f"{value:.4g}" for value in gradient[:_SHOWN_DERIVATIVES]]
    more = " …" if len(gradient) > len(shown) else ""
    size = f"‖∇{name}‖ = {np.linalg.norm(gradient):.6g}"
    return [f"{name} = {f:.10g}", size, f"∇{name} = {' '.join(shown)}{more}"]


def solution_title(fields: Fields) -> str:
    outputs = zip(fields.output_names, np.ravel(fields.f), strict=True)
    return listed((f"{name:.24} = {f:.6g}" for name, f in outputs), _OUTPUTS_IN_TITLE)


def summarise_parts(statistics: "FieldStatistics") -> dict[str, dict[str, float]]:
    """For each part of u, the extremes of its statistics over the vertices and components."""
    arrays = np.array([statistics.mean, statistics.std, statistics.mean_error, statistics.std_error])
    return {
        name: {
            "least_mean": float(mean.min()),
            "largest_mean": float(mean.max()),
            "largest_std": float(std.max()),
            "largest_mean_error": float(mean_error.max()),
            "largest_std_error": float(std_error.max()),
        }
        for name, (mean, std, mean_error, std_error) in named_parts(statistics.shapes, arrays).items()
    }


def describe_statistics(statistics: "FieldStatistics") -> list[str]:
    rows = [["", "mean", "its error", "standard deviation", "its error"]]
    for name, own in summarise_parts(statistics).items():
        low, high, std, *errors = own.values()
        mean_error, std_error = (f"up to {error:.2g}" for error in errors)
        rows.append([name, f"{low:.6g} to {high:.6g}", mean_error, f"up to {std:.4g}", std_error])
    return [
        f"From {statistics.samples:,} samples, at {len(statistics.points):,} vertices, with standard errors:",
        *aligned(rows),
        *(f"NOT RELIABLE: {warning}." for warning in statistics.warnings),
        f"Fields for ParaView: {statistics.xdmf}",
        f"Picture: {statistics.picture}",
    ]
