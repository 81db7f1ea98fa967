"""Estimators take blocks, merge, and say what they need."""

import numpy as np
import pytest

import pdebench as pb
from pdebench.core.config import RunConfig
from pdebench.core.samples import Samples
from pdebench.driver.estimate import estimate
from pdebench.estimators import subspace_estimator
from pdebench.estimators.estimator import Estimator, Request
from pdebench.estimators.gradient_sums import GradientSums
from pdebench.estimators.moments_estimator import MomentsEstimator
from pdebench.estimators.rotated_sums import group_count
from pdebench.estimators.settings import SamplingSettings
from pdebench.estimators.subspace import estimate_subspace
from pdebench.estimators.subspace_estimator import SubspaceEstimator
from pdebench.sampling.sampling_plan import EvaluateStream


def bowl(x):
    """C is diagonal, with entries 4 / k²."""
    curvatures = 1 / np.arange(1, x.shape[1] + 1)
    return x**2 @ curvatures, 2 * x * curvatures


def steep(x):
    f = np.exp(x @ [2, 1, 0.5])
    return f + x[:, 2] ** 2, np.outer(f, [2, 1, 0.5]) + 2 * x * [0, 0, 1]


def random_samples(random, count, inputs):
    gradients = random.standard_normal((count, inputs)) * random.lognormal(0, 1, inputs)
    return Samples(gradients, np.zeros(count), gradients, random.exponential(1, count))


def scattered(make, model, random):
    """Meet each request with blocks of random sizes, in random order, half of them through merges."""
    estimator, task, given = make(), EvaluateStream(model.inputs), 0
    while request := estimator.needs():
        task.prepare(request.plan)
        other = make()
        other.needs()
        ends = np.unique([given, request.stop, *random.integers(given, request.stop, 6)])
        for index in random.permutation(len(ends) - 1):
            start, stop = ends[index : index + 2].tolist()
            block, _ = task.compute(lambda x: task.call(model, x), start, stop)
            (estimator, other)[index % 2].add(start, block)
        estimator.merge(other)
        given = request.stop
    return estimator.result()


@pytest.mark.parametrize("function", [bowl, steep])
@pytest.mark.parametrize(
    "options", [{"tolerance": 0.01}, {"samples": 700}, {"method": "mc", "max_samples": 9000}], ids=str
)
def test_any_blocks_in_any_order_give_the_same_run(formula, function, options):
    model, settings = formula(function, 3), SamplingSettings.checked(**options)
    config = RunConfig(**settings.model_dump())
    run = scattered(lambda: SubspaceEstimator(model, settings, config), model, np.random.default_rng(1))
    whole = pb.sample(model, **options)
    assert (len(run), run.warnings) == (len(whole), whole.warnings)
    np.testing.assert_allclose(run.weights, whole.weights, rtol=1e-9)
    direct = run.gradients.T * run.weights @ run.gradients / len(run)
    np.testing.assert_allclose(run.space.covariance, direct, rtol=1e-12, atol=1e-13 * direct.max())
    np.testing.assert_allclose(run.space.intervals[0], whole.space.intervals[0], rtol=1e-6)


def test_moments_merge(formula):
    model, config = formula(bowl, 2), RunConfig(samples=500, method="mc", seed=3)
    run = scattered(lambda: MomentsEstimator(model.inputs, config), model, np.random.default_rng(2))
    assert run.subspace is None and len(run) == 500
    assert run.moments.mean == pytest.approx(bowl(run.x)[0].mean(), rel=1e-12)


def test_no_result_before_the_samples(formula):
    with pytest.raises(ValueError, match="still needs"):
        SubspaceEstimator(formula(bowl, 2), SamplingSettings(), RunConfig()).result()


@pytest.mark.parametrize("seed", range(12))
def test_the_sums_never_promise_a_larger_error_than_the_intervals_have(seed):
    random = np.random.default_rng(seed)
    count, inputs, replicates = int(random.integers(600, 3000)), int(random.integers(1, 12)), 16 * (seed % 2)
    samples = random_samples(random, count, inputs)
    sums = GradientSums(inputs, group_count(count, replicates))
    sums.add(77, samples[77:])
    sums.add(0, samples[:77])
    least = sums.least_error(sums.leading_vectors(), count, replicates)
    assert 0 < least <= estimate_subspace(samples, replicates).relative_error * (1 + 1e-9)


@pytest.mark.parametrize("most_grouped", [2**23, 0], ids=["few inputs", "many inputs"])
def test_doubling_does_not_repeat_the_analysis(formula, monkeypatch, most_grouped):
    """Plain Monte Carlo needs about 77,000 samples for 1% here, so the first five sizes are hopeless."""
    analysed, summarise = [], subspace_estimator.summarise
    monkeypatch.setattr(subspace_estimator, "_MOST_GROUPED", most_grouped)
    monkeypatch.setattr(
        subspace_estimator,
        "summarise",
        lambda rows, *rest: analysed.append(len(rows)) or summarise(rows, *rest),
    )
    run = pb.sample(formula(bowl, 3), method="mc", tolerance=0.01)
    assert min(analysed) >= 65536 and analysed[-1] == len(run)
    np.testing.assert_allclose(run.space.eigenvalues, [4, 1, 4 / 9], rtol=0.03)


class Exceedances(Estimator):
    """Draws until 50 values exceed 2."""

    def __init__(self):
        self.count = self.hits = 0

    def needs(self):
        return Request(self.count + 500) if self.hits < 50 else None

    def add(self, start, block):
        self.count += len(block)
        self.hits += int((block.read("f", 0, len(block)) > 2).sum())

    def merge(self, other):
        self.count, self.hits = self.count + other.count, self.hits + other.hits

    def result(self):
        return self.hits / self.count


def test_the_driver_serves_any_estimator(formula):
    model, estimator = formula(lambda x: (x[:, 0], np.ones_like(x)), 1, threads=2), Exceedances()
    share = estimate(model, estimator)
    f = pb.sample(model, samples=estimator.count, method="mc").f
    assert share == (f > 2).mean() and (f[:-500] > 2).sum() < 50 <= (f > 2).sum()
