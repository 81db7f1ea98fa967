"""However a job is stopped, repeating it gives the result of an uninterrupted run."""

import json
import re
import signal

import pytest

from benchmarks.jobs import Job, assert_same_run


def test_kills_then_resumes_on_other_rank_counts(site):
    for ranks in (2, 1, 3):
        enough = len(site.pieces()) + 3
        with site.under_way(ranks=ranks, SAVE_SECONDS="0.1") as job:
            job.wait_until(lambda enough=enough: len(site.pieces()) >= enough)
        assert not site.out.exists()
    assert site.complete(ranks=2) <= site.samples - 9


def test_a_killed_sweep_resumes(tmp_path):
    command = ["sweep", "--mesh", 8, "--terms", 6, "--length", 1, "--variance", "1/4,1,2", "--samples", 512]
    whole, resumed = tmp_path / "whole", tmp_path / "resumed"
    Job(*command, "--out", whole).succeed()
    with Job(*command, "--out", resumed) as job:
        job.wait_until(lambda: any(resumed.rglob("[!.]*.h5")))
    Job(*command, "--out", resumed, ranks=2).succeed()
    runs = list(whole.rglob("*.h5"))
    assert len(runs) == 3
    for run in runs:
        assert_same_run(resumed / run.relative_to(whole), run)
    assert (resumed / "report.html").exists()


def test_a_kill_during_the_first_compile(tmp_path):
    cache = tmp_path / "cache"
    command = [
        "run",
        "--mesh",
        8,
        "--terms",
        5,
        "--samples",
        8,
        "--method",
        "mc",
        "--solver",
        "petsc",
        "--json",
    ]
    settings = {"folder": tmp_path, "environment": {"XDG_CACHE_HOME": str(cache)}}
    with Job(*command, **settings) as job:
        job.wait_until(lambda: any(cache.rglob("*.c")))
    assert json.loads(Job(*command, ranks=2, **settings).succeed().stdout)["samples"] == 8


@pytest.mark.parametrize("ranks", [0, 2])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1, signal.SIGINT], ids=lambda n: n.name)
def test_a_signal_saves_and_says_how_to_resume(site, number, ranks):
    job = site.under_way(ranks=ranks)
    job.process.send_signal(number)
    assert job.finish().status != 0
    assert job.stderr.count("resume") == 1, job.stderr
    assert "Traceback" not in job.stderr
    assert site.complete() < site.samples


@pytest.mark.parametrize("group", [1, 2])
def test_petsc_does_not_take_over_the_signal(tmp_path, group):
    command = ["run", "--mesh", 16, "--solver", "petsc", "--method", "mc", "--samples", 100_000]
    with Job(*command, "--ranks-per-sample", group, "--out", tmp_path / "run.h5", ranks=2) as job:
        job.wait_until(lambda: "100,000" in job.stderr)
        job.process.terminate()
        assert job.finish().status != 0
    assert "resume" in job.stderr


def test_a_stopped_overwrite_resumes(site):
    site.start("--seed", 1, samples=64).succeed()
    job = site.under_way("--overwrite")
    job.process.terminate()
    job.finish()
    assert site.complete("--overwrite") < site.samples


def test_more_samples_extend_a_finished_run(site):
    site.start(samples=700).succeed()
    # A few stored samples may be evaluated again, to see that the model is unchanged.
    assert site.complete(ranks=2) < site.samples - 690
    assert site.complete() < 10


def test_a_log_gets_a_few_plain_progress_lines(site):
    log = site.start(ranks=2).succeed().stderr
    assert re.search(r"\d\D+2,000", log)
    assert not {"\r", "\x1b"} & set(log)
    assert len(log.splitlines()) < 10
