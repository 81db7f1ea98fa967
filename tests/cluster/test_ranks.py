"""Any number of ranks gives the serial result, and any rank's failure ends the job."""

import json

import pytest

from benchmarks.jobs import Job, assert_same_run


@pytest.mark.parametrize("method", ["mc", "auto"])
def test_one_rank_against_three(tmp_path, method):
    command = ["run", "--mesh", 16, "--terms", 20, "--samples", 1301, "--method", method, "--json"]
    Job(*command, "--out", tmp_path / "one.h5").succeed()
    job = Job(*command, "--out", tmp_path / "three.h5", ranks=3).succeed()
    assert json.loads(job.stdout)["samples"] == 1301
    assert_same_run(tmp_path / "three.h5", tmp_path / "one.h5")


def test_more_ranks_than_samples(site):
    site.start(samples=2).succeed()
    serial = site.out.rename(site.folder / "serial.h5")
    site.start(samples=2, ranks=3).succeed()
    assert_same_run(site.out, serial)
    assert len(site.calls()) == 4


def test_a_slow_rank_is_given_little_of_the_work(site):
    assert site.complete(ranks=3, SLOW_RANKS="2") == site.samples
    assert 0 < site.calls().count("2") < site.samples / 10


@pytest.mark.parametrize("rank", ["0", "2"])
def test_an_error_on_one_rank_ends_the_job_with_one_message(site, rank):
    site.assert_refused(site.start(ranks=3, FAILING_RANK=rank), "the licence server is down", status=1)
    assert not site.out.exists()
    site.complete()


def test_a_rank_that_dies_ends_the_job(site):
    assert site.start(ranks=2, CRASHING_RANK="1").finish().status != 0
    site.complete()


def test_bad_input_is_reported_once(site):
    site.assert_refused(site.start("--seed", -1, ranks=3), "seed should be")


def test_tasks_that_did_not_join_one_mpi_job_are_refused(site):
    job = site.start(SLURM_STEP_NUM_TASKS="4", SLURM_PROCID="0")
    site.assert_refused(job, "rank 0 of 1")
    assert not site.calls()


@pytest.mark.parametrize(("mesh", "ranks"), [(24, 4), ("cube:6", 2)])
def test_distributed_solves_equal_serial_ones(tmp_path, mesh, ranks):
    command = ["run", "--mesh", mesh, "--terms", 10, "--samples", 9, "--method", "mc"]
    Job(*command, "--out", tmp_path / "serial.h5").succeed()
    Job(*command, "--ranks-per-sample", 2, "--out", tmp_path / "groups.h5", ranks=ranks).succeed()
    assert_same_run(tmp_path / "groups.h5", tmp_path / "serial.h5", tolerance=1e-8)


def test_groups_must_divide_the_ranks(site):
    job = Job("run", "--mesh", 8, "--ranks-per-sample", 2, "--out", site.out, ranks=3)
    site.assert_refused(job, "multiple")


def test_a_launcher_that_gives_a_port_and_no_size(site):
    assert site.complete(wrapper=["mpiexec", "-pmi-port", "-n", "2"]) == site.samples
