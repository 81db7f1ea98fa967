"""The default surrogate's errors on the long and short cases, and the coverage of its intervals.

python -m benchmarks.surrogates [SEEDS]
"""

import sys

import numpy as np

import pdebench as pb

SAMPLES = 512


def study(length: float, seeds: int) -> None:
    model = pb.Diffusion(mesh=32, length=length)
    fresh = np.random.default_rng(0).standard_normal((4096, len(model.inputs)))
    f = model.values(fresh)
    large = pb.sample(model, samples=64 * SAMPLES, seed=seeds)
    truth = pb.surrogate_mean(large, pb.fit_ridge(large)).mean
    print(f"ℓ = {length}: mean {truth:.6f}; without a surrogate {large.moments.mean:.6f}")
    for method in ("mc", "auto"):
        rows = []
        for seed in range(seeds):
            run = pb.sample(model, samples=SAMPLES, method=method, seed=seed)
            ridge = pb.fit_ridge(run, dimension=1)
            found, mean = ridge.predict(fresh), pb.surrogate_mean(run, ridge)
            rows.append(
                [
                    ridge.held_out.relative_error,
                    np.mean(np.abs(found.f / f - 1)),
                    np.mean((found.lower <= f) & (f <= found.upper)),
                    mean.interval[0] <= truth <= mean.interval[1],
                    (mean.mean - truth) ** 2,
                    (run.moments.mean - truth) ** 2,
                ]
            )
        held_out, at_fresh, bars, covered, square, plain_square = np.mean(rows, axis=0)
        print(
            f"  {method}: held out {held_out:.4f} (worst {np.max(rows, axis=0)[0]:.4f}), "
            f"fresh {at_fresh:.4f}, bars cover {bars:.1%}; the mean's interval covers {covered:.0%}, "
            f"and its RMS error is {np.sqrt(plain_square / square):.1f}× smaller",
            flush=True,
        )


if __name__ == "__main__":
    for length in (1.0, 0.01):
        study(length, int(sys.argv[1]) if sys.argv[1:] else 160)
