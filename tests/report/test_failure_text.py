"""What a summary says of where failures lie."""

import re

import numpy as np
import pytest

import pdebench as pb
from pdebench.report.failure_text import map_of
from pdebench.report.run_text import describe_run


def run_of(fails, seed=0, samples=400):
    model = pb.Function(lambda a, b, c: None if fails(a, b) else c, "a=0:1,b=100:200,c=0:1")
    return pb.sample(model, samples, seed, gradients=False, skip_failures=True)


@pytest.mark.parametrize(
    ("fails", "pattern", "ends"),
    [
        (lambda a, b: b > 180, r"b > (\S+)", [180]),
        (lambda a, b: a < 0.3, r"a < (\S+)", [0.3]),
        (lambda a, b: 0.4 < a < 0.6, r"(\S+) < a < (\S+)", [0.4, 0.6]),
        (lambda a, b: abs(b - 150) > 30, r"b < (\S+) or b > (\S+)", [120, 180]),
    ],
)
def test_the_failing_range_is_given_in_physical_units(fails, pattern, ends):
    text = describe_run(run_of(fails))
    found = re.search(rf"Where {pattern} lie 100% of the failures, and 0% of the samples that worked", text)
    assert np.allclose([float(end) for end in found.groups()], ends, rtol=0.05)
    assert "hold only where the model works" in text


def test_an_outage_is_told_from_a_failing_range():
    calls = iter(range(400))
    assert "Samples 100 to 249 all failed" in describe_run(run_of(lambda a, b: 100 <= next(calls) < 250))
    assert "all failed" not in describe_run(run_of(lambda a, b: a < 0.9, samples=4000))


def test_failures_by_chance_are_seldom_blamed_on_an_input():
    random = np.random.default_rng(0)
    maps = [map_of(run_of(lambda a, b: random.random() < 0.2, seed, 100)) for seed in range(40)]
    assert sum(any(each.is_clear for each in found.stretches) for found in maps) < 8  # 2 are due at most
