"""Choosing cases, timing them side by side, and printing the figures."""

import argparse
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

ALLOWED_CORES = sorted(os.sched_getaffinity(0))
Work = Callable[[], object]
Clock = Callable[[], float]


def run_cases(description: str, cases: dict[str, Callable[[], None]], slow: Collection[str] = ()) -> None:
    """Run the cases named on the command line, or all but the slow ones."""
    if os.environ.pop("OPENBLAS_CORETYPE", None):  # it would keep the baselines from their best kernels
        os.execv(sys.executable, sys.orig_argv)
    parser = argparse.ArgumentParser(description=description)
    listing = ", ".join(f"{name} (only when named)" if name in slow else name for name in cases)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=listing)
    names = parser.parse_args().cases or [name for name in cases if name not in slow]
    if unknown := [name for name in names if name not in cases]:
        parser.error(f"no case {unknown[0]!r}; choose from {listing}")
    for name in names:
        print(f"{name}:", flush=True)
        with cores(1):
            cases[name]()


@contextmanager
def cores(count: int) -> Iterator[None]:
    """Pin this thread, and the threads and processes that it starts, to `count` cores."""
    if count > len(ALLOWED_CORES):
        sys.exit(f"this case needs {count} cores")
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, ALLOWED_CORES[-count:])
    try:
        with threadpool_limits(1):
            yield
    finally:
        os.sched_setaffinity(0, before)


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="pdebench-benchmark-") as folder:
        yield Path(folder)


def points(count: int, terms: int = 100) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((count, terms))


def seconds(work: Work, clock: Clock = time.perf_counter) -> float:
    start = clock()
    work()
    return clock() - start


def interleaved(*works: Work, rounds: int = 5, clock: Clock = time.perf_counter) -> list[float]:
    """The median time of each work. Taking turns gives each the same share of any drift in the machine."""
    times = [[seconds(work, clock) for work in works] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def samples_lasting(duration: float, evaluate: Callable, step: int = 1) -> np.ndarray:
    """Warm `evaluate` up, and give the multiple of `step` points that it takes about `duration` over."""
    evaluate(points(step))
    each = seconds(lambda: evaluate(points(step)))
    return points(step * max(1, round(duration / each)))


def seconds_per_sample(*entries: tuple[Callable, int], rounds: int = 5) -> list[float]:
    """For each (evaluate, points in its natural batch), the time of one sample."""
    batches = [(evaluate, samples_lasting(0.3, evaluate, step)) for evaluate, step in entries]
    times = interleaved(
        *(lambda evaluate=evaluate, x=x: evaluate(x) for evaluate, x in batches), rounds=rounds
    )
    return [total / len(x) for total, (_, x) in zip(times, batches, strict=True)]


def execute(*command: object, **environment: str) -> str:
    """Run a command that must succeed, and give its standard output."""
    words = list(map(str, command))
    result = subprocess.run(words, env=os.environ | environment, capture_output=True, text=True, input="")
    if result.returncode:
        sys.exit(f"{' '.join(words)} exited with {result.returncode}:\n{result.stderr}")
    return result.stdout


def peak_megabytes(statuses: str) -> list[float]:
    """The peak memory in the text of each /proc/PID/status. ru_maxrss would count the parent's too."""
    return [int(size) * 1024 / 1e6 for size in re.findall(r"VmHWM:\s*(\d+)", statuses)]


def figure(label: str, value: float, unit: str, at_least: float = 0, at_most: float = 0) -> None:
    target = ""
    if at_least or at_most:
        met = value >= at_least if at_least else value <= at_most
        target = f"target {'≥' if at_least else '≤'} {at_least or at_most:g}: {'met' if met else 'MISSED'}"
    number = f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"
    print(f"  {label:<62} {number:>9} {unit:<7} {target}".rstrip(), flush=True)


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def cost(work: Work) -> tuple[float, float]:
    """CPU seconds, and the megabytes by which the process's memory rose."""
    status = Path("/proc/self/status")
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak to the present size
    (before,), start = peak_megabytes(status.read_text()), cpu_seconds()
    work()
    return cpu_seconds() - start, peak_megabytes(status.read_text())[0] - before


def growth(unit: str, size: int, prepare: Callable[[Path, int], Work]) -> None:
    """`prepare` takes a scratch folder and a size, and is not timed."""
    with scratch() as folder:
        work = prepare(folder, size)
        work()  # imports what it needs
        small, _ = cost(work)
        large, megabytes = cost(prepare(folder, 10 * size))
    figure(f"{10 * size:,} {unit}, in {megabytes:,.0f} MB more memory", large, "s")
    figure(f"against {size:,}", large / small, "×")
