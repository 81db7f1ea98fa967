"""How often a run is called reliable while an interval misses, on functions chosen to fool the estimator.

python -m benchmarks.hard_study [--seeds N] [--samples N] [--method mc] [--keep N] [--inputs 0 30] [NAME ...]
"""

import argparse
from collections.abc import Iterable
from typing import NamedTuple, NoReturn

import numpy as np

import pdebench as pb
from benchmarks.turned_functions import CASES, Hard

#: The most that may be reliable and miss, for each of λ₁, λ₂, the mean and the standard deviation
ALLOWED = 0.12


class Score(NamedTuple):
    reliable: float
    #: The shares of all runs that are reliable and miss λ₁, λ₂, the mean and the standard deviation
    fooled: np.ndarray
    #: Medians over the runs, relative to λ₁
    error: float
    half_width: float
    samples: float


def misses(run: pb.Run, truth) -> np.ndarray:
    low, high = np.vstack([run.space.intervals, [0, 0]])[:2].T
    moments = run.moments
    return np.array(
        [
            *((truth.eigenvalues < low) | (truth.eigenvalues > high)),
            abs(moments.mean - truth.mean) > 1.96 * moments.mean_error,
            abs(moments.std - truth.std) > 1.96 * moments.std_error,
        ]
    )


def score(model: Hard, seeds: int, **options) -> Score:
    truth, rows = model.function.truth, []
    for seed in range(seeds):
        run = pb.sample(model, seed=seed, **options)
        error = abs(run.space.eigenvalues[0] / truth.eigenvalues[0] - 1)
        half_width = np.ptp(run.space.intervals[0]) / 2 / truth.eigenvalues[0]
        rows.append([run.reliable, *run.reliable & misses(run, truth), error, half_width, run.sample_count])
    shares = np.mean(rows, axis=0)
    return Score(shares[0], shares[1:5], *np.median(rows, axis=0)[5:])


def exit_with_verdict(worst: float, allowed: float) -> NoReturn:
    print(f"At worst {worst:.0%} were reliable and missed; {allowed:.0%} are allowed.")
    raise SystemExit(int(worst > allowed))


def study_parser(about: str, cases: Iterable[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=about.splitlines()[0])
    parser.add_argument("names", nargs="*", default=list(cases))
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--samples", type=int)
    parser.add_argument("--keep", type=int)
    parser.add_argument("--method", default="auto")
    return parser


def main() -> None:
    parser = study_parser(__doc__, CASES)
    parser.add_argument("--inputs", type=int, nargs="+", default=[0, 30], help="0 leaves a function as it is")
    given = parser.parse_args()
    print(f"{'f':20} inputs reliable | missed λ₁   λ₂ mean  std | λ₁'s error, half-width | samples")
    worst = 0.0
    for name in given.names:
        for inputs in given.inputs:
            model = Hard(CASES[name], inputs)
            found = score(model, given.seeds, samples=given.samples, method=given.method, keep=given.keep)
            worst = max(worst, *found.fooled)
            print(
                f"{name:20} {len(model.inputs):6} {found.reliable:8.0%} |     ",
                *(f"{share:4.0%}" for share in found.fooled),
                f"| {found.error:10.2%} {found.half_width:11.2%} | {found.samples:7,.0f}",
                flush=True,
            )
    exit_with_verdict(worst, ALLOWED)


if __name__ == "__main__":
    main()
