"""The files that each part of a report writes, so that a clash with the user's is found before the work."""

from collections.abc import Collection, Iterable, Mapping

from pdebench.core.run import Run
from pdebench.io.ledger import PAGE
from pdebench.report.case_labels import Length, case_name, length_name

SCORE_TABLE = "score"


def report_files(figures: Iterable[str], tables: Iterable[str]) -> list[str]:
    drawn = [f"figures/{name}.{suffix}" for name in figures for suffix in ("png", "pdf")]
    return [PAGE, *drawn, *(f"tables/{name}.csv" for name in tables)]


def run_files(prefix: str = "", field: bool = True) -> list[str]:
    figures = ["eigenvalues", "subspace-errors", "eigenvector", "summary", *["eigenvector-field"] * field]
    return report_files(
        (prefix + name for name in figures), (prefix + name for name in ("eigenvalues", "eigenvectors"))
    )


def output_files(prefix: str = "") -> list[str]:
    """Those that a run with several outputs adds."""
    both = [f"{prefix}output-eigenvalues", f"{prefix}output-eigenvectors"]
    return report_files(
        [*both, f"{prefix}output-moments", f"{prefix}output-summaries"], [*both, f"{prefix}outputs"]
    )


def check_files(several: bool = False) -> list[str]:
    return report_files(["check-summary", "check-weights"], ["check-weights", *["check-outputs"] * several])


def failure_files() -> list[str]:
    return report_files(["failed-samples"], ["failed-samples"])


def analysis_files(run: Run, predictions: bool) -> list[str]:
    several = len(run.output_names) > 1
    first = run_files(field=run.picture is not None) if run.subspace else check_files(several)
    first += report_files([], ["quantiles", *["sobol-bounds"] * bool(run.subspace)])
    first += report_files([], ["levels"] * bool(run.levels) + ["budget"] * bool(run.budget))
    first += failure_files() if run.skipped_failures else []
    if several:
        return first + output_files() + report_files(["activity-scores"], ["activity-scores"])
    figures = ["activity-scores", "surrogate", "held-out", *["summary-2d"] * bool(run.subspace)]
    tables = ["activity-scores", "chosen-inputs", "designs", *["predictions"] * predictions]
    return first + report_files(figures, tables)


def posterior_files(fields: int) -> list[str]:
    figures = ["intervals", "marginals", "fit", "spectrum", "direction-fields", "directions", "traces"]
    figures += [f"field-{k + 1}" for k in range(fields)]
    return report_files(figures, ["inputs", "outputs", "spectrum", "directions", "chains"])


def probability_files(fields: int) -> list[str]:
    figures = ["scores", "failures", "history", *(f"field-{k + 1}" for k in range(fields))]
    return report_files(figures, ["regions", "failing-inputs", "history"])


def sweep_files(lengths: Collection[Length], variances: Collection[float]) -> list[str]:
    figures = [f"sweep-{case_name(length, variance)}" for length in lengths for variance in variances]
    tables = ["sweep", "sweep-eigenvalues"]
    if len(variances) > 1:
        figures += [f"gap-length-{length_name(length)}" for length in lengths]
        tables += ["gap", "gap-fits"]
    return report_files(figures, tables)


def talk_files(named_lengths: Mapping[str, Length], variances: Collection[float]) -> list[str]:
    files = sweep_files(named_lengths.values(), variances)
    files += report_files(["overview"], ["published-ratios", "linear-check"])
    kinds = "realisation-1", "realisation-2", "protocol", "protocol-sweep", "published-ratios", "linear-check"
    for name in named_lengths:
        files += run_files(f"{name}-")
        files += report_files((f"{name}-{kind}" for kind in kinds), [f"{name}-protocol-sweep"])
    return files


def score_files() -> list[str]:
    return report_files(["score", "score-coverage"], [SCORE_TABLE, "score-rates", "score-trials"])
