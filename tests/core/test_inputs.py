import numpy as np
import pytest

import pdebench as pb

INPUTS = pb.Inputs(
    [
        pb.Input("a", "uniform", 0.1, 0.3),
        pb.Input("b", "loguniform", 1e-9, 1e-3),
        pb.Input("c", "normal", 5, 2),
        pb.Input("d", "lognormal", 1, 0.5),
    ]
)


def test_units_map_both_ways_and_obey_the_chain_rule():
    z = np.random.default_rng(0).uniform(-0.99, 0.99, (50, 4))
    x = INPUTS.to_physical(z)
    assert INPUTS.to_normalised(x) == pytest.approx(z)
    assert INPUTS.stretch(x) == pytest.approx((INPUTS.to_physical(z + 1e-6) - x) / 1e-6, rel=1e-4)
    assert INPUTS.to_physical(np.ones(4)) == pytest.approx([0.3, 1e-3, 7, np.exp(1.5)])


@pytest.mark.parametrize("spec", [("uniform", 1, 1), ("loguniform", 0, 1), ("normal", 0, 0), ("beta", 1, 2)])
def test_a_bad_input_is_named(spec):
    with pytest.raises(pb.InputError, match="input 'p'"):
        pb.Input("p", *spec)
