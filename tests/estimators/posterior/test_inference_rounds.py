"""The budget, and stopping and going on."""

from dataclasses import fields

import numpy as np
import pytest

import pdebench as pb
from benchmarks.posterior_cases import CASES, finish, linear
from pdebench.estimators.posterior import diagnostics
from pdebench.estimators.posterior.history import Series


@pytest.mark.parametrize("fails", [False, True])
@pytest.mark.parametrize("samples", [1, 2, 7, 30, 100, 400, 3000])
def test_every_point_is_counted_and_the_budget_is_kept(samples, fails):
    case, given = linear(4, 3, 0.1), []

    def misfit(x):
        given.append(len(x))
        if fails and len(given) > 1 and (bad := np.sin(1e6 * x[:, 0]) > 0.9).any():
            raise pb.SampleError(int(bad.argmax()), "by chance")
        return case.misfit(x)

    found = case.infer(misfit, samples=samples)
    assert found.evaluations == sum(given) <= samples
    assert found.reliable == (samples == 3000 and not fails)


@pytest.mark.parametrize("name", ["two humps, bounded", "8 such tails"])
def test_a_run_restored_after_every_round_has_the_same_bits(name):
    case = CASES[name]()
    whole, inference = case.infer(samples=8000, seed=3), case.inference(samples=8000, seed=3)
    while not inference.finished:
        inference.advance()
        inference = case.inference(state=inference.state(), samples=8000, seed=3)
    restored = inference.findings()
    for field in fields(whole):
        assert np.array_equal(getattr(whole, field.name), getattr(restored, field.name)), field.name


@pytest.mark.parametrize("first", [{"samples": 50}, {"samples": 3000}, {}])
def test_a_tighter_tolerance_extends_a_run(first):
    case = linear(3, 2, 0.1)
    short = finish(inference := case.inference(**first))
    tolerance = min(0.7 * short.error, 0.05)
    longer = finish(case.inference(state=inference.state(), tolerance=tolerance))
    assert longer.reliable and longer.error <= tolerance
    assert longer.evaluations > short.evaluations
    assert (abs(longer.mean - case.exact[0]) < 4.5 * longer.mean_error).all()


def test_a_series_keeps_its_size_and_its_sums():
    thinned, summed = Series.empty(1, 1, 8), Series.empty(1, 1, 8, summed=True)
    for value in range(1, 22):
        thinned.add(np.full((1, 1), value))
        summed.add(np.full((1, 1), value))
    assert thinned.rows.ravel().tolist() == [4, 8, 12, 16, 20]
    assert summed.rows.ravel().tolist() == [10, 26, 42, 58, 74]
    assert len(summed.store) <= 8 and summed.store.sum() == 21 * 11


def test_one_input_among_many_can_deny_agreement():
    draws = np.random.default_rng(0).standard_normal((4, 200, 40))
    assert np.array_equal(diagnostics.rhat_within(draws, 1.1), diagnostics.rhat(draws))
    draws[0, :, -1] += 5
    assert diagnostics.rhat_within(draws, 1.1) is None
