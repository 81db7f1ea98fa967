"""The computation of references, where the answers are known."""

import json

import numpy as np
import pytest

import pdebench as pb
from pdebench.catalogue.integration import IntegratedLevel, integrate
from pdebench.catalogue.recompute import recompute
from pdebench.catalogue.replicate_errors import values_and_errors


def misses(levels, exact, seeds=20):
    """By quantity, (seeds, entries) distances from the truth, in the stated errors."""
    found = [values_and_errors(integrate(levels, seed)) for seed in range(seeds)]
    return {
        key: np.array([(one[key][0] - value) / one[key][1] for one in found]) for key, value in exact.items()
    }


def rms(values):
    return np.sqrt(np.mean(values**2, axis=0))


@pytest.mark.parametrize("name", ["ishigami", "hard-product", "hard-squares"])
def test_the_errors_are_honest_even_where_eigenvalues_are_equal(name):
    problem = pb.problem(name)
    exact = {key: known.value for key, known in problem.reference.items() if "sobol" not in key}
    exact.pop("w1", None)
    for distances in misses([IntegratedLevel(problem.model, 128)], exact).values():
        assert np.all((rms(distances) > 0.3) & (rms(distances) < 1.8))


def test_a_coarse_level_adds_no_bias_to_the_moments_or_the_joint_matrix(outputs):
    rates = np.array([[0.5, 0.2, 0], [0.5, 0, 0.3]])
    fine, coarse = (outputs([outputs.growth(*row) for row in rates * scale]) for scale in (1, 0.8))
    squares = (rates**2).sum(axis=1)
    values, vectors = np.linalg.eigh(rates.T / -np.expm1(-squares) @ rates)
    exact = {"mean": np.exp(squares / 2), "variance": np.exp(squares) * np.expm1(squares)}
    exact["w1"] = vectors[:, -1] * np.sign(vectors[np.abs(vectors[:, -1]).argmax(), -1])
    levels = [IntegratedLevel(coarse, 256), IntegratedLevel(fine, 64)]
    assert all(np.all(rms(each) < 1.8) for each in misses(levels, exact).values())
    found, errors = values_and_errors(integrate(levels, 0))["eigenvalues"]
    assert np.all(np.abs(found - values[::-1])[:2] < 5 * errors[:2])


def test_a_short_computation_agrees_with_the_stored_one_and_names_itself():
    found = json.loads(recompute("aquifer", ["64"], seed=3))
    assert found["command"] == "python -m pdebench.catalogue.recompute aquifer 64 --seed 3"
    for quantity, known in pb.problem("aquifer").reference.items():
        own = found["reference"][quantity]
        assert np.all(np.abs(own["value"] - known.value) < 6 * np.array(own["error"]))


@pytest.mark.parametrize("level", ["100", "0", "32:", "many", "-4"])
def test_a_bad_level_is_refused(level):
    with pytest.raises(pb.InputError, match="power of 2"):
        recompute("ishigami", [level])
