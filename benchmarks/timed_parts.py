"""A run with `keep` that times its parts: python -m benchmarks.timed_parts OUT SAMPLES MODEL.

MODEL is a mesh, or `sleep`. With SAMPLES 0, two ranks time their messages instead.
"""

import json
import pickle
import sys
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.linalg
import scipy.special  # noqa: F401 - start-up, which every rank would otherwise pay for at its first sample

import pdebench as pb
from benchmarks.harness import points, seconds
from pdebench.core.samples import Samples
from pdebench.driver.keeping_job import KeepingJob
from pdebench.estimators.sketches.kept_rows import FRAME_ROWS
from pdebench.estimators.sketches.sketch_run import SketchRun
from pdebench.io.runs.sketch_checkpoint import SketchCheckpoint
from pdebench.parallel.mailbox import Mailbox
from pdebench.parallel.pool import ModelPool
from pdebench.parallel.ranks import world
from pdebench.parallel.summaries import ThreadSummaries
from pdebench.parallel.worker import Outcome

KEEP = 1000
#: Messages that wait to be received. Over TCP, more than 64 from one rank would hold up the barrier.
_BURST = 32


class Sleeper(pb.Model):
    """Like the benchmark in size, but 32 ranks of it fit on two cores."""

    inputs, batch, thread_safe, check_gradients = pb.Inputs.standard_normal(100), 8, True, False

    def __init__(self, nap: float = 4e-3) -> None:
        self.nap, self.rates = nap, 0.5 ** np.sqrt(np.arange(1, 101))

    def evaluate(self, x):
        time.sleep(self.nap * len(x))
        f = np.exp((x * self.rates + 0.1 * np.sin(x) * self.rates**2).sum(axis=1))
        return f, f[:, None] * (self.rates + 0.1 * np.cos(x) * self.rates**2)

    def coarse(self):
        return Sleeper(0)


class Watch:
    """When each watched method was last entered and left, the time inside it, and its last arguments."""

    def __init__(self) -> None:
        self.entered, self.left, self.spent, self.arguments = {}, {}, defaultdict(float), {}

    def on(self, owner: object, name: str) -> None:
        method = getattr(owner, name)

        def watched(*arguments, **keywords):
            self.entered[name], self.arguments[name] = time.time(), arguments
            result = method(*arguments, **keywords)
            self.left[name] = time.time()
            self.spent[name] += self.left[name] - self.entered[name]
            return result

        setattr(owner, name, watched)


def timed_run(out: str, samples: int, kind: str) -> dict[str, float]:
    model = Sleeper() if kind == "sleep" else pb.Diffusion(mesh=kind, threads=1)
    watch = Watch()
    for owner, name in (
        (ModelPool, "run"),
        (ModelPool, "reduce"),
        (ThreadSummaries, "drained"),
        (SketchRun, "ending_with"),
        (KeepingJob, "_completed"),
        (type(model), "evaluate"),
    ):
        watch.on(owner, name)
    world().share(None)
    began = time.time()

    def progress(done: int, total: int) -> None:
        if "reduce" not in watch.entered:
            watch.spent["evaluate"] = 0.0

    pb.sample(model, samples, out=out, keep=KEEP, progress=progress)
    ended = time.time()
    if not world().is_root:
        return {}
    reduced, sketch = samples - FRAME_ROWS, watch.arguments["ending_with"][1]
    moved = pickle.dumps(sketch)
    parts = {
        "began": began,
        "ended": ended,
        "pilot": watch.entered["run"] - began,
        "first_use": watch.spent["run"] - FRAME_ROWS * watch.spent["reduce"] / reduced,
        "frame": watch.entered["reduce"] - watch.left["run"],
        "solve": watch.spent["evaluate"] / reduced,
        "sample": (watch.spent["reduce"] - watch.spent["drained"]) / reduced,
        "analysis": watch.spent["ending_with"],
        "doubts": watch.spent["_completed"],
        "writing": ended - watch.left["_completed"],
        "sketch_bytes": len(moved),
        "order_bytes": len(pickle.dumps(watch.arguments["reduce"][1:4])),
        "result_bytes": len(pickle.dumps(pb.load(out, lazy=True))),
    }
    return parts | sketch_costs(sketch, out)


def sketch_costs(sketch, out: str) -> dict[str, float]:
    other = replace(sketch, spans=sketch.spans + len(sketch))
    x = points(sketch.block_rows)
    block = [(len(sketch), Samples(x, x[:, 0], x, np.ones(len(x))))]
    store = SketchCheckpoint(Path(out), {}, dict, False)
    store.sketch = sketch
    return {
        "merge": seconds(lambda: sketch.merged(pickle.loads(pickle.dumps(other)))),
        "drain": seconds(lambda: sketch.with_blocks(block)),
        "checkpoint": seconds(store.save),
    }


def timed_messages(bursts: int = 50, size: int = 2**21) -> dict[str, float]:
    """Rank 0's processor time to take in one request and answer it, and the time of a byte."""
    ranks, mailbox, tag = world(), Mailbox(world().comm), 1
    spent = 0.0
    for _ in range(bursts):
        for _ in range(0 if ranks.is_root else _BURST):
            mailbox.send((1, Outcome(0, range(8), None, 1.0)), 0, tag)
        ranks.share(None)
        began, received = time.thread_time(), 0
        while received < _BURST:
            for _ in mailbox.receive(tag):
                received += 1
                if ranks.is_root:
                    mailbox.send((0, 8), 1, tag)
        spent += time.thread_time() - began
        mailbox.flush()
    ranks.share(None)
    if not ranks.is_root:
        mailbox.send(bytes(size), 0, tag)
        mailbox.flush()
        return {}
    began = time.perf_counter()
    while not mailbox.receive(tag):
        time.sleep(0.001)
    return {"message": spent / bursts / _BURST, "byte": (time.perf_counter() - began) / size}


if __name__ == "__main__":
    path, count, name = sys.argv[1:]
    if figures := timed_run(path, int(count), name) if int(count) else timed_messages():
        print(json.dumps(figures))
