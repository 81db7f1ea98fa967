"""pb.PDE on one core, for f and its gradient, beside a tuned DOLFINx loop and beside dolfinx-adjoint.

The problems are those of examples/, each with its first output alone.
"""

import importlib.util
from collections.abc import Callable
from functools import partial
from time import process_time

import numpy as np
import ufl

import pdebench as pb
from benchmarks.harness import figure, interleaved, run_cases
from benchmarks.plain_problem import PlainProblem, example_arguments, typical_points
from benchmarks.tuned_loop import TunedLoop

#: For each case: its example, its mesh, and the speed-up over the tuned loop that it should reach
PROBLEMS = {
    "advection": ("advection_diffusion", 128, 15),
    "nonlinear": ("nonlinear_diffusion", 128, 15),
    "elasticity": ("elasticity", 64, 8),
    "heat": ("heat", 64, 10),
    "stokes": ("stokes", 32, 0),
}
NO_ADJOINT = """\
  skipped, as dolfinx-adjoint is not installed. To add it without changing the environment:
    pip install --no-deps --target FOLDER "dolfinx-adjoint==0.4.*" fenicsx-compat pyadjoint-ad \\
        checkpoint_schedules sympy "mpmath<1.4"
  and run this again with PYTHONPATH=FOLDER"""


def both_ways(case: str) -> tuple[pb.PDE, PlainProblem]:
    example, mesh, _ = PROBLEMS[case]
    arguments = example_arguments(example)
    arguments |= {"mesh": mesh, "outputs": dict(list(arguments["outputs"].items())[:1])}
    return pb.PDE(**arguments, threads=1), PlainProblem(arguments)


def require_agreement(ours: Callable, theirs: Callable, x: np.ndarray) -> None:
    pairs = zip(("values", "gradients"), (1e-9, 1e-8), ours(x), theirs(x), strict=True)
    for name, tolerance, found, expected in pairs:
        scale = np.abs(expected).max()
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * scale, err_msg=name)
        figure(f"{name} differ by", np.abs(found - expected).max() / scale, "")


def each_sample(*entries: tuple[Callable, np.ndarray], rounds: int = 3) -> list[float]:
    """For each (function, points), the milliseconds of CPU time for one sample."""
    works = [partial(function, x) for function, x in entries]
    times = interleaved(*works, rounds=rounds, clock=process_time)
    return [1e3 * time / len(x) for time, (_, x) in zip(times, entries, strict=True)]


def beside(model: pb.PDE, others: dict[str, Callable], count: int, target: float) -> None:
    """All get the same `count` points, which a batched model gets several times. The first has the target."""
    x = typical_points(model, count)
    require_agreement(model.evaluate, next(iter(others.values())), x[:2])
    repeated = np.tile(x, (32 // count if model.batch > 1 else 1, 1))
    ours, *theirs = each_sample((model.evaluate, repeated), *((other, x) for other in others.values()))
    figure(f"pdebench ({model.solver_name}), mesh {model.settings.mesh}", ours, "ms")
    for name, time in zip(others, theirs, strict=True):
        figure(name, time, "ms")
        figure("speed-up", time / ours, "×", at_least=target)
        target = 0


def beside_loop(case: str) -> None:
    model, problem = both_ways(case)
    loop = TunedLoop(problem)
    loop.tune(typical_points(model, 2))
    others = {f"tuned DOLFINx loop ({loop.solver_name})": loop.evaluate}
    if loop.keep_below and not loop.is_linear:
        others["the same with a new factor in every Newton step"] = loop.keeping(0.0)
    beside(model, others, 8, PROBLEMS[case][2])


def beside_adjoint(case: str) -> None:
    if not importlib.util.find_spec("dolfinx_adjoint"):
        return print(NO_ADJOINT)
    from benchmarks.taped_loop import TapedLoop

    model, problem = both_ways(case)
    beside(model, {"dolfinx-adjoint (MUMPS)": TapedLoop(problem).evaluate}, 2, 30)


def own_diffusion() -> None:
    """The built-in benchmark, as a user would write it."""
    preset = pb.Diffusion(threads=1)
    own = pb.PDE(
        lambda u, v, w: (ufl.exp(w.log_a) * ufl.dot(ufl.grad(u), ufl.grad(v)) - v) * w.dx,
        mesh=preset.settings.mesh,
        inputs={"log_a": pb.RandomField()},
        dirichlet={"left": 0, "top": 0, "bottom": 0},
        outputs=lambda u, w: u * w.ds("right"),
        threads=1,
    )
    x = typical_points(preset, 256)
    require_agreement(own.evaluate, preset.evaluate, x[:2])
    written, built_in = each_sample((own.evaluate, x), (preset.evaluate, x), rounds=9)
    figure("the benchmark as a pb.PDE", written, "ms")
    figure("pb.Diffusion", built_in, "ms")
    figure("ratio", written / built_in, "×", at_most=2)


def pullback() -> None:
    probes = np.random.default_rng(0).uniform(0.05, 0.95, (100, 2)).tolist()
    arguments = example_arguments("advection_diffusion") | {"mesh": 128, "threads": 1}
    makers = {
        "advection-diffusion": lambda points: pb.PDE(**arguments | {"outputs": {"probe": points}}),
        "pb.Diffusion": lambda points: pb.Diffusion(output=[f"point:{a},{b}" for a, b in points], threads=1),
    }
    for name, make in makers.items():
        one, many = make(probes[:1]), make(probes)
        x, r = typical_points(one, 64), np.random.default_rng(1).standard_normal((64, len(probes)))
        expected = np.einsum("nq,nqm->nm", r[:2], many.evaluate(x[:2])[1])
        np.testing.assert_allclose(
            many.pullback(x[:2], r[:2]), expected, rtol=0, atol=1e-8 * abs(expected).max()
        )
        entries = (partial(one.pullback, r=r[:, :1]), x), (partial(many.pullback, r=r), x)
        single, hundred = each_sample(*entries, rounds=9)
        figure(f"{name} at mesh 128, one output", single, "ms")
        figure("100 outputs", hundred, "ms")
        figure("ratio", hundred / single, "×", at_most=1.5)


CASES = {
    **{case: partial(beside_loop, case) for case in PROBLEMS},
    **{f"{case}_adjoint": partial(beside_adjoint, case) for case in PROBLEMS if case != "stokes"},
    "own_diffusion": own_diffusion,
    "pullback": pullback,
}

if __name__ == "__main__":
    run_cases(__doc__, CASES)
