"""The report of a posterior."""

from pathlib import Path

import numpy as np

from pdebench.estimators.posterior_result import Posterior
from pdebench.report import posterior_plots as plots
from pdebench.report.page import Page
from pdebench.report.posterior_text import (
    against_prior,
    as_sentence,
    describe_chains,
    describe_fit,
    describe_informed,
    describe_question,
    describe_work,
    known_digits,
    most_informed,
)

_MARGINALS, _TRACES, _DIRECTIONS = 6, 5, 3
_SHOWN_ROWS = 20


def write_posterior_report(posterior: Posterior, folder: Path, title: str | None = None) -> Path:
    problem = posterior.details.get("problem")
    names = {"input": posterior.inputs.names, "output": posterior.output_names, "field": (*posterior.fields,)}
    page = Page(title or (f"Posterior of {problem['name']}" if problem else "Posterior"), folder, names)
    for line in [*describe_question(posterior), describe_work(posterior), *map(as_sentence, posterior.notes)]:
        page.text(line)
    for reason in posterior.warnings:
        page.warning(f"Unreliable: {reason}.")
    has_draws = posterior.draws.size > 0
    page.section("The inputs")
    if has_draws:
        _add_spread(page, posterior)
    _add_input_table(page, posterior)
    _add_fit(page, posterior)
    _add_directions(page, posterior)
    page.section("The chains")
    page.text(describe_chains(posterior))
    if has_draws:
        _add_traces(page, posterior)
    return page.write()


def _add_spread(page: Page, posterior: Posterior) -> None:
    warnings, count = posterior.warnings, len(posterior.inputs)
    for number, (name, field) in enumerate(posterior.fields.items(), 1):
        caption = f"The field {name}: its posterior mean and standard deviation, and the most probable one."
        page.figure(f"field-{number}", plots.field_figure(name, field), caption, warnings)
    if count > 1:
        caption = "The central 95% of each input, before and after the data, on the scale of its prior."
        page.figure("intervals", plots.intervals_figure(posterior), caption, warnings)
    shown = most_informed(posterior, _MARGINALS)
    caption = "The draws in physical units" + (
        f", of the {len(shown)} inputs that the data change most." if len(shown) < count else "."
    )
    page.figure("marginals", plots.marginals_figure(posterior, shown), caption, warnings)


def _add_input_table(page: Page, posterior: Posterior) -> None:
    low, high = posterior.intervals.T
    columns = {
        "input": posterior.inputs.names,
        "mean": posterior.mean,
        "error": posterior.mean_error,
        "std": posterior.std,
        "2.5%": low,
        "97.5%": high,
        "most probable": posterior.most_probable,
        "spread / prior's": against_prior(posterior)[1],
    }
    caption = (
        "Each input in physical units. The error is one standard error of its mean, and the spreads are "
        "compared in normalised units."
    )
    header = list(columns)

    def digits(row: int, column: int) -> int:
        return {"error": 2, "std": 3, "spread / prior's": 2}.get(header[column]) or known_digits(
            posterior, row
        )

    page.table("inputs", header, zip(*columns.values(), strict=True), caption, _SHOWN_ROWS, digits)


def _add_fit(page: Page, posterior: Posterior) -> None:
    page.section("The fit to the data")
    page.text(describe_fit(posterior))
    if np.isfinite(posterior.output_mean).all() and np.isfinite(posterior.output_std).all():
        caption = (
            "Left: each output's posterior mean against its measurement, with two standard deviations of "
            "each. Right: the measurements less those means; the band is twice the noise."
        )
        page.figure("fit", plots.fit_figure(posterior), caption, posterior.warnings)
    columns = {
        "measured": posterior.data,
        "noise": posterior.noise,
        "posterior mean": posterior.output_mean,
        "posterior std": posterior.output_std,
        "at the most probable point": posterior.most_probable_outputs,
        "residual / noise": posterior.residuals,
    }
    rows = (
        [name, *(None if np.isnan(value) else value for value in values)]
        for name, *values in zip(posterior.output_names, *columns.values(), strict=True)
    )
    caption = "Each output." + " Those with no measurement are predictions." * bool(
        np.isnan(posterior.data).any()
    )
    page.table("outputs", ["output", *columns], rows, caption, _SHOWN_ROWS)


def _add_directions(page: Page, posterior: Posterior) -> None:
    page.section("The informed directions")
    page.text(describe_informed(posterior))
    warnings, count = posterior.warnings, int(np.clip(posterior.informed, 1, _DIRECTIONS))
    page.data("spectrum", ["direction", "eigenvalue"], enumerate(posterior.eigenvalues, 1))
    vectors = posterior.directions[:, : max(posterior.informed, 1)][:, :_SHOWN_ROWS]
    header = ["input", *(f"direction {k + 1}" for k in range(vectors.shape[1]))]
    rows = ([name, *row] for name, row in zip(posterior.inputs.names, vectors, strict=True))
    page.data("directions", header, rows)
    if len(posterior.inputs) == 1 or not np.isfinite(posterior.eigenvalues).all():
        return
    caption = "How much the data say along each direction. Those above the line are informed."
    page.figure("spectrum", plots.spectrum_figure(posterior), caption, warnings)
    leading = "The leading directions" if count > 1 else "The leading direction"
    if posterior.pictures:
        caption = f"{leading}, as the change in the field for a unit step."
        page.figure("direction-fields", plots.pictures_figure(posterior), caption, warnings)
    caption = f"{leading}, by input, with each normalised input scaled to unit variance."
    page.figure("directions", plots.directions_figure(posterior, count), caption, warnings)


def _add_traces(page: Page, posterior: Posterior) -> None:
    order = np.argsort(-np.nan_to_num(posterior.rhat, nan=np.inf), kind="stable").tolist()
    worst = sorted(order[:_TRACES])
    which = (
        "input" + "s" * (len(worst) > 1)
        if len(worst) == len(posterior.inputs)
        else f"{len(worst)} inputs with the largest R̂"
    )
    caption = (
        f"χ² and the {which}, after warm-up. The lines are a few chains, from the lowest to the highest on "
        "average, and the band spans them all. They should overlap, and show no trend."
    )
    page.figure("traces", plots.traces_figure(posterior, worst), caption, posterior.warnings)
    sizes = np.nan_to_num([posterior.ess_bulk, posterior.ess_tail]).round().astype(int)
    page.table(
        "chains",
        ["input", "R̂", "effective draws, bulk", "effective draws, tails"],
        ([posterior.inputs.names[k], posterior.rhat[k], *sizes[:, k]] for k in order),
        "How well the chains agree on each input, the worst first. R̂ is 1 where they agree.",
        _TRACES,
    )
