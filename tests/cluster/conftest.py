"""Real jobs, each test's in a folder of its own."""

from contextlib import ExitStack
from pathlib import Path

import pytest

from benchmarks.jobs import Job, assert_same_run

MODEL = Path(__file__).with_name("watched_model.py")


class Site:
    """Runs of the watched model into one file. A slowed one would take 100 s, so it is never seen to end."""

    samples = 2000

    def __init__(self, folder: Path, jobs: ExitStack, reference: Path | None = None) -> None:
        self.folder, self.out, self._jobs, self._reference = folder, folder / "run.h5", jobs, reference

    def start(self, *options, samples=samples, ranks=0, wrapper=(), **environment) -> Job:
        command = ["run", "--model", f"{MODEL}:waves", "--method", "mc", "--samples", samples, *options]
        job = Job(
            *command,
            "--out",
            self.out,
            ranks=ranks,
            folder=self.folder,
            wrapper=wrapper,
            environment=environment,
        )
        return self._jobs.enter_context(job)

    def under_way(self, *options, **settings) -> Job:
        """A slowed job that has evaluated some samples."""
        before = len(self.calls())
        job = self.start(*options, SLOW_RANKS="012", **settings)
        job.wait_until(lambda: len(self.calls()) >= before + 12)
        return job

    def calls(self) -> str:
        """The rank of each evaluation so far."""
        log = self.folder / "calls"
        return log.read_text() if log.exists() else ""

    def pieces(self) -> list[Path]:
        return sorted(self.folder.glob("run.h5.partial/samples-*"))

    def stored(self) -> dict[Path, bytes]:
        return {path: path.read_bytes() for path in (self.out, *self.pieces()) if path.exists()}

    def complete(self, *options, **settings) -> int:
        """Run to the end, check the result against an uninterrupted run, and count the evaluations."""
        before = len(self.calls())
        self.start(*options, **settings).succeed()
        assert_same_run(self.out, self._reference)
        assert {path.name for path in self.folder.iterdir()} == {"calls", "run.h5"}
        return len(self.calls()) - before

    @staticmethod
    def assert_refused(job: Job, cause: str, status: int = 2) -> None:
        assert job.finish().status == status, job.stderr
        assert " ".join(job.stderr.split()).count(cause) == 1, job.stderr
        assert "Traceback" not in job.stderr


@pytest.fixture(scope="session")
def uninterrupted(tmp_path_factory) -> Path:
    with ExitStack() as jobs:
        site = Site(tmp_path_factory.mktemp("uninterrupted"), jobs)
        site.start().succeed()
    return site.out


@pytest.fixture
def site(tmp_path, uninterrupted):
    with ExitStack() as jobs:
        yield Site(tmp_path, jobs, uninterrupted)
