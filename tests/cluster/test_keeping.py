"""Jobs whose ranks reduce their own samples."""

import signal
import subprocess
import sys

import numpy as np

import pdebench as pb

# Six ranks make a tree of two steps.
TRAFFIC = """
import pickle, time
import numpy as np, pdebench as pb
from mpi4py import MPI
from pdebench.parallel.mailbox import Mailbox

world, sizes, receive = MPI.COMM_WORLD, [], Mailbox.receive

def counting(self, tag):
    messages = receive(self, tag)
    sizes.extend(len(pickle.dumps(each)) for each in messages)
    return messages

Mailbox.receive = counting
from pdebench.io.runs import checkpoint
checkpoint.SAVE_SECONDS = 1e6  # checkpoints come by the clock

class Growth(pb.Model):
    inputs, batch, check_gradients, calls, delay = pb.Inputs.standard_normal(8), 8, False, 0, 0

    def evaluate(self, x):
        self.calls += len(x)
        time.sleep(self.delay * len(x))
        f = np.exp(x[:, 0] + 0.1 * x[:, 1] * x[:, 2])
        return f, f[:, None] * np.column_stack([1 + 0 * f, 0.1 * x[:, 2], 0.1 * x[:, 1], 0 * x[:, 3:]])

class WithSlowPilot(Growth):
    def coarse(self):
        self.pilot = Growth()
        self.pilot.delay = 2e-4
        return self.pilot

def traffic(samples):
    sizes.clear()
    model = Growth()
    run = pb.sample(model, samples, keep=100)
    assert world.allreduce(model.calls) == samples == run.sample_count
    return run, len(sizes), sum(sizes)

(small, *few), (large, *many) = traffic(40_000), traffic(640_000)
model = WithSlowPilot()
shared = pb.sample(model, 64)
helped = world.allreduce(world.rank > 0 and model.pilot.calls > 0)
if world.rank == 0:
    # As rows, the larger run would send 77 MB.
    assert many[0] < 3 * few[0] and many[1] < 1.5 * few[1] < 3e6, (few, many)
    alone = pb.sample(Growth(), 40_000, keep=100, comm=MPI.COMM_SELF)
    np.testing.assert_allclose(small.space.intervals[:3], alone.space.intervals[:3], rtol=1e-9)
    assert helped and np.array_equal(shared.x, pb.sample(model, 64, comm=MPI.COMM_SELF).x)
"""


def test_traffic_does_not_grow_and_the_pilot_is_shared(tmp_path):
    command = ["mpiexec", "-n", "6", sys.executable, "-m", "mpi4py", "-c", TRAFFIC]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300, input="")
    assert result.returncode == 0, result.stderr


def test_a_kill_and_a_signal_lose_nothing_that_was_saved(site):
    sketch, options = site.folder / "run.h5.partial" / "samples-sketch.h5", ("--keep", 50)
    with site.start(*options, ranks=2, SLOW_AFTER="1100", SAVE_SECONDS="0.1") as job:
        job.wait_until(lambda: len(site.calls()) > 1130 and sketch.exists())
    before = len(site.calls())
    job = site.under_way(*options, ranks=3)
    job.process.send_signal(signal.SIGTERM)
    assert "repeat the command" in job.finish().stderr
    stopped = len(site.calls())
    site.start(*options).succeed()
    # Each job evaluates four samples again, and a signal cuts short at most a part of a lease on each rank.
    assert len(site.calls()) - stopped <= site.samples - 1024 - (stopped - before - 4 - 3 * 8) + 4
    run, whole = pb.load(site.out), pb.load(site._reference)
    assert run.sample_count == site.samples and np.array_equal(run.x, whole.x[:50])
    np.testing.assert_allclose(run.space.eigenvalues, whole.space.eigenvalues, rtol=1e-10)
