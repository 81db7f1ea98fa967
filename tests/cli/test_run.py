import json
import subprocess
import sys

import pytest

import pdebench as pb


def pdebench(folder, *arguments):
    return subprocess.run(
        [sys.executable, "-m", "pdebench", *arguments], cwd=folder, capture_output=True, text=True
    )


def test_flags_override_the_config_and_json_is_one_object(tmp_path):
    (tmp_path / "case.toml").write_text('mesh = 8\nvariance = 4\nsamples = 64\nout = "a/run.h5"\n')
    result = pdebench(tmp_path, "run", "case.toml", "--variance", "1/64", "--json")
    data = json.loads(result.stdout)
    expected = pb.sample(pb.Diffusion(mesh=8, variance=1 / 64), samples=64).space
    assert data["eigenvalues"][:6] == pytest.approx(expected.eigenvalues[:6], rel=1e-10)
    assert data["first_eigenvector"] == pytest.approx(expected.eigenvectors[:, 0])
    assert len(data["intervals"]) == 100 and data["samples"] == 64 and data["reliable"] is True
    assert len(pb.load(tmp_path / "a/run.h5")) == 64


def test_summary_gives_the_kernel_the_share_kept_and_the_doubts(tmp_path):
    text = pdebench(
        tmp_path, "run", "--mesh", "8", "--variance", "16", "--method", "mc", "--samples", "500"
    ).stdout
    assert all(part in text for part in ("(2ℓ)", "99.1%", "too coarse", "NOT RELIABLE: a few samples"))
    assert len(list((tmp_path / "runs").glob("*.h5"))) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--length", "nan"], "length should be a finite number"),
        (["--samples", "0"], "samples should be greater than or equal to 1"),
        (["case.toml"], "unknown setting 'lenght'; did you mean 'length'"),
        (["absent.toml"], "cannot read absent.toml"),
        (["--mesh", "4", "--out", "case.toml/run.h5"], "cannot write case.toml/run.h5"),
        (["--mesh", "1000000"], "GB of memory"),
    ],
)
def test_bad_input_exits_with_2_and_one_line(tmp_path, arguments, cause):
    (tmp_path / "case.toml").write_text("lenght = 1\n")
    result = pdebench(tmp_path, "run", *arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr


def test_help_and_analysis_load_no_solver():
    script = """
import sys, pdebench as pb
from pdebench.cli.main import build_app
build_app()
assert "numpy" not in sys.modules
pb.active_subspace([[1.0, 2.0], [3.0, 5.0]]), pb.load, pb.sample
print({"dolfinx", "mpi4py", "petsc4py", "numba"} & sys.modules.keys())
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
