"""Rows that repeat a point, exactly or nearly.

Held-out errors and intervals count every row as new evidence, and a row's twin would predict it.
"""

from dataclasses import replace

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.core.results import Moments
from pdebench.core.run import Run
from pdebench.core.samples import Samples
from pdebench.estimators.least_squares import linear_residuals

#: Repeats below this share of the rows, such as a baseline that was run twice, move no figure.
_HARMLESS = 0.01
#: Points are near if such a share of independent points would have so close a neighbour. Each is tried.
_NEAR = (1e-4, 0.02, 0.06, 0.2)
#: A group of near points is at most this wide, as a share of its distance from the next.
_TIGHT = 0.15
#: Skewed inputs may bring this many times more neighbours, with no point repeated.
_CROWDING = 10
#: Neighbours are sought along this many directions, since a tree is slow in more.
_DIRECTIONS = 6


def repeat_groups(x: Floats) -> Integers | None:
    """(n,) the number of each row's point, in order of appearance; None if next to no rows repeat."""
    count, width = x.shape
    mixing = np.linalg.qr(np.random.default_rng(0).standard_normal((width, min(width, _DIRECTIONS))))[0]
    spread = x.std(axis=0)
    # Unlike BLAS, einsum rounds equal rows equally.
    points = np.einsum("ij,kj->ik", x, np.ascontiguousarray(mixing.T / np.where(spread > 0, spread, 1)))
    groups: Integers
    _, first, groups = np.unique(points[:, 0], return_index=True, return_inverse=True)
    if len(first) > 2 and design_ends(x) is None and _crowded(points := _whitened(points[first])):
        groups = _near_groups(points)[groups]
    if count - (groups.max() + 1) <= _HARMLESS * count:
        return None
    return np.argsort(np.argsort(np.unique(groups, return_index=True)[1]))[groups]


def design_ends(x: Floats) -> Integers | None:
    """The independent rows of Saltelli's design, if x is one: the first and last of each block.

    The rows between those two mix their coordinates, with one or two rows for each input or group.
    """
    count, width = x.shape
    for size in (size for size in range(3, min(2 * width + 2, count // 2) + 1) if count % size == 0):
        blocks = x.reshape(-1, size, width)
        if all(((block == block[0]) | (block == block[-1])).all() for block in blocks):
            ends = np.arange(count).reshape(-1, size)[:, [0, -1]].ravel()
            if len(np.unique(x[ends, 0])) > 0.6 * len(ends):  # which rules out grids and replicates
                return ends
    return None


def dependent_groups(x: Floats) -> Integers | None:
    """(n,) the number of each row's block in Saltelli's design, or else as from `repeat_groups`."""
    ends = design_ends(x)
    return repeat_groups(x) if ends is None else np.arange(len(x)) // (ends[1] + 1)


def _whitened(points: Floats) -> Floats:
    """Undo correlations, but for those so close that the repeats' own scatter would be magnified."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(points.T)))
    return points @ axes / np.sqrt(np.maximum(variances, 0.003 * variances[-1]))


def _near_groups(points: Floats) -> Integers:
    """Join ever less near points, and keep the last tight grouping that has clearly fewer groups."""
    best: Integers = np.arange(len(points))
    groups, centres, to_beat = best, points, len(points) * (1 - _HARMLESS)
    for nearness in _NEAR:
        while len(centres) > 2 and (joined := _join_neighbours(centres, nearness)).max() + 1 < len(centres):
            groups = joined[groups]
            centres = _means(points, groups)
        if 1 < len(centres) < to_beat and _are_tight(points, groups, centres):
            best, to_beat = groups, 0.75 * len(centres)
    return best


def _are_tight(points: Floats, groups: Integers, centres: Floats) -> bool:
    from scipy.spatial import KDTree

    radii = np.sqrt(_means(np.sum((points - centres[groups]) ** 2, axis=1), groups))
    apart = KDTree(centres).query(centres[radii > 0], k=[2])[0][:, 0]
    return bool(np.median(radii[radii > 0] / apart) < _TIGHT)


def _nearest(points: Floats, asked: Floats) -> tuple[Integers, Floats]:
    """Each asked point's neighbour, and how many would lie as close if the points were independent."""
    from scipy.spatial import KDTree
    from scipy.special import gammainc

    distances, neighbours = KDTree(points, balanced_tree=False).query(asked, k=[2])
    return neighbours[:, 0], len(points) * gammainc(points.shape[1] / 2, distances[:, 0] ** 2 / 4)


def _crowded(points: Floats) -> bool:
    """Whether far more points have a close neighbour than luck explains."""
    from scipy.special import pdtrc

    asked = points[:: 1 + len(points) // 2048]
    chances = np.sort(_nearest(points, asked)[1])[1::2]  # each close pair is seen from both ends
    chances = chances[chances < _NEAR[1]]
    return bool((pdtrc(np.arange(len(chances)), _CROWDING * len(asked) * chances / 2) < 1e-4).any())


def _join_neighbours(points: Floats, nearness: float) -> Integers:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    neighbours, chances = _nearest(points, points)
    near = np.flatnonzero(chances < nearness)
    pairs = coo_array((np.ones(len(near)), (near, neighbours[near])), shape=(len(points), len(points)))
    return connected_components(pairs, directed=False)[1]


def _means(values: Floats, groups: Integers) -> Floats:
    sizes = np.bincount(groups)
    sums = np.zeros((len(sizes), *values.shape[1:]))
    np.add.at(sums, groups, values)
    return (sums.T / sizes).T


def averaged(rows: Samples, groups: Integers) -> Samples:
    """One row for each point."""
    x, f, gradients = (_means(values, groups) for values in (rows.x, rows.f, rows.gradients))
    return Samples(x, f, gradients, np.ones(len(f)))


def are_replicates(x: Floats, f: Floats, groups: Integers) -> bool:
    """Whether rows at one point scatter about a linear fit as freely as rows at different points do.

    So do the replicates of a noisy code, each of which is new evidence. This is the F test for lack of fit.
    """
    from scipy.special import fdtrc

    points = int(groups.max()) + 1
    freedom, repeats = points - x.shape[1] - 1, len(f) - points
    if freedom < 1:
        return False
    residuals = linear_residuals(x, f / (np.abs(f).max() or 1))
    shared = _means(residuals, groups)[groups]
    own = np.sum((residuals - shared) ** 2) / repeats
    return bool(own > 1e-20 and fdtrc(freedom, repeats, shared @ shared / freedom / own) > 0.01)


def _without_repeats(rows: Samples, path: str) -> tuple[Samples, Samples, list[str]]:
    """A table's rows to analyse, one row for each distinct point, and a note if any points repeat."""
    groups = repeat_groups(rows.x)
    if groups is None:
        return rows, rows, []
    points, width = averaged(rows, groups), rows.x.shape[1]
    found = f"{len(rows):,} rows repeat {len(points):,} points, exactly or nearly"
    outputs, means = (part.f.reshape(len(part), -1).T for part in (rows, points))
    if rows.gradients.size or not all(are_replicates(rows.x, f, groups) for f in outputs):
        if len(points) < width + 2 and not rows.gradients.size:
            raise InputError(f"{path}: its {found}; {width} inputs need at least {width + 2} points")
        lost = max(
            1 - mean[groups].var() / f.var() if np.ptp(f) else 0
            for f, mean in zip(outputs, means, strict=True)
        )
        whose = "the" if len(outputs) == 1 else "one"
        scatter = f", which hides {lost:.0%} of {whose} output's variance" if lost >= 0.01 else ""
        return points, points, [f"The {found}. Each point counts once, with the mean of its rows{scatter}."]
    return rows, points, [f"The {found}. Their outputs differ like independent noise, so all are used."]


def independent_rows(rows: Samples, path: str) -> tuple[Samples, Samples, list[str]]:
    """A table's rows to analyse, those of them that are independent draws, and notes."""
    rows, points, notes = _without_repeats(rows, path)
    if (ends := design_ends(points.x)) is None:
        return rows, points, notes
    points = Samples(points.x[ends], points.f[ends], points.gradients[ends], points.weights[ends])
    note = f"The rows form Saltelli's design, in which {len(points):,} are independent draws. "
    if rows.gradients.size:
        return points, points, [*notes, f"{note}Only those are used."]
    return (
        rows,
        points,
        [*notes, f"{note}All are used, but the check's verdict and the errors rest on those."],
    )


def with_errors_of(run: Run, points: Run) -> Run:
    """Replicates tell more about the noise, but no more about the inputs than their distinct `points` do."""

    def widened(own: Moments, other: Moments) -> Moments:
        return replace(own, mean_error=np.maximum(own.mean_error, other.mean_error))

    each = tuple(
        replace(own, moments=widened(own.moments, other.moments))
        for own, other in zip(run.by_output, points.by_output, strict=True)
    )
    return replace(run, moments=widened(run.moments, points.moments), by_output=each)
