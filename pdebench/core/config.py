"""How a run was made. A run file holds this as the JSON attribute `config`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from pdebench.core.display import Description, Displayed
from pdebench.core.results import LEADING

#: These are recorded only for a user's own model, for several outputs, or where they were asked for.
_IF_KNOWN = (
    "gradient_doubts",
    "code",
    "files",
    "noisy_outputs",
    "unsearched_outputs",
    "skip_failures",
    "levels",
    "multilevel_gain",
    "keep",
    "all_samples",
)


@dataclass(frozen=True)
class RunConfig(Displayed):
    """How a run was made. What an older run file did not record has its default."""

    #: The settings that decide f, from `Model.identity`
    model: dict[str, Any] = field(default_factory=dict)
    #: From `Model.details`
    details: dict[str, Any] = field(default_factory=dict)
    #: From `Model.fingerprint`
    fingerprint: str | None = None
    #: The version of the estimator that chose the points
    estimator: int | None = None

    #: As asked for: None if the tolerance decided their number
    samples: int | None = None
    #: Decides the points
    seed: int = 0
    #: "auto", "mc", "multilevel" or "table"
    method: str | None = None
    #: As asked for: the share of each leading eigenvalue that its interval may reach
    tolerance: float | None = None
    #: How many leading eigenvalues the tolerance judges
    eigenvalues: int = LEADING
    #: Where a run that has not met its tolerance stops
    max_samples: int | None = None
    #: What identifies each model that a multilevel run could choose from, cheapest first
    levels: list[str] | None = None

    #: True if failures were to be skipped, so that the estimates are of where the model works
    skip_failures: bool | None = None

    #: As asked for: the most rows to hold
    keep: int | None = None
    #: How many samples the estimates rest on, if the run holds only some of them
    all_samples: int | None = None

    #: How many rows served only to fit the importance sampler, and so have no weight. `keep` leaves them out.
    pilot_rows: int = 0
    #: The pilot's evaluations of a coarse model, which are not rows
    coarse_evaluations: int = 0
    #: Whether the points are importance-sampled
    tilted: bool = False
    #: Whether the pilot searched the inputs' tails
    searched: bool = False
    #: Those of several outputs that seemed to need a search, which there was no time for
    unsearched_outputs: list[str] | None = None
    #: Those of several outputs that proved to be nothing but rounding error or noise
    noisy_outputs: list[str] | None = None
    #: How many far points the model failed at, apart from those that were skipped
    failed_rows: int = 0
    #: How many times as fast the method "multilevel" would have been, if that is 5 or more
    multilevel_gain: float | None = None
    #: What the check of the gradients found; None if there was no check
    gradient_doubts: list[str] | None = None

    #: Digests of the user's code that the samples depend on
    code: dict[str, str] | None = None
    #: Digests of the files that they depend on
    files: dict[str, str] | None = None

    #: The JSON that this was read from, so that saving it again adds and drops nothing
    _stored: Mapping[str, Any] | None = field(default=None, compare=False)

    def as_json(self) -> dict[str, Any]:
        """As the run file and the command line's JSON give it."""
        values = {key: value for key, value in vars(self).items() if key != "_stored"}
        if self._stored is None:
            return {key: value for key, value in values.items() if value is not None or key not in _IF_KNOWN}
        as_read = vars(config_from_json(self._stored))
        return {**self._stored, **{key: value for key, value in values.items() if value != as_read[key]}}

    def _description(self) -> Description:
        shown = ("model", "method", "samples", "seed", "tolerance", "tilted", "pilot_rows")
        return Description("RunConfig", {name: getattr(self, name) for name in shown})


def config_from_json(stored: Mapping[str, Any]) -> RunConfig:
    known = {item.name: stored[item.name] for item in fields(RunConfig) if item.name in stored}
    return replace(RunConfig(**known), _stored=stored)
