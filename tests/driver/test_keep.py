"""Runs that keep only some of their rows: what they hold, and how they resume."""

import json
import tracemalloc

import h5py
import numpy as np
import pytest

import pdebench as pb
from benchmarks.jobs import Job
from pdebench.estimators.sketches import failure_sums
from pdebench.io.runs.checkpoint import SPOT_CHECKS
from pdebench.report.run_text import describe_run


def assert_same(run, other):
    assert np.array_equal(run.x, other.x) and run.sample_count == other.sample_count
    np.testing.assert_allclose(run.weights, other.weights, rtol=1e-12)
    np.testing.assert_allclose(run.space.intervals[0], other.space.intervals[0], rtol=1e-8)
    np.testing.assert_allclose(run.moments.mean_error, other.moments.mean_error, rtol=1e-8)


def bowl(x):
    return x**2 @ [1, 0.5, 0.2], x * [2, 1, 0.4]


def stop_at(count):
    def interrupt(done, total):
        if done >= count:
            raise pb.Interrupted

    return interrupt


@pytest.fixture(params=["tilted", "untilted", "several"])
def model(request, exponential, formula, outputs):
    several = outputs([outputs.growth(2, 0, 0), outputs.growth(0, -2, 1)])
    return {"tilted": exponential(), "untilted": formula(bowl, 3), "several": several}[request.param]


def test_the_kept_rows_are_the_first_that_count(model):
    kept, whole = pb.sample(model, 5000, keep=800), pb.sample(model, 5000)
    rows = np.flatnonzero(whole.weights)[:800]
    assert (len(kept), kept.sample_count) == (800, 5000) and np.array_equal(kept.x, whole.x[rows])
    assert np.array_equal(rows % 16, np.arange(800) % 16)
    np.testing.assert_allclose(kept.weights, whole.weights[rows] * (1 - whole.config.pilot_rows / 5000))


@pytest.mark.parametrize("first_keep", [40, None])
def test_extending_evaluates_only_the_new_samples(model, tmp_path, first_keep):
    """The first sizes end inside the pilot, or just after it."""
    out, stored = tmp_path / "run.h5", 0
    sizes = [100, 700, 1100, 4000, 6001] if first_keep else [1100, 4000]
    for samples in sizes:
        model.calls, keep = 0, first_keep or (1100 if stored else None)
        run = pb.sample(model, samples, keep=keep, out=out)
        assert model.calls == samples - stored + SPOT_CHECKS * bool(stored)
        assert_same(run, pb.sample(model, samples, keep=keep))
        stored = samples
    assert list(tmp_path.iterdir()) == [out]


def test_a_saved_copy_extends_to_a_tighter_tolerance(exponential, tmp_path):
    model = exponential()
    pb.sample(model, tolerance=0.2, keep=50).save(tmp_path / "first.h5")
    pb.load(tmp_path / "first.h5").save(out := tmp_path / "second.h5")
    tight = pb.sample(model, tolerance=0.001, keep=50, out=out, reuse=True)
    assert tight.sample_count == model.calls - SPOT_CHECKS > 4096
    assert_same(tight, pb.sample(model, tolerance=0.001, keep=50))


@pytest.mark.parametrize("after", [300, 2500, 5000])
@pytest.mark.parametrize("options", [{"samples": 9000}, {"tolerance": 1e-4, "max_samples": 9000}], ids=str)
def test_an_interrupted_run_loses_nothing(exponential, tmp_path, after, options):
    model, out = exponential(threads=2), tmp_path / "run.h5"
    with pytest.raises(pb.Interrupted):
        pb.sample(model, keep=50, out=out, progress=stop_at(after), **options)
    calls, model = model.calls, exponential()
    run = pb.sample(model, keep=50, out=out, **options)
    assert calls + model.calls <= 9000 + SPOT_CHECKS
    assert_same(run, pb.sample(model, keep=50, **options))


def test_changing_keep_never_drops_rows(formula, tmp_path):
    model, out = formula(bowl, 3), tmp_path / "run.h5"
    options = {"samples": 4000, "method": "mc", "out": out}
    pb.sample(model, keep=100, **options)
    before = out.read_bytes()
    for keep, cause in ((99, "would drop some"), (None, "keeps only 100 of its 4,000")):
        with pytest.raises(pb.InputError, match=cause):
            pb.sample(model, keep=keep, **options)
    with pytest.raises(pb.InputError, match="already holds 4,000"):
        pb.sample(model, 3000, method="mc", keep=100, out=out)
    assert out.read_bytes() == before
    for keep, version in ((2000, 4), (4000, 1)):
        assert_same(pb.sample(model, keep=keep, **options), pb.sample(model, 4000, method="mc", keep=keep))
        with h5py.File(out) as file:
            assert (len(file["f"]), file.attrs["format_version"]) == (keep, version)
    with pytest.raises(pb.InputError, match="holds 4,000 rows"):
        pb.sample(model, keep=100, **options)


def test_changing_an_unfinished_run(formula, tmp_path):
    model, options = formula(bowl, 3), {"method": "mc", "out": tmp_path / "run.h5"}
    for keep, after in ((None, 2000), (100, 6000)):
        with pytest.raises(pb.Interrupted):
            pb.sample(model, 10**5, keep=keep, progress=stop_at(after), **options)
    with pytest.raises(pb.InputError, match="unfinished run that keeps only some"):
        pb.sample(model, 10**5, **options)
    with pytest.raises(pb.InputError, match="already reach sample"):
        pb.sample(model, 5000, keep=100, **options)
    run = pb.sample(model, 10**5, keep=30, **options)
    assert model.calls <= 10**5 + 3 * SPOT_CHECKS
    assert_same(run, pb.sample(model, 10**5, method="mc", keep=30))


def test_a_damaged_sketch_is_named(formula, tmp_path):
    model, out = formula(bowl, 3), tmp_path / "run.h5"
    with pytest.raises(pb.Interrupted):
        pb.sample(model, 10**5, keep=30, out=out, progress=stop_at(3000))
    piece = tmp_path / "run.h5.partial" / "samples-sketch.h5"
    piece.write_bytes(piece.read_bytes()[:5000])
    with pytest.raises(pb.InputError, match=r"samples-sketch.*Delete that piece"):
        pb.sample(model, 10**5, keep=30, out=out)


def test_memory_and_file_do_not_grow(formula, tmp_path):
    def line(x):
        return x.sum(axis=1), np.ones_like(x)

    def sizes(samples):
        tracemalloc.start()
        run = pb.sample(formula(line, 50), samples, keep=100, gradients=False, out=tmp_path / f"{samples}.h5")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return np.array([peak, run.path.stat().st_size])

    assert (sizes(300_000) < 1.5 * sizes(75_000)).all()


def test_later_failures_are_only_counted(formula, monkeypatch, tmp_path):
    def half(x):
        return np.where(x[:, 0] > 1.5, np.nan, x[:, 1]), x * 0 + [0, 1]

    monkeypatch.setattr(failure_sums, "MOST_RECORDS", 100)
    options = {"method": "mc", "keep": 50, "skip_failures": True, "out": tmp_path / "run.h5"}
    pb.sample(formula(half, 2), 2000, **options)
    failures = pb.sample(formula(half, 2), 3000, **options).failures
    expected = np.flatnonzero(pb.sample(formula(lambda x: (x[:, 0], x), 2), 3000, method="mc").f > 1.5)
    assert len(failures) == len(expected) and failures.share == pytest.approx(len(expected) / 3000)
    assert np.array_equal(failures.samples, expected[: len(failures.x)]) and failures.unlisted


def test_a_wrong_gradient_at_a_rare_sample_is_found(formula):
    def wrong_far_out(x):
        return x[:, 0], np.where(x[:, :1] > 3.6, 50.0, 1.0) * [1, 0]

    model = formula(wrong_far_out, 2)
    model.check_gradients = True
    with pytest.raises(pb.InputError, match="does not match its values"):
        pb.sample(model, 10**5, method="mc", keep=10)


def test_what_rests_on_the_kept_rows_says_so(formula):
    run = pb.sample(formula(bowl, 3), 6000, keep=512)
    analysis = pb.analyze(run, dimension=1)
    note = "rest on the 512 that are kept"
    assert note in describe_run(run) and note in repr(run) and analysis.quantiles.kept == 512
    # Poincaré's constant is 1, and Var f = 2 Σ a² while E[(∂f/∂xᵢ)²] = 4 aᵢ².
    np.testing.assert_allclose(analysis.sobol_bounds.bounds, np.array([2, 0.5, 0.08]) / 1.29, rtol=0.05)


def test_the_command_and_its_config_file(tmp_path):
    (tmp_path / "case.toml").write_text('problem = "ishigami"\nsamples = 3000\nkeep = 64\nout = "run.h5"\n')
    data = json.loads(Job("run", "case.toml", "--json", folder=tmp_path).succeed().stdout)
    assert (data["samples"], data["kept"], len(pb.load(tmp_path / "run.h5"))) == (3000, 64, 64)


@pytest.mark.parametrize("keep", [0, -5, 2.5, True, "many"])
def test_keep_is_a_count(formula, keep):
    with pytest.raises(pb.InputError, match="keep should"):
        pb.sample(formula(bowl, 3), 100, keep=keep)
