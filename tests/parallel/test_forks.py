"""A pure function's calls in forked processes, against the same job in one."""

import math
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest

import pdebench as pb
from pdebench.parallel import fork_safety, forks, local_misfits, worker

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
NORMAL = pb.Inputs.standard_normal(2)


@pytest.fixture
def answered(monkeypatch):
    """Forks three at once, on any machine and for any job. The list gets what they answer."""
    answers, exchange = [], forks.Forks.exchange

    def noting(self, timeout):
        answers.extend(found := exchange(self, timeout))
        return found

    monkeypatch.setattr(forks.Forks, "exchange", noting)
    monkeypatch.setattr(fork_safety, "_is_safe_to_fork", lambda: True)
    monkeypatch.setattr(fork_safety, "memory_per_rank", lambda: 1e15)
    monkeypatch.setattr(worker, "_TIMED_SECONDS", 0)
    for name in ("usable_cores", "default_threads"):
        monkeypatch.setattr(fork_safety, name, lambda: 3)
    for module in (worker, local_misfits):
        monkeypatch.setattr(module, "fork_seconds", lambda: 1e-12)
    before = psutil.Process().children()
    yield answers
    assert set(psutil.Process().children()) <= set(before)


def ridge(a, b):
    return math.sin(a) + b, [math.cos(a), 1]


def partly(a, b):
    return math.sqrt(0.99 - a) + b


def values(function, threads=None, **options):
    model = pb.Function(function, "a=0:1,b=0:1", threads=threads)
    return pb.sample(model, 2000, method="mc", gradients=False, **options)


@pytest.mark.parametrize(
    "job",
    [
        lambda model: pb.sample(model, 256, method="mc").gradients,
        lambda model: pb.sample(model, 2048, method="mc", keep=100).f,
        lambda model: pb.check(model, 100).w,
        lambda model: pb.probability(model, above=4, samples=300).history,
        lambda model: pb.posterior(model, [0.5], 0.3, samples=3000).draws,
    ],
    ids=["sample", "keep", "check", "probability", "posterior"],
)
def test_every_job_gives_the_same_bits(answered, job):
    alone = job(pb.Function(ridge, NORMAL, threads=1))
    assert np.size(alone) and not answered
    np.testing.assert_array_equal(job(pb.Function(ridge, NORMAL)), alone)
    assert answered


def test_large_products_of_matrices_are_rounded_alike(answered):
    matrix = np.random.default_rng(0).standard_normal((150, 150))
    models = (
        pb.Function(lambda x: np.linalg.solve(matrix @ matrix.T, matrix[0] + x).sum(), 1, threads=threads)
        for threads in (1, None)
    )
    alone, forked = (pb.sample(model, 32, gradients=False).f for model in models)
    assert answered and np.array_equal(alone, forked)


def test_failures_are_the_same_whether_skipped_or_not(answered):
    alone, forked = (values(partly, threads, skip_failures=True) for threads in (1, 2))
    assert answered and forked.failures.causes == alone.failures.causes
    assert np.array_equal(np.isnan(forked.f), forked.inputs.to_physical(forked.x)[:, 0] > 0.99)
    with pytest.raises(pb.SampleError, match=f"sample {alone.failures.samples[0]} failed: ValueError"):
        values(partly)


def test_a_function_that_now_and_then_changes_its_data_sees_every_change(answered):
    seen = []

    def remembering(a, b):
        if a > 0.999:
            seen.append(a)
        return len(seen)

    run = values(remembering)
    a = run.inputs.to_physical(run.x)[:, 0]
    assert answered and seen and seen == a[a > 0.999].tolist()
    assert np.array_equal(run.f, np.cumsum(a > 0.999))


def test_warnings_reach_the_user(answered):
    with pytest.warns(RuntimeWarning, match="invalid value"):
        values(lambda a, b: np.fmax(np.sqrt(0.999 - a), b))
    assert answered


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_the_work_of_a_process_that_dies_or_hangs_is_done_again(answered, monkeypatch, number):
    before, hit, start = set(psutil.Process().children()), [], forks.Forks.start

    def start_and_harm(self, *arguments):
        start(self, *arguments)
        self._patience = 0.2
        hit.append((set(psutil.Process().children()) - before).pop().send_signal(number))

    monkeypatch.setattr(forks.Forks, "start", start_and_harm)
    run = values(lambda a, b: a + b)
    assert len(hit) == 1 and np.array_equal(run.f, run.inputs.to_physical(run.x).sum(axis=1))


#: A script with no guard for its main part, which believes that it has two cores
SCRIPT = """
import os, sys, threading
import pdebench as pb
from pdebench.parallel import fork_safety, resources

fork_safety.usable_cores = resources.usable_cores = lambda: 2
os.environ.pop("OMP_NUM_THREADS", None)
model = pb.Function(lambda x: x[0] + sum(range(10**5)), 2)
"""


def test_it_forks_only_where_that_is_allowed():
    checks = """
from unittest.mock import patch

def most():
    found = fork_safety.forkable(model)
    print(found[1] if found else 1, end="")

most()
for name, value in {"OMP_NUM_THREADS": "1", "MPI_LOCALNRANKS": "1", "PMI_SIZE": "2"}.items():
    with patch.dict(os.environ, {name: value}):
        most()
with patch.dict(sys.modules, {"mpi4py.MPI": os}):
    most()
with patch.object(model, "_threads", 1):
    most()
most()
threading.Thread(target=threading.Event().wait, daemon=True).start()
most()
"""
    result = subprocess.run([sys.executable, "-c", SCRIPT + checks], capture_output=True, text=True)
    assert result.stdout == "21111121", result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_a_job_that_is_stopped(tmp_path, number):
    work = "print('once')\npb.sample(model, 10**6, gradients=False, out='run.h5')"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    job = psutil.Popen([sys.executable, "-c", SCRIPT + work], cwd=tmp_path, start_new_session=True, **pipes)
    try:
        deadline = time.monotonic() + 60
        while sum(child.cpu_times().user > 0.02 for child in job.children()) < 2:
            assert job.poll() is None and time.monotonic() < deadline
            time.sleep(0.02)
        # Ctrl-C goes to the whole group. The pipes close only once every process has ended.
        (os.killpg if number == signal.SIGINT else os.kill)(job.pid, number)
        printed, errors = job.communicate(timeout=60)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(job.pid, signal.SIGKILL)
    if number == signal.SIGINT:
        assert printed == "once\n" and errors.count("stopped by SIGINT") == 1
        assert list(tmp_path.glob("run.h5.partial/samples-*"))
