"""A sweep equals its separate runs, resumes, and leaves other results alone."""

import json
import subprocess
import sys
import tomllib
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import pdebench as pb
from pdebench.experiments.settings import SweepSettings

ROOT = Path(__file__).parents[2]
PROGRAM = str(Path(sys.executable).with_name("pdebench"))
PROBLEM = {"mesh": 6, "terms": 5}
SMALL = {**PROBLEM, "samples": 64, "lengths": 1, "variances": 1}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    pb.sweep(**SMALL, out=folder)
    return folder


@pytest.mark.parametrize(
    "problem", [{}, {"mesh": ROOT / "meshes/l-shape.msh", "kernel": "matern", "output": "domain"}]
)
def test_cases_equal_separate_runs(problem):
    problem = PROBLEM | problem
    result = pb.sweep("0.5,1x0.2", [2, "1/4"], samples=32, seed=3, **problem)
    assert [(case.length, case.variance) for case in result.cases] == [
        (length, variance) for length in ((0.5,), (1, 0.2)) for variance in (0.25, 2)
    ]
    for case in result.cases[1:3]:
        alone = pb.sample(pb.Diffusion(length=case.length, variance=case.variance, **problem), 32, seed=3)
        np.testing.assert_allclose(case.run.space.eigenvalues, alone.space.eigenvalues, rtol=1e-10)


def test_a_case_is_found_as_it_was_asked_for_or_the_others_are_named():
    result = pb.sweep([[1, 0.2]], "1/4,2", samples=32, **PROBLEM)
    assert result.run([1, 0.2], 0.25) is result.run("1x0.2", "1/4") is result.cases[0].run
    with pytest.raises(pb.InputError, match=r"length should be one of 1x0\.2"):
        result.curve(1)
    with pytest.raises(pb.InputError, match="variance should be one of 1/4, 2"):
        result.run((1, 0.2), 3)


def test_gap_meets_the_law_at_small_variance():
    curve = pb.sweep(1, [1e-4, 1e-3], samples=4096, mesh=16, terms=5).curve((1.0,))
    np.testing.assert_allclose(curve.over_law, 1, rtol=0.01)
    assert curve.fit.slope == pytest.approx(-1, abs=0.005)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"variances": "1,-1"}, "^variances should"),
        ({"lengths": "1,1x1x1"}, "length"),
        ({"samples": 0}, "samples"),
        ({"output": None}, "output should be text"),
        ({"dirichlet": ["left", None]}, "dirichlet should be boundary names"),
        ({"overwrite": "no"}, "overwrite should be True or False"),
        ({"progress_bar": True}, "progress_bar should be a function"),
        ({"comm": 0}, "comm should be a communicator"),
        ({"lengths": pb.Inputs.standard_normal(30)}, "^lengths should be a number, not an Input$"),
        ({"length": 2}, "same setting"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(tmp_path, change, words):
    with pytest.raises(pb.InputError, match=words):
        pb.sweep(**SMALL | change, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "change", [{"mesh": 7}, {"seed": 1}, {"method": "mc"}, {"variances": 2}, {"samples": 32}]
)
def test_another_configuration_harms_nothing(finished, change):
    before = contents(finished)
    with pytest.raises(pb.InputError, match="overwrite=True"):
        pb.sweep(**SMALL | change, out=finished)
    assert contents(finished) == before


@pytest.mark.parametrize("name", ["report.html", "experiment.json", "length-1-variance-1.h5"])
def test_foreign_files_are_kept(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(pb.InputError, match=name):
        pb.sweep(**SMALL, out=tmp_path)
    assert contents(tmp_path) == {tmp_path / name: b"mine"}


def test_out_is_a_folder_and_may_start_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(pb.InputError, match="must name a folder"):
        pb.sweep(**SMALL, out="runs/long.h5")
    assert pb.sweep(**SMALL, out="~/sweep").report == tmp_path / "sweep/report.html"


def test_second_job_on_a_folder_is_refused(tmp_path):
    def second_job(label):
        pb.sweep(**SMALL, out=tmp_path, overwrite=True)

    with pytest.raises(pb.InputError, match="another job"):
        pb.sweep(**SMALL, out=tmp_path, progress_bar=second_job)


def test_resume_extend_and_overwrite(tmp_path):
    @contextmanager
    def stop_at_second_case(label):
        if "σ² = 2" in label:
            raise KeyboardInterrupt
        yield None

    with pytest.raises(pb.Interrupted, match="resume"):
        pb.sweep(**SMALL | {"variances": [1, 2]}, out=tmp_path, progress_bar=stop_at_second_case)
    first = tmp_path / "length-1-variance-1.h5"
    written = first.stat().st_mtime_ns
    wider = SMALL | {"variances": [1, 2, 3]}
    resumed = pb.sweep(**wider, out=tmp_path)
    assert first.stat().st_mtime_ns == written
    np.testing.assert_array_equal(resumed.curve((1.0,)).ratios, pb.sweep(**wider).curve((1.0,)).ratios)

    (tmp_path / "notes.txt").write_text("mine")
    pb.sweep(**SMALL | {"terms": 1, "variances": 5}, out=tmp_path, overwrite=True)
    assert {path.stem for path in contents(tmp_path)} == {
        *("notes", "experiment", "pdebench", "report", "sweep", "sweep-eigenvalues"),
        *("length-1-variance-5", "sweep-length-1-variance-5"),
    }


def test_command_on_two_ranks_matches_one_process(tmp_path):
    (tmp_path / "sweep.toml").write_text("mesh = 6\nterms = 5\nlengths = [[1, 0.2]]\nvariance = [9]\n")
    command = [
        PROGRAM,
        "sweep",
        "sweep.toml",
        "--variances",
        "1/4",
        "--variance",
        "1",
        "--samples",
        "64",
        "--json",
    ]
    done = subprocess.run(
        ["mpiexec", "-n", "2", *command], cwd=tmp_path, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    data = json.loads(done.stdout)
    serial = pb.sweep("1x0.2", "1/4,1", samples=64, **PROBLEM)
    for printed, case in zip(data["cases"], serial.cases, strict=True):
        np.testing.assert_allclose(printed["eigenvalues"], case.run.space.eigenvalues, rtol=1e-10)
    assert (tmp_path / data["report"]).exists()


def test_each_rank_sweeps_on_a_communicator_of_its_own(tmp_path):
    script = f"""
import pdebench as pb
from mpi4py import MPI
rank = MPI.COMM_WORLD.rank
pb.sweep(**{SMALL}, seed=rank, out=f"rank-{{rank}}", comm=MPI.COMM_SELF)
"""
    subprocess.run(
        ["mpiexec", "-n", "2", sys.executable, "-c", script], cwd=tmp_path, check=True, timeout=300
    )
    for rank in range(2):
        alone = pb.sweep(**SMALL, seed=rank).run(1, 1)
        assert pb.load(tmp_path / f"rank-{rank}/length-1-variance-1.h5").f == pytest.approx(
            alone.f, rel=1e-10
        )
        assert (tmp_path / f"rank-{rank}/report.html").exists()


def test_shipped_config_is_the_talks_sweep():
    config = tomllib.loads((ROOT / "runs/sweep.toml").read_text())
    assert SweepSettings.checked(length=config["length"], variance=config["variance"]) == SweepSettings()


def test_a_report_says_which_mesh_its_samples_are_on(tmp_path):
    result = pb.sweep(1, 1, mesh=64, terms=4, method="multilevel", out=tmp_path)
    first, *_, last = result.cases[0].run.levels
    page = result.report.read_text(encoding="utf-8")
    assert f"and f on {first.name} at" in page and f"{last.count:,} on mesh 64" in page
