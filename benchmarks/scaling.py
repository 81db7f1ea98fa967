"""More cores, more samples and larger meshes."""

import json
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import psutil

from benchmarks.commands import peaks_of_run
from benchmarks.harness import ALLOWED_CORES, cores, execute, figure, run_cases, scratch
from benchmarks.job_forecast import forecast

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
    """Without `keep`: what no number of ranks shortens, and the efficiency that follows at 1,000 ranks."""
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


def timed_parts(samples: int, model: object, ranks: int = 1, **environment: str) -> dict:
    with scratch() as folder:
        began, program = time.time(), (sys.executable, "-m", "benchmarks.timed_parts", folder / "run.h5")
        parts = json.loads(execute("mpiexec", "-n", ranks, *program, samples, model, **environment))
    return parts | {"whole": time.time() - began} if samples else parts


def measured_parts(samples: int, model: object, batch: int) -> SimpleNamespace:
    """The medians of three runs on one rank, and the costs of messages between two, over TCP."""
    runs = [timed_parts(samples, model) for _ in range(3)]
    for run in runs:
        run["start"] = run["whole"] - (run["ended"] - run["began"])
    with cores(2):
        messages = timed_parts(0, model, ranks=2, **OVER_TCP)
    medians = {key: statistics.median(run[key] for run in runs) for key in runs[0]}
    return SimpleNamespace(**medians, **messages, batch=batch)


def thousand_ranks(ranks: int = 1000, minute: float = 60.0) -> None:
    """With `keep`. The efficiency is the solves' share of the whole job, start-up and exit included."""
    parts = measured_parts(8192, 128, batch=8)
    samples = int(minute * ranks / parts.solve)
    for _ in range(2):  # the size at which the whole job takes a minute
        seconds, _ = forecast(parts, ranks, [samples])
        samples += int((minute - parts.start - sum(seconds.values())) * ranks / parts.sample)
    seconds, messages = forecast(parts, ranks, [samples])
    print(f"  {samples:,} samples at mesh 128 on {ranks:,} ranks:")
    for label, value in {"start-up and exit": parts.start, **seconds}.items():
        figure(f"  {label}", value, "s")
    whole = parts.start + sum(seconds.values())
    figure("rank 0's messages", messages, "")
    figure("a sketch", parts.sketch_bytes / 1e6, "MB")
    figure("predicted efficiency", 100 * seconds["solves"] / whole, "%", at_least=80)
    figure("to spare at 80%, for the launcher and the file system", seconds["solves"] / 0.8 - whole, "s")
    seconds, _ = forecast(parts, ranks, [2**k for k in range(11, samples.bit_length())] + [samples])
    whole = parts.start + sum(seconds.values())
    figure("the same size reached by a tolerance", 100 * seconds["solves"] / whole, "%")


def sleeping_ranks(ranks: int = 32, samples: int = 480_000) -> None:
    """From the call of `pb.sample` on, since so many ranks can only start up by turns on a few cores."""
    seconds, _ = forecast(measured_parts(2048, "sleep", batch=8), ranks, [samples])
    with cores(len(ALLOWED_CORES)):
        real = timed_parts(samples, "sleep", ranks)
    predicted, measured = sum(seconds.values()), real["ended"] - real["began"]
    figure(f"{samples:,} samples that sleep, on {ranks} ranks: predicted", predicted, "s")
    figure("  measured", measured, "s")
    figure("predicted efficiency", 100 * seconds["solves"] / predicted, "%")
    figure("measured efficiency", 100 * seconds["solves"] / measured, "%")
    figure("the prediction is off by", 100 * abs(predicted / measured - 1), "%", at_most=5)


def ten_million() -> None:
    for count in (10**5, 10**7):
        with scratch() as folder:
            began, out = time.time(), folder / "run.h5"
            (peak,) = peaks_of_run("--mesh", 16, "--samples", count, "--keep", 1000, "--out", out)
            figure(f"{count:,} samples at mesh 16 with --keep 1000", time.time() - began, "s")
            figure("  peak memory", peak, "MB")
            figure("  run file", out.stat().st_size / 1e6, "MB")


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
    "thousand": thousand_ranks,
    "sleeping": sleeping_ranks,
    "keep": ten_million,
    "mesh1024": mesh1024,
}
SLOW = ("million", "sleeping", "keep", "mesh1024")

if __name__ == "__main__":
    run_cases(__doc__, CASES, SLOW)
