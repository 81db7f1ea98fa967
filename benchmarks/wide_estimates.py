"""Runs, posteriors and probabilities at ten times the usual size. Cheap models let our own work show."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import pdebench as pb
from benchmarks.harness import Work, figure, growth, interleaved, points, run_cases
from pdebench.estimators.subspace import estimate_subspace, first_pass


class Ridges(pb.Model):
    """Each output is an exponential of its own direction plus a slight bowl, so that its C has full rank."""

    def __init__(self, inputs: int, outputs: int = 1, error: float = 0.0, seconds: float = 1.0) -> None:
        self.inputs, self.seconds_per_point = pb.Inputs.standard_normal(inputs), seconds
        if outputs > 1:
            self.output_names = tuple(f"f{k}" for k in range(outputs))
        decay = 1 / np.arange(1, inputs + 1)
        self._slopes = 0.3 * (1 + error) * decay * (1 + points(outputs, inputs) / 2)
        self._bowl = 0.05 * decay

    def _parts(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        growth = np.exp(x @ self._slopes.T)
        return growth, growth + (x**2 @ self._bowl)[:, None]

    def values(self, x: np.ndarray) -> np.ndarray:
        f = self._parts(x)[1]
        return f if len(self._slopes) > 1 else f[:, 0]

    def evaluate(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        growth, f = self._parts(x)
        gradients = growth[..., None] * self._slopes + 2 * (x * self._bowl)[:, None]
        return (f, gradients) if len(self._slopes) > 1 else (f[:, 0], gradients[:, 0])


def levels(_: Path, inputs: int) -> Work:
    return partial(pb.sample, Ridges(inputs), levels=[Ridges(inputs, error=0.01, seconds=0.001)])


def chains(folder: Path, inputs: int, samples: int | None = None) -> Work:
    model = Ridges(inputs, 10)
    data = model.values(points(1, inputs))[0]
    return partial(pb.posterior, model, data, 0.1, samples=samples, out=folder / "chains.h5", overwrite=True)


GROWTH: dict[str, tuple[str, int, Callable[[Path, int], Work]]] = {
    "outputs": ("outputs of 20 inputs", 100, lambda _, q: partial(pb.sample, Ridges(20, q))),
    "output-checks": ("outputs of 100 inputs", 100, lambda _, q: partial(pb.check_outputs, Ridges(100, q))),
    "inputs": ("inputs", 100, lambda _, m: partial(pb.sample, Ridges(m))),
    "levels": ("inputs on two levels", 100, levels),
    "chain-length": ("evaluations of 20 inputs", 200_000, lambda folder, n: chains(folder, 20, n)),
    "chain-inputs": ("inputs, 10 data", 100, chains),
    "probability": ("inputs", 100, lambda _, m: partial(pb.probability, Ridges(m), above=8)),
}


def many_terms() -> None:
    model = pb.Diffusion(terms=5000, threads=1)
    run = pb.sample(model, samples=2048)
    solves, sums, analysis = interleaved(
        partial(model.evaluate, run.x),
        partial(first_pass, run.rows),
        partial(estimate_subspace, run.rows, run.replicates, totals=first_pass(run.rows)),
        rounds=3,
        clock=time.process_time,
    )
    figure("2,048 solves with 5,000 terms", solves, "s")
    figure("summing C, against the solves", sums / solves, "×")
    figure("its eigenpairs and their intervals, against the solves", analysis / solves, "×", at_most=1)


CASES = {name: partial(growth, *case) for name, case in GROWTH.items()} | {"many-terms": many_terms}

if __name__ == "__main__":
    run_cases(__doc__, CASES)
