"""The report of a probability."""

from pathlib import Path

import numpy as np

from pdebench.core.probability_result import DRAWN_REGIONS, Probability
from pdebench.report import probability_plots as plots
from pdebench.report.page import Page
from pdebench.report.probability_text import describe_cost, describe_regions, headline, leading_inputs
from pdebench.report.run_text import describe_details

_SHOWN_ROWS = 20


def write_probability_report(result: Probability, folder: Path, title: str | None = None) -> Path:
    names = {"input": result.inputs.names, "field": [field.name for field in result.fields]}
    page = Page(title or f"Probability of {result.event}", folder, names)
    for line in [*describe_details(result.details, len(result.inputs)), headline(result), result.basis]:
        page.text(line)
    for reason in result.warnings:
        page.warning(f"Unreliable: {reason}.")
    if result.regions:
        _add_regions(page, result)
    page.section("The work")
    page.text(describe_cost(result))
    if np.count_nonzero(result.history[:, 1]) > 1:
        caption = "The estimate and its 95% interval at each check of the tolerance."
        page.figure("history", plots.history_figure(result), caption, result.warnings)
    page.data("history", ["evaluations", "estimate", "lower", "upper"], result.history.tolist())
    return page.write()


def _add_regions(page: Page, result: Probability) -> None:
    regions, warnings = result.regions, result.warnings
    page.section("How it fails")
    page.text(describe_regions(result))
    for number, field in enumerate(result.fields, 1):
        caption = f"The field {field.name} at the most likely failing inputs."
        page.figure(f"field-{number}", plots.fields_figure(result, field), caption, warnings)
    caption = "The most likely failing inputs. An input's score is how many standard deviations out it lies."
    page.figure("scores", plots.scores_figure(result), caption, warnings)
    if len(result.inputs) > 1:
        caption = "Points that failed. A larger one stands for more of the probability."
        page.figure("failures", plots.map_figure(result), caption, warnings)
    rows = (
        [number, region.share, region.distance, region.f, leading_inputs(result, region)]
        for number, region in enumerate(regions, 1)
    )
    header = ["region", "share", "distance", result.output, "most unusual inputs"]
    caption = "Each region's share of the probability, and the length of its scores."
    page.table("regions", header, rows, caption, _SHOWN_ROWS)
    drawn = regions[:DRAWN_REGIONS]
    header = ["input", *(f"region {number}" for number in range(1, len(drawn) + 1))]
    columns = zip(result.inputs.names, *(region.point.tolist() for region in drawn), strict=True)
    caption = "The most likely failing inputs, in physical units."
    page.table("failing-inputs", header, columns, caption, _SHOWN_ROWS)
