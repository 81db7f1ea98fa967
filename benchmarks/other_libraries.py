"""The benchmark at mesh 128 on one core, beside two libraries that the environment lacks: MKL and NGSolve."""

import importlib.util
from collections.abc import Callable
from ctypes import byref, c_int32
from functools import partial

import numpy as np
from scipy import sparse

import pdebench as pb
from benchmarks.baselines import BLOCK, AssemblyMap, DolfinxLoop, Problem
from benchmarks.harness import figure, points, run_cases, seconds_per_sample

MISSING = """\
  skipped, as {0} is not installed. To add it without changing the environment:
    python -m venv --system-site-packages FOLDER && FOLDER/bin/pip install {0}
  and run this again with FOLDER/bin/python"""
#: PARDISO's phases, and its code for a symmetric positive definite matrix
_ANALYSE, _FACTOR_AND_SOLVE, _DEFINITE = 11, 23, 2


class PardisoMap(AssemblyMap):
    """The assembly map with MKL PARDISO. pypardiso only loads it, as it would repeat the analysis."""

    def __init__(self, problem: Problem) -> None:
        import pypardiso

        super().__init__(problem)
        places = self.matrix.copy()
        places.data = np.arange(1.0, places.nnz + 1)
        upper = sparse.triu(places, format="csr")
        self._upper, self._pattern = upper.data.astype(int) - 1, (upper.indptr, upper.indices)
        self._pardiso, self._handle = pypardiso.ps.libmkl.pardiso, np.zeros(64, np.int64)
        # Our own settings; METIS; no refinement; indices from 0
        self._settings = np.zeros(64, np.int32)
        self._settings[[0, 1, 7, 34]] = 1, 2, 0, 1
        self._call(_ANALYSE, self.loads)
        self.solver_name, self._solve = "PARDISO", partial(self._call, _FACTOR_AND_SOLVE)

    def _call(self, phase: int, loads: np.ndarray) -> np.ndarray:
        values, x, error = self.matrix.data[self._upper], np.empty_like(loads), c_int32()
        numbers = [byref(c_int32(each)) for each in (1, 1, _DEFINITE, phase, len(loads), loads.shape[1], 0)]
        arrays = self._handle, values, *self._pattern, self._settings, loads, x
        handle, *matrix, settings, b, out = map(np.ctypeslib.as_ctypes, (each.T for each in arrays))
        self._pardiso(
            handle, *numbers[:5], *matrix, None, numbers[5], settings, numbers[6], b, out, byref(error)
        )
        assert not error.value
        return x


class NgsolveLoop:
    """NGSolve assembles and factors, on the same cells, and reuses its matrix and symbolic factor."""

    solver_name = "sparsecholesky"

    def __init__(self, problem: Problem) -> None:
        import ngsolve as ng

        mesh, self._modes = ng.Mesh(_netgen_mesh(problem)), problem.modes
        space, cells = ng.H1(mesh, order=1, dirichlet="wall"), ng.L2(mesh, order=0)
        (trial, test), self._a = space.TnT(), ng.GridFunction(cells)
        self._a.Set(1)
        self._states = u, adjoint = ng.GridFunction(space), ng.GridFunction(space)
        self._form = ng.BilinearForm(
            self._a * ng.grad(trial) * ng.grad(test) * ng.dx, symmetric=True
        ).Assemble()
        self._loads = [ng.LinearForm(test * measure).Assemble().vec for measure in (ng.dx, ng.ds("output"))]
        self._energy = ng.LinearForm((ng.grad(u) * ng.grad(adjoint) * cells.TestFunction()).Compile() * ng.dx)
        self._inverse = self._form.mat.Inverse(space.FreeDofs(), self.solver_name)

    def evaluate(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        f, coefficients = np.empty(len(x)), np.exp(x @ self._modes.T)
        for row, a in enumerate(coefficients):
            self._a.vec.FV().NumPy()[:] = a
            self._form.Assemble()
            self._inverse.Update()
            for state, load in zip(self._states, self._loads, strict=True):
                state.vec.data = self._inverse * load
            f[row] = self._loads[1].InnerProduct(self._states[0].vec)
            a *= self._energy.Assemble().vec.FV().NumPy()
        return f, -(coefficients @ self._modes)


def _netgen_mesh(problem: Problem) -> object:
    from netgen.meshing import Mesh

    mesh, geometry, side = Mesh(dim=2), problem.domain.geometry, 128
    mesh.AddPoints(geometry.x.copy())
    cells = geometry.dofmaps[0][np.argsort(problem.cell_space.dofmap.list[:, 0])]
    mesh.AddElements(dim=2, index=mesh.AddRegion("square", dim=2), data=cells, base=0)
    edges = cells[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2)
    middles = np.rint(2 * side * geometry.x[edges, :2].mean(axis=1))
    on_right, outside = middles[:, 0] == 2 * side, (middles % (2 * side) == 0).any(axis=1)
    for name, chosen in (("wall", outside & ~on_right), ("output", on_right)):
        mesh.AddElements(dim=1, index=mesh.AddRegion(name, dim=1), data=edges[chosen], base=0)
    return mesh


def beside(package: str, make: Callable) -> None:
    if not importlib.util.find_spec(package):
        return print(MISSING.format(package))
    model, problem = pb.Diffusion(threads=1), Problem(128)
    loop, other = DolfinxLoop(problem), make(problem)
    for ours, theirs in zip(model.evaluate(points(2)), other.evaluate(points(2)), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-10 * np.abs(theirs).max())
    ours, looped, theirs = seconds_per_sample(*((each.evaluate, BLOCK) for each in (model, loop, other)))
    figure("pdebench", 1e3 * ours, "ms")
    figure("tuned DOLFINx loop", 1e3 * looped, "ms")
    figure(f"{type(other).__name__} ({other.solver_name})", 1e3 * theirs, "ms")
    figure("speed-up over it", theirs / ours, "×")


CASES = {
    "pardiso": partial(beside, "pypardiso", PardisoMap),
    "ngsolve": partial(beside, "ngsolve", NgsolveLoop),
}

if __name__ == "__main__":
    run_cases(__doc__, CASES)
