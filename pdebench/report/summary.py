"""A run in plain text."""

from typing import Any

import numpy as np

from pdebench.core.results import LEADING, Subspace
from pdebench.core.run import Run

_SHOWN_INPUTS = 8


def describe_run(run: Run) -> str:
    moments = run.moments
    lines = [*_problem(run), *describe_model(run), _sampling(run)]
    if run.subspace:
        lines += ["", *_eigenpairs(run.subspace, run.inputs.names)]
    lines += [
        "",
        f"f: mean {moments.mean:.6g} ± {moments.mean_error:.2g}, "
        f"standard deviation {moments.std:.6g} ± {moments.std_error:.2g} (standard errors)",
        *(f"NOT RELIABLE: {warning}." for warning in run.warnings),
    ]
    return "\n".join([*lines, f"Run file: {run.path}"] if run.path else lines)


def describe_model(run: Run) -> list[str]:
    return describe_details(run.config.get("details", {}), len(run.inputs))


def describe_details(details: dict[str, Any], terms: int) -> list[str]:
    """The kernel of a random field, if the model has one, and the model's own notes."""
    notes = list(details.get("notes", ()))
    if "kernel" not in details or "variance_kept" not in details:
        return notes
    kept = f"{terms:,} term{' keeps' if terms == 1 else 's keep'} {100 * details['variance_kept']:.3g}%"
    return [f"Covariance of log a: {details['kernel']}; {kept} of its variance.", *notes]


def _problem(run: Run) -> list[str]:
    model = run.config.get("model", {})
    if "mesh_digest" not in model:
        return []
    length = " × ".join(f"{value:g}" for value in np.atleast_1d(model["length"]))
    solver = run.config["details"]["solver"]
    name = model["kind"].removesuffix("diffusion").rstrip("-") or "Diffusion"
    return [f"{name} on mesh {model['mesh']} ({solver} solver), ℓ = {length}, σ² = {model['variance']:g}"]


def _sampling(run: Run) -> str:
    source = {
        "mc": "plain Monte Carlo",
        "auto": "importance-sampled Sobol points" if run.config.get("tilted") else "Sobol points",
    }.get(run.config.get("method", ""))
    return f"{len(run):,} samples" + (f" ({source}, seed {run.config['seed']})" if source else "")


def _eigenpairs(space: Subspace, names: tuple[str, ...]) -> list[str]:
    lines = [" k  eigenvalue   95% interval              subspace error (95% interval)"]
    for k, (value, (low, high)) in enumerate(zip(space.eigenvalues[:LEADING], space.intervals, strict=False)):
        line = f"{k + 1:2d}  {value:.5e}  [{low:.4e}, {high:.4e}]"
        if k < len(space.distances):
            line += "  {:.2g} [{:.2g}, {:.2g}]".format(space.distances[k], *space.distance_intervals[k])
        lines.append(line)
    first = space.eigenvectors[:, 0]
    shown = np.sort(np.argsort(-np.abs(first))[:_SHOWN_INPUTS])
    width = max(len(names[k]) for k in shown)
    return [
        *lines,
        f"Suggested dimension: {space.dimension} (the widest gap in log λ)",
        "",
        "First eigenvector"
        + (f", largest {len(shown)} of {len(first)} entries:" if len(shown) < len(first) else ":"),
        *(f"  {names[k]:<{width}}  {first[k]:+.4f}" for k in shown),
    ]
