"""A job that cannot use its --out says why, and harms nothing that is stored."""

import shutil

import h5py
import pytest


def stopped_halfway(site, **settings):
    job = site.under_way(**settings)
    job.process.terminate()
    job.finish()
    assert site.pieces()


def test_two_jobs_on_one_out(site):
    first = site.under_way()
    site.assert_refused(site.start(), "another job")
    site.assert_refused(site.start("--overwrite", ranks=2), "another job")
    assert first.status is None
    first.process.terminate()
    first.finish()
    assert site.complete() < site.samples


@pytest.mark.parametrize("finished", [True, False])
def test_another_configuration(site, uninterrupted, finished):
    shutil.copy(uninterrupted, site.out) if finished else stopped_halfway(site)
    before = site.stored()
    site.assert_refused(site.start("--seed", 1), "different configuration")
    assert site.stored() == before


def test_a_disk_that_fills_while_writing(site):
    site.start(samples=100).succeed()
    before = site.out.read_bytes()
    # A limit on file size makes writes fail part of the way, as a full disk does, and needs no root.
    limited = ["bash", "-c", 'ulimit -f 64 && exec "$@"', "-"]
    site.assert_refused(site.start(wrapper=limited), "cannot write")
    assert site.out.read_bytes() == before
    site.complete()


@pytest.mark.parametrize("kind", ["truncated", "empty", "text", "other HDF5"])
def test_a_truncated_or_foreign_file(site, uninterrupted, kind):
    if kind == "other HDF5":
        with h5py.File(site.out, "w") as file:
            file["x"] = [1.0, 2.0]
    else:
        contents = {"truncated": uninterrupted.read_bytes()[:-5000], "empty": b"", "text": b"my thesis\n"}
        site.out.write_bytes(contents[kind])
    before = site.stored()
    site.assert_refused(site.start(), "not a pdebench run file")
    assert site.stored() == before
    assert not site.calls()


def test_a_truncated_checkpoint(site):
    stopped_halfway(site)
    piece = site.pieces()[0]
    piece.write_bytes(piece.read_bytes()[:-100])
    site.assert_refused(site.start(), piece.name)
    piece.unlink()
    site.complete()
