import numpy as np
import pytest

import pdebench as pb

FAULTS = {
    "scale": lambda x, g: 1.05 * g,
    "order": lambda x, g: g[:, ::-1],
    "forgotten": lambda x, g: g * [1, 0, 1],
    "none": lambda x, g: 0 * g,
    "in the tail": lambda x, g: g * np.where(x[:, :1] > 2.5, 2, 1),
}


def many(outputs, last, count=20):
    rates = np.random.default_rng(0).normal(0, 0.3, (count - 1, 3))
    model = outputs([*(outputs.growth(*a) for a in rates), last], names=[f"y{k}" for k in range(count)])
    model.check_gradients = True
    return model


@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_gradient_in_one_tiny_output_is_refused(outputs, fault):
    def wrong(x):
        f, gradients = outputs.growth(1, 0.4, -0.2, scale=1e-100)(x)
        return f, FAULTS[fault](x, gradients)

    with pytest.raises(pb.InputError, match="gradient of output y19 does not match"):
        pb.sample(many(outputs, wrong), 1200, method="mc" if fault == "none" else "auto")


def test_a_slope_where_the_output_is_flat_is_refused(outputs):
    with pytest.raises(pb.InputError, match="output y2 does not match"):
        pb.sample(many(outputs, lambda x: (np.maximum(x[:, 0] - 1, 0), 0 * x + [1, 0, 0]), 3), 200)


def test_a_jump_is_blamed_on_its_own_output(outputs):
    run = pb.sample(many(outputs, lambda x: (1e-9 * (x[:, 0] + (x[:, 1] > 0)), 0 * x + [1e-9, 0, 0])), 400)
    assert any("gradients miss" in warning for warning in run.output("y19").warnings)
    assert [each[:10] for each in run.warnings if "gradients miss" in each] == ["output y19"]


def test_the_cost_does_not_grow_with_the_outputs(outputs):
    model = many(outputs, outputs.growth(0.1, 0, 0), count=150)
    run = pb.sample(model, 64)
    assert run.config.gradient_doubts == [] and model.calls < 64 + 150
