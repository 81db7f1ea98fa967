"""From the chains' history to the findings."""

from dataclasses import replace

import numpy as np

from pdebench.core.arrays import Floats, largest_entry_positive
from pdebench.estimators.posterior import diagnostics
from pdebench.estimators.posterior.findings import Findings
from pdebench.estimators.posterior.history import History
from pdebench.estimators.posterior.informed import informed_directions
from pdebench.estimators.posterior.standing import Standing
from pdebench.sampling.chains.ensemble import Ensemble
from pdebench.sampling.chains.posterior_density import Density


def assess(
    density: Density, standing: Standing, tolerance: float | None, rhat: Floats | None = None
) -> Findings:
    """The findings, as yet without their verdict. `rhat` is that of `equal_draws`, if it is known."""
    found, history = _at_the_summit(density, standing, tolerance), standing.history
    if not standing.chains or not history or history.transitions < diagnostics.FEWEST_TRANSITIONS:
        return found
    chains, size = standing.chains, len(density.inputs)
    draws = equal_draws(density, chains, history)
    z = draws[..., :size]
    errors, (means, stds, _) = diagnostics.mean_errors(history), history.moments()
    bulk, tail = diagnostics.effective_sizes(z)
    points, slopes = np.split(history.slopes.rows.reshape(-1, 2 * size), 2, axis=1)
    weights = chains.tilt.weights(density.physical(points))
    eigenvalues, directions = informed_directions(density, points, slopes, weights)
    return replace(
        found,
        mean=history.mean(),
        mean_error=errors,
        std=stds[:size],
        draws=density.physical(z),
        draw_misfits=draws[..., size].copy(),
        rhat=diagnostics.rhat(z) if rhat is None else rhat,
        ess_bulk=bulk,
        ess_tail=tail,
        output_mean=means[size:],
        output_std=stds[size:],
        eigenvalues=eigenvalues,
        directions=directions,
        hump_shares=history.weights / history.weights.sum(),
        error=float(diagnostics.relative_errors(history, errors).max()),
        trajectories=history.trajectories,
        divergences=history.divergences,
        acceptance=history.acceptance / history.trajectories,
        step_size=chains.dynamics[0].step,
        steps=chains.dynamics[0].mean_steps,
    )


def equal_draws(density: Density, chains: Ensemble, history: History) -> Floats:
    """(chains, n, m + 1) z and the misfit, with the tilt taken out."""
    draws = history.draws.rows.swapaxes(0, 1)
    if not chains.tilt.is_on:
        return draws
    return diagnostics.resampled(draws, chains.tilt.weights(density.physical(draws[..., :-1])))


def _at_the_summit(density: Density, standing: Standing, tolerance: float | None) -> Findings:
    """What the search alone can say."""
    assert standing.survey and standing.chains
    size, best, summits = len(density.inputs), standing.survey.most_probable, standing.survey.summits
    point, unknown, metric = density.physical(best.z[0]), np.full(size, np.nan), summits[0].metric
    masses = np.exp([summit.log_mass - summits[0].log_mass for summit in summits])
    return Findings(
        mean=point,
        mean_error=np.full(size, np.inf),
        std=unknown,
        draws=np.zeros((len(standing.chains), 0, size)),
        draw_misfits=np.zeros((len(standing.chains), 0)),
        rhat=unknown,
        ess_bulk=np.zeros(size),
        ess_tail=np.zeros(size),
        most_probable=point,
        most_probable_outputs=best.f[0],
        chi_square=float(2 * best.misfit[0]),
        output_mean=best.f[0],
        output_std=np.full(len(density.data), np.nan),
        eigenvalues=metric.scales**-2 - 1 if len(metric.scales) else np.zeros(1),
        directions=largest_entry_positive(metric.directions) if len(metric.scales) else np.eye(size, 1),
        hump_shares=masses / masses.sum(),
        hump_points=density.physical(np.vstack([summit.top.z for summit in summits])),
        error=np.inf,
        tolerance=tolerance,
        evaluations=standing.spent.evaluations,
        search_evaluations=standing.search_evaluations,
        warmup_evaluations=standing.warmup_evaluations,
        failures=standing.spent.failures,
        trajectories=0,
        divergences=0,
        acceptance=0.0,
        step_size=0.0,
        steps=0.0,
        warnings=(),
        notes=(),
    )
