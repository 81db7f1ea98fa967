"""The package as a type checker and an import see it, once it is installed."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

import pdebench as pb

HERE = Path(__file__).parent
#: Reading these would take most of the time, and none of their types is checked here.
UNREAD = "PIL basix dolfinx ffcx jinja2 llvmlite matplotlib mpi4py numba petsc4py rich scipy typer ufl"


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Runs Python where only the unpacked wheel provides the package."""
    folder = tmp_path_factory.mktemp("wheel")
    wheel = next(WheelBuilder(str(HERE.parents[1])).build(directory=str(folder), versions=["standard"]))
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(folder / "site")}
        done = subprocess.run(
            [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_mypy_accepts_right_calls_and_rejects_wrong_ones(python, tmp_path):
    unread = ",".join(f"{name}.*" for name in UNREAD.split())
    (tmp_path / "mypy.ini").write_text(
        "[mypy]\nwarn_unused_ignores = True\nimplicit_reexport = False\ncache_dir = /dev/null\n"
        f"[mypy-{unread}]\nfollow_imports = skip\nfollow_imports_for_stubs = True\n"
    )
    (tmp_path / "every_name.py").write_text(
        "from pdebench import *\n" + "".join(f"reveal_type({name})\n" for name in pb.__all__)
    )
    scripts = [*HERE.glob("scripts/*.py"), tmp_path / "every_name.py"]
    report = python("-m", "mypy", "--config-file", tmp_path / "mypy.ini", *scripts)
    assert "no issues found in 4 source files" in report
    assert report.count('Revealed type is "def ') == len(pb.__all__)


def test_importing_loads_nothing_heavy(python):
    code = "import sys, pdebench; dir(pdebench); print(pdebench.__file__, *sys.modules)"
    file, *modules = python("-c", code).split()
    assert Path(file).parents[1].name == "site"
    loaded = {name for name in modules if name.startswith(("pdebench.", "numpy", "pydantic", "psutil"))}
    assert loaded == {"pdebench.parallel", "pdebench.parallel.launchers", "pdebench.parallel.inherited"}


def test_every_name_is_listed_and_imported():
    scope = {}
    exec("from pdebench import *", scope)
    assert {"sample", "Subspace"} < scope.keys() - {"__builtins__"} == set(dir(pb)) - {"__version__"}
    assert not hasattr(pb, "smaple")
