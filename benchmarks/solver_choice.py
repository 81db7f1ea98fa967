"""The solver that `auto` picks, beside the faster of the two, on one core."""

from functools import partial

import pdebench as pb
from benchmarks.baselines import write_unstructured_square
from benchmarks.harness import figure, run_cases, scratch, seconds_per_sample


def compare(**settings: object) -> None:
    chosen = pb.Diffusion(threads=1, **settings).solver_name
    models = {name: pb.Diffusion(solver=name, threads=1, **settings) for name in ("batched", "petsc")}
    entries = [(model.evaluate, min(model.batch, 8)) for model in models.values()]
    times = dict(zip(models, seconds_per_sample(*entries, rounds=3), strict=True))
    for name, time in times.items():
        figure(name, 1e3 * time, "ms")
    figure(f"auto ({chosen}) over the faster", times[chosen] / min(times.values()), "×", at_most=1.2)


def unstructured() -> None:
    with scratch() as folder:
        compare(mesh=str(write_unstructured_square(folder / "square.msh")))


CASES = {
    **{f"mesh{size}": partial(compare, mesh=size) for size in (7, 32, 128, 301, 512, 1024)},
    "degree2": partial(compare, mesh=64, degree=2),
    "cube-degree2": partial(compare, mesh="cube:12", degree=2),
    "unstructured": unstructured,
    **{f"cube{size}": partial(compare, mesh=f"cube:{size}") for size in (12, 24, 36, 41, 48)},
}
SLOW = ("mesh512", "mesh1024", "cube41", "cube48")

if __name__ == "__main__":
    run_cases(__doc__, CASES, SLOW)
