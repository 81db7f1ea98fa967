"""A multilevel run's levels, and the budget of its errors: as tables, text and JSON data."""

from dataclasses import asdict
from typing import Any

import numpy as np

from pdebench.core.level_results import ErrorBudget
from pdebench.core.run import Run
from pdebench.core.wording import option
from pdebench.report.text_tables import aligned

LEVEL_HEADINGS = ("level", "samples", "cost of each", "cost", "error")
BUDGET_HEADINGS = ("of", "sampling", "mesh", "together", "rate", "more terms")
#: The budget shows this many estimates: those with the largest errors.
_SHOWN = 12


def level_rows(run: Run) -> list[list[str]]:
    return [
        [
            each.name,
            f"{each.count:,}",
            f"{each.cost:.3g}",
            f"{each.count * each.cost:,.1f}",
            _share(each.error),
        ]
        for each in run.levels
    ]


def level_caption(run: Run) -> str:
    last = run.levels[-1]
    if len(run.levels) == 1:
        return f"All samples are on {last.name}: {_why_alone(run)}."
    cost = sum(each.count * each.cost for each in run.levels)
    return (
        f"The levels cost as much as {cost:,.0f} samples on {last.name}, by the cost model. "
        "A level's error is the most that its samples add to a judged interval."
    )


def _why_alone(run: Run) -> str:
    if run.config.levels:
        return "cheaper levels would not pay"
    if run.config.model.get("mesh_digest") or "mesh" not in run.config.model:
        return f"it has no cheaper level, unless you list some with {option('levels')}"
    return "it has no coarser mesh that would pay"


def on_first_level(run: Run) -> str:
    """For the caption of a plot of single samples."""
    return f" on {run.levels[0].name}" if len(run.levels) > 1 else ""


def sample_counts(run: Run) -> str:
    return (
        ", ".join(f"{level.count:,} on {level.name}" for level in run.levels) if len(run.levels) > 1 else ""
    )


def budget_rows(budget: ErrorBudget) -> list[list[str]]:
    totals = budget.sampling + budget.mesh
    return [
        [
            budget.names[k],
            *(_share(errors[k]) for errors in (budget.sampling, budget.mesh, totals)),
            f"{budget.rate[k]:.2f}",
            f"{100 * budget.truncation[k]:+.2g}% ± {_share(budget.truncation_error[k])}"
            if budget.more_inputs
            else "–",
        ]
        for k in np.sort(np.argsort(-totals, kind="stable")[:_SHOWN])
    ]


def budget_caption(run: Run, budget: ErrorBudget) -> str:
    sentences = [
        "Errors against the continuous problem. The intervals hold those of sampling and of "
        f"{run.levels[-1].name}, which falls as the cells' size to the measured rate."
    ]
    if budget.more_inputs:
        sentences.append(
            f"They do not hold the effect of cutting off the Karhunen-Loève terms: the last column is the "
            f"change from {len(run.inputs):,} inputs to {budget.more_inputs:,}, ± a standard error."
        )
    if "steps" in run.config.model:
        sentences.append("The time steps stay as they are, so their error is not included.")
    return " ".join(sentences)


def describe_levels(run: Run) -> list[str]:
    lines = []
    if run.levels:
        lines += ["", *_table(LEVEL_HEADINGS, level_rows(run)), level_caption(run)]
    if run.budget and run.budget.names:
        lines += ["", *_table(BUDGET_HEADINGS, budget_rows(run.budget)), budget_caption(run, run.budget)]
    return lines


def describe_gain(run: Run) -> list[str]:
    if not (gain := run.config.multilevel_gain):
        return []
    rounded = float(f"{gain:.1g}")
    return [f"With {option('method', 'multilevel')}, this run would be about {rounded:,.0f} times as fast."]


def levels_data(run: Run) -> dict[str, Any]:
    keys = {"name": "name", "samples": "count", "cost": "cost", "error": "error"}
    levels = [{key: getattr(level, name) for key, name in keys.items()} for level in run.levels]
    return ({"levels": levels} if levels else {}) | ({"budget": asdict(run.budget)} if run.budget else {})


def _share(value: float) -> str:
    return f"{100 * value:.2g}%" if value < 1 else f"{100 * value:,.0f}%"


def _table(headings: tuple[str, ...], rows: list[list[str]]) -> list[str]:
    return [f" {line}" for line in aligned([headings, *rows], right=True)]
