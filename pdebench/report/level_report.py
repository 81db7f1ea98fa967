"""What a report says about a multilevel run's levels and errors."""

from pdebench.core.run import Run
from pdebench.report.level_text import (
    BUDGET_HEADINGS,
    LEVEL_HEADINGS,
    budget_caption,
    budget_rows,
    level_caption,
    level_rows,
)
from pdebench.report.page import Page


def add_levels(page: Page, run: Run) -> None:
    page.table("levels", LEVEL_HEADINGS, level_rows(run), level_caption(run))
    if run.budget and run.budget.names:
        page.table("budget", BUDGET_HEADINGS, budget_rows(run.budget), budget_caption(run, run.budget))
