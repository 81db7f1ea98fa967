import numpy as np
import pytest

import pdebench as pb
from pdebench.solvers import choice


def test_threads_change_no_bit():
    x = np.random.default_rng(0).standard_normal((203, 100))
    (f, gradients), (other_f, others) = (pb.Diffusion(mesh=24, threads=n).evaluate(x) for n in (1, 3))
    assert np.array_equal(f, other_f) and np.array_equal(gradients, others)


def test_exp_is_accurate_over_its_range():
    """f is inversely proportional to a constant coefficient."""
    base = pb.Diffusion(mesh=4, terms=1)
    means = np.random.default_rng(0).uniform(-300, 300, 50)
    values = [base.with_field(mean=mean).values([[0.0]])[0] for mean in means]
    assert values * np.exp(means) == pytest.approx(base.values([[0.0]])[0], rel=1e-14)


def test_auto_moves_to_petsc_when_the_factors_do_not_fit(monkeypatch):
    assert pb.Diffusion().solver_name == "batched"
    monkeypatch.setattr(choice, "memory_per_rank", lambda: 1e6)
    assert pb.Diffusion(mesh=64).solver_name == "petsc"
