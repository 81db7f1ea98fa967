"""The rows that a surrogate is fitted on, and their folds. Rows of weight 0 take no part."""

import numpy as np

from pdebench.core.arrays import Integers
from pdebench.core.run import Run
from pdebench.core.samples import Samples, gather

#: A function of a few variables gains nothing from more rows than this.
FIT_ROWS = 8192
_FOLDS = 8
_LEAVE_ONE_OUT_ROWS = 32


def weighted_rows(run: Run) -> Integers:
    return np.flatnonzero(run.weights > 0)


def units_of(run: Run) -> Integers:
    """For each weighted row, the independent unit that it is in: its quasi-random replicate, or itself."""
    rows = weighted_rows(run)
    return np.unique(rows % run.replicates if run.replicates > 1 else rows, return_inverse=True)[1]


def folds_of(run: Run) -> Integers:
    """The fold of each weighted row. A unit is held out whole."""
    units = units_of(run)
    return units if len(units) <= _LEAVE_ONE_OUT_ROWS else units % _FOLDS


def fit_rows(run: Run) -> tuple[Samples, Integers]:
    """All weighted rows, or a random choice, since tables are often sorted; and their folds."""
    rows, fold = weighted_rows(run), folds_of(run)
    if len(rows) <= FIT_ROWS:
        gradients = gather(run.rows, "gradients", rows)
    else:
        chosen = np.sort(np.random.default_rng(0).choice(len(rows), FIT_ROWS, replace=False))
        # One row's gradient has no pull on eigenvectors from this many, so gradients stay unread.
        rows, fold, gradients = rows[chosen], fold[chosen], np.empty((FIT_ROWS, 0))
    return Samples(gather(run.rows, "x", rows), run.f[rows], gradients, run.weights[rows]), fold
