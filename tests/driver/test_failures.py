"""Skipped failures: what is recorded, what is estimated, and what a resume does."""

import math
from contextlib import suppress

import h5py
import numpy as np
import pytest

import pdebench as pb
from benchmarks.failing_models import CASES, FailingModel
from benchmarks.failure_study import trial

SQUARE = "a=0:1,b=10:20"


class Calls(list):
    """The points of a function that fails where a > 0.8. Its gradient is right."""

    def __init__(self, failure=lambda: math.nan):
        self.failure = failure

    def __call__(self, a, b):
        self.append((a, b))
        return self.failure() if a > 0.8 else (a * a + b, [2 * a, 1])


class Batch(pb.Model):
    """The same for many points at once."""

    inputs, batch, thread_safe = pb.Inputs(SQUARE), 8, True

    def __init__(self, how, threads=1):
        self.how, self.threads = how, threads

    def evaluate(self, x):
        a, b = self.inputs.to_physical(x).T
        if (bad := a > 0.8).any() and self.how != "nan":
            raise (
                pb.SampleError(int(bad.argmax()), "diverged")
                if self.how == "row"
                else ArithmeticError("diverged")
            )
        return np.where(bad, np.nan, a * a + b), np.c_[a, 5 + 0 * b]


def assert_same(run, other):
    assert np.array_equal(run.failures.samples, other.failures.samples)
    assert np.array_equal(run.x, other.x) and np.allclose(run.weights, other.weights, rtol=1e-12, atol=0)
    assert run.failures.share == pytest.approx(other.failures.share, rel=1e-12)
    assert np.allclose(run.space.intervals, other.space.intervals, rtol=1e-9, atol=0)


@pytest.mark.parametrize(
    "failure", [lambda: math.nan, lambda: 1 / 0, lambda: None, lambda: (1.0, [math.inf, 0])]
)
def test_each_failure_is_recorded_with_its_inputs_and_cause(failure, tmp_path):
    run = pb.sample(pb.Function(Calls(failure), SQUARE), 64, skip_failures=True, out=tmp_path / "run.h5")
    physical, failures = run.inputs.to_physical(run.x), run.failures
    assert np.array_equal(failures.samples, np.flatnonzero(physical[:, 0] > 0.8)) and len(failures) > 8
    assert np.array_equal(failures.x, physical[failures.samples])
    assert np.array_equal(np.flatnonzero(run.weights == 0), failures.samples)
    assert np.isnan(run.f[failures.samples]).all() and run.weights.mean() == pytest.approx(1)
    assert failures.share == pytest.approx(len(failures) / 64) and "only where the model works" in repr(run)
    assert len(set(failures.causes)) == 1 and "inputs were" not in failures.causes[0]
    with h5py.File(run.path) as file:
        assert np.array_equal(file["failures/x_physical"], failures.x)
        assert tuple(file["failures/cause"].asstr()) == failures.causes


def test_batches_and_threads_give_the_run_of_single_points():
    single = pb.sample(pb.Function(Calls(), SQUARE), 200, skip_failures=True)
    for how, threads in (("nan", 1), ("row", 1), ("exception", 3)):
        run = pb.sample(Batch(how, threads), 200, skip_failures=True)
        assert_same(run, single)
        assert len(set(run.failures.causes)) == 1


def test_the_flag_changes_nothing_where_nothing_fails(exponential):
    plain, skipping = (pb.sample(exponential(), 1024, skip_failures=skip) for skip in (False, True))
    assert plain.failures is None and len(skipping.failures) == skipping.failures.share == 0
    assert (
        np.array_equal(plain.space.intervals, skipping.space.intervals) and plain.moments == skipping.moments
    )


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("gap", {"samples": 256, "method": "mc"}),
        ("edge", {"samples": 256}),
        ("bulk fails", {"samples": 2048}),
        ("hump is lost", {"samples": 2048}),
        ("light tail fails", {"samples": 1024, "outputs": 2}),
    ],
)
def test_intervals_hold_the_exact_conditional_integrals(name, options):
    reliable, *missed, _ = np.sum([trial(CASES[name], seed, **options) for seed in range(16)], axis=0)
    # At 5% each, 6 misses of 16 have a chance below 1e-4.
    assert reliable >= 8 and max(missed) < 6


def test_the_noise_of_the_share_cancels_where_the_gradient_is_constant():
    run = pb.sample(FailingModel(CASES["gap"]), 512, method="mc", skip_failures=True)
    assert run.space.covariance[0, 0] == pytest.approx(9, rel=1e-12)
    assert np.ptp(run.space.intervals[0]) < 0.03 * 9  # the number that work varies by ± 12%


def test_the_joint_c_is_of_the_conditional_variances():
    case = CASES["edge"]
    run = pb.sample(FailingModel(case, 2), 4096, skip_failures=True)
    exact = np.array(case.eigenvalues) / case.std**2 + [0, 3]
    assert run.reliable and np.allclose(np.diag(run.space.covariance), exact, rtol=0.02)


def test_a_gap_is_not_taken_for_a_jump():
    steps = pb.Function(lambda a: (a + 9 * (a > 0), [1]) if abs(a) > 0.2 else None, "a=-1:1")
    assert pb.sample(steps, 256, skip_failures=True).reliable


@pytest.mark.parametrize("samples", [300, 1500])
def test_a_longer_run_is_that_of_one_call(samples, tmp_path):
    model, out = FailingModel(CASES["light tail fails"]), tmp_path / "run.h5"
    pb.sample(model, samples, skip_failures=True, out=out)
    longer = pb.sample(model, 3000, skip_failures=True, out=out)
    assert longer.config.tilted
    assert_same(longer, pb.sample(model, 3000, skip_failures=True))


@pytest.mark.parametrize("outputs", [1, 2])
@pytest.mark.parametrize("samples", [100, 256, 600])
def test_a_small_run_may_end_where_the_pilot_met_only_failures(samples, outputs):
    for seed in range(3):
        run = pb.sample(FailingModel(CASES["hump is lost"], outputs), samples, seed, skip_failures=True)
        assert run.failures.share < 0.3 and np.count_nonzero(run.weights) > 30


def resumable(calls):
    """A model whose record of calls is no part of what it is."""
    model = pb.Function(calls, SQUARE)
    model.check_gradients = False
    return model


def test_a_run_that_stopped_goes_on_with_the_flag_and_repeats_nothing(tmp_path):
    out, calls, options = tmp_path / "run.h5", Calls(), {"seed": 3, "method": "mc", "reuse": True}
    with pytest.raises(
        pb.SampleError, match=r"(?s)Its inputs were a=0\.[89].*add skip_failures=True"
    ) as stop:
        pb.sample(resumable(calls), 100, out=out, **options)

    def interrupt(done, total):
        if done > 40:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pb.sample(resumable(calls), 100, out=out, skip_failures=True, progress=interrupt, **options)
    with pytest.raises(pb.InputError, match="skipped failures; go on with skip_failures=True"):
        pb.sample(resumable(calls), 100, out=out, **options)
    run = pb.sample(resumable(calls), 100, out=out, skip_failures=True, **options)
    assert_same(run, pb.sample(resumable(Calls()), 100, skip_failures=True, **options))
    assert run.failures.samples[0] == stop.value.sample
    # The failure that stopped it is tried again, and each resume checks up to four stored answers.
    assert sum(a > 0.8 for a, _ in calls) == len(run.failures) + 1 and len(calls) <= 100 + 1 + 8


def test_far_failures_of_a_finished_run_count_once_the_flag_is_added(tmp_path):
    model, out = FailingModel(CASES["only far out"]), tmp_path / "run.h5"
    assert "far out in the inputs' tails" in pb.sample(model, 2048, out=out).warnings[0]
    run = pb.sample(model, 2048, out=out, skip_failures=True)
    assert run.reliable and (run.failures.x[:, 0] >= 4.2).all()
    assert_same(run, pb.sample(model, 2048, skip_failures=True))


@pytest.mark.parametrize(("change", "may_help"), [({"mean": 800}, False), ({"variance": 1e8}, True)])
def test_skipping_is_not_offered_for_a_pde_that_fails_even_at_the_centre(change, may_help):
    with pytest.raises(pb.SampleError, match="sample 0 failed") as stop:
        pb.sample(pb.Diffusion(mesh=4, terms=4, **change), 64, method="mc")
    assert ("skip_failures" in str(stop.value)) == may_help


@pytest.mark.parametrize("samples", [6, 10**5])
def test_a_model_that_always_fails_stops_soon_and_may_be_mended(samples, tmp_path):
    licence, calls = tmp_path / "licence", []

    def solver(a, b):
        calls.append(a)
        return a + b if licence.exists() else 1 / 0

    options = {"out": tmp_path / "run.h5", "skip_failures": True}
    with pytest.raises(pb.SampleError, match=r"(?s)ZeroDivisionError.*would leave little or nothing") as stop:
        pb.check(pb.Function(solver, SQUARE), samples, **options)
    assert len(calls) < 100 and "skip_failures" not in str(stop.value)
    licence.touch()
    assert not len(pb.check(pb.Function(solver, SQUARE), 8, **options).failures)


@pytest.mark.parametrize("skip", [False, True])
@pytest.mark.parametrize(
    ("function", "outputs", "cause"),
    [
        (lambda x: [1.0, 2.0, 3.0], None, "not shape"),
        (lambda x: 1.0, "u,v", "one number for each"),
        (lambda x: {"u": 1.0}, "u,v", "has no 'v'"),
        (lambda x: __import__("no_such_solver"), None, "No module named"),
    ],
)
def test_a_fault_of_the_set_up_is_not_skipped(function, outputs, cause, skip):
    with pytest.raises(pb.SampleError, match=cause) as stop:
        pb.check_outputs(pb.Function(function, 2, outputs=outputs), skip_failures=skip)
    assert "skip" not in str(stop.value)


def test_differences_fail_where_one_of_their_steps_does():
    model = pb.Function(lambda a, b: a + b if a < 0.8 else None, SQUARE, step=0.2)
    run = pb.sample(model, 128, skip_failures=True)
    assert np.array_equal(run.weights == 0, run.inputs.to_physical(run.x)[:, 0] >= 0.7)
    at_a_step = ["step of the finite differences" in cause for cause in run.failures.causes]
    assert np.array_equal(at_a_step, run.failures.x[:, 0] < 0.8)
    assert run.space.eigenvalues[0] == pytest.approx(0.5**2 + 5**2)


def test_the_check_fits_what_works_and_counts_its_own_samples(tmp_path):
    model = pb.Function(lambda a, b: [a + b / 5, a] if a < 0.8 else math.nan, SQUARE, outputs=2)
    options = {"skip_failures": True, "out": tmp_path / "run.h5"}
    checks = pb.check_outputs(model, 80, **options)
    assert np.allclose(checks["f1"].w, np.array([1, 2]) / 5**0.5)
    assert len(checks["f1"].f) + len(checks.failures) == checks.failures.tried == 80
    fewer, fresh = (pb.check(model, 30, output="f1", **more) for more in (options, {"skip_failures": True}))
    assert np.array_equal(fewer.f, fresh.f) and len(fewer.f) + len(fewer.failures) == 30
    assert fewer.failures.share_interval == fresh.failures.share_interval
    assert len(pb.check(pb.load(options["out"]), output="f2").failures) == len(checks.failures)


def test_a_coarse_model_may_fail_too():
    model = FailingModel(CASES["light tail fails"])
    model.coarse = lambda: FailingModel(CASES["bulk fails"])
    run = pb.sample(model, 4096, skip_failures=True)
    assert run.config.tilted and (run.failures.x[:, 0] <= -1).all()
    assert run.space.eigenvalues[0] == pytest.approx(model.case.eigenvalues[0], rel=0.1)


def test_noise_and_a_wrong_gradient_are_found_beside_failures():
    def noisy(a, b):
        return a + b / 100 + 1e-3 * np.sin(1e9 * a * b) if np.sin(60 * a) < 0.8 else None

    def wrong(a, b):
        return (a + b, [-1, 0.5]) if np.sin(200 * a) < 0.5 else None

    for seed in range(4):
        run = pb.sample(pb.Function(noisy, SQUARE, differences=True), 128, seed, skip_failures=True)
        assert not run.reliable
        with suppress(pb.InputError):
            assert not pb.sample(pb.Function(wrong, SQUARE), 128, seed, skip_failures=True).reliable


def test_an_analysis_leaves_out_what_needs_the_whole_density(tmp_path):
    model = pb.Function(Calls(), SQUARE)
    run = pb.sample(model, 512, skip_failures=True)
    analysis = pb.analyze(run, model, match=15.0, matches=8)
    assert analysis.sobol_bounds is None and "where the model fails" in analysis.mean.plain_because
    assert abs(analysis.mean.mean - (15 + 0.8**2 / 3)) < 3 * analysis.mean.error
    assert analysis.matches and all(design.x[0] <= 0.8 for design in analysis.matches)
    with pytest.raises(pb.InputError, match="the model fails on part"):
        pb.sobol_bounds(run)
    stored = np.load(pb.export(run, tmp_path / "run.npz"))
    weighted = stored["gradients"] * stored["weights"][:, None]
    assert np.allclose(weighted.T @ stored["gradients"] / len(run), run.space.covariance)
    assert np.array_equal(stored["failed_x_physical"], run.failures.x)
