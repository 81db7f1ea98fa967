"""How often the intervals miss when failures are skipped, against exact integrals over where a model works.

python -m benchmarks.failure_study [--seeds 100] [--samples N] [--method mc] [--outputs 2] [NAME ...]
"""

import numpy as np

import pdebench as pb
from benchmarks.failing_models import CASES, FailingCase, FailingModel
from benchmarks.hard_study import ALLOWED, exit_with_verdict, misses, study_parser


def trial(case: FailingCase, seed: int, outputs: int = 1, **options) -> list[float]:
    """Whether a run is reliable; whether it then misses λ₁, λ₂, the mean, std and share; and its size."""
    run = pb.sample(FailingModel(case, outputs), seed=seed, skip_failures=True, **options).output(0)
    low, high = run.failures.share_interval
    missed = np.append(misses(run, case), not low <= case.share <= high)
    return [run.reliable, *run.reliable & missed, len(run)]


def main() -> None:
    parser = study_parser(__doc__, CASES)
    parser.add_argument("--outputs", type=int, default=1, choices=[1, 2])
    given = parser.parse_args()
    print(f"{'case':20}   fails reliable | missed λ₁   λ₂ mean  std share | samples")
    worst = 0.0
    for name in given.names:
        options = {"outputs": given.outputs, "samples": given.samples, "method": given.method}
        reliable, *fooled, size = np.mean(
            [trial(CASES[name], k, **options) for k in range(given.seeds)], axis=0
        )
        worst = max(worst, *fooled)
        shares = " ".join(f"{share:4.0%}" for share in fooled)
        print(
            f"{name:20} {CASES[name].share:7.2%} {reliable:8.0%} |      {shares}  | {size:7,.0f}", flush=True
        )
    exit_with_verdict(worst, ALLOWED)


if __name__ == "__main__":
    main()
