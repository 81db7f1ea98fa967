"""A signal during start-up gives the usual message and status, whatever is being loaded."""

import os
import signal
import subprocess
import sys

import pytest

#: Signals itself as the import of a module begins, and hides any exception, as extension modules may.
SCRIPT = """
import os, sys
from pdebench.cli.main import main

module, number = sys.argv.pop(1), int(sys.argv.pop(1))
finder = '''
def find_spec(name, *_):
    if name == module:
        try:
            os.kill(os.getpid(), number)
            sum(range(1000))
        except BaseException:
            raise ImportError("initialization failed") from None
'''
exec(compile(finder, "<library>", "exec"))
sys.meta_path.insert(0, sys.modules[__name__])
main()
"""


@pytest.mark.parametrize(
    ("module", "number", "ranks", "flags"),
    [
        ("typer", signal.SIGINT, 0, []),
        ("numpy.linalg", signal.SIGUSR1, 0, []),
        ("dolfinx.fem", signal.SIGTERM, 0, []),
        ("dolfinx.fem", signal.SIGTERM, 0, ["--model", "own.py:f", "--inputs", "2"]),
        ("mpi4py", signal.SIGUSR1, 2, []),
        ("dolfinx.fem", signal.SIGTERM, 2, []),
        ("llvmlite.binding", signal.SIGINT, 2, ["--ranks-per-sample", "2"]),
    ],
)
def test_a_signal_during_an_import(tmp_path, module, number, ranks, flags):
    (tmp_path / "own.py").write_text("import dolfinx\ndef f(x): return x[0], [1, 0]\n")
    launcher = ["mpiexec", "-n", str(ranks)] if ranks else []
    command = [*launcher, sys.executable, "-c", SCRIPT, module, str(number.value), "run", *flags]
    environment = {name: value for name, value in os.environ.items() if name != "PETSC_OPTIONS"}
    job = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)
    assert (job.returncode, job.stderr) == (128 + number, f"stopped by {number.name}.\n")


def test_a_users_slow_import_is_not_waited_for(tmp_path):
    (tmp_path / "own.py").write_text("import slow\n")
    (tmp_path / "slow.py").write_text("import os\nos.kill(os.getpid(), 15)\nwhile True:\n    pass\n")
    command = [sys.executable, "-m", "pdebench", "run", "--model", "own.py:f", "--inputs", "2"]
    job = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert (job.returncode, job.stderr) == (143, "stopped by SIGTERM.\n")
