"""What a run file says about its model, in sentences."""

from pdebench.core.run import Run


def describe_model(run: Run) -> list[str]:
    """The kernel of a random field, and the model's own notes."""
    details = run.config.get("details", {})
    lines = list(details.get("notes", ()))
    if "kernel" in details and "variance_kept" in details:
        share = 100 * details["variance_kept"]
        kept = f"The {len(run.inputs):,} terms keep {share:.3g}% of the variance of log a."
        lines.insert(0, f"Kernel: {details['kernel']}. {kept}")
    return lines
