"""How often a run with several outputs is reliable while an interval misses, on cases chosen to fool it.

python -m benchmarks.outputs_study [--seeds 100] [--samples N] [--method mc] [--keep N] [NAME ...]
"""

import argparse
from functools import cached_property
from typing import NamedTuple

import numpy as np

import pdebench as pb
from benchmarks.hard_study import ALLOWED, exit_with_verdict, misses
from benchmarks.turned_functions import CASES
from pdebench.catalogue.analytic.input_factors import LINE, ONE, exp, power, sine
from pdebench.catalogue.analytic.separable_sum import SeparableSum

INPUTS = 12


class HardOutputs(pb.Model):
    """Each output is a case of a few orthonormal combinations of the inputs, which its basis holds."""

    batch = 64
    check_gradients = False

    def __init__(self, outputs: list[tuple[SeparableSum, np.ndarray]]) -> None:
        self.outputs = [(case, np.linalg.qr(basis[:, : case.inputs])[0]) for case, basis in outputs]
        self.inputs = pb.Inputs.standard_normal(len(outputs[0][1]))
        self.output_names = tuple(f"f{k + 1}" for k in range(len(outputs)))

    def evaluate(self, x):
        answers = [(*case.evaluate(x @ basis), basis) for case, basis in self.outputs]
        return np.stack([f for f, *_ in answers], 1), np.stack([g @ basis.T for _, g, basis in answers], 1)

    @cached_property
    def eigenvalues(self) -> np.ndarray:
        """The first two of the joint C."""
        parts = (basis @ case.truth.covariance @ basis.T / case.truth.std**2 for case, basis in self.outputs)
        return np.maximum(np.linalg.eigvalsh(sum(parts))[::-1][:2].round(12), 0)


def _turned(seed: int, share: float = 1.0) -> np.ndarray:
    """Directions that leave those of seed 0 by `share`."""
    first, own = (np.random.default_rng(each).standard_normal((INPUTS, INPUTS)) for each in (0, seed))
    return (1 - share) * first + share * own


def _apart(*cases: SeparableSum) -> HardOutputs:
    return HardOutputs([(case, _turned(k + 1)) for k, case in enumerate(cases)])


_TAME = SeparableSum([(1, LINE), (0.3, ONE, sine(1))])
_MILD = SeparableSum([(1, exp(0.7)), (0.3, ONE, LINE)])
MODELS = {
    "two linear": _apart(*[SeparableSum([(1, LINE)])] * 2),
    "three polynomials": _apart(
        SeparableSum([(1, power(2))]), CASES["hard-product"], CASES["hard-polynomial"]
    ),
    "one output five times": HardOutputs([(CASES["hard-two-exps"], _turned(0))] * 5),
    "fifty correlated": HardOutputs([(_MILD, _turned(k + 1, 0.1)) for k in range(50)]),
    "heavy among nine tame": _apart(*[_TAME] * 9, SeparableSum([(1, exp(3))])),
    "hidden hump among nine mild": _apart(*[_MILD] * 9, CASES["hard-hidden-hump"]),
    "kink among three tame": _apart(*[_TAME] * 3, CASES["hard-far-kink"]),
    "opposite humps": HardOutputs([(SeparableSum([(1, exp(rate))]), _turned(0)) for rate in (3, -3)]),
    "twelve humps apart": _apart(*[SeparableSum([(1, exp(2))])] * 12),
    "four hard ones": _apart(*map(CASES.get, ["hard-cosh", "hard-sinh", "hard-offset", "hard-faint-hump"])),
    "ten humps beside a tame": _apart(CASES["hard-ten-humps"], _TAME),
}


class OutputsScore(NamedTuple):
    reliable: float
    #: The shares of all runs that are reliable and miss the joint λ₁ and λ₂
    joint: np.ndarray
    #: (q, 4) the same for each output's λ₁, λ₂, mean and standard deviation
    outputs: np.ndarray
    #: Medians over the runs
    samples: float
    pilot: float


def score(model: HardOutputs, seeds: int, **options) -> OutputsScore:
    runs, joint, outputs = [], [], []
    for seed in range(seeds):
        run = pb.sample(model, seed=seed, **options)
        low, high = run.space.intervals[:2].T
        joint.append(run.reliable & ((model.eigenvalues < low) | (model.eigenvalues > high)))
        each = zip(map(run.output, run.output_names), model.outputs, strict=True)
        outputs.append([own.reliable & misses(own, case.truth) for own, (case, _) in each])
        runs.append([run.reliable, run.sample_count, run.config.pilot_rows])
    sizes = np.median(runs, axis=0)[1:]
    return OutputsScore(np.mean(runs, axis=0)[0], np.mean(joint, axis=0), np.mean(outputs, axis=0), *sizes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=list(MODELS))
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--samples", type=int)
    parser.add_argument("--keep", type=int)
    parser.add_argument("--method", default="auto")
    given = parser.parse_args()
    print(f"{'outputs':28} reliable | joint λ₁   λ₂ | outputs' λ₁   λ₂ mean  std worst | samples pilot")
    worst = 0.0
    for name in given.names:
        found = score(MODELS[name], given.seeds, samples=given.samples, method=given.method, keep=given.keep)
        worst = max(worst, *found.joint, found.outputs.max())
        print(
            f"{name:28} {found.reliable:8.0%} |    ",
            *(f"{share:4.0%}" for share in found.joint),
            "|       ",
            *(f"{share:4.0%}" for share in found.outputs.mean(axis=0)),
            f"{found.outputs.max():5.0%} | {found.samples:7,.0f} {found.pilot:5,.0f}",
            flush=True,
        )
    exit_with_verdict(worst, ALLOWED)


if __name__ == "__main__":
    main()
