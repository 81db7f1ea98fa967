"""Skipped failures in plain text, and as JSON. Loads no Matplotlib."""

import math
import re
from typing import Any

from pdebench.core.arrays import Floats
from pdebench.core.failures import ONLY_WHERE_IT_WORKS, Failures
from pdebench.core.run import Run
from pdebench.core.wording import counted, listed, option
from pdebench.estimators.failure_map import FailureMap, Stretch, map_failures, outage, with_working
from pdebench.report.text_tables import aligned

_SHOWN_INPUTS, _SHOWN_CAUSES, _LONGEST_CAUSE = 5, 3, 300
CONDITIONAL = f"{ONLY_WHERE_IT_WORKS}: they are conditional on that, and say nothing of where it fails."


def map_of(run: Run) -> FailureMap | None:
    """Of the run's skipped failures. None if there are none."""
    return map_failures(with_working(run.skipped_failures, run.rows)) if run.skipped_failures else None


def describe_failures(found: FailureMap | None) -> list[str]:
    if found is None:
        return []
    failures, x = found.failures, found.failures.x
    ranges = [
        [failures.inputs.names[k], *(_range(points[:, k]) for points in (x, found.working))]
        for k, *_ in found.stretches[:_SHOWN_INPUTS]
    ]
    return [
        "",
        how_many(failures),
        CONDITIONAL,
        *where(found),
        *aligned([["input", "failed at", "worked at"], *ranges]),
        *why(failures),
    ]


def how_many(failures: Failures) -> str:
    count = f"The model failed at {len(failures):,} of {failures.tried:,} samples, which were skipped."
    low, high = (f"{100 * end:.3g}%" for end in failures.share_interval)
    if not failures.share:
        return f"{count} They only fitted the sampler; it fails on under {high} of the inputs' density."
    return (
        f"{count} It fails on {100 * failures.share:.3g}% of the inputs' density "
        f"(95% interval {low} to {high})."
    )


def where(found: FailureMap) -> list[str]:
    clear = [each for each in found.stretches[:_SHOWN_INPUTS] if each.is_clear]
    lines = [
        f"Where {_condition(found.failures, each)} lie {each.failed:.0%} of the failures, "
        f"and {each.worked:.0%} of the samples that worked."
        for each in clear
    ]
    lines = lines or ["No one input sets the failures apart by more than chance."] * bool(
        found.failures.share
    )
    if series := outage(found.failures):
        lines.append(
            f"Samples {series[0]:,} to {series[-1]:,} all failed, which points to a full disk, a lost "
            f"licence or the like. To try them again, start afresh with {option('overwrite', True)}."
        )
    return lines


def why(failures: Failures) -> list[str]:
    """The commonest causes. Those that differ only in their figures, or after their first line, are one."""
    kinds: dict[str, list[int]] = {}
    for row, cause in enumerate(failures.causes):
        kinds.setdefault(
            re.sub(r"(?<!status )(?<!signal )\b\d[-+\d.,e]*", "", cause.split("\n")[0]), []
        ).append(row)
    commonest, lines = sorted(kinds.values(), key=len, reverse=True), []
    for rows in commonest[:_SHOWN_CAUSES]:
        record = failures.records[rows[0]]
        values = zip(failures.inputs.names, failures.inputs.to_physical(record.x), strict=True)
        point = listed((f"{name}={value:.6g}" for name, value in values), _SHOWN_INPUTS)
        cause = "".join(each if each.isprintable() else " " for each in record.cause[:_LONGEST_CAUSE])
        lines.append(f"{counted(len(rows), 'failure')}, first at sample {record.sample} ({point}): {cause}")
    others = sum(map(len, commonest[_SHOWN_CAUSES:]))
    lines += [f"{counted(others, 'failure')} had other causes."] * bool(others)
    return lines + [f"{failures.unlisted:,} later ones were only counted."] * bool(failures.unlisted)


def _range(values: Floats) -> str:
    return f"{values.min():.5g} to {values.max():.5g}" if len(values) else ""


def _condition(failures: Failures, stretch: Stretch) -> str:
    name, low, high = failures.inputs.names[stretch.input], f"{stretch.low:.4g}", f"{stretch.high:.4g}"
    if math.isinf(stretch.high) or math.isinf(stretch.low):
        return f"{name} > {low}" if math.isinf(stretch.high) else f"{name} < {high}"
    return f"{low} < {name} < {high}" if stretch.low < stretch.high else f"{name} < {high} or {name} > {low}"


def failures_data(failures: Failures | None) -> dict[str, Any]:
    """The key that a result has only if failures were to be skipped."""
    if failures is None:
        return {}
    names = failures.inputs.names
    each = zip(failures.records, failures.x.tolist(), failures.weights, strict=True)
    samples = [
        {
            "sample": record.sample,
            "inputs": dict(zip(names, x, strict=True)),
            "cause": record.cause,
            "weight": weight,
        }
        for record, x, weight in each
    ]
    data = {key: getattr(failures, key) for key in ("tried", "share", "share_interval")}
    return {
        "failures": {
            "count": len(failures),
            **data,
            "note": CONDITIONAL if failures else None,
            "samples": samples,
        }
    }
