"""A simulator with a deck, Dakota's answers and failures, from the command line."""

import json
import signal

import numpy as np
import pytest
from typer.testing import CliRunner

import pdebench as pb
from benchmarks.jobs import Job
from pdebench.cli.main import build_app
from pdebench.core.errors import STOP_SIGNALS

DRIVER = """#!/bin/sh
read a b < deck.in
case $a in
  0.9*) echo "<b>diverged</b>" >&2; exit 3 ;;
  0.8*) echo FAIL > "$1"; exit ;;
  0.7*) printf 'nan lift\\n1 drag\\n' > "$1"; exit ;;
  0.6*) exit ;;
esac
printf '%s drag\\n%s lift\\n[0 1]\\n[1 0]\\n' $b $a > "$1"
"""
CONFIG = """
command = "./driver.sh {output}"
templates = ["deck.in"]
outputs = "lift,drag"
inputs = "a=0:1,b=10:20"
skip_failures = true
samples = 48
"""
CAUSES = {9: "status 3", 8: "reported a failure", 7: "gave nan for 'lift'", 6: "did not write"}


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"driver.sh": DRIVER, "deck.in": "{a} {b}\n", "study.toml": CONFIG}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "driver.sh").chmod(0o755)
    handlers = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    yield lambda *arguments: CliRunner().invoke(build_app(), arguments)
    for number, handler in handlers.items():  # a failing command ignores them from then on
        signal.signal(number, handler)


def test_a_check_records_and_shows_each_kind_of_failure(cli, tmp_path):
    job = cli("check", "study.toml", "--out", "study", "--json")
    assert job.exit_code == 0, job.stderr
    data = json.loads(job.stdout)
    assert np.allclose([data["outputs"][name]["w"] for name in ("lift", "drag")], np.eye(2))
    failures = data["failures"]
    assert failures["count"] + data["samples"] == failures["tried"] == 48 and failures["count"] > 8
    for each in failures["samples"]:
        assert CAUSES[int(10 * each["inputs"]["a"])] in each["cause"] and 10 <= each["inputs"]["b"] <= 20
    page = (tmp_path / "study/report.html").read_text()
    assert "only where the model works" in page and "<b>diverged" not in page
    assert (tmp_path / "study/figures/failed-samples.png").is_file()


def test_ranks_and_threads_give_one_run(cli, tmp_path):
    job = Job("run", "study.toml", "--out", "ranks.h5", ranks=2, folder=tmp_path).finish()
    assert job.status == 0 and "Where a > 0." in job.stdout, job.stderr
    model = pb.Command(
        "./driver.sh {output}", "a=0:1,b=10:20", templates="deck.in", outputs="lift,drag", threads=3
    )
    run, stored = pb.sample(model, 48, skip_failures=True), pb.load("ranks.h5")
    assert run.failures.causes == stored.failures.causes and np.array_equal(run.failures.x, stored.failures.x)
    assert np.allclose(run.space.intervals, stored.space.intervals, rtol=1e-9)


def test_a_time_out_is_skipped_but_a_missing_program_is_not():
    slow = pb.Command(
        ["sh", "-c", "case $0 in 0.[0-7]*) echo $0;; *) sleep 60;; esac"], "a=0:1", timeout=1, threads=8
    )
    failures = pb.sample(slow, 8, method="mc", seed=1, gradients=False, skip_failures=True).failures
    assert all("timed out" in cause for cause in failures.causes)
    assert (failures.x >= 0.8).any()
    with pytest.raises(pb.SampleError, match=r"(?s)status 127.*not found") as stop:
        pb.check(pb.Command(["sh", "-c", "no_such_solver"], 1), skip_failures=True)
    assert "skip" not in str(stop.value)


def test_a_run_that_a_signal_ends_is_no_failure(cli, tmp_path):
    script = f"case $0 in 0.9*) mkdir {tmp_path}/once && kill $PPID && exec sleep 60;; esac; echo $0"
    model, options = (
        pb.Command(["sh", "-c", script], "a=0:1", threads=2),
        {"out": "run.h5", "skip_failures": True},
    )
    with pytest.raises(KeyboardInterrupt):
        pb.check(model, 80, **options)
    assert not len(pb.check(model, 80, **options).failures)


def test_only_commands_that_can_skip_offer_to(cli):
    model = ["--command", "./driver.sh {output}", "--templates", "deck.in", "--outputs", "lift,drag"]
    model += ["--inputs", "a=0:1,b=0:1"]
    assert "add --skip-failures" in cli("run", *model).stderr
    job = cli("probability", *model, "--output", "lift", "--above", "0.5")
    assert job.exit_code == 1 and "skip-failures" not in job.stderr
    for command in ("probability", "infer", "sweep"):
        assert "No such option" in cli(command, "--skip-failures").stderr
