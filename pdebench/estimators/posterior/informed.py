"""The directions that the data inform: the misfit's active subspace (Constantine, Kent and Bui-Thanh)."""

import numpy as np

from pdebench.core.arrays import Floats, largest_entry_positive
from pdebench.core.singular_values import svd
from pdebench.sampling.chains.posterior_density import Density, squares


def informed_directions(
    density: Density, z: Floats, slopes: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """Eigenvalues and eigenvectors, from the misfit's gradients by z at weighted draws of the posterior.

    Along a direction where a linear model's data have h times the prior's precision, those gradients have
    the variance h² / (1 + h). Each eigenvalue of their covariance is given as that h.
    """
    bounded, weights = density.inputs.bounded, weights / weights.sum()
    # By each normalised input over its prior's standard deviation: z would bend a linear model.
    slopes = slopes / density.stretch(z) * np.where(bounded, np.sqrt(1 / 3), 1)
    mean = weights @ slopes
    # A steady slope only shifts a normal input, but narrows a bounded one against its bound.
    pressing = mean * np.sqrt(squares(mean[bounded]) / (squares(mean) + 1e-300))
    rows = np.vstack([np.sqrt(weights)[:, None] * (slopes - mean), pressing])
    _, values, directions = svd(np.linalg.qr(rows, mode="r"))
    return values * (values + np.hypot(values, 2)) / 2, largest_entry_positive(directions.T)
