"""The linear check in plain text."""

from collections import Counter
from collections.abc import Sequence

from pdebench.core.wording import listed
from pdebench.estimators.failure_map import map_failures
from pdebench.estimators.linear_check import LinearCheck
from pdebench.estimators.output_checks import OutputChecks
from pdebench.report.failure_text import describe_failures
from pdebench.report.output_text import SHOWN_OUTPUTS
from pdebench.report.text_tables import aligned

_SHOWN_WEIGHTS = 20
#: With more outputs than this, each gets one line.
_IN_FULL = 3


def describe_check(check: LinearCheck, output: str, notes: Sequence[str]) -> str:
    return "\n".join([*notes, *_fit(check, output), *describe_failures(map_failures(check.failures))])


def _fit(check: LinearCheck, output: str) -> list[str]:
    return [*check.findings(output), "", *_weights(check)]


def describe_checks(checks: OutputChecks, notes: Sequence[str] = ()) -> str:
    if len(checks) <= _IN_FULL:
        body = ["\n\n".join("\n".join(_fit(check, name)) for name, check in checks.items())]
    else:
        rows = [
            [name, f"{check.r2_loo:.4f}", check.verdict, leading_inputs(check)]
            for name, check in list(checks.items())[:SHOWN_OUTPUTS]
        ]
        body = [
            overview(checks),
            "",
            *aligned([["output", "R² left out", "verdict", "largest weights"], *rows]),
        ]
        if len(rows) < len(checks):
            body.append(f"and {len(checks) - len(rows):,} more outputs, which are in the report")
    return "\n".join(
        [*notes, *body, *skipped_outputs(checks), *describe_failures(map_failures(checks.failures))]
    )


def overview(checks: OutputChecks) -> str:
    first, verdicts = next(iter(checks.values())), Counter(check.verdict for check in checks.values())
    counts = "; ".join(f"{verdict} for {count:,}" for verdict, count in verdicts.most_common())
    return (
        f"Linear fits of {'the logarithms of ' * first.log}{len(checks):,} outputs on {len(first.w):,} "
        f"inputs, from the same {len(first.f):,} samples: {counts}."
    )


def leading_inputs(check: LinearCheck) -> str:
    return ", ".join(f"{check.names[k]} {check.w[k]:+.2f}" for k in check.ranking[:3])


def skipped_outputs(checks: OutputChecks) -> list[str]:
    lines = [f"Not checked: {name}, since {reason}." for name, reason in list(checks.skipped.items())[:3]]
    others = list(checks.skipped)[len(lines) :]
    return lines + [f"Also not checked: {listed(others)}."] * bool(others)


def _weights(check: LinearCheck) -> list[str]:
    shown = check.ranking[:_SHOWN_WEIGHTS]
    rows = (
        [check.names[k], f"{check.w[k]:+.4f}", "[{:+.4f}, {:+.4f}]".format(*check.intervals[k])]
        for k in shown
    )
    lines = aligned([["input", "weight", "95% interval"], *rows])
    if len(shown) < len(check.w):
        lines.append(f"and {len(check.w) - len(shown):,} smaller weights, which are in the report")
    return lines
