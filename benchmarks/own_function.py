"""A user's cheap Python function on two cores, beside one core and `mpiexec -n 2`; and our cost per call."""

import statistics
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

import pdebench as pb
from benchmarks.harness import cores, execute, figure, interleaved, run_cases, scratch

_ROUNDS = 3
_MODEL = """
import math

inputs = "rate=0.5:1.5,capacity=80:120"

def formula(rate, capacity):
    return capacity / (1 + (capacity / 10 - 1) * math.exp(-3 * rate))

def steps(rate, capacity):
    y = 10.0
    for _ in range(200):
        y += 0.015 * rate * y * (1 - y / capacity)
    return y
"""
_SCRIPT = """
import sys, time
import pdebench as pb
import population

name, threads, job = sys.argv[1:]
model = pb.Function(getattr(population, name), population.inputs, differences=True, threads=eval(threads))
pb.sample(model, 64)  # loads what a job needs
began = time.perf_counter()
eval(job)
sys.stdout.write(f"{time.perf_counter() - began}\\n")  # in one piece, as two ranks write
"""
_MPIEXEC = ("mpiexec", "-n", 2)


def _compare(label: str, one_core: float, default: float, ranks: float) -> None:
    figure(f"{label}: on one core", one_core, "s")
    figure(f"{label}: gain by default", one_core / default, "×")
    figure(f"{label}: gain with mpiexec -n 2", one_core / ranks, "×")


def _in_python(folder: Path, name: str, job: str) -> None:
    (folder / "population.py").write_text(_MODEL)
    (folder / "job.py").write_text(_SCRIPT)
    inside: list[list[float]] = [[], [], []]

    def run(times: list[float], launcher: tuple, threads: int | None) -> None:
        printed = execute(*launcher, sys.executable, folder / "job.py", name, threads, job)
        times.append(max(map(float, printed.split())))

    works = map(partial, [run] * 3, inside, [(), (), _MPIEXEC], [1, None, None])
    whole = interleaved(*works, rounds=_ROUNDS)
    _compare("the job alone", *map(statistics.median, inside))
    _compare("Python's whole process", *whole)


def sampling(name: str, samples: int) -> None:
    with scratch() as folder, cores(2):
        _in_python(folder, name, f"pb.sample(model, {samples})")
        command = ["pdebench", "run", "--model", f"{folder}/population.py:{name}", "--differences"]
        command += ["--samples", samples, "--out", folder / "run.h5", "--overwrite"]
        ways = [(*command, "--threads", 1), command, (*_MPIEXEC, *command)]
        _compare("the command", *interleaved(*(partial(execute, *way) for way in ways), rounds=_ROUNDS))


def question(job: str) -> None:
    with scratch() as folder, cores(2):
        _in_python(folder, "steps", job)


def overhead() -> None:
    """Of a function that does next to nothing, on one core."""
    x, slopes = np.random.default_rng(0).uniform(-1, 1, (20_000, 5)), np.ones(5)
    plain = pb.Function(lambda x1, x2, x3, x4, x5: x1, 5, differences=True)
    paired = pb.Function(lambda x1, x2, x3, x4, x5: (x1, slopes), 5)
    works = [partial(method, x) for method in (plain.values, paired.evaluate, plain.evaluate)]
    labels = ["a value", "a value and its gradient", "finite differences of 5 inputs, in 11 calls"]
    for label, seconds in zip(labels, interleaved(*works, clock=time.process_time), strict=True):
        figure(label, 1e6 * seconds / len(x), "µs")


if __name__ == "__main__":
    cases = {
        "steps": partial(sampling, "steps", 2**15),
        "formula": partial(sampling, "formula", 2**17),
        "tiny": partial(sampling, "formula", 256),
        "probability": partial(question, "pb.probability(model, above=97, tolerance=1e-3, samples=100_000)"),
        "posterior": partial(question, "pb.posterior(model, [60], 3, samples=20_000)"),
        "overhead": overhead,
    }
    run_cases(__doc__, cases)
