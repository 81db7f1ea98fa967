"""One solution in plain text. Loads no Matplotlib."""

from typing import TYPE_CHECKING

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.wording import listed

if TYPE_CHECKING:
    from pdebench.driver.solution import Solution
    from pdebench.pde.solution_fields import Fields

_SHOWN_DERIVATIVES = 8
_SHOWN_OUTPUTS = 20
_OUTPUTS_IN_TITLE = 3


def describe_solution(solution: "Solution") -> list[str]:
    fields = solution.fields
    if len(names := fields.output_names) == 1:
        lines = _one_output(names[0], float(fields.f), fields.gradient)
    else:
        outputs = zip(names[:_SHOWN_OUTPUTS], fields.f, fields.gradient, strict=False)
        lines = [f"{name} = {f:.10g}, ‖∇‖ = {np.linalg.norm(gradient):.6g}" for name, f, gradient in outputs]
        lines += [f"… and {len(names) - len(lines):,} more outputs"] * (len(names) > len(lines))
    lines.append(f"Fields for ParaView: {solution.xdmf}")
    return [*lines, f"Picture: {solution.picture}"] if solution.picture else lines


def _one_output(name: str, f: float, gradient: Floats) -> list[str]:
    shown = [f"{value:.4g}" for value in gradient[:_SHOWN_DERIVATIVES]]
    more = " …" if len(gradient) > len(shown) else ""
    size = f"‖∇{name}‖ = {np.linalg.norm(gradient):.6g}"
    return [f"{name} = {f:.10g}", size, f"∇{name} = {' '.join(shown)}{more}"]


def solution_title(fields: "Fields") -> str:
    outputs = zip(fields.output_names, np.ravel(fields.f), strict=True)
    return listed((f"{name:.24} = {f:.6g}" for name, f in outputs), _OUTPUTS_IN_TITLE)
