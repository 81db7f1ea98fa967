"""A run that times its own phases: python -m benchmarks.timed_run OUT SAMPLES MESH THREADS [free].

With `free`, the model's calls cost nothing, which leaves the work of sharing out, storing and analysing.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import scipy.special  # noqa: F401 - part of start-up, which the first Sobol point would otherwise pay for

import pdebench as pb
from benchmarks.harness import peak_megabytes, seconds
from pdebench.io.runs.checkpoint import Checkpoint
from pdebench.parallel.ranks import world


def main(out: str, samples: str, mesh: str, threads: str, free: str = "") -> None:
    model = pb.Diffusion(mesh=mesh, threads=threads)
    f, gradients = model.evaluate(np.random.default_rng(0).standard_normal((8, 100)))
    own: list[int] = []
    marks: list[tuple[float, float]] = []

    def recall(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        own.append(len(x))
        time.sleep(0.1 if world().is_root else 0)  # among many ranks, nearly every sample is another's
        return np.full(len(x), f[0]), gradients[0] * (1 + x)

    if free:  # on the class, since the coarser models copy the model's own attributes
        solve = pb.Diffusion.evaluate
        pb.Diffusion.evaluate = lambda self, x: recall(x) if self is model else solve(self, x)
    finish, writing = Checkpoint.finish, []
    Checkpoint.finish = lambda *arguments: writing.append(seconds(lambda: finish(*arguments)))
    pb.sample(
        model, int(samples), out=out, progress=lambda *_: marks.append((time.time(), time.thread_time()))
    )
    if world().is_root:
        (start, start_cpu), (stop, stop_cpu) = marks[0], marks[-1]
        figures = {"start": start, "sampling": stop - start, "writing": sum(writing)}
        figures["analysis"] = time.time() - stop - sum(writing)
        figures |= {"main_thread": stop_cpu - start_cpu, "remote": int(samples) - sum(own)}
        print(json.dumps(figures | {"peak": peak_megabytes(Path("/proc/self/status").read_text())[0]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
