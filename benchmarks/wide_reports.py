"""Reports and --json of results that are far wider or longer than usual, against those of a usual run."""

from functools import cache, partial
from pathlib import Path

import numpy as np

import pdebench as pb
from benchmarks.harness import cpu_seconds, execute, figure, run_cases, scratch, seconds


class Ridges(pb.Model):
    """Each output grows along a direction of its own, and ripples along another."""

    check_gradients = False

    def __init__(self, inputs: int, outputs: int = 1) -> None:
        self.inputs = pb.Inputs.standard_normal(inputs)
        self.output_names = tuple(f"probe_{k}" for k in range(outputs))
        growth, ripple = np.random.default_rng(0).standard_normal((2, outputs, inputs))
        self.growth, self.ripple = 0.3 * growth / np.arange(1, inputs + 1), ripple / inputs**0.5

    def evaluate(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        size, phase = np.exp(x @ self.growth.T), x @ self.ripple.T
        f = size + np.sin(phase) / 10
        gradients = size[..., None] * self.growth + np.cos(phase)[..., None] * self.ripple / 10
        return (f, gradients) if len(self.output_names) > 1 else (f[:, 0], gradients[:, 0])


def analyzed(model: pb.Model, **settings: object) -> tuple[float, int, int]:
    """The CPU seconds of `pdebench analyze --json` on a run, and the bytes of its page and its JSON."""
    with scratch() as folder:
        pb.sample(model, out=folder / "run.h5", **settings)
        start = cpu_seconds()
        printed = execute("pdebench", "analyze", folder / "run.h5", "--out", folder / "report", "--json")
        return cpu_seconds() - start, page_bytes(folder / "report"), len(printed)


def page_bytes(folder: Path) -> int:
    return (folder / "report.html").stat().st_size


@cache
def usual_seconds() -> float:
    return min(analyzed(Ridges(100), samples=2048)[0] for _ in range(2))


def show(label: str, time: float, page: int) -> None:
    figure(label, time, "s")
    figure("against analyze of 2,048 samples of 100 inputs", time / usual_seconds(), "×", at_most=5)
    figure("the page", page / 1e6, "MB", at_most=5)


def of_run(label: str, inputs: int, outputs: int, **settings: object) -> None:
    time, page, printed = analyzed(Ridges(inputs, outputs), **settings)
    show(f"analyze of {label}", time, page)
    figure("the JSON", printed / 1e6, "MB")


def levels() -> None:
    time, page, _ = analyzed(pb.Diffusion(mesh=256), method="multilevel", tolerance="1%")
    show("analyze of a multilevel run at mesh 256 and 1%", time, page)


def chains() -> None:
    model = Ridges(100, 40)
    data = model.evaluate(np.ones((1, 100)))[0][0]
    posterior = pb.posterior(model, data, 0.1, samples=10**6)
    with scratch() as folder:
        time = seconds(lambda: pb.write_report(posterior, folder), cpu_seconds)
        show(f"the report of a posterior of {posterior.evaluations:,} evaluations", time, page_bytes(folder))


CASES = {
    "outputs": partial(of_run, "1,000 outputs", 50, 1000, samples=256),
    "no-gradients": partial(
        of_run, "1,000 outputs without gradients", 50, 1000, samples=400, method="mc", gradients=False
    ),
    "inputs": partial(of_run, "1,000 inputs", 1000, 1, samples=2048),
    "rows": partial(of_run, "200,000 rows", 100, 1, samples=200_000),
    "levels": levels,
    "chains": chains,
}

if __name__ == "__main__":
    run_cases(__doc__, CASES)
