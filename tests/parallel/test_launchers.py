"""Who a process is in its job, from the variables that Slurm 22.05 and MPICH's mpiexec were seen to set."""

import os
import pty
import socket
import subprocess
import sys

import pytest

from pdebench.core.errors import InputError
from pdebench.parallel import launchers, mismatch
from pdebench.parallel.inherited import forget_inherited_launch

MPICH, OPEN_MPI = "MPICH Version: 5.0.1", "Open MPI v5.0.8"
TERMINAL = {"SLURM_PTY_PORT": "38853"}


def step(tasks, mpi="none", task=0, number=0, job=7):
    own = {
        "none": {},
        "pmi2": {"PMI_FD": 911, "PMI_JOBID": f"{job}.{number}", "PMI_RANK": task, "PMI_SIZE": tasks},
        "pmix": {"PMIX_NAMESPACE": f"slurm.pmix.{job}.{number}", "PMIX_RANK": task},
    }
    return own[mpi] | {
        "SLURM_JOB_ID": job,
        "SLURM_STEP_ID": number,
        "SLURM_STEP_NUM_TASKS": tasks,
        "SLURM_STEP_NUM_NODES": 1,
        "SLURM_PROCID": task,
    }


def hydra(size, rank):
    return {"MPI_LOCALNRANKS": size, "PMI_FD": 906, "PMI_RANK": rank, "PMI_SIZE": size}


def port(local, rank):
    return {"MPI_LOCALNRANKS": local, "PMI_ID": rank, "PMI_PORT": "localhost:37559"}


def as_text(variables):
    return {name: str(value) for name, value in variables.items()}


@pytest.fixture
def start(monkeypatch):
    """Begin as a process with these variables, in which MPI is not yet loaded."""
    monkeypatch.delitem(sys.modules, "mpi4py.MPI", raising=False)

    def start(variables, library=MPICH):
        monkeypatch.setattr(os, "environ", as_text(variables))
        monkeypatch.setattr(mismatch, "_library_version", lambda: library)
        forget_inherited_launch()
        return launchers.launched_rank(), launchers.launched_ranks()

    return start


@pytest.mark.parametrize("mpi", ["none", "pmi2", "pmix"])
@pytest.mark.parametrize(("tasks", "terminal"), [(1, {}), (1, TERMINAL), (4, TERMINAL)])
def test_a_lone_process_keeps_nothing_of_the_step(start, tasks, terminal, mpi):
    assert start(step(tasks, mpi) | terminal) == (0, 1)
    assert launchers.ranks_on_this_host() == 1
    assert not [name for name in os.environ if name.startswith("PMI")]
    mismatch.require_usable_launcher()


@pytest.mark.parametrize("outer", ["none", "pmi2", "pmix"])
def test_a_launcher_inside_a_shell_is_believed(start, outer):
    shell = step(4, outer) | TERMINAL
    for rank in range(3):
        assert start(shell | hydra(3, rank)) == (rank, 3)
        assert "PMIX_RANK" not in os.environ
        assert start(shell | port(3, rank)) == (rank, 3)
        assert not {"PMI_FD", "PMIX_RANK"} & os.environ.keys()
        assert start(shell | {"OMPI_COMM_WORLD_SIZE": 3, "OMPI_COMM_WORLD_RANK": rank}) == (rank, 3)
    for inner in ("none", "pmi2", "pmix"):
        assert start(shell | step(3, inner, task=2, number=1)) == (2, 3)


@pytest.mark.parametrize(
    ("variables", "library", "advice"),
    [
        (step(4), MPICH, "use srun --mpi=pmi2"),
        (step(4, "pmix", task=3), MPICH, "use srun --mpi=pmi2"),
        (step(4), OPEN_MPI, "use srun --mpi=pmix"),
        (step(4, "pmi2") | step(2, job=8), MPICH, "started 2 tasks"),
        ({"OMPI_COMM_WORLD_SIZE": 2, "PMIX_RANK": 0}, MPICH, "use the mpiexec"),
        ({"PMIX_RANK": 0}, MPICH, "use the mpiexec"),
        (step(4, "pmi2"), MPICH, "is closed"),
    ],
)
def test_a_mismatch_is_refused(start, variables, library, advice):
    start(variables, library)
    with pytest.raises(InputError, match=advice):
        mismatch.require_usable_launcher()


@pytest.mark.parametrize(
    ("variables", "library"),
    [(step(4, "pmix"), OPEN_MPI), (step(4), "Intel(R) MPI Library"), (port(1, 0), MPICH)],
)
def test_a_launch_that_may_work_is_left_to_mpi(start, variables, library):
    start(variables, library)
    mismatch.require_usable_launcher()
    assert launchers.stated_ranks() != 1


def test_the_connection_to_the_launcher_serves_until_it_is_closed(start):
    ours, launchers_end = socket.socketpair()
    with ours:
        start(step(2, "pmi2") | {"PMI_FD": ours.fileno()})
        mismatch.require_usable_launcher()
        start(step(2, "pmi2") | {"PMI_FD": ours.fileno()}, OPEN_MPI)
        with pytest.raises(InputError, match="use srun --mpi=pmix"):
            mismatch.require_usable_launcher()
        start(step(2, "pmi2") | {"PMI_FD": ours.fileno()})
        launchers_end.close()
        with pytest.raises(InputError, match="is closed"):
            mismatch.require_usable_launcher()
        start(hydra(1, 0) | {"PMI_FD": ours.fileno()})
        mismatch.require_usable_launcher()
        assert "PMI_FD" not in os.environ


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"PMI_SIZE": 256, "PMI_LOCAL_SIZE": 128}, 128),
        ({"PALS_RANKID": 3, "PALS_LOCAL_SIZE": 64}, 64),
        (step(72, task=40) | {"SLURM_STEP_TASKS_PER_NODE": "32(x2),8", "SLURM_NODEID": 1}, 32),
        (step(72, task=70) | {"SLURM_STEP_TASKS_PER_NODE": "32(x2),8", "SLURM_NODEID": 2}, 8),
    ],
)
def test_ranks_on_a_host(start, variables, expected):
    start(variables)
    assert launchers.ranks_on_this_host() == expected


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ("bash --norc", 1),
        ("bash --rcfile /dev/null -i", 1),
        ("sh -c 'bash --norc; exit'", 1),
        ("bash count.sh", 4),
        ("bash -c '. ./count.sh'", 4),
        (f"{sys.executable} count.py", 4),
    ],
)
def test_only_a_prompt_makes_task_0_of_a_terminals_step_run_alone(tmp_path, task, expected):
    (tmp_path / "count.py").write_text(
        "from pdebench.parallel.launchers import launched_ranks\n"
        "open('ranks', 'w').write(str(launched_ranks()))"
    )
    (tmp_path / "count.sh").write_text(f"{sys.executable} count.py\nexit\n")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b". ./count.sh\n")
    subprocess.run(
        ["sh", "-c", f"SLURM_TASK_PID=$$ exec {task}"],
        env=os.environ | as_text(step(4, "pmi2") | TERMINAL | {"HISTFILE": os.devnull}),
        cwd=tmp_path,
        stdin=terminal,
        capture_output=True,
        start_new_session=True,
        timeout=60,
    )
    os.close(keyboard)
    os.close(terminal)
    assert int((tmp_path / "ranks").read_text()) == expected


def test_the_real_library_does_not_abort_under_pmix():
    def run(variables):
        script = "from pdebench.parallel.ranks import world; world(); from mpi4py import MPI"
        environment = os.environ | as_text(variables)
        return subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)

    assert run(step(4, "pmix") | TERMINAL).returncode == 0
    assert run({"OMPI_COMM_WORLD_SIZE": 1, "PMIX_RANK": 0, "PRTE_LAUNCHED": 1}).returncode == 0
    assert "use srun --mpi=pmi2" in run(step(4, "pmix")).stderr
