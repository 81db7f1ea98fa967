"""A solve that the coefficient defeats blames what made the coefficient so."""

import numpy as np
import pytest

import pdebench as pb


@pytest.mark.parametrize(
    ("settings", "size", "blamed"),
    [
        ({"mean": 800}, 1, {"mean of log a"}),
        ({"mean": -800, "variance": 16}, 1, {"mean of log a"}),
        ({"mean": 3, "variance": 1e7}, 1, {"variance"}),
        ({"mean": 900, "variance": 1e7}, 1, {"mean of log a", "variance"}),
        ({}, 1e4, {"standard deviations"}),
    ],
)
def test_the_true_cause_is_named(settings, size, blamed):
    with pytest.raises(pb.SampleError) as caught:
        pb.Diffusion(mesh=4, terms=3, **settings).evaluate(np.full((1, 3), size))
    causes = ("mean of log a", "variance", "standard deviations")
    assert {cause for cause in causes if cause in str(caught.value)} == blamed
