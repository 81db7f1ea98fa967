"""Running an external program with a time limit, and leaving none of its processes behind."""

import os
import signal
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

from pdebench.core.errors import STOP_SIGNALS
from pdebench.core.wording import option
from pdebench.models.pointwise import PointFailure, SetupFault
from pdebench.parallel.launchers import LAUNCHER_PREFIXES

_TAIL_BYTES, _NUMBER_BYTES = 2**20, 40
#: A shell's statuses for a program that it may not execute, or cannot find
_CANNOT_RUN = (126, 127)
_SIGNAL_SECONDS = 0.5


def tail(path: Path, numbers: int = 0) -> str:
    """The end of a file, which may be a log of any length, with room for this many numbers."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _TAIL_BYTES - _NUMBER_BYTES * numbers))
        return file.read().decode("utf-8-sig", errors="replace")


def _kill_group(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


class ProgramRunner:
    def __init__(self, timeout: float, one_core_each: bool) -> None:
        self.timeout = timeout
        self._defaults = {"OMP_NUM_THREADS": "1"} if one_core_each else {}
        self._lock = threading.Lock()
        self._running: set[subprocess.Popen[bytes]] = set()
        self._cancellations = 0
        self._this_thread = threading.local()

    def begin(self) -> None:
        """Start a series of runs on this thread. `cancel` also stops those of it that are yet to start."""
        self._this_thread.cancellations = self._cancellations

    def cancel(self) -> None:
        with self._lock:
            self._cancellations += 1
            for process in self._running:
                _kill_group(process)

    def run(self, arguments: list[str], folder: Path, stdin: Path, stdout: Path, stderr: Path) -> None:
        """Raise PointFailure unless the program exits with status 0 in time."""
        process = self._start(arguments, folder, stdin, stdout, stderr)
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            _kill_group(process)

        # A timer, since Popen.wait polls when it has a timeout, which slows short commands.
        timer = threading.Timer(min(self.timeout, threading.TIMEOUT_MAX), expire)
        timer.daemon = True
        try:
            timer.start()
            status = process.wait()
        finally:
            timer.cancel()
            _kill_group(process)
            process.wait()
            with self._lock:
                self._running.discard(process)
        if status == 0:
            return
        if (-status if status < 0 else status - 128) in STOP_SIGNALS:
            # A batch system signals every process of a job. Once ours has come, this is no failure to record.
            time.sleep(_SIGNAL_SECONDS)
        if expired.is_set():
            cause = f"timed out at its time limit of {self.timeout:g} s ({option('timeout')})"
        elif status < 0:
            cause = f"was killed by signal {-status} ({signal.strsignal(-status)})"
        else:
            cause = f"exited with status {status}"
        last_words = "\n".join((tail(stderr).strip() or tail(stdout).strip()).splitlines()[-5:])[-1000:]
        raise (SetupFault if status in _CANNOT_RUN else PointFailure)(
            f"the command {cause}" + (f", after printing:\n{last_words}" if last_words else "")
        )

    def _start(
        self, arguments: list[str], folder: Path, stdin: Path, stdout: Path, stderr: Path
    ) -> subprocess.Popen[bytes]:
        # With these, a program that uses MPI would try to join the job that launched pdebench.
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(LAUNCHER_PREFIXES)}
        with stdin.open("rb") as source, stdout.open("wb") as out, stderr.open("wb") as errors, self._lock:
            if getattr(self._this_thread, "cancellations", self._cancellations) != self._cancellations:
                raise PointFailure("the command was cancelled")
            try:
                process = subprocess.Popen(
                    arguments,
                    cwd=folder,
                    env=self._defaults | inherited | {"PWD": str(folder)},
                    stdin=source,
                    stdout=out,
                    stderr=errors,
                    start_new_session=True,
                )
            except OSError as error:
                raise SetupFault(f"cannot start {arguments[0]}: {error.strerror}") from None
            self._running.add(process)
        return process
