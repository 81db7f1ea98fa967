"""kill -9 at random moments and at each step of writing. Stops at the first wrong or unreadable result."""

import itertools
import json
import shutil
import signal
import subprocess
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import psutil

from benchmarks.harness import ALLOWED_CORES, cores, run_cases, scratch, seconds
from benchmarks.jobs import Job, assert_same_run

KILLS = 100
SYSTEM_CALLS = ("mkdir", "flock", "write", "ftruncate", "fsync", "rename", "unlink", "rmdir")
# Cheap to start, and saves after every task, so that a short run goes through every kind of write.
EAGER_MODEL = """
import numpy as np
from pdebench.io.runs import checkpoint

checkpoint.SAVE_SECONDS = 0
inputs = 6

def ridge(x):
    return np.sin(x).sum(), np.cos(x)
"""
HASTY_MODEL = """
import pdebench as pb
from pdebench.io.runs import checkpoint

checkpoint.SAVE_SECONDS = 0.2
model = pb.Diffusion(mesh=16)
"""
OWN_MODELS = """
import pdebench as pb
from pdebench.io.runs import checkpoint
from pdebench.io.solutions import stored_sums
from ufl import dot, exp, grad

checkpoint.SAVE_SECONDS = stored_sums.SAVE_SECONDS = 0.2

def residual(u, v, w):
    return (exp(w.log_k) * dot(grad(u), grad(v)) - v) * w.dx

field = {"log_k": pb.RandomField(length=0.3, terms=10)}
pde = pb.PDE(residual, mesh=32, inputs=field, dirichlet={"left": 0}, outputs={"probe": (0.5, 0.5)})
"""
PURE_FUNCTION = """
import math
from pdebench.io.runs import checkpoint

checkpoint.SAVE_SECONDS = 0.2

def series(a, b):
    return sum(math.sin(a * k + b) / k**3 for k in range(1, 1000))
"""
COMMANDS = (
    "run --model own.py:pde --samples 32768",
    "run --model own.py:pde --method multilevel --tolerance 0.2%",
    "run --model pure.py:series --inputs a=0:1,b=0:1 --differences --samples 8192",
    "probability --model own.py:pde --above 6 --tolerance 2%",
    "infer --model own.py:pde --data 0.5 --noise 0.05 --samples 30000",
    "solve --statistics --model own.py:pde --samples 50000",
)


class RepeatedRun:
    """A job that extends a small finished run or starts from nothing, and the results of both unkilled."""

    def __init__(self, folder: Path, options: list[object], small: int, full: int) -> None:
        self.out = folder / "work" / "run.h5"
        self.references = {count: folder / f"{count}.h5" for count in (small, full)}
        self._small, self._full = self.references.values()
        self.command = ["run", *options, "--samples", full, "--out", self.out]
        Job("run", *options, "--samples", small, "--out", self._small).succeed()
        self.duration = seconds(Job("run", *options, "--samples", full, "--out", self._full).succeed)

    def begin(self, extending: bool) -> None:
        shutil.rmtree(self.out.parent, ignore_errors=True)
        self.out.parent.mkdir()
        if extending:
            shutil.copy(self._small, self.out)

    def check_what_is_left(self, extending: bool) -> None:
        """The run file must be absent, as it was, or complete."""
        if extending or self.out.exists():
            with h5py.File(self.out) as file:
                count = json.loads(file.attrs["config"]).get("all_samples") or len(file["f"])
            assert_same_run(self.out, self.references[count])

    def check_finished(self) -> None:
        assert_same_run(self.out, self._full)
        with h5py.File(self.out) as run, h5py.File(self._full) as expected:
            # One sample that was lost or counted twice would move these by far more.
            np.testing.assert_allclose(run["intervals"][:3], expected["intervals"][:3], rtol=1e-8)
            np.testing.assert_allclose(run.attrs["f_mean"], expected.attrs["f_mean"], rtol=1e-10)
        assert list(self.out.parent.iterdir()) == [self.out], "the finished job left files behind"


def ends_within(job: Job, patience: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        job.process.wait(patience)
    return job.status is not None


def random_moments(keeping: bool = False, wanted: int = KILLS) -> None:
    """When `keeping`, a sketch is saved every 0.2 s, and every other job gets SIGTERM instead."""
    rng, kills = np.random.default_rng(0), Counter[int]()
    with_checkpoints = finished = 0
    with scratch() as folder, cores(len(ALLOWED_CORES)):
        (folder / "hasty.py").write_text(HASTY_MODEL)
        options = ["--model", folder / "hasty.py:model", "--keep", 500] if keeping else ["--mesh", 16]
        repeated = RepeatedRun(folder, options, small=4096, full=2**18 if keeping else 2**16)
        while kills.total() < wanted:
            extending = finished % 2 == 1
            repeated.begin(extending)
            for attempt in itertools.count():
                ranks = int(rng.integers(1, 7 if keeping else 4))
                with Job(*repeated.command, ranks=ranks) as job:
                    if attempt == 5 or ends_within(job, rng.uniform(0, repeated.duration) * ranks**0.5):
                        job.succeed()
                        break
                    if keeping and kills.total() % 2:
                        job.process.send_signal(signal.SIGTERM)
                        job.finish()
                kills[ranks] += 1
                with_checkpoints += any(repeated.out.parent.glob(f"*.partial/samples-{'sketch' * keeping}*"))
                repeated.check_what_is_left(extending)
            repeated.check_finished()
            finished += 1
    by_ranks = ", ".join(f"{count} on {ranks}" for ranks, count in sorted(kills.items()))
    print(f"  {kills.total()} kills ({by_ranks} ranks), {with_checkpoints} with checkpoints on disk")
    print(f"  all {finished} resumed runs equal the uninterrupted one")


def each_write(keeping: bool = False) -> None:
    """Needs strace, which kills the job as it enters the nth call of a kind."""
    with scratch() as folder:
        (folder / "eager.py").write_text(EAGER_MODEL)
        options, small = ["--model", folder / "eager.py:ridge", "--method", "mc"], 1100 if keeping else 40
        repeated = RepeatedRun(folder, options + ["--keep", 10] * keeping, small, full=small + 3)
        for call in SYSTEM_CALLS:
            for nth in itertools.count(1):
                repeated.begin(extending=True)
                injection = f"inject=/^{call}(at2?)?$:signal=KILL:when={nth}"
                job = Job(
                    *repeated.command, wrapper=["strace", "-o", folder / "trace", "-e", injection]
                ).finish()
                if job.status == 0:
                    break
                assert job.status == -9, job.stderr
                repeated.check_what_is_left(extending=True)
                Job(*repeated.command).succeed()
                repeated.check_finished()
            print(f"  killed at each of {nth - 1} {call} calls: every resumed run is right", flush=True)


def datasets(folder: Path) -> dict[str, np.ndarray]:
    """All but the record for resuming, which depends on when the job saved."""
    (path,) = folder.glob("*.h5")
    with h5py.File(path) as file:
        names: list[str] = []
        file.visit(names.append)
        found = {name: file[name] for name in names if not name.startswith("resume")}
        return {name: item[()] for name, item in found.items() if isinstance(item, h5py.Dataset)}


def stop_alone(job: Job, number: signal.Signals) -> int:
    """Signal only the job's first process. Returns the number of its descendants, which must end too."""
    descendants = psutil.Process(job.process.pid).children(recursive=True)
    job.process.send_signal(number)
    job.finish()
    assert not psutil.wait_procs(descendants, timeout=20)[1], f"{number.name} left orphans"
    return len(descendants)


def each_command(rounds: int = 2) -> None:
    """Each job is stopped three times as it saves, on 0 to 3 ranks; with 0 there is no launcher."""
    rng = np.random.default_rng(0)
    with scratch() as folder, cores(len(ALLOWED_CORES)):
        (folder / "own.py").write_text(OWN_MODELS)
        (folder / "pure.py").write_text(PURE_FUNCTION)
        out = folder / "out"
        for command in COMMANDS:
            name = "result.xdmf" if command.startswith("solve") else "result.h5"
            start = partial(Job, *command.split(), "--out", out / name, folder=folder)
            start().succeed()
            expected, stops, forked = datasets(out), 0, 0
            for _ in range(rounds):
                shutil.rmtree(out)
                for number, ranks in ((signal.SIGKILL, 0), (signal.SIGINT, 0), (None, rng.integers(1, 4))):
                    saved = set(out.glob("*.partial/*"))
                    with start(ranks=ranks) as job:
                        while not ends_within(job, 0.01) and not set(out.glob("*.partial/*")) - saved:
                            pass
                        if not ends_within(job, rng.uniform(0.3, 1)):
                            stops += 1
                            forked += bool(number and stop_alone(job, number))
                start(ranks=rng.integers(0, 4)).succeed()
                np.testing.assert_equal(datasets(out), expected)
                assert not any(out.glob("*.partial")), "the finished job left files behind"
            shutil.rmtree(out)
            print(f"  {command}: the same after {stops} stops, {forked} with forked processes", flush=True)


CASES = {
    "random": random_moments,
    "writes": each_write,
    "keep-random": partial(random_moments, keeping=True, wanted=40),
    "keep-writes": partial(each_write, keeping=True),
    "commands": each_command,
}

if __name__ == "__main__":
    run_cases(__doc__, CASES)
