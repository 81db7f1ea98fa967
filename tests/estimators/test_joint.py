"""Several outputs: each one's own C, and the joint one."""

import numpy as np
import pytest

import pdebench as pb
from benchmarks.outputs_study import MODELS, score
from pdebench.core.samples import Samples
from pdebench.estimators import each_output, rotated_sums
from pdebench.estimators.summarise import summarise

RATES = np.array([[0.5, 0.2, 0], [-0.1, 0, 0.6], [0, 1.5, 0.3]])


def exact_joint(rates):
    """For exp(a · x), C / Var f = a aᵀ / (1 - exp(-|a|²))."""
    return sum(np.outer(a, a) / -np.expm1(-a @ a) for a in rates)


def random_run(count, outputs, inputs, replicates=0, seed=0):
    random = np.random.default_rng(seed)
    units = 10.0 ** random.uniform(-100, 100, outputs)
    gradients = random.standard_normal((count, outputs, inputs)) * 0.7 ** np.arange(inputs) * units[:, None]
    x, f = random.standard_normal((count, inputs)), random.standard_normal((count, outputs)) * units
    rows, names = Samples(x, f, gradients, random.uniform(0.5, 1.5, count)), tuple(map(str, range(outputs)))
    return summarise(rows, pb.Inputs.standard_normal(inputs), pb.RunConfig(), replicates, output_names=names)


@pytest.mark.parametrize("sizes", [(2, 3, 20), (7, 5, 12), (600, 2, 5), (333, 4, 45, 16), (50, 3, 1)])
def test_the_joint_matrix_is_the_sum_of_each_over_its_variance(sizes):
    run = random_run(*sizes)
    deviations = run.f - np.average(run.f, axis=0, weights=run.weights)
    std = np.sqrt(np.average(deviations**2, axis=0, weights=run.weights))
    scaled = run.gradients / std[:, None]
    joint = np.einsum("n,nqi,nqj->ij", run.weights, scaled, scaled) / len(run)
    values, vectors = run.space.eigenvalues, run.space.eigenvectors
    np.testing.assert_allclose(run.std, std, rtol=1e-12)
    for found in (run.space.covariance, vectors * values @ vectors.T):
        np.testing.assert_allclose(found, joint, atol=1e-12 * values[0])
    assert (run.space.intervals[:, 0] <= values).all() and (values <= run.space.intervals[:, 1]).all()


@pytest.mark.parametrize("replicates", [0, 16])
def test_an_output_is_the_run_that_it_would_be_alone(replicates):
    run = random_run(200, 3, 4, replicates)
    rows = Samples(run.x, run.f[:, 1].copy(), run.gradients[:, 1].copy(), run.weights)
    alone, own = summarise(rows, run.inputs, run.config, replicates), run.output("1")
    assert (own.moments, own.warnings, own.output_names) == (alone.moments, alone.warnings, ("1",))
    assert np.array_equal(own.space.intervals, alone.space.intervals)
    assert np.array_equal(own.typical(9).gradients, run.typical(9).gradients[:, 1])
    assert np.array_equal(own.quantile([0.1, 0.8]), run.quantile([0.1, 0.8])[:, 1])
    assert run.expectation(lambda f: f) == pytest.approx(run.mean, rel=1e-9, abs=0)
    assert np.shares_memory(own.gradients, run.gradients) and own.output(0) is own


@pytest.mark.parametrize("whole", [0, 2**24])
def test_reading_in_small_parts_changes_nothing(monkeypatch, whole):
    expected = random_run(1100, 5, 4)
    monkeypatch.setattr(each_output, "_SLAB", 9000 if whole else 2500)
    monkeypatch.setattr(each_output, "_WHOLE", whole)
    monkeypatch.setattr(rotated_sums, "rows_per_chunk", lambda columns: max(1, 4100 // columns))
    run = random_run(1100, 5, 4)
    for one, other in zip([run, *run.by_output], [expected, *expected.by_output], strict=True):
        np.testing.assert_allclose(one.subspace.intervals, other.subspace.intervals, rtol=1e-9)


@pytest.mark.parametrize("method", ["auto", "mc"])
def test_units_and_origins_change_nothing(outputs, method):
    rates = RATES if method == "auto" else RATES / 4
    units = [{"scale": 1e100}, {"scale": -3e-100, "shift": 40}, {"shift": -1e3}]
    plain = pb.sample(outputs([outputs.growth(*a) for a in rates]), method=method)
    model = outputs([outputs.growth(*a, **own) for a, own in zip(rates, units, strict=True)])
    run = pb.sample(model, method=method)
    assert run.reliable and len(run) == len(plain)
    np.testing.assert_allclose(run.x, plain.x, atol=1e-3)
    np.testing.assert_allclose(run.space.intervals, plain.space.intervals, rtol=1e-3)
    np.testing.assert_allclose(run.space.eigenvalues, np.linalg.eigvalsh(exact_joint(rates))[::-1], rtol=0.1)
    assert max(each.subspace.relative_error for each in [run, *run.by_output]) <= 0.05


def test_intervals_hold_the_noise_of_the_variances_and_count_a_copy_once():
    """The gradients of a linear f never vary, so all the error of C / Var f = 1 is the variance's."""
    x = np.random.default_rng(0).standard_normal(2000)
    for copies in (2, 30):
        space = pb.active_subspace(np.ones((2000, copies, 1)), f=np.outer(x, np.ones(copies)))
        assert space.eigenvalues[0] == pytest.approx(copies / x.var())
        assert np.ptp(np.log(space.intervals[0])) / 2 == pytest.approx(1.96 * np.sqrt(2 / 2000), rel=0.3)


@pytest.mark.parametrize("name", ["hidden hump among nine mild", "opposite humps", "four hard ones"])
def test_the_sampler_serves_every_output(name):
    model = MODELS[name]
    run = pb.sample(model)
    assert run.reliable
    np.testing.assert_allclose(run.space.eigenvalues[:2], model.eigenvalues, rtol=0.1, atol=1e-9)
    for own, (case, _) in zip(run.by_output, model.outputs, strict=True):
        assert own.subspace.eigenvalues[0] == pytest.approx(case.truth.eigenvalues[0], rel=0.1)
        assert own.moments.std == pytest.approx(case.truth.std, rel=0.1)


def test_a_hump_that_shows_only_faintly_is_found():
    """With this seed, no wide point goes far toward the hump, and the other outputs seem needier."""
    model = MODELS["hidden hump among nine mild"]
    assert pb.sample(model, 2048, seed=7).std[-1] == pytest.approx(model.outputs[-1][0].truth.std, rel=0.3)


def test_intervals_cover():
    found = score(MODELS["two linear"], 40, samples=512)
    assert found.reliable > 0.7 and found.joint.max() <= 0.2


def test_the_output_that_falls_short_is_named(outputs):
    model = outputs([outputs.growth(0.01, 0, 0), outputs.growth(0, 3, 0)])
    run = pb.sample(model, method="mc", max_samples=4096)
    assert len(run) == 4096 and run.output("a").reliable and not run.output("b").reliable
    assert any(warning.startswith("output b: the tolerance") for warning in run.warnings)
    assert not any("output a" in warning for warning in run.warnings)
    assert not run.with_warnings("the mesh").output("a").space.reliable


def rounding(x):
    return np.sin(x[:, 0]) ** 2 + np.cos(x[:, 0]) ** 2 - 1, (np.exp(np.log(1 + x**2)) - 1 - x**2)


CONSTANTS = {
    "zero": lambda x: (0 * x[:, 0], 0 * x),
    "rounded": lambda x: (3 + 4 * rounding(x)[0], rounding(x)[1]),
    "rounding alone": rounding,
    "rounding in proportion": lambda x: (rounding(x)[0] * np.exp(x[:, 1]), rounding(x)[1]),
    "rounding in steps": lambda x: (x[:, 0] + 0.3 - x[:, 0] - 0.3, x + 0.1 - x - 0.1),
}


@pytest.mark.parametrize("name", CONSTANTS)
def test_a_constant_output_is_left_out(outputs, name):
    model = outputs([outputs.growth(*RATES[0]), CONSTANTS[name], outputs.growth(*RATES[1])])
    model.check_gradients = True
    run = pb.sample(model)
    assert run.reliable and not run.output("b").reliable and "leaves out output b" in run.notes[0]
    np.testing.assert_allclose(run.space.covariance, exact_joint(RATES[:2]), atol=0.1)


def test_constants_alone_end_the_run_at_once(outputs):
    run = pb.sample(outputs([CONSTANTS["zero"], CONSTANTS["rounded"]]))
    assert len(run) < 4096 and "no output varies" in run.warnings[0] and not run.space.eigenvalues.any()


def test_a_staircase_is_not_taken_for_a_constant(outputs):
    model = outputs([outputs.growth(*RATES[0]), lambda x: (np.sign(x[:, 0]), 0 * x + 1e-9)])
    run = pb.sample(model, samples=256)
    assert not run.notes and any(each.startswith("output b: f varies more") for each in run.warnings)


def test_few_values_on_a_grid_are_no_noise():
    x = np.tile([-1.0, 0, 1], 20)
    space = pb.active_subspace(np.ones((60, 2, 1)), f=np.column_stack([x, x]))
    assert space.eigenvalues[0] == pytest.approx(2 / x.var())


def test_arrays_of_several_outputs():
    run = random_run(100, 3, 4)
    space = pb.active_subspace(run.gradients, f=run.f, weights=run.weights)
    assert np.array_equal(space.intervals, pb.active_subspace(run).intervals)
    faults = {"needs their variances": None, r"shape \(100, 3\)": run.f.T, r"f\[0, 0\] is": run.f * np.inf}
    for message, f in faults.items():
        with pytest.raises(pb.InputError, match=message):
            pb.active_subspace(run.gradients, f=f)
