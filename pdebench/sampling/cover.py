"""Add unit Gaussians to a proposal until it reaches every hump that the probes show."""

import numpy as np

from pdebench.sampling.axes import ranked
from pdebench.sampling.integrands import Evaluated, Integrands
from pdebench.sampling.proposal import Component, log_ratio

#: A sample at a covered point would add at most this many times the mean to a sum. A proposal is left as
#: it is up to the first figure, and is otherwise brought down to the second.
TOLERATED, _AIM = np.log(32.0), np.log(10.0)
#: An uncovered point matters if it has this share of a mean, and adds this much to the variance of the terms.
_LEAST_MASS, _LEAST_VARIANCE = np.log(1e-6), np.log(0.1)
_MOST_ADDED = 64
#: The share of the points that N(0, I) keeps, which bounds the weights
NOMINAL_SHARE = 1 / 8


def missing_components(
    components: tuple[Component, ...], integrands: Integrands, probes: Evaluated
) -> list[Component]:
    """What `components`, whose shares sum to 1, lack. Shares are in proportion to theirs."""
    values = integrands.log_values(probes)
    masses = values + probes.log_density[:, None]
    reached, added = log_ratio(components, probes.z), list[Component]()
    while len(added) < _MOST_ADDED:
        terms = values - reached[:, None]
        uncovered = (
            (terms > (_AIM if added else TOLERATED))
            & (masses > _LEAST_MASS)
            & (masses + terms > _LEAST_VARIANCE)
        )
        if not uncovered.any():
            break
        row, integrand = np.argwhere(uncovered)[ranked(masses[uncovered])[0]]
        # The best centre is the highest point that covers this one: the top of its hump, if that is near.
        mass = masses[:, integrand]
        log_shares = np.clip(mass / 2, _LEAST_MASS / 4, 0)
        term = mass[row] + np.sum((probes.z - probes.z[row]) ** 2, axis=1) / 2 - log_shares
        covering = np.flatnonzero(term <= max(_AIM, term[row]))
        centre = covering[ranked(mass[covering])[0]]
        added.append(Component.unit(np.exp(log_shares[centre]), probes.z[centre]))
        reached = np.logaddexp(reached, added[-1].log_ratio(probes.z))
    return added


def extended(components: tuple[Component, ...], added: list[Component]) -> tuple[Component, ...]:
    """One mixture of both, in which N(0, I) keeps its share."""
    nominal = Component.unit(NOMINAL_SHARE, np.zeros_like(added[0].mean))
    if not components:
        nominal = nominal.scaled(2)
    parts = [*components, *added]
    scale = (1 - nominal.share) / sum(part.share for part in parts)
    return (nominal, *(part.scaled(scale) for part in parts))
