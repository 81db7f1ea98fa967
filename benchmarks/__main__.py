"""Every timing but the slow cases: python -m benchmarks."""

import subprocess
import sys

MODULES = (
    "throughput",
    "weighted_points",
    "other_libraries",
    "any_pde",
    "wide_pde",
    "misfit",
    "example_runs",
    "field_statistics",
    "commands",
    "start_up",
    "multilevel",
    "own_function",
    "serving",
    "scaling",
    "shared_misfits",
    "bootstrap",
    "solver_choice",
    "growth_data",
    "growth_pde",
    "wide_estimates",
    "wide_reports",
)

statuses = [subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode for name in MODULES]
sys.exit(any(statuses))
