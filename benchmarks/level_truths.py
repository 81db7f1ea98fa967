"""Problems whose C and moments are known without sampling, on one mesh or in the limit of fine ones."""

from functools import reduce
from itertools import product
from pathlib import Path

import meshio
import numpy as np

import pdebench as pb
from pdebench.catalogue.analytic.separable_sum import Truth

#: Few enough for a tensor rule
TERMS = 3


def by_quadrature(model: pb.Model, nodes: tuple[int, ...] = (18, 5, 5)) -> Truth:
    """By a Gauss-Hermite rule, for a model with one output and normal inputs."""
    rules = [np.polynomial.hermite_e.hermegauss(count) for count in nodes]
    weights = reduce(np.multiply.outer, [own / own.sum() for _, own in rules]).ravel()
    f, gradients = model.evaluate(np.array(list(product(*(x for x, _ in rules)))))
    covariance, mean = (gradients.T * weights) @ gradients, weights @ f
    return Truth(np.linalg.eigvalsh(covariance)[::-1], mean, np.sqrt(weights @ (f - mean) ** 2), covariance)


def extrapolated(coarse: Truth, fine: Truth, rate: float) -> Truth:
    """From a mesh and one twice as fine, by a rate that theory gives."""
    return Truth(*(b + (b - a) / (2**rate - 1) for a, b in zip(coarse, fine, strict=True)))


def l_shape(folder: Path, divisions: int) -> str:
    """A uniform mesh of the unit square less its upper right quarter, with an even number of divisions.

    u is singular at the inner corner if it is fixed on the whole boundary, and errors fall as h^(4/3).
    """
    numbers = np.arange((divisions + 1) ** 2).reshape(divisions + 1, -1)
    i, j = np.nonzero(np.minimum.outer(*[np.arange(divisions)] * 2) < divisions // 2)
    a, b, c, d = numbers[i, j], numbers[i + 1, j], numbers[i + 1, j + 1], numbers[i, j + 1]
    used, cells = np.unique(np.vstack([np.c_[a, b, c], np.c_[a, c, d]]), return_inverse=True)
    points = np.column_stack(np.divmod(used, divisions + 1)) / divisions
    path = folder / f"l-{divisions}.xdmf"
    meshio.write_points_cells(path, points, [("triangle", cells.reshape(-1, 3))])
    return str(path)
