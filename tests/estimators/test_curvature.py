"""The proposal that the boundary's curvature gives, against exact probabilities and densities."""

import numpy as np
import pytest

import pdebench as pb
from benchmarks.probability_events import EVENTS, Event, EventModel, line, paraboloid
from pdebench.core.weights import effective_sample_size
from pdebench.sampling.failure.curvature import bent_gaussian
from pdebench.sampling.integrands import unit_rows
from pdebench.sampling.proposal import Proposal


def rippled(y):
    return y[:, 0] + np.cos(4 * y[:, 1]) / 8, np.column_stack([np.ones(len(y)), -np.sin(4 * y[:, 1]) / 2])


def fitted(event, distance, seed):
    """To points around the point at this distance along the first variable."""
    model = EventModel(event)
    anchor = distance * model.axes[:, 0]
    z = anchor + np.random.default_rng(seed).standard_normal((400, event.inputs))
    f, gradients = model.evaluate(z)
    return bent_gaussian(z, unit_rows(gradients)[0], f > event.threshold, anchor)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "shape", [(-0.5, 1, 4, 2), (-0.015, 99, 3, 100), (0.01, 99, 6, 100), (0.04, 20, 6, 1000)], ids=str
)
def test_a_paraboloid_is_sampled_about_as_well_as_a_plane(shape, seed):
    event, random = paraboloid(*shape), np.random.default_rng(seed + 10)
    fit = fitted(event, event.threshold, seed)
    z, weights = Proposal((fit,)).draw(np.zeros(2000), random.standard_normal((2000, event.inputs)))
    terms = weights * (EventModel(event).evaluate(z)[0] > event.threshold)
    # For a plane, a unit Gaussian at the design point has fewer.
    assert effective_sample_size(terms) > 400
    assert terms.mean() == pytest.approx(event.probability, rel=0.2)
    assert fit.log_probability == pytest.approx(np.log(event.probability), abs=1)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("event", "distance"),
    [(line(4.5), 4.5), (Event(rippled, 4.5, 0, 2, 10), 4.5), (EVENTS["min of 5"], 0.5)],
    ids=["plane", "ripples", "corner"],
)
def test_other_boundaries_are_left_to_the_points(event, distance, seed):
    assert fitted(event, distance, seed) is None


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["convex in 100", "concave in 100"])
def test_a_slight_bend_in_every_direction_is_cheap(name, seed):
    event = EVENTS[name]
    found = pb.probability(EventModel(event), above=event.threshold, seed=seed)
    assert found.reliable and found.evaluations <= 5000
    assert found.estimate == pytest.approx(event.probability, rel=0.2)


@pytest.mark.parametrize("shape", [(-0.5, 1, 4, 2), (0.04, 20, 6, 300)], ids=str)
def test_the_density_is_that_of_the_placed_points(shape):
    event = paraboloid(*shape)
    fit = fitted(event, event.threshold, 0)
    white = np.random.default_rng(1).standard_normal((20, event.inputs))
    z = fit.place(white)
    jacobian = (fit.place(white[0] + np.eye(event.inputs)) - fit.place(white[0] - np.eye(event.inputs))) / 2
    expected = np.sum(z**2 - white**2, axis=1) / 2 - np.linalg.slogdet(jacobian)[1]
    assert fit.log_ratio(z) == pytest.approx(expected, abs=1e-8)
