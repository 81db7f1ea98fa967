import numpy as np
import pytest

import pdebench as pb
from pdebench.pde.edge_solvers import choice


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


@pytest.mark.parametrize("count", [5, 31, 77])
def test_a_large_table_of_modes_gives_each_sample_its_own_result(count):
    """Such a table is read once for several parts, while each pass overlaps two of them."""
    settings = {"mesh": 29, "kernel": "matern", "length": 0.2, "terms": 200}
    model, x = pb.Diffusion(**settings, threads=1), np.random.default_rng(count).standard_normal((count, 200))
    f, gradients = model.evaluate(x)
    alone = [model.evaluate(row[None]) for row in x]
    assert np.array_equal(f, [one[0][0] for one in alone])
    assert np.array_equal(gradients, [one[1][0] for one in alone])
    assert np.array_equal(model.values(x), f)
    other_f, others = pb.Diffusion(**settings, solver="petsc").evaluate(x[-3:])
    assert f[-3:] == pytest.approx(other_f, rel=1e-11) and gradients[-3:] == pytest.approx(others, abs=1e-12)


def test_a_long_call_does_not_drift():
    """Unused parts of the factor are never cleared within a call, and must never be read."""
    model, x = (
        pb.Diffusion(mesh=20, variance=16, threads=1),
        np.random.default_rng(0).standard_normal((8, 100)),
    )
    f, gradients = model.evaluate(np.tile(x, (500, 1)))
    assert np.array_equal(f[-8:], f[:8]) and np.array_equal(gradients[-8:], gradients[:8])
