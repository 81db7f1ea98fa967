"""Launchers' variables that were meant for another process.

A shell from `srun --pty` is task 0 of a step, and hands the step's variables to all that is typed in it. MPI
would wait for the other tasks, which have ended, or use a connection that serves only once.
"""

import os
import re
from contextlib import suppress
from typing import TYPE_CHECKING

from pdebench.parallel.launchers import (
    LAUNCHER_PREFIXES,
    forget,
    launched_rank,
    launched_ranks,
    number_in,
    pmi_socket_is_open,
    started_mpi,
    under_srun,
)

if TYPE_CHECKING:
    from psutil import Process

_SLURMS_PMIX = "slurm.pmix."
_INTERPRETER = r"-?(a|ba|c|da|fi|k|mk|tc|z)?sh|i?python[\d.]*"
_OPTIONS_WITH_VALUES = ("--rcfile", "--init-file", "-o", "-O", "-W", "-X")


def forget_inherited_launch() -> None:
    """Leave only the variables of a launcher that started this process as one of its tasks."""
    _forget_what_mpiexec_did_not_set()
    mpi = started_mpi()
    if not under_srun() or (mpi and mpi.COMM_WORLD.size > 1):
        return
    if _is_another_step(os.environ.get("PMI_JOBID", "")) and not pmi_socket_is_open():
        forget("PMI_")
    if _is_another_step(os.environ.get("PMIX_NAMESPACE", "").removeprefix(_SLURMS_PMIX)):
        forget("PMIX_")
    # Only task 0 is ever let go alone, so even a wrong guess cannot make several repeat one job.
    if launched_rank() or number_in("SLURM_PROCID") or launched_ranks() != number_in("SLURM_STEP_NUM_TASKS"):
        return
    # A step of one task needs no launcher, though Cray's MPI may not start without its own.
    if (launched_ranks() == 1 and "PMI_CONTROL_PORT" not in os.environ) or _runs_without_the_other_tasks():
        forget(*LAUNCHER_PREFIXES)


def _forget_what_mpiexec_did_not_set() -> None:
    """An mpiexec inside a step passes on Slurm's variables beside its own, and MPICH would act on them."""
    if "PMI_PORT" in os.environ and "PMI_ID" in os.environ:
        forget("PMI_FD", "PMI_RANK", "PMI_SIZE")
    if os.environ.get("PMIX_NAMESPACE", "").startswith(_SLURMS_PMIX) and (
        "MPI_LOCALNRANKS" in os.environ or pmi_socket_is_open()
    ):
        forget("PMIX_")
    if "OMPI_COMM_WORLD_SIZE" in os.environ and "PMI_JOBID" in os.environ:
        forget("PMI_")


def _is_another_step(step: str) -> bool:
    """Whether `step`, as JOB.STEP, is one from which the present step or job was started."""
    if not re.fullmatch(r"\d+\.\d+", step) or "SLURM_HET_SIZE" in os.environ:  # whose parts have several ids
        return False
    job, number = number_in("SLURM_JOB_ID"), number_in("SLURM_STEP_ID")
    return job is not None and number is not None and step != f"{job}.{number}"


def _runs_without_the_other_tasks() -> bool:
    """Whether this was typed at a prompt, or is in a batch script that was submitted from a step.

    The variables cannot tell: SLURM_PTY_PORT is also set by `srun --pty pdebench`, and passed on to the tasks
    of an srun that is typed at the prompt. The processes between Slurm's task and this one can.
    """
    import psutil

    lineage, task = [], number_in("SLURM_TASK_PID")
    with suppress(psutil.Error):
        process: Process | None = psutil.Process()
        while process:
            if process.name().startswith(("mpiexec", "mpirun")):
                return False
            lineage.append(process)
            parent = process.parent()
            if process.pid == task and _is_task(process, parent):
                in_batch_script = parent is not None and "".join(parent.cmdline()).endswith(".batch]")
                return in_batch_script or any(map(_is_prompt, lineage))
            process = parent
    # Cut off from the task, as under tmux or setsid
    return "SLURM_PTY_PORT" in os.environ


def _is_task(process: "Process", parent: "Process | None") -> bool:
    """In a container, another process can have the task's number."""
    if parent and parent.name() == "slurmstepd":
        return True
    return process.environ().get("SLURM_TASK_PID") == str(process.pid)


def _is_prompt(process: "Process") -> bool:
    """Whether it is a shell or Python that has no script, and so takes its commands from its terminal."""
    try:
        if not os.readlink(f"/proc/{process.pid}/fd/0").startswith(("/dev/pts/", "/dev/tty")):
            return False
    except OSError:
        return False
    words = process.cmdline()
    operands = [
        word
        for before, word in zip(["", *words], words, strict=False)
        if before not in _OPTIONS_WITH_VALUES and not (before and re.fullmatch(r"-(?![cm].).*", word))
    ]
    names = [os.path.basename(word) for word in operands]
    if len(names) == 2 and names[1].startswith("ipython"):
        del names[0]
    return len(names) == 1 and re.fullmatch(_INTERPRETER, names[0]) is not None
