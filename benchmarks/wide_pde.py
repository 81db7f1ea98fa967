"""Many kinds of pb.PDE on one core, at a small size and at ten times the usual one, beside the tuned loop.

Each is timed in full batches, with one sample a call, and through PETSc, which `auto` should not have picked.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import process_time

import numpy as np

import pdebench as pb
from benchmarks import wide_problems as problems
from benchmarks.any_pde import each_sample
from benchmarks.harness import figure, run_cases, scratch, seconds
from benchmarks.plain_problem import PlainProblem, typical_points
from benchmarks.tuned_loop import TunedLoop

Maker = Callable[[Path, int], problems.Arguments]
#: For each kind: what makes it, and its small, usual and large sizes. The last has ten times the usual work.
KINDS: dict[str, tuple[Maker, int, int, int]] = {
    "advection": (problems.advection, 9, 70, 220),
    "degree2": (problems.quadratic, 6, 35, 110),
    "elasticity": (partial(problems.example, "elasticity"), 9, 60, 190),
    "solid": (problems.solid, 4, 11, 24),
    "cube": (problems.in_a_cube, 4, 16, 35),
    "nonlinear": (partial(problems.example, "nonlinear_diffusion"), 9, 60, 190),
    "heat": (partial(problems.example, "heat"), 9, 40, 126),
    "stokes": (partial(problems.example, "stokes"), 6, 20, 63),
    "discontinuous": (problems.discontinuous, 6, 30, 95),
    "unstructured": (problems.unstructured, 9, 70, 220),
    "curved": (problems.curved, 6, 35, 110),
    "fields": (problems.several_fields, 9, 70, 220),
    "steps": (problems.many_steps, 10, 100, 1000),
    "outputs": (problems.many_outputs, 10, 100, 1000),
    "fast_outputs": (problems.fast_outputs, 10, 100, 1000),
    "terms": (problems.many_terms, 10, 100, 1000),
}


def one_by_one(evaluate: Callable) -> Callable:
    return lambda x: [evaluate(row[None]) for row in x]


def lasting(evaluate: Callable, x: np.ndarray, step: int) -> tuple[Callable, np.ndarray]:
    """Warm it up, and give it the multiple of `step` points that takes about 0.2 s."""
    evaluate(x[:step])
    return evaluate, x[: step * max(1, round(0.2 / seconds(lambda: evaluate(x[:step]), process_time)))]


def compare(make: Maker, size: int) -> None:
    with scratch() as folder:
        arguments = make(folder, size)
        model, loop = pb.PDE(**arguments, threads=1), TunedLoop(PlainProblem(arguments))
        other = pb.PDE(**arguments, threads=1, solver="petsc")
    loop.tune((x := typical_points(model, 256))[:2])
    for ours, theirs in zip(model.evaluate(x[:1]), loop.evaluate(x[:1]), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-7 * np.abs(theirs).max())
    batched, single, rival, looped, looped_singly = each_sample(
        lasting(model.evaluate, x, model.batch),
        lasting(one_by_one(model.evaluate), x, 1),
        lasting(other.evaluate, x, other.batch),
        lasting(loop.evaluate, x, 2),
        lasting(one_by_one(loop.evaluate), x, 1),
    )
    figure(f"pdebench ({model.solver_name}), size {size}", batched, "ms")
    figure(f"speed-up over the tuned loop ({loop.solver_name})", looped / batched, "×", at_least=1)
    figure("the same with one sample a call", looped_singly / single, "×", at_least=1)
    figure("auto over the petsc solver", batched / rival, "×", at_most=1.2)


CASES = {
    f"{kind}{ending}": partial(compare, make, size)
    for kind, (make, *sizes) in KINDS.items()
    for ending, size in zip(("_small", "", "_large"), sizes, strict=True)
}

if __name__ == "__main__":
    run_cases(__doc__, CASES, slow=[case for case in CASES if case.endswith("_large")])
