"""Each example as a newcomer meets it: the wait for its forms to compile, and its default run."""

import sys
from functools import partial
from pathlib import Path

from benchmarks.harness import (
    cores,
    cpu_seconds,
    execute,
    figure,
    peak_megabytes,
    run_cases,
    scratch,
    seconds,
)

EXAMPLES = {path.stem: path for path in sorted((Path(__file__).parents[1] / "examples").glob("*.py"))}
FIRST_GRADIENT = """
import runpy, sys
model = runpy.run_path(sys.argv[1])["model"]
model.evaluate([[0.0] * len(model.inputs)])
"""
WHOLE_RUN = """
import runpy, sys
run = runpy.run_path(sys.argv[1], run_name="__main__")["run"]
assert run.reliable, run.warnings
print(open("/proc/self/status").read(), len(run))
"""


def first_gradient(path: Path, cache: Path) -> float:
    """The CPU seconds from starting Python."""
    caches = {"XDG_CACHE_HOME": str(cache), "NUMBA_CACHE_DIR": str(cache / "numba")}
    return seconds(lambda: execute(sys.executable, "-c", FIRST_GRADIENT, path, **caches), cpu_seconds)


def compiling() -> None:
    """The examples share one cache, so the first ones also compile the solvers that later ones use."""
    with scratch() as cache:
        for name, path in EXAMPLES.items():
            cold, warm = first_gradient(path, cache), first_gradient(path, cache)
            figure(f"{name}, to the first gradient", cold, "s")
            figure("of which compiling", cold - warm, "s", at_most=15)


def default_run(path: Path) -> None:
    printed = []
    with cores(2):
        execute(sys.executable, "-c", FIRST_GRADIENT, path)
        time = seconds(lambda: printed.append(execute(sys.executable, "-c", WHOLE_RUN, path)))
    figure(f"{int(printed[0].split()[-1]):,} samples on two cores", time, "s")
    figure("peak memory", peak_megabytes(printed[0])[0], "MB", at_most=1000)


CASES = {"compiling": compiling, **{name: partial(default_run, path) for name, path in EXAMPLES.items()}}

if __name__ == "__main__":
    run_cases(__doc__, CASES)
