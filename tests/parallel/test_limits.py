"""Limits on memory and cores, and the messages that state them."""

import errno
import os
import re
import subprocess
import sys

import numpy as np
import pytest

from pdebench.core.errors import InputError
from pdebench.core.wording import byte_size, byte_sizes
from pdebench.parallel import limits
from pdebench.parallel.exhaustion import lack_of_memory
from pdebench.parallel.resources import memory_per_rank, require_memory

UNITS = {"bytes": 1, "kB": 1e3, "MB": 1e6, "GB": 1e9}
VERSION_1 = "4:memory:/slurm/job_7/step_0\n2:cpu,cpuacct:/slurm/job_7\n1:name=systemd:/\n0::/\n"


def read_size(text):
    number, unit = text.split()
    return float(number.replace(",", "")) * UNITS[unit]


@pytest.fixture
def control_groups(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "_PROCESS", tmp_path)
    monkeypatch.setattr(limits, "_CGROUPS", tmp_path / "groups")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))

    def write(membership, files):
        (tmp_path / "cgroup").write_text(membership)
        for name, value in files.items():
            (path := tmp_path / "groups" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{value}\n")

    return write


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            VERSION_1,
            {
                "memory/slurm/job_7/step_0/memory.limit_in_bytes": 9223372036854771712,
                "memory/slurm/job_7/memory.limit_in_bytes": 40_000_000,
                "memory/slurm/job_8/memory.limit_in_bytes": 1000,
                "cpu,cpuacct/slurm/job_7/cpu.cfs_quota_us": 250_000,
                "cpu,cpuacct/slurm/job_7/cpu.cfs_period_us": 100_000,
                "cpu,cpuacct/cpu.cfs_quota_us": -1,
                "cpu,cpuacct/cpu.cfs_period_us": 100_000,
            },
        ),
        (  # a container, which sees its own group at the top
            VERSION_1,
            {
                "memory/memory.limit_in_bytes": 40_000_000,
                "cpu/cpu.cfs_quota_us": 150_000,
                "cpu/cpu.cfs_period_us": 50_000,
            },
        ),
        (
            "0::/job/step\n",
            {
                "job/step/memory.max": "max",
                "job/memory.max": 40_000_000,
                "job/step/cpu.max": "300000 100000",
                "job/cpu.max": "max 100000",
            },
        ),
    ],
)
def test_control_groups(control_groups, monkeypatch, membership, files):
    control_groups(membership, files)
    assert (limits.usable_cores(), memory_per_rank()) == (3, 40e6)
    monkeypatch.setenv("PALS_LOCAL_SIZE", "8")
    with pytest.raises(
        InputError, match=r"about 12 MB .* has 5 MB \(8 ranks share 40 MB, the limit of its job"
    ):
        require_memory(12e6, "this", "ask for less")


def test_no_control_group_is_no_limit(control_groups):
    control_groups("", {})
    assert limits.usable_cores() == 64
    assert memory_per_rank() == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


@pytest.mark.parametrize("option", ["-v", "-d"])
def test_the_room_under_a_ulimit_is_what_can_be_allocated(option):
    script = """
import mmap
from pdebench.parallel.resources import memory_per_rank, require_memory
reserved = mmap.mmap(-1, 300_000_000, mmap.MAP_PRIVATE)
room = memory_per_rank()
mmap.mmap(-1, int(0.9 * room), mmap.MAP_PRIVATE).close()
try:
    mmap.mmap(-1, int(1.1 * room), mmap.MAP_PRIVATE)
except OSError:
    require_memory(1.1 * room, "this", "ask for less")
"""
    command = ["bash", "-c", f'ulimit {option} 1000000; exec "$@"', "-", sys.executable, "-c", script]
    assert f"ulimit {option} allows 1.02 GB" in subprocess.run(command, capture_output=True, text=True).stderr


def test_running_out_blames_no_mesh_in_a_model_that_has_none(tmp_path):
    (tmp_path / "wide.py").write_text("def f(x):\n    return x @ x, 2 * x")
    command = "ulimit -v 900000; pdebench run --model wide.py:f --inputs 10000 --method mc --samples 16"
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    ended = subprocess.run(
        ["bash", "-c", command], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert re.search("error: .*memory.*ulimit -v allows 922 MB", ended.stderr), ended.stderr
    assert "mesh" not in ended.stderr


def test_a_lack_of_memory_is_found_behind_another_error():
    for lack in (MemoryError(), OSError(errno.ENOMEM, "no"), RuntimeError("std::bad_alloc")):
        error = InputError("the file is damaged")
        error.__context__ = lack
        assert lack_of_memory(error) is lack
    assert lack_of_memory(ImportError("No module named 'dolfinx'")) is None


def test_sizes_can_be_read_and_told_apart():
    assert [byte_size(n) for n in (0, 999, 999_600, 1.5e9, 2.4e15)] == [
        "0 bytes",
        "999 bytes",
        "1 MB",
        "1.5 GB",
        "2,400,000 GB",
    ]
    for size in 10 ** np.random.default_rng(0).uniform(5, 30, 300):
        needed, available = map(read_size, byte_sizes(1.0001 * size, size))
        assert needed > available == pytest.approx(size, rel=0.005)
