"""with-env and requeue.sbatch in a copy of the checkout, with stand-ins for the conda tool and for Slurm."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
#: Its `packages` prints what the environment was made from.
CREATE = """
mkdir -p "$2/bin"
echo "$2" >>builds
while [ -e hold ]; do sleep 0.05; done
! grep -q unsolvable "$1" || exit 1
printf '#!/bin/sh\\n' >"$2/bin/python"
printf '#!/bin/sh\\necho %s\\n' "$(cat "$1")" >"$2/bin/packages"
chmod +x "$2"/bin/*
"""


class Checkout:
    def __init__(self, folder):
        self.folder, self.started = folder, []
        shutil.copy(ROOT / "with-env", folder)
        (folder / "pyproject.toml").write_text("[project]")
        self.script("scripts/create-environment", CREATE)
        self.script("tools/flock", "echo 'flock: Function not implemented' >&2; exit 1")
        self.require("first")

    def script(self, name, text):
        (path := self.folder / name).parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)

    def require(self, packages):
        (self.folder / "environment.yml").write_text(packages)

    def start(self, command=("./with-env", "packages"), **variables):
        process = subprocess.Popen(
            command,
            cwd=self.folder,
            env={"PATH": f"{self.folder}/tools:{os.defpath}", **variables},
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.started.append(process)
        return process

    def start_held(self):
        """A command whose build has begun, and cannot end before `release`."""
        before = len(self.builds())
        (self.folder / "hold").touch()
        process = self.start()
        while len(self.builds()) == before:
            assert process.poll() is None
            time.sleep(0.01)
        return process

    def release(self):
        (self.folder / "hold").unlink()

    def builds(self):
        log = self.folder / "builds"
        return [Path(line) for line in log.read_text().splitlines()] if log.exists() else []


def output(process):
    return process.communicate(timeout=60)[0].strip()


@pytest.fixture
def checkout(tmp_path):
    yield (checkout := Checkout(tmp_path))
    for process in checkout.started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def test_commands_that_start_together_share_one_build(checkout):
    processes = [checkout.start() for _ in range(8)]
    assert [output(process) for process in processes] == ["first"] * 8
    assert len(checkout.builds()) == 1


def test_a_failed_build_leaves_the_working_environment(checkout):
    output(checkout.start())
    checkout.require("unsolvable")
    assert output(failed := checkout.start()) == "" and failed.returncode == 1
    checkout.require("first")
    assert output(checkout.start()) == "first"
    assert [build.exists() for build in checkout.builds()] == [True, False]


def test_a_killed_build_is_taken_over_and_harms_nothing(checkout):
    output(checkout.start())
    checkout.require("second")
    killed, waiting = checkout.start_held(), checkout.start()
    assert subprocess.check_output([checkout.builds()[0] / "bin/packages"]) == b"first\n"
    os.killpg(killed.pid, signal.SIGKILL)
    killed.wait()
    checkout.release()
    assert output(waiting) == "second"
    assert [build.exists() for build in checkout.builds()] == [True, False, True]


def test_a_build_that_falls_silent_loses_its_turn(checkout):
    script = checkout.folder / "with-env"
    script.write_text(script.read_text().replace("silent_seconds=15", "silent_seconds=1"))
    suspended = checkout.start_held()
    os.killpg(suspended.pid, signal.SIGSTOP)
    checkout.release()
    assert output(checkout.start()) == "first"
    os.killpg(suspended.pid, signal.SIGCONT)
    assert output(suspended) == "first"
    assert [build.exists() for build in checkout.builds()] == [False, True]


def test_only_the_last_two_environments_stay(checkout):
    for age, packages in enumerate(["first", "second", "third"]):
        checkout.require(packages)
        assert output(checkout.start()) == packages
        os.utime(checkout.builds()[-1] / ".packages", (age, age))
    assert [build.exists() for build in checkout.builds()] == [False, True, True]


def test_a_copied_environment_is_built_again(checkout):
    output(checkout.start())
    shutil.copytree(checkout.folder / ".env", checkout.folder / "copy")
    assert output(checkout.start(PDEBENCH_ENV="copy")) == "first"
    assert len(checkout.builds()) == 2


def test_the_batch_script_exports_the_environment_and_requeues(checkout):
    checkout.script("tools/scontrol", 'echo "$@"')
    warn_and_wait = 'trap "exit 138" USR1; kill -USR1 $PPID; while sleep 0.05; do :; done'
    checkout.script("tools/srun", f'echo "$SLURM_EXPORT_ENV $*"; {warn_and_wait}')
    job = checkout.start(
        ["bash", ROOT / "runs/requeue.sbatch", "run"], SLURM_EXPORT_ENV="NONE", SLURM_JOB_ID="7"
    )
    assert output(job).splitlines() == ["ALL --export=ALL --mpi=pmi2 pdebench run", "requeue 7"]
