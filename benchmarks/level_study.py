"""How often the intervals of multilevel runs, and of runs with the mesh auto, hold the truth.

python -m benchmarks.level_study [--seeds 100] [meshes] [models] [auto]
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

import pdebench as pb
from benchmarks.hard_study import exit_with_verdict
from benchmarks.harness import scratch
from benchmarks.level_truths import TERMS, by_quadrature, extrapolated, l_shape
from benchmarks.turned_functions import CASES, Hard
from pdebench.catalogue.analytic.input_factors import LINE, ONE, bell, hinge, sine
from pdebench.catalogue.analytic.separable_sum import Truth

#: The most that may be reliable and miss, for each estimate
ALLOWED = 0.10
#: A name, the run for a seed, and what it should find
Case = tuple[str, Callable[..., pb.Run], Truth]
FIELDS = {
    "long": {},
    "short": {"length": 0.01},
    "σ² = 16": {"variance": 16},
    "Matérn": {"kernel": "matern", "length": 0.1},
}


def plain_truth(model: pb.Model, samples: int) -> Truth:
    run = pb.sample(model, samples, seed=1001, keep=1000)
    return Truth(run.space.eigenvalues, run.mean, run.std)


def meshes() -> Iterator[Case]:
    """Against a much larger plain run on the same mesh."""
    for name, field in FIELDS.items():
        model = pb.Diffusion(mesh=128, **field)
        # At high variance a run at 2% takes 2¹⁷ samples itself, so a truth of that size is no better.
        truth = plain_truth(model, 2**21 if "variance" in field else 2**17)
        for tolerance in ("5%", "2%"):
            yield (
                f"{name}, {tolerance}",
                partial(pb.sample, model, method="multilevel", tolerance=tolerance),
                truth,
            )


def models() -> Iterator[Case]:
    """Cheaper models that are wrong in ways chosen to fool the levels."""
    faults = {
        "lacks a hump": ("hard-faint-hump", lambda terms: terms[:1]),
        "lacks a far hump": ("hard-hidden-hump", lambda terms: terms[:1]),
        "lacks a kink": ("hard-mild-kink", lambda terms: terms[:1]),
        "has a false kink": ("hard-near-line", lambda terms: [*terms, (5, ONE, hinge(2.8))]),
        "has a faint false kink": ("hard-near-line", lambda terms: [*terms, (2, ONE, hinge(2.6))]),
        "has a false peak": ("hard-product", lambda terms: [*terms, (2, bell(-30, 1), bell(-30, 0.5))]),
        "has a false input": ("hard-exp", lambda terms: [*terms, (0.1, ONE, sine(1))]),
        "is offset": ("hard-two-exps", lambda terms: [*terms, (50, ONE)]),
        "is 5% off": ("hard-polynomial", lambda terms: [(1.05 * scale, *rest) for scale, *rest in terms]),
        "is unrelated": ("hard-two-exps", lambda terms: [(1, ONE, LINE)]),
    }
    for name, (function, spoil) in faults.items():
        model = Hard(CASES[function], 10)
        cheap = Hard(replace(model.function, terms=spoil(model.function.terms)), 10)
        turned = Hard(CASES["hard-product"], 10).basis
        model.basis, cheap.basis = (turned[:, : each.function.inputs] for each in (model, cheap))
        yield (
            f"a model that {name}",
            partial(pb.sample, model, levels=[cheap], tolerance="1%"),
            model.function.truth,
        )


def auto() -> Iterator[Case]:
    """Against quadrature on fine meshes of degree 2."""
    problems = {
        "average on a side": {},
        "point": {"output": "point:0.3,0.7"},
        "point near a corner": {"output": "point:0.93,0.11", "length": 0.2},
        "flux": {"output": "flux:left", "length": 0.2},
    }
    for name, settings in problems.items():
        truth = by_quadrature(pb.Diffusion(mesh=160, degree=2, terms=TERMS, **settings))
        yield from _to_tolerances(name, pb.Diffusion(mesh="auto", terms=TERMS, **settings), truth)
    with scratch() as folder:
        problem = partial(pb.Diffusion, terms=TERMS, dirichlet="all", output="domain")
        truth = extrapolated(
            *(by_quadrature(problem(l_shape(folder, n), degree=2)) for n in (64, 128)), 4 / 3
        )
        for name, sizes in {
            "doubled": (8, 16, 32, 64, 128, 256),
            "uneven": (6, 10, 22, 34, 70, 110, 240),
        }.items():
            listed = ",".join(l_shape(folder, size) for size in sizes)
            yield from _to_tolerances(f"L-shape, {name}", problem(f"auto:{listed}"), truth)


def _to_tolerances(name: str, model: pb.Model, truth: Truth) -> Iterator[Case]:
    for tolerance in ("5%", "0.5%"):
        yield f"{name}, {tolerance}", partial(pb.sample, model, tolerance=tolerance, eigenvalues=2), truth


def misses(run: pb.Run, truth: Truth) -> np.ndarray:
    """For the mean, the standard deviation and each eigenvalue."""
    moments, values = run.moments, truth.eigenvalues
    low, high = run.space.intervals[: len(values)].T
    off = np.abs([moments.mean - truth.mean, moments.std - truth.std])
    return np.append(
        off > 1.96 * np.array([moments.mean_error, moments.std_error]), (values < low) | (values > high)
    )


def study(case: Case, seeds: int) -> float:
    name, sample, truth = case
    rows, levels = [], Counter()
    for seed in range(seeds):
        run = sample(seed=seed)
        rows.append([run.reliable, *misses(run, truth) & run.reliable])
        levels[", ".join(level.name.removeprefix("mesh ").rpartition("/")[2] for level in run.levels)] += 1
    reliable, *fooled = np.mean(rows, axis=0)
    print(
        f"{name:34} {reliable:8.0%} | {fooled[0]:4.0%} {fooled[1]:4.0%} {max(fooled[2:8]):6.0%} "
        f"{max(fooled[8:], default=0):6.0%} | {levels.most_common(1)[0][0]}",
        flush=True,
    )
    return max(fooled)


if __name__ == "__main__":
    studies = {"meshes": meshes, "models": models, "auto": auto}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=list(studies))
    parser.add_argument("--seeds", type=int, default=100)
    given = parser.parse_args()
    print(f"{'reliable and missed:':>43} | mean  std  λ₁-λ₆  later | commonest levels")
    exit_with_verdict(
        max(study(case, given.seeds) for name in given.names for case in studies[name]()), ALLOWED
    )
