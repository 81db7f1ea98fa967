"""pdebench as a scheduler sees it: a tree of processes that can be watched, signalled and killed."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import h5py
import numpy as np
import psutil

#: Only a job that hangs gets near this.
PATIENCE_SECONDS = 300


class Job:
    """`pdebench ARGUMENTS`, started at once, under mpiexec if `ranks` is given. Leaving `with` kills it."""

    def __init__(
        self,
        *arguments: object,
        ranks: int = 0,
        folder: Path | None = None,
        wrapper: Sequence[object] = (),
        environment: dict[str, str] | None = None,
    ) -> None:
        launcher = ["mpiexec", "-n", ranks] if ranks else []
        # Files, since a pipe that nobody reads would block the job.
        self._stdout, self._stderr = (tempfile.TemporaryFile() for _ in range(2))  # noqa: SIM115
        self.process = subprocess.Popen(
            [str(word) for word in (*launcher, *wrapper, "pdebench", *arguments)],
            cwd=folder,
            env=os.environ | (environment or {}),
            stdin=subprocess.DEVNULL,
            stdout=self._stdout,
            stderr=self._stderr,
            start_new_session=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def stdout(self) -> str:
        return os.pread(self._stdout.fileno(), 2**24, 0).decode()

    @property
    def stderr(self) -> str:
        return os.pread(self._stderr.fileno(), 2**24, 0).decode()

    @property
    def status(self) -> int | None:
        return self.process.poll()

    def finish(self, patience: float = PATIENCE_SECONDS) -> Self:
        with self:
            self.process.wait(patience)
        return self

    def succeed(self, patience: float = PATIENCE_SECONDS) -> Self:
        assert self.finish(patience).status == 0, f"exit status {self.status}:\n{self.stderr}"
        return self

    def wait_until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            assert self.status is None, f"the job ended early, with status {self.status}:\n{self.stderr}"
            assert time.monotonic() < deadline, f"the job hangs:\n{self.stderr}"
            time.sleep(0.005)

    def kill(self) -> None:
        """kill -9 every process of the job. mpiexec puts its ranks in sessions of their own."""
        if self.status is not None:
            return
        descendants = psutil.Process(self.process.pid).children(recursive=True)
        for process in (*reversed(descendants), self.process):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        for process in descendants:
            with suppress(psutil.NoSuchProcess):
                while process.status() != psutil.STATUS_ZOMBIE:
                    time.sleep(0.005)


def assert_same_run(path: Path, reference: Path, tolerance: float = 1e-10) -> None:
    """Compare two run files with h5py alone: x bit for bit, and the rest to `tolerance`."""
    with h5py.File(path) as run, h5py.File(reference) as expected:
        np.testing.assert_array_equal(run["x"], expected["x"])
        for name in ("f", "weights"):
            np.testing.assert_allclose(run[name], expected[name], rtol=tolerance, err_msg=name)
        np.testing.assert_allclose(run["eigenvalues"][:6], expected["eigenvalues"][:6], rtol=tolerance)
        gradients = expected["gradients"][:]
        errors = np.linalg.norm(run["gradients"][:] - gradients, axis=1)
        assert (errors <= tolerance * np.linalg.norm(gradients, axis=1)).all(), "the gradients differ"
