"""The linear check of each of several outputs, from the same samples."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pdebench.core.arrays import Floats
from pdebench.core.display import Description, Displayed
from pdebench.core.errors import InputError
from pdebench.core.failures import Failures, failure_notes
from pdebench.estimators.linear_check import LinearCheck, linear_check
from pdebench.estimators.settings import CheckSettings


@dataclass(frozen=True)
class OutputChecks(Displayed, Mapping[str, LinearCheck]):
    """The `LinearCheck` of each output, by name, as in `checks["lift"].w`. From `check_outputs`."""

    _checks: dict[str, LinearCheck]
    #: The outputs that have no check, such as a constant one, each with the reason
    skipped: dict[str, str]
    #: Where the model failed, if failures were to be skipped
    failures: Failures | None = None

    def __getitem__(self, name: str) -> LinearCheck:
        return self._checks[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._checks)

    def __len__(self) -> int:
        return len(self._checks)

    def _description(self) -> Description:
        verdicts = Counter(check.verdict for check in self.values())
        notes = [f"Skipped {name}: {reason}" for name, reason in self.skipped.items()]
        return Description(
            "OutputChecks", {"outputs": list(self), **verdicts}, notes + failure_notes(self.failures)
        )


def check_each(
    x: Floats,
    f: Floats,
    inputs: Sequence[str],
    outputs: Sequence[str],
    settings: CheckSettings,
    failures: Failures | None = None,
) -> OutputChecks:
    """x (n, m) and f (n, q). One output that cannot be fitted does not cost the others their check."""
    checks, skipped = {}, {}
    for name, values in zip(outputs, f.reshape(len(x), -1).T, strict=True):
        try:
            checks[name] = replace(
                linear_check(x, values, inputs, settings.log, settings.seed), failures=failures
            )
        except InputError as error:
            skipped[name] = str(error)
    if not checks:
        raise InputError(skipped[outputs[0]])
    return OutputChecks(checks, skipped, failures)
