"""The files of the experiments' reports."""

from pdebench.experiments.settings import TALK_LENGTHS, Grid, case_name, length_name
from pdebench.report.files import report_files, run_files


def sweep_files(grid: Grid) -> list[str]:
    figures = [f"sweep-{case_name(length, variance)}" for length in grid.length for variance in grid.variance]
    tables = ["sweep", "sweep-eigenvalues"]
    if len(grid.variance) > 1:
        figures += [f"gap-length-{length_name(length)}" for length in grid.length]
        tables += ["gap", "gap-fits"]
    return report_files(figures, tables)


def talk_files() -> list[str]:
    files = sweep_files(Grid()) + report_files(["overview"], ["published-ratios", "linear-check"])
    kinds = [
        "realisation-1",
        "realisation-2",
        "protocol",
        "protocol-sweep",
        "published-ratios",
        "linear-check",
    ]
    for name in TALK_LENGTHS:
        files += run_files(f"{name}-")
        files += report_files((f"{name}-{kind}" for kind in kinds), [f"{name}-protocol-sweep"])
    return files
