"""Levels that are any cheaper models, against exact integrals."""

import h5py
import numpy as np
import pytest
from scipy.stats import norm

import pdebench as pb
from pdebench.core.config import RunConfig
from pdebench.estimators.levels.telescope import summarise_levels

RATES = np.array([0.6, 0.3, 0.0, 0.0])
BENDS = np.array([0.0, 0.0, 0.2, 0.05])


class Wave(pb.Model):
    """scale × exp(RATES · x) + BENDS · x², with a known C."""

    inputs = pb.Inputs.standard_normal(4)

    def __init__(self, scale=1.0, bends=BENDS, fails_after=np.inf):
        self.scale, self.bends, self.fails_after, self.calls = scale, bends, fails_after, 0

    incidental = (*pb.Model.incidental, "fails_after", "calls")

    def evaluate(self, x):
        if self.calls > self.fails_after:
            raise KeyboardInterrupt
        self.calls += len(x)
        growth = self.scale * np.exp((x * RATES).sum(axis=1))
        return growth + (x**2 * self.bends).sum(axis=1), np.outer(growth, RATES) + 2 * self.bends * x


SPREAD = RATES @ RATES
EIGENVALUES = np.array([SPREAD * np.exp(2 * SPREAD), *(4 * BENDS[2:] ** 2), 0])
MEAN = np.exp(SPREAD / 2) + BENDS.sum()
STD = np.sqrt(np.exp(2 * SPREAD) - np.exp(SPREAD) + 2 * BENDS @ BENDS)


def cheap(**options):
    return Wave(1.02, 0.97 * BENDS, **options)


def sample(model=None, level=None, tolerance="0.5%", **options):
    return pb.sample(model or Wave(), levels=[level or cheap()], tolerance=tolerance, **options)


@pytest.fixture(scope="module")
def run():
    return sample()


def test_c_is_the_first_levels_plus_the_mean_change(run):
    def mean_product(rows):
        return (rows.gradients.T * rows.weights) @ rows.gradients / len(rows)

    coarse, fine = (level.samples for level in run.levels)
    assert len(fine) * 4 <= len(coarse) == run.sample_count - run.config.pilot_rows
    assert np.array_equal(fine.x, coarse.x[: len(fine)])
    expected = mean_product(coarse) + mean_product(fine) - mean_product(coarse[: len(fine)])
    assert run.space.covariance == pytest.approx(expected, abs=1e-12)
    assert run.space.eigenvalues == pytest.approx(np.linalg.eigvalsh(expected)[::-1], abs=1e-12)


def test_intervals_hold_the_models_own_values_and_not_the_cheap_ones():
    held = []
    for seed in range(12):
        run = sample(seed=seed, tolerance="1%")
        (low, high), moments = run.space.intervals.T, run.moments
        assert run.reliable and len(run.levels) == 2 and run.space.relative_error <= 0.01
        errors = np.abs([moments.mean - MEAN, moments.std - STD]) / [moments.mean_error, moments.std_error]
        held.append([*((low <= EIGENVALUES) & (high >= EIGENVALUES)), *(errors < 1.96)])
    assert np.mean(held) > 0.85


def test_a_direction_that_only_the_cheap_model_has_is_no_eigenvalue():
    run = sample(Wave(bends=0 * BENDS), Wave(bends=BENDS / 20), tolerance="2%")
    assert run.reliable and len(run.levels) == 2 and run.space.dimension == 1 and run.space.has_gap
    assert np.linalg.eigvalsh(run.space.covariance).min() > -1e-14
    assert not run.space.intervals[1:, 0].any() and run.space.intervals[1, 1] < 0.01 * EIGENVALUES[0]


def test_a_useless_level_leaves_the_run_of_the_method_auto():
    run, plain = sample(level=Wave(5, 8 * BENDS), tolerance="5%"), pb.sample(Wave())
    assert len(run.levels) == 1 and np.array_equal(run.x, plain.x)
    assert np.array_equal(run.space.intervals, plain.space.intervals)


def test_a_level_that_costs_nearly_as_much_is_not_used():
    model, level = Wave(), cheap()
    model.seconds_per_point, level.seconds_per_point = 1.0, 0.95
    assert len(sample(model, level).levels) == 1


def test_moments_alone():
    run = sample(tolerance=None, samples=2**14, gradients=False)
    assert run.subspace is None and len(run.levels) == 2 and run.sample_count == 2**14
    assert abs(run.mean - MEAN) < 4 * run.moments.mean_error < 0.01


def test_quantiles_and_sensitivities_rest_on_all_levels():
    run = sample(Wave(bends=0 * BENDS), Wave(1.05, 0 * BENDS), samples=2**14, tolerance=None)
    shares = np.array([0.05, 0.5, 0.99])
    found, exact = pb.quantiles(run, shares), np.exp(np.sqrt(SPREAD) * norm.ppf(shares))
    assert len(run.levels) == 2 and np.array_equal(found.values, run.quantile(shares))
    assert (np.abs(found.values - exact) < 4 * found.errors).all() and (found.errors < 0.02 * exact).all()
    assert run.expectation(np.log) == pytest.approx(0, abs=0.01)
    bounds = pb.sobol_bounds(run)
    exact = RATES**2 * np.exp(SPREAD) / np.expm1(SPREAD)
    assert (np.abs(bounds.bounds - exact) <= 4 * bounds.errors + 1e-12).all() and bounds.errors.max() < 0.02


def test_the_files_own_rows_are_the_models_alone(run, tmp_path):
    stored = pb.load(run.save(tmp_path / "run.h5"))
    assert stored.f == pytest.approx(Wave().values(stored.x), rel=1e-12) and len(stored) < stored.sample_count
    for kept, level in zip(stored.levels, run.levels, strict=True):
        assert (kept.name, kept.count, kept.cost) == (level.name, level.count, level.cost)
        assert kept.samples.weights == pytest.approx(level.samples.weights, rel=1e-12)
    assert np.array_equal(stored.space.intervals, run.space.intervals)
    with h5py.File(stored.path) as file:
        assert file.attrs["format_version"] == 3  # which older readers refuse


def test_an_interrupted_run_resumes_to_the_same_result(run, tmp_path):
    out, first = tmp_path / "run.h5", cheap(fails_after=3000)
    with pytest.raises(KeyboardInterrupt):
        sample(level=first, out=out)
    second = cheap()
    resumed = sample(level=second, out=out)
    assert np.array_equal(resumed.space.intervals, run.space.intervals)
    assert first.calls + second.calls == run.levels[0].count
    assert [path.name for path in tmp_path.iterdir()] == ["run.h5"]


def test_a_tighter_tolerance_extends_a_run_and_a_looser_one_loses_nothing(tmp_path):
    out, level = tmp_path / "run.h5", cheap()
    first = sample(tolerance="2%", out=out)
    tight = sample(level=level, out=out)
    assert tight.reliable and level.calls == tight.levels[0].count - first.levels[0].count > 0
    loose = sample(tolerance="5%", out=out)
    assert [each.count for each in loose.levels] == [each.count for each in tight.levels]
    assert loose.space.eigenvalues == pytest.approx(tight.space.eigenvalues, abs=1e-12)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"levels": [Wave(1.5)]}, "the model has changed"),
        ({"levels": [cheap(), cheap()]}, "different configuration"),
        ({}, "different configuration"),
        ({"levels": [cheap()], "keep": 64}, "would drop some"),
    ],
)
def test_another_run_is_refused_with_nothing_lost(change, cause, tmp_path):
    before = sample(tolerance="5%", out=tmp_path / "run.h5").path.read_bytes()
    with pytest.raises(pb.InputError, match=cause):
        pb.sample(Wave(), out=tmp_path / "run.h5", **change)
    assert (tmp_path / "run.h5").read_bytes() == before


def test_keep_trims_each_level_but_not_the_estimates(run, tmp_path):
    kept = sample(keep=128, out=tmp_path / "run.h5")
    assert [len(level.rows) for level in kept.levels] == [128, 128] and kept.sample_count == run.sample_count
    assert np.array_equal(kept.space.intervals, run.space.intervals)
    assert sample(keep=128, out=kept.path, tolerance="0.4%").reliable


def test_a_tolerance_out_of_reach_is_said_so():
    run = sample(tolerance="0.01%", max_samples=4096)
    assert run.sample_count == 4096 and "was not reached" in run.warnings[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"levels": [pb.Function(lambda x: (x[0], x), 3)]}, "the model's 4 inputs"),
        ({"levels": [pb.Function(lambda x: x[0], Wave.inputs)]}, "the level .*lambda.*no gradient"),
        ({"levels": [8]}, "only a PDE has meshes"),
        ({"levels": [len]}, "pb.Function"),
        ({"levels": [cheap()] * 11}, "may list 10"),
        ({"levels": [cheap()], "method": "mc"}, "leave out method='mc'"),
        ({"method": "multilevel", "skip_failures": True}, "cannot skip failures"),
    ],
)
def test_bad_levels_are_refused(options, cause):
    with pytest.raises(pb.InputError, match=cause):
        pb.sample(Wave(), **options)


def test_inputs_in_another_order_are_refused():
    model, level = Wave(), cheap()
    level.inputs = pb.Inputs(list(model.inputs)[::-1])
    with pytest.raises(pb.InputError, match="their order"):
        sample(model, level)


@pytest.mark.parametrize("unit", [1e-30, 1.0, 1e30])
@pytest.mark.parametrize("names", [("f",), ("f", "g")])
def test_a_direction_that_the_first_level_lacks_is_found_in_any_units(unit, names):
    """That level has fewer gradients than inputs, and the sum of the levels is indefinite."""
    x = np.random.default_rng(0).standard_normal((64, 150))

    def level(count, last):
        gradients = unit * x[:count] * np.append(np.geomspace(1, 1e-3, 149), last)
        f = np.sum(gradients * x[:count], axis=1) / 2
        if len(names) > 1:
            f, gradients = np.stack([f, -f], axis=1), np.stack([gradients, -gradients], axis=1)
        return pb.Samples(x[:count], f, gradients, np.ones(count))

    def mean_product(rows):
        gradients = rows.gradients.reshape(len(rows), -1, 150)[:, 0] / unit
        return gradients.T @ gradients / len(rows)

    coarse, fine = level(64, 0.0), level(32, 3.0)
    run = summarise_levels([coarse, fine], pb.Inputs.standard_normal(150), RunConfig(), names)
    total = mean_product(coarse) + mean_product(fine) - mean_product(coarse[:32])
    expected = np.linalg.eigvalsh(total)[::-1][:10]
    assert run.output(0).space.eigenvalues[:10] / unit**2 == pytest.approx(expected, rel=1e-9)
    assert run.space.eigenvalues[:10] / run.space.eigenvalues[0] == pytest.approx(expected / expected[0])
