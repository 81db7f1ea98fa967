"""The package's own methods, as any user could write them."""

from collections.abc import Callable
from functools import partial
from typing import cast

from pdebench.core.errors import InputError
from pdebench.core.run import Run
from pdebench.driver.sample import sample
from pdebench.estimators.settings import Method
from pdebench.scoring.counted_model import CountedModel

BASELINES = ("mc", "auto")
_MOMENTS = ("mean", "variance")
#: Those that a `Run` estimates
RUN_QUANTITIES = (*_MOMENTS, "eigenvalues", "w1")
_LEAST_SAMPLES = 2


def baseline(name: str, quantity: str) -> Callable[..., Run]:
    if quantity not in RUN_QUANTITIES:
        raise InputError(f"the baseline {name} does not estimate {quantity}")
    # Plain Monte Carlo has no use for gradients in a moment, while auto fits its sampler to them.
    return partial(_sampled, method=cast(Method, name), gradients=name == "auto" or quantity not in _MOMENTS)


def _sampled(model: CountedModel, budget: int, seed: int, method: Method, gradients: bool) -> Run:
    samples = int(budget / (model.evaluate_cost if gradients else model.value_cost))
    return sample(model, max(samples, _LEAST_SAMPLES), seed, method, gradients=gradients)
