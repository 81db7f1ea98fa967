"""Finding equal rows in tables of nodes or points."""

import numpy as np

from pdebench.core.arrays import Floats, Integers


def row_labels(rows: np.ndarray) -> tuple[Integers, Integers]:
    """A label for each row, shared by equal rows, and the first row with each label.

    The same as np.unique(axis=0), which is several times slower.
    """
    keys = _packed(rows)
    order = np.lexsort(keys.T[::-1])
    is_new, rising = np.ones(len(rows), dtype=bool), keys[order]
    is_new[1:] = (rising[1:] != rising[:-1]).any(axis=1)
    labels = np.empty(len(rows), dtype=np.int64)
    labels[order] = np.cumsum(is_new) - 1
    return labels, order[is_new]


def _packed(rows: np.ndarray) -> np.ndarray:
    """Half as many columns that sort alike, if the numbers are small enough."""
    if rows.dtype.kind != "i" or not rows.size or max(-int(rows.min()), int(rows.max())) >= 2**31:
        return rows
    keys = rows[:, ::2].astype(np.int64) << 32
    keys[:, : rows.shape[1] // 2] += rows[:, 1::2]
    return keys


def distinct_rows(rows: Integers) -> Integers:
    """In rising order."""
    return rows[row_labels(rows)[1]]


def find_rows(wanted: np.ndarray, table: np.ndarray) -> Integers:
    """For each wanted row, the first equal one in `table`, or -1."""
    labels, first = row_labels(np.concatenate([table, wanted]))
    found = first[labels[len(table) :]]
    return np.where(found < len(table), found, -1)


def distinct(values: Integers) -> Integers:
    """Of numbers from 0 on. np.unique hashes, which is tens of times slower when most values differ."""
    rising = np.sort(values, axis=None)
    return rising[np.diff(rising, prepend=-1) > 0]


def ranges(starts: Integers, sizes: Integers) -> Integers:
    """So many consecutive numbers from each start, one range after another."""
    return np.repeat(starts + sizes - np.cumsum(sizes), sizes) + np.arange(sizes.sum())


def place(corners: Floats) -> str:
    """The middle of (k, d) points, for a message."""
    return f"({', '.join(f'{value:.9g}' for value in corners.mean(axis=0))})"
