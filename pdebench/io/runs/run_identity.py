"""What must be the same for stored samples to belong to a run."""

from collections.abc import Sequence
from typing import Any

from pdebench.core.config import RunConfig
from pdebench.core.random_input import input_as_json
from pdebench.core.run import Run

RECORD_KEYS = ("fingerprint", "code", "files")


def identity_of(config: RunConfig, inputs: Any, gradients: bool, outputs: Sequence[str]) -> dict[str, Any]:
    """Everything that decides sample i."""
    adapts = gradients and config.method in ("auto", "multilevel")
    return {
        **config.model,
        "seed": config.seed,
        "method": config.method,
        "use of gradients": gradients,
        "inputs": [input_as_json(item) for item in inputs.listed],
        "estimator": config.estimator if adapts else None,
        **({"levels": config.levels} if config.levels else {}),
        **({"output names": list(outputs)} if len(outputs) > 1 else {}),
    }


def identity_of_run(run: Run) -> dict[str, Any]:
    return identity_of(run.config, run.inputs, bool(run.subspace), run.output_names)


def record_of(config: dict[str, Any]) -> dict[str, Any]:
    """What a run's config says of the code and data that made its samples."""
    return {key: config.get(key) for key in RECORD_KEYS}
