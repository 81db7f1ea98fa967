"""More cores, more samples and larger meshes."""

import json
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psutil

from benchmarks.commands import peaks_of_run
from benchmarks.harness import cores, execute, figure, run_cases, scratch

# MPICH then sends over the loopback interface, where bytes are counted, what it would pass through memory.
OVER_TCP = {
    "MPIR_CVAR_NOLOCAL": "1",
    "MPIR_CVAR_CH4_NETMOD": "ofi",
    "FI_PROVIDER": "tcp",
    "FI_TCP_IFACE": "lo",
}


def phases(
    samples: int, mesh: int = 128, ranks: int = 1, threads: int = 1, free: str = "", **environment: str
) -> dict:
    """The seconds of start-up, sampling, analysis and writing the run file, on rank 0."""
    with scratch() as folder:
        began, program = time.time(), (sys.executable, "-m", "benchmarks.timed_run", folder / "run.h5")
        output = execute("mpiexec", "-n", ranks, *program, samples, mesh, threads, free, **environment)
        times = json.loads(output)
        return times | {"start": times["start"] - began, "whole": time.time() - began}


def two_cores() -> None:
    """Two unrelated runs at once show what the machine itself gives, as its cores share cache and memory."""

    def sampling(samples: int = 16384, **layout: int) -> float:
        return phases(samples, **layout)["sampling"]

    def speed_ups() -> list[float]:
        one = sampling()
        with cores(2), ThreadPoolExecutor(2) as pool:
            unrelated = statistics.harmonic_mean(list(pool.map(sampling, [8192, 8192])))
            return [one, one / sampling(ranks=2), one / sampling(threads=2), one / unrelated]

    one, ranks, threads, ceiling = map(statistics.median, zip(*(speed_ups() for _ in range(5)), strict=True))
    figure("one core, sampling 16,384 at mesh 128", one, "s")
    figure("speed-up on two ranks", ranks, "×", at_least=1.9)
    figure("speed-up on two threads", threads, "×", at_least=1.9)
    figure("two unrelated runs of half the samples", ceiling, "×")


def many_samples(*counts: int) -> None:
    for count in counts:
        times = phases(count, mesh=32)
        figure(f"{count:,} samples at mesh 32, whole process", times["whole"], "s")
        figure("  for each sample", 1e6 * times["whole"] / count, "µs")
        figure(
            "  analysis",
            100 * times["analysis"] / times["whole"],
            "%",
            at_most=10 * (count >= 10**6),
        )
        figure("  writing the run file", 100 * times["writing"] / times["whole"], "%")
        figure("  peak memory", times["peak"], "MB")


def serial_share() -> None:
    """What no number of ranks shortens, and the efficiency at 1,000 ranks that follows from it."""
    count, ranks = 100_000, 1000
    sent = -psutil.net_io_counters(pernic=True)["lo"].bytes_sent
    with cores(2):
        free = phases(count, ranks=2, free="free", **OVER_TCP)
    sent += psutil.net_io_counters(pernic=True)["lo"].bytes_sent
    receiving, analysis = free["main_thread"] / free["remote"], (free["analysis"] + free["writing"]) / count
    figure("traffic for each sample of another rank", sent / free["remote"], "bytes")
    figure("rank 0 receiving and checkpointing, for each sample", 1e6 * receiving, "µs")
    figure("rank 0 analysing and writing, for each sample", 1e6 * analysis, "µs")
    for mesh, samples in ((128, 2048), (512, 64)):
        real = phases(samples, mesh)
        each = real["sampling"] / samples
        figure(f"mesh {mesh}: serial share of a sample", 100 * (receiving + analysis) / each, "%")
        # Receiving overlaps with the others' work; start-up and the analysis do not.
        elapsed = real["start"] + 10**6 * (max(each / ranks, receiving) + analysis)
        figure(
            f"  predicted efficiency, {ranks:,} ranks and 10⁶ samples",
            100 * 10**6 * each / ranks / elapsed,
            "%",
        )


def mesh1024() -> None:
    options = ["--mesh", 1024, "--ranks-per-sample", 2, "--samples", 4, "--method", "mc"]
    with cores(2):
        began = time.time()
        peaks = peaks_of_run(*options, ranks=2)
    figure("4 samples, each on two ranks, whole process", time.time() - began, "s")
    for peak in peaks:
        figure("peak memory of a rank", peak, "MB", at_most=4000)


CASES = {
    "cores": two_cores,
    "samples": partial(many_samples, 100_000),
    "million": partial(many_samples, 100_000, 1_000_000),
    "serial": serial_share,
    "mesh1024": mesh1024,
}
SLOW = ("million", "mesh1024")

if __name__ == "__main__":
    run_cases(__doc__, CASES, SLOW)
