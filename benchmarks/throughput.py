"""Samples of f and its gradient per second on one core, beside the tuned library loops."""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np

import pdebench as pb
from benchmarks.baselines import BLOCK, AssemblyMap, Baseline, DolfinxLoop, Problem, write_unstructured_square
from benchmarks.harness import (
    execute,
    figure,
    interleaved,
    points,
    run_cases,
    scratch,
    seconds_per_sample,
)
from pdebench.linalg import analyse
from pdebench.linalg.cholesky.fused_pass import fused_pass
from pdebench.linalg.lanes import LANES, lane_array
from pdebench.pde.edge_solvers.coefficient import arrays_for, set_coefficient
from pdebench.pde.edge_solvers.edge_plan import edge_supernodes

NAMES = {DolfinxLoop: "tuned DOLFINx loop", AssemblyMap: "assembly map"}


def require_agreement(model: pb.Diffusion, baseline: Baseline) -> None:
    x = points(2)
    tolerance = 1e-8 if baseline.solver_name.startswith("CG") else 1e-10
    for ours, theirs in zip(model.evaluate(x), baseline.evaluate(x), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * np.abs(theirs).max())


def compare(
    mesh: int | str, targets: dict[type[Baseline], float], steps: tuple[int, int] = (BLOCK, 16)
) -> None:
    """`steps` are the fewest points that the product and a baseline get in one call."""
    model, problem = pb.Diffusion(mesh=mesh, threads=1), Problem(mesh)
    baselines = [kind(problem) for kind in targets]
    for baseline in baselines:
        require_agreement(model, baseline)
    entries = [(model.evaluate, steps[0]), *((baseline.evaluate, steps[1]) for baseline in baselines)]
    ours, *theirs = seconds_per_sample(*entries, rounds=3 if mesh == 512 else 15)
    figure(f"pdebench ({model.solver_name})", 1e3 * ours, "ms")
    for baseline, time in zip(baselines, theirs, strict=True):
        name = NAMES[type(baseline)]
        figure(f"{name} ({baseline.solver_name})", 1e3 * time, "ms")
        figure(f"speed-up over the {name}", time / ours, "×", at_least=targets[type(baseline)])


def unstructured() -> None:
    with scratch() as folder:
        compare(str(write_unstructured_square(folder / "square.msh")), {DolfinxLoop: 8})


def single() -> None:
    def one_by_one(evaluate: Callable) -> tuple[Callable, int]:
        return (lambda x: [evaluate(row[None]) for row in x]), 1

    model, loop = pb.Diffusion(threads=1), DolfinxLoop(Problem(128))
    ours, theirs = seconds_per_sample(one_by_one(model.evaluate), one_by_one(loop.evaluate))
    figure("pdebench, one sample a call", 1e3 * ours, "ms")
    figure(f"tuned DOLFINx loop ({loop.solver_name})", 1e3 * theirs, "ms")
    figure("speed-up", theirs / ours, "×", at_least=1.5)


def dgemm() -> None:
    model, square = pb.Diffusion(threads=1), points(1000, 1000)
    system, plan, repeats = model._engine.solver.system, model._engine.solver.plan, 50
    batch, factor = arrays_for(model._engine.expansion), lane_array(plan.entries)
    set_coefficient(model._engine.expansion, batch, points(LANES))
    ours, blas = interleaved(
        lambda: [fused_pass(plan, batch.a[0], factor, lane_array(0), False, True) for _ in range(repeats)],
        lambda: square @ square,
    )
    rate = 2 * edge_supernodes(system).multiplications * LANES * repeats / ours
    peak = 2 * len(square) ** 3 / blas
    figure("assembly and factorisation at mesh 128", rate / 1e9, "Gflop/s")
    figure("dgemm", peak / 1e9, "Gflop/s")
    figure("share", 100 * rate / peak, "%")


def factor_and_solve(mesh: int, sides: int) -> None:
    """linalg's plain interface, with its checks and copies, on stiffness matrices of random coefficients."""
    problem = Problem(mesh)
    baseline = AssemblyMap(problem)  # picks the fastest of CHOLMOD's modes and orderings
    values = np.array([baseline.matrix_values(np.exp(problem.modes @ x)) for x in points(16)])
    b, solver = points(baseline.matrix.shape[0], sides), analyse(baseline.matrix)
    works = (
        lambda: solver.factor(values).solve(b[None]),
        lambda: [baseline.solve_with(one, np.asfortranarray(b)) for one in values],
    )
    found, expected = (work() for work in works)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-10 * np.abs(expected).max())
    ours, theirs = interleaved(*works, rounds=15)
    figure(f"linalg, one factor and {sides} solves at mesh {mesh}", 1e3 * ours / len(values), "ms")
    figure(baseline.solver_name, 1e3 * theirs / len(values), "ms")
    figure("speed-up", theirs / ours, "×")


def linalg() -> None:
    for mesh, sides in ((32, 2), (128, 2), (128, 20)):
        factor_and_solve(mesh, sides)


def avx2() -> None:
    """The headline case with Numba, but not the baseline's BLAS, kept from wider vectors."""
    limits = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
    code = "from benchmarks.throughput import *; compare(128, {DolfinxLoop: 25})"
    print(execute(sys.executable, "-c", code, OMP_NUM_THREADS="1", **limits), end="")


CASES = {
    "mesh32": partial(compare, 32, {DolfinxLoop: 25, AssemblyMap: 0}, (16 * BLOCK, BLOCK)),
    "mesh128": partial(
        compare, 128, {DolfinxLoop: 32 if LANES == 8 else 25, AssemblyMap: 10}, (BLOCK, BLOCK)
    ),
    "mesh512": partial(compare, 512, {DolfinxLoop: 8}, (16, 4)),
    "unstructured": unstructured,
    "cube24": partial(compare, "cube:24", {DolfinxLoop: 3}, (16, 8)),
    "single": single,
    "dgemm": dgemm,
    "linalg": linalg,
    "avx2": avx2,
}

if __name__ == "__main__":
    run_cases(__doc__, CASES)
