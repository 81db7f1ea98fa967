"""Whether a table's rows look like independent draws from the inputs' density."""

import math
from collections.abc import Sequence

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError
from pdebench.core.inputs import Inputs
from pdebench.core.random_input import Input
from pdebench.core.samples import rows_per_chunk, spans
from pdebench.core.wording import listed
from pdebench.estimators.least_squares import chance_of_fit

#: The chance that each test wrongs a table of independent draws
_LEVEL = 1e-4
#: A departure smaller than this, on the scale of a correlation, is let through however many rows show it.
_SLIGHT = 0.1
_MOST_ROWS, _MOST_CELLS = 20_000, 2**22


def own_ranges(x: Floats, names: list[str]) -> Inputs:
    """Uniform inputs over the range of each column of x (n, m)."""
    lower, upper = x.min(axis=0), x.max(axis=0)
    if len(x) == 1:
        raise InputError("too few rows: one row gives the inputs no range")
    if constant := [repr(names[k]) for k in np.flatnonzero(lower == upper)]:
        raise InputError(f"input {listed(constant)} is constant, so it has no range; leave it out")
    return Inputs(Input(name, "uniform", float(lower[k]), float(upper[k])) for k, name in enumerate(names))


def departures_from(z: Floats, inputs: Inputs, stated: bool) -> list[str]:
    """How the rows differ from independent draws from the inputs' density, if that was `stated`."""
    found, most = [], min(_MOST_ROWS, _MOST_CELLS // z.shape[1])
    z = z if len(z) <= most else z[np.random.default_rng(0).choice(len(z), most, replace=False)]
    if stated and (uneven := _uneven_inputs(z, inputs)):
        found.append(
            f"the rows do not follow the stated distribution of {listed(uneven)}, so the results describe "
            "these rows and not that density; check the bounds, the units and the distribution"
        )
    if relation := _dependence(z, inputs.names):
        found.append(
            f"{relation}, so the results describe these rows and not independent inputs, "
            "and an input may get the credit for another's effect"
        )
    return found


def _uneven_inputs(z: Floats, inputs: Inputs) -> list[str]:
    """The inputs whose normalised values (n, m) do not follow their distribution.

    Neyman's smooth test sees a wrong centre, width or shape, and overlooks rounding. The range sees loose
    bounds from fewer rows.
    """
    from scipy.special import chdtrc, eval_legendre, ndtr

    count, width = z.shape
    even = np.where(inputs.bounded, z, 2 * ndtr(z) - 1)
    departure = sum((2 * k + 1) * eval_legendre(k, even).mean(axis=0) ** 2 for k in range(1, 5))
    # The chi-square law understates the tail for few rows.
    misshapen = chdtrc(4, count * departure / (1 + 8 / count)) < _LEVEL / width
    filled = np.ptp(even, axis=0) / 2
    narrow = (filled < 1 - _SLIGHT) & (count * filled ** (count - 1) < _LEVEL / width)
    return [inputs.names[k] for k in np.flatnonzero(narrow | (misshapen & (departure > _SLIGHT**2)))]


def _dependence(z: Floats, names: Sequence[str]) -> str | None:
    """The plainest sign that the columns of z (n, m) depend on each other, in words."""
    count, width = z.shape
    if width < 2 or count < 6:
        return None
    ranks = np.column_stack([_centred_ranks(column) for column in z.T])
    if pair := _closest_pair(ranks):
        correlation = np.prod(_standardised(z[:, pair]), axis=1).sum()
        return f"{names[pair[0]]} and {names[pair[1]]} correlate at {correlation:.2f}"
    # Squares show a curved relation or a cut-out region, which leave no correlation.
    if count >= 30 and (pair := _closest_pair(np.hstack([ranks, ranks**2]), width)):
        return f"{names[pair[0]]} and {names[pair[1]]} depend on each other"
    if (column := predictable_column(z, _LEVEL)) is not None:
        return f"{names[column]} depends on the other inputs"
    return None


def _centred_ranks(values: Floats) -> Floats:
    _, place, ties = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(ties) - ties / 2)[place] / len(values) - 0.5


def _standardised(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    return centred / np.where(lengths > 1e-9, lengths, np.inf)


def _closest_pair(features: Floats, inputs: int | None = None) -> list[int]:
    """The two inputs whose features correlate beyond luck, if any. Feature k is of input k % inputs."""
    from scipy.special import betainc

    count, width = features.shape
    features, owner = _standardised(features), np.arange(width) % (inputs or width)
    largest, pair = 0.0, []
    for start, stop in spans(width, rows_per_chunk(width)):
        sizes = np.abs(features[:, start:stop].T @ features) * (owner[start:stop, None] != owner)
        row, column = np.unravel_index(sizes.argmax(), sizes.shape)
        if sizes[row, column] > largest:
            largest, pair = sizes[row, column], sorted([owner[start + row], owner[column]])
    # Few ranks fall into the same order more often than Student's law says.
    by_luck = max(betainc(count / 2 - 1, 0.5, max(1 - largest**2, 0)), 2 / math.factorial(min(count, 20)))
    return pair if largest > _SLIGHT and by_luck < _LEVEL / width**2 else []


def predictable_column(z: Floats, level: float) -> int | None:
    """The column that a linear fit on the others explains best, if by over a fifth and beyond luck."""
    count, width = z.shape
    if not 1 < width < count:
        return None
    unit = _standardised(z)
    unexplained = (1 / np.linalg.inv(unit.T @ unit + 1e-12 * np.eye(width)).diagonal()).clip(0, 1)
    unexplained[~unit.any(axis=0)] = 1
    column = int(unexplained.argmin())
    by_luck = chance_of_fit(count, width - 1, unexplained[column])
    return column if by_luck < level / width and unexplained[column] < 0.8 else None
