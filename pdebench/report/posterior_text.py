"""A posterior in plain text, and as JSON data."""

from typing import Any

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.display import brief
from pdebench.core.wording import counted
from pdebench.estimators.posterior_result import Posterior
from pdebench.report.run_text import describe_details
from pdebench.report.text_tables import aligned

_SHOWN_INPUTS = 12
#: Arrays that only the file holds
_NOT_IN_JSON = ("draws", "draw_misfits", "directions", "fields", "pictures", "inputs", "path")


def posterior_data(posterior: Posterior) -> dict[str, Any]:
    derived = {name: getattr(posterior, name) for name in ("intervals", "residuals", "informed", "reliable")}
    own = {name: item for name, item in vars(posterior).items() if name not in _NOT_IN_JSON}
    chains, draws, _ = posterior.draws.shape
    others = {"chains": chains, "draws_per_chain": draws, "first_direction": posterior.directions[:, 0]}
    return {"inputs": posterior.inputs.names, **own, **derived, **others, "out": posterior.path}


def describe_posterior(posterior: Posterior) -> str:
    return "\n".join(
        [
            *describe_question(posterior),
            describe_work(posterior),
            "",
            *_table(posterior),
            "",
            describe_informed(posterior),
            describe_fit(posterior),
            describe_chains(posterior),
            *map(as_sentence, posterior.notes),
            *(f"NOT RELIABLE: {warning}." for warning in posterior.warnings),
        ]
    )


def as_sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:].removesuffix('.')}."


def describe_question(posterior: Posterior) -> list[str]:
    noise = posterior.noise[np.isfinite(posterior.noise)]
    spread = f"{noise.min():.4g}" + f" to {noise.max():.4g}" * bool(np.ptp(noise))
    question = (
        f"The posterior of {counted(len(posterior.inputs), 'input')}, given "
        f"{counted(len(noise), 'measurement')} with noise {spread}."
    )
    return [*describe_details(posterior.details, len(posterior.inputs)), question]


def describe_work(posterior: Posterior) -> str:
    return (
        f"{counted(posterior.evaluations, 'evaluation')} (seed {posterior.seed}), of which "
        f"{posterior.search_evaluations:,} in the search and {posterior.warmup_evaluations:,} in the "
        f"warm-up; {f'{posterior.failures:,}' if posterior.failures else 'none'} failed."
    )


def describe_informed(posterior: Posterior) -> str:
    return (
        f"The data inform {posterior.informed:,} of {counted(len(posterior.inputs), 'direction')}. "
        f"Their precision over the prior's, along the leading ones: {brief(posterior.eigenvalues[:5])}."
    )


def describe_fit(posterior: Posterior) -> str:
    count = int(np.isfinite(posterior.data).sum())
    text = (
        f"χ² at the most probable point is {posterior.chi_square:.4g}, for {counted(count, 'measurement')}."
    )
    if not np.isfinite(sizes := np.abs(posterior.residuals)).any():
        return text
    worst = int(np.nanargmax(sizes))
    name = posterior.output_names[worst]
    return f"{text} The largest residual, of {name}, is {sizes[worst]:.3g} times its noise."


def describe_chains(posterior: Posterior) -> str:
    if not np.isfinite(posterior.rhat).any():
        return "There are too few draws to judge the chains."
    goal = f" (tolerance {100 * posterior.tolerance:g}%)" if posterior.tolerance else ""
    return (
        f"{counted(len(posterior.draws), 'chain')}: R̂ at most {np.nanmax(posterior.rhat):.3f}, at least "
        f"{np.nanmin(posterior.ess_bulk):,.0f} effective draws, "
        f"{counted(posterior.divergences, 'divergence')}; "
        f"largest relative error of a mean {100 * posterior.error:.3g}%{goal}."
    )


def against_prior(posterior: Posterior) -> Floats:
    """(2, m) each input's mean and spread in normalised units, over its prior's spread. NaN with no draws."""
    if not posterior.draws.size:
        return np.full((2, len(posterior.inputs)), np.nan)
    z = posterior.inputs.to_normalised(posterior.draws)
    return np.array([z.mean(axis=(0, 1)), z.std(axis=(0, 1))]) * np.where(posterior.inputs.bounded, 3**0.5, 1)


def most_informed(posterior: Posterior, count: int) -> list[int]:
    """The inputs that the data change most, in their own order: by the divergence of fitted Gaussians."""
    shift, spread = against_prior(posterior)
    with np.errstate(divide="ignore"):
        change = (shift**2 + spread**2) / 2 - np.log(spread)
    return sorted(np.argsort(-change, kind="stable")[:count].tolist())


def known_digits(posterior: Posterior, k: int) -> int:
    """How many digits of input k reach as far as its mean's error."""
    with np.errstate(all="ignore"):
        known = np.log10(np.abs(posterior.mean[k]) / posterior.mean_error[k])
    return int(np.clip(np.nan_to_num(known), 2, 13)) + 2


def _table(posterior: Posterior) -> list[str]:
    shown, names, intervals = (
        most_informed(posterior, _SHOWN_INPUTS),
        posterior.inputs.names,
        posterior.intervals,
    )
    rows = [["input", "mean", "± error", "std", "95% interval", "most probable"]]
    for k in shown:
        form = f".{known_digits(posterior, k)}g"
        mean, low, high, top = (
            format(value, form) for value in (posterior.mean[k], *intervals[k], posterior.most_probable[k])
        )
        rows.append([names[k], mean, f"{posterior.mean_error[k]:.2g}", f"{posterior.std[k]:.3g}"])
        rows[-1] += [f"[{low}, {high}]", top]
    lines = aligned(rows, right=True)
    if len(shown) < len(names):
        lines.append(f"These are the {len(shown)} of {len(names):,} inputs that the data change most.")
    return lines
