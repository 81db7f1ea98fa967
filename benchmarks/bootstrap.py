"""Eigenpairs with bootstrap intervals, beside a singular value decomposition for each replicate."""

import numpy as np

import pdebench as pb
from benchmarks.harness import figure, interleaved, points, run_cases

REPLICATES = 1000
#: The baseline's replicates all cost the same, so this many are timed in each round.
TIMED_REPLICATES = 20


def svd_replicates(gradients: np.ndarray, count: int) -> list[np.ndarray]:
    rng, n = np.random.default_rng(0), len(gradients)
    resamples = (gradients[rng.integers(n, size=n)] / np.sqrt(n) for _ in range(count))
    return [np.linalg.svd(resample, full_matrices=False)[1] ** 2 for resample in resamples]


def bootstrap() -> None:
    gradients = pb.Diffusion(mesh=32, threads=1).evaluate(points(10_000))[1]
    expected = np.linalg.svd(gradients, compute_uv=False) ** 2 / len(gradients)
    np.testing.assert_allclose(pb.active_subspace(gradients).eigenvalues, expected, rtol=1e-8)
    ours, theirs = interleaved(
        lambda: pb.active_subspace(gradients), lambda: svd_replicates(gradients, TIMED_REPLICATES), rounds=3
    )
    theirs *= REPLICATES / TIMED_REPLICATES
    figure("pdebench, 10,000 × 100 gradients", ours, "s")
    figure(f"{REPLICATES:,} SVDs, scaled from {TIMED_REPLICATES}", theirs, "s")
    figure("speed-up", theirs / ours, "×", at_least=20)


CASES = {"bootstrap": bootstrap}

if __name__ == "__main__":
    run_cases(__doc__, CASES)
