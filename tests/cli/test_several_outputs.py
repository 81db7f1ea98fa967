"""Several outputs through every command, and through the calls that take a run."""

import csv
import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import pdebench as pb
from pdebench.cli.main import build_app

#: Each would break a page, a spreadsheet, a figure or a path if it were not kept as text.
NAMES = ["lift", "=cost $x^$", "<b>a/b</b>"]
SLOPES = np.array([[3.0, 1, 0], [0, 2e6, 1e6], [1e-6, 0, -2e-6]])
UNIT = SLOPES / np.linalg.norm(SLOPES, axis=1, keepdims=True)
#: Each input has variance 1/3, so C_j / Var f_j = 3 w wᵀ.
JOINT = 3 * UNIT.T @ UNIT
INPUTS = "a=-2:2,b=-2:2,c=-2:2"
MODEL = f"""
import numpy as np
import pdebench as pb

def f(x):
    slopes = np.array({SLOPES.tolist()})
    return slopes @ (x / 2), slopes / 2

def wrong(x):
    return f(x)[0], f(x)[1] * [[1], [1], [2]]

class Unsigned(pb.Function):
    def pullback(self, x, r):
        return super().pullback(x, abs(r))

unsigned = Unsigned(f, "{INPUTS}", outputs=3)
"""
FLAGS = ("--inputs", INPUTS, "--outputs", ",".join(NAMES))


def pdebench(*arguments, status=0):
    done = CliRunner().invoke(build_app(), [*map(str, arguments)])
    assert done.exit_code == status, done.output
    assert "Traceback" not in done.output
    return json.loads(done.stdout) if "--json" in arguments else done.output


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("m.py").write_text(MODEL)


@pytest.fixture(scope="module")
def model():
    return pb.Function(lambda x: (SLOPES @ x / 2, SLOPES / 2), INPUTS, outputs=NAMES)


@pytest.fixture(scope="module")
def run(model):
    return pb.sample(model, samples=256, method="mc")


def test_run_takes_the_names_from_a_config_and_reports_every_output():
    Path("m.toml").write_text(f'model = "m.py:f"\ninputs = "{INPUTS}"\noutputs = {json.dumps(NAMES)}')
    data = pdebench("run", "m.toml", "--samples", 2048, "--json")
    assert list(data["outputs"]) == NAMES
    np.testing.assert_allclose(data["eigenvalues"], np.linalg.eigvalsh(JOINT)[::-1], rtol=0.02)
    for own, slope in zip(data["outputs"].values(), SLOPES, strict=True):
        assert own["eigenvalues"][0] == pytest.approx(slope @ slope, rel=1e-9)
        assert own["std_f"] == pytest.approx(np.sqrt(slope @ slope / 3), rel=0.01)
    text = pdebench("run", "--model", "m.py:f", *FLAGS, "--samples", 2048)
    assert all(f"\n{name} " in text for name in NAMES)


def test_verify_names_the_wrong_output():
    assert pdebench("verify", "--model", "m.py:f", *FLAGS, "--json")["passed"]
    data = pdebench("verify", "--model", "m.py:wrong", *FLAGS, "--json", status=1)
    assert data["verdicts"] == dict(zip(NAMES, ["correct", "correct", "wrong"], strict=True))


def test_verify_reaches_the_models_own_pullback():
    assert pdebench("verify", "--model", "m.py:unsigned", "--json", status=1)["wrong_pullback"] == ["f2"]


def test_check_fits_every_output_of_a_command_from_one_set_of_runs():
    Path("sim.awk").write_text("BEGIN { print 1 >> log_; print 10 * a + b, 0.1 + 0.01 * b, 5 }")
    command = f"awk -v a={{a}} -v b={{b}} -v log_={Path.cwd()}/calls -f sim.awk"
    flags = "check", "--command", command, "--inputs", "a=0:1,b=0:1", "--outputs", "lift,drag,fixed", "--json"
    data = pdebench(*flags)
    np.testing.assert_allclose(data["outputs"]["lift"]["w"], [0.995, 0.0995], atol=1e-3)
    np.testing.assert_allclose(data["outputs"]["drag"]["w"], [0, 1], atol=1e-3)
    assert "constant" in data["skipped"]["fixed"]
    assert len(Path("calls").read_text().split()) == data["samples"] == 8
    assert pdebench(*flags, "--output", "drag")["w"] == pytest.approx(data["outputs"]["drag"]["w"])


class Cells(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.texts = set(), set()
        self.feed(Path(page).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.add(data)


def test_analyze_reports_all_outputs_and_keeps_their_names_as_text(run):
    data = pdebench("analyze", run.save("r.h5"), "--json")
    assert (data["surrogate"], list(data["outputs"])) == (None, NAMES)
    np.testing.assert_allclose(data["activity_scores"], JOINT.diagonal(), rtol=0.25)
    page, written = Cells(data["report"]), Path(data["report"]).parent
    assert "b" not in page.tags
    assert page.texts >= set(NAMES)
    rows = list(csv.DictReader((written / "tables/outputs.csv").read_text().splitlines()))
    assert [row["output"] for row in rows] == ["lift", "'=cost $x^$", "<b>a/b</b>"]
    assert [float(row["mean"]) for row in rows] == run.mean.tolist()


def test_analyze_fits_and_confirms_the_output_that_is_named(run):
    flags = "analyze", run.save("r.h5"), "--model", "m.py:f", "--match", 1e-6
    assert "--output NAME" in pdebench(*flags, status=2)
    assert "lift" in pdebench(*flags, "--output", "drag", status=2)
    data = pdebench(*flags, "--output", NAMES[2], "--json")
    assert data["output"] == NAMES[2]
    assert Path(data["report"]).parent.parent == Path("runs")
    assert data["extremes"]["largest"]["evaluated"] == pytest.approx(3e-6)
    assert [match["evaluated"] for match in data["matches"]] == pytest.approx([1e-6] * 3)


def test_calls_for_one_output_take_its_name_or_list_the_names(run, model):
    for call in (lambda **k: pb.check(model, **k), lambda **k: pb.check(run, **k)):
        with pytest.raises(pb.InputError, match=r"'lift'.*check_outputs"):
            call()
        np.testing.assert_allclose(call(output=NAMES[1]).w, UNIT[1], atol=1e-9)
    np.testing.assert_allclose([check.w for check in pb.check_outputs(model).values()], UNIT, atol=1e-9)
    with pytest.raises(pb.InputError, match="'lift'"):
        pb.fit_ridge(run)
    ridge = pb.fit_ridge(run, output=NAMES[1])
    assert pb.extremes(ridge, model).largest.evaluated == pytest.approx(3e6)
    assert abs(pb.surrogate_mean(run, ridge).mean) < 1
    np.testing.assert_allclose(pb.activity_scores(run, output="lift"), SLOPES[0] ** 2, atol=1e-9)


def test_without_gradients_the_outputs_are_ranked_together_by_their_slopes(model):
    analysis = pb.analyze(pb.sample(model, samples=1024, gradients=False))
    np.testing.assert_allclose(analysis.activity_scores, JOINT.diagonal(), rtol=0.02)
    assert list(analysis.checks) == NAMES


def test_an_exported_table_loads_again_with_the_same_result(run):
    pdebench("export", run.save("r.h5"))
    again = pb.load_table("r.csv", NAMES, bounds=INPUTS)
    assert again.output_names == tuple(NAMES)
    np.testing.assert_allclose(again.gradients, run.gradients, rtol=1e-13)
    np.testing.assert_allclose(again.space.covariance, run.space.covariance, rtol=1e-9, atol=1e-12)
    data = pdebench("check", "r.csv", "--bounds", INPUTS, "--output", NAMES[2], "--output", "lift", "--json")
    assert list(data["outputs"]) == [NAMES[2], "lift"]
    np.testing.assert_allclose(data["outputs"]["lift"]["w"], UNIT[0], atol=1e-9)


def test_the_arrays_carry_every_output(run):
    with np.load(pb.export(run, "r.npz")) as arrays:
        assert arrays["output_names"].tolist() == NAMES
        np.testing.assert_array_equal(arrays["f"], run.f)
        np.testing.assert_allclose(arrays["gradients_physical"], [SLOPES / 2] * len(run))
        np.testing.assert_allclose(arrays["output_eigenvalues"][:, 0], (SLOPES**2).sum(axis=1))
