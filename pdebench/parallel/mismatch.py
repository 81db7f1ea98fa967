"""Refusing a launcher that the MPI library cannot talk to, before MPI_Init aborts or hangs on it."""

import os
from contextlib import suppress
from pathlib import Path

from pdebench.core.errors import InputError
from pdebench.parallel.launchers import (
    LAUNCHER_PREFIXES,
    forget,
    launched_ranks,
    pmi_socket_is_open,
    started_mpi,
    stated_ranks,
    under_mpiexec,
    under_srun,
)

#: More than any library's MPI_MAX_LIBRARY_VERSION_STRING
_VERSION_BYTES = 2**16


def require_usable_launcher() -> None:
    """Refuse tasks that could not join one MPI job. A single task just goes on without its launcher."""
    if started_mpi():
        return
    if stated_ranks() == 1 and not under_mpiexec() and not {"PMI_FD", "PMIX_RANK"} & os.environ.keys():
        return
    library = _library_version()
    if _may_join(library):
        return
    if stated_ranks() == 1:
        forget(*LAUNCHER_PREFIXES)
    elif "PMI_FD" in os.environ and not pmi_socket_is_open():
        raise InputError(
            f"the launcher started {launched_ranks()} tasks, but their connection to it (PMI_FD) is closed, "
            "so they cannot join one MPI job; launch each command by itself, as the connection serves only "
            "one, and use no wrapper that closes file descriptors"
        )
    else:
        raise mismatch_error(library)


def mismatch_error(library: str) -> InputError:
    """`library` is the MPI library's description of itself."""
    plugin = "pmix" if library.startswith("Open MPI") else "pmi2"
    remedies = [f"srun --mpi={plugin}", "the mpiexec of the MPI that mpi4py was built with"]
    first, second = remedies if under_srun() else reversed(remedies)
    tasks = f"{stated_ranks()} tasks" if stated_ranks() else "its tasks"
    return InputError(
        f"the launcher started {tasks} in a way that this MPI library cannot join: each would be rank 0 of 1 "
        f"and repeat the whole job; use {first}, or {second}"
    )


def _may_join(library: str) -> bool:
    """A library that we do not know is left to try. A site's may have a client of PMIx, Slurm or Cray."""
    if library.startswith("MPICH"):
        return "PMI_PORT" in os.environ or pmi_socket_is_open() or bool(_loaded("libpmi"))
    if library.startswith("Open MPI") and under_srun() and "PMIX_RANK" not in os.environ:
        # Before version 5 it could be built for Slurm's PMI-1 and PMI-2, or Cray's, as a plug-in or inside.
        plugins = [file for own in _loaded("libmpi.") for file in own.parent.glob("*/mca_pmix_[sc]*")]
        return bool(plugins or _loaded("libpmi.") or _loaded("libpmi2"))
    return True


def _loaded(name: str) -> set[Path]:
    """This process's shared libraries whose names begin so."""
    with suppress(OSError):
        lines = Path("/proc/self/maps").read_text(errors="replace").splitlines()
        return {file for line in lines if (file := Path(line.split(maxsplit=5)[-1])).name.startswith(name)}
    return set()


def _library_version() -> str:
    """That of the library behind mpi4py, whose import would start MPI. Empty if it cannot be had."""
    import ctypes
    from importlib.util import find_spec

    text = ctypes.create_string_buffer(_VERSION_BYTES)
    with suppress(ImportError, OSError, AttributeError, RuntimeError, ValueError):
        if (module := find_spec("mpi4py.MPI")) and module.origin:
            ctypes.CDLL(module.origin).MPI_Get_library_version(text, ctypes.byref(ctypes.c_int()))
    return text.value.decode(errors="replace")
