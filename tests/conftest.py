import json
from pathlib import Path

import numpy as np
import pytest

import pdebench as pb


@pytest.fixture(scope="session")
def reference():
    """Values from an independent solver."""
    return json.loads((Path(__file__).parent / "data" / "diffusion.json").read_text())


class Formula(pb.Model):
    """A vectorised function of normal inputs that counts its evaluations."""

    check_gradients = False  # so that the count is of samples alone

    def __init__(self, function, inputs, threads=1):
        self.function, self.threads, self.calls = function, threads, 0
        self.inputs = pb.Inputs.standard_normal(inputs) if isinstance(inputs, int) else inputs

    def evaluate(self, x):
        self.calls += len(x)
        return self.function(x)

    def fingerprint(self):
        return self.function.__name__


class Outputs(Formula):
    """Several outputs, each a function that gives f and its gradients. They are named a, b, c, …"""

    def __init__(self, functions, inputs=3, names=None, threads=1):
        super().__init__(functions, inputs, threads)
        self.output_names = names or tuple("abcdefgh"[: len(functions)])

    def evaluate(self, x):
        self.calls += len(x)
        return tuple(np.stack(part, 1) for part in zip(*(each(x) for each in self.function), strict=True))

    def fingerprint(self):
        return None

    @staticmethod
    def growth(*rates, scale=1.0, shift=0.0):
        """exp(rates · x), in other units"""

        def output(x):
            f = np.exp((x * rates).sum(axis=1))
            return scale * (f + shift), scale * np.outer(f, rates)

        return output


@pytest.fixture
def outputs():
    return Outputs


@pytest.fixture
def formula():
    return Formula


@pytest.fixture
def exponential():
    """f = exp(3 x₁), so that C₁₁ = 9 exp(18)."""

    def steep(x):
        f = np.exp(3 * x[:, 0])
        return f, np.outer(f, [3, 0, 0])

    return lambda **options: Formula(steep, 3, **options)
