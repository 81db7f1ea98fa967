"""What a report shows of skipped failures."""

import numpy as np
from matplotlib.axes import Axes

from pdebench.core.arrays import Floats
from pdebench.estimators.failure_map import FailureMap
from pdebench.io.export import extended_header
from pdebench.report.failure_text import CONDITIONAL, how_many, where, why
from pdebench.report.labels import wrapped
from pdebench.report.page import Page
from pdebench.report.plots import SUMMARY_POINTS
from pdebench.report.style import BLUE, VERMILION, legend, log_scale, new_figure

#: With more inputs, the table of failures is too wide for a page.
_MOST_TABLED = 8


def warn_of_failures(page: Page, found: FailureMap | None) -> None:
    if found:
        page.warning(f"{how_many(found.failures)} {CONDITIONAL}")


def add_failures(page: Page, found: FailureMap | None) -> None:
    if found is None:
        return
    failures, names = found.failures, found.failures.inputs.names
    page.section("Where the model fails")
    for line in (*where(found), *why(failures)):
        page.text(line)
    figure, ax = new_figure()
    plot_failures(ax, found)
    which = " in the two inputs that best set them apart" * (len(names) > 2)
    page.figure("failed-samples", figure, f"The samples that failed, among some that worked{which}.")
    columns = extended_header(names, ["sample", "cause"])
    each = zip(failures.records, failures.x.tolist(), strict=True)
    rows = [[record.sample, *x, record.cause] for record, x in each]
    header = [columns[-2], *names, columns[-1]]
    if len(names) > _MOST_TABLED:
        page.data("failed-samples", header, rows)
        page.text("tables/failed-samples.csv has each failure, with its inputs and cause.")
    else:
        page.table(
            "failed-samples", header, rows, "Each failure, with its inputs in physical units.", shown=10
        )


def plot_failures(ax: Axes, found: FailureMap) -> Axes:
    """In physical units. With one input, each kind of sample has a line of its own."""
    inputs, shown = found.failures.inputs, sorted(each.input for each in found.stretches[:2])

    def draw(points: Floats, level: int, label: str, marker: str, colour: str, size: float) -> None:
        points = points[:: len(points) // SUMMARY_POINTS + 1, shown]
        heights = points[:, 1] if len(shown) > 1 else np.full(len(points), level)
        ax.plot(points[:, 0], heights, marker, color=colour, markersize=size, alpha=0.7, label=label)

    is_crowded = len(found.working) + len(found.failures) > 300
    draw(found.working, 0, "worked", ".", BLUE, 2 if is_crowded else 6)
    draw(found.failures.x, 1, "failed", "x", VERMILION, 3 if is_crowded else 5)
    for axis, k in zip("xy", shown, strict=False):
        ax.set(**{f"{axis}label": wrapped(inputs.names[k], 30)})
        if inputs.logarithmic[k]:
            log_scale(ax, axis)
    if len(shown) == 1:
        ax.set(yticks=[0, 1], yticklabels=["worked", "failed"], ylim=(-0.5, 1.5))
        return ax
    return legend(ax, loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
