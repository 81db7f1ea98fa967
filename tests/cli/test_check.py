"""`pdebench check` from end to end, on models, real tables and the tutorial."""

import csv
import json
import re
import runpy
import shlex
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import pdebench as pb
from pdebench.cli.main import build_app
from pdebench.core.errors import STOP_SIGNALS

ROOT = Path(__file__).parents[2]
DATA = ROOT.parent / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the real tables in ../shared/data are absent")
TABLES = json.loads((DATA / "expected.json").read_text()) if DATA.is_dir() else {}
OUTPUTS = [(table, output) for table in TABLES for output in TABLES[table]["outputs"]]


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    handlers = {number: signal.getsignal(number) for number in STOP_SIGNALS}

    def cli(*arguments, status=0):
        result = CliRunner().invoke(build_app(), list(map(str, arguments)))
        for number, handler in handlers.items():  # a failing command ignores them from then on
            signal.signal(number, handler)
        assert result.exit_code == status, result.output
        if status:
            return result.stderr
        return json.loads(result.stdout) if "--json" in arguments else result.stdout

    return cli


def bounds_of(table):
    rows = [[item[key] for key in ("column", "lower", "upper", "dist")] for item in table["inputs"]]
    with open("bounds.csv", "w", newline="") as file:
        csv.writer(file).writerows([["name", "lower", "upper", "distribution"], *rows])
    return "bounds.csv"


@needs_data
@pytest.mark.parametrize(("name", "output"), OUTPUTS)
def test_real_tables_give_their_known_results(cli, name, output):
    table, expected = TABLES[name], TABLES[name]["outputs"][output]
    path, bounds, column = DATA / table["file"], bounds_of(table), str(expected["column"])
    rows = ["--rows", f"1-{table['rows_used']}"] if "drop_last_rows" in table else []
    result = cli("check", path, "--output", column, "--bounds", bounds, *rows, "--json")
    assert result["samples"] == table["rows_used"]
    np.testing.assert_allclose(result["w"], expected["w"], atol=1e-9)
    np.testing.assert_allclose(
        [result["r2"], result["r2_loo"]], [expected["R2"], expected["R2_leave_one_out"]]
    )
    if "eigenvalues" in expected:
        chosen = expected["gradient_columns"] if isinstance(expected["column"], int) else None
        space = pb.load_table(path, column, bounds, gradients=chosen).space
        np.testing.assert_allclose(space.eigenvalues[:5], expected["eigenvalues"], rtol=1e-6)
        np.testing.assert_allclose(space.eigenvectors[:, 0], expected["eigenvector1"], atol=1e-9)
        wrong = {"raw": "normalised", "normalised": "raw"}[table["gradients_wrt"]]
        with pytest.raises(pb.InputError, match=f"look {table['gradients_wrt']}"):
            pb.load_table(path, column, bounds, gradients=chosen, gradient_units=wrong)


@needs_data
def test_the_traps_of_real_tables_are_refused(cli):
    def refusal(name, *arguments):
        return cli("check", DATA / TABLES[name]["file"], *arguments, status=2)

    for inputs in (["--bounds", bounds_of(TABLES["HyShotII35"])], ["--inputs", "1-7"]):
        assert "rows 15, 16" in refusal("HyShotII35", "--output", "Exit press 0.35", *inputs)
    assert "numbers the runs" in refusal("HyShotII35", "--output", "9", "--inputs", "0-7")
    assert "depend on each other" in refusal("NACA0012", "--output", "Lift", "--inputs", "*")
    assert "--columns-by" in refusal("MHD_Uavg", "--output", "6", "--inputs", "1-5")
    mistyped = Path(bounds_of(TABLES["SingleDiodePV"]))
    mistyped.write_text(mistyped.read_text().replace("0.23958", "0.23598"))
    assert "204 of 10,000 rows" in refusal("SingleDiodePV", "--output", "Pmax", "--bounds", mistyped)


def test_column_names_stay_text(cli):
    names = ["<script>x</script>", r"$\cost$", "=1+1"]
    x = np.random.default_rng(0).random((12, 3))
    with open("t.csv", "w", newline="") as file:
        csv.writer(file).writerows([[*names, "$f^$"], *np.c_[x, x @ [3, 2, 1]].tolist()])
    assert cli("check", "t.csv", "--inputs", "0-2", "--out", "out", "--json")["inputs"] == names
    assert "&lt;script&gt;x" in Path("out/report.html").read_text()
    assert "\n'=1+1," in Path("out/tables/check-weights.csv").read_text()


def test_a_failed_command_keeps_its_finished_runs_and_resumes(cli, tmp_path):
    Path("sim.py").write_text(
        "import os, sys\n"
        "folder, a, b = sys.argv[1], *map(float, sys.argv[2:])\n"
        "assert 2 <= a <= 4 and 9 <= b <= 11\n"
        "if len(os.listdir(folder)) == 5 and not os.path.exists(folder + '.mended'): sys.exit('diverged')\n"
        "open(f'{folder}/{os.getpid()}', 'x')\n"
        "print(3 * a - 4 * b)\n"
    )
    (calls := tmp_path / "calls").mkdir()
    command = shlex.join([sys.executable, "-S", "sim.py", str(calls)])
    arguments = ["check", "--command", command, "--inputs", "a=2:4,b=10+-10%", "--threads", 1, "--json"]
    assert re.search(r"(?s)sample 5 failed.*diverged.*a=[23]\.", cli(*arguments, status=1))
    Path("calls.mended").touch()
    np.testing.assert_allclose(cli(*arguments)["w"], [0.6, -0.8])
    assert cli(*arguments, "--samples", 6)["samples"] == 6
    assert len(list(calls.iterdir())) == 8 + 2 * 4  # each resume checks four stored samples


def test_too_few_samples_are_refused_before_any_evaluation(cli):
    Path("m.py").write_text("def f(x):\n    raise SystemExit('evaluated')\n")
    assert "at least 7" in cli("check", "--model", "m.py:f", "--inputs", 5, "--samples", 6, status=2)


def test_an_exported_run_with_weights_is_not_read_as_a_plain_table(cli):
    Path("t.csv").write_text("a,f,df/da,weight\n" + "".join(f"0.{k},{k}.5,10,0.{k}\n" for k in range(1, 9)))
    assert "importance weights" in cli("check", "t.csv", "--inputs", "a", "--output", "f", status=2)


def test_the_tutorial_runs_and_prints_what_it_shows(cli):
    tutorial = (ROOT / "docs" / "own-model.md").read_text(encoding="utf-8").split("## Reading the check")[0]
    model, config, *sessions, script = re.findall(r"```\w+\n(.*?)```", tutorial, re.DOTALL)
    for name, content in {"beam.py": model, "beam.toml": config, "script.py": script}.items():
        Path(name).write_text(content, encoding="utf-8")
    assert len(sessions) == 2
    for session in sessions:
        command, *shown = session.splitlines()
        printed = cli(*shlex.split(command)[2:]).splitlines()
        assert [line for line in shown if line != "..." and line not in printed] == []
    # log f is a sum of powers, so its slope at the centre is each power times the relative half-range.
    slope = np.array([0.2, 3 * 0.05, -np.log(80 / 60) / 2, -0.02, -3 * 0.1])
    assert runpy.run_path("script.py")["check"].angle_to(slope) < 3


def test_each_output_of_a_table_keeps_its_own_report(cli):
    x = np.random.default_rng(0).uniform(size=(12, 2))
    np.savetxt("wing.txt", np.c_[x, x @ [[1, 2], [3, -1]]], header="a b lift drag")
    for output in ("lift", "drag"):
        cli("check", "wing.txt", "--inputs", "a,b", "--output", output)
    assert "Linear check of lift" in Path("runs/check-wing-lift/report.html").read_text()


def test_a_model_s_file_is_not_read_as_a_table(cli):
    Path("beam.py").write_text("def f(x):\n    return 2 * x\n")
    assert "--model FILE.py:NAME" in cli("check", "beam.py", status=2)


@pytest.mark.parametrize("command", ["check", "analyze"])
def test_the_summary_names_one_output_and_correlated_inputs(cli, command):
    x = np.random.default_rng(0).uniform(size=(40, 2)) @ [[1, -1], [0, 0.3]]
    np.savetxt("wing.txt", np.c_[x, x @ [[1, 2], [3, -1]]], header="a b lift drag")
    arguments = [command, "wing.txt", "--inputs", "a,b", "--output", "drag"]
    assert "Outputs: drag, lift" in cli(*arguments, "--output", "lift")
    summary = cli(*arguments)
    assert "Output: drag" in summary
    assert f"a and b correlate at {np.corrcoef(x.T)[0, 1]:.2f}" in summary


def test_a_foreign_page_is_refused_before_any_evaluation(cli):
    Path("m.py").write_text("def f(x):\n    raise SystemExit('evaluated')\n")
    Path("report.html").write_text("mine")
    assert "would be replaced" in cli("check", "--model", "m.py:f", "--inputs", 2, "--out", ".", status=2)
    assert Path("report.html").read_text() == "mine"
