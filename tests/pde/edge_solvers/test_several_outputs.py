"""Outputs that share a factorisation, against the same outputs one at a time."""

from fractions import Fraction

import numpy as np
import pytest

import pdebench as pb
from pdebench.pde.edge_solvers.interface import DiffusionSolver

MIXED = ["flux:left", "point:0.31,0.6", "domain", "flux:right", "boundary:top", "point:0.9,0.1"]
FLOW = {"dirichlet": "left=1,right=0", "terms": 30}
BOTH = pytest.mark.parametrize("solver", ["batched", "petsc"])


def points(count, seed=0):
    return np.random.default_rng(seed).standard_normal((count, 30))


def close(found, expected, tolerance):
    return (np.linalg.norm(found - expected, axis=-1) <= tolerance * np.linalg.norm(expected, axis=-1)).all()


@BOTH
@pytest.mark.parametrize("degree", [1, 2])
def test_each_output_is_what_it_is_alone(solver, degree, monkeypatch):
    settings, x = {**FLOW, "mesh": 7, "degree": degree, "solver": solver}, points(11)
    model, r = pb.Diffusion(**settings, output=MIXED), np.random.default_rng(1).standard_normal((11, 6))
    alone = [pb.Diffusion(**settings, output=output).evaluate(x) for output in MIXED]
    f, gradients = (np.stack(parts, axis=1) for parts in zip(*alone, strict=True))
    assert model.output_names == tuple(MIXED)
    assert model.evaluate(x)[0] == pytest.approx(f, rel=1e-11) and close(
        model.evaluate(x)[1], gradients, 1e-11
    )

    def no_second_attempt(self, expansion, x, doubtful):
        assert not doubtful.any()
        return ()

    monkeypatch.setattr(DiffusionSolver, "_one_by_one", no_second_attempt)
    assert model.values(x) == pytest.approx(f, rel=1e-11)
    assert close(model.pullback(x, r), np.einsum("nq,nqm->nm", r, gradients), 1e-11)
    assert model.evaluate(x[:0])[1].shape == (0, 6, 30) and model.pullback(x[:0], r[0]).shape == (0, 30)


@pytest.mark.parametrize("field", [{"mesh": 9}, {"mesh": 70, "kernel": "matern"}])
def test_neighbours_and_threads_change_no_bit(field):
    outputs = MIXED + [f"point:{s},0.45" for s in np.linspace(0.1, 0.8, 7)]
    model, threaded = (pb.Diffusion(**FLOW, **field, output=outputs, threads=n) for n in (1, 3))
    x, r = points(43), np.random.default_rng(1).standard_normal((43, 13))
    pulled, (f, gradients) = model.pullback(x, r), model.evaluate(x)
    assert np.array_equal(model.values(x), f)
    for other, rows in ((threaded, slice(None)), (model, [42]), (model, [17, 3])):
        assert np.array_equal(other.evaluate(x[rows])[1], gradients[rows])
        assert np.array_equal(other.pullback(x[rows], r[rows]), pulled[rows])


@pytest.mark.parametrize(("degree", "variance"), [(1, 1), (2, 1), (1, 400)])
def test_tangents_give_what_adjoints_give(degree, variance, monkeypatch):
    outputs = MIXED + [f"point:{s},0.45" for s in np.linspace(0.01, 0.9, 25)]
    settings = FLOW | {"terms": 10, "mesh": 7, "degree": degree, "variance": variance, "mean": -20}
    model, x = pb.Diffusion(**settings, output=outputs), points(11)[:, :10]
    solver, repeated = model._engine.solver, []
    expected = solver._by_adjoints(model._engine.expansion, x)
    monkeypatch.setattr(
        solver, "_by_adjoints", lambda *given, own=solver._by_adjoints: repeated.append(1) or own(*given)
    )
    f, gradients = model.evaluate(x)
    sizes = np.abs(expected[1]).max(axis=2) + 1e-4 * np.abs(f)
    assert (
        np.array_equal(f, expected[0]) and (np.abs(gradients - expected[1]).max(axis=2) <= 1e-7 * sizes).all()
    )
    assert variance > 1 or not repeated
    assert np.array_equal(model.evaluate(x[[9, 2]])[1], gradients[[9, 2]])


def exact_solution(fields, cells_a, divisions):
    """u in rational arithmetic, and the flux out of each node, for u = 1 on the left and 0 on the right."""
    grid = np.rint(fields.points * divisions).astype(int)
    matrix = np.full((len(grid), len(grid)), Fraction(0))
    for cell, a in zip(fields.cells, cells_a, strict=True):
        for i in cell:
            for j in cell[np.abs(grid[cell] - grid[i]).sum(axis=1) == 1]:
                matrix[i, [i, j]] += [Fraction(a) / 2, -Fraction(a) / 2]
    rows, free = matrix.copy(), np.flatnonzero(grid[:, 0] % divisions)
    for pivot in free:
        rows[pivot] /= rows[pivot, pivot]
        for other in free[free != pivot]:
            rows[other] -= rows[other, pivot] * rows[pivot]
    u = np.array([Fraction(int(i == 0)) for i in grid[:, 0]])
    u[free] = -rows[free] @ u
    return grid, u, -matrix @ u


@BOTH
@pytest.mark.parametrize("variance", [1, 256, 576])
def test_high_contrast_is_exact_for_every_output(solver, variance):
    """The fluxes are at different levels of u. PETSc may refuse only samples of extreme contrast."""
    settings = {**FLOW, "mesh": 4, "length": 0.1, "variance": variance, "source": 0}
    outputs, x = ["flux:left", "flux:right", "point:0.75,0.5", "point:0.25,1"], points(6, seed=variance)
    model = pb.Diffusion(**settings, output=outputs, solver=solver)
    x = np.vstack([x, x[:2] / np.sqrt(variance)])
    alone = [pb.Diffusion(**settings, output=output, solver="batched") for output in outputs]
    known = alone[1].many_fields(x)
    assert np.ptp(known.log_a, axis=1).max() > 2 * np.sqrt(variance)
    for point, log_a in zip(x, known.log_a, strict=True):
        grid, u, flux = exact_solution(known, np.exp(log_a), 4)
        exact = [flux[grid[:, 0] == i].sum() for i in (0, 4)]
        exact += [u[(grid == node).all(axis=1)][0] for node in ((3, 2), (1, 4))]
        try:
            values, (f, gradients) = model.values(point), model.evaluate(point)
            pulled = [model.pullback(point, r) for r in np.eye(4)]
        except pb.SampleError as error:
            assert solver == "petsc" and np.ptp(log_a) > np.log(1e12), error
            continue
        for found in (f, values):
            assert found == pytest.approx(np.array(exact, float), rel=1e-8, abs=0)
        for output, one in enumerate(alone):
            slope = one.evaluate(point)[1]
            allowed = 1e-7 * (np.linalg.norm(slope) + abs(f[output]))
            assert np.linalg.norm([gradients[output] - slope, pulled[output] - slope]) < allowed


@BOTH
def test_overflow_names_the_sample(solver):
    model, x = pb.Diffusion(**FLOW, mesh=6, output=MIXED, solver=solver), points(11)
    x[9, 0] = 900
    for call in (model.evaluate, model.values, lambda x: model.pullback(x, np.ones(6))):
        with pytest.raises(pb.SampleError, match=r"sample 9 .*overflow"):
            call(x)
    assert np.isfinite(model.evaluate(x[:9])[1]).all()
