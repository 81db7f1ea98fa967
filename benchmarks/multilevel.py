"""Whole processes with levels, against the same command without them, on two cores."""

import json
import statistics
from functools import partial

from benchmarks.baselines import BLOCK, DolfinxLoop, Problem
from benchmarks.commands import run
from benchmarks.harness import cores, cpu_seconds, figure, run_cases, seconds, seconds_per_sample


def wall_and_cpu(*options: object) -> tuple[float, float]:
    def reliable_run() -> None:
        assert json.loads(run(*options, "--json").stdout)["reliable"]

    before = cpu_seconds()
    return seconds(reliable_run), cpu_seconds() - before


def medians(*options: object) -> tuple[float, ...]:
    """Over five seeds, since each stops at its own sizes."""
    wall_and_cpu(*options)  # which may compile
    times = [wall_and_cpu(*options, "--seed", seed) for seed in range(5)]
    return tuple(map(statistics.median, zip(*times, strict=True)))


def against_auto(mesh: int | str, target: float) -> None:
    options = ("--mesh", mesh, "--tolerance", "1%")
    with cores(2):
        levels, plain = medians(*options, "--method", "multilevel"), wall_and_cpu(*options)
    figure("--method multilevel", levels[0], "s")
    figure("--method auto", plain[0], "s")
    figure("ratio", plain[0] / levels[0], "×", at_least=target)
    figure("in CPU time", plain[1] / levels[1], "×")


def continuous() -> None:
    options = (
        "--mesh",
        "auto",
        "--kernel",
        "matern",
        "--length",
        0.1,
        "--eigenvalues",
        1,
        "--tolerance",
        "0.1%",
    )
    whole = medians(*options)[0]
    (each,) = seconds_per_sample((DolfinxLoop(Problem(128)).evaluate, BLOCK), rounds=2)
    figure("λ₁ of the continuous problem to 0.1%, on one core", whole, "s")
    figure("in samples of the tuned DOLFINx loop at mesh 128", whole / each, "samples", at_most=2000)


CASES = {
    "mesh256": partial(against_auto, 256, 25),
    "mesh512": partial(against_auto, 512, 50),
    "cube32": partial(against_auto, "cube:32", 10),
    "continuous": continuous,
}

if __name__ == "__main__":
    run_cases(__doc__, CASES, slow=["mesh512", "cube32"])
