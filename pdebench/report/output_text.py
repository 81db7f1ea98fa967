"""Several outputs in plain text, one to a line."""

from pdebench.core.results import OutputEstimates
from pdebench.core.run import Run
from pdebench.report.text_tables import aligned

#: A terminal's table shows no more outputs than this.
SHOWN_OUTPUTS = 30
JOINT = "the joint C = Σⱼ Cⱼ / Var fⱼ"


def each_output(run: Run) -> dict[str, OutputEstimates]:
    return dict(zip(run.output_names, run.by_output, strict=True))


def verdict_of(own: OutputEstimates) -> str:
    """A few words on one output."""
    if own.constant:
        return "constant"
    if own.warnings:
        return "NOT RELIABLE"
    if (space := own.subspace) is None:
        return "reliable"
    return f"dimension {space.dimension}" if space.has_gap or len(space.eigenvalues) == 1 else "no clear gap"


def leading_eigenvalues(own: OutputEstimates) -> dict[str, float]:
    """Those that fit in a table's row, by their headings."""
    return dict(zip(("λ₁", "λ₂", "λ₃"), own.subspace.eigenvalues if own.subspace else (), strict=False))


def describe_outputs(run: Run) -> list[str]:
    """A table. If there is no room for all, those that are not reliable get theirs first."""
    outputs = each_output(run)
    doubtful = {name for name, own in outputs.items() if own.warnings and not own.constant}
    shown = set(sorted(outputs, key=lambda name: name not in doubtful)[:SHOWN_OUTPUTS])
    rows = [["output", "mean ± standard error", "std", *leading_eigenvalues(run.by_output[0]), "verdict"]]
    for name, own in outputs.items():
        if name in shown:
            mean = f"{own.moments.mean:.6g} ± {own.moments.mean_error:.2g}"
            values = (f"{value:.4g}" for value in (own.moments.std, *leading_eigenvalues(own).values()))
            rows.append([name, mean, *values, verdict_of(own)])
    lines = aligned(rows)
    if hidden := len(outputs) - len(shown):
        state = f"{len(doubtful - shown):,} not reliable" if doubtful - shown else "all reliable"
        lines.append(f"and {hidden:,} more outputs ({state}), which --json and the report of analyze list")
    return lines + [f"Note: {note}." for note in run.notes]
