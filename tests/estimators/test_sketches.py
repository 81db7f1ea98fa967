"""A run that keeps few rows has the estimates, intervals and verdict of one that keeps them all."""

from dataclasses import astuple
from itertools import pairwise

import numpy as np
import pytest

import pdebench as pb
from benchmarks.outputs_study import MODELS
from benchmarks.turned_functions import CASES, Hard
from pdebench.core.samples import Samples
from pdebench.estimators.sketches import sketch as sketch_module
from pdebench.estimators.sketches.sketch import Sketch
from pdebench.estimators.sketches.sketch_estimates import SketchEstimates
from pdebench.estimators.subspace import estimate_subspace


def assert_alike(kept, whole, reach=0.05):
    """`reach` is for the part of the intervals that comes from the tails, which the extreme rows decide."""
    assert (kept.sample_count, kept.reliable, kept.notes) == (len(whole), whole.reliable, whole.notes)
    assert (kept.config.pilot_rows, kept.config.failed_rows) == (
        whole.config.pilot_rows,
        whole.config.failed_rows,
    )
    for own, other in zip((kept, *kept.by_output), (whole, *whole.by_output), strict=True):
        if getattr(other, "constant", False):
            assert own.constant
            continue
        np.testing.assert_allclose(astuple(own.moments)[::2], astuple(other.moments)[::2], 1e-9, 1e-13)
        np.testing.assert_allclose(astuple(own.moments)[1::2], astuple(other.moments)[1::2], rtol=reach)
        if space := other.subspace:
            resolved = space.eigenvalues > 1e-12 * space.eigenvalues[0]
            np.testing.assert_allclose(own.subspace.eigenvalues[resolved], space.eigenvalues[resolved], 1e-9)
            widths = [np.ptp(each.intervals[resolved][:2], axis=1) for each in (own.subspace, space)]
            np.testing.assert_allclose(*widths, rtol=reach)
            assert own.subspace.effective_samples == pytest.approx(space.effective_samples, rel=reach)


def both(model, **options):
    return pb.sample(model, keep=64, **options), pb.sample(model, **options)


@pytest.mark.parametrize("name", ["hard-hidden-hump", "hard-far-kink", "hard-box-pole", "hard-two-exps"])
@pytest.mark.parametrize(
    "options",
    [{"tolerance": 0.005}, {"method": "mc", "samples": 5000}, {"samples": 3000, "gradients": False}],
    ids=str,
)
def test_hard_functions(name, options):
    assert_alike(*both(Hard(CASES[name], 5), max_samples=20_000, **options))


@pytest.mark.parametrize(
    "options",
    [{}, {"method": "mc", "samples": 3000}, {"samples": 1500}, {"samples": 3000, "gradients": False}],
    ids=str,
)
def test_several_outputs(options):
    assert_alike(*both(MODELS["opposite humps"], **options))


def test_constant_and_noisy_outputs_are_left_out_alike(outputs):
    def level(x):
        return np.full(len(x), 3.0), 0 * x

    def rounded(x):
        return (x[:, 0] + 1e3) - 1e3 - x[:, 0] > 0, 1 + 0 * x

    assert_alike(*both(outputs([outputs.growth(0.5, 0.2, 0), level, rounded]), samples=3000))


def test_a_coarse_pilot():
    assert_alike(*both(pb.Diffusion(mesh=8, terms=12), tolerance=0.02))


@pytest.mark.parametrize("method", ["auto", "mc"])
def test_skipped_failures(formula, method):
    def partial(x):
        f = np.where(x[:, 1] > 1, np.nan, np.exp(x[:, 0]) + x[:, 1])
        return f, np.column_stack([np.exp(x[:, 0]), np.ones(len(x))])

    kept, whole = both(formula(partial, 2), samples=2500, method=method, skip_failures=True)
    assert_alike(kept, whole)
    assert np.array_equal(kept.failures.samples, whole.failures.samples)
    np.testing.assert_allclose(kept.failures.share_interval, whole.failures.share_interval, rtol=1e-9)
    assert np.count_nonzero(kept.failures.weights) == np.count_nonzero(kept.weights == 0)


def sketched(rows, replicates, random):
    """From blocks of random sizes, merged in a random tree."""
    empty = Sketch.framed(rows[:1024], 0, replicates)
    ends = np.unique([0, len(rows), *random.integers(0, len(rows), 7)])
    parts = [empty.with_blocks([(a, rows[a:b])]) for a, b in pairwise(ends)]
    while len(parts) > 1:
        first, second = (parts.pop(random.integers(len(parts))) for _ in range(2))
        parts.append(first.merged(second))
    return parts[0]


def space_of(sketch):
    return SketchEstimates(sketch, len(sketch), False).of_output(0, None, 0, False).subspace


def of_gradients(gradients):
    return Samples(gradients, gradients[:, 0], gradients, np.ones(len(gradients)))


@pytest.mark.parametrize("replicates", [0, 16])
def test_tiny_eigenvalues_survive_a_direction_that_the_first_rows_lack(replicates):
    random, exact = np.random.default_rng(replicates), 10.0 ** np.array([0, -4, -10, -16, -20, -22])
    columns = random.standard_normal((4000, 6))
    columns[:2000, 0] = 0
    turn = np.linalg.qr(random.standard_normal((6, 6)))[0]
    gradients = np.linalg.qr(columns)[0] * np.sqrt(4000 * exact) @ turn
    space = space_of(sketched(of_gradients(gradients), replicates, random))
    np.testing.assert_allclose(space.eigenvalues, exact, rtol=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_a_few_late_samples_in_a_new_direction_are_noticed(seed):
    """They make λ₂, but are too small to show in the trace."""
    random = np.random.default_rng(seed)
    gradients = random.standard_normal((20_000, 20)) * [100, *[0.01] * 19]
    gradients[random.integers(1024, 20_000, 4)] += 10 * random.standard_normal(20) * (np.arange(20) > 0)
    space = space_of(sketched(of_gradients(gradients), 16, random))
    assert "for λ₂ a few samples carry the sum" in space.warnings[0]
    expected = estimate_subspace(of_gradients(gradients), 16).intervals[:2]
    np.testing.assert_allclose(space.intervals[:2], expected, rtol=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_any_order_gives_the_same_sketch(seed):
    """Gradients of one length in a plane tie in several scores, but for rounding."""
    random = np.random.default_rng(seed)
    angles = random.uniform(0, 7, 6000)
    rows = of_gradients(
        np.column_stack([np.cos(angles), np.sin(angles)]) @ np.linalg.qr(random.random((5, 2)))[0].T
    )
    first, second = (sketched(rows, 16, random) for _ in range(2))
    assert np.array_equal(first.slopes[0].extremes.numbers, second.slopes[0].extremes.numbers)
    np.testing.assert_allclose(space_of(first).intervals[:2], space_of(second).intervals[:2], rtol=1e-9)


def test_pooled_groups_give_like_intervals(monkeypatch):
    monkeypatch.setattr(sketch_module, "_MOST_GROUPED", 128 * 4**2)
    random = np.random.default_rng(0)
    rows = of_gradients(random.standard_normal((9000, 4)) * [8, 4, 2, 1])
    sketch = sketched(rows, 0, random)
    assert sketch.groups == 128 and sketch.group_sizes(9000).sum() == 9000
    # The mean of n squares of a normal has the relative standard error √(2 / n).
    reach = np.ptp(np.log(space_of(sketch).intervals), axis=1) / 2
    np.testing.assert_allclose(reach, 1.96 * np.sqrt(2 / 9000), rtol=0.4)


@pytest.mark.parametrize("unit", [1e-120, 1e120])
def test_units_do_not_matter(outputs, formula, unit):
    scaled, plain = (
        pb.sample(formula(outputs.growth(1, 0.5, scale=scale, shift=1e6), 2), 3000, method="mc", keep=8)
        for scale in (unit, 1)
    )
    np.testing.assert_allclose(scaled.space.intervals[0] / unit**2, plain.space.intervals[0], rtol=1e-6)
    np.testing.assert_allclose(np.array(astuple(scaled.moments)) / unit, astuple(plain.moments), rtol=1e-6)


def test_an_overflow_is_named(outputs, formula):
    with pytest.raises(pb.InputError, match="overflow"):
        pb.sample(formula(outputs.growth(1, 0.5, scale=1e170), 2), 3000, method="mc", keep=8)
