"""Users' models that use MPI themselves."""

import pytest

import pdebench as pb
from benchmarks.jobs import Job, assert_same_run

COLLECTIVE = """
import numpy as np, pdebench as pb
from mpi4py import MPI

class Shared(pb.Model):
    inputs, group = pb.Inputs.standard_normal(2), MPI.COMM_WORLD

    def evaluate(self, x):
        f = self.group.allreduce(np.exp(x[:, 0])) / self.group.size
        return f, np.outer(f, [1, 0])

    def coarse(self):
        self.group.barrier()
        return Shared()

model, inputs = Shared(), 2

def coupled(x):
    return MPI.COMM_WORLD.allreduce(x[0])

def knows_its_rank(x):
    return x[0] + 0 * MPI.COMM_WORLD.rank
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "m.py").write_text(COLLECTIVE)

    def start(name, *options, samples=32, ranks=2):
        command = ["run", "--model", f"m.py:{name}", "--samples", samples, "--out", f"{ranks}.h5"]
        return Job(*command, *options, ranks=ranks, folder=tmp_path)

    return start


def test_a_collective_model_is_piloted_checked_and_extended_by_its_whole_group(start, site, tmp_path):
    start("model").succeed(60)
    (tmp_path / "m.py").write_text(f"# a comment\n{COLLECTIVE}")
    site.assert_refused(start("model", samples=64), "--reuse")
    start("model", "--reuse", samples=64).succeed(60)
    start("model", samples=64, ranks=0).succeed(60)
    assert_same_run(tmp_path / "2.h5", tmp_path / "0.h5")


def test_a_function_that_waits_for_other_ranks_is_refused(start, site):
    site.assert_refused(start("coupled", "--differences"), "COMM_SELF")


def test_a_function_may_use_mpi_without_waiting(start, tmp_path):
    start("knows_its_rank", "--differences").succeed(60)
    assert pb.load(tmp_path / "2.h5").space.eigenvalues[0] == pytest.approx(1)
