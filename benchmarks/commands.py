"""Whole commands with warm caches: their overhead, start-up, memory, and the cost of reproducing the talk."""

import sys
from functools import partial

import pdebench as pb
from benchmarks.baselines import BLOCK, DolfinxLoop, Problem
from benchmarks.harness import (
    cores,
    execute,
    figure,
    interleaved,
    peak_megabytes,
    points,
    run_cases,
    scratch,
    seconds,
    seconds_per_sample,
)
from benchmarks.jobs import Job

FIRST_SAMPLE = "import pdebench; pdebench.Diffusion().evaluate([[0.0] * 100])"
# Runs the command line, then prints this process's status, which has its peak memory.
WITH_STATUS = """
import atexit, os, sys
from pdebench.cli.main import main
atexit.register(lambda: os.write(2, open("/proc/self/status", "rb").read()))
del sys.argv[0]
main()
"""


def run(*options: object, ranks: int = 0, wrapper: tuple[str, ...] = ()) -> Job:
    """`pdebench run`, into a new file unless the options name one."""
    with scratch() as folder:
        out = () if "--out" in options else ("--out", folder / "run.h5")
        return Job("run", *options, *out, ranks=ranks, wrapper=wrapper).succeed(3600)


def peaks_of_run(*options: object, ranks: int = 0) -> list[float]:
    """The peak resident memory of each rank of a run, in MB."""
    return peak_megabytes(run(*options, ranks=ranks, wrapper=(sys.executable, "-c", WITH_STATUS)).stderr)


def overhead() -> None:
    model, x = pb.Diffusion(threads=1), points(20_000)
    run("--samples", 64)
    whole, bare = interleaved(lambda: run("--samples", len(x)), lambda: model.evaluate(x), rounds=2)
    figure("pdebench run --samples 20000", whole, "s")
    figure("the bare evaluate calls", bare, "s")
    figure("ratio", whole / bare, "×", at_most=1.15)


def beside_import(label: str, command: tuple[str, ...], module: str) -> None:
    works = [partial(execute, *command), partial(execute, sys.executable, "-c", f"import {module}")]
    interleaved(*works, rounds=1)
    ours, theirs = interleaved(*works)
    figure(label, ours, "s")
    figure(f"import {module}", theirs, "s")
    figure("ratio", ours / theirs, "×", at_most=3)


def memory() -> None:
    run("--samples", 64)
    with cores(2):
        figure("default run, one process on two cores", max(peaks_of_run()), "MB", at_most=600)
        figure("default run, the larger of two ranks", max(peaks_of_run(ranks=2)), "MB", at_most=600)


def reproduce() -> None:
    baseline = (DolfinxLoop(Problem(128)).evaluate, BLOCK)
    run("--samples", 64)
    before = seconds_per_sample(baseline, rounds=2)
    with scratch() as folder:
        whole = seconds(lambda: execute("pdebench", "reproduce", "--out", folder))
    each = min(before + seconds_per_sample(baseline, rounds=2))
    figure("pdebench reproduce", whole, "s")
    figure("in samples of the tuned DOLFINx loop at mesh 128", whole / each, "samples", at_most=4000)


CASES = {
    "overhead": overhead,
    "startup": partial(
        beside_import, "to the first sample", (sys.executable, "-c", FIRST_SAMPLE), "dolfinx.fem.petsc"
    ),
    "help": partial(beside_import, "pdebench --help", ("pdebench", "--help"), "numpy"),
    "memory": memory,
    "reproduce": reproduce,
}
SLOW = ("reproduce",)

if __name__ == "__main__":
    run_cases(__doc__, CASES, SLOW)
