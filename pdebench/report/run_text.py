"""A run in plain text."""

from itertools import groupby, islice
from typing import Any

import numpy as np

from pdebench.core.results import GAP, LEADING, Subspace
from pdebench.core.run import Run
from pdebench.core.run_description import kept_notes
from pdebench.core.wording import listed
from pdebench.report.failure_text import describe_failures, map_of
from pdebench.report.level_text import describe_gain, describe_levels
from pdebench.report.output_text import JOINT, describe_outputs
from pdebench.report.text_tables import aligned

_SHOWN_INPUTS = 8
_OUTPUTS = {
    "boundary": "the average of u over boundary {}",
    "domain": "the average of u over region {}",
    "point": "u at the point ({})",
    "flux": "the outward flux through boundary {}",
}


def describe_run(run: Run) -> str:
    several = len(run.output_names) > 1
    lines = [*_problem(run), *describe_model(run), _sampling(run), *kept_notes(run)]
    if run.subspace:
        heading = [f"The {len(run.output_names):,} outputs together, by {JOINT}:"] * several
        lines += ["", *heading, *_eigenpairs(run.subspace, run.inputs.names, run.config.eigenvalues)]
    lines += [
        "",
        *(describe_outputs(run) if several else [_moments(run)]),
        *describe_levels(run),
        *describe_gain(run),
        *describe_failures(map_of(run)),
        *(f"NOT RELIABLE: {warning}." for warning in run.warnings),
    ]
    return "\n".join([*lines, f"Run file: {run.path}"] if run.path else lines)


def _moments(run: Run) -> str:
    moments = run.moments
    return (
        f"{run.output_names[0]}: mean {moments.mean:.6g} ± {moments.mean_error:.2g}, "
        f"standard deviation {moments.std:.6g} ± {moments.std_error:.2g} (standard errors)"
    )


def describe_model(run: Run) -> list[str]:
    details = _recorded_problem(run.config.model) | run.config.details
    fixed = [f"{name} = {value:.12g}" for name, value in run.inputs.fixed.items()]
    return describe_details(details, len(run.inputs)) + [f"Held fixed: {listed(fixed, 8)}."] * bool(fixed)


def describe_details(details: dict[str, Any], terms: int) -> list[str]:
    """The output, source, boundary conditions and kernel, if the model has them, and its own notes."""
    notes = list(details.get("notes", ()))
    if "kernel" not in details or "variance_kept" not in details:
        return notes
    kept = f"{terms:,} term{' keeps' if terms == 1 else 's keep'} {100 * details['variance_kept']:.3g}%"
    is_stated = details.keys() >= {"source", "dirichlet"} and details.keys() & {"output", "outputs"}
    problem = [_equation(details)] if is_stated else []
    if isinstance(means := details.get("mean"), dict):
        problem.append(f"Mean of log a: {listed(f'{mean:.6g} in {name}' for name, mean in means.items())}.")
    return [*problem, f"Covariance of log a: {details['kernel']}; {kept} of its variance.", *notes]


def _equation(details: dict[str, Any]) -> str:
    pairs = (item.rpartition("=") for item in details["dirichlet"])
    fixed = [
        f"u = {level:.12g} on {', '.join(name for name, _, _ in sides)}"
        for level, sides in groupby(pairs, key=lambda pair: float(pair[2]))
    ]
    inflow = [f"an inflow of {flow:.12g} on {side}" for side, flow in details.get("inflow", {}).items()]
    conditions = "; ".join([*fixed, *inflow, "no flux elsewhere"])
    source = f"{details['source']:.12g}"
    if wells := details.get("wells"):
        rate = sum(well[-1] for well in wells)
        source += f", and {len(wells):,} well{'s' * (len(wells) > 1)} with a net rate of {rate:.6g}"
    if "outputs" in details:
        meanings = (f"{name} is {_meaning(text)}" for name, text in islice(details["outputs"].items(), 2))
        more = len(details["outputs"]) - 2
        output = f"Outputs: {'; '.join(meanings)}" + f"; and {more:,} more" * (more > 0)
    else:
        output = f"Output: f is {_meaning(details['output'])}"
    return f"{output}. Source: {source}. Boundaries: {conditions}."


def _meaning(output: str) -> str:
    kind, colon, where = (part.strip() for part in output.partition(":"))
    if not colon and kind.lower() != "domain":
        kind, where = "boundary", kind
    return _OUTPUTS[kind.lower()].format(where) if where else "the average of u over the domain"


def _recorded_problem(model: dict[str, Any]) -> dict[str, Any]:
    """The same from a run's settings, for run files whose details do not spell out the mesh's defaults."""
    if not {"mesh_digest", "output", "source", "dirichlet"} <= model.keys():
        return {}
    if not isinstance(model["output"], str):  # runs with a list of outputs have always had full details
        return {}
    fixed, side = ("dirichlet", "output") if model["mesh_digest"] else ("all sides but the right", "right")
    return {
        "output": side if model["output"].lower().strip(": ") == "boundary" else model["output"],
        "source": model["source"],
        "dirichlet": model["dirichlet"] or [f"{fixed}=0"],
    }


def _problem(run: Run) -> list[str]:
    model = run.config.model
    if "mesh_digest" not in model:
        return []
    if "forms" in model:
        return [_pde(model, run.config.details)]
    length = " × ".join(f"{value:g}" for value in np.atleast_1d(model["length"]))
    solver = run.config.details["solver"]
    name = model["kind"].removesuffix("diffusion").rstrip("-") or "Diffusion"
    return [f"{name} on mesh {model['mesh']} ({solver} solver), ℓ = {length}, σ² = {model['variance']:g}"]


def _pde(model: dict[str, Any], details: dict[str, Any]) -> str:
    name = model["kind"].removesuffix("pde").rstrip("-") or "PDE"
    time = f"{model['steps']:,} steps to t = {model['end']:g}" if "steps" in model else "steady"
    return (
        f"{name} on mesh {model['mesh']} ({details['solver']} solver): "
        f"{'linear' if details['linear'] else 'nonlinear'}, {time}, {details['dofs']:,} degrees of freedom"
    )


def _sampling(run: Run) -> str:
    sobol = "importance-sampled Sobol points" if run.config.tilted else "Sobol points"
    source = {"mc": "plain Monte Carlo", "auto": sobol, "multilevel": f"multilevel, {sobol}"}.get(
        run.config.method or ""
    )
    return f"{run.sample_count:,} samples" + (f" ({source}, seed {run.config.seed})" if source else "")


def _dimension(space: Subspace) -> str:
    if space.has_gap:
        return f"Suggested dimension: {space.dimension} (the widest gap in log λ)"
    if len(space.eigenvalues) == 1:
        return "Suggested dimension: 1 (the only input)"
    return (
        "Suggested dimension: none, as there is no real gap (the widest, after eigenvalue "
        f"{space.dimension}, is under a factor of {GAP:g} or within the intervals)"
    )


def _eigenpairs(space: Subspace, names: tuple[str, ...], judged: int) -> list[str]:
    lines = [" k  eigenvalue   95% interval              subspace error (95% interval)"]
    values = space.eigenvalues[: max(LEADING, judged)]
    for k, (value, (low, high)) in enumerate(zip(values, space.intervals, strict=False)):
        line = f"{k + 1:2d}  {value:.5e}  [{low:.4e}, {high:.4e}]"
        if k < len(space.distances):
            line += "  {:.2g} [{:.2g}, {:.2g}]".format(space.distances[k], *space.distance_intervals[k])
        lines.append(line)
    first = space.eigenvectors[:, 0]
    shown = np.sort(np.argsort(-np.abs(first))[:_SHOWN_INPUTS])
    return [
        *lines,
        _dimension(space),
        "",
        "First eigenvector"
        + (f", largest {len(shown)} of {len(first)} entries:" if len(shown) < len(first) else ":"),
        *(f"  {line}" for line in aligned([[names[k], f"{first[k]:+.4f}"] for k in shown])),
    ]
